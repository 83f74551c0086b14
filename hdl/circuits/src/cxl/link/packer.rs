//! Packs messages and credits into flits.

use super::PLANES;
use super::flit::{Credits, EarlyTrailer, LateTrailer, Slot};
use super::queues::Offer;
use super::timer::Timer;
use crate::cxl::Wire;
use crate::prelude::*;

/// Opens a flit as soon as there is a message, and fills its later slots with whatever has come by then.
/// When both planes offer data they take turns. Credits wait 15 cycles for a flit to ride in.
///
/// Latency 1. The stamp and the CRC are left zero.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Packer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub offers: [Signal<In, Offer>; PLANES],
    pub takes: [Signal<Out, bool>; PLANES],
    pub freed: Signal<In, Credits>,
    /// Another flit may be opened.
    pub room: Signal<In, bool>,
    pub packed: Signal<Out, Wire>,
    /// The beat of the flit; zero between flits.
    position: DFF<Bits<3>>,
    responses_first: DFF<bool>,
    second_words: Replicas<DFF<bool>, PLANES>,
    first: DFF<Slot>,
    second: DFF<Slot>,
    third: DFF<Slot>,
    owed: DFF<Credits>,
    credit_timer: Timer<4>,
    beat: DFF<Wire>,
    slot_begins: Signal<Local, bool>,
    contested: Signal<Local, bool>,
    in_flit: Signal<Local, bool>,
    offer: Signal<Local, Offer>,
    response: Signal<Local, Bits<80>>,
    early: Signal<Local, EarlyTrailer>,
    late: Signal<Local, LateTrailer>,
    #[default(zero())]
    empty_slot: Constant<Slot>,
    #[default(zero())]
    blank: Constant<LateTrailer>,
}

impl Logic for Packer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, position, credit_timer, beat, owed);
        dff_setup!(self, clock, responses_first, first, second, third);

        // Choose the slot's messages.
        self.slot_begins.next =
            (self.position.q.val() == 0 && self.room.val()) || self.position.q.val() == 2 || self.position.q.val() == 4;
        self.contested.next = self.offers[0].val().valid
            && self.offers[0].val().with_data
            && self.offers[1].val().valid
            && self.offers[1].val().with_data;
        self.takes[0].next = self.slot_begins.val()
            && self.offers[0].val().valid
            && !(self.contested.val() && self.responses_first.q.val());
        self.takes[1].next = self.slot_begins.val()
            && self.offers[1].val().valid
            && (!self.contested.val() || self.responses_first.q.val());
        if self.slot_begins.val() && self.contested.val() {
            self.responses_first.d.next = !self.responses_first.q.val();
        }
        self.in_flit.next = self.position.q.val().any()
            || (self.room.val()
                && (self.offers[0].val().valid || self.offers[1].val().valid || self.credit_timer.expired.val()));
        self.position.d.next = self.position.q.val() + self.in_flit.val();

        // Keep their headers for the trailer.
        self.response.next = self.offers[1].val().beat.header.into();
        if self.slot_begins.val() {
            self.first.d.next = self.second.q.val();
            self.second.d.next = self.third.q.val();
            self.third.d.next = self.empty_slot.val();
            if self.takes[0].val() {
                self.third.d.next.request = self.offers[0].val().beat.header;
            }
            if self.takes[1].val() {
                self.third.d.next.response = self.response.val().get_bits::<32>(0);
            }
        }

        // Send their words, and then the trailer.
        self.beat.d.next.valid = self.in_flit.val() && !self.reset.val();
        self.beat.d.next.word = 0.into();
        for plane in 0..PLANES {
            self.offer.next = self.offers[plane].val();
            self.second_words[plane].clock.next = self.clock.val();
            self.second_words[plane].d.next = self.takes[plane].val() && self.offer.val().beat.header.more;
            if (self.takes[plane].val() && self.offer.val().with_data) || self.second_words[plane].q.val() {
                self.beat.d.next.word = self.offer.val().beat.word;
            }
        }
        self.early.next.credits = self.owed.q.val();
        self.early.next.first = self.first.q.val();
        self.early.next.second = self.second.q.val();
        self.late.next = self.blank.val();
        self.late.next.third = self.third.q.val();
        self.owed.d.next = self.owed.q.val() + self.freed.val();
        if self.position.q.val() == 6 {
            self.beat.d.next.word = self.early.val().into();
            self.owed.d.next = self.freed.val();
        } else if self.position.q.val() == 7 {
            self.beat.d.next.word = self.late.val().into();
        }
        self.credit_timer.running.next = self.owed.q.val().any();
        self.credit_timer.restart.next = self.position.q.val() == 6 || self.reset.val();

        if self.reset.val() {
            self.position.d.next = 0.into();
            self.owed.d.next = 0.into();
        }
        self.packed.next = self.beat.q.val();
    }
}
