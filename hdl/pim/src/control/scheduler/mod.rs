//! Reorders plain reads and writes.
//!
//! ```text
//! accesses -+-> Window (Segments, Pickers) -- reads and writes, as ColumnGate allows --+-> command
//!           |     ^ opened rows    | misses                                            |
//!           +-> Banks <------------+ ------- a RowArbiter to close, and one to open ---+
//! ```

mod bank;
mod banks;
mod column_gate;
mod picker;
mod row_arbiter;
mod segment;
mod wait;
mod window;

use banks::Banks;
use column_gate::ColumnGate;
use row_arbiter::{BANK_LEAD, RowArbiter};
use window::{BankRow, Window};

use super::DramTime::Rp;
use super::access::{Access, BankCommand, Permits};
use super::timing::{OPENING_GAP_INDEX, Setting, register_of};
use crate::Command;
use nearbank_kit::prelude::*;
use nearbank_spec::bits_below;

pub(super) const SEGMENTS: usize = 4;
pub(super) const SEGMENT_SLOTS: usize = 16;
pub(crate) const SLOT_INDEX_BITS: usize = bits_below(SEGMENTS * SEGMENT_SLOTS);
/// Some of a segment's slots.
type SlotSet = Bits<SEGMENT_SLOTS>;

/// The least distances that its pipelines allow: from closing a bank to opening it, from that to a read or a write, and
/// from those to closing a bank of the group.
pub(super) const LEAST_OPEN_GAP: usize = BANK_LEAD;
pub(super) const LEAST_USE_GAP: usize = 12;
pub(super) const LEAST_CLOSE_GAP: usize = 8;
/// From a reordered `Rd` on the DRAM's bus to its release, at the least.
pub(crate) const RELEASE_LATENCY: usize = 3;

/// Issues the accesses in a window of up to 64, those to open rows first and among them the oldest. Meanwhile each bank
/// closes a row that no access needs, and opens that of its oldest miss.
///
/// **Order.** Accesses to one cell keep theirs. An access leaves the window only after all before it, so fewer than 64
/// later ones can pass it. `read_released` pulses once for each read, in order.
///
/// **Rate.** A read or a write in every cycle that tCCD allows; a row command takes the place of one. Banks are opened
/// six cycles apart or more.
///
/// **Reset** drops every access and takes every bank as closed.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Scheduler {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub accesses: Sink<Access>,
    /// Keeps it up to date while it is not `busy`.
    pub in_order_command: Signal<In, BankCommand>,
    pub permits: Signal<In, Permits>,
    /// From the cycle after an access is offered until that after the last command.
    pub busy: Signal<Out, bool>,
    /// For the DRAM's bus in the next cycle.
    pub command: Signal<Out, BankCommand>,
    pub read_released: Signal<Out, bool>,
    loaded: ControlDelay<Setting, 1>,
    window: Window,
    banks: Banks,
    gate: ColumnGate,
    #[default(RowArbiter::spaced_by(register_of(Rp)))]
    closer: RowArbiter,
    #[default(RowArbiter::spaced_by(OPENING_GAP_INDEX))]
    opener: RowArbiter,
    /// The rows that have been activated and cannot be used yet: one for each bank at most.
    activated: Queue<BankRow, 5, 1>,
    working: ControlDelay<bool, 1>,
    issued: DFF<BankCommand>,
    /// Two of its stages are `issued` and the DRAM's bus.
    released: ControlDelay<bool, { 2 + RELEASE_LATENCY }>,
    arrives: Signal<Local, bool>,
    sought: Signal<Local, Access>,
    closing_group: Signal<Local, Bits<2>>,
    group_in_use: Signal<Local, bool>,
}

impl Logic for Scheduler {
    named_block!(LanesOrLone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, loaded, window, banks, gate, closer, opener, activated, working, issued, released);
        self.loaded.reset.next = self.reset.val();
        self.window.reset.next = self.reset.val();
        self.banks.reset.next = self.reset.val();
        self.gate.reset.next = self.reset.val();
        self.closer.reset.next = self.reset.val();
        self.opener.reset.next = self.reset.val();
        self.activated.reset.next = self.reset.val();
        self.working.reset.next = self.reset.val();
        self.released.reset.next = self.reset.val();
        self.loaded.d.next = self.setting.val();
        self.window.setting.next = self.loaded.q.val();
        self.banks.setting.next = self.loaded.q.val();
        self.gate.setting.next = self.loaded.q.val();
        self.closer.setting.next = self.loaded.q.val();
        self.opener.setting.next = self.loaded.q.val();
        self.working.d.next = self.accesses.valid.val() || !self.window.is_empty.val();
        self.busy.next = self.working.q.val();

