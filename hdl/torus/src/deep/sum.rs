//! The adders of a reduction.

use crate::PORTS;
use nearbank_kit::prelude::*;

/// A significand with a carry above it, and a guard, a round and a sticky bit below.
const TOTAL_BITS: usize = 28;
/// They shift by 16, 8, 4, 2 and 1.
const NORMALISING_STEPS: usize = 5;

record! {
    /// Two words, with the greater magnitude first.
    struct Ranked {
        large: Bits<32>,
        small: Bits<32>,
    }
}

record! {
    /// A sum on its way.
    struct Unrounded {
        magnitude: Bits<32>,
        /// The biased exponent of the carry's place.
        exponent: Bits<9>,
        negative: bool,
        /// `magnitude` will be the result as it stands: an integer, an infinity or NaN.
        verbatim: bool,
    }
}

record! {
    /// What is yet to be added to an [`Unrounded`].
    struct Addend {
        magnitude: Bits<32>,
        /// How far it must first move down.
        distance: Bits<5>,
        subtract: bool,
    }
}

/// Takes two numbers apart. Combinational.
#[derive(LogicBlock, Default)]
struct Dissection {
    pub words: Signal<In, Ranked>,
    pub integers: Signal<In, bool>,
    pub base: Signal<Out, Unrounded>,
    pub addend: Signal<Out, Addend>,
    large_exponent: Signal<Local, Bits<8>>,
    small_exponent: Signal<Local, Bits<8>>,
    gap: Signal<Local, Bits<8>>,
}

impl Logic for Dissection {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.large_exponent.next = self.words.val().large.get_bits::<8>(23);
        self.small_exponent.next = self.words.val().small.get_bits::<8>(23);
        self.base.next.magnitude = (bit_cast::<32, 23>(self.words.val().large.get_bits::<23>(0)) << 3)
            .replace_bit(26, self.large_exponent.val().any());
        self.addend.next.magnitude = (bit_cast::<32, 23>(self.words.val().small.get_bits::<23>(0)) << 3)
            .replace_bit(26, self.small_exponent.val().any());
        // A subnormal number has the scale of the least normal one.
        if !self.large_exponent.val().any() {
            self.large_exponent.next = 1.into();
        }
        if !self.small_exponent.val().any() {
            self.small_exponent.next = 1.into();
        }
        self.gap.next = self.large_exponent.val() - self.small_exponent.val();
        self.addend.next.distance = self.gap.val().get_bits::<5>(0);
        if (self.gap.val() >> 5).any() {
            self.addend.next.distance = 31.into();
        }
        self.addend.next.subtract = (self.words.val().large ^ self.words.val().small).get_bit(31);
        self.base.next.exponent = bit_cast::<9, 8>(self.large_exponent.val()) + 1;
        self.base.next.negative = self.words.val().large.get_bit(31);
        self.base.next.verbatim = self.integers.val() || self.large_exponent.val().all();

        if self.base.val().verbatim {
            self.base.next.magnitude = self.words.val().large;
            self.addend.next.magnitude = 0.into();
            if self.integers.val() {
                self.addend.next.magnitude = self.words.val().small;
            } else if self.words.val().large.get_bits::<23>(0).any()
                || (self.small_exponent.val().all() && self.addend.val().subtract)
            {
                self.base.next.magnitude = bits::<32>(0x7fc0_0000);
            }
            self.addend.next.distance = 0.into();
            self.addend.next.subtract = false;
        }
    }
}

/// Adds two FP32 numbers as IEEE 754 does, to the nearest and ties to even, with subnormals; or two integers.
///
/// Every NaN that it gives is `0x7fc00000`. It takes a pair a cycle, never stalls, and has no reset.
#[derive(LogicBlock, SmartDefault)]
pub struct Summer {
    pub clock: Signal<In, Clock>,
    pub first: Signal<In, Bits<32>>,
    pub second: Signal<In, Bits<32>>,
    /// They are integers.
    pub integers: Signal<In, bool>,
    pub sum: Signal<Out, Bits<32>>,
    /// `integers`, beside its sum.
    pub is_integer: Signal<Out, bool>,
    ranked: DFF<Ranked>,
    ranked_integers: DFF<bool>,
    later_integers: Delay<bool, { Summer::LATENCY - 1 }>,
    dissection: Dissection,
    base: Delay<Unrounded, 2>,
    unaligned: DFF<Addend>,
    aligned: DFF<Addend>,
    total: DFF<Unrounded>,
    steps: Replicas<DFF<Unrounded>, NORMALISING_STEPS>,
    result: DFF<Bits<32>>,
    shifted: Signal<Local, Bits<32>>,
    value: Signal<Local, Unrounded>,
    rounds_up: Signal<Local, bool>,
    packed: Signal<Local, Bits<32>>,
    #[default(std::array::from_fn(|step| constant(16 >> step)))]
    shifts: [Constant<Bits<9>>; NORMALISING_STEPS],
    #[default(std::array::from_fn(|step| bit_set(|bit| bit + (16 >> step) >= TOTAL_BITS)))]
    tops: [Constant<Bits<32>>; NORMALISING_STEPS],
}

