//! Fits the divider to a pipeline that cannot stall.

use nearbank_kit::prelude::*;

use super::issue::Issued;
use crate::commit::Answer;
use crate::divider::Divider;

/// A division reaches Commit twice. The first time it starts the divider and flushes itself, and Issue waits while `busy`
/// is high. The second time it takes `quotient`.
#[derive(LogicBlock, Default)]
pub(super) struct DivisionUnit {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub committing: Signal<In, Issued>,
    pub live: Signal<In, bool>,
    pub busy: Signal<Out, bool>,
    pub quotient: Signal<Out, Answer>,
    divider: Divider,
    dividing: DFF<bool>,
    held: DFF<Answer>,
    word: Signal<Local, Bits<32>>,
    divides: Signal<Local, bool>,
}

impl Logic for DivisionUnit {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, divider);
        dff_setup!(self, clock, dividing, held);
        self.word.next = self.committing.val().op.word;
        self.divides.next = self.live.val() && self.committing.val().op.control.divide;
        self.divider.reset.next = self.reset.val();
        self.divider.start.next = self.divides.val() && !self.held.q.val().valid;
        self.divider.function.next = self.word.val().get_bits::<2>(12);
        self.divider.a.next = self.committing.val().first;
        self.divider.b.next = self.committing.val().second;
        if self.divider.answer.val().valid {
            self.dividing.d.next = false;
            self.held.d.next = self.divider.answer.val();
        }
        if self.divides.val() {
            self.dividing.d.next = !self.held.q.val().valid;
            self.held.d.next.valid = false;
        }
        if self.reset.val() {
            self.dividing.d.next = false;
            self.held.d.next.valid = false;
        }
        self.busy.next = self.dividing.q.val();
        self.quotient.next = self.held.q.val();
    }
}
