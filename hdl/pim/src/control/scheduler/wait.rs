//! The scheduler's timers. Its decisions take several cycles to become commands, so each wait ends early by as many.

use crate::control::timing::{GAP_BITS, Setting, SettingRegister, reset_cycles};
use nearbank_kit::prelude::*;

/// A timing register less a lead, but no less than some least value. It follows a write by four cycles.
#[derive(LogicBlock)]
pub(super) struct Wait {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub cycles: Signal<Out, Bits<GAP_BITS>>,
    gap: SettingRegister<GAP_BITS>,
    is_long: DFF<bool>,
    shortened: DFF<Bits<GAP_BITS>>,
    index: Constant<Bits<5>>,
    reset_gap: Constant<Bits<GAP_BITS>>,
    lead: Constant<Bits<GAP_BITS>>,
    least: Constant<Bits<GAP_BITS>>,
    longest_short_gap: Constant<Bits<GAP_BITS>>,
}

impl Wait {
    pub fn new(index: usize, lead: usize, least: usize) -> Self {
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            setting: Signal::default(),
            cycles: Signal::default(),
            gap: SettingRegister::default(),
            is_long: DFF::default(),
            shortened: DFF::default(),
            index: constant(index),
            reset_gap: reset_cycles(index),
            lead: constant(lead),
            least: constant(least),
            longest_short_gap: constant(lead + least),
        }
    }
}

impl Logic for Wait {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, gap, is_long, shortened);
        self.gap.reset.next = self.reset.val();
        self.gap.index.next = self.index.val();
        self.gap.reset_cycles.next = self.reset_gap.val();
        self.gap.setting.next = self.setting.val();
        self.is_long.d.next = self.gap.cycles.val() > self.longest_short_gap.val();
        self.shortened.d.next = self.least.val();
        if self.is_long.q.val() {
            self.shortened.d.next = self.gap.cycles.val() - self.lead.val();
        }
        self.cycles.next = self.shortened.q.val();
    }
}

/// `busy` is high for `cycles` cycles after the last `start`: one at least. Reset stops it.
#[derive(LogicBlock, Default)]
pub(super) struct Countdown {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub start: Signal<In, bool>,
    pub cycles: Signal<In, Bits<GAP_BITS>>,
    pub busy: Signal<Out, bool>,
    remaining: DFF<Bits<GAP_BITS>>,
    running: DFF<bool>,
}

impl Logic for Countdown {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, remaining, running);
        self.remaining.d.next = self.cycles.val();
        if self.running.q.val() && !self.start.val() {
            self.remaining.d.next = self.remaining.q.val() - 1;
        }
        self.running.d.next =
            (self.start.val() || (self.running.q.val() && (self.remaining.q.val() >> 1).any())) && !self.reset.val();
        self.busy.next = self.running.q.val();
    }
}
