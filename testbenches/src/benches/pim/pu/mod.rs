//! The PU's bench.

mod driver;
mod episodes;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::{Format, MAX_BEATS, Pu};
use nearbank_engine::Word;
use rand::Rng;

use crate::benches::{Bench, BenchOptions, Figures};
use crate::golden::number::{LEAST_NORMAL, SIGN, value};
use crate::rig::{Blend, FIRST_RESET, Rig, TRAFFIC_CYCLES, pick};
use crate::wave::view;
use driver::{PuDriver, Work};
use episodes::{Episodes, reset_in_mid_traffic};

pub(crate) const BENCH: Bench = Bench {
    name: "pu",
    view: view!("pu"),
    about: "every operation on any register in any cycle, bit for bit and against float64",
    body: run,
};

/// What one beat may lose, as a share of the greatest product. docs/numbers.md derives it.
const BEAT_ERROR: f64 = 1.0 / (1 << 18) as f64;

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    let (mut driver, mut episodes, mut next_reset) = (PuDriver::new(rig), Episodes::new(), FIRST_RESET);
    while rig.cycle() < TRAFFIC_CYCLES {
        episodes.run_next(rig, &mut driver)?;
        if rig.cycle() >= next_reset {
            reset_in_mid_traffic(rig, &mut driver)?;
            next_reset += 2 * FIRST_RESET;
        }
    }
    driver.idle(rig, Pu::READ_LATENCY)
}

/// Cycles from a dot product's first beat to its read, and from the read to its reading.
struct Pace {
    beats: u64,
    read: u64,
}

/// Adds beats to one register back to back, and holds its readings to float64.
fn dot_product(rig: &mut Rig, beats: &[(Word, Word)]) -> Result<Pace> {
    let (mut driver, start) = (PuDriver::default(), rig.cycle());
    for (index, &(cells, operand)) in beats.iter().enumerate() {
        driver.step(rig, Work::mac(0, index == 0, cells, operand))?;
    }
    let read_cycle = rig.cycle();
    for format in [Format::Rounded, Format::High, Format::Low] {
        driver.step(rig, Work::read(0, format))?;
    }
    driver.idle(rig, Pu::READ_LATENCY)?;
    let [(arrival, rounded), (_, high), (_, low)] = driver.readings[..] else { unreachable!("three reads were due") };

    let products = beats.iter().flat_map(|(a, b)| a.iter().zip(b)).map(|(&a, &b)| value(a) * value(b));
    let (sum, greatest) = products.fold((0.0, 0f64), |(sum, greatest), term| (sum + term, greatest.max(term.abs())));
    let full = f32::from_bits(u32::from(high) << 16 | u32::from(low));
    for (signal, actual, precision) in [("reading as BF16", value(rounded), 8), ("reading as FP32", full.into(), 24)] {
        let bound = beats.len() as f64 * BEAT_ERROR * greatest + actual.abs() * 0.5f64.powi(precision) + LEAST_NORMAL;
        rig.expect_near(signal, sum, bound, actual)?;
    }
    Ok(Pace { beats: read_cycle - start, read: arrival - read_cycle })
}

fn random_dot_products(rig: &mut Rig) -> Result<()> {
    for _ in 0..100 {
        let random = &mut rig.random;
        let blend = Blend { centre: random.random_range(90..160), spread: pick(random, &[0, 2, 12]), ..Blend::TYPICAL };
        let beats: Vec<_> =
            (0..pick(random, &[1, 2, 9, 96])).map(|_| (blend.word(random), blend.word(random))).collect();
        dot_product(rig, &beats)?;
    }
    Ok(())
}

/// Fills a register to its limit with the largest beats of a bin, and with the least negative ones,
/// whose low bits are all set. Returns the pace of the last.
fn fullest_registers(rig: &mut Rig) -> Result<Pace> {
    let number = |exponent: u16, fraction: u16| exponent << 7 | fraction;
    let lanes = |first: [u16; 3]| std::array::from_fn(|lane| first.get(lane).copied().unwrap_or(0));
    let least_negative = lanes([number(128, 0), SIGN | number(128, 0), SIGN | number(106, 0)]);
    dot_product(rig, &vec![(least_negative, [number(128, 0); LANES]); MAX_BEATS])?;
    let largest = |sign: u16| vec![([sign | number(128, 0x7f); LANES], [number(127, 0x7f); LANES]); MAX_BEATS];
    dot_product(rig, &largest(SIGN))?;
    dot_product(rig, &largest(0))
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::Pu, options)?;
    traffic(rig)?;
    random_dot_products(rig)?;
    let pace = fullest_registers(rig)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("read {}", rig.duration(pace.read)),
        throughput: format!("{:.2} GMAC/s", rig.giga_rate(MAX_BEATS * LANES, pace.beats)),
    })
}
