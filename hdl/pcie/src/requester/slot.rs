//! The state of a DMA read, and the clock of its time-out.

use nearbank_kit::prelude::*;

/// The clock that the time-outs are counted for.
const MHZ: usize = 250;

record! {
    /// What a read still waits for.
    pub(super) struct Awaited {
        /// Zero if it waits for nothing.
        beats: Bits<5>,
        /// The top bit of its tag, which tells it from the slot's read before.
        lap: bool,
    }
}

from_bits!(Awaited);

/// One read, from its request until its data is handed on. It fails at the fourth `tick` that finds it waiting.
#[derive(LogicBlock, Default)]
pub(super) struct ReadSlot {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The request has been sent, and asks for `asked`.
    pub opens: Signal<In, bool>,
    pub asked: Signal<In, Awaited>,
    /// A completion has been accepted, and leaves so many beats to come.
    pub advances: Signal<In, bool>,
    pub left: Signal<In, Bits<5>>,
    pub is_bad: Signal<In, bool>,
    /// Its last data is in the buffer.
    pub lands: Signal<In, bool>,
    pub is_taken: Signal<In, bool>,
    pub tick: Signal<In, bool>,
    pub awaited: Signal<Out, Awaited>,
    pub is_done: Signal<Out, bool>,
    pub has_failed: Signal<Out, bool>,
    pub times_out: Signal<Out, bool>,
    waiting: DFF<Awaited>,
    age: DFF<Bits<2>>,
    done: DFF<bool>,
    failed: DFF<bool>,
    expired: DFF<bool>,
    expires: Signal<Local, bool>,
}

impl Logic for ReadSlot {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, waiting, age, done, failed, expired);
        self.expires.next =
            self.tick.val() && self.age.q.val().all() && self.waiting.q.val().beats.any() && !self.advances.val();
        self.expired.d.next = self.expires.val() && !self.reset.val();
        if self.tick.val() && !self.age.q.val().all() {
            self.age.d.next = self.age.q.val() + 1;
        }
        if self.opens.val() {
            self.waiting.d.next = self.asked.val();
            self.age.d.next = 0.into();
            self.failed.d.next = false;
        } else if self.advances.val() {
            self.waiting.d.next.beats = self.left.val();
            self.failed.d.next = self.failed.q.val() || self.is_bad.val();
        } else if self.expires.val() {
            self.waiting.d.next.beats = 0.into();
            self.failed.d.next = true;
        }
        self.done.d.next = self.lands.val() || self.expired.q.val() || (self.done.q.val() && !self.is_taken.val());
        if self.reset.val() {
            self.waiting.d.next.beats = 0.into();
            self.done.d.next = false;
        }
        self.awaited.next = self.waiting.q.val();
        self.is_done.next = self.done.q.val();
        self.has_failed.next = self.failed.q.val();
        self.times_out.next = self.expired.q.val();
    }
}

/// Ticks at a quarter of the longest time-out that the host's setting allows: 96 us, 8 ms or by default 16 ms.
///
/// A tick waits for a cycle of `may_tick`. It stands still while no read waits.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct TimeoutClock {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The Completion Timeout Value, and above it the bit that disables it.
    pub setting: Signal<In, Bits<5>>,
    pub runs: Signal<In, bool>,
    pub may_tick: Signal<In, bool>,
    pub tick: Signal<Out, bool>,
    period: DFF<Bits<21>>,
    /// Counts down, until its top bit rises.
    left: DFF<Bits<21>>,
    is_due: DFF<bool>,
    #[default([4000, 24, 2000].map(|microseconds| constant(microseconds * MHZ - 2)))]
    periods: [Constant<Bits<21>>; 3],
}

impl Logic for TimeoutClock {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, period, left, is_due);
        self.period.d.next = self.periods[0].val();
        if self.setting.val() == 1 {
            self.period.d.next = self.periods[1].val();
        } else if self.setting.val() == 2 {
            self.period.d.next = self.periods[2].val();
        }
        self.left.d.next = self.left.q.val() - 1;
        if self.left.q.val().get_bit(20) || !self.runs.val() || self.setting.val().get_bit(4) {
            self.left.d.next = self.period.q.val();
        }
        self.is_due.d.next =
            (self.left.q.val().get_bit(20) || (self.is_due.q.val() && !self.may_tick.val())) && !self.reset.val();
        self.tick.next = self.is_due.q.val() && self.may_tick.val();
    }
}
