//! Produces the DRAM contents of a placed model.

use half::bf16;
use nearbank_circuits::float::LANES;

use super::placement::{
    EMBEDDING_SCALE_ROW, FLOOR_ROW, HEAD_FLOOR_ROW, ONES_ROW, Operation, Placement, QUERY_SCALE_ROW, WINDOW_MASK_ROWS,
};
use crate::activation::SoftCap;
use crate::model::{Config, Model, Tensor, Weight};
use crate::operators::memory::{Store, load_everywhere, to_bf16};
use crate::operators::{HeadLayout, Phase, Rope};

/// A matrix, and its biases if it has any.
struct Rows<'a> {
    tensor: Tensor<'a>,
    biases: Vec<u16>,
}

impl<'a> Rows<'a> {
    fn of(model: &'a Model, weight: Weight) -> Self {
        Self { tensor: model.tensor(weight), biases: model.bias(weight).map_or(vec![], |bias| bias.row(0)) }
    }

    /// A row with its bias, or `None` past the last.
    fn get(&self, row: usize) -> Option<(Vec<u16>, u16)> {
        (row < self.tensor.rows()).then(|| (self.tensor.row(row), self.biases.get(row).copied().unwrap_or(0)))
    }
}

impl Operation {
    /// Loads this device's rows of a plane, given any row of the whole matrix with its bias.
    fn load(
        &self,
        store: &mut Store<'_>,
        [expert, plane]: [usize; 2],
        rows: impl Fn(usize) -> Option<(Vec<u16>, u16)>,
    ) {
        self.matrix.nth(expert).load_plane(store, plane, |row| rows(self.split.own.start * LANES + row));
    }
}

/// What a cap's table asks of its input, if there is a cap.
fn input_scale(cap: Option<f64>) -> f64 {
    cap.map_or(1.0, |cap| SoftCap(cap).input_scale())
}

/// A norm's gains or biases as the circuits apply them. The last norm scales the logits for their cap.
fn norm_values(config: &Config, norm: Weight, tensor: Tensor<'_>, has_offset: bool) -> Vec<u16> {
    let scale = if norm == Weight::FinalNorm { input_scale(config.logit_cap) } else { 1.0 };
    let applied = |value: f64| scale * if has_offset { 1.0 + value } else { value };
    tensor.row(0).into_iter().map(|bits| to_bf16(applied(bf16::from_bits(bits).to_f64()))).collect()
}

fn gains(model: &Model, norm: Weight) -> Vec<u16> {
    norm_values(model.config(), norm, model.tensor(norm), model.config().architecture.offset_gains)
}

fn mask(is_hidden: impl Fn(usize) -> bool) -> Vec<u16> {
    (0..LANES).map(|lane| to_bf16(if is_hidden(lane) { f64::NEG_INFINITY } else { 0.0 })).collect()
}

impl Placement {
    /// Hands `store` every weight and constant, counting channels from the partition's first. All other
    /// cells must start as zero.
    pub fn load(&self, model: &Model, store: &mut Store<'_>) {
        self.load_constants(model.config(), store);
        if self.shapes.architecture.learned_positions {
            let vectors = Rows::of(model, Weight::Positions);
            self.position_table.load_plane(store, 0, |position| vectors.get(position));
        }
        self.load_norms(model, store);
        let embedding = Rows::of(model, Weight::Embedding);
        self.embedding.iter().for_each(|matrix| matrix.load_plane(store, 0, |row| embedding.get(row)));
        if let Some(matrix) = &self.projection {
            let projection = Rows::of(model, Weight::ProjectIn);
            matrix.load_plane(store, 0, |row| projection.get(row));
        }
        self.operations.iter().for_each(|operation| self.load_operation(model, operation, store));
    }

