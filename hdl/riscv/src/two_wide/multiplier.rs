//! `MUL`, `MULH`, `MULHSU` and `MULHU`, one in every cycle.

use nearbank_kit::prelude::*;

use super::issue::Issued;

/// Multiplies the operands' halves in Memory, and adds them up in Commit: `product` follows `accessing` by one cycle.
#[derive(LogicBlock, Default)]
pub(super) struct PipelinedMultiplier {
    pub clock: Signal<In, Clock>,
    pub accessing: Signal<In, Issued>,
    pub product: Signal<Out, Bits<32>>,
    low_by_low: DFF<Bits<32>>,
    low_by_high: DFF<Bits<32>>,
    high_by_low: DFF<Bits<32>>,
    high_by_high: DFF<Bits<32>>,
    /// A negative operand, read as unsigned, adds the other one to the high word.
    excess: DFF<Bits<32>>,
    wants_high: DFF<bool>,
    word: Signal<Local, Bits<32>>,
    function: Signal<Local, Bits<2>>,
    a: Signal<Local, Bits<32>>,
    b: Signal<Local, Bits<32>>,
    excess_of_a: Signal<Local, Bits<32>>,
    excess_of_b: Signal<Local, Bits<32>>,
    /// Bits 16 to 31 of the product, and their carry.
    middle: Signal<Local, Bits<32>>,
}

impl Logic for PipelinedMultiplier {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, low_by_low, low_by_high, high_by_low, high_by_high, excess, wants_high);
        self.word.next = self.accessing.val().op.word;
        self.function.next = self.word.val().get_bits::<2>(12);
        self.a.next = self.accessing.val().first;
        self.b.next = self.accessing.val().second;
        self.excess_of_a.next = 0.into();
        if self.a.val().get_bit(31) && !self.function.val().all() {
            self.excess_of_a.next = self.b.val();
        }
        self.excess_of_b.next = 0.into();
        if self.b.val().get_bit(31) && self.function.val() == 1 {
            self.excess_of_b.next = self.a.val();
        }
        if self.accessing.val().op.control.multiply {
            self.low_by_low.d.next = self.a.val().get_bits::<16>(0) * self.b.val().get_bits::<16>(0);
            self.low_by_high.d.next = self.a.val().get_bits::<16>(0) * self.b.val().get_bits::<16>(16);
            self.high_by_low.d.next = self.a.val().get_bits::<16>(16) * self.b.val().get_bits::<16>(0);
            self.high_by_high.d.next = self.a.val().get_bits::<16>(16) * self.b.val().get_bits::<16>(16);
            self.excess.d.next = self.excess_of_a.val() + self.excess_of_b.val();
            self.wants_high.d.next = self.function.val().any();
        }

        self.middle.next =
            (self.low_by_low.q.val() >> 16) + (self.low_by_high.q.val() & 0xffff) + (self.high_by_low.q.val() & 0xffff);
        self.product.next = (self.middle.val() << 16) | (self.low_by_low.q.val() & 0xffff);
        if self.wants_high.q.val() {
            self.product.next = self.high_by_high.q.val() - self.excess.q.val()
                + (self.low_by_high.q.val() >> 16)
                + (self.high_by_low.q.val() >> 16)
                + (self.middle.val() >> 16);
        }
    }
}
