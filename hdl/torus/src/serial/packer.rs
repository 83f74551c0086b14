//! Gathers a router's flits and credits into frames.

use super::frame::{Position, Slot, Trailer};
use crate::{Inlet, LinkControl};
use nearbank_kit::prelude::*;

record! {
    /// A flit, with the code that its slot will have.
    struct Coded {
        data: Bits<64>,
        code: Bits<2>,
    }
}

/// Counts the credits that are still to be sent.
#[derive(LogicBlock, Default)]
struct CreditDebt {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub earned: Signal<In, bool>,
    /// A slot takes one, if any is owed.
    pub offered: Signal<In, bool>,
    pub is_owed: Signal<Out, bool>,
    count: DFF<Bits<10>>,
    any: DFF<bool>,
    pays: Signal<Local, bool>,
}

impl Logic for CreditDebt {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, count, any);
        self.pays.next = self.offered.val() && self.any.q.val();
        if self.earned.val() && !self.pays.val() {
            self.count.d.next = self.count.q.val() + 1;
            self.any.d.next = true;
        } else if self.pays.val() && !self.earned.val() {
            self.count.d.next = self.count.q.val() - 1;
            self.any.d.next = (self.count.q.val() >> 1).any();
        }
        if self.reset.val() {
            self.count.d.next = 0.into();
            self.any.d.next = false;
        }
        self.is_owed.next = self.any.q.val();
    }
}

/// Fills a frame whenever it has something to say and `may_pack`. Its words come a cycle after their `position`.
///
/// A router cannot be stalled, so this holds as many flits as the router has credits for: up to 1,023.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct FramePacker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub from_router: Inlet<64>,
    pub position: Signal<In, Position>,
    pub may_pack: Signal<In, bool>,
    pub word: Signal<Out, Bits<64>>,
    pub valid: Signal<Out, bool>,
    flits: DeepQueue<Coded, 10, 1>,
    escape: CreditDebt,
    adaptive: CreditDebt,
    /// Each flit waits here for the next cycle to tell whether it ends its packet.
    data: DFF<Bits<64>>,
    control: ControlDelay<LinkControl, 1>,
    sent_survey: DFF<Bits<2>>,
    has_news: DFF<bool>,
    filling: DFF<bool>,
    closing: DFF<bool>,
    slots: DFF<Bits<28>>,
    packed: DFF<Bits<64>>,
    is_packed: DFF<bool>,
    slot: Signal<Local, Slot>,
    trailer: Signal<Local, Trailer>,
    #[default(zero())]
    blank: Constant<Trailer>,
}

impl Logic for FramePacker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, flits, escape, adaptive, control);
        dff_setup!(self, clock, data, sent_survey, has_news, filling, closing, slots, packed, is_packed);
        self.data.d.next = self.from_router.data.val();
        self.control.reset.next = self.reset.val();
        self.control.d.next = self.from_router.control.val();
        self.flits.reset.next = self.reset.val();
        self.flits.push.next = self.control.q.val().valid;
        self.flits.data.next.data = self.data.q.val();
        self.flits.data.next.code = bits::<2>(2).replace_bit(0, self.control.q.val().adaptive);
        if self.from_router.control.val().valid && !self.from_router.control.val().head {
            self.flits.data.next.code = 1.into();
        }
        self.flits.head.ready.next = self.filling.q.val();
        self.escape.reset.next = self.reset.val();
        self.escape.earned.next = self.control.q.val().escape_credit;
        self.escape.offered.next = self.filling.q.val();
        self.adaptive.reset.next = self.reset.val();
        self.adaptive.earned.next = self.control.q.val().adaptive_credit;
        self.adaptive.offered.next = self.filling.q.val();

        self.has_news.d.next = self.escape.is_owed.val()
            || self.adaptive.is_owed.val()
            || (self.control.q.val().survey != self.sent_survey.q.val() && !self.closing.q.val());
        if self.position.val().get_bit(8) {
            self.filling.d.next = self.may_pack.val() && (self.has_news.q.val() || self.flits.head.valid.val());
        } else if self.position.val().get_bit(6) {
            self.filling.d.next = false;
        }
        self.closing.d.next = self.filling.q.val() && self.position.val().get_bit(6);

        self.slot.next.flit = 0.into();
        self.slot.next.escape_credit = self.escape.is_owed.val();
        self.slot.next.adaptive_credit = self.adaptive.is_owed.val();
        self.packed.d.next = 0.into();
        if self.filling.q.val() {
            if self.flits.head.valid.val() {
                self.slot.next.flit = self.flits.head.data.val().code;
                self.packed.d.next = self.flits.head.data.val().data;
            }
            self.slots.d.next = (self.slots.q.val() >> 4) | (bit_cast::<28, 4>(self.slot.val().into()) << 24);
        }
        self.trailer.next = self.blank.val();
        self.trailer.next.slots = self.slots.q.val();
        self.trailer.next.survey = self.control.q.val().survey;
        if self.closing.q.val() {
            self.packed.d.next = self.trailer.val().into();
            self.sent_survey.d.next = self.control.q.val().survey;
        }
        self.is_packed.d.next = self.filling.q.val() || self.closing.q.val();
        if self.reset.val() {
            self.sent_survey.d.next = 0.into();
            self.filling.d.next = false;
            self.closing.d.next = false;
            self.is_packed.d.next = false;
        }
        self.word.next = self.packed.q.val();
        self.valid.next = self.is_packed.q.val();
    }
}
