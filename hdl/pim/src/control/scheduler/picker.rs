//! Finds the oldest of some of the window's slots.

use super::{SEGMENT_SLOTS, SEGMENTS, SLOT_INDEX_BITS, SlotSet};
use nearbank_kit::prelude::*;

record! {
    /// One of the window's slots, if one is meant.
    pub(super) struct SlotName {
        valid: bool,
        index: Bits<SLOT_INDEX_BITS>,
    }
}

/// The bits of four that have a lower one set. Combinational.
#[derive(LogicBlock, Default)]
struct Shadow {
    pub set: Signal<In, Bits<4>>,
    pub shaded: Signal<Out, Bits<4>>,
}

impl Logic for Shadow {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.shaded.next = (self.set.val() << 1) | (self.set.val() << 2) | (self.set.val() << 3);
    }
}

/// The lowest of sixteen bits, and the others. Combinational: it works by fours, in two levels of LUTs.
#[derive(LogicBlock, Default)]
pub(super) struct LowestBit {
    pub set: Signal<In, Bits<16>>,
    pub lowest: Signal<Out, Bits<16>>,
    pub others: Signal<Out, Bits<16>>,
    pub has_others: Signal<Out, bool>,
    within: [Shadow; 4],
    between: Shadow,
    four: Signal<Local, Bits<4>>,
    has_one: Signal<Local, Bits<4>>,
    has_two: Signal<Local, Bits<4>>,
    shaded: Signal<Local, Bits<16>>,
}

impl Logic for LowestBit {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.has_one.next = 0.into();
        self.has_two.next = 0.into();
        for i in 0..4 {
            self.four.next = self.set.val().get_bits::<4>(4 * i);
            self.within[i].set.next = self.four.val();
            self.has_one.next = self.has_one.val().replace_bit(i, self.four.val().any());
            self.has_two.next =
                self.has_two.val().replace_bit(i, (self.four.val() & self.within[i].shaded.val()).any());
        }
        self.between.set.next = self.has_one.val();
        self.shaded.next = 0.into();
        for i in 0..4 {
            self.four.next = self.within[i].shaded.val();
            if self.between.shaded.val().get_bit(i) {
                self.four.next = 0xf.into();
            }
            self.shaded.next = (self.shaded.val() >> 4) | (bit_cast::<16, 4>(self.four.val()) << 12);
        }
        self.lowest.next = self.set.val() & !self.shaded.val();
        self.others.next = self.set.val() & self.shaded.val();
        self.has_others.next = self.has_two.val().any() || (self.has_one.val() & self.between.shaded.val()).any();
    }
}

/// The place of the one bit that is set among sixteen, or zero. Combinational.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Encoder {
    pub one_hot: Signal<In, Bits<16>>,
    pub index: Signal<Out, Bits<4>>,
    #[default(std::array::from_fn(|place| bit_set(|bit| bit >> place & 1 == 1)))]
    with_place: [Constant<Bits<16>>; 4],
}

impl Logic for Encoder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.index.next = 0.into();
        for i in 0..4 {
            self.index.next = self.index.val().replace_bit(i, (self.one_hot.val() & self.with_place[i].val()).any());
        }
    }
}

/// Names the one slot that is marked in the whole window. Latency 2; reset drops the names in flight.
#[derive(LogicBlock, Default)]
pub(super) struct SlotEncoder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub marked: [Signal<In, SlotSet>; SEGMENTS],
    /// `name` will be valid in the next cycle.
    pub coming: Signal<Out, bool>,
    pub name: Signal<Out, SlotName>,
    segment: ControlDelay<Bits<SEGMENTS>, 1>,
    place: DFF<Bits<SEGMENT_SLOTS>>,
    encoder: Encoder,
    named: DFF<SlotName>,
    segments: Signal<Local, Bits<SEGMENTS>>,
    places: Signal<Local, SlotSet>,
    index: Signal<Local, Bits<SLOT_INDEX_BITS>>,
}

impl Logic for SlotEncoder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, segment, place, named);
        self.segments.next = 0.into();
        self.places.next = 0.into();
        for i in 0..SEGMENTS {
            self.segments.next = self.segments.val().replace_bit(i, self.marked[i].val().any());
            self.places.next = self.places.val() | self.marked[i].val();
        }
        self.segment.reset.next = self.reset.val();
        self.segment.d.next = self.segments.val();
        self.place.d.next = self.places.val();

        self.encoder.one_hot.next = self.place.q.val();
        self.index.next = bit_cast::<SLOT_INDEX_BITS, 4>(self.encoder.index.val());
        self.index.next = self.index.val().replace_bit(4, (self.segment.q.val() & 0b1010).any());
        self.index.next = self.index.val().replace_bit(5, (self.segment.q.val() & 0b1100).any());
        self.coming.next = self.segment.q.val().any();
        self.named.d.next.valid = self.coming.val() && !self.reset.val();
        self.named.d.next.index = self.index.val();
        self.name.next = self.named.q.val();
    }
}

/// Keeps a set of slots, and gives up its oldest in each cycle of `enable`.
///
/// A slot can be taken in the cycle after its `add`, and is in `picked` in the next. Reset empties the set.
#[derive(LogicBlock, Default)]
pub(super) struct Picker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub add: [Signal<In, SlotSet>; SEGMENTS],
    /// For each segment, those that are older.
    pub elders: [Signal<In, Bits<SEGMENTS>>; SEGMENTS],
    pub enable: Signal<In, bool>,
    pub has_any: Signal<Out, bool>,
    pub picked: [Signal<Out, SlotSet>; SEGMENTS],
    /// `picked` holds a slot.
    pub took: Signal<Out, bool>,
    waiting: [DFF<SlotSet>; SEGMENTS],
    /// The segments in which some are waiting.
    occupied: ControlDelay<Bits<SEGMENTS>, 1>,
    split: [LowestBit; SEGMENTS],
    taken: [DFF<SlotSet>; SEGMENTS],
    any_taken: ControlDelay<bool, 1>,
    stays_occupied: Signal<Local, bool>,
    next_occupied: Signal<Local, Bits<SEGMENTS>>,
}

impl Logic for Picker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, occupied, any_taken);
        self.next_occupied.next = 0.into();
        for i in 0..SEGMENTS {
            self.waiting[i].clock.next = self.clock.val();
            self.taken[i].clock.next = self.clock.val();
            self.split[i].set.next = self.waiting[i].q.val();
            self.waiting[i].d.next = self.waiting[i].q.val() | self.add[i].val();
            self.taken[i].d.next = 0.into();
            self.stays_occupied.next = self.occupied.q.val().get_bit(i);
            if self.enable.val() && !(self.occupied.q.val() & self.elders[i].val()).any() {
                self.waiting[i].d.next = self.split[i].others.val() | self.add[i].val();
                self.taken[i].d.next = self.split[i].lowest.val();
                self.stays_occupied.next = self.split[i].has_others.val();
            }
            if self.reset.val() {
                self.waiting[i].d.next = 0.into();
                self.taken[i].d.next = 0.into();
            }
            self.next_occupied.next =
                self.next_occupied.val().replace_bit(i, self.stays_occupied.val() || self.add[i].val().any());
            self.picked[i].next = self.taken[i].q.val();
        }
        self.occupied.reset.next = self.reset.val();
        self.occupied.d.next = self.next_occupied.val();
        self.has_any.next = self.occupied.q.val().any();
        self.any_taken.reset.next = self.reset.val();
        self.any_taken.d.next = self.enable.val() && self.has_any.val();
        self.took.next = self.any_taken.q.val();
    }
}