    /// What follows from the model's config alone.
    pub(super) fn load_constants(&self, config: &Config, store: &mut Store<'_>) {
        let (allotment, heads) = (self.shapes.allotment, &self.shapes.sections[0][0]);
        let ones = vec![[to_bf16(1.0); LANES]; allotment.global_buffer_words];
        load_everywhere(store, allotment.channels, self.activation_table, &config.architecture.activation.table());
        load_everywhere(store, allotment.channels, self.ones, &ones);
        for (table, cap) in [(self.score_cap_table, config.score_cap), (self.logit_cap_table, config.logit_cap)] {
            if let Some((table, cap)) = table.zip(cap) {
                load_everywhere(store, allotment.channels, table, &SoftCap(cap).table());
            }
        }
        let (architecture, query_scale) = (config.architecture, config.score_scale() * input_scale(config.score_cap));
        let filled = |value: f64| vec![to_bf16(value); LANES];
        self.constants.load(store, |row| match row {
            ..FLOOR_ROW => Some(mask(|lane| lane > row)),
            FLOOR_ROW => Some(filled(config.hidden as f64 * config.norm_epsilon)),
            ONES_ROW => Some(filled(1.0)),
            QUERY_SCALE_ROW => Some(filled(query_scale)),
            EMBEDDING_SCALE_ROW => architecture.scaled_embedding.then(|| filled((config.hidden as f64).sqrt())),
            HEAD_FLOOR_ROW => architecture.head_norms.then(|| filled(config.head_dim as f64 * config.norm_epsilon)),
            _ => self.shapes.window.map(|_| mask(|lane| lane < row - WINDOW_MASK_ROWS)),
        });
        if !architecture.learned_positions {
            let (positions, tables) = (self.shapes.positions, self.shapes.each_token.rope_tables);
            let [usual, short] =
                [positions, 0].map(|tokens| [false, true].map(|is_windowed| config.rotation(is_windowed, tokens)));
            self.position_table.load(store, |row| {
                let is_short = row >= positions && self.shapes.short_positions.is_some();
                let (rotations, position) = if is_short { (&short, row - positions) } else { (&usual, row) };
                Some(
                    rotations[..tables]
                        .iter()
                        .flat_map(|rotation| Rope::table(heads, rotation, query_scale, position))
                        .collect(),
                )
            });
        }
        for Operation { task, lead, .. } in &self.operations {
            if let Some((router, experts)) = lead.as_ref().zip(self.shapes.experts_in(task)) {
                router.load_plane(store, 0, |row| (row >= experts.count).then(|| (vec![], to_bf16(f64::NEG_INFINITY))));
            }
        }
        if let Some(centring) = &self.centring {
            let size = config.hidden;
            centring.minus_mean.load(store, |row| (row < size).then(|| vec![to_bf16(-1.0 / size as f64); size]));
        }
    }

    /// The norms that this partition applies, in order.
    pub(super) fn norms(&self) -> Vec<Weight> {
        let tasks = self.partition.tasks.iter().filter(|_| self.partition.group.is_master());
        tasks.filter_map(|task| self.shapes.norm_of(task)).collect()
    }

    fn load_norms(&self, model: &Model, store: &mut Store<'_>) {
        let norms = self.norms();
        for (index, &norm) in norms.iter().enumerate() {
            self.norm_weights.load(store, index, gains(model, norm));
        }
        if let Some(centring) = &self.centring {
            let biases = |&norm: &Weight| Some(norm_values(model.config(), norm, model.bias(norm)?, false));
            centring.biases.load(store, |row| biases(norms.get(row)?));
        }
        if let Some(table) = &self.head_gains {
            let (heads, tasks) = (&self.shapes.sections[0][0], &self.partition.tasks);
            let ordered = |gains: Vec<u16>| {
                (0..heads.key_words() * LANES)
                    .map(move |place| heads.element_index(place).map_or(0, |index| gains[index]))
            };
            table.load(store, |row| {
                let layer = tasks.iter().filter(|task| task.phase == Phase::Attention).nth(row)?.layer;
                Some(
                    [Weight::QueryNorm, Weight::KeyNorm]
                        .into_iter()
                        .flat_map(|norm| ordered(gains(model, norm(layer))))
                        .collect(),
                )
            });
        }
    }

