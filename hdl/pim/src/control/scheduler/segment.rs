//! Sixteen slots of the window, and what each of their accesses waits for.

use super::picker::SlotName;
use super::{SEGMENT_SLOTS, SLOT_INDEX_BITS, SlotSet};
use crate::BANKS;
use crate::control::access::Access;
use nearbank_kit::prelude::*;
use nearbank_spec::ROW_BITS;

record! {
    /// Why an address is compared with every slot's.
    pub(super) struct Search {
        /// It is that of a new read, or a new write.
        read: bool,
        write: bool,
        /// Its row has been opened.
        opening: bool,
    }
}

/// Holds one access's address, and compares it with `sought`. Each output but `is_woken` has latency 1.
#[derive(LogicBlock, Default)]
struct Slot {
    pub clock: Signal<In, Clock>,
    /// While it is low, the slot copies `sought`.
    pub occupied: Signal<In, bool>,
    pub sought: Signal<In, Access>,
    pub same_bank: Signal<Out, bool>,
    pub same_row: Signal<Out, bool>,
    pub same_column: Signal<Out, bool>,
    /// Stores `blocker`, the slot that this one must follow.
    pub resolves: Signal<In, bool>,
    pub blocker: Signal<In, Bits<SLOT_INDEX_BITS>>,
    pub waker: Signal<In, Bits<SLOT_INDEX_BITS>>,
    pub is_woken: Signal<Out, bool>,
    pub hits: Signal<In, bool>,
    /// Its bank, while it hits.
    pub bank_in_use: Signal<Out, Bits<BANKS>>,
    access: DFF<Access>,
    bank_matches: DFF<bool>,
    /// A flag for each half, to keep the comparison short.
    row_matches: DFF<Bits<2>>,
    column_matches: DFF<bool>,
    follows: DFF<Bits<SLOT_INDEX_BITS>>,
    /// Both are one-hot.
    group: DFF<Bits<4>>,
    member: DFF<Bits<4>>,
    difference: Signal<Local, Bits<ROW_BITS>>,
    members: Signal<Local, Bits<BANKS>>,
}

impl Logic for Slot {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, bank_matches, row_matches, column_matches, group, member);
        dff_setup!(self, clock, access, follows);
        if !self.occupied.val() {
            self.access.d.next.bank = self.sought.val().bank;
            self.access.d.next.row = self.sought.val().row;
            self.access.d.next.column = self.sought.val().column;
        }
        self.bank_matches.d.next = self.access.q.val().bank == self.sought.val().bank;
        self.difference.next = self.access.q.val().row ^ self.sought.val().row;
        self.row_matches.d.next = bits::<2>(0)
            .replace_bit(0, !self.difference.val().get_bits::<8>(0).any())
            .replace_bit(1, !(self.difference.val() >> 8).any());
        self.column_matches.d.next = self.access.q.val().column == self.sought.val().column;
        self.same_bank.next = self.bank_matches.q.val();
        self.same_row.next = self.row_matches.q.val().all();
        self.same_column.next = self.column_matches.q.val();

        if self.resolves.val() {
            self.follows.d.next = self.blocker.val();
        }
        self.is_woken.next = self.follows.q.val() == self.waker.val();

        self.group.d.next = bits::<4>(0).replace_bit(0, self.hits.val()) << self.access.q.val().bank.get_bits::<2>(2);
        self.member.d.next = bits::<4>(1) << self.access.q.val().bank.get_bits::<2>(0);
        self.members.next = bit_cast::<BANKS, 4>(self.member.q.val());
        self.bank_in_use.next = 0.into();
        for group in 0..4 {
            if self.group.q.val().get_bit(group) {
                self.bank_in_use.next = self.bank_in_use.val() | self.members.val();
            }
            self.members.next = self.members.val() << 4;
        }
    }
}

