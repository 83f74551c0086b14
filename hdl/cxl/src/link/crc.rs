//! The flit's check: CRC-64/GO-ISO, 256 bits a cycle.

use crate::Wire;
use nearbank_kit::link::{Polynomial, Reduce, TimesG};
use nearbank_kit::prelude::*;

/// What inverting a beat's first 64 bits adds to its remainder: 64 ones times `x^192`.
fn inversion() -> u64 {
    const G: u64 = 0b11011 << 59;
    (0..192).fold(u64::MAX, |remainder, _| (remainder >> 1) ^ (G * (remainder & 1)))
}

/// Divides each flit by the polynomial. Latency 3. An intact flit leaves all ones.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Divider {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub beat: Signal<In, Wire>,
    /// `remainder` is a whole flit's.
    pub complete: Signal<Out, bool>,
    pub remainder: Signal<Out, Bits<64>>,
    position: DFF<Bits<3>>,
    continues: Delay<bool, 2>,
    ending: ControlDelay<bool, 3>,
    first_quarter: TimesG<1>,
    third_quarter: TimesG<1>,
    upper: DFF<Polynomial>,
    lower: DFF<Polynomial>,
    raised_upper: TimesG<2>,
    reduce_beat: Reduce,
    folded: DFF<Bits<64>>,
    raised_earlier: TimesG<4>,
    reduce_earlier: Reduce,
    running: DFF<Bits<64>>,
    word: Signal<Local, Word>,
    #[default(Constant::new(inversion().to_bits()))]
    inversion: Constant<Bits<64>>,
}

impl Logic for Divider {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, position, continues, ending, upper, lower, folded, running);
        self.position.d.next = self.position.q.val() + self.beat.val().valid;
        if self.reset.val() {
            self.position.d.next = 0.into();
        }
        self.continues.d.next = self.position.q.val().any();
        self.ending.reset.next = self.reset.val();
        self.ending.d.next = self.position.q.val().all();

        // Stage 1: fold each half of the beat, with g for x^64.
        self.word.next = self.beat.val().word;
        self.first_quarter.factor.next = bit_cast::<96, 64>(self.word.val().get_bits::<64>(0)) << 32;
        self.third_quarter.factor.next = bit_cast::<96, 64>(self.word.val().get_bits::<64>(128)) << 32;
        self.upper.d.next =
            self.first_quarter.product.val() ^ (bit_cast::<96, 64>(self.word.val().get_bits::<64>(64)) << 32);
        self.lower.d.next =
            self.third_quarter.product.val() ^ (bit_cast::<96, 64>(self.word.val().get_bits::<64>(192)) << 32);

        // Stage 2: join the halves, with g^2 for x^128.
        self.raised_upper.factor.next = self.upper.q.val();
        self.reduce_beat.long.next = self.raised_upper.product.val() ^ self.lower.q.val();
        self.folded.d.next = self.reduce_beat.short.val();

        // Stage 3: add the earlier beats, with g^4 for x^256. A flit's first 64 bits count as inverted.
        self.raised_earlier.factor.next = bit_cast::<96, 64>(self.running.q.val()) << 32;
        self.reduce_earlier.long.next = self.raised_earlier.product.val();
        self.running.d.next = self.folded.q.val() ^ self.inversion.val();
        if self.continues.q.val() {
            self.running.d.next = self.folded.q.val() ^ self.reduce_earlier.short.val();
        }

        self.complete.next = self.ending.q.val();
        self.remainder.next = self.running.q.val();
    }
}

/// Writes the CRC into each flit's last eight bytes, which arrive as zeros. Latency 4.
#[derive(LogicBlock, Default)]
pub(super) struct Sealer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub open: Signal<In, Wire>,
    pub sealed: Signal<Out, Wire>,
    divider: Divider,
    waiting: Delay<Word, 3>,
    finished: DFF<Word>,
    valid: ControlDelay<bool, 4>,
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
