//! The flit's check: CRC-64/GO-ISO, whose polynomial `x^64 + g`, with `g = x^4 + x^3 + x + 1`, is so
//! sparse that 256 bits fold in with a few XORs each.

use crate::cxl::Wire;
use crate::prelude::*;

/// A polynomial with its constant term in the top bit, so that a shift right multiplies it by `x`.
/// A remainder fills the upper 64 bits, and what overflows it the lower 32.
type Polynomial = Bits<96>;

/// Divides each flit by the polynomial. Latency 2. An intact flit leaves all ones.
#[derive(LogicBlock, Default)]
pub(super) struct Divider {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub beat: Signal<In, Wire>,
    /// `remainder` is a whole flit's.
    pub complete: Signal<Out, bool>,
    pub remainder: Signal<Out, Bits<64>>,
    position: DFF<Bits<3>>,
    folded: DFF<Polynomial>,
    continues: DFF<bool>,
    running: DFF<Bits<64>>,
    ending: ControlDelay<bool, 2>,
    quarter: Signal<Local, Bits<64>>,
    term: Signal<Local, Polynomial>,
    upper: Signal<Local, Polynomial>,
    lower: Signal<Local, Polynomial>,
    sum: Signal<Local, Polynomial>,
}

impl Logic for Divider {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, position, folded, continues, running, ending);
        self.position.d.next = self.position.q.val() + self.beat.val().valid;
        if self.reset.val() {
            self.position.d.next = 0.into();
        }
        self.continues.d.next = self.position.q.val().any();
        self.ending.reset.next = self.reset.val();
        self.ending.d.next = self.position.q.val().all();

        // Stage 1: fold the beat, with g for x^64 and g^2 for x^128. A flit's first 64 bits are inverted.
        self.quarter.next = self.beat.val().word.get_bits::<64>(0);
        if !self.position.q.val().any() {
            self.quarter.next = !self.quarter.val();
        }
        self.term.next = bit_cast::<96, 64>(self.quarter.val()) << 32;
        self.upper.next = self.term.val() ^ (self.term.val() >> 1) ^ (self.term.val() >> 3) ^ (self.term.val() >> 4);
        self.upper.next = self.upper.val() ^ (bit_cast::<96, 64>(self.beat.val().word.get_bits::<64>(64)) << 32);
        self.term.next = bit_cast::<96, 64>(self.beat.val().word.get_bits::<64>(128)) << 32;
        self.lower.next = self.term.val() ^ (self.term.val() >> 1) ^ (self.term.val() >> 3) ^ (self.term.val() >> 4);
        self.lower.next = self.lower.val() ^ (bit_cast::<96, 64>(self.beat.val().word.get_bits::<64>(192)) << 32);
        self.term.next = self.upper.val();
        self.upper.next = self.term.val() ^ (self.term.val() >> 2) ^ (self.term.val() >> 6) ^ (self.term.val() >> 8);
        self.folded.d.next = self.upper.val() ^ self.lower.val();

        // Stage 2: add the earlier beats, with g^4 for x^256, and fold the overflow back in.
        self.term.next = 0.into();
        if self.continues.q.val() {
            self.term.next = bit_cast::<96, 64>(self.running.q.val()) << 32;
        }
        self.sum.next = self.term.val() ^ (self.term.val() >> 4) ^ (self.term.val() >> 12) ^ (self.term.val() >> 16);
        self.sum.next = self.sum.val() ^ self.folded.q.val();
        self.term.next = self.sum.val() << 64;
        self.term.next = self.term.val() ^ (self.term.val() >> 1) ^ (self.term.val() >> 3) ^ (self.term.val() >> 4);
        self.running.d.next = (self.sum.val() ^ self.term.val()).get_bits::<64>(32);

        self.complete.next = self.ending.q.val();
        self.remainder.next = self.running.q.val();
    }
}

/// Writes the CRC into each flit's last eight bytes, which arrive as zeros. Latency 3.
#[derive(LogicBlock, Default)]
pub(super) struct Sealer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub open: Signal<In, Wire>,
    pub sealed: Signal<Out, Wire>,
    divider: Divider,
    waiting: Delay<Word, 2>,
    finished: DFF<Word>,
    valid: ControlDelay<bool, 3>,
}

impl Logic for Sealer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, divider, waiting, finished, valid);
        self.divider.reset.next = self.reset.val();
        self.divider.beat.next = self.open.val();
        self.valid.reset.next = self.reset.val();
        self.valid.d.next = self.open.val().valid;
        self.waiting.d.next = self.open.val().word;
        self.finished.d.next = self.waiting.q.val();
        if self.divider.complete.val() {
            self.finished.d.next = bit_cast::<256, 192>(self.waiting.q.val().get_bits::<192>(0))
                | (bit_cast::<256, 64>(!self.divider.remainder.val()) << 192);
        }
        self.sealed.next.word = self.finished.q.val();
        self.sealed.next.valid = self.valid.q.val();
    }
}
