//! Produces the DRAM contents of a placed model.

use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::COLUMNS;

use super::placement::{FLOOR_ROW, Layer, Placement};
use crate::activation::Activation;
use crate::memory::{Store, load_everywhere, to_bf16};
use crate::model::{Model, Tensor, Weight};
use crate::operators::Rope;

/// A tensor's row, or `None` past its last.
fn row_of(tensor: &Tensor<'_>, row: usize) -> Option<Vec<u16>> {
    (row < tensor.rows()).then(|| tensor.row(row))
}

impl Placement {
    /// Hands `store` every weight and constant. All other cells must start as zero.
    pub fn load(&self, model: &Model, store: &mut Store<'_>) {
        let config = model.config();
        load_everywhere(store, self.channels, self.silu_table, &Activation::Silu.table());
        load_everywhere(store, self.channels, self.attention.ones, &[[to_bf16(1.0); LANES]; COLUMNS]);
        self.constants.load(store, |row| match row {
            FLOOR_ROW => Some(vec![to_bf16(config.hidden as f64 * config.norm_epsilon); LANES]),
            last => (last < LANES)
                .then(|| (0..LANES).map(|lane| to_bf16(if lane <= last { 0.0 } else { f64::NEG_INFINITY })).collect()),
        });
        let frequencies = config.rope_frequencies();
        self.rope_tables.load(store, |position| Some(Rope::table(&self.heads, &frequencies, position)));

        let norms = (0..config.layers).flat_map(|layer| [Weight::AttentionNorm(layer), Weight::FfnNorm(layer)]);
        let norms: Vec<_> = norms.chain([Weight::FinalNorm]).collect();
        self.norm.weights.load(store, |row| Some(model.tensor(*norms.get(row)?).row(0)));

        let (head, embedding) = (model.tensor(Weight::Head), model.tensor(Weight::Embedding));
        self.head.load(store, |row| row_of(&head, row));
        if !config.tied {
            self.embedding.load(store, |row| row_of(&embedding, row));
        }
        for (index, layer) in self.layers.iter().enumerate() {
            self.load_layer(model, index, layer, store);
        }
    }

    fn load_layer(&self, model: &Model, index: usize, layer: &Layer, store: &mut Store<'_>) {
        use Weight::*;
        let [query, key, value, output, gate, up, down] =
            [Query, Key, Value, Output, Gate, Up, Down].map(|weight| model.tensor(weight(index)));
        let [keys, values, _] = self.heads.offsets().map(|words| words * LANES);
        layer.query_key_value.load(store, |row| match row {
            _ if row < keys => Some(query.row(self.heads.query_index(row)?)),
            _ if row < values => Some(key.row(self.heads.key_index(row - keys)?)),
            _ => Some(value.row(self.heads.value_index(row - values)?)),
        });

        let columns: Vec<_> =
            (0..layer.output.input_words * LANES).map(|column| self.heads.output_index(column)).collect();
        let reordered = |row: Vec<u16>| columns.iter().map(|column| column.map_or(0, |column| row[column])).collect();
        layer.output.load(store, |row| row_of(&output, row).map(reordered));

        for slice in &layer.feed_forward {
            slice.gate.load(store, |row| row_of(&gate, slice.first_value + row));
            slice.up.load(store, |row| row_of(&up, slice.first_value + row));
            slice.down.load(store, |row| row_of(&down, row).map(|mut row| row.split_off(slice.first_value)));
        }
    }
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::device::DeviceSize;
    use nearbank_circuits::isa::{Cell, Channels, Instruction, Words};
    use nearbank_circuits::pim::Timing;
    use nearbank_engine::{Machine, MachineOptions, ScriptedHost};

    use super::*;
    use crate::model::Config;

    #[test]
    fn loading_through_the_port_gives_the_same_cells() -> anyhow::Result<()> {
        const CHANNELS: usize = 3;
        let model = Model::seeded(Config::tiny(), 5)?;
        let options = MachineOptions::new(DeviceSize::new(CHANNELS, 1).unwrap(), Timing::gddr6(250.0).unwrap());
        let (mut direct, mut ported) = (Machine::new(&options)?, Machine::new(&options)?);
        let (mut program, mut host) = (vec![], ScriptedHost::default());
        Placement::new(model.config(), CHANNELS, 20)?.load(&model, &mut |channel, cell, word| {
            direct.cells(channel).write(cell, word);
            let staging = host.outgoing.len() % 64;
            host.outgoing.push_back(*word);
            program.push(Instruction::wr_host(1, staging));
            program.push(Instruction::wr_sbk(Channels(1 << channel), 1, cell, Words::shared(staging, 0)));
        });
        // A read behind the writes shows that they have all landed.
        program.push(Instruction::rd_sbk(Channels::range(0..CHANNELS), 1, Cell::default(), Words::spread(0, 0)));
        program.push(Instruction::rd_host(1, 0));

        assert!(direct.cells(0) != ported.cells(0));
        ported.run(&program, &mut host, None)?;
        for channel in 0..CHANNELS {
            assert!(direct.cells(channel) == ported.cells(channel), "channel {channel} differs");
        }
        Ok(())
    }
}
