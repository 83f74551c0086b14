//! Messages, and the record of those that are on their way.

use std::collections::VecDeque;

use nearbank_circuits::cxl::{Class, HOST_LINKS, Header, MAX_DEVICES};
use nearbank_netlist::{Io, Pack, Port};
use rand::Rng;
use rust_hdl_core::prelude::ToBits;

use crate::rig::Random;

const PORT_IDS: usize = MAX_DEVICES + HOST_LINKS;
pub(crate) const WORD_PIECES: usize = 8;
pub(crate) const WORD_BYTES: usize = 32;
/// The words in a request that reads, and in one that writes a whole line.
pub(crate) const READ: usize = 0;
pub(crate) const LINE: usize = 2;

/// A beat as its port carries it: the word, then the header.
pub(crate) type Pieces = [u32; WORD_PIECES + 3];

pub(super) fn read_pieces<const N: usize>(io: &Io<'_>, port: &Port) -> [u32; N] {
    let mut pieces = io.words(port);
    std::array::from_fn(|_| pieces.next().unwrap_or_default())
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub header: Header,
    words: [[u32; WORD_PIECES]; 2],
}

impl Message {
    /// A write of one or two random words, or with none a read. Its other fields are random too.
    pub fn request(random: &mut Random, source: usize, destination: usize, words: usize) -> Self {
        let mut header = Header::default();
        header.class = if words == READ { Class::Req } else { Class::RwD };
        (header.source, header.destination) = (source.to_bits(), destination.to_bits());
        (header.tag, header.address) = (random.random_range(0..1u32 << 12).to_bits(), random.random::<u16>().to_bits());
        header.again = random.random();
        Self::with_words(random, header, words)
    }

    pub fn broadcast(mut self, targets: u32) -> Self {
        (self.header.broadcast, self.header.targets) = (true, targets.to_bits());
        self
    }

    /// What `responder` answers to a request.
    pub fn response(random: &mut Random, request: Header, responder: usize) -> Self {
        let (mut header, reads) = (Header::default(), request.class == Class::Req);
        header.class = if reads { Class::Drs } else { Class::Ndr };
        (header.source, header.destination, header.tag) = (responder.to_bits(), request.source, request.tag);
        header.refused = random.random();
        let words = if reads { 1 + usize::from(request.address.get_bit(0)) } else { 0 };
        Self::with_words(random, header, words)
    }

    fn with_words(random: &mut Random, mut header: Header, count: usize) -> Self {
        header.more = count == LINE;
        Self { header, words: [0, 1].map(|index| if index < count { random.random() } else { [0; WORD_PIECES] }) }
    }

    pub fn beats(&self) -> impl Iterator<Item = Pieces> {
        (0..=usize::from(self.header.more)).map(|index| {
            let (mut header, mut pieces) = (self.header, Pieces::default());
            if index == 1 {
                header.more = false;
                header.address = header.address + (header.class == Class::RwD);
            }
            pieces[..WORD_PIECES].copy_from_slice(&self.words[index]);
            pieces[WORD_PIECES..].copy_from_slice(&header.to_words());
            pieces
        })
    }

    fn receivers(&self) -> Vec<usize> {
        match self.header.broadcast {
            true => (0..MAX_DEVICES).filter(|&device| self.header.targets.get_bit(device)).collect(),
            false => vec![self.header.destination.index()],
        }
    }
}

pub(crate) fn is_request(header: Header) -> bool {
    matches!(header.class, Class::Req | Class::RwD)
}

/// The beats that each port has yet to get from each other, requests and responses apart.
pub(crate) struct Flows {
    expected: Vec<VecDeque<Pieces>>,
    /// Beats in all of them.
    pub in_flight: usize,
}

impl Default for Flows {
    fn default() -> Self {
        Self { expected: vec![VecDeque::new(); 2 * PORT_IDS * PORT_IDS], in_flight: 0 }
    }
}

impl Flows {
    fn flow(&mut self, header: Header, receiver: usize) -> Option<&mut VecDeque<Pieces>> {
        self.expected.get_mut(2 * (header.source.index() * PORT_IDS + receiver) + usize::from(is_request(header)))
    }

    pub fn add(&mut self, message: &Message) {
        for receiver in message.receivers() {
            self.flow(message.header, receiver).expect("a bench sends only between ports").extend(message.beats());
            self.in_flight += 1 + usize::from(message.header.more);
        }
    }

    /// The beat that `receiver` must get next from the sender of `header`.
    pub fn take(&mut self, header: Header, receiver: usize) -> Option<Pieces> {
        let beat = self.flow(header, receiver)?.pop_front()?;
        self.in_flight -= 1;
        Some(beat)
    }
}
