//! Lets any number of `RD_SBK` share one entry of the scoreboard, when that has no other.

use super::decode::{Decoded, Producer, Span};
use super::deep_claims::DEEP_CLAIM_ADDRESS_BITS;
use super::scoreboard::{ENTRIES, Ticket};
use crate::pim::Command;
use nearbank_kit::prelude::*;

/// The channels' writes land in order. So a `RD_SBK` can join the entry of the last instruction on the channels, which then
/// stays until all of them have retired, and covers every word from the lowest of their targets to the highest.
///
/// Once one has joined, later ones do too, until the entry is free. Reset forgets them.
#[derive(LogicBlock, Default)]
pub(super) struct SharedEntry {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub offered: Signal<In, Decoded>,
    pub busy: Signal<In, Bits<ENTRIES>>,
    /// The entry that `offered` would otherwise claim.
    pub next_entry: Signal<In, Bits<4>>,
    /// It would join `entry`.
    pub would_join: Signal<Out, bool>,
    pub entry: Signal<Out, Bits<4>>,
    /// It is taken.
    pub taken: Signal<In, bool>,
    /// `entry`'s bit, if it must wait for those that have joined.
    pub conflicts: Signal<Out, Bits<ENTRIES>>,
    pub retired: Signal<In, Ticket>,
    /// `retired`, unless other instructions still have that entry.
    pub frees: Signal<Out, Ticket>,
    host: DFF<Bits<4>>,
    /// The instruction on the channels still has that entry, or had it in the last cycle.
    has_host: DFF<bool>,
    shared: DFF<bool>,
    span: DFF<Span>,
    /// The instructions in the entry, less one. The queue of claims holds all but a few.
    guests: DFF<Bits<{ DEEP_CLAIM_ADDRESS_BITS + 1 }>>,
    now: Signal<Local, Decoded>,
    is_hosted: Signal<Local, bool>,
    joins: Signal<Local, bool>,
    leaves: Signal<Local, bool>,
    touches_span: Signal<Local, bool>,
}

impl Logic for SharedEntry {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, host, has_host, shared, span, guests);
        self.now.next = self.offered.val();
        self.is_hosted.next = self.has_host.q.val() && self.busy.val().get_bit(self.host.q.val().index());
        self.would_join.next = self.now.val().role.command == Command::Rd
            && !self.now.val().fence
            && self.is_hosted.val()
            && (self.shared.q.val() || self.busy.val().get_bit(self.next_entry.val().index()));
        self.entry.next = self.host.q.val();
        self.joins.next = self.taken.val() && self.would_join.val();

        self.has_host.d.next = self.is_hosted.val();
        self.shared.d.next = (self.shared.q.val() && self.is_hosted.val()) || self.joins.val();
        if self.taken.val()
            && self.now.val().role.producer == Producer::Channels
            && !self.would_join.val()
            && !self.shared.q.val()
        {
            self.host.d.next = self.next_entry.val();
            self.has_host.d.next = true;
        }
        if self.joins.val() && (!self.shared.q.val() || self.now.val().target.first < self.span.q.val().first) {
            self.span.d.next.first = self.now.val().target.first;
        }
        if self.joins.val() && (!self.shared.q.val() || self.now.val().target.last > self.span.q.val().last) {
            self.span.d.next.last = self.now.val().target.last;
        }

        self.touches_span.next = (self.now.val().role.reads
            && self.now.val().source.first <= self.span.q.val().last
            && self.span.q.val().first <= self.now.val().source.last)
            || (self.now.val().role.on_slices
                && self.now.val().target.first <= self.span.q.val().last
                && self.span.q.val().first <= self.now.val().target.last);
        self.conflicts.next =
            bits::<ENTRIES>(0).replace_bit(0, self.shared.q.val() && self.touches_span.val()) << self.host.q.val();

        self.leaves.next = self.retired.val().valid
            && self.retired.val().entry == self.host.q.val()
            && (self.guests.q.val().any() || self.joins.val());
        self.frees.next = self.retired.val();
        self.frees.next.valid = self.retired.val().valid && !self.leaves.val();
        if self.joins.val() && !self.leaves.val() {
            self.guests.d.next = self.guests.q.val() + 1;
        } else if self.leaves.val() && !self.joins.val() {
            self.guests.d.next = self.guests.q.val() - 1;
        }
        if self.reset.val() {
            self.has_host.d.next = false;
            self.shared.d.next = false;
            self.guests.d.next = 0.into();
        }
    }
}