    fn load_operation(&self, model: &Model, operation: &Operation, store: &mut Store<'_>) {
        use Weight::*;
        let Operation { task, lead, .. } = operation;
        let (layer, experts) = (task.layer, 0..self.shapes.experts_in(task).map_or(0, |experts| experts.count));
        if let Some(matrix) = lead {
            let rows = Rows::of(model, if task.routes() { Router(layer) } else { ProjectOut });
            matrix.load_plane(store, 0, |row| rows.get(row));
        }
        let matrices: Vec<Vec<Weight>> = match task.phase {
            Phase::Projections => {
                let projections = [Query, Key, Value].map(|weight| Rows::of(model, weight(layer)));
                return operation.load(store, [0, 0], |row| projection_row(self.sections(), &projections, row));
            }
            Phase::Attention => vec![],
            Phase::Output => {
                let columns = |layout: &HeadLayout| {
                    Vec::from_iter((0..layout.outputs().len() * LANES).map(|place| layout.output_index(place)))
                };
                let columns: Vec<_> = self.shapes.sections.iter().flatten().flat_map(columns).collect();
                let reordered =
                    |row: Vec<u16>| columns.iter().map(|column| column.map_or(0, |column| row[column])).collect();
                let output = Rows::of(model, Output(layer));
                return operation.load(store, [0, 0], |row| output.get(row).map(|(row, bias)| (reordered(row), bias)));
            }
            Phase::Inward if task.kind.has_experts => {
                experts.map(|expert| vec![ExpertGate(layer, expert), ExpertUp(layer, expert)]).collect()
            }
            Phase::Down if task.kind.has_experts => experts.map(|expert| vec![ExpertDown(layer, expert)]).collect(),
            Phase::Inward if self.shapes.architecture.gated => vec![vec![Gate(layer), Up(layer)]],
            Phase::Inward => vec![vec![Up(layer)]],
            Phase::Down => vec![vec![Down(layer)]],
            Phase::Head => vec![vec![Head]],
        };
        for (expert, planes) in matrices.into_iter().enumerate() {
            for (plane, rows) in planes.into_iter().map(|weight| Rows::of(model, weight)).enumerate() {
                operation.load(store, [expert, plane], |row| rows.get(row));
            }
        }
    }
}

/// A row of the matrix that makes the queries, keys and values of one section after another.
fn projection_row(sections: &[HeadLayout], projections: &[Rows<'_>; 3], row: usize) -> Option<(Vec<u16>, u16)> {
    let ((heads, later), [query, key, value]) = (sections.split_first()?, projections);
    let [keys, values, end] =
        [heads.offsets().keys, heads.offsets().values, heads.offsets().end].map(|words| words * LANES);
    match row {
        _ if row < keys => query.get(heads.query_index(row)?),
        _ if row < values => key.get(heads.key_index(row - keys)?),
        _ if row < end => value.get(heads.value_index(row - values)?),
        _ => projection_row(later, projections, row - end),
    }
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::device::DeviceSize;
    use nearbank_circuits::isa::{Address, Cell, Channels, Instruction, Words};
    use nearbank_circuits::pim::Timing;
    use nearbank_engine::{Machine, MachineOptions, ScriptedHost};

    use super::*;
    use crate::Plan;

    use crate::transformer::Mapping;

    #[test]
    fn loading_through_the_port_gives_the_same_cells() -> anyhow::Result<()> {
        const CHANNELS: usize = 3;
        let model = Model::seeded(Config::tiny(), 5)?;
        let options = MachineOptions::new(DeviceSize::new(CHANNELS, 1).unwrap(), Timing::gddr6(250.0).unwrap());
        let (mut direct, mut ported) = (Machine::new(&options)?, Machine::new(&options)?);
        let (mut program, mut host) = (vec![], ScriptedHost::default());
        Mapping::new(model.config(), options.size, &Plan::new(20))?.placements[0].load(
            &model,
            &mut |channel, cell, word| {
                direct.cells(channel.0).write(cell, word);
                let staging = Address(host.outgoing.len() % 64);
                host.outgoing.push_back(*word);
                program.push(Instruction::wr_host(1, staging));
                program.push(Instruction::wr_sbk(Channels::only(channel), 1, cell, Words::shared(staging, 0)));
            },
        );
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
