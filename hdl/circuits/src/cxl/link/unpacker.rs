//! Turns an accepted flit back into messages.

use super::PLANES;
use super::flit::{EarlyTrailer, LateTrailer, Slot};
use crate::cxl::{Beat, Class, Header};
use crate::prelude::*;

/// Gives each slot two cycles, from the one after `start`. A beat of class `Idle` is no beat.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Unpacker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub start: Signal<In, bool>,
    pub early: Signal<In, EarlyTrailer>,
    pub late: Signal<In, LateTrailer>,
    pub word: Signal<In, Word>,
    pub beats: [Signal<Out, Beat>; PLANES],
    current: DFF<Slot>,
    following: DFF<Slot>,
    last: DFF<Slot>,
    /// One-hot: which of the flit's six words this is.
    step: DFF<Bits<6>>,
    on_first_word: Signal<Local, bool>,
    on_second_word: Signal<Local, bool>,
    headers: [Signal<Local, Header>; PLANES],
    header: Signal<Local, Header>,
    beat: Signal<Local, Beat>,
    #[default(zero())]
    nothing: Constant<Header>,
}

impl Logic for Unpacker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, current, following, last, step);
        self.on_first_word.next = (self.step.q.val() & 0b01_0101).any();
        self.on_second_word.next = (self.step.q.val() & 0b10_1010).any();
        self.step.d.next = (self.step.q.val() << 1) | bit_cast::<6, 1>(self.start.val().into());
        if self.reset.val() {
            self.step.d.next = 0.into();
        }
        if self.start.val() {
            self.current.d.next = self.early.val().first;
            self.following.d.next = self.early.val().second;
            self.last.d.next = self.late.val().third;
        } else if self.on_second_word.val() {
            self.current.d.next = self.following.q.val();
            self.following.d.next = self.last.q.val();
        }

        self.headers[0].next = self.current.q.val().request;
        self.headers[1].next = bit_cast::<80, 32>(self.current.q.val().response).into();
        for plane in 0..PLANES {
            self.header.next = self.headers[plane].val();
            if self.on_second_word.val() && self.header.val().more {
                self.header.next.more = false;
                if plane < 1 {
                    self.header.next.address = self.header.val().address + 1;
                }
            } else if !self.on_first_word.val() {
                self.header.next = self.nothing.val();
            }
            self.beat.next.header = self.header.val();
            self.beat.next.word = 0.into();
            if self.header.val().class == Class::RwD || self.header.val().class == Class::Drs {
                self.beat.next.word = self.word.val();
            }
            self.beats[plane].next = self.beat.val();
        }
    }
}
