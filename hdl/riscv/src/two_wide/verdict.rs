//! What one instruction in Commit would do.

use nearbank_kit::prelude::*;

use super::alu::Alu;
use super::fetch::{Lesson, Prediction};
use super::issue::Issued;
use crate::commit::Outcome;
use crate::decode::Op;
use crate::{ENTRY_BITS, RETURN_ADDRESS, RegisterWrite};

record! {
    /// What the shared units have for the pair in Commit.
    pub(super) struct UnitReport {
        product: Bits<32>,
        quotient: Bits<32>,
        /// `quotient` is there.
        divided: bool,
        bad_access: bool,
        /// The load or store needs a word that is not in the cache.
        missed: bool,
    }
}

record! {
    /// An instruction's effects, if nothing before it flushes.
    pub(super) struct Verdict {
        write: RegisterWrite,
        outcome: Outcome,
        lesson: Lesson,
        valid: bool,
    }
}

/// Computes an instruction's result, finds its faults and checks its prediction. Combinational.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct CommitCheck {
    pub committing: Signal<In, Issued>,
    pub address: Signal<In, Bits<32>>,
    pub loaded: Signal<In, Bits<32>>,
    pub units: Signal<In, UnitReport>,
    pub verdict: Signal<Out, Verdict>,
    late_alu: Alu,
    op: Signal<Local, Op>,
    predicted: Signal<Local, Prediction>,
    learnt: Signal<Local, Prediction>,
    target: Signal<Local, Bits<ENTRY_BITS>>,
    is_access: Signal<Local, bool>,
    completes: Signal<Local, bool>,
    jumps: Signal<Local, bool>,
    strays: Signal<Local, bool>,
    mispredicted: Signal<Local, bool>,
    #[default(constant(RETURN_ADDRESS as usize))]
    exit: Constant<Bits<32>>,
}

impl Logic for CommitCheck {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.committing.val().op;
        self.late_alu.op.next = self.op.val();
        self.late_alu.a.next = self.committing.val().first;
        self.late_alu.b.next = self.committing.val().second;
        self.is_access.next = self.op.val().control.load || self.op.val().control.store;
        self.completes.next = self.op.val().control.legal
            && !(self.is_access.val() && (self.units.val().bad_access || self.units.val().missed))
            && (self.units.val().divided || !self.op.val().control.divide);
        self.verdict.next.valid = self.op.val().valid;

        self.verdict.next.write.valid = self.completes.val() && self.op.val().control.writes;
        self.verdict.next.write.register = self.op.val().word.get_bits::<5>(7);
        self.verdict.next.write.value = self.late_alu.result.val();
        if self.op.val().control.multiply {
            self.verdict.next.write.value = self.units.val().product;
        } else if self.op.val().control.divide {
            self.verdict.next.write.value = self.units.val().quotient;
        } else if self.op.val().control.load {
            self.verdict.next.write.value = self.loaded.val();
        }

        self.predicted.next = self.committing.val().prediction;
        self.target.next = self.address.val().get_bits::<ENTRY_BITS>(2);
        self.strays.next = (self.address.val() & 0xffff_0002_u64).any();
        self.jumps.next = self.op.val().control.jump || (self.op.val().control.branch && self.late_alu.holds.val());
        self.learnt.next = self.predicted.val();
        if self.jumps.val() {
            self.mispredicted.next = !self.predicted.val().counter.get_bit(1)
                || self.predicted.val().target != self.target.val()
                || self.strays.val();
            self.learnt.next.target = self.target.val();
            if !self.predicted.val().counter.all() {
                self.learnt.next.counter = self.predicted.val().counter + 1;
            }
            self.verdict.next.lesson.valid =
                !self.strays.val() && (self.mispredicted.val() || !self.predicted.val().counter.all());
        } else {
            self.mispredicted.next = self.predicted.val().counter.get_bit(1);
            self.learnt.next.counter = self.predicted.val().counter - 1;
            self.verdict.next.lesson.valid = self.op.val().control.branch && self.predicted.val().counter.any();
        }
        self.verdict.next.lesson.pc = self.op.val().pc;
        self.verdict.next.lesson.prediction = self.learnt.val();

        self.verdict.next.outcome.address = self.address.val();
        self.verdict.next.outcome.pc = self.op.val().pc;
        if self.completes.val() && !self.jumps.val() {
            self.verdict.next.outcome.pc = self.op.val().pc + 1;
        }
        self.verdict.next.outcome.flush = !self.completes.val() || self.mispredicted.val();
        self.verdict.next.outcome.restart = false;
        self.verdict.next.outcome.jumped = self.jumps.val();
        self.verdict.next.outcome.returns = self.address.val().replace_bit(0, false) == self.exit.val();
        self.verdict.next.outcome.strays = self.strays.val();
        self.verdict.next.outcome.illegal = !self.op.val().control.legal;
        self.verdict.next.outcome.bad_access = self.is_access.val() && self.units.val().bad_access;
    }
}
