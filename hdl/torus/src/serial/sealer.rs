//! Finishes frames for the wire.

use super::frame::{Position, ScramblingTable, Trailer, mark};
use nearbank_kit::link::{Stamp, WordDivider};
use nearbank_kit::prelude::*;

/// Adds the mark and the CRC, and scrambles. Where it is given no frame, it sends a filler. Latency 2.
///
/// It sends zeros during a reset.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct FrameSealer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Position>,
    pub word: Signal<In, Bits<64>>,
    pub valid: Signal<In, bool>,
    pub hears: Signal<In, bool>,
    pub sealed: Signal<Out, Bits<64>>,
    scrambling: ScramblingTable,
    divider: WordDivider,
    open: DFF<Bits<64>>,
    is_check: DFF<bool>,
    finished: DFF<Bits<64>>,
    given: Signal<Local, Bits<64>>,
    trailer: Signal<Local, Trailer>,
    stamp: Signal<Local, Stamp>,
    #[default(mark())]
    mark: Constant<Bits<14>>,
}

impl Logic for FrameSealer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, scrambling, divider, open, is_check, finished);
        self.given.next = 0.into();
        if self.valid.val() {
            self.given.next = self.word.val();
        }
        self.trailer.next = self.given.val().into();
        self.stamp.next = self.trailer.val().stamp;
        self.stamp.next.reserved = self.mark.val();
        self.trailer.next.stamp = self.stamp.val();
        self.trailer.next.is_stamped = self.valid.val();
        self.trailer.next.hears = self.hears.val();
        self.open.d.next = self.given.val();
        if self.position.val().get_bit(7) {
            self.open.d.next = self.trailer.val().into();
        }
        self.is_check.d.next = self.position.val().get_bit(8);
        self.scrambling.position.next = self.position.val();

        self.divider.word.next = self.open.q.val();
        self.divider.restart.next = self.is_check.q.val();
        self.finished.d.next = self.open.q.val() ^ self.scrambling.mask.val();
        if self.is_check.q.val() {
            self.finished.d.next = self.divider.check.val() ^ self.scrambling.mask.val();
        }
        if self.reset.val() {
            self.finished.d.next = 0.into();
        }
        self.sealed.next = self.finished.q.val();
    }
}
