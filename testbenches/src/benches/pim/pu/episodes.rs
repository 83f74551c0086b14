//! A PU's random traffic: short episodes, each with its own registers and kind of numbers.

use anyhow::Result;
use nearbank_circuits::pim::{Format, Pu, PuKind, REGISTERS};
use rand::Rng;
use rand::seq::SliceRandom;

use super::driver::{PuDriver, Work};
use crate::golden::number::SIGN;
use crate::rig::{Blend, Random, Rig, Throttle, pick};

const KINDS: &[PuKind] = {
    use PuKind::*;
    &[Mac, Mac, Mac, Mac, Mac, Mac, Load, Multiply, Read, Read]
};

/// How an episode goes through its registers.
#[derive(Clone, Copy)]
enum Pattern {
    /// Each is used again this many operations later.
    Distance(usize),
    /// At random among this many.
    Among(usize),
}

const PATTERNS: &[Pattern] = {
    use Pattern::*;
    &[Distance(1), Distance(2), Distance(3), Distance(4), Among(3), Among(REGISTERS)]
};

pub(super) struct Episodes {
    throttle: Throttle,
    count: usize,
}

fn shuffled_registers(random: &mut Random) -> Vec<usize> {
    let mut registers: Vec<_> = (0..REGISTERS).collect();
    registers.shuffle(random);
    registers
}

impl Episodes {
    pub fn new() -> Self {
        Self { throttle: Throttle::RANDOM, count: 0 }
    }

    /// Arithmetic on some registers, at times their activation, and then a reading of each.
    pub fn run_next(&mut self, rig: &mut Rig, driver: &mut PuDriver) -> Result<()> {
        let pattern = PATTERNS[self.count % PATTERNS.len()];
        let (Pattern::Distance(used) | Pattern::Among(used)) = pattern;
        let registers = &shuffled_registers(&mut rig.random)[..used];
        self.count += 1;
        self.arithmetic(rig, driver, pattern, registers)?;

        let defined: Vec<_> = registers.iter().copied().filter(|&register| driver.is_defined(register)).collect();
        if rig.random.random_ratio(1, 3) {
            for &register in &defined {
                driver.step(rig, Work { kind: PuKind::Activate, register, ..Work::default() })?;
            }
            driver.idle(rig, Pu::ACTIVATE_LATENCY - 1)?;
        }
        for &register in defined.iter().rev() {
            [Format::Low, Format::High]
                .into_iter()
                .try_for_each(|half| driver.step(rig, Work::read(register, half)))?;
        }
        Ok(())
    }

    fn arithmetic(
        &mut self,
        rig: &mut Rig,
        driver: &mut PuDriver,
        pattern: Pattern,
        registers: &[usize],
    ) -> Result<()> {
        let cells_blend = Blend::random(&mut rig.random);
        let operand_blend = Blend::random(&mut rig.random);
        let operand_blend = pick(&mut rig.random, &[operand_blend, Blend::TYPICAL]);
        // Beats that jump in size move a register's bins.
        let jump = pick(&mut rig.random, &[0, 8, 24, 56]);
        let mut started: Vec<bool> = registers.iter().map(|_| rig.random.random_ratio(1, 5)).collect();
        let mut beats: Vec<Work> = vec![];
        for index in 0..rig.random.random_range(8..64) {
            if !self.throttle.is_open(&mut rig.random) {
                driver.idle(rig, 1)?;
            }
            let random = &mut rig.random;
            let turn = match pattern {
                Pattern::Distance(distance) => index % distance,
                Pattern::Among(count) => random.random_range(0..count),
            };
            let register = registers[turn];
            let must_start = !std::mem::replace(&mut started[turn], true) || !driver.is_defined(register);
            let blend = Blend { centre: cells_blend.centre + random.random_range(-jump..=jump), ..cells_blend };
            let mut work = Work {
                kind: if must_start { pick(random, &[PuKind::Mac, PuKind::Load]) } else { pick(random, KINDS) },
                register,
                fresh: must_start || random.random_ratio(1, 16),
                neighbour: random.random(),
                format: pick(random, Format::ALL),
                cells: blend.word(random),
                operand: operand_blend.word(random),
                bias: blend.number(random),
            };
            if work.kind == PuKind::Mac {
                // Taking an earlier beat back shows what the register kept of the smaller ones.
                match beats.iter().position(|beat| beat.register == register).filter(|_| random.random_bool(0.4)) {
                    Some(earlier) => {
                        let Work { cells, operand, .. } = beats.swap_remove(earlier);
                        work = Work { cells: cells.map(|x| x ^ SIGN), operand, ..work };
                    }
                    None => beats.push(work),
                }
            }
            driver.step(rig, work)?;
        }
        Ok(())
    }
}

/// Resets the PU with readings, products and table lookups all in flight.
pub(super) fn reset_in_mid_traffic(rig: &mut Rig, driver: &mut PuDriver) -> Result<()> {
    let word = Blend::TYPICAL.word(&mut rig.random);
    (0..REGISTERS).try_for_each(|register| driver.step(rig, Work::mac(register, true, word, word)))?;
    for (register, kind) in (0..REGISTERS).zip([PuKind::Activate, PuKind::Read, PuKind::Multiply].into_iter().cycle()) {
        driver.step(rig, Work { kind, ..Work::mac(register, false, word, word) })?;
    }
    let wait = rig.random.random_range(0..Pu::ACTIVATE_LATENCY - REGISTERS + 8);
    driver.idle(rig, wait)?;
    rig.raise_reset();
    driver.idle(rig, 1)
}
