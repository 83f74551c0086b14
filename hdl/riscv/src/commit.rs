//! The stages Commit and Write. An instruction has no effect before Commit, so a flush can drop it.

use super::decode::Op;
use super::execute::Computed;
use super::{Pc, RETURN_ADDRESS, RegisterWrite};
use nearbank_kit::prelude::*;

record! {
    /// What the instruction that has just committed does to the flow.
    pub(super) struct Outcome {
        address: Bits<32>,
        pc: Pc,
        /// Drop everything younger. With no other flag, run the instruction at `pc` again.
        flush: bool,
        /// No call is running: go to the routine's entry.
        restart: bool,
        jumped: bool,
        /// As a jump's target, `address` is the return address; it is not that of an instruction.
        returns: bool,
        strays: bool,
        illegal: bool,
        bad_access: bool,
    }
}

/// Settles branches and faults. Latency 1.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Flow {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub running: Signal<In, bool>,
    pub computed: Signal<In, Computed>,
    pub store_refused: Signal<In, bool>,
    pub bad_access: Signal<In, bool>,
    /// The instruction in Commit takes effect.
    pub live: Signal<Out, bool>,
    pub outcome: Signal<Out, Outcome>,
    held: DFF<Outcome>,
    was_refused: DFF<bool>,
    is_stopped: Signal<Local, bool>,
    commits: Signal<Local, bool>,
    holds: Signal<Local, bool>,
    jumps: Signal<Local, bool>,
    illegal: Signal<Local, bool>,
    #[default(constant(RETURN_ADDRESS as usize))]
    exit: Constant<Bits<32>>,
}

impl Logic for Flow {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held, was_refused);
        // A bad access or a refusal is known too late for the flush, which follows a cycle after it.
        self.was_refused.d.next = self.store_refused.val();
        self.is_stopped.next = self.held.q.val().bad_access || self.was_refused.q.val();
        self.commits.next = self.computed.val().op.valid && !self.held.q.val().flush && !self.is_stopped.val();
        self.holds.next = self.computed.val().equal;
        if self.computed.val().function.get_bit(2) {
            self.holds.next = self.computed.val().below ^ self.computed.val().overturned;
        }
        self.jumps.next = self.commits.val()
            && (self.computed.val().op.control.jump
                || (self.computed.val().op.control.branch
                    && (self.holds.val() ^ self.computed.val().function.get_bit(0))));
        self.illegal.next = self.commits.val() && !self.computed.val().op.control.legal;

        self.held.d.next.address = self.computed.val().address;
        self.held.d.next.pc = self.computed.val().op.pc;
        if self.was_refused.q.val() {
            self.held.d.next.pc = self.held.q.val().pc;
        }
        self.held.d.next.restart = !self.running.val();
        self.held.d.next.jumped = self.jumps.val();
        self.held.d.next.returns = self.computed.val().address.replace_bit(0, false) == self.exit.val();
        self.held.d.next.strays = (self.computed.val().address & 0xffff_0002_u64).any();
        self.held.d.next.illegal = self.illegal.val();
        self.held.d.next.bad_access = self.bad_access.val();
        self.held.d.next.flush =
            self.reset.val() || !self.running.val() || self.jumps.val() || self.illegal.val() || self.is_stopped.val();
        self.live.next = self.commits.val();
        self.outcome.next = self.held.q.val();
    }
}

/// Finishes shifts and comparisons, and fits late values into the cycles that the pipeline leaves
/// free. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct Results {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub live: Signal<In, bool>,
    pub computed: Signal<In, Computed>,
    pub late: Signal<In, RegisterWrite>,
    pub late_taken: Signal<Out, bool>,
    /// For forwarding. Its value is wrong for a shift or a comparison, whose readers wait longer.
    pub committing: Signal<Out, RegisterWrite>,
    pub writing: Signal<Out, RegisterWrite>,
    held: DFF<RegisterWrite>,
    op: Signal<Local, Op>,
    value: Signal<Local, Bits<32>>,
    left: Signal<Local, Bits<32>>,
    extended: Signal<Local, Bits<35>>,
    occupied: Signal<Local, bool>,
}

