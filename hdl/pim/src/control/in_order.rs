//! The controller's in-order pipeline.
//!
//! ```text
//! requests -> Intake -> RowTracker -> Queue -> Handover -> Expander -> Issuer -> command
//!                                                 +--> the scheduler ----^
//! ```
//!
//! Where banks share a PU, `sharing` adds a block before the intake and one before the issuer.

use super::access::{Access, BankCommand, Permits, Tag};
use super::expander::{self, Expander};
use super::handover::Handover;
use super::intake::Intake;
use super::issuer::Issuer;
use super::row_tracker::{Plan, RowTracker};
use super::sharing::{BeatCounter, BurstSplitter, Sharing};
use super::timing::Setting;
use crate::MicroOp;
use nearbank_kit::prelude::*;

/// All of [`super::ChannelControl`] but its scheduler. Each port is the like of one of theirs.
#[derive(LogicBlock, Default)]
pub(super) struct InOrderControl {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub requests: Sink<MicroOp>,
    pub data_accepted: Signal<Out, bool>,
    pub write_accepted: Signal<Out, bool>,
    pub command: Signal<Out, MicroOp>,
    pub tag: Signal<Out, Tag>,
    pub read_due: Signal<Out, bool>,
    pub sharing: Vec<Signal<In, Sharing>>,
    pub accesses: Source<Access>,
    pub row_command: Signal<Out, BankCommand>,
    pub permits: Signal<Out, Permits>,
    pub scheduler_busy: Signal<In, bool>,
    pub scheduled: Signal<In, BankCommand>,
    pub read_released: Signal<In, bool>,
    splitter: Replicas<BurstSplitter, 0>,
    beats: Replicas<BeatCounter, 0>,
    loaded: ControlDelay<Setting, 1>,
    intake: Intake,
    rows: RowTracker,
    /// Its level covers the ten cycles that new work takes to reach it.
    plans: Queue<Plan, 5, 11>,
    next_plan: Skid<Plan>,
    /// A plan is waiting. It is a register so that the intake does not load the queue's critical path.
    backlog: DFF<bool>,
    handover: Handover,
    expander: Expander,
    next_step: Skid<expander::Step>,
    issuer: Issuer,
}

impl InOrderControl {
    /// For a channel whose banks share PUs.
    pub fn for_shared_pus() -> Self {
        Self {
            sharing: ports(1),
            splitter: Replicas::new(1),
            beats: Replicas::new(1),
            issuer: Issuer::that_prolongs(),
            ..Self::default()
        }
    }
}

impl Logic for InOrderControl {
    named_block!(LanesOrLone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, loaded, intake, rows, plans, next_plan, backlog, handover, expander, next_step, issuer);
        self.loaded.reset.next = self.reset.val();
        self.intake.reset.next = self.reset.val();
        self.rows.reset.next = self.reset.val();
        self.plans.reset.next = self.reset.val();
        self.next_plan.reset.next = self.reset.val();
        self.handover.reset.next = self.reset.val();
        self.expander.reset.next = self.reset.val();
        self.next_step.reset.next = self.reset.val();
        self.issuer.reset.next = self.reset.val();
        self.loaded.d.next = self.setting.val();
        self.intake.setting.next = self.loaded.q.val();
        self.rows.setting.next = self.loaded.q.val();
        self.issuer.setting.next = self.loaded.q.val();

        Sink::<MicroOp>::link(&mut self.requests, &mut self.intake.requests);
        self.intake.room.next = self.plans.room.val();
        self.backlog.d.next = self.next_plan.outlet.valid.val();
        self.intake.backlog.next = self.backlog.q.val();
        self.data_accepted.next = self.intake.data_accepted.val();
        self.write_accepted.next = self.intake.write_accepted.val();
        self.rows.op.next = self.intake.op.val();
        self.plans.push.next = self.rows.planned.val();
        self.plans.data.next = self.rows.plan.val();
        Source::<Plan>::join(&mut self.plans.head, &mut self.next_plan.inlet);
        Source::<Plan>::join(&mut self.next_plan.outlet, &mut self.handover.plans);
        Source::<Plan>::join(&mut self.handover.in_order, &mut self.expander.plans);
        Source::<expander::Step>::join(&mut self.expander.steps, &mut self.next_step.inlet);
        Source::<expander::Step>::join(&mut self.next_step.outlet, &mut self.issuer.steps);
        self.command.next = self.issuer.command.val();
        self.tag.next = self.issuer.tag.val();
        self.read_due.next = self.issuer.read_due.val();

        Source::<Access>::link(&mut self.accesses, &mut self.handover.accesses);
        self.handover.has_steps.next = self.expander.steps.valid.val() || self.next_step.outlet.valid.val();
        self.handover.scheduler_busy.next = self.scheduler_busy.val();
        self.handover.command.next = self.issuer.command.val();
        self.handover.reordered.next = self.issuer.tag.val().reordered;
        self.row_command.next = self.handover.row_command.val();
        self.rows.is_drained.next = self.handover.is_drained.val();
        self.issuer.lent.next = self.handover.lent.val();
        self.issuer.scheduled.next = self.scheduled.val();
        self.issuer.read_released.next = self.read_released.val();
        self.permits.next = self.issuer.permits.val();

        for i in 0..self.sharing.len() {
            self.splitter[i].clock.next = self.clock.val();
            self.splitter[i].reset.next = self.reset.val();
            self.splitter[i].sharing.next = self.sharing[i].val();
            Sink::<MicroOp>::link(&mut self.requests, &mut self.splitter[i].requests);
            Source::<MicroOp>::join(&mut self.splitter[i].pieces, &mut self.intake.requests);

            self.beats[i].clock.next = self.clock.val();
            self.beats[i].reset.next = self.reset.val();
            self.beats[i].sharing.next = self.sharing[i].val();
            Source::<expander::Step>::join(&mut self.next_step.outlet, &mut self.beats[i].steps);
            Source::<expander::Step>::join(&mut self.beats[i].paced, &mut self.issuer.steps);
            self.issuer.prolong[i].next = self.beats[i].prolong.val();
        }
    }
}
