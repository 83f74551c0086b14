//! The contents of a channel's DRAM.

use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::{COLUMNS, ROWS};
use nearbank_netlist::Lanes;

use crate::{Word, from_port_words, to_port_words};

/// One word of all sixteen banks, with the banks as lanes: the form in which the PUs take it.
pub(crate) type Stripe = [Lanes; 8];

/// The cell arrays of one channel. A row takes memory once it is written; the rest read as zero.
#[derive(Clone)]
pub struct Cells {
    rows: Vec<Option<Box<[Stripe; COLUMNS]>>>,
}

impl Default for Cells {
    fn default() -> Self {
        Self { rows: vec![None; ROWS] }
    }
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        let rows = (0..ROWS).filter(|&row| self.rows[row].is_some() || other.rows[row].is_some());
        rows.into_iter().all(|row| (0..COLUMNS).all(|column| self.stripe(row, column) == other.stripe(row, column)))
    }
}

impl Cells {
    /// The word in a cell.
    pub fn read(&self, cell: Cell) -> Word {
        from_port_words(self.stripe(cell.row, cell.column).iter().map(|piece| piece.0[cell.bank]))
    }

    /// Stores a word, at no cost in simulated time.
    pub fn write(&mut self, cell: Cell, word: &Word) {
        for (piece, value) in self.stripe_mut(cell.row, cell.column).iter_mut().zip(to_port_words(word)) {
            piece.0[cell.bank] = value;
        }
    }

    pub(crate) fn stripe(&self, row: usize, column: usize) -> &Stripe {
        static BLANK: Stripe = [Lanes([0; 16]); 8];
        self.rows[row].as_ref().map_or(&BLANK, |row| &row[column])
    }

    pub(crate) fn stripe_mut(&mut self, row: usize, column: usize) -> &mut Stripe {
        &mut self.rows[row].get_or_insert_with(bytemuck::zeroed_box)[column]
    }
}
