//! The DRAM's timing rules, and the register values that enforce them at a given clock.

use std::ops::RangeInclusive;

use super::DramTime::{self, *};
use super::scheduler::{LEAST_CLOSE_GAP, LEAST_OPEN_GAP, LEAST_USE_GAP, SEGMENT_SLOTS, SEGMENTS};
use crate::Command::{self, *};
use crate::result_bus::BANK_READ_LATENCY;
use crate::{COLUMNS, Pu, REGISTERS};
use nearbank_kit::prelude::*;
use nearbank_spec::MemoryKind;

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
    /// Of its timing register.
    pub index: usize,
    pub from: &'static [Command],
    pub to: &'static [Command],
    /// Cycles that our own pipelines need before the DRAM's time starts to run.
    pipeline: usize,
    time: Option<DramTime>,
}

const OPEN: &[Command] = &[Act, Act16];
const CLOSE: &[Command] = &[Pre, PreA];
const ANY: &[Command] = Command::ALL;

/// From `EwMul16` to the write of its product: a register on either side of the PU.
const PRODUCT_WRITTEN: usize = Pu::MULTIPLY_LATENCY + 2;

const fn dram(index: usize, from: &'static [Command], to: &'static [Command], time: DramTime) -> Rule {
    Rule { index, from, to, pipeline: 0, time: Some(time) }
}

const fn pipeline(
    index: usize,
    from: &'static [Command],
    to: &'static [Command],
    cycles: usize,
    then: Option<DramTime>,
) -> Rule {
    Rule { index, from, to, pipeline: cycles, time: then }
}

/// In order, rules bind the whole channel. tRC needs none: every bank is closed before it is opened, so the rule of tRAS is
/// lengthened until it and that of tRP add up to tRC. Nor do tRRD and tFAW: a row is used before the next is
/// opened, so the rules of tRCD are lengthened likewise.
pub(super) const RULES: [Rule; 22] = [
    dram(0, OPEN, &[Rd], RcdRead),
    dram(1, OPEN, &[Wr, Wra16], RcdWrite),
    dram(2, OPEN, &[Mac, Mac16], RcdMac),
    dram(3, OPEN, &[Rdcp], RcdCopyOut),
    dram(4, OPEN, &[Wrcp], RcdCopyIn),
    dram(5, OPEN, &[Af16], RcdActivation),
    dram(6, OPEN, &[EwMul16], RcdProduct),
    dram(7, OPEN, CLOSE, Ras),
    dram(8, CLOSE, &[Act, Act16, Pre, PreA, Refresh], Rp),
    dram(9, &[Rd, Rdcp, Mac, Mac16], CLOSE, Rtp),
    dram(10, &[Wr, Wrcp, Wra16], CLOSE, Wtp),
    dram(11, &[Wr, Wra16, Wrgb, Wrmac16], &[Rd, Rdmac16], Wtr),
    dram(12, &[Rd], &[Wr, Wra16, Wrgb, Wrmac16], Rtw),
    dram(13, &[Tmod], ANY, ModeChange),
    // Products, table lookups and copies must land before anything can disturb or need them.
    pipeline(15, &[EwMul16], ANY, PRODUCT_WRITTEN, None),
    pipeline(16, &[EwMul16], CLOSE, PRODUCT_WRITTEN, Some(Ptp)),
    pipeline(17, &[Af16], Command::REQUESTED, Pu::ACTIVATE_LATENCY, None),
    pipeline(18, &[Af16], CLOSE, Pu::ACTIVATE_LATENCY, Some(Rtp)),
    pipeline(19, &[Rdcp], &[Mac, Mac16, EwMul16, Wrcp, Wrgb], BANK_READ_LATENCY + 2, None),
    // A bank's word must not overtake an accumulator's on the result bus.
    pipeline(20, &[Rdmac16], &[Rd, Rdcp], Pu::READ_LATENCY, None),
    dram(24, &[Rdmac16], &[Wrgb, Wrmac16], RtwRegister),
    // It comes last, as its timer is the wide one.
    dram(14, &[Refresh], ANY, Rfc),
];

pub(super) const CAS_LATENCY_INDEX: usize = 21;
pub(super) const REFRESH_INTERVAL_INDEX: usize = 22;
pub(super) const COLUMN_GAP_INDEX: usize = 23;
/// The scheduler's least distance between two openings, and its window in segments.
pub(super) const OPENING_GAP_INDEX: usize = 25;
pub(super) const WINDOW_INDEX: usize = 26;
const TIMING_REGISTERS: usize = RULES.len() + 5;

/// The register that holds a time and nothing else.
pub(super) fn register_of(time: DramTime) -> usize {
    RULES.iter().find(|rule| rule.time == Some(time) && rule.pipeline == 0).expect("a rule has that time").index
}

