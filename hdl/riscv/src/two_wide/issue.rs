//! The stage Issue, the only place where an instruction waits.
//!
//! An address needs its register at the start of Execute, a product at that of Memory, and all else at that of Commit.
//! A result is there after Execute if its operands were there before it, after Memory for a load, and otherwise after Commit.

use nearbank_kit::prelude::*;

use super::fetch::{Predicted, Prediction};
use super::registers::RegisterBank;
use crate::RegisterWrite;
use crate::decode::Op;

/// The places whose results are not yet in the registers, youngest first: the first of the pair that issues, and then
/// both lanes of Execute, Memory and Commit.
const PLACES: usize = 7;

record! {
    /// An instruction in a lane.
    pub(super) struct Issued {
        first: Bits<32>,
        second: Bits<32>,
        op: Op,
        prediction: Prediction,
        /// One-hot, if an earlier instruction has yet to write the operand: that one's place.
        first_from: Bits<PLACES>,
        second_from: Bits<PLACES>,
    }
}

record! {
    /// The register that the instruction in some place writes.
    struct Pending {
        valid: bool,
        register: Bits<5>,
        /// A bit for each of Execute, Memory and Commit that an instruction which issues now starts before it is known.
        absent: Bits<3>,
    }
}

/// Finds the youngest writer of a register. Combinational.
#[derive(LogicBlock, Default)]
struct WriterSearch {
    pub register: Signal<In, Bits<5>>,
    pub pending: [Signal<In, Pending>; PLACES],
    pub place: Signal<Out, Bits<PLACES>>,
    pub absent: Signal<Out, Bits<3>>,
    writer: Signal<Local, Pending>,
}

impl Logic for WriterSearch {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.place.next = 0.into();
        self.absent.next = 0.into();
        for i in 0..PLACES {
            self.writer.next = self.pending[6 - i].val();
            if self.writer.val().valid && self.writer.val().register == self.register.val() {
                self.place.next = bits::<PLACES>(0).replace_bit(6 - i, true);
                self.absent.next = self.writer.val().absent;
            }
        }
    }
}

/// Tells whether one instruction's operands will come in time, from where, and when its own result will. Combinational.
#[derive(LogicBlock, Default)]
struct OperandCheck {
    pub op: Signal<In, Op>,
    pub pending: [Signal<In, Pending>; PLACES],
    pub hold_accesses: Signal<In, bool>,
    /// Zero for an operand that is no register.
    pub registers: [Signal<Out, Bits<5>>; 2],
    pub places: [Signal<Out, Bits<PLACES>>; 2],
    pub ready: Signal<Out, bool>,
    pub writes: Signal<Out, Pending>,
    searches: Replicas<WriterSearch, 2>,
    read: [Signal<Local, Bits<5>>; 2],
    absent: Signal<Local, Bits<3>>,
    is_access: Signal<Local, bool>,
}

impl Logic for OperandCheck {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.read[0].next = 0.into();
        if self.op.val().control.reads_first {
            self.read[0].next = self.op.val().word.get_bits::<5>(15);
        }
        self.read[1].next = 0.into();
        if self.op.val().control.reads_second {
            self.read[1].next = self.op.val().word.get_bits::<5>(20);
        }
        for i in 0..2 {
            self.searches[i].register.next = self.read[i].val();
            for place in 0..PLACES {
                self.searches[i].pending[place].next = self.pending[place].val();
            }
            self.registers[i].next = self.read[i].val();
            self.places[i].next = self.searches[i].place.val();
        }

        self.absent.next = self.searches[0].absent.val() | self.searches[1].absent.val();
        self.is_access.next = self.op.val().control.load || self.op.val().control.store;
        self.ready.next = self.op.val().valid
            && !(self.absent.val().get_bit(2)
                || (self.op.val().control.multiply && self.absent.val().get_bit(1))
                || ((self.is_access.val() || self.op.val().control.jump) && self.searches[0].absent.val().get_bit(0))
                || (self.is_access.val() && self.hold_accesses.val()));

