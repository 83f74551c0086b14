//! The PNM reducer's bench.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pnm::Reducer;
use nearbank_engine::Word;
use rand::Rng;
use rand::seq::SliceRandom;

use super::pipeline::{self, Job};
use crate::benches::Bench;
use crate::golden::number::{SIGN, reduce};
use crate::rig::{Blend, Random, Rig};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "reducer",
    view: view!("reducer"),
    about: "the sum or maximum of a word's lanes, bit for bit",
    body: |options| pipeline::run::<Reduction>(Rig::new(Circuit::Reducer, options)?, "values"),
};

struct Reduction {
    word: Word,
    max: bool,
    fill: bool,
}

impl Job for Reduction {
    const LATENCY: usize = Reducer::LATENCY;

    fn random(random: &mut Random) -> Self {
        let mut word = Blend::random(random).word(random);
        match random.random_range(0..6) {
            0 => word = word.map(|x| x | SIGN),
            1 => word = word.map(|x| x & !SIGN),
            // When the greatest lanes cancel, the sum shows what the cut left of the others.
            2 | 3 => {
                word.sort_by_key(|x| std::cmp::Reverse(x & !SIGN));
                for pair in word.chunks_exact_mut(2).take(random.random_range(1..=LANES / 2)) {
                    pair[1] = pair[0] ^ SIGN;
                }
                word.shuffle(random);
            }
            _ => {}
        }
        Self { word, max: random.random_bool(0.3), fill: random.random() }
    }

    fn drive(&self, rig: &mut Rig) {
        rig.set_word("word", &self.word);
        rig.set("max", self.max);
        rig.set("fill", self.fill);
    }

    fn check(&self, rig: &Rig, result: Word) -> Result<()> {
        rig.expect_bits("result", reduce(&self.word, self.max, self.fill), result)
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    pipeline::traffic::<Reduction>(rig)
}
