//! Holds each command back until the timing rules allow it.

use super::access::{BankCommand, Permits, Tag};
use super::column_timer::ColumnTimer;
use super::expander::Step;
use super::timing::{
    CAS_LATENCY_BITS, CAS_LATENCY_INDEX, GAP_BITS, REFRESH_GAP_BITS, RULES, Rule, Setting, SettingRegister,
    reset_cycles,
};
use crate::{Command, MicroOp};
use nearbank_kit::prelude::*;

const RULE_COUNT: usize = RULES.len();
/// All but the last, which is for a refresh.
const SHORT_RULES: usize = RULE_COUNT - 1;
type RuleSet = Bits<RULE_COUNT>;

/// For each command, the rules that list it on one side.
fn rules_listing(side: fn(&Rule) -> &[Command]) -> ROM<RuleSet, 5> {
    Command::ALL.iter().map(|command| bit_set(|rule| side(&RULES[rule]).contains(command)).val()).into()
}

fn rules_holding_back(command: Command) -> Constant<RuleSet> {
    bit_set(|rule| RULES[rule].to.contains(&command))
}

/// Times one rule. `busy` covers all but the three cycles that the issuer itself takes.
#[derive(LogicBlock, Default)]
struct RuleTimer<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub index: Signal<In, Bits<5>>,
    pub reset_gap: Signal<In, Bits<W>>,
    pub setting: Signal<In, Setting>,
    pub start: Signal<In, bool>,
    pub busy: Signal<Out, bool>,
    gap: SettingRegister<W>,
    gap_is_long: DFF<bool>,
    remaining: DFF<Bits<W>>,
    running: DFF<bool>,
}

impl<const W: usize> Logic for RuleTimer<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, gap, gap_is_long, remaining, running);
        self.gap.reset.next = self.reset.val();
        self.gap.index.next = self.index.val();
        self.gap.reset_cycles.next = self.reset_gap.val();
        self.gap.setting.next = self.setting.val();
        self.gap_is_long.d.next = (self.gap.cycles.val() >> 2).any();
        self.remaining.d.next = self.remaining.q.val() - bits::<W>(0).replace_bit(0, self.running.q.val());
        self.running.d.next = self.running.q.val() && self.remaining.q.val() != 4;
        if self.start.val() {
            self.remaining.d.next = self.gap.cycles.val();
            self.running.d.next = self.gap_is_long.q.val();
        }
        if self.reset.val() {
            self.running.d.next = false;
        }
        self.busy.next = self.running.q.val();
    }
}

/// Marks each `Rd` again when it is one cycle short of the CAS latency.
#[derive(LogicBlock, SmartDefault)]
struct ReadTimer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub read: Signal<In, bool>,
    pub due: Signal<Out, bool>,
    cas_latency: SettingRegister<CAS_LATENCY_BITS>,
    /// One-hot: where a read enters `pending`.
    entry: DFF<Bits<30>>,
    pending: DFF<Bits<30>>,
    #[default(constant(CAS_LATENCY_INDEX))]
    index: Constant<Bits<5>>,
    #[default(reset_cycles(CAS_LATENCY_INDEX))]
    reset_latency: Constant<Bits<5>>,
}

impl Logic for ReadTimer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, cas_latency, entry, pending);
        self.cas_latency.reset.next = self.reset.val();
        self.cas_latency.index.next = self.index.val();
        self.cas_latency.reset_cycles.next = self.reset_latency.val();
        self.cas_latency.setting.next = self.setting.val();
        self.entry.d.next = bit_cast::<30, 32>((bits::<32>(1) << self.cas_latency.cycles.val()) >> 2);
        self.pending.d.next = self.pending.q.val() >> 1;
        if self.reset.val() {
            self.pending.d.next = 0.into();
        } else if self.read.val() {
            self.pending.d.next = (self.pending.q.val() >> 1) | self.entry.q.val();
        }
        self.due.next = self.pending.q.val().get_bit(0);
    }
}

