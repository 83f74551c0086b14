//! The ring of accesses that the scheduler chooses among.

use super::picker::{Picker, SlotEncoder, SlotName};
use super::segment::{Search, Segment};
use super::{SEGMENTS, SLOT_INDEX_BITS, SlotSet};
use crate::BANKS;
use crate::control::access::{Access, NUMBER_BITS};
use crate::control::timing::{Setting, SettingRegister, WINDOW_BITS, WINDOW_INDEX, reset_cycles};
use nearbank_kit::prelude::*;
use nearbank_spec::{COLUMN_BITS, ROW_BITS};

/// A place in the ring, and which lap it is on.
const POSITION_BITS: usize = SLOT_INDEX_BITS + 1;

record! {
    pub(super) struct BankRow {
        bank: Bits<4>,
        row: Bits<ROW_BITS>,
    }
}

record! {
    /// A row that some access needs, and where in the window that access is.
    pub(super) struct Target {
        row: Bits<ROW_BITS>,
        segment: Bits<2>,
    }
}

record! {
    /// The rest of an [`Access`]. Two narrow memories go into LUT RAM, where one wide one would take a slower block RAM.
    struct Detail {
        write: bool,
        column: Bits<COLUMN_BITS>,
        number: Bits<NUMBER_BITS>,
    }
}

/// For each segment that can be the youngest: four bits for every segment, which name those that are older than it.
fn elders() -> ROM<Bits<{ SEGMENTS * SEGMENTS }>, 2> {
    let age = |segment: usize, youngest: usize| (youngest + SEGMENTS - segment) % SEGMENTS;
    let given = |youngest| bit_set(|bit| age(bit % SEGMENTS, youngest) > age(bit / SEGMENTS, youngest)).val();
    (0..SEGMENTS).map(given).into()
}

/// Accesses enter a ring of slots in order, are picked in any that is safe, and leave in order.
///
/// The ring is four [`Segment`]s, and is entered only where a whole segment is free. So the slots of each are in order of
/// age, and a small table ranks the segments. A timing register says how many may be in use.
///
/// `column` follows the cycle of `take_read` or `take_write` by four. When a bank has been opened, its other misses are
/// offered as its next target, oldest first and one a cycle, from seven cycles after `opening`. Reset empties the ring.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Window {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub room: Signal<Out, bool>,
    pub is_empty: Signal<Out, bool>,
    /// `access` enters; or else its row has been opened.
    pub arrival: Signal<In, bool>,
    pub opening: Signal<In, bool>,
    pub access: Signal<In, Access>,
    /// The arrival of five cycles ago is to an open row.
    pub hit: Signal<In, bool>,
    pub oldest_segment: Signal<Out, Bits<2>>,
    /// That of the last arrival.
    pub youngest_segment: Signal<Out, Bits<2>>,
    pub banks_in_use: Signal<Out, Bits<BANKS>>,
    pub has_reads: Signal<Out, bool>,
    pub has_writes: Signal<Out, bool>,
    pub take_read: Signal<In, bool>,
    pub take_write: Signal<In, bool>,
    pub took_read: Signal<Out, bool>,
    pub took_write: Signal<Out, bool>,
    /// `column_valid`, two cycles early and one cycle early.
    pub column_far: Signal<Out, bool>,
    pub column_near: Signal<Out, bool>,
    pub column_valid: Signal<Out, bool>,
    pub column: Signal<Out, Access>,
    pub offer_valid: Signal<Out, bool>,
    pub offer_bank: Signal<Out, Bits<4>>,
    pub offer: Signal<Out, Target>,
    /// A read has left the ring, in the cycle of its `column` at the earliest.
    pub read_left: Signal<Out, bool>,
    size: SettingRegister<WINDOW_BITS>,
    tail: DFF<Bits<POSITION_BITS>>,
    head: DFF<Bits<POSITION_BITS>>,
    /// The first position of the segment that the tail may not enter, without its low bits.
    barrier: DFF<Bits<WINDOW_BITS>>,
    before_barrier: DFF<Bits<WINDOW_BITS>>,
    /// `size`, but no more than there are.
    allowed: DFF<Bits<WINDOW_BITS>>,
    full: ControlDelay<bool, 1>,
    sought: DFF<Access>,
    search: ControlDelay<Search, 2>,
    stored_index: DFF<Bits<SLOT_INDEX_BITS>>,
    stored_place: DFF<SlotSet>,
    stored_segment: ControlDelay<Bits<SEGMENTS>, 1>,
    stores: ControlDelay<bool, 1>,
    #[default(elders())]
    rankings: ROM<Bits<{ SEGMENTS * SEGMENTS }>, 2>,
    ranking: DFF<Bits<{ SEGMENTS * SEGMENTS }>>,
    segments: [Segment; SEGMENTS],
    blocker: SlotEncoder,
    reads: Picker,
    writes: Picker,
    chosen: SlotEncoder,
    waker: ControlDelay<SlotName, 2>,
    rows: BlockMemory<BankRow, SLOT_INDEX_BITS>,
    details: BlockMemory<Detail, SLOT_INDEX_BITS>,
    fetched: ControlDelay<bool, 1>,
    misses: Picker,
    offered: SlotEncoder,
    offered_rows: BlockMemory<BankRow, SLOT_INDEX_BITS>,
    offered_slot: ControlDelay<SlotName, 1>,
    left: ControlDelay<bool, 1>,
    left_read: ControlDelay<bool, 1>,
    frees: Signal<Local, bool>,
    frees_read: Signal<Local, bool>,
    tail_segment: Signal<Local, Bits<WINDOW_BITS>>,
    stored_row: Signal<Local, BankRow>,
    #[default(constant(WINDOW_INDEX))]
    size_index: Constant<Bits<5>>,
    #[default(reset_cycles(WINDOW_INDEX))]
    reset_size: Constant<Bits<WINDOW_BITS>>,
}

