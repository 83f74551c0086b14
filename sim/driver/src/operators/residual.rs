//! The residual stream.

use nearbank_circuits::float::Arithmetic::{Add, Subtract};
use nearbank_circuits::isa::Instruction;

use crate::memory::Matrix;
use crate::program::{Operator, Program};

/// A running sum of every block's update.
///
/// Rounding it to BF16 twice a layer would be the largest error in a model. With a `carry` it is a
/// compensated (Kahan) sum: what each addition rounds off joins the next update.
pub(crate) struct Residual {
    pub words: usize,
    pub sum: usize,
    /// `None` if the Shared Buffer has no room for it.
    pub carry: Option<usize>,
    /// A vector of finite values that is no longer needed when a block ends.
    pub spare: usize,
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

    /// Adds a part of a block's update. The sum is right once the part that `ends_block` is in.
    pub fn add(&self, program: &mut Program, update: usize, ends_block: bool) {
        let Self { words, sum, spare, .. } = *self;
        let steps = match self.carry {
            None => vec![(sum, Add, update)],
            Some(carry) if !ends_block => vec![(carry, Add, update)],
            // The first two copy the old sum, while the update is still on its way.
            Some(carry) => vec![
                (spare, Subtract, spare),
                (spare, Add, sum),
                (carry, Add, update),
                (sum, Add, carry),
                (spare, Subtract, sum),
                (carry, Add, spare),
            ],
        };
        for (target, arithmetic, source) in steps {
            // Until then, the wait is the product's.
            if source == update {
                program.operator = Operator::Residual;
            }
            program.push(Instruction::acc(words, target, source, arithmetic));
        }
    }
}
