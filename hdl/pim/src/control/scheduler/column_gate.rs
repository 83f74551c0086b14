//! Says in which cycles a read or a write may be picked.

use super::wait::{Countdown, Wait};
use crate::control::DramTime::{Rtw, Wtr};
use crate::control::access::Permits;
use crate::control::column_timer::ColumnTimer;
use crate::control::timing::{Setting, register_of};
use nearbank_kit::prelude::*;

/// A pick starts its timer in the next cycle, and the timer's end shows in two more.
const TURN_LEAD: usize = 3;

/// Keeps tCCD, tRTW and tWTR. The data bus keeps its direction for as long as accesses are ready in it.
///
/// Both outputs are registered. Reset stops the timers.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct ColumnGate {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    /// The window holds accesses. Nothing changes here without it.
    pub active: Signal<In, bool>,
    pub permits: Signal<In, Permits>,
    pub has_reads: Signal<In, bool>,
    pub has_writes: Signal<In, bool>,
    pub took_read: Signal<In, bool>,
    pub took_write: Signal<In, bool>,
    /// A row command finds no free cycle among the columns in flight. One is left out two cycles later.
    pub crowded: Signal<In, bool>,
    pub take_read: Signal<Out, bool>,
    pub take_write: Signal<Out, bool>,
    #[default(Wait::new(register_of(Rtw), TURN_LEAD, 1))]
    read_to_write: Wait,
    #[default(Wait::new(register_of(Wtr), TURN_LEAD, 1))]
    write_to_read: Wait,
    after_read: Countdown,
    after_write: Countdown,
    column_timer: ColumnTimer,
    writing: DFF<bool>,
    yielding: DFF<bool>,
    reads: DFF<bool>,
    writes: DFF<bool>,
    opens: Signal<Local, bool>,
}

impl Logic for ColumnGate {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, read_to_write, write_to_read, after_read, after_write, column_timer);
        clock!(self, clock, writing, yielding, reads, writes);
        self.read_to_write.reset.next = self.reset.val();
        self.read_to_write.setting.next = self.setting.val();
        self.write_to_read.reset.next = self.reset.val();
        self.write_to_read.setting.next = self.setting.val();
        self.after_read.reset.next = self.reset.val();
        self.after_read.cycles.next = self.read_to_write.cycles.val();
        self.after_read.start.next = self.took_read.val();
        self.after_write.reset.next = self.reset.val();
        self.after_write.cycles.next = self.write_to_read.cycles.val();
        self.after_write.start.next = self.took_write.val();

        self.writing.d.next = self.writing.q.val();
        if self.has_reads.val() != self.has_writes.val() {
            self.writing.d.next = self.has_writes.val();
        }
        self.yielding.d.next =
            self.crowded.val() && !self.yielding.q.val() && (self.reads.q.val() || self.writes.q.val());
        self.opens.next = self.active.val() && !self.yielding.q.val() && !self.column_timer.busy.val();
        self.column_timer.reset.next = self.reset.val();
        self.column_timer.setting.next = self.setting.val();
        self.column_timer.start.next = self.opens.val();
        self.column_timer.activates.next = false;
        self.reads.d.next = self.opens.val()
            && self.permits.val().read
            && !self.writing.q.val()
            && !(self.writes.q.val() || self.took_write.val() || self.after_write.busy.val());
        self.writes.d.next = self.opens.val()
            && self.permits.val().write
            && self.writing.q.val()
            && !(self.reads.q.val() || self.took_read.val() || self.after_read.busy.val());
        self.take_read.next = self.reads.q.val();
        self.take_write.next = self.writes.q.val();
    }
}
