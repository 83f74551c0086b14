//! Passes the command bus between the in-order pipeline and the scheduler.

use super::access::{Access, BankCommand};
use super::row_tracker::Plan;
use crate::command::CommandTest;
use crate::{Command, MicroOp};
use nearbank_kit::prelude::*;

/// Sends each plan its way. One for the scheduler waits until every in-order step before it has been issued, and
/// `lent` then holds later steps back until the scheduler is empty. So nothing passes an operation that is not plain.
///
/// An in-order plan passes in its own cycle, and an access in one. Reset takes the bus back.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Handover {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub plans: Sink<Plan>,
    pub in_order: Source<Plan>,
    pub accesses: Source<Access>,
    /// Some in-order step has yet to be issued.
    pub has_steps: Signal<In, bool>,
    pub scheduler_busy: Signal<In, bool>,
    /// No in-order step is left.
    pub is_drained: Signal<Out, bool>,
    pub lent: Signal<Out, bool>,
    pub command: Signal<In, MicroOp>,
    pub reordered: Signal<In, bool>,
    /// The last cycle's command, if it was in order and opened or closed banks. The scheduler sees no other activity.
    pub row_command: Signal<Out, BankCommand>,
    next_access: Skid<Access>,
    drained: DFF<bool>,
    lending: DFF<bool>,
    reported: DFF<BankCommand>,
    #[default(CommandTest::of(&[Command::Act, Command::Act16, Command::Pre, Command::PreA]))]
    moves_rows: CommandTest,
    plan: Signal<Local, Plan>,
}

impl Logic for Handover {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, next_access, drained, lending);
        dff_setup!(self, clock, reported);
        self.plan.next = self.plans.data.val();
        self.in_order.valid.next = self.plans.valid.val() && !self.plan.val().scheduled;
        self.in_order.data.next = self.plan.val();
        self.next_access.reset.next = self.reset.val();
        self.next_access.inlet.valid.next = self.plans.valid.val() && self.plan.val().scheduled && self.drained.q.val();
        self.next_access.inlet.data.next.write = self.plan.val().op.command == Command::Wr;
        self.next_access.inlet.data.next.bank = self.plan.val().op.bank;
        self.next_access.inlet.data.next.row = self.plan.val().op.row;
        self.next_access.inlet.data.next.column = self.plan.val().op.column;
        self.next_access.inlet.data.next.number = self.plan.val().number;
        Source::<Access>::link(&mut self.accesses, &mut self.next_access.outlet);
        self.plans.ready.next = self.in_order.ready.val();
        if self.plan.val().scheduled {
            self.plans.ready.next = self.next_access.inlet.ready.val() && self.drained.q.val();
        }
        self.drained.d.next = !self.has_steps.val() && !self.in_order.valid.val();
        self.lending.d.next = (self.next_access.outlet.valid.val() || self.scheduler_busy.val()) && !self.reset.val();
        self.is_drained.next = self.drained.q.val();
        self.lent.next = self.lending.q.val();

        self.moves_rows.command.next = self.command.val().command;
        self.reported.d.next.command = Command::Nop;
        if self.moves_rows.holds.val() && !self.reordered.val() {
            self.reported.d.next.command = self.command.val().command;
            self.reported.d.next.bank = self.command.val().bank;
            self.reported.d.next.row = self.command.val().row;
        }
        if self.reset.val() {
            self.reported.d.next.command = Command::Nop;
        }
        self.row_command.next = self.reported.q.val();
    }
}
