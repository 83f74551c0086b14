//! Accepts requests, and slips a refresh in between them when one is owed.

use super::timing::{REFRESH_INTERVAL_BITS, REFRESH_INTERVAL_INDEX, Setting, SettingRegister, reset_cycles};
use crate::command::CommandTest;
use crate::{Command, MicroOp};
use nearbank_kit::prelude::*;

/// Pulses once in each refresh interval; never if the interval is zero. A new interval counts from its write.
#[derive(LogicBlock, SmartDefault)]
struct RefreshTimer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub due: Signal<Out, bool>,
    interval: SettingRegister<REFRESH_INTERVAL_BITS>,
    enabled: DFF<bool>,
    /// Counts from 2, since `elapsed` is a cycle late.
    age: DFF<Bits<12>>,
    elapsed: DFF<bool>,
    #[default(constant(REFRESH_INTERVAL_INDEX))]
    index: Constant<Bits<5>>,
    #[default(reset_cycles(REFRESH_INTERVAL_INDEX))]
    reset_interval: Constant<Bits<12>>,
}

impl Logic for RefreshTimer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, interval, enabled, age, elapsed);
        self.interval.reset.next = self.reset.val();
        self.interval.index.next = self.index.val();
        self.interval.reset_cycles.next = self.reset_interval.val();
        self.interval.setting.next = self.setting.val();
        self.enabled.d.next = self.interval.cycles.val().any() && !self.interval.written.val() && !self.reset.val();
        self.age.d.next = self.age.q.val() + 1;
        if self.elapsed.q.val() || !self.enabled.q.val() {
            self.age.d.next = 2.into();
        }
        self.elapsed.d.next =
            self.age.q.val() == self.interval.cycles.val() && self.enabled.q.val() && !self.reset.val();
        self.due.next = self.elapsed.q.val();
    }
}

/// Passes on a request or a refresh, only while there is `room` behind it. Latency 1. Reset forgets what is owed.
///
/// `room` answers late, so it rests for seven cycles after a request that will take eight or more.
/// That costs no rate, and keeps down the work that a refresh can find ahead of it. Until the first `setting`
/// it also rests while there is any `backlog`, since the reset's gaps are long beside its refresh interval.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Intake {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub room: Signal<In, bool>,
    pub backlog: Signal<In, bool>,
    pub requests: Sink<MicroOp>,
    /// `Nop` in a cycle with no work.
    pub op: Signal<Out, MicroOp>,
    pub data_accepted: Signal<Out, bool>,
    pub write_accepted: Signal<Out, bool>,
    timer: RefreshTimer,
    /// One bit for each refresh that is owed, from the bottom.
    owed: DFF<Bits<8>>,
    /// One bit for each cycle of rest that is left, from the bottom.
    resting: DFF<Bits<6>>,
    /// A timing register has been written since reset.
    configured: DFF<bool>,
    accepting: DFF<bool>,
    refreshing: DFF<bool>,
    accepted: DFF<MicroOp>,
    with_data: DFF<bool>,
    with_write: DFF<bool>,
    #[default(CommandTest::of(Command::WITH_DATA))]
    has_data: CommandTest,
    takes: Signal<Local, bool>,
    takes_long: Signal<Local, bool>,
}

impl Logic for Intake {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, timer, resting, configured, accepting, refreshing, accepted, with_data, with_write);
        dff_setup!(self, clock, owed);
        self.timer.reset.next = self.reset.val();
        self.timer.setting.next = self.setting.val();
        if self.timer.due.val() && !self.refreshing.q.val() {
            self.owed.d.next = (self.owed.q.val() << 1) | 1;
        } else if self.refreshing.q.val() && !self.timer.due.val() {
            self.owed.d.next = self.owed.q.val() >> 1;
        }

        self.refreshing.d.next = self.room.val() && self.owed.q.val().get_bit(0) && !self.refreshing.q.val();

        self.takes.next = self.requests.valid.val() && self.accepting.q.val();
        self.takes_long.next = self.takes.val()
            && ((self.requests.data.val().repeats >> 3).any() || self.requests.data.val().command == Command::Af16);
        self.configured.d.next = self.configured.q.val() || self.setting.val().valid;
        self.resting.d.next = self.resting.q.val() >> 1;
        if self.backlog.val() && !self.configured.q.val() {
            self.resting.d.next = (self.resting.q.val() >> 1) | 1;
        }
        if self.takes_long.val() {
            self.resting.d.next = 0x3f.into();
        }
        self.accepting.d.next = self.room.val()
            && !self.owed.q.val().get_bit(0)
            && !self.takes_long.val()
            && !self.resting.q.val().get_bit(0);
        self.has_data.command.next = self.requests.data.val().command;
        self.with_data.d.next = self.takes.val() && self.has_data.holds.val();
        self.with_write.d.next = self.takes.val() && self.requests.data.val().command == Command::Wr;
        self.accepted.d.next = self.requests.data.val();
        if self.refreshing.q.val() {
            self.accepted.d.next.command = Command::Refresh;
            self.accepted.d.next.repeats = 0.into();
        } else if !self.takes.val() {
            self.accepted.d.next.command = Command::Nop;
        }

        if self.reset.val() {
            self.owed.d.next = 0.into();
            self.resting.d.next = 0.into();
            self.configured.d.next = false;
            self.accepting.d.next = false;
            self.refreshing.d.next = false;
            self.with_data.d.next = false;
            self.with_write.d.next = false;
            self.accepted.d.next.command = Command::Nop;
        }
        self.requests.ready.next = self.accepting.q.val();
        self.op.next = self.accepted.q.val();
        self.data_accepted.next = self.with_data.q.val();
        self.write_accepted.next = self.with_write.q.val();
    }
}
