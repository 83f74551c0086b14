//! Holds a read back until there is something to tell, so that a host need not poll.

use super::decoder::Step;
use super::responder::Answer;
use crate::cxl::Class;
use crate::device::host_map::{AWAITED_BITS, Awaited, HOLD_BITS, Region, State};
use crate::isa::Fault;
use nearbank_kit::prelude::*;

/// Keeps one read of [`Region::Event`]. It lets go two cycles after the news, when another such read comes, or when it has
/// held it for `2^HOLD_BITS` cycles.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Watcher {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub step: Signal<In, Step>,
    /// That step's, and the one to give when `due`.
    pub asked: Signal<In, Answer>,
    pub answer: Signal<Out, Answer>,
    pub state: Signal<In, State>,
    pub displaced: Signal<In, bool>,
    pub holding: Signal<Out, bool>,
    pub due: Signal<Out, bool>,
    /// `answer` is taken if it is due.
    pub room: Signal<In, bool>,
    holds: DFF<bool>,
    has_news: DFF<bool>,
    held: DFF<Answer>,
    awaited: DFF<Awaited>,
    awaited_words: DFF<Bits<16>>,
    age: DFF<Bits<HOLD_BITS>>,
    beyond: Signal<Local, Bits<AWAITED_BITS>>,
    #[default(constant(1 << (AWAITED_BITS - 1)))]
    half_range: Constant<Bits<AWAITED_BITS>>,
}

impl Logic for Watcher {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, has_news);
        dff_setup!(self, clock, holds, held, awaited, awaited_words, age);
        self.beyond.next = self.state.val().started.get_bits::<AWAITED_BITS>(0) - self.awaited.q.val().started;
        self.has_news.d.next = self.holds.q.val()
            && (self.has_news.q.val()
                || (self.beyond.val() < self.half_range.val()
                    && !self.state.val().calling
                    && !self.state.val().receiving)
                || (self.awaited.q.val().room && self.state.val().words_taken == self.state.val().word_position)
                || !(self.state.val().words_out - self.awaited_words.q.val()).get_bit(15)
                || self.state.val().status.fault != Fault::None
                || self.displaced.val()
                || self.age.q.val().all());
        self.age.d.next = self.age.q.val() + self.holds.q.val();

        if self.step.val().reads && self.step.val().page.region == Region::Event {
            self.holds.d.next = true;
            self.held.d.next = self.asked.val();
            self.held.d.next.class = Class::Drs;
            self.awaited.d.next = self.step.val().page.argument.into();
            self.awaited_words.d.next = self.step.val().address;
            self.age.d.next = 0.into();
        }
        if (self.has_news.q.val() && self.room.val()) || self.reset.val() {
            self.holds.d.next = false;
            self.has_news.d.next = false;
        }
        self.holding.next = self.holds.q.val();
        self.due.next = self.has_news.q.val();
        self.answer.next = self.held.q.val();
    }
}
