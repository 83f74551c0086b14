//! A link's wires, and their bit errors.

use std::collections::VecDeque;

use anyhow::Result;
use crc::{CRC_64_GO_ISO, Crc};
use nearbank_netlist::{Io, Port};
use rand::Rng;

use super::flows::{WORD_PIECES, read_pieces};
use crate::rig::{Random, Rig};

pub(crate) const FLIT_BYTES: usize = 256;
static FLIT_CRC: Crc<u64> = Crc::<u64>::new(&CRC_64_GO_ISO);

/// A word, then whether it is valid.
type WirePieces = [u32; WORD_PIECES + 1];

/// One direction of a link, in software. It checks each flit's framing and CRC before it adds errors.
pub(super) struct Wire {
    from: Port,
    pub to: Port,
    in_flight: VecDeque<WirePieces>,
    flit: Vec<u8>,
}

impl Wire {
    pub fn new(from: Port, to: Port, delay: usize) -> Self {
        Self { from, to, in_flight: vec![WirePieces::default(); delay].into(), flit: vec![] }
    }

    pub fn read(&self, io: &Io<'_>) -> WirePieces {
        read_pieces(io, &self.from)
    }

    /// Takes in a beat, and gives the one that comes out.
    pub fn pass(&mut self, rig: &mut Rig, mut beat: WirePieces, errors: &mut Errors) -> Result<WirePieces> {
        let valid = beat[WORD_PIECES] == 1;
        rig.expect("a beat in mid-flit", true, valid || self.flit.is_empty())?;
        if valid {
            let flips = errors.next(&mut rig.random, 8 * self.flit.len());
            self.flit.extend(beat[..WORD_PIECES].iter().flat_map(|piece| piece.to_le_bytes()));
            beat.iter_mut().zip(flips).for_each(|(piece, flips)| *piece ^= flips);
        }
        if self.flit.len() == FLIT_BYTES {
            let (covered, crc) = self.flit.split_at(FLIT_BYTES - 8);
            rig.expect_bits("a flit's CRC", &FLIT_CRC.checksum(covered).to_le_bytes()[..], crc)?;
            self.flit.clear();
        }
        self.in_flight.push_back(beat);
        Ok(self.in_flight.pop_front().unwrap_or(beat))
    }

    pub fn cut(&mut self) {
        self.in_flight.iter_mut().for_each(|beat| *beat = WirePieces::default());
        self.flit.clear();
    }
}

/// What goes wrong on the wires.
#[derive(Default)]
pub(crate) struct Errors {
    /// For each beat.
    pub chance: f64,
    /// One bit to flip, in the next flit that gets that far.
    pub planted: Option<usize>,
}

impl Errors {
    /// For the beat that starts at this bit of a flit.
    fn next(&mut self, random: &mut Random, first_bit: usize) -> [u32; WORD_PIECES] {
        let mut flips = bit_errors(random, self.chance);
        if let Some(bit) = self.planted.take_if(|bit| (first_bit..first_bit + 32 * WORD_PIECES).contains(bit)) {
            flips[bit / 32 % WORD_PIECES] ^= 1 << (bit % 32);
        }
        flips
    }
}

/// With this chance, the bits to flip in a beat: one, a few anywhere, or a burst. Otherwise zeros.
pub(crate) fn bit_errors(random: &mut Random, chance: f64) -> [u32; WORD_PIECES] {
    let mut flips = [0; WORD_PIECES];
    if chance > 0.0 && random.random_bool(chance) {
        let (count, burst) = (random.random_range(1..=3), random.random_ratio(1, 4));
        for _ in 0..count {
            let bits = if burst { random.random::<u32>() | 1 } else { 1 << random.random_range(0..32) };
            flips[random.random_range(0..WORD_PIECES)] |= bits;
        }
    }
    flips
}
