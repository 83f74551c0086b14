//! Decodes an instruction on its way into the queue.

use nearbank_kit::prelude::*;

use crate::decode::{Control, control};

/// Looks up a word's [`Control`]. Here `writes` also holds for loads, products and quotients. Combinational.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct ControlLookup {
    pub word: Signal<In, Bits<32>>,
    pub control: Signal<Out, Control>,
    #[default((0..256).map(|index| control(index & 31, index >> 5)).into())]
    controls: ROM<Control, 8>,
    variant: Signal<Local, Bits<7>>,
    listed: Signal<Local, Control>,
    #[default(zero())]
    illegal: Constant<Control>,
}

impl Logic for ControlLookup {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.variant.next = self.word.val().get_bits::<7>(25);
        self.controls.address.next = bit_cast::<8, 5>(self.word.val().get_bits::<5>(2))
            | (bit_cast::<8, 3>(self.word.val().get_bits::<3>(12)) << 5);
        self.listed.next = self.controls.data.val();

        self.control.next = self.listed.val();
        self.control.next.writes =
            (self.listed.val().writes || self.listed.val().load) && self.word.val().get_bits::<5>(7).any();
        self.control.next.subtract = self.listed.val().has_alternate && self.word.val().get_bit(30);
        if self.listed.val().has_variant && self.listed.val().reads_second && self.variant.val() == 1 {
            self.control.next.multiply = !self.word.val().get_bit(14);
            self.control.next.divide = self.word.val().get_bit(14);
        } else if self.listed.val().has_variant && self.variant.val().any() {
            self.control.next.legal = self.listed.val().has_alternate && self.variant.val() == 32;
        }
        if !self.word.val().get_bits::<2>(0).all() {
            self.control.next = self.illegal.val();
        }
    }
}