/// An access is stored while its address is `sought`. It is a miss until a search says that its row has been opened, or
/// until `hit` says that it already was, four cycles after it came. `blocker` comes then too: the youngest access before
/// it to the same cell in the other direction. A hit is ready once `waker` has named that. Accesses to one cell in one
/// direction become ready in order, so picking the oldest keeps theirs.
///
/// A token walks the ring of slots, one a cycle at most. It waits at each until that has been picked, and frees it.
/// Reset empties every slot.
#[derive(LogicBlock, Default)]
pub(super) struct Segment {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub sought: Signal<In, Access>,
    /// The slot for `sought`, if it is new.
    pub store: Signal<In, SlotSet>,
    /// Follows `sought` by a cycle.
    pub search: Signal<In, Search>,
    /// The new access's blocker, if it is here. Follows `sought` by two cycles.
    pub conflict: Signal<Out, SlotSet>,
    pub hit: Signal<In, bool>,
    pub blocker: Signal<In, SlotName>,
    /// Follows `picked` by four cycles: late enough for the last access that can find that slot in its way, and early
    /// enough for the first that does not.
    pub waker: Signal<In, SlotName>,
    /// Each slot is in one of these two for one cycle.
    pub ready_reads: Signal<Out, SlotSet>,
    pub ready_writes: Signal<Out, SlotSet>,
    pub picked: Signal<In, SlotSet>,
    /// The slots whose bank has just been opened on another row.
    pub passed_over: Signal<Out, SlotSet>,
    /// Those of them that are misses still.
    pub disappointed: Signal<Out, SlotSet>,
    /// The banks of the hits, two cycles late.
    pub banks_in_use: Signal<Out, Bits<BANKS>>,
    /// Reset puts the token here.
    pub is_first: Signal<In, bool>,
    pub token_in: Signal<In, bool>,
    pub token_out: Signal<Out, bool>,
    /// The token left a slot in the last cycle; and that slot held a read.
    pub freed: Signal<Out, bool>,
    pub freed_read: Signal<Out, bool>,
    slots: Replicas<Slot, SEGMENT_SLOTS>,
    stored: ControlDelay<SlotSet, 1>,
    resolving: ControlDelay<SlotSet, 3>,
    occupied: ControlDelay<SlotSet, 1>,
    writes: DFF<SlotSet>,
    /// No later access to its cell has its direction.
    youngest: DFF<SlotSet>,
    conflicting: DFF<SlotSet>,
    misses: ControlDelay<SlotSet, 1>,
    hits: ControlDelay<SlotSet, 1>,
    blocked: DFF<SlotSet>,
    /// Its blocker is known, and it has not been ready yet.
    unready: ControlDelay<SlotSet, 1>,
    new_reads: ControlDelay<SlotSet, 1>,
    new_writes: ControlDelay<SlotSet, 1>,
    newly_passed_over: ControlDelay<SlotSet, 1>,
    ever_passed_over: ControlDelay<SlotSet, 1>,
    issued: ControlDelay<SlotSet, 1>,
    token: DFF<SlotSet>,
    used_banks: DFF<Bits<BANKS>>,
    left_any: ControlDelay<bool, 1>,
    left_read: ControlDelay<bool, 1>,
    same_bank: Signal<Local, SlotSet>,
    same_row: Signal<Local, SlotSet>,
    same_cell: Signal<Local, SlotSet>,
    woken: Signal<Local, SlotSet>,
    banks: Signal<Local, Bits<BANKS>>,
    alike: Signal<Local, SlotSet>,
    opened: Signal<Local, SlotSet>,
    other_rows: Signal<Local, SlotSet>,
    ready: Signal<Local, SlotSet>,
    leaving: Signal<Local, SlotSet>,
}

