//! The stage Execute: sums, logic, comparisons, addresses, and shifts by a multiple of four.

use super::decode::Op;
use super::operands::Operands;
use nearbank_kit::prelude::*;

record! {
    /// What Commit starts from.
    pub(super) struct Computed {
        /// The sum or the logic result.
        quick: Bits<32>,
        address: Bits<32>,
        first: Bits<32>,
        second: Bits<32>,
        shifted_left: Bits<32>,
        shifted_right: Bits<32>,
        /// One-hot for a shift in that direction, and otherwise zero: the distance still to go.
        further_left: Bits<4>,
        further_right: Bits<4>,
        /// The result is `quick`.
        is_quick: bool,
        /// What a right shift brings in.
        fill: bool,
        /// As unsigned numbers, and whether the signs overturn that.
        below: bool,
        overturned: bool,
        equal: bool,
        /// The instruction's `funct3`.
        function: Bits<3>,
        op: Op,
    }
}

/// Works out every kind of result at once, and leaves the choice to Commit. Latency 1. `flush` drops it.
#[derive(LogicBlock, Default)]
pub(super) struct Execute {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    pub operands: Signal<In, Operands>,
    pub computed: Signal<Out, Computed>,
    /// All but `quick`, which is in one of the next three.
    held: DFF<Computed>,
    sum: DFF<Bits<32>>,
    difference: DFF<Bits<32>>,
    bitwise: DFF<Bits<32>>,
    op: Signal<Local, Op>,
    a: Signal<Local, Bits<32>>,
    b: Signal<Local, Bits<32>>,
    function: Signal<Local, Bits<3>>,
    distance: Signal<Local, Bits<5>>,
    fill: Signal<Local, bool>,
    is_unsigned: Signal<Local, bool>,
}

impl Logic for Execute {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held, sum, difference, bitwise);
        self.op.next = self.operands.val().op;
        self.a.next = self.operands.val().first;
        self.b.next = self.operands.val().second;
        self.function.next = self.op.val().word.get_bits::<3>(12);
        self.held.d.next.op = self.op.val();
        self.held.d.next.op.valid = self.op.val().valid && !self.flush.val();
        self.held.d.next.function = self.function.val();
        self.held.d.next.first = self.a.val();
        self.held.d.next.second = self.b.val();
        self.held.d.next.address = self.operands.val().base + self.operands.val().offset;

        // Only a register follows a carry chain, and it is cleared if its result is not wanted.
        self.sum.d.next = self.a.val() + self.b.val();
        if self.op.val().control.subtract || self.op.val().control.logic {
            self.sum.d.next = 0.into();
        }
        self.difference.d.next = 0.into();
        self.bitwise.d.next = 0.into();
        if self.op.val().control.subtract {
            self.difference.d.next = self.a.val() - self.b.val();
        } else if self.op.val().control.logic {
            self.bitwise.d.next = self.a.val() ^ self.b.val();
            if self.function.val().get_bit(0) {
                self.bitwise.d.next = self.a.val() & self.b.val();
            } else if self.function.val().get_bit(1) {
                self.bitwise.d.next = self.a.val() | self.b.val();
            }
        }
        self.held.d.next.quick = 0.into();

        self.distance.next = self.b.val().get_bits::<5>(0) & 0x1c;
        self.fill.next = self.op.val().word.get_bit(30) && self.a.val().get_bit(31);
        self.held.d.next.fill = self.fill.val();
        self.held.d.next.shifted_left = self.a.val() << self.distance.val();
        self.held.d.next.shifted_right = self.a.val() >> self.distance.val();
        if self.fill.val() {
            self.held.d.next.shifted_right =
                (self.a.val() >> self.distance.val()) | !(bits::<32>(0xffff_ffff_u64) >> self.distance.val());
        }

        self.held.d.next.further_left = 0.into();
        self.held.d.next.further_right = 0.into();
        if self.op.val().control.shift && self.function.val().get_bit(2) {
            self.held.d.next.further_right = bits::<4>(1) << self.b.val().get_bits::<2>(0);
        } else if self.op.val().control.shift {
            self.held.d.next.further_left = bits::<4>(1) << self.b.val().get_bits::<2>(0);
        }
        self.held.d.next.is_quick = !self.op.val().control.shift && !self.op.val().control.compare;

        self.is_unsigned.next = self.function.val().get_bit(0);
        if self.op.val().control.branch {
            self.is_unsigned.next = self.function.val().get_bit(1);
        }
        self.held.d.next.below = self.a.val() < self.b.val();
        self.held.d.next.overturned = !self.is_unsigned.val() && (self.a.val().get_bit(31) ^ self.b.val().get_bit(31));
        self.held.d.next.equal = self.a.val() == self.b.val();
        self.computed.next = self.held.q.val();
        self.computed.next.quick = self.sum.q.val() | self.difference.q.val() | self.bitwise.q.val();
    }
}
