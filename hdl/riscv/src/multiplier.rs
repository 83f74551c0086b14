//! `MUL`, `MULH`, `MULHSU` and `MULHU`, with one addition in each stage.

use super::commit::Answer;
use nearbank_kit::prelude::*;

/// 16 by 16 bits, unsigned. Latency 4.
#[derive(LogicBlock, Default)]
struct HalfProduct {
    pub clock: Signal<In, Clock>,
    pub a: Signal<In, Bits<16>>,
    pub b: Signal<In, Bits<16>>,
    pub product: Signal<Out, Bits<32>>,
    /// `a` times two, four, eight and all sixteen bits of `b`.
    by_two: Replicas<DFF<Bits<18>>, 8>,
    by_four: Replicas<DFF<Bits<20>>, 4>,
    by_eight: Replicas<DFF<Bits<24>>, 2>,
    whole: DFF<Bits<32>>,
    digit: Signal<Local, Bits<2>>,
    low: Signal<Local, Bits<18>>,
    high: Signal<Local, Bits<18>>,
    wider_low: Signal<Local, Bits<20>>,
    wider_high: Signal<Local, Bits<20>>,
}

impl Logic for HalfProduct {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, whole);
        for i in 0..8 {
            self.digit.next = self.b.val().get_bits::<2>(2 * i);
            self.by_two[i].clock.next = self.clock.val();
            self.by_two[i].d.next = bit_cast::<18, 32>(self.a.val() * bit_cast::<16, 2>(self.digit.val()));
        }
        for i in 0..4 {
            self.low.next = self.by_two[2 * i].q.val();
            self.high.next = self.by_two[2 * i + 1].q.val();
            self.by_four[i].clock.next = self.clock.val();
            self.by_four[i].d.next = bit_cast::<20, 18>(self.low.val()) + (bit_cast::<20, 18>(self.high.val()) << 2);
        }
        for i in 0..2 {
            self.wider_low.next = self.by_four[2 * i].q.val();
            self.wider_high.next = self.by_four[2 * i + 1].q.val();
            self.by_eight[i].clock.next = self.clock.val();
            self.by_eight[i].d.next =
                bit_cast::<24, 20>(self.wider_low.val()) + (bit_cast::<24, 20>(self.wider_high.val()) << 4);
        }
        self.whole.d.next =
            bit_cast::<32, 24>(self.by_eight[0].q.val()) + (bit_cast::<32, 24>(self.by_eight[1].q.val()) << 8);
        self.product.next = self.whole.q.val();
    }
}

/// One product at a time. Latency 8 from `start` to `answer`. `function` is the low two bits of `funct3`.
#[derive(LogicBlock, Default)]
pub(super) struct IntegerMultiplier {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// Takes the operands. It comes with every `start`, and is known sooner.
    pub offered: Signal<In, bool>,
    pub start: Signal<In, bool>,
    pub function: Signal<In, Bits<2>>,
    pub a: Signal<In, Bits<32>>,
    pub b: Signal<In, Bits<32>>,
    pub answer: Signal<Out, Answer>,
    in_flight: ControlDelay<bool, 7>,
    /// These hold while the stages below settle, so none of those needs a delay line.
    held_a: DFF<Bits<32>>,
    held_b: DFF<Bits<32>>,
    held_function: DFF<Bits<2>>,
    /// Low by low, low by high, high by low, high by high.
    halves: Replicas<HalfProduct, 4>,
    /// A negative operand, read as unsigned, adds the other one to the high word.
    excess_of_a: DFF<Bits<32>>,
    excess_of_b: DFF<Bits<32>>,
    excess: DFF<Bits<32>>,
    middle: DFF<Bits<32>>,
    top: DFF<Bits<32>>,
    full_middle: DFF<Bits<32>>,
    carried_top: DFF<Bits<32>>,
    finished: DFF<Answer>,
}

impl Logic for IntegerMultiplier {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, in_flight, excess_of_a, excess_of_b, excess, middle, top);
        clock!(self, clock, full_middle, carried_top, finished);
        dff_setup!(self, clock, held_a, held_b, held_function);
        self.in_flight.reset.next = self.reset.val();
        self.in_flight.d.next = self.start.val();
        if self.offered.val() {
            self.held_a.d.next = self.a.val();
            self.held_b.d.next = self.b.val();
            self.held_function.d.next = self.function.val();
        }

        // Stages 2 to 5.
        for i in 0..2 {
            for j in 0..2 {
                self.halves[2 * i + j].clock.next = self.clock.val();
                self.halves[2 * i + j].a.next = self.held_a.q.val().get_bits::<16>(16 * i);
                self.halves[2 * i + j].b.next = self.held_b.q.val().get_bits::<16>(16 * j);
            }
        }
        self.excess_of_a.d.next = 0.into();
        if self.held_a.q.val().get_bit(31) && !self.held_function.q.val().all() {
            self.excess_of_a.d.next = self.held_b.q.val();
        }
        self.excess_of_b.d.next = 0.into();
        if self.held_b.q.val().get_bit(31) && self.held_function.q.val() == 1 {
            self.excess_of_b.d.next = self.held_a.q.val();
        }
        self.excess.d.next = self.excess_of_a.q.val() + self.excess_of_b.q.val();

        // Stages 6 to 8. Neither middle sum can overflow.
        self.middle.d.next = self.halves[1].product.val() + (self.halves[0].product.val() >> 16);
        self.top.d.next = self.halves[3].product.val() - self.excess.q.val();
        self.full_middle.d.next = self.halves[2].product.val() + (self.middle.q.val() & 0xffff);
        self.carried_top.d.next = self.top.q.val() + (self.middle.q.val() >> 16);
        self.finished.d.next.valid = self.in_flight.q.val();
        self.finished.d.next.value = (self.full_middle.q.val() << 16) | (self.halves[0].product.val() & 0xffff);
        if self.held_function.q.val().any() {
            self.finished.d.next.value = self.carried_top.q.val() + (self.full_middle.q.val() >> 16);
        }
        if !self.in_flight.q.val() || self.reset.val() {
            self.finished.d.next.valid = false;
            self.finished.d.next.value = 0.into();
        }
        self.answer.next = self.finished.q.val();
    }
}