/// The widths of the registers.
pub(super) const GAP_BITS: usize = 7;
pub(super) const REFRESH_GAP_BITS: usize = 9;
pub(super) const COLUMN_GAP_BITS: usize = 4;
pub(super) const CAS_LATENCY_BITS: usize = 5;
pub(super) const REFRESH_INTERVAL_BITS: usize = 12;
pub(super) const WINDOW_BITS: usize = 3;

/// A refresh and a command after it wait out at most six gaps, so an interval of this many leaves time for work.
const GAPS_IN_A_REFRESH_INTERVAL: usize = 7;
/// A refresh can find this many requests for whole rows ahead of it.
const ROWS_AHEAD_OF_A_REFRESH: usize = 15;
/// The intervals by which a DRAM lets a refresh be late.
const POSTPONED_REFRESHES: usize = 8;
/// The issuer's own least distance between commands.
const LEAST_GAP: usize = 3;
/// What turning the data bus and finding free cycles on the command bus can add to a reordered access.
const SCHEDULING_SLACK: usize = 6;

/// A DRAM's timing at one clock frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    memory: MemoryKind,
    mhz: f64,
    nanoseconds: [f64; DramTime::ALL.len()],
}

impl Timing {
    /// The clocks that the controller serves. Above them, the values that reset loads would
    /// break GDDR6-AiM's times; below them, queued work could postpone a refresh for too long.
    pub const MHZ: RangeInclusive<f64> = 100.0..=1000.0;

    /// The clocks for a memory. That behind an AXI4 port refreshes itself, and so allows slower ones.
    pub fn clocks(memory: MemoryKind) -> RangeInclusive<f64> {
        if memory == MemoryKind::Axi { 10.0..=*Self::MHZ.end() } else { Self::MHZ }
    }

    /// A memory's own, with refresh on. `None` outside its [`Timing::clocks`].
    pub fn new(memory: MemoryKind, mhz: f64) -> Option<Self> {
        let nanoseconds = std::array::from_fn(|index| DramTime::ALL[index].standard_ns(memory));
        Self::clocks(memory).contains(&mhz).then_some(Self { memory, mhz, nanoseconds })
    }

    /// GDDR6-AiM's.
    pub fn gddr6(mhz: f64) -> Option<Self> {
        Self::new(MemoryKind::Gddr6Aim, mhz)
    }

    /// The same if it is that memory's, and otherwise that memory's own at this clock.
    pub fn for_memory(self, memory: MemoryKind) -> Self {
        if memory == self.memory { self } else { Self::new(memory, self.mhz).expect("the clock is served") }
    }

    /// The same, with refresh off.
    pub fn without_refresh(mut self) -> Self {
        self.nanoseconds[Refi as usize] = 0.0;
        self
    }

    /// The same, with some times changed to so many nanoseconds. The error names one that its register cannot
    /// hold at this clock, or a refresh interval that the controller could not keep.
    pub fn with_times(mut self, changes: &[(DramTime, f64)]) -> Result<Self, String> {
        let mhz = self.mhz;
        if self.memory == MemoryKind::Axi && !changes.is_empty() {
            return Err("a memory behind an AXI4 port has a controller of its own, with no times to change".into());
        }
        for &(time, nanoseconds) in changes {
            let most = Self::most_cycles(time) as f64;
            if !(0.0..=most).contains(&(nanoseconds * mhz / 1000.0)) {
                let (name, most) = (time.name(), (most * 1e4 / mhz).floor() / 10.0);
                return Err(format!("{name} is {nanoseconds} ns; at {mhz} MHz it must be from 0 to {most}"));
            }
            self.nanoseconds[time as usize] = nanoseconds;
        }
        let least = self.least_refresh_interval();
        match self.refresh_interval() {
            Some(interval) if interval < least => Err(format!(
                "tREFI is {} ns, which leaves too little time for work; with these times it must be {} or more, or 0",
                self.nanoseconds(Refi),
                (least as f64 * 1000.0 / mhz).floor() + 1.0
            )),
            _ => Ok(self),
        }
    }

    /// Leaves time for work, and postpones no refresh for longer than the DRAM allows.
    fn least_refresh_interval(&self) -> usize {
        let longest_gap = RULES
            .iter()
            .filter_map(|rule| Some(self.wait(rule.time?)))
            .fold(LEAST_GAP.max(self.column_gap()), usize::max);
        (GAPS_IN_A_REFRESH_INTERVAL * longest_gap).max(self.backlog().div_ceil(POSTPONED_REFRESHES))
    }

