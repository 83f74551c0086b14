//! The residual stream.

use nearbank_circuits::float::Arithmetic::{Add, Subtract};
use nearbank_circuits::isa::{Cell, Channels, Instruction, Words};

use super::Operator;
use super::elementwise::deal;
use super::memory::{Address, Matrix};
use super::program::Program;

/// `WR_SBK` or `RD_SBK`.
type BankMove = fn(Channels, usize, Cell, Words) -> Instruction;

/// A running sum of every block's update.
///
/// Rounding it to BF16 twice a layer would be the largest error in a model. With a `carry` it is a
/// compensated (Kahan) sum: what each addition rounds off joins the next update.
pub(crate) struct Residual {
    pub words: usize,
    pub sum: usize,
    /// `None` if the Shared Buffer has no room for it.
    pub carry: Option<usize>,
}

impl Residual {
    /// The words from `sum` on that one stage hands to the next: the sum, and the carry that follows it.
    pub fn state_words(&self) -> usize {
        self.words * (1 + usize::from(self.carry.is_some()))
    }

    /// Starts from a row of the embedding.
    pub fn start(&self, program: &mut Program, embedding: &Matrix, token: usize) {
        program.fetch_row(embedding, token, self.sum);
        if let Some(carry) = self.carry {
            program.fetch_row(embedding, token, carry);
            program.push(Instruction::acc(self.words, carry, carry, Subtract));
        }
    }

    /// Saves the stream in one bank, dealt over the channels. `place` starts a row.
    pub fn park(&self, program: &mut Program, place: Address, bank: usize) {
        self.shuttle(program, place, bank, Instruction::wr_sbk);
    }

    /// Takes up a stream that was parked.
    pub fn unpark(&self, program: &mut Program, place: Address, bank: usize) {
        self.shuttle(program, place, bank, Instruction::rd_sbk);
    }

    fn shuttle(&self, program: &mut Program, place: Address, bank: usize, moving: BankMove) {
        let channels = program.channels;
        program.operator = Operator::Transfer;
        for piece in deal(self.state_words(), channels) {
            let cell = place.plus(piece.offset / channels).in_bank(bank);
            program.push(moving(
                piece.channels(),
                piece.columns,
                cell,
                Words::spread(self.sum + piece.offset, channels),
            ));
        }
    }

    /// Adds a part of a block's update, and may overwrite it. The sum is right once the part that
    /// `ends_block` is in.
    pub fn add(&self, program: &mut Program, update: usize, ends_block: bool) {
        let Self { words, sum, .. } = *self;
        let steps = match self.carry {
            None => vec![(sum, Add, update)],
            Some(carry) if !ends_block => vec![(carry, Add, update)],
            // Once it has joined the update, the carry holds a copy of the old sum.
            Some(carry) => vec![
                (update, Add, carry),
                (carry, Subtract, carry),
                (carry, Add, sum),
                (sum, Add, update),
                (carry, Subtract, sum),
                (carry, Add, update),
            ],
        };
        program.operator = Operator::Residual;
        for (target, arithmetic, source) in steps {
            program.push(Instruction::acc(words, target, source, arithmetic));
        }
    }
}
