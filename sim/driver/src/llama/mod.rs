//! The Llama family on one device.

mod load;
mod placement;

use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::Instruction;

pub(crate) use placement::Placement;
use placement::{FLOOR_ROW, Layer};

use crate::operators::{Factor, Product};
use crate::program::{Operator, Program};

impl Placement {
    /// The program for one token. Without `logits` it only extends the KV cache.
    pub fn program(&self, token: usize, position: usize, logits: bool) -> Program {
        let mut program = Program::new(self.channels, self.scratch_row);
        program.fetch_row(&self.embedding, token, self.norm.source);
        program.fetch_row(&self.constants, FLOOR_ROW, self.norm.floor);
        program.fetch_row(&self.constants, position % LANES, self.attention.mask);
        program.fetch_row(&self.rope_tables, position, self.rope.table);
        for (index, layer) in self.layers.iter().enumerate() {
            self.norm.emit(&mut program, 2 * index);
            self.attention_block(&mut program, layer, position);
            self.norm.emit(&mut program, 2 * index + 1);
            self.feed_forward_block(&mut program, layer);
        }
        if logits {
            self.norm.emit(&mut program, 2 * self.layers.len());
            program.operator = Operator::Head;
            program.gemv_to_host(&self.head, self.norm.target, self.workspace);
        }
        program
    }

    fn attention_block(&self, program: &mut Program, layer: &Layer, position: usize) {
        program.operator = Operator::QueryKeyValue;
        program.gemv(&layer.query_key_value, self.norm.target, false, None, self.attention.vectors);
        self.rope.emit(program, &self.heads);
        self.attention.emit(program, &self.heads, &layer.caches, position);
        program.operator = Operator::AttentionOutput;
        program.gemv(&layer.output, self.attention.output, false, None, self.workspace);
        self.add_residual(program, self.workspace);
    }

    fn feed_forward_block(&self, program: &mut Program, layer: &Layer) {
        for slice in &layer.feed_forward {
            let words = slice.gate.output_words;
            let (gate, up) = (self.workspace, self.workspace + words);
            program.operator = Operator::GateUp;
            program.gemv(&slice.gate, self.norm.target, false, Some(self.silu_table), gate);
            program.gemv(&slice.up, self.norm.target, true, None, up);
            program.multiply([Product { target: gate, source: gate, factor: Factor::Vector(up), words }]);
            program.operator = Operator::Down;
            program.gemv(&slice.down, gate, false, None, up);
            self.add_residual(program, up);
        }
    }

    fn add_residual(&self, program: &mut Program, update: usize) {
        program.operator = Operator::Residual;
        program.push(Instruction::acc(self.embedding.input_words, self.norm.source, update, Arithmetic::Add));
    }
}
