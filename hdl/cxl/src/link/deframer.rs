//! The receiving half of a link, for a user with queues of its own.

use super::checker::Checker;
use super::flit::Report;
use super::unpacker::Unpacker;
use super::{PLANES, PlaneCredits};
use crate::{Beat, Wire};
use nearbank_kit::prelude::*;

/// Turns intact flits into each plane's beats, which cannot be stalled. Latency 6 from the end of a flit.
///
/// Its user has room for every message that the far end has a credit for, and says in `freed` when one has left.
#[derive(LogicBlock, Default)]
pub(crate) struct Deframer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub incoming: Signal<In, Wire>,
    pub valid: [Signal<Out, bool>; PLANES],
    pub beats: [Signal<Out, Beat>; PLANES],
    pub freed: [Signal<In, PlaneCredits>; PLANES],
    pub report: Signal<Out, Report>,
    checker: Checker,
    unpacker: Unpacker,
    credits: ControlDelay<Bits<32>, 1>,
}

impl Logic for Deframer {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, checker, unpacker, credits);
        self.checker.reset.next = self.reset.val();
        self.checker.incoming.next = self.incoming.val();

        self.unpacker.reset.next = self.reset.val();
        self.unpacker.start.next = self.checker.accepted.val();
        self.unpacker.early.next = self.checker.early.val();
        self.unpacker.late.next = self.checker.late.val();
        self.unpacker.word.next = self.checker.word.val();
        for plane in 0..PLANES {
            self.valid[plane].next = self.unpacker.valid[plane].val();
            self.beats[plane].next = self.unpacker.beats[plane].val();
        }

        self.credits.reset.next = self.reset.val();
        self.credits.d.next = bit_cast::<32, 16>(self.freed[0].val()) | (bit_cast::<32, 16>(self.freed[1].val()) << 16);
        self.report.next = self.checker.report.val();
        self.report.next.freed = self.credits.q.val();
    }
}
