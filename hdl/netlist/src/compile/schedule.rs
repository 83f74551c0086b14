//! Puts a kernel's work in order, gives each piece its flag, and gives each slot its place.

use std::collections::{BTreeMap, BTreeSet};

use super::machine::Machine;
use super::rare::Rare;
use super::regions::{MOST_REGIONS, Region};
use crate::design::layout::{Update, next_values};
use crate::sim::OUTPUTS;

/// The regions' flags come first, and then so many for the memories.
const MEMORY_FLAGS: usize = OUTPUTS.trailing_zeros() as usize - MOST_REGIONS;
/// A region's updates are sorted by the size of their logic, in steps of this many operations.
const SMALL_CONE: usize = 200;

/// Delay lines of one length that one region writes. They share a [`Cursor`].
pub(super) struct Ring {
    pub latency: usize,
    /// The lines. An entry has a word of each.
    pub slots: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Home {
    /// The place in the kernel's state; for a line, that of its word in the ring's first entry.
    pub place: usize,
    pub ring: Option<usize>,
    /// Whether the place always holds the slot's value. Otherwise it is a line, or has gone.
    pub is_fixed: bool,
    /// The flags of the work that a change makes necessary.
    pub dirties: u64,
}

pub(super) struct Schedule {
    pub machine: Machine,
    /// Region `n` has flag `n`. As far as loops allow, each comes before those that it reads.
    pub regions: Vec<Region>,
    pub rings: Vec<Ring>,
    pub rare: Vec<Rare>,
    pub memory_flags: Vec<u64>,
    /// By slot.
    pub homes: Vec<Home>,
    /// The length of the kernel's state.
    pub places: usize,
}

/// The slots that a piece of work uses.
struct Access {
    writes: BTreeSet<usize>,
    reads: BTreeSet<usize>,
}

/// The order in which to do pieces of work, so that as few old values as possible must be kept after they are
/// overwritten.
fn consumers_first(work: &[Access]) -> Vec<usize> {
    let writer: BTreeMap<_, _> =
        work.iter().enumerate().flat_map(|(index, piece)| piece.writes.iter().map(move |slot| (slot, index))).collect();
    let sources = |index: usize| {
        let writer = &writer;
        work[index]
            .reads
            .iter()
            .filter_map(move |slot| writer.get(slot).copied())
            .filter(move |&source| source != index)
    };
    let mut readers = vec![0usize; work.len()];
    (0..work.len()).flat_map(sources).for_each(|source| readers[source] += 1);

    let (mut waiting, mut order) = (BTreeSet::from_iter(0..work.len()), vec![]);
    // A feedback loop has no free piece: enter it where the fewest readers remain.
    while let Some(start) = waiting.iter().copied().min_by_key(|&index| readers[index]) {
        let mut free = vec![start];
        while let Some(index) = free.pop() {
            if waiting.remove(&index) {
                order.push(index);
                for source in sources(index).rev() {
                    readers[source] -= 1;
                    free.extend((readers[source] == 0).then_some(source));
                }
            }
        }
    }
    order
}

fn in_order<T: Clone>(machine: &Machine, pieces: &[T], updates: impl Fn(&T) -> &[Update]) -> Vec<T> {
    let access = |piece: &T| {
        let written = updates(piece).iter().map(|update| update.0).filter(|&slot| machine.slots[slot].start.len() == 1);
        Access { writes: written.collect(), reads: machine.cone(next_values(updates(piece))).slots }
    };
    consumers_first(&Vec::from_iter(pieces.iter().map(access))).into_iter().map(|index| pieces[index].clone()).collect()
}

impl Schedule {
    /// One region in the machine's own order, which runs with the memories and outputs whenever anything changed.
    pub fn whole(machine: Machine) -> Self {
        let region = Region { updates: machine.clocked.clone(), enable: None };
        let memory_flags = vec![1; machine.memories.len()];
        let mut schedule = Self::new(machine, vec![region], memory_flags);
        schedule.homes.iter_mut().for_each(|home| home.dirties = 1 | OUTPUTS);
        schedule.machine.derived.iter().for_each(|output| schedule.homes[output.0].dirties = 0);
        schedule
    }

