//! Reading and writing the top block's ports.

use super::shard::Shard;
use crate::{LANES, Lanes, Pack};

/// Where one word lives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place {
    pub shard: usize,
    pub slot: usize,
    pub lane: usize,
    /// The bundle whose links carry it.
    pub bundle: usize,
}

/// A port of the top block, from [`crate::Simulator::port`].
#[derive(Clone, Debug)]
pub struct Port {
    /// Those of an input lie in consecutive slots, unless it is in place.
    pub(super) words: Vec<Place>,
    /// The first of them again. Many a port is read in every cycle, and this saves a cache line.
    pub(super) first: Place,
    pub(super) readers: Readers,
}

/// What must hear that a port's word has been set to a new value.
#[derive(Clone, Debug)]
pub(super) enum Readers {
    /// Nothing, for it is no input.
    None,
    /// A scalar top that has the words in place, within its own state. Each raises its flags there.
    Top(Vec<u64>),
    /// The links of the word's bundle.
    Links,
}

/// Up to sixteen elements of an array port that are the first lanes of one group, and so move as vectors.
#[derive(Clone, Debug)]
pub struct PortLanes(Port);

impl Port {
    #[inline]
    fn is_input(&self) -> bool {
        !matches!(self.readers, Readers::None)
    }

    #[inline]
    fn place(&self, word: usize) -> &Place {
        if word == 0 { &self.first } else { &self.words[word] }
    }
}

impl PortLanes {
    /// `None` unless the ports lie in that way.
    pub fn of(ports: &[Port]) -> Option<Self> {
        let first = ports.first().filter(|first| ports.len() <= LANES && !matches!(first.readers, Readers::Top(_)))?;
        let is_lane = |(lane, port): (usize, &Port)| {
            port.words.iter().copied().eq(first.words.iter().map(|&word| Place { lane, ..word }))
        };
        ports.iter().enumerate().all(is_lane).then(|| Self(first.clone()))
    }
}

/// The ports between two clock edges. Outputs show the state after the last edge.
///
/// While [`crate::Simulator::run`] has threads going, each caller reaches only the ports of its
/// own shard, and panics on another.
pub struct Io<'a> {
    pub(super) shards: &'a mut [Shard],
}

impl Io<'_> {
    #[inline]
    fn position(&self, place: &Place) -> usize {
        place.shard.wrapping_sub(self.shards[0].state.shard)
    }

    #[inline]
    pub(super) fn read(&self, place: &Place) -> u32 {
        self.shards[self.position(place)].state.slots[place.slot].0[place.lane % LANES]
    }

    /// A port's words, least significant first.
    #[inline]
    pub fn words(&self, port: &Port) -> impl Iterator<Item = u32> {
        (0..port.words.len()).map(|word| self.read(port.place(word)))
    }

    /// A port's value.
    pub fn get<T: Pack>(&self, port: &Port) -> T {
        // Most ports fit the stack.
        let mut buffer = [0; LANES];
        let Some(words) = buffer.get_mut(..port.words.len()) else {
            return T::from_words(&self.words(port).collect::<Vec<_>>());
        };
        words.iter_mut().zip(self.words(port)).for_each(|(word, value)| *word = value);
        T::from_words(words)
    }

    /// Whether a one-bit port is high, or a wider one has any of its lowest 32 bits set.
    #[inline]
    pub fn is_high(&self, port: &Port) -> bool {
        self.read(&port.first) != 0
    }

    /// Drives an input until it is set again. Bits above the port's width must be zero.
    #[inline]
    pub fn set_words(&mut self, port: &Port, words: &[u32]) {
        assert_eq!(words.len(), port.words.len(), "a value for each word");
        let first = &port.first;
        let (shard, mut diff) = (&mut self.shards[self.position(first)], 0);
        for (place, &value) in port.words.iter().zip(words) {
            diff |= value ^ std::mem::replace(&mut shard.state.slots[place.slot].0[place.lane % LANES], value);
        }
        match &port.readers {
            Readers::None => panic!("not an input"),
            _ if diff == 0 => {}
            Readers::Top(flags) => shard.state.mark_dirty(0, flags.iter().fold(0, |all, flags| all | flags)),
            Readers::Links => shard.mark_input(first.bundle, 1 << first.lane),
        }
    }

    /// Drives an input until it is set again.
    pub fn set<T: Pack>(&mut self, port: &Port, value: T) {
        self.set_words(port, &value.to_words());
    }

    /// One word of each port. Lanes past the last port mean nothing.
    #[inline]
    pub fn lanes(&self, ports: &PortLanes, word: usize) -> &Lanes {
        let place = ports.0.place(word);
        &self.shards[self.position(place)].state.slots[place.slot]
    }

    /// Drives one word of each input. It sets all sixteen lanes, and so any later elements in the group too.
    #[inline]
    pub fn set_lanes(&mut self, ports: &PortLanes, word: usize, value: &Lanes) {
        assert!(ports.0.is_input(), "not an input");
        let place = ports.0.place(word);
        self.shards[self.position(place)].drive(place, std::slice::from_ref(value));
    }

    /// Drives every word of each input, least significant first.
    #[inline]
    pub fn set_all_lanes(&mut self, ports: &PortLanes, words: &[Lanes]) {
        assert!(ports.0.is_input() && words.len() == ports.0.words.len(), "not an input of {} words", words.len());
        let place = &ports.0.first;
        self.shards[self.position(place)].drive(place, words);
    }
}
