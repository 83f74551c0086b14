//! One instruction's way through Execute, Memory and Commit.

use nearbank_kit::prelude::*;

use super::alu::Alu;
use super::issue::Issued;
use super::verdict::{CommitCheck, UnitReport, Verdict};
use crate::operands::ImmediateField;

/// Both lanes' results in Memory, Commit and Write, youngest first.
const RESULTS: usize = 6;

/// Gives an operand the latest value of its writer. That is right by the stage that needs it. Combinational.
#[derive(LogicBlock, Default)]
struct OperandBypass {
    pub held: Signal<In, Bits<32>>,
    /// One-hot, or zero to keep `held`.
    pub chosen: Signal<In, Bits<RESULTS>>,
    pub results: [Signal<In, Bits<32>>; RESULTS],
    pub value: Signal<Out, Bits<32>>,
    picked: Signal<Local, Bits<32>>,
}

impl Logic for OperandBypass {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.picked.next = self.held.val();
        if self.chosen.val().any() {
            self.picked.next = 0.into();
        }
        for i in 0..RESULTS {
            if self.chosen.val().get_bit(i) {
                self.picked.next = self.picked.val() | self.results[i].val();
            }
        }
        self.value.next = self.picked.val();
    }
}

/// Brings both operands up to date at the start of a stage, and moves their writers' places on for the next. Combinational.
#[derive(LogicBlock, Default)]
struct StageBypass {
    pub held: Signal<In, Issued>,
    pub results: [Signal<In, Bits<32>>; RESULTS],
    pub fresh: Signal<Out, Issued>,
    operands: Replicas<OperandBypass, 2>,
}

impl Logic for StageBypass {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.operands[0].held.next = self.held.val().first;
        self.operands[0].chosen.next = self.held.val().first_from.get_bits::<RESULTS>(1);
        self.operands[1].held.next = self.held.val().second;
        self.operands[1].chosen.next = self.held.val().second_from.get_bits::<RESULTS>(1);
        for i in 0..RESULTS {
            self.operands[0].results[i].next = self.results[i].val();
            self.operands[1].results[i].next = self.results[i].val();
        }
        self.fresh.next = self.held.val();
        self.fresh.next.first = self.operands[0].value.val();
        self.fresh.next.second = self.operands[1].value.val();
        self.fresh.next.first_from = self.held.val().first_from << 2;
        self.fresh.next.second_from = self.held.val().second_from << 2;
    }
}

/// Three stages that never stall, with an ALU in the first and another in the last. `flush` empties them.
///
/// The early ALU's result is only forwarded. The late one computes the result that is kept, from operands that may have
/// come meanwhile, so an instruction can issue beside the load that feeds it.
#[derive(LogicBlock, Default)]
pub(super) struct IssueLane {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    pub issued: Signal<In, Issued>,
    pub results: [Signal<In, Bits<32>>; RESULTS],
    /// The instruction in Execute, and its address or target.
    pub executing: Signal<Out, Issued>,
    pub address: Signal<Out, Bits<32>>,
    /// The instruction in Memory, its result so far, and what it loads.
    pub accessing: Signal<Out, Issued>,
    pub in_memory: Signal<Out, Bits<32>>,
    pub loaded: Signal<In, Bits<32>>,
    /// The instruction in Commit, its result so far, and what becomes of it.
    pub committing: Signal<Out, Issued>,
    pub in_commit: Signal<Out, Bits<32>>,
    pub units: Signal<In, UnitReport>,
    pub verdict: Signal<Out, Verdict>,
    immediate: ImmediateField,
    execute: DFF<Issued>,
    memory: DFF<Issued>,
    commit: DFF<Issued>,
    early_result: DFF<Bits<32>>,
    memory_result: DFF<Bits<32>>,
    target: Delay<Bits<32>, 2>,
    bypasses: Replicas<StageBypass, 3>,
    early_alu: Alu,
    check: CommitCheck,
    prepared: Signal<Local, Issued>,
    current: Signal<Local, Issued>,
    pc: Signal<Local, Bits<32>>,
    base: Signal<Local, Bits<32>>,
    sum: Signal<Local, Bits<32>>,
}

impl Logic for IssueLane {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, immediate, execute, memory, commit, early_result, memory_result, target);
        for stage in 0..3 {
            for i in 0..RESULTS {
                self.bypasses[stage].results[i].next = self.results[i].val();
            }
        }
        self.immediate.word.next = self.issued.val().op.word;
        self.immediate.format.next = self.issued.val().op.control.immediate;
        self.execute.d.next = self.issued.val();

        // Execute.
        self.prepared.next = self.execute.q.val();
        if self.prepared.val().op.control.jump {
            self.prepared.next.second = 4.into();
        } else if !self.prepared.val().op.control.reads_second {
            self.prepared.next.second = self.immediate.value.val();
        }
        self.bypasses[0].held.next = self.prepared.val();
        self.current.next = self.bypasses[0].fresh.val();
        self.pc.next = bit_cast::<32, 15>(self.current.val().op.pc) << 2;
        self.base.next = self.pc.val();
        if self.current.val().op.control.reads_first && !self.current.val().op.control.branch {
            self.base.next = self.current.val().first;
        }
        self.sum.next = self.base.val() + self.immediate.value.val();
        if self.current.val().op.control.from_pc {
            self.current.next.first = self.pc.val();
            self.current.next.first_from = 0.into();
        }
        self.early_alu.op.next = self.current.val().op;
        self.early_alu.a.next = self.current.val().first;
        self.early_alu.b.next = self.current.val().second;
        self.executing.next = self.current.val();
        self.address.next = self.sum.val();
        self.target.d.next = self.sum.val();
        self.early_result.d.next = self.early_alu.result.val();
        self.memory.d.next = self.current.val();
        self.memory.d.next.op.valid = self.current.val().op.valid && !self.flush.val();

        // Memory.
        self.bypasses[1].held.next = self.memory.q.val();
        self.accessing.next = self.bypasses[1].fresh.val();
        self.in_memory.next = self.early_result.q.val();
        self.memory_result.d.next = self.early_result.q.val();
        if self.memory.q.val().op.control.load {
            self.memory_result.d.next = self.loaded.val();
        }
        self.commit.d.next = self.bypasses[1].fresh.val();
        self.commit.d.next.op.valid = self.memory.q.val().op.valid && !self.flush.val();

        // Commit.
        self.bypasses[2].held.next = self.commit.q.val();
        self.committing.next = self.bypasses[2].fresh.val();
        self.in_commit.next = self.memory_result.q.val();
        self.check.committing.next = self.bypasses[2].fresh.val();
        self.check.address.next = self.target.q.val();
        self.check.loaded.next = self.memory_result.q.val();
        self.check.units.next = self.units.val();
        self.verdict.next = self.check.verdict.val();
    }
}
