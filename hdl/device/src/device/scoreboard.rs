//! Holds an instruction back until the Shared Buffer writes that it depends on have landed.
//!
//! Reads happen in order and before any later write, so only posted writes need tracking.

use super::decode::{Decoded, Producer, Span};
use super::shared_entry::SharedEntry;
use nearbank_kit::prelude::*;

/// Instructions whose writes can be outstanding at once.
pub(super) const ENTRIES: usize = 16;

record! {
    /// Names an entry of the scoreboard.
    pub(super) struct Ticket {
        valid: bool,
        entry: Bits<4>,
    }
}

record! {
    /// An instruction that waits for nothing.
    pub(super) struct Cleared {
        decoded: Decoded,
        /// The entry to retire with the instruction's last write.
        entry: Bits<4>,
    }
}

/// One posted write, and whether the instruction on offer must wait for it.
#[derive(LogicBlock, Default)]
struct Entry {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub offered: Signal<In, Decoded>,
    pub claim: Signal<In, bool>,
    pub retire: Signal<In, bool>,
    pub busy: Signal<Out, bool>,
    pub receiving: Signal<Out, bool>,
    pub conflicts: Signal<Out, bool>,
    occupied: DFF<bool>,
    span: DFF<Span>,
    producer: DFF<Producer>,
    on_slices: DFF<bool>,
    read_after_write: Signal<Local, bool>,
    same_target: Signal<Local, bool>,
}

impl Logic for Entry {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, occupied, span, producer, on_slices);
        if !self.occupied.q.val() {
            self.span.d.next = self.offered.val().target;
            self.producer.d.next = self.offered.val().role.producer;
            self.on_slices.d.next = self.offered.val().role.on_slices;
        }
        self.occupied.d.next = (self.claim.val() || (self.occupied.q.val() && !self.retire.val())) && !self.reset.val();
        self.busy.next = self.occupied.q.val();
        self.receiving.next = self.occupied.q.val() && self.producer.q.val() == Producer::Remote;

        self.read_after_write.next = self.offered.val().role.reads
            && self.offered.val().source.first <= self.span.q.val().last
            && self.span.q.val().first <= self.offered.val().source.last;
        self.same_target.next = self.offered.val().role.producer != Producer::Nobody
            && self.offered.val().target.first <= self.span.q.val().last
            && self.span.q.val().first <= self.offered.val().target.last;
        // Writes from the channels and the host land in order. The PNM's can overtake them, `ACC` reads
        // its target, and two kinds of PNM unit differ in latency, so their results could collide.
        // Routines have the buffer to themselves, and `RECV_CXL` blocks.
        self.conflicts.next = self.read_after_write.val()
            || self.offered.val().fence
            || self.producer.q.val() == Producer::Remote
            || (self.producer.q.val() == Producer::Cores
                && (self.offered.val().role.reads || self.offered.val().role.producer != Producer::Nobody))
            || (self.same_target.val() && (self.offered.val().role.on_slices || self.on_slices.q.val()))
            || (self.offered.val().role.on_slices
                && self.on_slices.q.val()
                && self.offered.val().role.producer != self.producer.q.val());
    }
}

/// Passes instructions on in order, each once no earlier write conflicts with it, and enters its own write.
///
/// Latency 1 with no conflict; one instruction a cycle. It stalls while the next of its [`ENTRIES`] is in use.
/// Reset forgets every write.
#[derive(LogicBlock, Default)]
pub(super) struct Scoreboard {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inlet: Sink<Decoded>,
    pub outlet: Source<Cleared>,
    /// These free an entry: the first for the write-back, and the second for a `RISCV`.
    pub retired: Signal<In, Ticket>,
    pub call_retired: Signal<In, Ticket>,
    /// Some write has yet to land.
    pub posted: Signal<Out, bool>,
    /// One of them is a `RECV_CXL`'s.
    pub receiving: Signal<Out, bool>,
    entries: Replicas<Entry, ENTRIES>,
    /// With this, neither a `RD_SBK` that can join it stalls, nor an instruction that needs no entry.
    shared: Replicas<SharedEntry, 0>,
    next_entry: DFF<Bits<4>>,
    held: DFF<Cleared>,
    holding: DFF<bool>,
    /// The entries that the held instruction still waits for.
    awaited: DFF<Bits<ENTRIES>>,
    busy: Signal<Local, Bits<ENTRIES>>,
    conflicts: Signal<Local, Bits<ENTRIES>>,
    frees: Signal<Local, Ticket>,
    vacant: Signal<Local, bool>,
    claims: Signal<Local, bool>,
}