impl Logic for Window {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, size, barrier, full, search, stored_segment, stores, ranking, blocker, reads, writes);
        clock!(self, clock, chosen, waker, rows, details, fetched, misses, offered, offered_rows, offered_slot);
        clock!(self, clock, left, left_read, stored_place, allowed, before_barrier);
        dff_setup!(self, clock, tail, head, sought, stored_index);
        self.full.reset.next = self.reset.val();
        self.search.reset.next = self.reset.val();
        self.stored_segment.reset.next = self.reset.val();
        self.stores.reset.next = self.reset.val();
        self.blocker.reset.next = self.reset.val();
        self.reads.reset.next = self.reset.val();
        self.writes.reset.next = self.reset.val();
        self.chosen.reset.next = self.reset.val();
        self.waker.reset.next = self.reset.val();
        self.fetched.reset.next = self.reset.val();
        self.misses.reset.next = self.reset.val();
        self.offered.reset.next = self.reset.val();
        self.offered_slot.reset.next = self.reset.val();
        self.left.reset.next = self.reset.val();
        self.left_read.reset.next = self.reset.val();
        self.size.reset.next = self.reset.val();
        self.size.index.next = self.size_index.val();
        self.size.reset_cycles.next = self.reset_size.val();
        self.size.setting.next = self.setting.val();

        // Enter.
        self.tail_segment.next = self.tail.q.val().get_bits::<WINDOW_BITS>(4);
        self.allowed.d.next = self.size.cycles.val();
        if self.size.cycles.val().get_bit(2) {
            self.allowed.d.next = 4.into();
        }
        self.barrier.d.next = self.head.q.val().get_bits::<WINDOW_BITS>(4) + self.allowed.q.val();
        self.before_barrier.d.next = self.head.q.val().get_bits::<WINDOW_BITS>(4) + self.allowed.q.val() + 7;
        self.full.d.next = self.tail_segment.val() == self.barrier.q.val()
            || (self.arrival.val()
                && self.tail.q.val().get_bits::<4>(0).all()
                && self.tail_segment.val() == self.before_barrier.q.val());
        self.room.next = !self.full.q.val();
        self.is_empty.next = self.tail.q.val() == self.head.q.val();
        if self.arrival.val() {
            self.tail.d.next = self.tail.q.val() + 1;
            self.stored_index.d.next = self.tail.q.val().get_bits::<SLOT_INDEX_BITS>(0);
        }
        if self.arrival.val() || self.opening.val() {
            self.sought.d.next = self.access.val();
        }
        self.stores.d.next = self.arrival.val();
        self.stored_place.d.next = bits::<16>(1) << self.tail.q.val().get_bits::<4>(0);
        self.stored_segment.d.next =
            bits::<SEGMENTS>(0).replace_bit(0, self.arrival.val()) << self.tail.q.val().get_bits::<2>(4);
        self.search.d.next.read = self.arrival.val() && !self.access.val().write;
        self.search.d.next.write = self.arrival.val() && self.access.val().write;
        self.search.d.next.opening = self.opening.val();
        self.youngest_segment.next = self.stored_index.q.val().get_bits::<2>(4);
        self.oldest_segment.next = self.head.q.val().get_bits::<2>(4);
        self.rankings.address.next = self.youngest_segment.val();
        self.ranking.d.next = self.rankings.data.val();

        self.stored_row.next.bank = self.sought.q.val().bank;
        self.stored_row.next.row = self.sought.q.val().row;
        self.rows.write.next = self.stores.q.val();
        self.rows.write_address.next = self.stored_index.q.val();
        self.rows.write_data.next = self.stored_row.val();
        self.offered_rows.write.next = self.stores.q.val();
        self.offered_rows.write_address.next = self.stored_index.q.val();
        self.offered_rows.write_data.next = self.stored_row.val();
        self.details.write.next = self.stores.q.val();
        self.details.write_address.next = self.stored_index.q.val();
        self.details.write_data.next.write = self.sought.q.val().write;
        self.details.write_data.next.column = self.sought.q.val().column;
        self.details.write_data.next.number = self.sought.q.val().number;

        // Wait.
        self.banks_in_use.next = 0.into();
        self.frees.next = false;
        self.frees_read.next = false;
        for i in 0..SEGMENTS {
            self.segments[i].clock.next = self.clock.val();
            self.segments[i].reset.next = self.reset.val();
            self.segments[i].sought.next = self.sought.q.val();
            self.segments[i].store.next = 0.into();
            if self.stored_segment.q.val().get_bit(i) {
                self.segments[i].store.next = self.stored_place.q.val();
            }
            self.segments[i].search.next = self.search.q.val();
            self.segments[i].hit.next = self.hit.val();
            self.segments[i].blocker.next = self.blocker.name.val();
            self.segments[i].waker.next = self.waker.q.val();
            self.segments[i].picked.next = self.reads.picked[i].val() | self.writes.picked[i].val();
            self.segments[i].is_first.next = false;
            self.segments[(i + 1) % 4].token_in.next = self.segments[i].token_out.val();
            self.blocker.marked[i].next = self.segments[i].conflict.val();
            self.reads.add[i].next = self.segments[i].ready_reads.val();
            self.writes.add[i].next = self.segments[i].ready_writes.val();
            self.misses.add[i].next = self.segments[i].passed_over.val();
            self.reads.elders[i].next = self.ranking.q.val().get_bits::<SEGMENTS>(4 * i);
            self.writes.elders[i].next = self.ranking.q.val().get_bits::<SEGMENTS>(4 * i);
            self.misses.elders[i].next = self.ranking.q.val().get_bits::<SEGMENTS>(4 * i);
            self.chosen.marked[i].next = self.reads.picked[i].val() | self.writes.picked[i].val();
            self.offered.marked[i].next = self.misses.picked[i].val() & self.segments[i].disappointed.val();
            self.banks_in_use.next = self.banks_in_use.val() | self.segments[i].banks_in_use.val();
            self.frees.next = self.frees.val() || self.segments[i].freed.val();
            self.frees_read.next = self.frees_read.val() || self.segments[i].freed_read.val();
        }
        self.segments[0].is_first.next = true;

        self.misses.enable.next = true;
        self.offered_rows.read_address.next = self.offered.name.val().index;
        self.offered_slot.d.next = self.offered.name.val();
        self.offer_valid.next = self.offered_slot.q.val().valid;
        self.offer_bank.next = self.offered_rows.read_data.val().bank;
        self.offer.next.row = self.offered_rows.read_data.val().row;
        self.offer.next.segment = self.offered_slot.q.val().index.get_bits::<2>(4);

        // Be picked.
        self.reads.enable.next = self.take_read.val();
        self.writes.enable.next = self.take_write.val();
        self.has_reads.next = self.reads.has_any.val();
        self.has_writes.next = self.writes.has_any.val();
        self.took_read.next = self.reads.took.val();
        self.took_write.next = self.writes.took.val();
        self.waker.d.next = self.chosen.name.val();
        self.rows.read_address.next = self.chosen.name.val().index;
        self.details.read_address.next = self.chosen.name.val().index;
        self.fetched.d.next = self.chosen.name.val().valid;
        self.column_far.next = self.chosen.coming.val();
        self.column_near.next = self.chosen.name.val().valid;
        self.column_valid.next = self.fetched.q.val();
        self.column.next.write = self.details.read_data.val().write;
        self.column.next.bank = self.rows.read_data.val().bank;
        self.column.next.row = self.rows.read_data.val().row;
        self.column.next.column = self.details.read_data.val().column;
        self.column.next.number = self.details.read_data.val().number;

        // Leave.
        self.left.d.next = self.frees.val();
        self.left_read.d.next = self.frees_read.val();
        self.read_left.next = self.left_read.q.val();
        if self.left.q.val() {
            self.head.d.next = self.head.q.val() + 1;
        }
        if self.reset.val() {
            self.tail.d.next = 0.into();
            self.head.d.next = 0.into();
        }
    }
}
