//! The memory phase of a kernel.

use super::shard::lanes_of;
use crate::simd::portable;
use crate::{LANES, Lanes};

/// One memory of every instance in a group. A kernel keeps to one of its two layouts.
pub struct Ram {
    cells: Vec<u32>,
    instances: usize,
    words_each: usize,
    /// The addresses whose words are in the read data, or `STALE` after a write.
    last_reads: [u32; LANES],
}

const STALE: u32 = u32::MAX;

impl Ram {
    pub(crate) fn new(words: usize, instances: usize) -> Self {
        Self { cells: vec![0; words * instances], instances, words_each: words, last_reads: [0; LANES] }
    }

    /// Reads, then writes, given the first slot of each port. Tells whether the read data changed.
    /// The instances are interleaved word by word.
    ///
    /// Inlined so that it takes on the kernel's instruction set.
    #[inline(always)]
    pub fn tick(&mut self, slots: &mut [Lanes], ports: [usize; 5], words: usize) -> bool {
        let [read_address, write_address, enable, write_data, read_data] = ports;
        let (reads, writes, enables) = (slots[read_address].0, slots[write_address].0, slots[enable].0);
        let instances = self.instances;
        let cell = |address: u32, word: usize| (address as usize * words + word) * instances;
        // Instances in lock step use one address, and move whole vectors.
        let uniform =
            |lanes: [u32; LANES]| instances == LANES && lanes.iter().fold(0, |diff, lane| diff | lane ^ lanes[0]) == 0;

        let mut diff = 0;
        if uniform(reads) {
            for word in 0..words {
                let new: [u32; LANES] = self.cells[cell(reads[0], word)..][..LANES].try_into().expect("a vector");
                let old = std::mem::replace(&mut slots[read_data + word].0, new);
                diff |= u32::from(old.iter().zip(new).fold(0, |diff, (old, new)| diff | old ^ new) != 0);
            }
        } else {
            let moved = (0..LANES).fold(0, |mask, lane| mask | u16::from(reads[lane] != self.last_reads[lane]) << lane);
            for lane in lanes_of(moved).take_while(|&lane| lane < instances) {
                for word in 0..words {
                    let new = self.cells[cell(reads[lane], word) + lane];
                    diff |= new ^ std::mem::replace(&mut slots[read_data + word].0[lane], new);
                }
            }
        }

        self.last_reads = std::array::from_fn(|lane| if enables[lane] == 0 { reads[lane] } else { STALE });
        if enables[0] == 1 && uniform(enables) && uniform(writes) {
            for word in 0..words {
                self.cells[cell(writes[0], word)..][..LANES].copy_from_slice(&slots[write_data + word].0);
            }
        } else if enables.iter().fold(0, |any, enable| any | enable) != 0 {
            for lane in (0..instances).filter(|&lane| enables[lane] == 1) {
                for word in 0..words {
                    self.cells[cell(writes[lane], word) + lane] = slots[write_data + word].0[lane];
                }
            }
        }
        diff != 0
    }

    /// The same, with each instance's words in one piece. That suits instances that use different addresses.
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
        let moved = unequal(&slots[read_address].0, &self.last_reads);
        self.last_reads = slots[read_address].0;
        for lane in lanes_of(moved & in_use) {
            let cells = &self.cells[lane * size + self.last_reads[lane] as usize * words..][..words];
            for (slot, &new) in slots[read_data..][..words].iter_mut().zip(cells) {
                diff |= new ^ std::mem::replace(&mut slot.0[lane], new);
            }
        }
        for lane in lanes_of(unequal(&slots[enable].0, &[0; LANES]) & in_use) {
            let (address, last_read) = (slots[write_address].0[lane], &mut self.last_reads[lane]);
            *last_read = if address == *last_read { STALE } else { *last_read };
            let cells = &mut self.cells[lane * size + address as usize * words..][..words];
            cells.iter_mut().zip(&slots[write_data..][..words]).for_each(|(cell, slot)| *cell = slot.0[lane]);
        }
        diff != 0
    }
}

#[inline(always)]
fn unequal(a: &[u32; LANES], b: &[u32; LANES]) -> u16 {
    let [a, b] = [a, b].map(|&lanes| bytemuck::must_cast::<_, [wide::u32x4; portable::PARTS]>(lanes));
    (0..portable::PARTS).fold(0, |mask, part| mask | portable::differing(a[part], b[part], part))
}