    /// The cycles of queued work that a refresh can find ahead of it, beside the scheduler's.
    fn backlog(&self) -> usize {
        let bursts = [Mac, Mac16, EwMul16, Rdcp, Wrcp].map(|command| self.row_period(command, COLUMNS));
        ROWS_AHEAD_OF_A_REFRESH * bursts.into_iter().fold(self.row_period(Af16, REGISTERS), usize::max)
    }

    /// The most cycles that the scheduler takes for each access, as it does if each needs another row of one bank.
    pub fn longest_access(&self) -> usize {
        let longest =
            |times: [DramTime; 2], least| times.into_iter().map(|time| self.wait(time)).fold(least, usize::max);
        let used = longest([RcdRead, RcdWrite], LEAST_USE_GAP) + longest([Rtp, Wtp], LEAST_CLOSE_GAP);
        let row = used.max(self.wait(Ras)) + self.wait(Rp).max(LEAST_OPEN_GAP);
        longest([Rtw, Wtr], row).max(self.opening_gap()) + self.column_gap() + SCHEDULING_SLACK
    }

    /// The plain accesses that the controller reorders among: a multiple of 16, up to 64. A refresh waits for all of
    /// them, so there are fewer, or none, where its interval is only a few hundred cycles.
    pub fn window(&self) -> usize {
        let spare = |interval: usize| (POSTPONED_REFRESHES * interval).saturating_sub(self.backlog());
        let fitting = self.refresh_interval().map(|interval| spare(interval) / self.longest_access() / SEGMENT_SLOTS);
        fitting.unwrap_or(SEGMENTS).min(SEGMENTS) * SEGMENT_SLOTS
    }

    /// Keeps tRRD, and tFAW by spacing the openings evenly.
    fn opening_gap(&self) -> usize {
        let whole = |time| self.cycles(time).ceil() as usize;
        whole(Rrd).max(whole(Faw).div_ceil(4))
    }

    fn most_cycles(time: DramTime) -> usize {
        let pipelines = RULES.iter().filter(|rule| rule.time == Some(time)).map(|rule| rule.pipeline);
        let bits = match time {
            Cas => CAS_LATENCY_BITS,
            Refi => REFRESH_INTERVAL_BITS,
            Rfc => REFRESH_GAP_BITS,
            Ccd => COLUMN_GAP_BITS,
            _ => GAP_BITS,
        };
        (1 << bits) - 1 - pipelines.max().unwrap_or(0)
    }

    /// The DRAM whose times these are, or were before they were changed.
    pub fn memory(&self) -> MemoryKind {
        self.memory
    }

    /// The cycles from one column command to the next. No other command comes sooner either.
    pub fn column_gap(&self) -> usize {
        self.wait(Ccd).max(1)
    }

    /// The cycles in which a memory behind an AXI4 port moves a word. `None` for the others.
    pub fn axi_word_cycles(&self) -> Option<f64> {
        (self.memory == MemoryKind::Axi).then(|| (MemoryKind::AXI_WORD_NS * self.mhz / 1000.0).max(1.0))
    }

    /// The clock frequency.
    pub fn mhz(&self) -> f64 {
        self.mhz
    }

    /// One of its times.
    pub fn nanoseconds(&self, time: DramTime) -> f64 {
        self.nanoseconds[time as usize]
    }

    /// The cycles by which one command must follow another, on the column rate and the rules that name both.
    pub fn least_distance(&self, from: Command, to: Command) -> usize {
        let binding = RULES.iter().filter(|rule| rule.from.contains(&from) && rule.to.contains(&to));
        binding.map(|rule| self.gap(rule)).fold(if from == Nop { 0 } else { self.column_gap() }, usize::max)
    }

    /// The cycles from one row's opening to the next's, if each gets a burst of `beats` of a column command.
    pub fn row_period(&self, command: Command, beats: usize) -> usize {
        let distance = |from, to| self.least_distance(from, to).max(LEAST_GAP);
        let beat = match self.column_gap() {
            gap @ 2.. if command == Af16 => gap.next_multiple_of(2),
            gap => gap,
        };
        let used = distance(Act16, command) + beats.saturating_sub(1) * beat + distance(command, PreA);
        used.max(distance(Act16, PreA)) + distance(PreA, Act16)
    }

    /// The cycles from one refresh to the next; `None` with refresh off.
    pub fn refresh_interval(&self) -> Option<usize> {
        (self.nanoseconds(Refi) > 0.0).then_some(self.cycles(Refi) as usize)
    }

    fn cycles(&self, time: DramTime) -> f64 {
        self.nanoseconds(time) * self.mhz / 1000.0
    }