        self.writes.next.valid = self.op.val().control.writes;
        self.writes.next.register = self.op.val().word.get_bits::<5>(7);
        self.writes.next.absent = 1.into();
        if self.op.val().control.load {
            self.writes.next.absent = 3.into();
        } else if self.op.val().control.multiply || self.op.val().control.divide || self.absent.val().get_bit(0) {
            self.writes.next.absent = 7.into();
        }
    }
}

/// Lets the two oldest instructions go, in order, with their registers' values. `issued` and `taken` follow `oldest` in
/// the same cycle. A pair has at most one load or store, and one product or quotient.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct PairIssue {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    /// Issue nothing; or no load or store.
    pub hold: Signal<In, bool>,
    pub hold_accesses: Signal<In, bool>,
    pub oldest: [Signal<In, Predicted>; 2],
    pub taken: [Signal<Out, bool>; 2],
    pub issued: [Signal<Out, Issued>; 2],
    pub writing: [Signal<In, RegisterWrite>; 2],
    registers: RegisterBank,
    checks: Replicas<OperandCheck, 2>,
    /// The places after the first.
    in_flight: Replicas<DFF<Pending>, 6>,
    candidate: Signal<Local, Predicted>,
    leaving: Signal<Local, Issued>,
    goes: Signal<Local, bool>,
    accesses: Signal<Local, bool>,
    multiplies: Signal<Local, bool>,
    access_taken: Signal<Local, bool>,
    multiplier_taken: Signal<Local, bool>,
    entering: [Signal<Local, Pending>; 6],
    moved: Signal<Local, Pending>,
    #[default(zero())]
    nothing: Constant<Pending>,
}

impl Logic for PairIssue {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, registers);
        self.checks[0].pending[0].next = self.nothing.val();
        self.checks[1].pending[0].next = self.checks[0].writes.val();
        self.goes.next = !self.flush.val() && !self.hold.val();
        self.access_taken.next = false;
        self.multiplier_taken.next = false;
        for lane in 0..2 {
            self.candidate.next = self.oldest[lane].val();
            self.checks[lane].op.next = self.candidate.val().op;
            self.checks[lane].hold_accesses.next = self.hold_accesses.val();
            for place in 0..6 {
                self.checks[lane].pending[place + 1].next = self.in_flight[place].q.val();
            }
            for i in 0..2 {
                self.registers.registers[2 * lane + i].next = self.checks[lane].registers[i].val();
            }
            self.registers.writing[lane].next = self.writing[lane].val();

            self.accesses.next = self.candidate.val().op.control.load || self.candidate.val().op.control.store;
            self.multiplies.next = self.candidate.val().op.control.multiply || self.candidate.val().op.control.divide;
            self.goes.next = self.goes.val()
                && self.checks[lane].ready.val()
                && !(self.accesses.val() && self.access_taken.val())
                && !(self.multiplies.val() && self.multiplier_taken.val());
            self.access_taken.next = self.accesses.val();
            self.multiplier_taken.next = self.multiplies.val();

            self.leaving.next.first = self.registers.values[2 * lane].val();
            self.leaving.next.second = self.registers.values[2 * lane + 1].val();
            self.leaving.next.op = self.candidate.val().op;
            self.leaving.next.op.valid = self.goes.val();
            self.leaving.next.prediction = self.candidate.val().prediction;
            self.leaving.next.first_from = self.checks[lane].places[0].val();
            self.leaving.next.second_from = self.checks[lane].places[1].val();
            self.issued[lane].next = self.leaving.val();
            self.taken[lane].next = self.goes.val();

            self.moved.next = self.checks[lane].writes.val();
            self.moved.next.valid = self.moved.val().valid && self.goes.val();
            self.entering[1 - lane].next = self.moved.val();
        }

        for place in 0..4 {
            self.entering[place + 2].next = self.in_flight[place].q.val();
        }
        for place in 0..6 {
            self.moved.next = self.entering[place].val();
            self.moved.next.valid = self.moved.val().valid && !self.flush.val();
            self.moved.next.absent = self.moved.val().absent >> 1;
            self.in_flight[place].clock.next = self.clock.val();
            self.in_flight[place].d.next = self.moved.val();
        }
    }
}