impl Summer {
    /// Cycles from a pair to its sum.
    pub const LATENCY: usize = 5 + NORMALISING_STEPS;
}

impl Logic for Summer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ranked, ranked_integers, later_integers, base, unaligned, aligned, total, result);
        self.ranked_integers.d.next = self.integers.val();
        self.later_integers.d.next = self.ranked_integers.q.val();
        self.is_integer.next = self.later_integers.q.val();

        // Stages 1 and 2: rank, and take apart.
        self.ranked.d.next.large = self.first.val();
        self.ranked.d.next.small = self.second.val();
        if self.first.val().get_bits::<31>(0) < self.second.val().get_bits::<31>(0) {
            self.ranked.d.next.large = self.second.val();
            self.ranked.d.next.small = self.first.val();
        }
        self.dissection.words.next = self.ranked.q.val();
        self.dissection.integers.next = self.ranked_integers.q.val();
        self.base.d.next = self.dissection.base.val();
        self.unaligned.d.next = self.dissection.addend.val();

        // Stage 3: align. What falls off the end sets the sticky bit.
        self.shifted.next = self.unaligned.q.val().magnitude >> self.unaligned.q.val().distance;
        self.aligned.d.next = self.unaligned.q.val();
        self.aligned.d.next.magnitude = self.shifted.val();
        if (self.shifted.val() << self.unaligned.q.val().distance) != self.unaligned.q.val().magnitude {
            self.aligned.d.next.magnitude = self.shifted.val() | 1;
        }

        // Stage 4: add. Exact cancellation gives plus zero.
        self.total.d.next = self.base.q.val();
        self.total.d.next.magnitude = self.base.q.val().magnitude + self.aligned.q.val().magnitude;
        if self.aligned.q.val().subtract {
            self.total.d.next.magnitude = self.base.q.val().magnitude - self.aligned.q.val().magnitude;
            self.total.d.next.negative =
                self.base.q.val().negative && self.base.q.val().magnitude != self.aligned.q.val().magnitude;
        }

        // Normalise, but not below the least exponent.
        self.value.next = self.total.q.val();
        for i in 0..NORMALISING_STEPS {
            self.steps[i].clock.next = self.clock.val();
            if !self.value.val().verbatim
                && !(self.value.val().magnitude & self.tops[i].val()).any()
                && self.value.val().exponent > self.shifts[i].val()
            {
                self.value.next.magnitude = self.value.val().magnitude << self.shifts[i].val();
                self.value.next.exponent = self.value.val().exponent - self.shifts[i].val();
            }
            self.steps[i].d.next = self.value.val();
            self.value.next = self.steps[i].q.val();
        }

        // Round. The leading one, if there is one, carries into the exponent.
        self.rounds_up.next = self.value.val().magnitude.get_bit(3) && (self.value.val().magnitude & 0x17).any();
        self.packed.next = ((bit_cast::<32, 9>(self.value.val().exponent) - 1) << 23)
            + (self.value.val().magnitude >> 4)
            + self.rounds_up.val();
        if !self.value.val().magnitude.any() {
            self.packed.next = 0.into();
        } else if self.packed.val() > bits::<32>(0x7f80_0000) {
            self.packed.next = bits::<32>(0x7f80_0000);
        }
        self.result.d.next = self.packed.val().replace_bit(31, self.value.val().negative);
        if self.value.val().verbatim {
            self.result.d.next = self.value.val().magnitude;
        }
        self.sum.next = self.result.q.val();
    }
}

/// Cycles from a [`SumTree`]'s terms to their sum.
pub(super) const TREE_CYCLES: usize = 3 * Summer::LATENCY;

/// Adds a word from each port, always as `((x+ + x-) + (y+ + y-)) + ((z+ + z-) + (node + 0))`. Wiring only.
#[derive(LogicBlock, Default)]
pub(super) struct SumTree {
    pub clock: Signal<In, Clock>,
    pub terms: [Signal<In, Bits<32>>; PORTS],
    pub integers: Signal<In, bool>,
    pub sum: Signal<Out, Bits<32>>,
    /// Adders `2 k + 1` and `2 k + 2` feed adder `k`.
    adders: Replicas<Summer, 7>,
}

impl Logic for SumTree {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        for k in 0..self.adders.len() {
            self.adders[k].clock.next = self.clock.val();
        }
        for k in 0..4 {
            self.adders[3 + k].first.next = self.terms[2 * k].val();
            self.adders[3 + k].second.next = 0.into();
            self.adders[3 + k].integers.next = self.integers.val();
        }
        for k in 0..3 {
            self.adders[3 + k].second.next = self.terms[2 * k + 1].val();
            self.adders[k].first.next = self.adders[2 * k + 1].sum.val();
            self.adders[k].second.next = self.adders[2 * k + 2].sum.val();
            self.adders[k].integers.next = self.adders[2 * k + 1].is_integer.val();
        }
        self.sum.next = self.adders[0].sum.val();
    }
}
