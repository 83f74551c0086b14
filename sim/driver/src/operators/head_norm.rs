//! RMSNorm on each head's query and key. A channel sums the squares of one head.

use nearbank_circuits::isa::{Address, Channels, Instruction, Register, Slot, Words};
use nearbank_circuits::pim::Format;
use nearbank_engine::Routines;

use super::elementwise::OPERAND_BANK;
use super::memory::runs;
use super::program::Program;
use super::{Factor, HeadLayout, Matrix, Operator, Product, Scratch};

const SUM: Register = Register(0);

pub(crate) struct HeadNorm<'a> {
    pub layout: &'a HeadLayout,
    /// Its row has the queries' gains and then the keys', each in the order of a head's elements in the buffer.
    pub gains: (&'a Matrix, usize),
    /// A word that holds `dimension * epsilon`.
    pub floor: Address,
}

/// One token's queries, or its keys.
#[derive(Clone, Copy)]
struct Heads {
    first: Address,
    count: usize,
    /// Where its gains are in their row.
    gains: usize,
}

impl HeadNorm<'_> {
    /// In place, for tokens whose queries start at `vectors`. The scratch holds one token's queries and keys.
    pub fn emit(&self, program: &mut Program, vectors: &[Address], scratch: Scratch) {
        program.label.operator = Operator::Norm;
        let (layout, words) = (self.layout, self.layout.key_words());
        let of_token = |&first: &Address| {
            let keys = Heads { first: first + layout.offsets().keys, count: layout.kv_heads, gains: words };
            [Heads { first, count: layout.heads, gains: 0 }, keys]
        };
        let all = Vec::from_iter(vectors.iter().flat_map(of_token));
        for together in all.chunks(2 * (scratch.words / (2 * (layout.heads + layout.kv_heads)))) {
            self.scale(program, together, scratch.start);
        }
        program.fetch_row(self.gains.0, self.gains.1, scratch.start);
        program.multiply(
            all.iter()
                .flat_map(|&heads| self.products(heads, move |word| Factor::Word(scratch.start + heads.gains + word))),
        );
    }

    /// Divides each head by its root mean square, with two words for each at `scalars`.
    fn scale(&self, program: &mut Program, together: &[Heads], scalars: Address) {
        let total = together.iter().map(|heads| heads.count).sum();
        let mut left = Scratch { start: scalars, words: total };
        let scaled = Vec::from_iter(together.iter().map(|&heads| (heads, left.take(heads.count))));
        scaled.iter().for_each(|&(heads, sums)| self.sum_squares(program, heads, [sums, sums + total]));
        let size = (self.layout.dimension as f32).to_bits();
        program.push(Instruction::riscv(total, Routines::INVERSE_ROOT, scalars, scalars, size));
        program
            .multiply(scaled.iter().flat_map(|&(heads, scales)| self.products(heads, move |_| Factor::Vector(scales))));
    }

    fn sum_squares(&self, program: &mut Program, Heads { first, count, .. }: Heads, halves: [Address; 2]) {
        let (words, cell) = (self.layout.key_words(), program.scratch_row.in_bank(OPERAND_BANK));
        for held in runs(count, program.channels) {
            let (channels, values) = (Channels::range(0..held.len()), Words::spread(first + held.start, count));
            program.push(Instruction::wr_bias(channels, 1, SUM, Words::shared(self.floor, 0)));
            program.push(Instruction::wr_gb(channels, words, Slot(0), values));
            program.push(Instruction::wr_sbk(channels, words, cell, values));
            program.push(Instruction::mac_sbk(channels, words, cell, Slot(0), SUM, false));
            for (format, half) in [Format::High, Format::Low].into_iter().zip(halves) {
                program.push(Instruction::rd_mac(channels, 1, SUM, format, Words::spread(half + held.start, 0)));
            }
        }
    }

    fn products(&self, heads: Heads, factor: impl Fn(usize) -> Factor) -> impl Iterator<Item = Product> {
        (0..self.layout.key_words()).map(move |word| {
            let target = heads.first + word * heads.count;
            Product { target, source: target, factor: factor(word), words: heads.count }
        })
    }
}
