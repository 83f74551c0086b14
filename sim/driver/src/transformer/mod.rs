//! A decoder-only transformer on one device.

mod load;
mod placement;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::Instruction;

pub(crate) use placement::Placement;
use placement::{FLOOR_ROW, Layer, ONES_ROW, Positioning, QUERY_SCALE_ROW};

use crate::operators::{Factor, Product};
use crate::program::{Operator, Program};

impl Placement {
    /// The program for one token. Without `logits` it only extends the KV cache.
    pub fn program(&self, token: usize, position: usize, logits: bool) -> Program {
        let mut program = self.empty_program();
        self.embed(&mut program, token, position);
        (0..self.layers.len()).for_each(|layer| self.layer(&mut program, layer, position));
        if logits {
            self.norm.emit(&mut program, 2 * self.layers.len());
            program.operator = Operator::Head;
            program.gemv_to_host(&self.head, self.norm.target, self.workspace);
        }
        program
    }

    fn empty_program(&self) -> Program {
        Program::new(self.channels, self.scratch_row, self.ones)
    }

    /// Starts the residual stream, and fetches the constants that the layers use.
    fn embed(&self, program: &mut Program, token: usize, position: usize) {
        self.residual.start(program, &self.embedding, token);
        program.fetch_row(&self.constants, FLOOR_ROW, self.norm.floor);
        program.fetch_row(&self.constants, ONES_ROW, self.ones);
        program.fetch_row(&self.constants, position % LANES, self.attention.mask);
        match &self.positioning {
            Positioning::Rotary(rope) => program.fetch_row(&self.position_table, position, rope.table),
            Positioning::Learned { query_scale } => {
                program.fetch_row(&self.constants, QUERY_SCALE_ROW, *query_scale);
                program.fetch_row(&self.position_table, position, self.workspace);
                program.push(Instruction::acc(self.residual.words, self.residual.sum, self.workspace, Arithmetic::Add));
            }
        }
    }

    fn layer(&self, program: &mut Program, index: usize, position: usize) {
        self.norm.emit(program, 2 * index);
        self.attention_block(program, &self.layers[index], position);
        self.norm.emit(program, 2 * index + 1);
        self.feed_forward_block(program, &self.layers[index]);
    }

    fn attention_block(&self, program: &mut Program, layer: &Layer, position: usize) {
        program.operator = Operator::QueryKeyValue;
        program.gemv(&layer.query_key_value, self.norm.target, false, None, self.attention.vectors);
        program.operator = Operator::Rope;
        match &self.positioning {
            Positioning::Rotary(rope) => rope.emit(program, &self.heads),
            Positioning::Learned { query_scale } => {
                let (queries, [words, ..]) = (self.attention.vectors, self.heads.offsets());
                program.multiply([Product {
                    target: queries,
                    source: queries,
                    factor: Factor::Word(*query_scale),
                    words,
                }]);
            }
        }
        self.attention.emit(program, &self.heads, &layer.caches, position);
        program.operator = Operator::AttentionOutput;
        program.gemv(&layer.output, self.attention.output, false, None, self.workspace);
        self.residual.add(program, self.workspace, true);
    }

    fn feed_forward_block(&self, program: &mut Program, layer: &Layer) {
        for (index, slice) in layer.feed_forward.iter().enumerate() {
            let words = slice.up.output_words;
            let (inner, spare) = (self.workspace, self.workspace + words);
            program.operator = Operator::GateUp;
            let activated = slice.gate.as_ref().unwrap_or(&slice.up);
            program.gemv(activated, self.norm.target, false, Some(self.activation_table), inner);
            if slice.gate.is_some() {
                program.gemv(&slice.up, self.norm.target, true, None, spare);
                program.multiply([Product { target: inner, source: inner, factor: Factor::Vector(spare), words }]);
            }
            program.operator = Operator::Down;
            program.gemv(&slice.down, inner, false, None, spare);
            self.residual.add(program, spare, index + 1 == layer.feed_forward.len());
        }
    }
}
