//! Lane-by-lane products, which only the PUs can form.

use nearbank_circuits::isa::{Address, Channels, Instruction, Slot, Words};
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
    Vector(Address),
    /// One word, for each of its words.
    Word(Address),
}

/// `target = source * factor`, for `words` words. The target may be either operand.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub target: Address,
    pub source: Address,
    pub factor: Factor,
    pub words: usize,
}

/// Words striped over the first `width` channels, `columns` to each.
#[derive(Clone, Copy)]
pub(super) struct Stripe {
    pub offset: usize,
    pub width: usize,
    pub columns: usize,
}

impl Stripe {
    pub fn channels(self) -> Channels {
        Channels::range(0..self.width)
    }
}

/// Spreads `words` over the channels in stripes of at most a row, and then one for the words left over.
pub(super) fn stripes(words: usize, channels: usize) -> impl Iterator<Item = Stripe> {
    let full = runs(words / channels, COLUMNS).map(move |run| Stripe {
        offset: run.start * channels,
        width: channels,
        columns: run.len(),
    });
    let left = words % channels;
    full.chain((left > 0).then_some(Stripe { offset: words - left, width: left, columns: 1 }))
}

/// A stripe of a product, and its place in the scratch row.
#[derive(Clone, Copy)]
struct Piece {
    product: Product,
    stripe: Stripe,
    column: usize,
    first_channel: usize,
}

impl Piece {
    fn end_channel(&self) -> usize {
        self.first_channel + self.stripe.width
    }

    fn channels(&self) -> Channels {
        Channels::range(self.first_channel..self.end_channel())
    }
}

impl Program {
    /// Forms the products in order, sharing each pass through the scratch row among as many as fit.
    pub fn multiply(&mut self, products: impl IntoIterator<Item = Product>) {
        self.multiply_around(products, |_| ());
    }

    /// The same with `between` after the first pass's sources are read, and before its vectors of factors are.
    pub(super) fn multiply_around(
        &mut self,
        products: impl IntoIterator<Item = Product>,
        between: impl FnOnce(&mut Self),
    ) {
        let mut between = Some(between);
        for row in self.rows_of(products) {
            self.multiply_row(&row, between.take());
        }
    }

    /// Stripes of one column lie side by side while there are channels.
    fn rows_of(&self, products: impl IntoIterator<Item = Product>) -> Vec<Vec<Piece>> {
        let mut rows: Vec<Vec<Piece>> = vec![];
        for product in products {
            for stripe in stripes(product.words, self.channels) {
                let (column, first_channel) = match rows.last().and_then(|row| row.last()) {
                    Some(last) if last.end_channel() + stripe.width <= self.channels => {
                        (last.column, last.end_channel())
                    }
                    Some(last) => (last.column + last.stripe.columns, 0),
                    None => (COLUMNS, 0),
                };
                let piece = Piece { product, stripe, column, first_channel };
                match rows.last_mut().filter(|_| column + stripe.columns <= COLUMNS) {
                    Some(row) => row.push(piece),
                    None => rows.push(vec![Piece { column: 0, ..piece }]),
                }
            }
        }
        rows
    }

    /// The first pass finds the row closed. All that needs no source goes ahead, while the sources are on their way.
    fn multiply_row(&mut self, pieces: &[Piece], first: Option<impl FnOnce(&mut Self)>) {
        let (row, channels) = (self.scratch_row, self.channels);
        let striped = |vector: Address, stripe: Stripe| Words::spread(vector + stripe.offset, channels);
        let widest = Channels::range(0..pieces.iter().map(Piece::end_channel).max().unwrap_or(1));
        let multiply = |columns| Instruction::ew_mul(widest, columns, row.in_bank(OPERAND_BANK), Slot(0));
        let load = |piece: &Piece, factor| {
            Instruction::wr_gb(piece.channels(), piece.stripe.columns, Slot(piece.column), factor)
        };
        self.meanwhile(|program| {
            for piece in pieces {
                if let Factor::Word(word) = piece.product.factor {
                    program.push(load(piece, Words::shared(word, 0)));
                }
            }
            // `WR_SBK` would open one bank alone, and `EW_MUL` then close it to open them all.
            if first.is_some() {
                program.push(multiply(1));
            }
        });
        for piece @ &Piece { product, stripe, column, .. } in pieces {
            let cell = row.plus(column).in_bank(OPERAND_BANK);
            self.push(Instruction::wr_sbk(piece.channels(), stripe.columns, cell, striped(product.source, stripe)));
        }
        if let Some(between) = first {
            between(self);
        }
        for piece in pieces {
            if let Factor::Vector(vector) = piece.product.factor {
                self.push(load(piece, striped(vector, piece.stripe)));
            }
        }
        self.push(multiply(pieces.last().map_or(1, |last| last.column + last.stripe.columns)));
        for piece @ &Piece { product, stripe, column, .. } in pieces {
            let cell = row.plus(column).in_bank(PRODUCT_BANK);
            self.push(Instruction::rd_sbk(piece.channels(), stripe.columns, cell, striped(product.target, stripe)));
        }
    }
}
