//! Moves a changed port's words to the inputs that it drives.

use std::cell::Cell;

use super::kernel::Detected;
use crate::{LANES, Lanes};

/// The lanes of the shortest vector.
pub(super) const NEIGHBOURS: usize = crate::simd::portable::WIDTH;

/// Where consecutive words of one instance lie among a shard's slots, counted in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Run {
    pub first: u32,
    /// One in a lone instance, and otherwise a slot's length.
    pub stride: u32,
}

impl Run {
    #[inline(always)]
    pub fn word(self, index: usize) -> usize {
        self.first as usize + index * self.stride as usize
    }

    #[inline(always)]
    fn slot(self) -> usize {
        self.first as usize / LANES
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Move {
    /// All lanes as they are.
    Copy,
    /// Lanes by an order from [`State::orders`].
    Shuffle(u32),
    /// The same where every lane comes from its own run of [`NEIGHBOURS`], which is quicker.
    Permute(u32),
    /// One lane to all.
    Broadcast,
    /// One lane to those that an order takes.
    Spread(u32),
    /// One lane to one.
    Single,
    /// The lanes to another shard, which has the rest of the link as one of its arrivals.
    Send { shard: u16, arrival: u32, is_whole: bool },
}

/// Wires from consecutive words of a bundle to consecutive inputs of a group.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub from: Run,
    pub to: Run,
    pub words: u16,
    /// The lanes that it takes.
    pub sources: u16,
    pub how: Move,
    pub group: u32,
    /// The flags that it raises there.
    pub dirties: u64,
}

/// What links read and write.
#[derive(Default)]
pub(super) struct State {
    pub shard: usize,
    pub slots: Vec<Lanes>,
    /// For [`crate::simd::portable::shuffle`].
    pub orders: Vec<Lanes>,
    /// Each group's [`super::Outcome::dirty`]. With none, it sleeps: an edge would start from the same
    /// state and inputs as the last, which changed nothing.
    pub dirty: Vec<u64>,
    /// A bit for each group that does not sleep.
    pub awake: Vec<u64>,
    /// For each other shard, the number of an arrival followed by its words, and so on.
    pub outboxes: Vec<Vec<u32>>,
}

/// The slots of two runs.
#[inline(always)]
fn both(slots: &mut [Lanes], from: Run, to: Run, words: usize) -> (&[Cell<Lanes>], &[Cell<Lanes>]) {
    let slots = Cell::from_mut(slots).as_slice_of_cells();
    (&slots[from.slot()..from.slot() + words], &slots[to.slot()..to.slot() + words])
}

impl State {
    /// Follows the links of a bundle that take any of its `changed` lanes.
    #[inline(always)]
    pub fn propagate(&mut self, simd: Detected, links: &[Link], changed: u16) {
        for link in links {
            if link.sources & changed != 0 {
                self.follow(simd, link);
            }
        }
    }

    #[inline(always)]
    pub fn follow(&mut self, simd: Detected, link: &Link) {
        // The commonest lengths run with no loop.
        match link.words {
            1 => self.follow_words(simd, link, 1),
            8 => self.follow_words(simd, link, 8),
            words => self.follow_words(simd, link, words.into()),
        }
    }

    #[inline(always)]
    fn follow_words(&mut self, simd: Detected, link: &Link, words: usize) {
        let (slots, &Link { from, to, .. }) = (&mut self.slots[..], link);
        let read = |slots: &[Lanes], word: usize| bytemuck::must_cast_slice::<_, u32>(slots)[from.word(word)];
        match link.how {
            Move::Copy => {
                let (from, to) = both(slots, from, to, words);
                for (to, from) in to.iter().zip(from) {
                    to.set(from.get());
                }
            }
            Move::Shuffle(order) => {
                let ((from, to), order) = (both(slots, from, to, words), self.orders[order as usize]);
                for (to, from) in to.iter().zip(from) {
                    let mut lanes = to.get();
                    simd.shuffle(&mut lanes, &from.get(), &order);
                    to.set(lanes);
                }
            }
            Move::Permute(order) => {
                let ((from, to), order) = (both(slots, from, to, words), self.orders[order as usize]);
                for (to, from) in to.iter().zip(from) {
                    to.set(simd.permute(&from.get(), &order));
                }
            }
            Move::Broadcast => (0..words).for_each(|word| slots[to.slot() + word] = Lanes([read(slots, word); LANES])),
            Move::Spread(order) => {
                let order = self.orders[order as usize];
                for word in 0..words {
                    let value = read(slots, word);
                    simd.spread(&mut slots[to.slot() + word], value, &order);
                }
            }
            Move::Single => {
                let slots: &mut [u32] = bytemuck::must_cast_slice_mut(slots);
                (0..words).for_each(|word| slots[to.word(word)] = slots[from.word(word)]);
            }
            Move::Send { shard, arrival, is_whole } => {
                let outbox = &mut self.outboxes[usize::from(shard)];
                outbox.push(arrival);
                match is_whole {
                    true => outbox.extend_from_slice(bytemuck::must_cast_slice(&slots[from.slot()..][..words])),
                    false => outbox.extend((0..words).map(|word| read(slots, word))),
                }
                return;
            }
        }
        self.mark_dirty(link.group as usize, link.dirties);
    }

    #[inline(always)]
    pub fn mark_dirty(&mut self, group: usize, flags: u64) {
        self.dirty[group] |= flags;
        self.awake[group / 64] |= 1 << (group % 64);
    }
}
