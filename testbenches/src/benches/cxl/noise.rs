//! Bit errors.

use rand::Rng;

use super::flows::WORD_PIECES;
use crate::benches::rig::Random;

/// With this chance, the bits to flip in a beat: one, a few anywhere, or a burst. Otherwise zeros.
pub(super) fn bit_errors(random: &mut Random, chance: f64) -> [u32; WORD_PIECES] {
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
