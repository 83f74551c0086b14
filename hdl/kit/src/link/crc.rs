//! CRC-64/GO-ISO, whose polynomial `x^64 + g`, with `g = x^4 + x^3 + x + 1`, is so sparse that a word folds in with a few
//! XORs for each bit.

use crate::prelude::*;

/// A polynomial with its constant term in the top bit, so that a shift right multiplies it by `x`.
/// A remainder fills the upper 64 bits, and what overflows it the lower 32.
pub type Polynomial = Bits<96>;

/// Multiplies by `g^POWER`, which for a power of two is `g` with its terms spread out. Combinational.
#[derive(LogicBlock, SmartDefault)]
pub struct TimesG<const POWER: usize> {
    pub factor: Signal<In, Polynomial>,
    pub product: Signal<Out, Polynomial>,
    #[default([1, 3, 4].map(|degree| constant(degree * POWER)))]
    degrees: [Constant<Bits<5>>; 3],
}

impl<const POWER: usize> Logic for TimesG<POWER> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.product.next = self.factor.val();
        for i in 0..3 {
            self.product.next = self.product.val() ^ (self.factor.val() >> self.degrees[i].val());
        }
    }
}

/// Folds a polynomial's overflow back in, with `g` for `x^64`. Combinational.
#[derive(LogicBlock, Default)]
pub struct Reduce {
    pub long: Signal<In, Polynomial>,
    pub short: Signal<Out, Bits<64>>,
    overflow: TimesG<1>,
}

impl Logic for Reduce {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.overflow.factor.next = self.long.val() << 64;
        self.short.next = (self.long.val() ^ self.overflow.product.val()).get_bits::<64>(32);
    }
}

/// The CRC of 64 bits a cycle. Latency 1.
#[derive(LogicBlock, Default)]
pub struct WordDivider {
    pub clock: Signal<In, Clock>,
    /// With its first bit lowest.
    pub word: Signal<In, Bits<64>>,
    /// Passes over this word, and begins afresh with the next.
    pub restart: Signal<In, bool>,
    /// That of the words since then.
    pub check: Signal<Out, Bits<64>>,
    raised: TimesG<1>,
    reduce: Reduce,
    /// The remainder, inverted.
    running: DFF<Bits<64>>,
}

impl Logic for WordDivider {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, running);
        self.raised.factor.next = bit_cast::<96, 64>(!self.running.q.val() ^ self.word.val()) << 32;
        self.reduce.long.next = self.raised.product.val();
        self.running.d.next = !self.reduce.short.val();
        if self.restart.val() {
            self.running.d.next = 0.into();
        }
        self.check.next = self.running.q.val();
    }
}
