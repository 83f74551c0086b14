//! Packs messages and credits into flits.

use super::PLANES;
use super::flit::{Credits, EarlyTrailer, LateTrailer, Slot};
use super::queues::{Classes, Departure};
use crate::Wire;
use nearbank_kit::link::Timer;
use nearbank_kit::prelude::*;

/// Opens a flit as soon as there is a message, and fills its later slots with whatever has come by then.
/// When both planes offer data they take turns. `takes` answers `offers` at once; the rest is two cycles later.
#[derive(LogicBlock, Default)]
struct SlotPlanner {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub offers: [Signal<In, Classes>; PLANES],
    /// Open a flit even if there is no message.
    pub urgent: Signal<In, bool>,
    /// Another flit may be opened in the next cycle.
    pub room: Signal<In, bool>,
    pub takes: [Signal<Out, Classes>; PLANES],
    /// One-hot: the beat of the flit; zero between flits.
    pub step: Signal<Out, Bits<8>>,
    /// It is the first beat of a slot, or between flits.
    pub new_slot: Signal<Out, bool>,
    had_room: DFF<bool>,
    /// One-hot: the cycles since the flit was opened, less one.
    steps: DFF<Bits<9>>,
    /// The beat being planned belongs to the flit under way; it begins the second or third slot.
    continues: DFF<bool>,
    later_slot: DFF<bool>,
    slot_began: Delay<bool, 2>,
    responses_first: DFF<bool>,
    may_open: Signal<Local, bool>,
    opens: Signal<Local, bool>,
    may_take: Signal<Local, bool>,
    request: Signal<Local, Classes>,
    response: Signal<Local, Classes>,
}

impl Logic for SlotPlanner {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, had_room, steps, continues, later_slot, slot_began, responses_first);
        self.request.next = self.offers[0].val();
        self.response.next = self.offers[1].val();
        self.had_room.d.next = self.room.val();
        self.may_open.next = !self.continues.q.val() && self.had_room.q.val();
        self.may_take.next = self.may_open.val() || self.later_slot.q.val();

        self.takes[0].next.plain = self.may_take.val() && self.request.val().plain;
        self.takes[0].next.data = self.may_take.val()
            && self.request.val().data
            && !(self.response.val().data && self.responses_first.q.val());
        self.takes[1].next.plain = self.may_take.val() && self.response.val().plain;
        self.takes[1].next.data = self.may_take.val()
            && self.response.val().data
            && (!self.request.val().data || self.responses_first.q.val());
        self.responses_first.d.next =
            self.responses_first.q.val() ^ (self.may_take.val() && self.request.val().data && self.response.val().data);

        self.opens.next = self.may_open.val()
            && (self.request.val().plain
                || self.request.val().data
                || self.response.val().plain
                || self.response.val().data
                || self.urgent.val());
        self.steps.d.next = (self.steps.q.val() << 1).replace_bit(0, self.opens.val());
        self.continues.d.next = self.opens.val() || self.steps.q.val().get_bits::<6>(0).any();
        self.later_slot.d.next = (self.steps.q.val() & 0b101).any();
        self.slot_began.d.next = !self.continues.q.val() || self.later_slot.q.val();
        if self.reset.val() {
            self.steps.d.next = 0.into();
            self.continues.d.next = false;
            self.later_slot.d.next = false;
        }
        self.step.next = self.steps.q.val().get_bits::<8>(1);
        self.new_slot.next = self.slot_began.q.val();
    }
}

