//! The host's requests, as the beats that a port takes.

use nearbank_circuits::cxl::{Class, Header};
use nearbank_circuits::device::host_map::{Page, Region};
use nearbank_netlist::Pack;

/// A word as a port carries it.
pub(super) type Pieces = [u32; 8];

/// What a request is for. Its response comes back with the same tag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tag {
    Event,
    Words,
    Access,
}

impl Tag {
    pub fn of(response: Header) -> Self {
        [Self::Event, Self::Words, Self::Access][response.tag.index()]
    }
}

/// A read or a write of one word, or of a line of two.
pub(super) struct Request {
    pub tag: Tag,
    pub region: Region,
    pub argument: u32,
    pub address: u16,
    /// What it writes, or `None` for each word that it reads.
    pub words: Vec<Option<Pieces>>,
    /// The write wants no response.
    pub posted: bool,
}

impl Request {
    pub fn read(tag: Tag, region: Region, address: u16, words: usize) -> Self {
        Self { tag, region, argument: 0, address, words: vec![None; words], posted: false }
    }

    pub fn write(region: Region, address: u16, words: impl IntoIterator<Item = Pieces>) -> Self {
        let words = words.into_iter().map(Some).collect();
        Self { tag: Tag::Access, region, argument: 0, address, words, posted: false }
    }

    pub fn is_read(&self) -> bool {
        self.words[0].is_none()
    }

    pub fn beats(&self, source: usize, destination: usize) -> impl Iterator<Item = Vec<u32>> {
        let page =
            Page { argument: u64::from(self.argument).into(), one_word: self.words.len() == 1, region: self.region };
        let mut header = Header::default();
        header.class = if self.is_read() { Class::Req } else { Class::RwD };
        (header.source, header.destination) = ((source as u64).into(), (destination as u64).into());
        (header.tag, header.posted) = ((self.tag as u64).into(), self.posted);
        header.targets = u64::from(page.to_words()[0]).into();
        let beats = if self.is_read() { 1 } else { self.words.len() };
        self.words[..beats].iter().zip(0..).map(move |(word, beat)| {
            (header.address, header.more) =
                (u64::from(self.address.wrapping_add(beat)).into(), usize::from(beat) + 1 < beats);
            word.unwrap_or_default().into_iter().chain(header.to_words()).collect()
        })
    }
}
