//! A decoder-only transformer as programs. Every device of a team walks the same steps, and those
//! other than the master skip all but the matrix products.

mod listing;
mod load;
mod mapping;
mod placement;
pub(crate) mod plan;
mod round;
mod sample;
#[cfg(test)]
mod tests;
mod vectors;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::Instruction;

pub use listing::SavedLayer;
pub(crate) use mapping::Mapping;
pub use mapping::Share;
use placement::{FLOOR_ROW, Layer, ONES_ROW, Placement, Positioning, QUERY_SCALE_ROW};
pub(crate) use sample::{Sample, SamplePart};

use crate::Operator;
use crate::operators::program::{Program, Turn};
use crate::operators::{Factor, Product};

impl Placement {
    /// A turn's layers and, if it wants them, its logits.
    fn work(&self, program: &mut Program) {
        (0..self.layers.len()).for_each(|layer| self.layer(program, layer));
        if program.turn.wants_logits {
            self.logits(program);
        }
    }

    fn logits(&self, program: &mut Program) {
        let Some(head) = &self.head else { return };
        self.normalise(program, 2 * self.layers.len());
        program.operator = Operator::Head;
        program.broadcast(head, self.norm.target);
        program.gemv_to_host(&head.matrix, self.norm.target, self.workspace);
    }

    fn empty_program(&self, turn: Turn) -> Program {
        Program::new(turn, self.site.team, &self.site.channels, self.scratch_row, self.ones)
    }

    /// Fetches the constants that the layers use.
    fn opening(&self, turn: Turn) -> Program {
        let (mut program, position) = (self.empty_program(turn), turn.position);
        program.fetch_row(&self.constants, ONES_ROW, self.ones);
        if !self.site.team.is_master() {
            return program;
        }
        program.fetch_row(&self.constants, FLOOR_ROW, self.norm.floor);
        program.fetch_row(&self.constants, position % LANES, self.attention.mask);
        match &self.positioning {
            Positioning::Rotary(rope) => program.fetch_row(&self.position_table, position, rope.table),
            Positioning::Learned { query_scale } => program.fetch_row(&self.constants, QUERY_SCALE_ROW, *query_scale),
        }
        program
    }

    /// In the first stage, starts the residual stream.
    fn embed(&self, program: &mut Program) {
        let Turn { token, position, .. } = program.turn;
        let embedding = self.embedding.as_ref().or(self.head.as_ref().map(|head| &head.matrix));
        let Some(embedding) = embedding.filter(|_| self.site.embeds()) else { return };
        self.residual.start(program, embedding, token);
        if let Positioning::Learned { .. } = self.positioning {
            program.fetch_row(&self.position_table, position, self.workspace);
            program.push(Instruction::acc(self.residual.words, self.residual.sum, self.workspace, Arithmetic::Add));
        }
    }

    /// `index` counts from the stage's first layer.
    fn layer(&self, program: &mut Program, index: usize) {
        let (layer, turn) = (&self.layers[index], program.turn);
        program.layer = Some(self.site.layers.start + index);
        self.normalise(program, 2 * index);
        program.operator = Operator::QueryKeyValue;
        program.project(&layer.query_key_value, self.norm.target, self.attention.vectors);
        if self.site.team.is_master() {
            self.position_queries_and_keys(program);
            self.attention.emit(program, &self.heads, &self.caches[turn.query][index], turn.position);
        }
        program.operator = Operator::AttentionOutput;
        program.project(&layer.output, self.attention.vectors, self.norm.target);
        self.add_update(program, self.norm.target, true);

        self.normalise(program, 2 * index + 1);
        self.feed_forward(program, layer);
        if turn.reports_layers && self.site.team.is_master() {
            program.push(Instruction::rd_host(self.residual.words, self.residual.sum));
        }
        program.layer = None;
    }

    fn position_queries_and_keys(&self, program: &mut Program) {
        program.operator = Operator::Rope;
        match &self.positioning {
            Positioning::Rotary(rope) => rope.emit(program, &self.heads),
            Positioning::Learned { query_scale } => {
                let (queries, factor) = (self.attention.vectors, Factor::Word(*query_scale));
                program.multiply([Product {
                    target: queries,
                    source: queries,
                    factor,
                    words: self.heads.offsets().keys,
                }]);
            }
        }
    }

    fn feed_forward(&self, program: &mut Program, layer: &Layer) {
        for (index, slice) in layer.feed_forward.iter().enumerate() {
            let (inner, spare) = (self.workspace, self.workspace + slice.up.output_words);
            let (input, own, table) = (self.norm.target, inner + slice.up.own.start, self.activation_table);
            program.operator = Operator::GateUp;
            program.broadcast(&slice.up, input);
            match &slice.gate {
                Some(gate) => program.gated_gemv([&gate.matrix, &slice.up.matrix], input, table, own, spare),
                None => program.gemv(&slice.up.matrix, input, Some(table), own),
            }
            program.gather(&slice.up, inner);
            program.operator = Operator::Down;
            program.project(&slice.down, inner, spare);
            self.add_update(program, spare, index + 1 == layer.feed_forward.len());
        }
    }

    fn normalise(&self, program: &mut Program, norm: usize) {
        if self.site.team.is_master() {
            self.norm.emit(program, norm);
        }
    }

    fn add_update(&self, program: &mut Program, update: usize, ends_block: bool) {
        if self.site.team.is_master() {
            self.residual.add(program, update, ends_block);
        }
    }
}
