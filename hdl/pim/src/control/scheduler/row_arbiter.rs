//! Chooses the next bank to close, or the next to open.

use super::picker::{Encoder, LowestBit};
use super::wait::{Countdown, Wait};
use crate::BANKS;
use crate::control::timing::Setting;
use nearbank_kit::prelude::*;

/// From one `go` to the next for the same bank, if the bank's own timer waits for nothing.
pub(super) const BANK_LEAD: usize = 8;
/// The two cycles from the timer to `go`; and as many more for which a bank still asks after its `go`.
const GAP_LEAD: usize = 2;
/// From `wants_slot` to the `free` that it causes.
const SLOT_LEAD: usize = 5;

record! {
    pub(super) struct Requests {
        banks: Bits<BANKS>,
        /// Those that go first if they ask, and those that go next.
        most_urgent: Bits<BANKS>,
        urgent: Bits<BANKS>,
    }
}

/// Grants one bank's request at a time, no closer together than a timing register says.
///
/// `go` follows a request by four cycles, and one that is withdrawn gets none after two. Reset forgets every request.
#[derive(LogicBlock)]
pub(super) struct RowArbiter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub requests: Signal<In, Requests>,
    /// The bank that is next: one-hot, and by its number.
    pub candidate: Signal<Out, Bits<BANKS>>,
    pub candidate_bank: Signal<Out, Bits<4>>,
    /// It is due, or soon will be, so a stream of columns should leave a cycle out.
    pub wants_slot: Signal<Out, bool>,
    /// It goes in the next cycle if this one is `free`.
    pub due: Signal<Out, bool>,
    pub free: Signal<In, bool>,
    pub go: Signal<Out, bool>,
    pub bank: Signal<Out, Bits<4>>,
    /// One-hot with `go`, and otherwise zero.
    pub granted: Signal<Out, Bits<BANKS>>,
    gap: Wait,
    early_gap: Wait,
    timer: Countdown,
    early_timer: Countdown,
    has_most_urgent: DFF<bool>,
    has_urgent: DFF<bool>,
    pool: DFF<Bits<BANKS>>,
    priority: LowestBit,
    chosen: DFF<Bits<BANKS>>,
    encoder: Encoder,
    still_asks: DFF<bool>,
    confirmed: DFF<Bits<BANKS>>,
    confirmed_bank: DFF<Bits<4>>,
    going: DFF<bool>,
    winner: DFF<Bits<BANKS>>,
    winner_bank: DFF<Bits<4>>,
    asking: Signal<Local, Bits<BANKS>>,
}

impl RowArbiter {
    pub fn spaced_by(register: usize) -> Self {
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            setting: Signal::default(),
            requests: Signal::default(),
            candidate: Signal::default(),
            candidate_bank: Signal::default(),
            wants_slot: Signal::default(),
            due: Signal::default(),
            free: Signal::default(),
            go: Signal::default(),
            bank: Signal::default(),
            granted: Signal::default(),
            gap: Wait::new(register, GAP_LEAD, GAP_LEAD),
            early_gap: Wait::new(register, GAP_LEAD + SLOT_LEAD, GAP_LEAD),
            timer: Countdown::default(),
            early_timer: Countdown::default(),
            has_most_urgent: DFF::default(),
            has_urgent: DFF::default(),
            pool: DFF::default(),
            priority: LowestBit::default(),
            chosen: DFF::default(),
            encoder: Encoder::default(),
            still_asks: DFF::default(),
            confirmed: DFF::default(),
            confirmed_bank: DFF::default(),
            going: DFF::default(),
            winner: DFF::default(),
            winner_bank: DFF::default(),
            asking: Signal::default(),
        }
    }
}

impl Logic for RowArbiter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, gap, early_gap, timer, early_timer, has_most_urgent, has_urgent, pool, chosen);
        clock!(self, clock, still_asks, confirmed, confirmed_bank, going, winner, winner_bank);
        self.gap.reset.next = self.reset.val();
        self.gap.setting.next = self.setting.val();
        self.early_gap.reset.next = self.reset.val();
        self.early_gap.setting.next = self.setting.val();
        self.timer.reset.next = self.reset.val();
        self.timer.cycles.next = self.gap.cycles.val();
        self.timer.start.next = self.going.q.val();
        self.early_timer.reset.next = self.reset.val();
        self.early_timer.cycles.next = self.early_gap.cycles.val();
        self.early_timer.start.next = self.going.q.val();

        self.asking.next = self.requests.val().banks;
        self.has_most_urgent.d.next = (self.asking.val() & self.requests.val().most_urgent).any();
        self.has_urgent.d.next = (self.asking.val() & self.requests.val().urgent).any();
        self.pool.d.next = self.asking.val();
        if self.has_most_urgent.q.val() {
            self.pool.d.next = self.asking.val() & self.requests.val().most_urgent;
        } else if self.has_urgent.q.val() {
            self.pool.d.next = self.asking.val() & self.requests.val().urgent;
        }
        self.priority.set.next = self.pool.q.val();
        self.chosen.d.next = self.priority.lowest.val();

        self.still_asks.d.next = (self.chosen.q.val() & self.asking.val()).any() && !self.reset.val();
        self.encoder.one_hot.next = self.chosen.q.val();
        self.confirmed.d.next = self.chosen.q.val();
        self.confirmed_bank.d.next = self.encoder.index.val();
        self.candidate.next = self.confirmed.q.val();
        self.candidate_bank.next = self.confirmed_bank.q.val();

        self.wants_slot.next = self.still_asks.q.val() && !self.going.q.val() && !self.early_timer.busy.val();
        self.due.next = self.still_asks.q.val() && !self.going.q.val() && !self.timer.busy.val();
        self.going.d.next = self.due.val() && self.free.val() && !self.reset.val();
        self.winner.d.next = self.confirmed.q.val();
        self.winner_bank.d.next = self.confirmed_bank.q.val();
        self.go.next = self.going.q.val();
        self.bank.next = self.winner_bank.q.val();
        self.granted.next = 0.into();
        if self.going.q.val() {
            self.granted.next = self.winner.q.val();
        }
    }
}
