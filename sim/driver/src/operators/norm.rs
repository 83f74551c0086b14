//! RMSNorm and LayerNorm.

use nearbank_circuits::float::Arithmetic;
use nearbank_circuits::isa::{Channels, Instruction, Words};
use nearbank_circuits::pim::{COLUMNS, Format};
use nearbank_engine::Routines;

use super::{Factor, Product};

use crate::memory::{Matrix, runs, words_for};
use crate::program::{Operator, Program};

/// What makes a norm a LayerNorm: the source's mean is subtracted first, and a bias is added last.
pub(crate) struct Centring {
    /// A square matrix of `-1 / size`, which puts minus the mean in every lane that holds a value.
    pub minus_mean: Matrix,
    /// One row for each norm in the model.
    pub biases: Matrix,
    /// Room for one vector.
    pub spare: usize,
}

/// `target = source * weights * sqrt(size / (size * epsilon + source . source))`.
pub(crate) struct Norm {
    /// Values in the vector.
    pub size: usize,
    /// One row for each norm in the model.
    pub weights: Matrix,
    pub centring: Option<Centring>,
    /// A word that holds `size * epsilon`.
    pub floor: usize,
    /// Two spare words.
    pub scalar: usize,
    pub source: usize,
    pub target: usize,
}

impl Norm {
    pub fn emit(&self, program: &mut Program, weight_row: usize) {
        program.operator = Operator::Norm;
        let Some(Centring { minus_mean, biases, spare }) = &self.centring else {
            return self.scale(program, weight_row, self.source);
        };
        let words = words_for(self.size);
        program.gemv(minus_mean, self.source, false, None, *spare);
        program.push(Instruction::acc(words, *spare, self.source, Arithmetic::Add));
        self.scale(program, weight_row, *spare);
        program.fetch_row(biases, weight_row, *spare);
        program.push(Instruction::acc(words, self.target, *spare, Arithmetic::Add));
    }

    fn scale(&self, program: &mut Program, weight_row: usize, source: usize) {
        let (scalar, target, words) = (self.scalar, self.target, words_for(self.size));
        program.fetch_row(&self.weights, weight_row, target);

        // The last channel's bank 0 sums the squares; the first channels may be fetching the weights.
        let (channel, row) = (Channels(1 << (program.channels - 1)), program.scratch_row);
        program.push(Instruction::wr_bias(channel, 1, 0, Words::shared(self.floor, 0)));
        for chunk in runs(words, COLUMNS) {
            let values = Words::shared(source + chunk.start, 1);
            program.push(Instruction::wr_gb(channel, chunk.len(), 0, values));
            program.push(Instruction::wr_sbk(channel, chunk.len(), row.in_bank(0), values));
            program.dot(channel, row, chunk.len(), 0, false);
        }
        program.push(Instruction::rd_mac(channel, 1, 0, Format::High, Words::spread(scalar, 0)));
        program.push(Instruction::rd_mac(channel, 1, 0, Format::Low, Words::spread(scalar + 1, 0)));

        program.multiply([Product { target, source, factor: Factor::Vector(target), words }]);
        program.push(Instruction::riscv(1, Routines::INVERSE_ROOT, scalar, scalar, (self.size as f32).to_bits()));
        program.multiply([Product { target, source: target, factor: Factor::Word(scalar), words }]);
    }
}
