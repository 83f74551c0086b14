//! The stage Read: the registers, forwarding and constants.

use super::RegisterWrite;
use super::decode::{Immediate, Op};
use nearbank_kit::prelude::*;

record! {
    /// What Execute starts from.
    pub(super) struct Operands {
        first: Bits<32>,
        second: Bits<32>,
        /// These add up to the address of a load, store, branch or jump.
        base: Bits<32>,
        offset: Bits<32>,
        op: Op,
    }
}

/// A copy of the registers with one read port. `value` follows `register` by one cycle, and counts
/// the results that are then in Commit or beyond.
#[derive(LogicBlock, Default)]
struct RegisterPort {
    pub clock: Signal<In, Clock>,
    pub register: Signal<In, Bits<5>>,
    /// The instruction in Execute.
    pub executing: Signal<In, Op>,
    pub committing: Signal<In, RegisterWrite>,
    pub writing: Signal<In, RegisterWrite>,
    pub value: Signal<Out, Bits<32>>,
    registers: Memory<Bits<32>, 5>,
    written: DFF<Bits<32>>,
    from_commit: DFF<bool>,
    from_write: DFF<bool>,
    from_written: DFF<bool>,
}

impl Logic for RegisterPort {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, registers, written, from_commit, from_write, from_written);
        self.registers.read_address.next = self.register.val();
        self.registers.write.next = self.writing.val().valid;
        self.registers.write_address.next = self.writing.val().register;
        self.registers.write_data.next = self.writing.val().value;
        self.written.d.next = self.writing.val().value;

        self.from_commit.d.next = self.executing.val().valid
            && self.executing.val().control.writes
            && self.executing.val().word.get_bits::<5>(7) == self.register.val();
        self.from_write.d.next = self.committing.val().valid && self.committing.val().register == self.register.val();
        self.from_written.d.next = self.writing.val().valid && self.writing.val().register == self.register.val();

        self.value.next = self.registers.read_data.val();
        if self.from_commit.q.val() {
            self.value.next = self.committing.val().value;
        } else if self.from_write.q.val() {
            self.value.next = self.writing.val().value;
        } else if self.from_written.q.val() {
            self.value.next = self.written.q.val();
        }
    }
}

/// Gathers an instruction's constant and extends its sign. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct ImmediateField {
    pub clock: Signal<In, Clock>,
    pub word: Signal<In, Bits<32>>,
    pub format: Signal<In, Immediate>,
    pub value: Signal<Out, Bits<32>>,
    gathered: DFF<Bits<32>>,
    sign: Signal<Local, Bits<32>>,
}

impl Logic for ImmediateField {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, gathered);
        self.sign.next = 0.into();
        if self.word.val().get_bit(31) {
            self.sign.next = !bits::<32>(0);
        }
        match self.format.val() {
            Immediate::Store => {
                self.gathered.d.next =
                    (self.sign.val() << 12) | ((self.word.val() >> 25) << 5) | ((self.word.val() >> 7) & 0x1f);
            }
            Immediate::Branch => {
                self.gathered.d.next = (self.sign.val() << 12)
                    | ((self.word.val() << 4) & 0x800)
                    | ((self.word.val() >> 20) & 0x7e0)
                    | ((self.word.val() >> 7) & 0x1e);
            }
            Immediate::Upper => {
                self.gathered.d.next = (self.word.val() >> 12) << 12;
            }
            Immediate::Jump => {
                self.gathered.d.next = (self.sign.val() << 20)
                    | (self.word.val() & 0xff000)
                    | ((self.word.val() >> 9) & 0x800)
                    | ((self.word.val() >> 20) & 0x7fe);
            }
            _ => {
                self.gathered.d.next = (self.sign.val() << 12) | (self.word.val() >> 20);
            }
        }
        self.value.next = self.gathered.q.val();
    }
}

/// Chooses an instruction's operands. Latency 2 from `issued` to `operands`, with no stalls. `flush` drops it.
#[derive(LogicBlock, Default)]
pub(super) struct OperandRead {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    pub issued: Signal<In, Op>,
    pub committing: Signal<In, RegisterWrite>,
    pub writing: Signal<In, RegisterWrite>,
    pub operands: Signal<Out, Operands>,
    ports: Replicas<RegisterPort, 2>,
    immediate: ImmediateField,
    reading: DFF<Op>,
    chosen: DFF<Operands>,
    pc: Signal<Local, Bits<32>>,
}

impl Logic for OperandRead {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, immediate, reading, chosen);
        for i in 0..2 {
            self.ports[i].clock.next = self.clock.val();
            self.ports[i].register.next = self.issued.val().word.get_bits::<5>(15 + 5 * i);
            self.ports[i].executing.next = self.chosen.q.val().op;
            self.ports[i].committing.next = self.committing.val();
            self.ports[i].writing.next = self.writing.val();
        }
        self.immediate.word.next = self.issued.val().word;
        self.immediate.format.next = self.issued.val().control.immediate;
        self.reading.d.next = self.issued.val();

        self.pc.next = bit_cast::<32, 15>(self.reading.q.val().pc) << 2;
        self.chosen.d.next.op = self.reading.q.val();
        self.chosen.d.next.op.valid = self.reading.q.val().valid && !self.flush.val();
        self.chosen.d.next.first = 0.into();
        if self.reading.q.val().control.from_pc {
            self.chosen.d.next.first = self.pc.val();
        } else if self.reading.q.val().control.reads_first {
            self.chosen.d.next.first = self.ports[0].value.val();
        }
        self.chosen.d.next.second = self.immediate.value.val();
        if self.reading.q.val().control.reads_second {
            self.chosen.d.next.second = self.ports[1].value.val();
        } else if self.reading.q.val().control.jump {
            self.chosen.d.next.second = 4.into();
        }
        self.chosen.d.next.base = self.pc.val();
        if self.reading.q.val().control.reads_first && !self.reading.q.val().control.branch {
            self.chosen.d.next.base = self.ports[0].value.val();
        }
        self.chosen.d.next.offset = self.immediate.value.val();
        self.operands.next = self.chosen.q.val();
    }
}