        // A row that may now be used takes an arrival's turn at the comparators.
        self.accesses.ready.next = self.window.room.val() && !self.banks.ripe.val();
        self.arrives.next = self.accesses.valid.val() && self.accesses.ready.val();
        self.activated.head.ready.next = self.banks.ripe.val();
        self.sought.next = self.accesses.data.val();
        if self.banks.ripe.val() {
            self.sought.next.bank = self.activated.head.data.val().bank;
            self.sought.next.row = self.activated.head.data.val().row;
        }
        self.window.arrival.next = self.arrives.val();
        self.window.opening.next = self.banks.ripe.val();
        self.window.access.next = self.sought.val();
        self.window.hit.next = self.banks.hit.val();
        self.banks.arrival.next = self.arrives.val();
        self.banks.opening.next = self.banks.ripe.val();
        self.banks.place.next.bank = self.sought.val().bank;
        self.banks.place.next.row = self.sought.val().row;
        self.banks.in_order_command.next = self.in_order_command.val();
        self.banks.oldest_segment.next = self.window.oldest_segment.val();
        self.banks.youngest_segment.next = self.window.youngest_segment.val();
        self.banks.in_use.next = self.window.banks_in_use.val();
        self.banks.offer_valid.next = self.window.offer_valid.val();
        self.banks.offer_bank.next = self.window.offer_bank.val();
        self.banks.offer.next = self.window.offer.val();
        self.banks.column_valid.next = self.window.column_valid.val();
        self.banks.column.next = self.window.column.val();
        self.banks.may_close.next = self.permits.val().close;

        self.gate.active.next = self.working.q.val();
        self.gate.permits.next = self.permits.val();
        self.gate.has_reads.next = self.window.has_reads.val();
        self.gate.has_writes.next = self.window.has_writes.val();
        self.gate.took_read.next = self.window.took_read.val();
        self.gate.took_write.next = self.window.took_write.val();
        self.gate.crowded.next = (self.closer.wants_slot.val() || self.opener.wants_slot.val())
            && (self.window.took_read.val() || self.window.took_write.val())
            && self.window.column_far.val()
            && self.window.column_near.val();
        self.window.take_read.next = self.gate.take_read.val();
        self.window.take_write.next = self.gate.take_write.val();

        // Row commands go between the columns. Closing comes first, as tRP binds the whole channel.
        self.closer.requests.next = self.banks.to_close.val();
        self.closing_group.next = self.closer.candidate_bank.val().get_bits::<2>(2);
        self.group_in_use.next = self.banks.recent_groups.val().get_bit(self.closing_group.val().index())
            || (self.window.column_valid.val()
                && self.window.column.val().bank.get_bits::<2>(2) == self.closing_group.val());
        self.closer.free.next = !self.window.column_near.val() && !self.group_in_use.val();
        self.banks.close.next = self.closer.granted.val();
        self.opener.requests.next = self.banks.to_open.val();
        self.opener.free.next = !self.window.column_near.val() && !self.closer.due.val();
        self.banks.candidate.next = self.opener.candidate.val();
        self.banks.activate.next = self.opener.granted.val();
        self.activated.push.next = self.opener.go.val();
        self.activated.data.next.bank = self.opener.bank.val();
        self.activated.data.next.row = self.banks.target_row.val();

        self.issued.d.next.command = Command::Nop;
        self.issued.d.next.bank = self.window.column.val().bank;
        self.issued.d.next.row = self.window.column.val().row;
        self.issued.d.next.column = self.window.column.val().column;
        self.issued.d.next.number = self.window.column.val().number;
        if self.closer.go.val() {
            self.issued.d.next.command = Command::Pre;
            self.issued.d.next.bank = self.closer.bank.val();
        } else if self.opener.go.val() {
            self.issued.d.next.command = Command::Act;
            self.issued.d.next.bank = self.opener.bank.val();
            self.issued.d.next.row = self.banks.target_row.val();
        } else if self.window.column_valid.val() && self.window.column.val().write {
            self.issued.d.next.command = Command::Wr;
        } else if self.window.column_valid.val() {
            self.issued.d.next.command = Command::Rd;
        }
        if self.reset.val() {
            self.issued.d.next.command = Command::Nop;
        }
        self.command.next = self.issued.q.val();
        self.released.d.next = self.window.read_left.val();
        self.read_released.next = self.released.q.val();
    }
}
