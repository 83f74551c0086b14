//! Spells a plan out as DRAM commands, one a cycle.

use super::access::NUMBER_BITS;
use super::row_tracker::Plan;
use crate::{Command, MicroOp};
use nearbank_kit::prelude::*;

record! {
    /// One DRAM command.
    pub(super) struct Step {
        op: MicroOp,
        /// It continues a stream of one column command or ends it with `Tmod`, so no
        /// timing rule can hold it back.
        follows: bool,
        number: Bits<NUMBER_BITS>,
    }
}

/// Gives a plan's `Tmod`, precharge and activate, as it needs them, and then a column command for each beat.
///
/// Latency 1; one step a cycle, with no gap between plans. Reset drops the plan in hand.
#[derive(LogicBlock, Default)]
pub(super) struct Expander {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub plans: Sink<Plan>,
    pub steps: Source<Step>,
    /// What is left of the plan in hand.
    plan: DFF<Plan>,
    valid: DFF<bool>,
    /// The plan has steps after this one.
    more: DFF<bool>,
    /// The plan is for `Af16`, whose beats move through the registers.
    steps_register: DFF<bool>,
    now: Signal<Local, Plan>,
    next_plan: Signal<Local, Plan>,
}

impl Logic for Expander {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, plan, valid, more, steps_register);
        self.now.next = self.plan.q.val();
        self.next_plan.next = self.now.val();
        self.steps.valid.next = self.valid.q.val();
        self.steps.data.next.op = self.now.val().op;
        self.steps.data.next.op.repeats = 0.into();
        self.steps.data.next.follows = false;
        self.steps.data.next.number = self.now.val().number;

        if self.now.val().switch_mode {
            self.steps.data.next.op.command = Command::Tmod;
            self.steps.data.next.follows = self.now.val().may_switch_at_once;
            self.next_plan.next.switch_mode = false;
        } else if self.now.val().precharge {
            self.steps.data.next.op.command = Command::Pre;
            if self.now.val().all_banks {
                self.steps.data.next.op.command = Command::PreA;
            }
            self.next_plan.next.precharge = false;
            self.next_plan.next.repeats_kind = false;
        } else if self.now.val().activate {
            self.steps.data.next.op.command = Command::Act;
            if self.now.val().all_banks {
                self.steps.data.next.op.command = Command::Act16;
            }
            self.next_plan.next.activate = false;
            self.next_plan.next.repeats_kind = false;
        } else {
            self.steps.data.next.follows = self.now.val().repeats_kind;
            self.next_plan.next.repeats_kind = true;
            self.next_plan.next.single = self.now.val().op.repeats == 1;
            self.next_plan.next.op.repeats = self.now.val().op.repeats - 1;
            self.next_plan.next.op.column = self.now.val().op.column + 1;
            self.next_plan.next.op.slot = self.now.val().op.slot + 1;
            self.next_plan.next.op.register = self.now.val().op.register + self.steps_register.q.val();
            self.next_plan.next.op.fresh = false;
        }

        if !self.more.q.val() {
            self.next_plan.next = self.plans.data.val();
        }
        self.plans.ready.next = self.steps.ready.val() && !self.more.q.val();
        if self.steps.ready.val() {
            self.plan.d.next = self.next_plan.val();
            self.valid.d.next = self.more.q.val() || self.plans.valid.val();
            self.more.d.next = (self.more.q.val() || self.plans.valid.val())
                && (self.next_plan.val().switch_mode
                    || self.next_plan.val().precharge
                    || self.next_plan.val().activate
                    || !self.next_plan.val().single);
        }
        if self.plans.ready.val() {
            self.steps_register.d.next = self.plans.data.val().op.command == Command::Af16;
        }
        if self.reset.val() {
            self.valid.d.next = false;
            self.more.d.next = false;
        }
    }
}
