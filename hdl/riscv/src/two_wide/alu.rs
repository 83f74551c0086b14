//! Sums, logic, shifts and comparisons.

use nearbank_kit::prelude::*;

use crate::decode::Op;

/// An instruction's result, unless it comes from a unit, and whether a branch's condition holds. Combinational.
#[derive(LogicBlock, Default)]
pub(super) struct Alu {
    pub op: Signal<In, Op>,
    pub a: Signal<In, Bits<32>>,
    pub b: Signal<In, Bits<32>>,
    pub result: Signal<Out, Bits<32>>,
    pub holds: Signal<Out, bool>,
    function: Signal<Local, Bits<3>>,
    distance: Signal<Local, Bits<5>>,
    is_unsigned: Signal<Local, bool>,
    less: Signal<Local, bool>,
    fill: Signal<Local, Bits<32>>,
}

impl Logic for Alu {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.function.next = self.op.val().word.get_bits::<3>(12);
        self.is_unsigned.next = self.function.val().get_bit(0);
        if self.op.val().control.branch {
            self.is_unsigned.next = self.function.val().get_bit(1);
        }
        self.less.next = (self.a.val() < self.b.val())
            ^ (!self.is_unsigned.val() && (self.a.val().get_bit(31) ^ self.b.val().get_bit(31)));
        self.holds.next = (self.a.val() == self.b.val()) ^ self.function.val().get_bit(0);
        if self.function.val().get_bit(2) {
            self.holds.next = self.less.val() ^ self.function.val().get_bit(0);
        }

        self.distance.next = self.b.val().get_bits::<5>(0);
        self.fill.next = 0.into();
        if self.op.val().word.get_bit(30) && self.a.val().get_bit(31) {
            self.fill.next = !(bits::<32>(0xffff_ffff_u64) >> self.distance.val());
        }

        self.result.next = self.a.val() + self.b.val();
        if self.op.val().control.shift {
            self.result.next = self.a.val() << self.distance.val();
            if self.function.val().get_bit(2) {
                self.result.next = (self.a.val() >> self.distance.val()) | self.fill.val();
            }
        } else if self.op.val().control.logic {
            self.result.next = self.a.val() ^ self.b.val();
            if self.function.val().get_bit(0) {
                self.result.next = self.a.val() & self.b.val();
            } else if self.function.val().get_bit(1) {
                self.result.next = self.a.val() | self.b.val();
            }
        } else if self.op.val().control.compare {
            self.result.next = bits::<32>(0).replace_bit(0, self.less.val());
        } else if self.op.val().control.subtract {
            self.result.next = self.a.val() - self.b.val();
        }
    }
}
