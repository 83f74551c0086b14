//! The PNM exponent unit's bench.

use std::sync::OnceLock;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::pnm::Exponent;
use nearbank_engine::Word;

use super::pipeline::{self, Job};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::golden::number::{Exact, LEAST_NORMAL, value};
use crate::rig::{Blend, Random, Rig, every_number};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "exponent",
    view: view!("exponent"),
    about: "e^x on all 65,536 inputs, within 1 BF16 ulp of float64",
    body: run,
};

struct Arguments(Word);

/// The spacing of BF16 numbers around a positive, normal `x`.
fn ulp(x: f64) -> f64 {
    (x.log2().floor() - 7.0).exp2()
}

impl Job for Arguments {
    const LATENCY: usize = Exponent::LATENCY;

    fn random(random: &mut Random) -> Self {
        Self(Blend::random(random).word(random))
    }

    fn drive(&self, rig: &mut Rig) {
        rig.set_word("word", &self.0);
    }

    fn check(&self, rig: &Rig, result: Word) -> Result<()> {
        self.0.into_iter().zip(result).try_for_each(|(x, actual)| {
            let exact = value(x).exp();
            if (LEAST_NORMAL..f32::MAX.into()).contains(&exact) {
                rig.expect_near(format_args!("result for {x:04x}"), exact, ulp(exact), value(actual))
            } else {
                rig.expect_bits("(input, result)", (x, Exact::of(exact).to_bf16()), (x, actual))
            }
        })
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    pipeline::traffic::<Arguments>(rig)
}

fn sweep(rig: &mut Rig) -> Result<(Vec<Word>, Figures)> {
    pipeline::burst(rig, every_number().map(Arguments).collect(), "exponentials")
}

/// The unit's result for each input, every one checked against float64.
pub(crate) fn checked_results() -> Result<&'static [u16]> {
    static RESULTS: OnceLock<Vec<u16>> = OnceLock::new();
    if let Some(results) = RESULTS.get() {
        return Ok(results);
    }
    let (words, _) = sweep(&mut Rig::new(Circuit::Exponent, &BenchOptions::default())?)?;
    Ok(RESULTS.get_or_init(|| words.into_flattened()))
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let mut rig = Rig::new(Circuit::Exponent, options)?;
    traffic(&mut rig)?;
    Ok(sweep(&mut rig)?.1)
}
