//! Moves the words of many ports in one call.

use std::hint::select_unpredictable;

use super::port::{Io, Port, Readers};
use crate::LANES;

/// Ports of a simulation in one shard, whose words follow one another in a slice.
#[derive(Clone, Debug)]
pub struct Frame {
    /// Where each word lies among the shard's.
    places: Vec<u32>,
    bundles: Vec<usize>,
    readers: Readers,
}

impl Frame {
    /// `None` if a port lies outside the first shard.
    pub fn of(ports: &[Port]) -> Option<Self> {
        let words = || ports.iter().flat_map(|port| &port.words);
        let places = words().map(|word| (word.shard == 0).then_some((word.slot * LANES + word.lane) as u32));
        let readers = ports.iter().map(|port| port.readers.clone()).reduce(|earlier, next| match (earlier, next) {
            (Readers::Top(flags), Readers::Top(more)) => Readers::Top([flags, more].concat()),
            (Readers::Links, Readers::Links) => Readers::Links,
            _ => Readers::None,
        });
        let bundles = words().map(|word| word.bundle).collect();
        Some(Self { places: places.collect::<Option<_>>()?, bundles, readers: readers.unwrap_or(Readers::Links) })
    }

    /// Its length.
    pub fn words(&self) -> usize {
        self.places.len()
    }
}

impl Io<'_> {
    /// Drives a frame of inputs, as [`Io::set_words`] does each.
    #[inline]
    pub fn set_frame(&mut self, frame: &Frame, values: &[u32]) {
        assert_eq!(values.len(), frame.words(), "a value for each word");
        let (shard, given) = (&mut self.shards[0], frame.places.iter().map(|&place| place as usize).zip(values));
        match &frame.readers {
            Readers::None => panic!("not a frame of inputs"),
            Readers::Top(flags) => {
                let (words, mut raised): (&mut [u32], _) = (bytemuck::must_cast_slice_mut(&mut shard.state.slots), 0);
                for ((place, &value), &flags) in given.zip(flags) {
                    raised |= select_unpredictable(std::mem::replace(&mut words[place], value) != value, flags, 0);
                }
                if raised != 0 {
                    shard.state.mark_dirty(0, raised);
                }
            }
            Readers::Links => {
                for ((place, &value), &bundle) in given.zip(&frame.bundles) {
                    if std::mem::replace(&mut shard.state.slots[place / LANES].0[place % LANES], value) != value {
                        shard.mark_input(bundle, 1 << (place % LANES));
                    }
                }
            }
        }
    }

    /// Reads a frame.
    #[inline]
    pub fn get_frame(&self, frame: &Frame, values: &mut [u32]) {
        assert_eq!(values.len(), frame.words(), "room for each word");
        let words: &[u32] = bytemuck::must_cast_slice(&self.shards[0].state.slots);
        frame.places.iter().zip(values).for_each(|(&place, value)| *value = words[place as usize]);
    }
}