impl Logic for Results {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held);
        self.op.next = self.computed.val().op;
        self.occupied.next = self.op.val().valid && self.op.val().control.writes;
        self.committing.next.valid = self.occupied.val();
        self.committing.next.register = self.op.val().word.get_bits::<5>(7);
        self.committing.next.value = self.computed.val().quick;
        self.late_taken.next = self.late.val().valid && !self.occupied.val();

        // Execute has chosen at most one of these values.
        self.value.next = bits::<32>(0).replace_bit(
            0,
            self.op.val().control.compare && (self.computed.val().below ^ self.computed.val().overturned),
        );
        if self.computed.val().is_quick {
            self.value.next = self.value.val() | self.computed.val().quick;
        }
        self.extended.next = bit_cast::<35, 32>(self.computed.val().shifted_right);
        if self.computed.val().fill {
            self.extended.next = self.extended.val() | 0x7_0000_0000_u64;
        }
        self.left.next = self.computed.val().shifted_left;
        for distance in 0..4 {
            if self.computed.val().further_left.get_bit(distance) {
                self.value.next = self.value.val() | self.left.val();
            }
            if self.computed.val().further_right.get_bit(distance) {
                self.value.next = self.value.val() | self.extended.val().get_bits::<32>(distance);
            }
            self.left.next = self.left.val() << 1;
        }

        self.held.d.next.valid = self.live.val();
        self.held.d.next.register = self.op.val().word.get_bits::<5>(7);
        self.held.d.next.value = self.value.val();
        if !self.occupied.val() {
            self.held.d.next = self.late.val();
            self.held.d.next.valid = self.late.val().valid && self.late.val().register.any();
        }
        if self.reset.val() {
            self.held.d.next.valid = false;
        }
        self.writing.next = self.held.q.val();
    }
}

record! {
    /// A long instruction's result, valid for one cycle. A product or a quotient is zero in the others.
    pub(super) struct Answer {
        value: Bits<32>,
        valid: bool,
    }
}

/// Follows the one long instruction from its issue to its result. A call's arguments count as one.
#[derive(LogicBlock, Default)]
pub(super) struct LongTracker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flush: Signal<In, bool>,
    pub issued: Signal<In, Op>,
    pub live: Signal<In, bool>,
    pub committing: Signal<In, Op>,
    pub loaded: Signal<In, Answer>,
    pub answers: [Signal<In, Answer>; 2],
    pub argument: Signal<In, RegisterWrite>,
    pub late: Signal<Out, RegisterWrite>,
    pub late_taken: Signal<In, bool>,
    pub pending: Signal<Out, bool>,
    awaited: DFF<bool>,
    /// It has passed Commit, so a flush no longer drops it.
    launched: DFF<bool>,
    held: DFF<RegisterWrite>,
    value: Signal<Local, Bits<32>>,
    answer: Signal<Local, Answer>,
    answered: Signal<Local, bool>,
}

impl Logic for LongTracker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, awaited, launched, held);
        if self.late_taken.val() || (self.flush.val() && !self.launched.q.val()) {
            self.awaited.d.next = false;
        }
        if self.argument.val().valid
            || (self.issued.val().valid
                && (self.issued.val().control.load
                    || self.issued.val().control.multiply
                    || self.issued.val().control.divide))
        {
            self.awaited.d.next = true;
        }

        if self.late_taken.val() {
            self.launched.d.next = false;
            self.held.d.next.valid = false;
        }
        if self.live.val()
            && (self.committing.val().control.load
                || self.committing.val().control.multiply
                || self.committing.val().control.divide)
        {
            self.launched.d.next = true;
            self.held.d.next.register = self.committing.val().word.get_bits::<5>(7);
        }

        self.value.next = self.argument.val().value;
        self.answered.next = self.argument.val().valid;
        for i in 0..2 {
            self.answer.next = self.answers[i].val();
            self.value.next = self.value.val() | self.answer.val().value;
            self.answered.next = self.answered.val() || self.answer.val().valid;
        }
        if self.loaded.val().valid {
            self.value.next = self.loaded.val().value;
        }
        if self.answered.val() || self.loaded.val().valid {
            self.held.d.next.valid = true;
            self.held.d.next.value = self.value.val();
        }
        if self.argument.val().valid {
            self.held.d.next.register = self.argument.val().register;
        }

        if self.reset.val() {
            self.awaited.d.next = false;
            self.launched.d.next = false;
            self.held.d.next.valid = false;
        }
        self.late.next = self.held.q.val();
        self.pending.next = self.awaited.q.val();
    }
}
