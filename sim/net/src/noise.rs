//! Bit errors on serial links.

use nearbank_engine::Network;
use rand::{Rng, SeedableRng};

use crate::Random;

/// Flips each bit of every link with the same chance, whatever becomes of the others.
pub(super) struct Noise {
    rate: f64,
    /// The bits that pass before the next that is flipped.
    until_flip: f64,
    random: Random,
}

impl Noise {
    pub fn new(rate: f64, seed: u64) -> Self {
        let mut noise = Self { rate, until_flip: 0.0, random: Random::seed_from_u64(!seed) };
        noise.until_flip = noise.gap();
        noise
    }

    /// A geometric variate.
    fn gap(&mut self) -> f64 {
        if self.rate == 0.0 {
            return f64::INFINITY;
        }
        ((1.0 - self.random.random::<f64>()).ln() / (-self.rate).ln_1p()).floor()
    }

    /// Call it once a cycle.
    pub fn disturb(&mut self, network: &mut Network) {
        self.flips(network.serial_bits(), |bit| network.flip(bit));
    }

    fn flips(&mut self, bits: usize, mut flip: impl FnMut(usize)) {
        while self.until_flip < bits as f64 {
            flip(self.until_flip as usize);
            self.until_flip += 1.0 + self.gap();
        }
        self.until_flip -= bits as f64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_are_flipped_at_the_rate() {
        for (rate, expected) in [(0.0, 0..1), (1e-4, 900..1100), (1e-3, 9700..10_300)] {
            let (mut noise, mut flips) = (Noise::new(rate, 1), 0);
            (0..10_000).for_each(|_| noise.flips(1000, |_| flips += 1));
            assert!(expected.contains(&flips), "{flips} at {rate}");
        }
    }
}