impl Scoreboard {
    pub fn with_shared_entry(present: bool) -> Self {
        Self { shared: Replicas::new(present.into()), ..Self::default() }
    }
}

impl Logic for Scoreboard {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, next_entry, held, holding, awaited);
        self.busy.next = 0.into();
        self.conflicts.next = 0.into();
        self.receiving.next = false;
        for i in 0..ENTRIES {
            self.receiving.next = self.receiving.val() || self.entries[i].receiving.val();
            self.busy.next = self.busy.val().replace_bit(i, self.entries[i].busy.val());
            self.conflicts.next = self.conflicts.val().replace_bit(i, self.entries[i].conflicts.val());
        }

        self.posted.next = self.busy.val().any();
        self.outlet.valid.next = self.holding.q.val() && !self.awaited.q.val().any();
        self.outlet.data.next = self.held.q.val();
        self.vacant.next = !self.holding.q.val() || (self.outlet.valid.val() && self.outlet.ready.val());
        self.inlet.ready.next = self.vacant.val() && !self.busy.val().get_bit(self.next_entry.q.val().index());
        self.frees.next = self.retired.val();
        for k in 0..self.shared.len() {
            self.shared[k].clock.next = self.clock.val();
            self.shared[k].reset.next = self.reset.val();
            self.shared[k].offered.next = self.inlet.data.val();
            self.shared[k].busy.next = self.busy.val();
            self.shared[k].next_entry.next = self.next_entry.q.val();
            self.shared[k].retired.next = self.retired.val();
            if self.shared[k].would_join.val() || self.inlet.data.val().role.producer == Producer::Nobody {
                self.inlet.ready.next = self.vacant.val();
            }
            self.shared[k].taken.next = self.inlet.valid.val() && self.inlet.ready.val();
            self.frees.next = self.shared[k].frees.val();
            self.conflicts.next = self.conflicts.val() | self.shared[k].conflicts.val();
        }
        self.awaited.d.next = self.awaited.q.val() & self.busy.val();
        if self.vacant.val() {
            self.holding.d.next = self.inlet.valid.val() && self.inlet.ready.val();
            self.held.d.next.decoded = self.inlet.data.val();
            self.held.d.next.entry = self.next_entry.q.val();
            self.awaited.d.next = self.conflicts.val() & self.busy.val();
        }

        self.claims.next =
            self.inlet.valid.val() && self.inlet.ready.val() && self.inlet.data.val().role.producer != Producer::Nobody;
        for k in 0..self.shared.len() {
            self.claims.next = self.claims.val() && !self.shared[k].would_join.val();
            if self.vacant.val() && self.shared[k].would_join.val() {
                self.held.d.next.entry = self.shared[k].entry.val();
            }
        }
        self.next_entry.d.next = self.next_entry.q.val() + self.claims.val();
        for i in 0..ENTRIES {
            self.entries[i].clock.next = self.clock.val();
            self.entries[i].reset.next = self.reset.val();
            self.entries[i].offered.next = self.inlet.data.val();
            self.entries[i].claim.next = self.claims.val() && self.next_entry.q.val() == i.to_bits::<4>();
            self.entries[i].retire.next = (self.frees.val().valid && self.frees.val().entry == i.to_bits::<4>())
                || (self.call_retired.val().valid && self.call_retired.val().entry == i.to_bits::<4>());
        }
        if self.reset.val() {
            self.holding.d.next = false;
            self.next_entry.d.next = 0.into();
        }
    }
}
