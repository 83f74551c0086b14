//! The contents of a channel's DRAM.

use std::sync::{Arc, LazyLock};

use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::{BANKS, COLUMNS, ROWS};
use nearbank_netlist::Lanes;

use crate::{Word, from_port_words, to_port_words};

/// One word of all sixteen banks, with the banks as lanes: the form in which the PUs take it.
pub(crate) type Stripe = [Lanes; 8];

type Row = [Stripe; COLUMNS];

/// The cell arrays of one channel. A row takes memory once it is written; the rest read as zero, or
/// as [`Cells::patterned`] says. Methods that take a cell panic if there is no such cell.
#[derive(Clone)]
pub struct Cells {
    rows: Vec<Option<Box<Row>>>,
    /// What the unwritten rows hold, in rotation. Clones share it.
    background: Arc<[Row]>,
}

impl Default for Cells {
    fn default() -> Self {
        static BLANK: LazyLock<Cells> = LazyLock::new(|| Cells::patterned(1, Word::default));
        BLANK.clone()
    }
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        let same_background = self.background == other.background;
        let unwritten = |row: usize| same_background && self.rows[row].is_none() && other.rows[row].is_none();
        (0..ROWS).all(|row| unwritten(row) || self.row(row) == other.row(row))
    }
}

impl Cells {
    /// Cells that are full of data and take little memory: `rows` rows of words, at least one, repeated
    /// to the end of the banks.
    pub fn patterned(rows: usize, mut next_word: impl FnMut() -> Word) -> Self {
        let mut background: Vec<Row> = bytemuck::zeroed_vec(rows.max(1));
        for stripe in background.as_flattened_mut() {
            (0..BANKS).for_each(|bank| put(stripe, bank, &next_word()));
        }
        Self { rows: vec![None; ROWS], background: background.into() }
    }

    /// The word in a cell.
    pub fn read(&self, cell: Cell) -> Word {
        from_port_words(self.stripe(cell.row, cell.column).iter().map(|piece| piece.0[cell.bank]))
    }

    /// Stores a word, at no cost in simulated time.
    pub fn write(&mut self, cell: Cell, word: &Word) {
        put(self.stripe_mut(cell.row, cell.column), cell.bank, word);
    }

    fn row(&self, row: usize) -> &Row {
        self.rows[row].as_deref().unwrap_or_else(|| &self.background[row % self.background.len()])
    }

    pub(crate) fn stripe(&self, row: usize, column: usize) -> &Stripe {
        &self.row(row)[column]
    }

    pub(crate) fn stripe_mut(&mut self, row: usize, column: usize) -> &mut Stripe {
        &mut self.rows[row].get_or_insert_with(|| Box::new(self.background[row % self.background.len()]))[column]
    }
}

fn put(stripe: &mut Stripe, bank: usize, word: &Word) {
    for (piece, value) in stripe.iter_mut().zip(to_port_words(word)) {
        piece.0[bank] = value;
    }
}