/// Builds the flits that a [`SlotPlanner`] plans. Credits wait 16 cycles for a flit to ride in.
///
/// Latency 3 from an offer. The stamp and the CRC are left zero.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Packer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub offers: [Signal<In, Classes>; PLANES],
    pub takes: [Signal<Out, Classes>; PLANES],
    pub departures: [Signal<In, Departure>; PLANES],
    pub freed: Signal<In, Credits>,
    /// Another flit may be opened.
    pub room: Signal<In, bool>,
    pub packed: Signal<Out, Wire>,
    planner: SlotPlanner,
    first: DFF<Slot>,
    second: DFF<Slot>,
    third: DFF<Slot>,
    owed: DFF<Credits>,
    owes: DFF<bool>,
    credit_timer: Timer<4>,
    beat: DFF<Wire>,
    departure: Signal<Local, Departure>,
    word: Signal<Local, Word>,
    response: Signal<Local, Bits<80>>,
    sum: Signal<Local, Bits<8>>,
    sums: Signal<Local, Credits>,
    early: Signal<Local, EarlyTrailer>,
    late: Signal<Local, LateTrailer>,
    early_word: Signal<Local, Word>,
    late_word: Signal<Local, Word>,
    #[default(zero())]
    empty_slot: Constant<Slot>,
    #[default(zero())]
    blank: Constant<LateTrailer>,
}

impl Logic for Packer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, planner, credit_timer, beat, owed, owes);
        dff_setup!(self, clock, first, second, third);
        self.planner.reset.next = self.reset.val();
        self.planner.room.next = self.room.val();
        self.planner.urgent.next = self.credit_timer.expired.val();

        // Keep the slot's headers for the trailer.
        self.response.next = self.departures[1].val().beat.header.into();
        if self.planner.new_slot.val() {
            self.first.d.next = self.second.q.val();
            self.second.d.next = self.third.q.val();
            self.third.d.next = self.empty_slot.val();
            if self.departures[0].val().first {
                self.third.d.next.request = self.departures[0].val().beat.header;
            }
            if self.departures[1].val().first {
                self.third.d.next.response = self.response.val().get_bits::<32>(0);
            }
        }

        // Send its words, and then the trailer. At most one of them is chosen in a cycle.
        self.word.next = 0.into();
        for plane in 0..PLANES {
            self.planner.offers[plane].next = self.offers[plane].val();
            self.takes[plane].next = self.planner.takes[plane].val();
            self.departure.next = self.departures[plane].val();
            if self.departure.val().with_data {
                self.word.next = self.word.val() | self.departure.val().beat.word;
            }
        }
        self.early.next.credits = self.owed.q.val();
        self.early.next.first = self.first.q.val();
        self.early.next.second = self.second.q.val();
        self.late.next = self.blank.val();
        self.late.next.third = self.third.q.val();
        self.early_word.next = 0.into();
        if self.planner.step.val().get_bit(6) {
            self.early_word.next = self.early.val().into();
        }
        self.late_word.next = 0.into();
        if self.planner.step.val().get_bit(7) {
            self.late_word.next = self.late.val().into();
        }
        self.beat.d.next.word = self.word.val() | (self.early_word.val() | self.late_word.val());
        self.beat.d.next.valid = self.planner.step.val().any() && !self.reset.val();
        self.packed.next = self.beat.q.val();

        // Count the credits that the next trailer returns, with a short carry chain for each class.
        self.sums.next = 0.into();
        for class in 0..(2 * PLANES) {
            self.sum.next = self.owed.q.val().get_bits::<8>(8 * class) + self.freed.val().get_bits::<8>(8 * class);
            self.sums.next = (self.sums.val() >> 8) | (bit_cast::<32, 8>(self.sum.val()) << 24);
        }
        self.owed.d.next = self.sums.val();
        self.owes.d.next = self.owes.q.val() || self.freed.val().any();
        if self.planner.step.val().get_bit(6) {
            self.owed.d.next = self.freed.val();
            self.owes.d.next = self.freed.val().any();
        }
        self.credit_timer.running.next = self.owes.q.val();
        // A flit that is under way will carry them, so the timer must not open the next.
        self.credit_timer.restart.next = self.planner.step.val().get_bit(4) || self.reset.val();
        if self.reset.val() {
            self.owed.d.next = 0.into();
            self.owes.d.next = false;
        }
    }
}