    pub fn in_regions(mut machine: Machine) -> Self {
        let regions = machine.regions();
        let mut regions = in_order(&machine, &regions, |region| &region.updates);
        for region in &mut regions {
            // Small cones first: what a large one shares with them is then computed piece by piece.
            region.updates.sort_by_cached_key(|update| machine.cone([update.1]).operations.len() / SMALL_CONE);
            region.updates = in_order(&machine, &region.updates, std::slice::from_ref);
        }
        let memory_flags = (0..machine.memories.len()).map(|index| 1 << (MOST_REGIONS + index % MEMORY_FLAGS));
        Self::new(machine, regions, memory_flags.collect())
    }

    fn new(machine: Machine, regions: Vec<Region>, memory_flags: Vec<u64>) -> Self {
        let mut homes = vec![Home::default(); machine.slots.len()];
        let readers = regions.iter().enumerate().map(|(index, region)| (&region.updates, 1 << index));
        for (updates, flag) in readers.chain([(&machine.derived, OUTPUTS)]) {
            machine.cone(next_values(updates)).slots.into_iter().for_each(|slot| homes[slot].dirties |= flag);
        }
        for (memory, flag) in machine.memories.iter().zip(&memory_flags) {
            memory.request().for_each(|slot| homes[slot].dirties |= flag);
        }

        let (mut fixed, mut lines) = (machine.pinned(), BTreeMap::<_, Vec<usize>>::new());
        fixed.extend(machine.memories.iter().flat_map(|memory| memory.reply()));
        for (index, region) in regions.iter().enumerate() {
            for &(slot, _) in &region.updates {
                match machine.slots[slot].start.len() {
                    1 => drop(fixed.insert(slot)),
                    latency => lines.entry((index, latency)).or_default().push(slot),
                }
            }
        }
        fixed.iter().enumerate().for_each(|(place, &slot)| (homes[slot].place, homes[slot].is_fixed) = (place, true));
        let (mut places, mut rings) = (fixed.len(), vec![]);
        for ((_, latency), slots) in lines {
            for (word, &slot) in slots.iter().enumerate() {
                (homes[slot].place, homes[slot].ring) = (places + word, Some(rings.len()));
            }
            places += (latency + 1) * slots.len();
            rings.push(Ring { latency, slots });
        }
        Self { rare: machine.rare_logic(), machine, regions, rings, memory_flags, homes, places: places.max(1) }
    }

    /// The flags that a change in any of the slots raises.
    pub fn dirtied_by(&self, slots: impl IntoIterator<Item = usize>) -> u64 {
        slots.into_iter().fold(0, |flags, slot| flags | self.homes[slot].dirties)
    }

    /// The registers that a region overwrites before a later one has read them.
    pub fn read_late(&self) -> BTreeSet<usize> {
        let is_late = |region: usize, slot: usize| {
            let Home { ring, dirties, .. } = self.homes[slot];
            ring.is_none() && (region + 1..self.regions.len()).any(|later| dirties >> later & 1 == 1)
        };
        let regions = self.regions.iter().enumerate();
        let written = regions.flat_map(|(index, region)| region.updates.iter().map(move |update| (index, update.0)));
        written.filter(|&(region, slot)| is_late(region, slot)).map(|(_, slot)| slot).collect()
    }

    /// The places that do not start at zero, with their values.
    pub fn initial(&self) -> Vec<(usize, u32)> {
        let mut values = vec![];
        for &(slot, _) in &self.machine.clocked {
            let Home { place, ring, .. } = self.homes[slot];
            let step = ring.map_or(1, |ring| self.rings[ring].slots.len());
            let entries = (place..).step_by(step).zip(self.machine.slots[slot].start.iter().copied());
            values.extend(entries.filter(|entry| entry.1 != 0));
        }
        values
    }
}
