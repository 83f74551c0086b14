//! The PNM accumulator's bench.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::float::Arithmetic;
use nearbank_circuits::pnm::Accumulator;
use nearbank_engine::Word;

use super::pipeline::{self, Job};
use crate::benches::Bench;
use crate::golden::number::{SIGN, combine};
use crate::rig::{Blend, Random, Rig, pick};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "accumulator",
    view: view!("accumulator"),
    about: "lane-wise add, subtract and maximum, correctly rounded",
    body: |options| pipeline::run::<Combination>(Rig::new(Circuit::Accumulator, options)?, "additions"),
};

struct Combination {
    a: Word,
    b: Word,
    arithmetic: Arithmetic,
}

impl Job for Combination {
    const LATENCY: usize = Accumulator::LATENCY;

    fn random(random: &mut Random) -> Self {
        let blend = Blend::random(random);
        let a = blend.word(random);
        let b = a.map(|a| {
            let (unrelated, close) = (blend.number(random), a ^ pick(random, &[0, 1, SIGN, SIGN | 1]));
            pick(random, &[unrelated, unrelated, unrelated, close])
        });
        Self { a, b, arithmetic: pick(random, Arithmetic::ALL) }
    }

    fn drive(&self, rig: &mut Rig) {
        rig.set_word("a", &self.a);
        rig.set_word("b", &self.b);
        rig.set("arithmetic", self.arithmetic);
    }

    fn check(&self, rig: &Rig, result: Word) -> Result<()> {
        rig.expect_bits("result", combine(&self.a, &self.b, self.arithmetic), result)
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    pipeline::traffic::<Combination>(rig)
}
