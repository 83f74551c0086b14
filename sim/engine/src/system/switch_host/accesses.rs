//! The host's plain reads and writes of one device.

use std::collections::VecDeque;

use nearbank_circuits::device::host_map::{Place, Region};
use nearbank_circuits::isa::Cell;
use nearbank_netlist::Pack;

use super::message::{Request, Tag};
use crate::{Routines, Word, to_port_words};

/// Requests on their way to a device or back. So many fill its link; more would only queue in the switch.
const WINDOW: usize = 112;

/// Those that have yet to be sent or answered. The device answers them in order.
#[derive(Default)]
pub(super) struct Accesses {
    waiting: VecDeque<Request>,
    unanswered: usize,
    /// Each word that is being read has its place among the words of all devices.
    pub places: VecDeque<usize>,
}

impl Accesses {
    /// A write of `word`, or else a read. It joins the one before if the two make a line.
    pub fn add(&mut self, channel: usize, cell: Cell, word: Option<&Word>) {
        let [column, bank, channel] = [cell.column, cell.bank, channel].map(|field| field as u64);
        let place = Place { column: column.into(), bank: bank.into(), channel: channel.into() };
        let (row, address, word) = (cell.row as u32, place.to_words()[0] as u16, word.map(to_port_words));
        let opens_line = |last: &&mut Request| {
            (last.region, last.argument, last.address + 1, last.words.len(), last.is_read())
                == (Region::Memory, row, address, 1, word.is_none())
        };
        match self.waiting.back_mut().filter(opens_line).filter(|_| address % 2 == 1) {
            Some(last) => last.words.push(word),
            None => self.waiting.push_back(Request {
                argument: row,
                words: vec![word],
                ..Request::read(Tag::Access, Region::Memory, address, 1)
            }),
        }
    }

    /// Writes every word of the cores' memory that has some of the routines.
    pub fn add_code(&mut self, routines: &Routines) {
        const WORD_BYTES: u32 = size_of::<Word>() as u32;
        let pieces = Vec::from_iter(routines.words());
        for word in pieces.chunk_by(|(one, _), (next, _)| one / WORD_BYTES == next / WORD_BYTES) {
            let mut filled = [0; 8];
            word.iter().for_each(|&(address, piece)| filled[(address % WORD_BYTES / 4) as usize] = piece);
            self.waiting.push_back(Request::write(Region::Code, (word[0].0 / WORD_BYTES) as u16, [filled]));
        }
    }

    pub fn next(&mut self) -> Option<Request> {
        let request = (self.unanswered < WINDOW).then(|| self.waiting.pop_front())??;
        self.unanswered += 1;
        Some(request)
    }

    pub fn answered(&mut self) {
        self.unanswered -= 1;
    }

    pub fn outstanding(&self) -> usize {
        self.waiting.len() + self.unanswered
    }
}
