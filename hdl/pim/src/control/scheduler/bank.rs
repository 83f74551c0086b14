//! One bank's row, timers and next target.

use super::window::Target;
use crate::control::timing::GAP_BITS;
use nearbank_kit::prelude::*;
use nearbank_spec::ROW_BITS;

record! {
    /// News for the selected banks. They hear of arrivals and openings in the same order as the window.
    pub(super) struct Visit {
        /// An access to `row` has entered the window.
        arrival: bool,
        /// `row` is open and may be used.
        opens: bool,
        /// The in-order controller has opened or closed the bank, and times that itself.
        in_order: bool,
        row: Bits<ROW_BITS>,
    }
}

record! {
    /// tRCD, tRAS and tRP, each less its lead.
    pub(super) struct BankWaits {
        to_use: Bits<GAP_BITS>,
        to_close: Bits<GAP_BITS>,
        to_open: Bits<GAP_BITS>,
    }
}

/// Takes the row of a miss as its target, asks to be closed once no access needs its open row, and then to be opened.
///
/// It stops asking to be closed two cycles after the visit of a hit. A `close` that was decided by then wins, and makes
/// that access a miss. Reset takes the bank as closed.
#[derive(LogicBlock, Default)]
pub(super) struct Bank {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub waits: Signal<In, BankWaits>,
    pub selected: Signal<In, bool>,
    pub visit: Signal<In, Visit>,
    /// The arrival of the last cycle.
    pub visitor: Signal<In, Target>,
    /// The arrival of three cycles ago is a hit.
    pub hit: Signal<Out, bool>,
    /// `offer` will be for this bank in the next cycle.
    pub offer_coming: Signal<In, bool>,
    pub offer: Signal<In, Target>,
    /// Some access in the window hits.
    pub in_use: Signal<In, bool>,
    /// No read or write in its group is too recent.
    pub may_close: Signal<In, bool>,
    pub wants_close: Signal<Out, bool>,
    pub wants_open: Signal<Out, bool>,
    pub target: Signal<Out, Target>,
    pub close: Signal<In, bool>,
    pub activate: Signal<In, bool>,
    /// Pulses when the target's row may be used.
    pub ripe: Signal<Out, bool>,
    open: DFF<bool>,
    opening: DFF<bool>,
    open_row: DFF<Bits<ROW_BITS>>,
    same_row: DFF<bool>,
    asked: DFF<bool>,
    was_open: DFF<bool>,
    /// One bit for each of the last cycles with a hit that `in_use` does not show yet.
    recent_hits: DFF<Bits<5>>,
    needed: DFF<bool>,
    offered: DFF<bool>,
    /// One bit for each cycle in which offers from before the last opening can still come, from the bottom.
    settling: DFF<Bits<5>>,
    has_target: DFF<bool>,
    aim: DFF<Target>,
    /// Cycles since it was closed or activated, while `counting`.
    age: DFF<Bits<GAP_BITS>>,
    counting: DFF<bool>,
    /// tRAS or tRP has not passed.
    young: DFF<bool>,
    past_ras: DFF<bool>,
    past_rp: DFF<bool>,
    ripening: DFF<bool>,
    asks_close: DFF<bool>,
    asks_open: DFF<bool>,
    matches: Signal<Local, bool>,
    restarts: Signal<Local, bool>,
    accepts: Signal<Local, bool>,
}

impl Logic for Bank {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, same_row, asked, was_open, recent_hits, needed, offered, settling);
        clock!(self, clock, past_ras, past_rp, ripening, asks_close, asks_open);
        dff_setup!(self, clock, open, opening, open_row, has_target, aim, age, counting, young);

        // Tell hits from misses.
        self.same_row.d.next = self.open_row.q.val() == self.visit.val().row;
        self.asked.d.next = self.selected.val() && self.visit.val().arrival;
        self.was_open.d.next = self.open.q.val();
        self.matches.next = self.asked.q.val() && self.was_open.q.val() && self.same_row.q.val();
        self.recent_hits.d.next = (self.recent_hits.q.val() << 1).replace_bit(0, self.matches.val());
        self.hit.next = self.recent_hits.q.val().get_bit(1) && self.open.q.val() && !self.close.val();
        self.needed.d.next = self.matches.val() || self.recent_hits.q.val().any() || self.in_use.val();

        // Take a target.
        self.offered.d.next = self.offer_coming.val();
        self.settling.d.next = self.settling.q.val() >> 1;
        self.accepts.next = self.offered.q.val() && !self.settling.q.val().get_bit(0);
        if !self.has_target.q.val() {
            self.has_target.d.next = self.accepts.val() || (self.asked.q.val() && !self.matches.val());
            self.aim.d.next = self.visitor.val();
            if self.accepts.val() {
                self.aim.d.next = self.offer.val();
            }
        }
        self.target.next = self.aim.q.val();

        // Time the last command.
        if self.counting.q.val() {
            self.age.d.next = self.age.q.val() + 1;
            self.counting.d.next = self.young.q.val() || self.opening.q.val();
        }
        self.restarts.next = self.close.val() || self.activate.val();
        self.past_ras.d.next = self.age.q.val() == self.waits.val().to_close && !self.restarts.val();
        self.past_rp.d.next = self.age.q.val() == self.waits.val().to_open && !self.restarts.val();
        self.young.d.next = self.young.q.val() && !self.past_rp.q.val();
        if self.open.q.val() || self.opening.q.val() {
            self.young.d.next = self.young.q.val() && !self.past_ras.q.val();
        }
        self.ripening.d.next = self.opening.q.val() && self.age.q.val() == self.waits.val().to_use;
        self.ripe.next = self.ripening.q.val();

        self.asks_close.d.next = self.has_target.q.val()
            && self.open.q.val()
            && !self.young.q.val()
            && !self.matches.val()
            && !self.needed.q.val()
            && !self.settling.q.val().get_bit(0)
            && self.may_close.val();
        self.asks_open.d.next =
            self.has_target.q.val() && !self.open.q.val() && !self.opening.q.val() && !self.young.q.val();
        self.wants_close.next = self.asks_close.q.val();
        self.wants_open.next = self.asks_open.q.val();

        if self.selected.val() && self.visit.val().opens {
            self.open.d.next = true;
            self.open_row.d.next = self.visit.val().row;
            self.opening.d.next = false;
            self.has_target.d.next = false;
            self.settling.d.next = 0x1f.into();
        }
        if self.selected.val() && self.visit.val().in_order {
            self.open.d.next = self.visit.val().opens;
            self.young.d.next = false;
            self.settling.d.next = 0.into();
        }
        if self.restarts.val() {
            self.open.d.next = false;
            self.opening.d.next = self.activate.val();
            self.age.d.next = 0.into();
            self.counting.d.next = true;
            self.young.d.next = true;
        }
        if self.reset.val() {
            self.open.d.next = false;
            self.opening.d.next = false;
            self.asked.d.next = false;
            self.offered.d.next = false;
            self.has_target.d.next = false;
            self.young.d.next = false;
            self.ripening.d.next = false;
            self.asks_close.d.next = false;
            self.asks_open.d.next = false;
        }
    }
}
