//! The DRAM's timing rules, and the register values that enforce them at a given clock.

use std::ops::RangeInclusive;

use crate::pim::Command::{self, *};
use crate::pim::Pu;
use crate::pim::result_bus::BANK_READ_LATENCY;
use crate::prelude::*;

record! {
    /// A write to one of a controller's timing registers.
    pub struct Setting {
        /// The write happens.
        valid: bool,
        /// The register.
        index: Bits<5>,
        /// Its value, in clock cycles.
        cycles: Bits<12>,
    }
}

/// A least distance from any of some commands to any of some others.
pub(super) struct Rule {
    pub from: &'static [Command],
    pub to: &'static [Command],
    /// Cycles that our own pipelines need before the DRAM's time starts to run.
    pipeline: usize,
    nanoseconds: f64,
}

const OPEN: &[Command] = &[Act, Act16];
const CLOSE: &[Command] = &[Pre, PreA];
const ANY: &[Command] = Command::ALL;

/// From `EwMul16` to the write of its product: a register on either side of the PU.
const PRODUCT_WRITTEN: usize = Pu::MULTIPLY_LATENCY + 2;

const fn rule(from: &'static [Command], to: &'static [Command], pipeline: usize, nanoseconds: f64) -> Rule {
    Rule { from, to, pipeline, nanoseconds }
}

/// The nanoseconds are those of aim_simulator's GDDR6-AiM preset. Rules bind the whole channel.
/// Distances of 3 ns or less, such as tRRD, need none: the issuer always keeps three cycles.
pub(super) const RULES: [Rule; 21] = [
    rule(OPEN, &[Rd], 0, 18.0),
    rule(OPEN, &[Wr, Wra16], 0, 14.0),
    rule(OPEN, &[Mac, Mac16], 0, 28.0),
    rule(OPEN, &[Rdcp], 0, 33.0),
    rule(OPEN, &[Wrcp], 0, 24.0),
    rule(OPEN, &[Af16], 0, 43.0),
    rule(OPEN, &[EwMul16], 0, 12.5),
    rule(OPEN, CLOSE, 0, 27.0),
    rule(CLOSE, &[Act, Act16, Pre, PreA, Refresh], 0, 16.0),
    rule(&[Rd, Rdcp, Mac, Mac16], CLOSE, 0, 6.0),
    rule(&[Wr, Wrcp, Wra16], CLOSE, 0, 20.5),
    rule(&[Wr, Wra16, Wrgb, Wrmac16], &[Rd, Rdmac16], 0, 9.5),
    rule(&[Rd], &[Wr, Wra16, Wrgb, Wrmac16], 0, 27.5),
    rule(&[Tmod], ANY, 0, 16.0),
    rule(&[Refresh], ANY, 0, 105.0),
    // Products, table lookups and copies must land before anything can disturb or need them.
    rule(&[EwMul16], ANY, PRODUCT_WRITTEN, 0.0),
    rule(&[EwMul16], CLOSE, PRODUCT_WRITTEN, 19.5),
    rule(&[Af16], Command::REQUESTED, Pu::ACTIVATE_LATENCY, 0.0),
    rule(&[Af16], CLOSE, Pu::ACTIVATE_LATENCY, 6.0),
    rule(&[Rdcp], &[Mac, Mac16, EwMul16, Wrcp, Wrgb], BANK_READ_LATENCY + 2, 0.0),
    // A bank's word must not overtake an accumulator's on the result bus.
    rule(&[Rdmac16], &[Rd, Rdcp], Pu::READ_LATENCY, 0.0),
];

pub(super) const CAS_LATENCY_INDEX: usize = RULES.len();
pub(super) const REFRESH_INTERVAL_INDEX: usize = RULES.len() + 1;

const CAS_LATENCY_NS: f64 = 26.0;
const REFRESH_INTERVAL_NS: f64 = 1666.5;

/// GDDR6 timing at one clock frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    mhz: f64,
    refresh: bool,
}

impl Timing {
    /// The clocks that the controller serves. Above them, column commands in consecutive cycles would
    /// break tCCD; below them, queued work could postpone a refresh for too long.
    pub const MHZ: RangeInclusive<f64> = 100.0..=1000.0;

    /// With refresh on. `None` outside [`Timing::MHZ`].
    pub fn gddr6(mhz: f64) -> Option<Self> {
        Self::MHZ.contains(&mhz).then_some(Self { mhz, refresh: true })
    }

    /// The same, with refresh off.
    pub fn without_refresh(self) -> Self {
        Self { refresh: false, ..self }
    }

    /// The clock frequency.
    pub fn mhz(&self) -> f64 {
        self.mhz
    }

    /// The cycles by which one command must follow another, on the rules that name both.
    pub fn least_distance(&self, from: Command, to: Command) -> usize {
        let binding = RULES.iter().filter(|rule| rule.from.contains(&from) && rule.to.contains(&to));
        binding.map(|rule| self.gap(rule)).max().unwrap_or(0)
    }

    /// The cycles from one refresh to the next; `None` with refresh off.
    pub fn refresh_interval(&self) -> Option<usize> {
        self.refresh.then_some(self.cycles(REFRESH_INTERVAL_NS) as usize)
    }

    fn cycles(&self, nanoseconds: f64) -> f64 {
        nanoseconds * self.mhz / 1000.0
    }

    fn gap(&self, rule: &Rule) -> usize {
        rule.pipeline + self.cycles(rule.nanoseconds).ceil() as usize
    }

    /// The value of every timing register. Least times round up, and the refresh interval down.
    pub fn settings(&self) -> Vec<Setting> {
        let gaps = RULES.iter().map(|rule| self.gap(rule));
        let cas_latency = (self.cycles(CAS_LATENCY_NS).ceil() as usize).max(BANK_READ_LATENCY);
        let refresh_interval = self.refresh_interval().unwrap_or(0);
        let setting =
            |(index, cycles): (usize, usize)| Setting { valid: true, index: index.to_bits(), cycles: cycles.to_bits() };
        gaps.chain([cas_latency, refresh_interval]).enumerate().map(setting).collect()
    }
}

/// Keeps the low `W` bits of the setting with one index. A write takes two cycles; reset clears it.
#[derive(LogicBlock, Default)]
pub(super) struct SettingRegister<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub index: Signal<In, Bits<5>>,
    pub setting: Signal<In, Setting>,
    pub cycles: Signal<Out, Bits<W>>,
    addressed: DFF<bool>,
    offered: DFF<Bits<W>>,
    value: DFF<Bits<W>>,
}

impl<const W: usize> Logic for SettingRegister<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, addressed, offered, value);
        self.addressed.d.next = self.setting.val().valid && self.setting.val().index == self.index.val();
        self.offered.d.next = bit_cast::<W, 12>(self.setting.val().cycles);
        if self.reset.val() {
            self.value.d.next = 0.into();
        } else if self.addressed.q.val() {
            self.value.d.next = self.offered.q.val();
        }
        self.cycles.next = self.value.q.val();
    }
}