    /// The whole cycles that a rule waits for its time.
    fn wait(&self, time: DramTime) -> usize {
        let whole = |time| self.cycles(time).ceil() as usize;
        match time {
            RcdRead | RcdWrite | RcdMac | RcdCopyOut | RcdCopyIn | RcdActivation | RcdProduct => {
                whole(time).max(self.opening_gap().saturating_sub(LEAST_GAP))
            }
            Ras => whole(Ras).max(whole(Rc).saturating_sub(whole(Rp).max(LEAST_GAP))),
            _ => whole(time),
        }
    }

    fn gap(&self, rule: &Rule) -> usize {
        rule.pipeline + rule.time.map_or(0, |time| self.wait(time))
    }

    /// The value of every timing register. Least times round up, and the refresh interval down.
    fn registers(&self) -> [usize; TIMING_REGISTERS] {
        let mut values = [0; TIMING_REGISTERS];
        for rule in &RULES {
            values[rule.index] = self.gap(rule);
        }
        values[CAS_LATENCY_INDEX] = self.wait(Cas).max(BANK_READ_LATENCY);
        values[REFRESH_INTERVAL_INDEX] = self.refresh_interval().unwrap_or(0);
        values[COLUMN_GAP_INDEX] = self.column_gap();
        values[OPENING_GAP_INDEX] = self.opening_gap();
        values[WINDOW_INDEX] = self.window() / SEGMENT_SLOTS;
        values
    }

    /// The writes that take the registers from their reset to these times. Those of tCCD, tRTWREG and tRRD hold
    /// nothing back after reset, and are written only where they must. The last write sets the window.
    pub fn settings(&self) -> Vec<Setting> {
        let binds = |setting: &Setting| match setting.index.index() {
            ..COLUMN_GAP_INDEX => true,
            COLUMN_GAP_INDEX => setting.cycles.index() > 1,
            WINDOW_INDEX => true,
            _ => setting.cycles.index() > LEAST_GAP,
        };
        writes(self.registers()).filter(binds).collect()
    }

    /// What reset puts in the registers. It keeps GDDR6-AiM's times at any clock in [`Timing::MHZ`]: the gaps
    /// are those of the fastest, and the refresh interval is that of the slowest. It has no window.
    pub fn reset_settings() -> Vec<Setting> {
        let at = |mhz: &f64| Self::gddr6(*mhz).expect("the range holds its ends").registers();
        let mut values = at(Self::MHZ.end());
        values[REFRESH_INTERVAL_INDEX] = at(Self::MHZ.start())[REFRESH_INTERVAL_INDEX];
        values[WINDOW_INDEX] = 0;
        writes(values).collect()
    }
}

fn writes(values: [usize; TIMING_REGISTERS]) -> impl Iterator<Item = Setting> {
    let write =
        |(index, cycles): (usize, usize)| Setting { valid: true, index: index.to_bits(), cycles: cycles.to_bits() };
    values.into_iter().enumerate().map(write)
}

/// One register's value after reset.
pub(super) fn reset_cycles<const W: usize>(index: usize) -> Constant<Bits<W>> {
    constant(Timing::reset_settings()[index].cycles.index())
}

/// Keeps the low `W` bits of the setting with one index. A write takes two cycles; reset loads `reset_cycles`.
#[derive(LogicBlock, Default)]
pub(super) struct SettingRegister<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub index: Signal<In, Bits<5>>,
    pub reset_cycles: Signal<In, Bits<W>>,
    pub setting: Signal<In, Setting>,
    pub cycles: Signal<Out, Bits<W>>,
    /// `cycles` takes a write at this cycle's end.
    pub written: Signal<Out, bool>,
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
            self.addressed.d.next = false;
            self.value.d.next = self.reset_cycles.val();
        } else if self.addressed.q.val() {
            self.value.d.next = self.offered.q.val();
        }
        self.cycles.next = self.value.q.val();
        self.written.next = self.addressed.q.val();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_every_clock_the_standard_times_are_accepted_and_a_row_lasts_trc() {
        for mhz in (100..=1000).map(f64::from) {
            let timing = Timing::gddr6(mhz).unwrap().with_times(&[]).unwrap();
            assert!(timing.row_period(Rd, 1) as f64 * 1000.0 / mhz >= 44.5, "{mhz} MHz");
        }
        assert_eq!([250.0, 1000.0].map(|mhz| Timing::gddr6(mhz).unwrap().row_period(Rd, 1)), [12, 45]);
    }

    #[test]
    fn the_registers_hold_every_memory_at_every_clock() {
        for memory in MemoryKind::PIM {
            let times: Vec<_> = DramTime::ALL.iter().map(|&time| (time, time.standard_ns(memory))).collect();
            for mhz in (100..=1000).map(f64::from) {
                let timing = Timing::new(memory, mhz).unwrap();
                assert_eq!(timing.with_times(&times), Ok(timing));
            }
        }
    }
}
