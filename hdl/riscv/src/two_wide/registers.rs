//! The 31 registers.

use nearbank_kit::prelude::*;

use crate::RegisterWrite;

/// Picks one register's value, and counts this cycle's writes. Combinational.
#[derive(LogicBlock, Default)]
struct RegisterRead {
    pub register: Signal<In, Bits<5>>,
    /// From `x1` on.
    pub values: [Signal<In, Bits<32>>; 31],
    pub writing: [Signal<In, RegisterWrite>; 2],
    pub value: Signal<Out, Bits<32>>,
    chosen: Signal<Local, Bits<32>>,
    write: Signal<Local, RegisterWrite>,
    picked: Signal<Local, Bits<32>>,
}

impl Logic for RegisterRead {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.chosen.next = bits::<32>(1) << self.register.val();
        self.picked.next = 0.into();
        for i in 0..31 {
            if self.chosen.val().get_bit(i + 1) {
                self.picked.next = self.picked.val() | self.values[i].val();
            }
        }
        for i in 0..2 {
            self.write.next = self.writing[i].val();
            if self.write.val().valid && self.write.val().register == self.register.val() {
                self.picked.next = self.write.val().value;
            }
        }
        self.value.next = self.picked.val();
    }
}

/// Four combinational reads, which see the two writes of their cycle. The second write wins, and neither may be to `x0`.
#[derive(LogicBlock, Default)]
pub(super) struct RegisterBank {
    pub clock: Signal<In, Clock>,
    pub registers: [Signal<In, Bits<5>>; 4],
    pub values: [Signal<Out, Bits<32>>; 4],
    pub writing: [Signal<In, RegisterWrite>; 2],
    held: Replicas<DFF<Bits<32>>, 31>,
    reads: Replicas<RegisterRead, 4>,
    write: Signal<Local, RegisterWrite>,
    chosen: Signal<Local, Bits<32>>,
}

impl Logic for RegisterBank {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..31 {
            self.held[i].clock.next = self.clock.val();
            self.held[i].d.next = self.held[i].q.val();
        }
        for lane in 0..2 {
            self.write.next = self.writing[lane].val();
            self.chosen.next = bits::<32>(0).replace_bit(0, self.write.val().valid) << self.write.val().register;
            for i in 0..31 {
                if self.chosen.val().get_bit(i + 1) {
                    self.held[i].d.next = self.write.val().value;
                }
            }
        }
        for port in 0..4 {
            self.reads[port].register.next = self.registers[port].val();
            for i in 0..31 {
                self.reads[port].values[i].next = self.held[i].q.val();
            }
            for lane in 0..2 {
                self.reads[port].writing[lane].next = self.writing[lane].val();
            }
            self.values[port].next = self.reads[port].value.val();
        }
    }
}
