//! The exact product of two BF16 numbers.

use super::{Special, Term};
use crate::prelude::*;

record! {
    /// The significands' product is `low + (middle << 3) + (high << 6)`.
    struct Partials {
        low: Bits<11>,
        middle: Bits<11>,
        high: Bits<10>,
    }
}

record! {
    struct Class {
        zero: bool,
        /// Infinity or NaN.
        extreme: bool,
        has_fraction: bool,
    }
}

record! {
    struct Classified {
        exponent: Bits<9>,
        negative: bool,
        sparse: bool,
        a: Class,
        b: Class,
    }
}

record! {
    struct Halves {
        low: Bits<14>,
        high: Bits<10>,
    }
}

record! {
    struct Head {
        exponent: Bits<9>,
        negative: bool,
        zero: bool,
        special: Special,
    }
}

/// `product = a * b`, worth `magnitude * 2^(exponent - 268)`. Latency 3.
///
/// With `use_dsp`, the significands meet in one multiplication of 8 by 8 bits, which takes one DSP block. Without it,
/// three narrow products are added over the later stages, which is fast enough in LUTs.
///
/// With `sparse`, a zero in `b` switches the lane off whatever `a` holds, and a zero in `a` also
/// cancels an infinity in `b`. That lets `b` pick entries out of a table in `a`.
#[derive(LogicBlock, Default)]
pub struct Multiplier {
    pub clock: Signal<In, Clock>,
    pub a: Signal<In, Bf16>,
    pub b: Signal<In, Bf16>,
    pub sparse: Signal<In, bool>,
    pub product: Signal<Out, Term>,
    /// That of the next cycle's `product`.
    pub next_exponent: Signal<Out, Bits<9>>,
    use_dsp: UseDsp,
    partials: DFF<Partials>,
    classified: DFF<Classified>,
    halves: DFF<Halves>,
    head: DFF<Head>,
    term: DFF<Term>,
    a_significand: Signal<Local, Bits<16>>,
    b_significand: Signal<Local, Bits<16>>,
    whole: Signal<Local, Bits<32>>,
    a_class: Signal<Local, Class>,
    b_class: Signal<Local, Class>,
    zero: Signal<Local, bool>,
}

impl Multiplier {
    pub const LATENCY: usize = 3;
}

impl Logic for Multiplier {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, partials, classified, halves, head, term);

        // Stage 1: partial products, the exponent sum, and the class of each operand.
        self.a_significand.next = bit_cast::<16, 7>(self.a.val().get_bits::<7>(0)).replace_bit(7, true);
        self.b_significand.next = bit_cast::<16, 7>(self.b.val().get_bits::<7>(0)).replace_bit(7, true);
        self.whole.next = self.a_significand.val() * self.b_significand.val();
        if self.use_dsp.val() {
            // These parts do not overlap, so the later additions are only wires.
            self.partials.d.next.low = bit_cast::<11, 6>(self.whole.val().get_bits::<6>(0));
            self.partials.d.next.middle = 0.into();
            self.partials.d.next.high = self.whole.val().get_bits::<10>(6);
        } else {
            self.partials.d.next.low =
                bit_cast::<11, 32>(self.a_significand.val() * bit_cast::<16, 3>(self.b.val().get_bits::<3>(0)));
            self.partials.d.next.middle =
                bit_cast::<11, 32>(self.a_significand.val() * bit_cast::<16, 3>(self.b.val().get_bits::<3>(3)));
            self.partials.d.next.high = bit_cast::<10, 32>(self.a_significand.val() * (self.b_significand.val() >> 6));
        }
        self.classified.d.next.exponent =
            bit_cast::<9, 8>(self.a.val().get_bits::<8>(7)) + bit_cast::<9, 8>(self.b.val().get_bits::<8>(7));
        self.classified.d.next.negative = self.a.val().get_bit(15) ^ self.b.val().get_bit(15);
        self.classified.d.next.sparse = self.sparse.val();
        self.classified.d.next.a.zero = !self.a.val().get_bits::<8>(7).any();
        self.classified.d.next.a.extreme = self.a.val().get_bits::<8>(7).all();
        self.classified.d.next.a.has_fraction = self.a.val().get_bits::<7>(0).any();
        self.classified.d.next.b.zero = !self.b.val().get_bits::<8>(7).any();
        self.classified.d.next.b.extreme = self.b.val().get_bits::<8>(7).all();
        self.classified.d.next.b.has_fraction = self.b.val().get_bits::<7>(0).any();

        // Stage 2: add the two low partials, and settle zero, infinity and NaN.
        self.halves.d.next.low =
            bit_cast::<14, 11>(self.partials.q.val().low) + (bit_cast::<14, 11>(self.partials.q.val().middle) << 3);
        self.halves.d.next.high = self.partials.q.val().high;
        self.a_class.next = self.classified.q.val().a;
        self.b_class.next = self.classified.q.val().b;
        self.zero.next = self.a_class.val().zero || self.b_class.val().zero;
        self.head.d.next.exponent = self.classified.q.val().exponent;
        self.head.d.next.negative = self.classified.q.val().negative;
        self.head.d.next.zero = self.zero.val();
        if self.zero.val() {
            self.head.d.next.exponent = 0.into();
        }
        if self.classified.q.val().sparse && self.b_class.val().zero {
            self.head.d.next.special = 0.into();
        } else if (self.a_class.val().extreme && self.a_class.val().has_fraction)
            || (self.b_class.val().extreme && self.b_class.val().has_fraction)
        {
            self.head.d.next.special = 3.into();
        } else if !(self.a_class.val().extreme || self.b_class.val().extreme)
            || (self.zero.val() && self.classified.q.val().sparse)
        {
            self.head.d.next.special = 0.into();
        } else {
            self.head.d.next.special = bits::<2>(0)
                .replace_bit(0, self.zero.val() || !self.classified.q.val().negative)
                .replace_bit(1, self.zero.val() || self.classified.q.val().negative);
        }

        // Stage 3: add the high partial.
        self.term.d.next.magnitude =
            bit_cast::<16, 14>(self.halves.q.val().low) + (bit_cast::<16, 10>(self.halves.q.val().high) << 6);
        self.term.d.next.exponent = self.head.q.val().exponent;
        self.term.d.next.negative = self.head.q.val().negative;
        self.term.d.next.special = self.head.q.val().special;
        if self.head.q.val().zero {
            self.term.d.next.magnitude = 0.into();
        }
        self.next_exponent.next = self.head.q.val().exponent;
        self.product.next = self.term.q.val();
    }
}