impl Logic for Segment {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, stored, resolving, occupied, writes, youngest, conflicting, misses, hits, blocked, unready);
        clock!(self, clock, new_reads, new_writes, newly_passed_over, ever_passed_over, issued, token, used_banks);
        clock!(self, clock, left_any, left_read);
        self.stored.reset.next = self.reset.val();
        self.resolving.reset.next = self.reset.val();
        self.occupied.reset.next = self.reset.val();
        self.misses.reset.next = self.reset.val();
        self.hits.reset.next = self.reset.val();
        self.unready.reset.next = self.reset.val();
        self.new_reads.reset.next = self.reset.val();
        self.new_writes.reset.next = self.reset.val();
        self.newly_passed_over.reset.next = self.reset.val();
        self.ever_passed_over.reset.next = self.reset.val();
        self.issued.reset.next = self.reset.val();
        self.left_any.reset.next = self.reset.val();
        self.left_read.reset.next = self.reset.val();
        self.stored.d.next = self.store.val();
        self.resolving.d.next = self.stored.q.val();

        self.same_bank.next = 0.into();
        self.same_row.next = 0.into();
        self.same_cell.next = 0.into();
        self.woken.next = 0.into();
        self.banks.next = 0.into();
        for i in 0..SEGMENT_SLOTS {
            self.slots[i].clock.next = self.clock.val();
            self.slots[i].occupied.next = self.occupied.q.val().get_bit(i);
            self.slots[i].sought.next = self.sought.val();
            self.slots[i].resolves.next = self.resolving.q.val().get_bit(i);
            self.slots[i].blocker.next = self.blocker.val().index;
            self.slots[i].waker.next = self.waker.val().index;
            self.slots[i].hits.next = self.hits.q.val().get_bit(i);
            self.same_bank.next = self.same_bank.val().replace_bit(i, self.slots[i].same_bank.val());
            self.same_row.next = self.same_row.val().replace_bit(i, self.slots[i].same_row.val());
            self.same_cell.next = self.same_cell.val().replace_bit(i, self.slots[i].same_column.val());
            self.woken.next = self.woken.val().replace_bit(i, self.slots[i].is_woken.val());
            self.banks.next = self.banks.val() | self.slots[i].bank_in_use.val();
        }
        self.same_cell.next = self.same_cell.val() & self.same_row.val() & self.same_bank.val();
        self.used_banks.d.next = self.banks.val();
        self.banks_in_use.next = self.used_banks.q.val();

        // A new access looks for those to its cell.
        self.alike.next = !self.writes.q.val();
        self.writes.d.next = self.writes.q.val() & !self.stored.q.val();
        if self.search.val().write {
            self.alike.next = self.writes.q.val();
            self.writes.d.next = self.writes.q.val() | self.stored.q.val();
        }
        self.youngest.d.next = self.youngest.q.val();
        self.conflicting.d.next = 0.into();
        if self.search.val().read || self.search.val().write {
            self.youngest.d.next =
                (self.youngest.q.val() & !(self.same_cell.val() & self.alike.val())) | self.stored.q.val();
            self.conflicting.d.next = self.same_cell.val()
                & !self.alike.val()
                & self.youngest.q.val()
                & (self.misses.q.val() | self.hits.q.val());
        }
        self.conflict.next = self.conflicting.q.val();

        // Misses become hits.
        self.opened.next = 0.into();
        self.other_rows.next = 0.into();
        if self.search.val().opening {
            self.opened.next = self.misses.q.val() & self.same_bank.val() & self.same_row.val();
            self.other_rows.next = self.misses.q.val() & self.same_bank.val() & !self.same_row.val();
        }
        self.newly_passed_over.d.next = self.other_rows.val();
        self.ever_passed_over.d.next = (self.ever_passed_over.q.val() & !self.opened.val()) | self.other_rows.val();
        self.passed_over.next = self.newly_passed_over.q.val();
        self.disappointed.next = self.ever_passed_over.q.val();
        if self.hit.val() {
            self.opened.next = self.opened.val() | self.resolving.q.val();
        }
        self.misses.d.next = (self.misses.q.val() & !self.opened.val()) | self.stored.q.val();
        self.hits.d.next = (self.hits.q.val() & !self.picked.val()) | self.opened.val();

        // Hits become ready.
        if !self.waker.val().valid {
            self.woken.next = 0.into();
        }
        self.blocked.d.next = self.blocked.q.val() & !self.woken.val() & !self.resolving.q.val();
        if self.blocker.val().valid {
            self.blocked.d.next = (self.blocked.q.val() & !self.woken.val()) | self.resolving.q.val();
        }
        self.ready.next = self.unready.q.val() & self.hits.q.val() & !self.blocked.q.val();
        self.unready.d.next = (self.unready.q.val() & !self.ready.val()) | self.resolving.q.val();
        self.new_reads.d.next = self.ready.val() & !self.writes.q.val();
        self.new_writes.d.next = self.ready.val() & self.writes.q.val();
        self.ready_reads.next = self.new_reads.q.val();
        self.ready_writes.next = self.new_writes.q.val();

        // The token frees them in order.
        self.leaving.next = self.token.q.val() & self.issued.q.val();
        self.issued.d.next = (self.issued.q.val() & !self.token.q.val()) | self.picked.val();
        self.occupied.d.next = (self.occupied.q.val() & !self.leaving.val()) | self.store.val();
        self.token.d.next =
            (self.token.q.val() & !self.issued.q.val()) | (self.leaving.val() << 1).replace_bit(0, self.token_in.val());
        if self.reset.val() {
            self.token.d.next = bits::<SEGMENT_SLOTS>(0).replace_bit(0, self.is_first.val());
        }
        self.token_out.next = self.leaving.val().get_bit(15);
        self.left_any.d.next = self.leaving.val().any();
        self.left_read.d.next = (self.leaving.val() & !self.writes.q.val()).any();
        self.freed.next = self.left_any.q.val();
        self.freed_read.next = self.left_read.q.val();
    }
}