/// Issues the steps in order. Latency 1 for a step that follows, and otherwise 3 or more, but never less than
/// tCCD from the step before. Reset stops every timer.
///
/// A command starts its rules' timers one cycle after it is taken. They show a cycle later, and
/// permission for the next command is registered too, which makes the least distance of three.
///
/// While the bus is `lent` it issues the scheduler's commands in place of steps, with latency 1. They start the timers
/// too. Each of `permits` rises once each of its command's timers has run out, and stays until the bus comes back.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Issuer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub steps: Sink<Step>,
    /// Restarts the timers of the command in `steps`, which is not valid. Only shared PUs need this port.
    pub prolong: Vec<Signal<In, bool>>,
    pub lent: Signal<In, bool>,
    pub scheduled: Signal<In, BankCommand>,
    pub read_released: Signal<In, bool>,
    pub permits: Signal<Out, Permits>,
    pub command: Signal<Out, MicroOp>,
    pub tag: Signal<Out, Tag>,
    pub read_due: Signal<Out, bool>,
    #[default(rules_listing(|rule| rule.from))]
    rules_started_by: ROM<RuleSet, 5>,
    #[default(rules_listing(|rule| rule.from))]
    rules_started_by_scheduler: ROM<RuleSet, 5>,
    #[default(rules_holding_back(Command::Rd))]
    read_rules: Constant<RuleSet>,
    #[default(rules_holding_back(Command::Wr))]
    write_rules: Constant<RuleSet>,
    #[default(rules_holding_back(Command::Pre))]
    close_rules: Constant<RuleSet>,
    #[default(rules_listing(|rule| rule.to))]
    rules_binding: ROM<RuleSet, 5>,
    #[default(std::array::from_fn(|rule| constant(RULES[rule].index)))]
    indices: [Constant<Bits<5>>; RULE_COUNT],
    #[default(std::array::from_fn(|rule| reset_cycles(RULES[rule].index)))]
    reset_gaps: [Constant<Bits<GAP_BITS>>; SHORT_RULES],
    #[default(reset_cycles(RULES[SHORT_RULES].index))]
    reset_refresh_gap: Constant<Bits<REFRESH_GAP_BITS>>,
    timers: Replicas<RuleTimer<GAP_BITS>, SHORT_RULES>,
    refresh_timer: RuleTimer<REFRESH_GAP_BITS>,
    column_timer: ColumnTimer,
    read_timer: ReadTimer,
    issued: DFF<MicroOp>,
    issued_tag: DFF<Tag>,
    issued_read: DFF<bool>,
    scheduled_column: DFF<bool>,
    /// The timers that have not run out since the bus was lent.
    inherited: DFF<RuleSet>,
    column_inherited: DFF<bool>,
    granted: DFF<Permits>,
    offered_activation: DFF<bool>,
    starts: DFF<RuleSet>,
    waits_for: DFF<RuleSet>,
    /// The step was already waiting in the last cycle, so `waits_for` is its own.
    settled: DFF<bool>,
    permitted: DFF<bool>,
    takes: Signal<Local, bool>,
    busy: Signal<Local, RuleSet>,
    #[default(zero())]
    no_op: Constant<MicroOp>,
    #[default(bit_set(|_| true))]
    all_rules: Constant<RuleSet>,
}

impl Issuer {
    pub fn that_prolongs() -> Self {
        Self { prolong: ports(1), ..Self::default() }
    }
}

