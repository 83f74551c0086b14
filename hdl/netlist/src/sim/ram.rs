//! The memories of a group of instances.

use super::shard::lanes_of;
use crate::simd::portable;
use crate::{LANES, Lanes};

/// One memory of every instance in a group. A kernel keeps to one of its two layouts: interleaved word
/// by word, for [`portable::access`], or apart.
pub struct Ram {
    /// With room to start on a cache line, and to load a whole vector at the last word.
    cells: Vec<u32>,
    first_cell: usize,
    pub(crate) instances: usize,
    words_each: usize,
    /// The addresses whose words are in the read data, or `STALE` after a write to them.
    last_reads: Lanes,
    present: Lanes,
}

/// The parts of a [`Ram`] that vector code works on.
pub(crate) struct Interleaved<'a> {
    pub cells: &'a mut [u32],
    pub last_reads: &'a mut Lanes,
    /// One in each lane that has an instance.
    pub present: &'a Lanes,
}

impl Ram {
    pub(crate) const STALE: u32 = u32::MAX;

    pub(crate) fn new(words: usize, instances: usize) -> Self {
        let cells = vec![0; words * instances + 2 * LANES];
        let first_cell = cells.as_ptr().align_offset(align_of::<Lanes>()) % LANES;
        let present = Lanes(std::array::from_fn(|lane| (lane < instances).into()));
        Self { cells, first_cell, instances, words_each: words, last_reads: Lanes::default(), present }
    }

    #[inline(always)]
    pub(crate) fn interleaved(&mut self) -> Interleaved<'_> {
        Interleaved {
            cells: &mut self.cells[self.first_cell..],
            last_reads: &mut self.last_reads,
            present: &self.present,
        }
    }

    /// Reads, then writes, given the first slot of each port, and tells whether the read data changed.
    /// Each instance's words lie in one piece, which suits instances that use different addresses.
    #[inline(always)]
    pub fn tick_apart(&mut self, slots: &mut [Lanes], ports: [usize; 5], words: usize) -> bool {
        match words {
            1 => self.tick_lanes::<1>(slots, ports, 1),
            2 => self.tick_lanes::<2>(slots, ports, 2),
            _ => self.tick_lanes::<0>(slots, ports, words),
        }
    }

    /// One copy serves all of a kernel's memories. `WORDS` is `words`, or 0 for a copy that serves any width.
    #[inline(never)]
    fn tick_lanes<const WORDS: usize>(&mut self, slots: &mut [Lanes], ports: [usize; 5], words: usize) -> bool {
        let [read_address, write_address, enable, write_data, read_data] = ports;
        let (words, size) = (if WORDS > 0 { WORDS } else { words }, self.words_each);
        let in_use = u16::MAX >> (LANES - self.instances);

        let mut diff = 0;
        let moved = unequal(&slots[read_address].0, &self.last_reads.0);
        self.last_reads = slots[read_address];
        for lane in lanes_of(moved & in_use) {
            let cells = &self.cells[lane * size + self.last_reads.0[lane] as usize * words..][..words];
            for (slot, &new) in slots[read_data..][..words].iter_mut().zip(cells) {
                diff |= new ^ std::mem::replace(&mut slot.0[lane], new);
            }
        }
        for lane in lanes_of(unequal(&slots[enable].0, &[0; LANES]) & in_use) {
            let (address, last_read) = (slots[write_address].0[lane], &mut self.last_reads.0[lane]);
            *last_read = if address == *last_read { Self::STALE } else { *last_read };
            let cells = &mut self.cells[lane * size + address as usize * words..][..words];
            cells.iter_mut().zip(&slots[write_data..][..words]).for_each(|(cell, slot)| *cell = slot.0[lane]);
        }
        diff != 0
    }
}

#[inline(always)]
fn unequal(a: &[u32; LANES], b: &[u32; LANES]) -> u16 {
    let [a, b]: [[wide::u32x4; portable::PARTS]; 2] = bytemuck::must_cast([*a, *b]);
    (0..portable::PARTS).fold(0, |mask, part| mask | portable::differing(a[part], b[part], part))
}
