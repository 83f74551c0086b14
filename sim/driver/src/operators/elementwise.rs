//! Lane-by-lane products, which only the PUs can form.

use nearbank_circuits::isa::{Channels, Instruction, Operand, Words};
use nearbank_circuits::pim::COLUMNS;

use super::memory::runs;
use super::program::Program;

/// `EW_MUL` on this bank leaves its products in the other.
pub(super) const OPERAND_BANK: usize = 0;
pub(super) const PRODUCT_BANK: usize = 2;

/// What a vector is multiplied by.
#[derive(Clone, Copy)]
pub(crate) enum Factor {
    /// A vector of the same length.
    Vector(usize),
    /// One word, for each of its words.
    Word(usize),
}

/// `target = source * factor`, for `words` words. The target may be either operand.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub target: usize,
    pub source: usize,
    pub factor: Factor,
    pub words: usize,
}

/// Words dealt out in turn to the first `width` channels, `columns` to each.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub offset: usize,
    pub width: usize,
    pub columns: usize,
}

impl Piece {
    pub fn channels(self) -> Channels {
        Channels::range(0..self.width)
    }
}

/// Deals `words` over the channels in pieces of at most a row, and then one for the words left over.
pub(super) fn deal(words: usize, channels: usize) -> impl Iterator<Item = Piece> {
    let full = runs(words / channels, COLUMNS).map(move |run| Piece {
        offset: run.start * channels,
        width: channels,
        columns: run.len(),
    });
    let left = words % channels;
    full.chain((left > 0).then_some(Piece { offset: words - left, width: left, columns: 1 }))
}

impl Program {
    /// Forms the products in order, sharing each trip through the scratch row among as many as fit.
    pub fn multiply(&mut self, products: impl IntoIterator<Item = Product>) {
        let (mut trip, mut column) = (vec![], 0);
        for product in products {
            for piece in deal(product.words, self.channels) {
                if column + piece.columns > COLUMNS {
                    self.multiply_row(&std::mem::take(&mut trip), std::mem::take(&mut column));
                }
                trip.push((product, piece, column));
                column += piece.columns;
            }
        }
        self.multiply_row(&trip, column);
    }

    /// `trip` gives each piece with its first column.
    fn multiply_row(&mut self, trip: &[(Product, Piece, usize)], columns: usize) {
        let (row, channels) = (self.scratch_row, self.channels);
        let dealt = |vector: usize, piece: Piece| Words::spread(vector + piece.offset, channels);
        for &(product, piece, column) in trip {
            let cell = row.plus(column).in_bank(OPERAND_BANK);
            self.push(Instruction::wr_sbk(piece.channels(), piece.columns, cell, dealt(product.source, piece)));
        }
        for &(product, piece, column) in trip {
            let factor = match product.factor {
                Factor::Vector(vector) => dealt(vector, piece),
                Factor::Word(word) => Words::shared(word, 0),
            };
            self.push(Instruction::wr_gb(piece.channels(), piece.columns, column, factor));
        }
        let widest = trip.iter().map(|(_, piece, _)| piece.width).max().unwrap_or(1);
        self.push(Instruction::ew_mul(
            Channels::range(0..widest),
            columns,
            row.in_bank(OPERAND_BANK),
            Operand::Buffer(0),
        ));
        for &(product, piece, column) in trip {
            let cell = row.plus(column).in_bank(PRODUCT_BANK);
            self.push(Instruction::rd_sbk(piece.channels(), piece.columns, cell, dealt(product.target, piece)));
        }
    }
}