impl Logic for Issuer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            refresh_timer,
            column_timer,
            read_timer,
            issued,
            issued_tag,
            issued_read,
            scheduled_column,
            inherited,
            column_inherited,
            granted,
            starts,
            waits_for,
            settled,
            permitted
        );
        self.busy.next = 0.into();
        for i in 0..SHORT_RULES {
            self.timers[i].clock.next = self.clock.val();
            self.timers[i].reset.next = self.reset.val();
            self.timers[i].index.next = self.indices[i].val();
            self.timers[i].reset_gap.next = self.reset_gaps[i].val();
            self.timers[i].setting.next = self.setting.val();
            self.timers[i].start.next = self.starts.q.val().get_bit(i);
            self.busy.next = self.busy.val().replace_bit(i, self.timers[i].busy.val());
        }
        for last in SHORT_RULES..RULE_COUNT {
            self.refresh_timer.reset.next = self.reset.val();
            self.refresh_timer.index.next = self.indices[last].val();
            self.refresh_timer.reset_gap.next = self.reset_refresh_gap.val();
            self.refresh_timer.setting.next = self.setting.val();
            self.refresh_timer.start.next = self.starts.q.val().get_bit(last);
            self.busy.next = self.busy.val().replace_bit(last, self.refresh_timer.busy.val());
        }

        self.steps.ready.next =
            (self.steps.data.val().follows && !self.column_timer.busy.val()) || self.permitted.q.val();
        self.takes.next = self.steps.valid.val() && self.steps.ready.val();
        self.column_timer.reset.next = self.reset.val();
        self.column_timer.setting.next = self.setting.val();
        self.column_timer.start.next = self.takes.val() || self.scheduled_column.q.val();
        self.scheduled_column.d.next = (self.scheduled.val().command == Command::Rd
            || self.scheduled.val().command == Command::Wr)
            && !self.reset.val();
        self.offered_activation.clock.next = self.clock.val();
        self.offered_activation.d.next = self.steps.data.val().op.command == Command::Af16;
        self.column_timer.activates.next = self.offered_activation.q.val();
        self.rules_binding.address.next = self.steps.data.val().op.command.into();
        self.waits_for.d.next = self.rules_binding.data.val();
        self.settled.d.next = self.steps.valid.val()
            && !self.steps.data.val().follows
            && !self.permitted.q.val()
            && !self.lent.val()
            && !self.column_timer.long_left.val()
            && !self.reset.val();
        self.permitted.d.next = self.settled.q.val()
            && !self.permitted.q.val()
            && !(self.waits_for.q.val() & self.busy.val()).any()
            && !self.reset.val();

        self.rules_started_by.address.next = self.steps.data.val().op.command.into();
        self.issued.d.next = self.steps.data.val().op;
        self.issued_read.d.next = self.steps.data.val().op.command == Command::Rd;
        self.starts.d.next = self.rules_started_by.data.val();
        self.issued_tag.d.next.number = self.steps.data.val().number;
        self.issued_tag.d.next.reordered = self.lent.val();
        if self.lent.val() {
            self.issued.d.next = self.no_op.val();
            self.issued.d.next.bank = self.scheduled.val().bank;
            self.issued.d.next.row = self.scheduled.val().row;
            self.issued.d.next.column = self.scheduled.val().column;
            self.issued_tag.d.next.number = self.scheduled.val().number;
        }
        self.rules_started_by_scheduler.address.next = self.scheduled.val().command.into();
        if !self.takes.val() {
            self.issued.d.next.command = self.scheduled.val().command;
            self.issued_read.d.next = false;
            self.starts.d.next = self.rules_started_by_scheduler.data.val();
        }
        if self.reset.val() {
            self.issued.d.next.command = Command::Nop;
            self.issued_read.d.next = false;
            self.starts.d.next = 0.into();
        }
        for i in 0..self.prolong.len() {
            if self.prolong[i].val() && !self.reset.val() {
                self.starts.d.next = self.rules_started_by.data.val();
            }
        }
        self.command.next = self.issued.q.val();
        self.tag.next = self.issued_tag.q.val();

        self.inherited.d.next = self.all_rules.val();
        if self.lent.val() {
            self.inherited.d.next = self.inherited.q.val() & self.busy.val();
        }
        self.column_inherited.d.next =
            !self.lent.val() || (self.column_inherited.q.val() && self.column_timer.busy.val());
        self.granted.d.next.read =
            !(self.inherited.q.val() & self.read_rules.val()).any() && !self.column_inherited.q.val();
        self.granted.d.next.write =
            !(self.inherited.q.val() & self.write_rules.val()).any() && !self.column_inherited.q.val();
        self.granted.d.next.close = !(self.inherited.q.val() & self.close_rules.val()).any();
        self.permits.next = self.granted.q.val();

        self.read_timer.reset.next = self.reset.val();
        self.read_timer.setting.next = self.setting.val();
        self.read_timer.read.next = self.issued_read.q.val() || self.read_released.val();
        self.read_due.next = self.read_timer.due.val();
    }
}
