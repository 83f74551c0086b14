//! Works out which commands must come before each micro-operation.
//!
//! The banks' state after an operation does not depend on their state before it, so this is a plain
//! pipeline that runs ahead of the DRAM. The scheduler leaves every bank open that it uses, but if it has used several
//! rows of one, the last is not known here.

use super::access::NUMBER_BITS;
use super::timing::{Setting, SettingRegister, WINDOW_BITS, WINDOW_INDEX, reset_cycles};
use crate::Command::{self, *};
use crate::command::CommandTest;
use crate::{BANKS, MicroOp};
use nearbank_kit::prelude::*;
use nearbank_spec::ROW_BITS;

record! {
    /// A micro-operation and the commands that lead up to it, in this order.
    pub(super) struct Plan {
        op: MicroOp,
        switch_mode: bool,
        /// No timing rule lies between the command before and a mode switch.
        may_switch_at_once: bool,
        precharge: bool,
        activate: bool,
        all_banks: bool,
        /// It is the same column command as the one before, and of a kind that can stream.
        repeats_kind: bool,
        /// It has just one beat.
        single: bool,
        /// It goes to the scheduler, which needs none of the above.
        scheduled: bool,
        /// Of a `Rd` or a `Wr`, for its tag.
        number: Bits<NUMBER_BITS>,
    }
}

record! {
    struct Needs {
        valid: bool,
        all_banks: bool,
        /// It needs all banks, and some are open.
        finds_open_banks: bool,
        refresh: bool,
        register_mode: bool,
        switch_mode: bool,
        may_switch_at_once: bool,
        repeats_kind: bool,
        read: bool,
        write: bool,
        scheduled: bool,
    }
}

/// Remembers one bank's open row. Its outputs follow `wanted` by two cycles.
#[derive(LogicBlock, Default)]
struct BankState {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The operation needs this bank: on `row`, or closed for a refresh.
    pub wanted: Signal<In, bool>,
    pub refresh: Signal<In, bool>,
    pub row: Signal<In, Bits<ROW_BITS>>,
    /// The operation needs all banks, and some are open. If this one is not, they must be closed first: `Act16`
    /// goes to every bank, and would break their tRC.
    pub finds_open_banks: Signal<In, bool>,
    /// Which way the operation goes, if there is one. These follow `wanted` by a cycle.
    pub scheduled: Signal<In, bool>,
    pub in_order: Signal<In, bool>,
    pub must_close: Signal<Out, bool>,
    pub must_open: Signal<Out, bool>,
    open: DFF<bool>,
    open_row: DFF<Bits<ROW_BITS>>,
    same_row: DFF<bool>,
    was_open: DFF<bool>,
    closing: DFF<bool>,
    opening: DFF<bool>,
    among_open: DFF<bool>,
    /// The scheduler has an access to it from this run.
    lent: DFF<bool>,
    /// It is open on one of several rows that the scheduler has used.
    unsure: DFF<bool>,
    is_on_row: Signal<Local, bool>,
    close_first: DFF<bool>,
    open_first: DFF<bool>,
}

impl Logic for BankState {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, open, open_row, same_row, was_open, closing, opening, among_open);
        dff_setup!(self, clock, lent, unsure, close_first, open_first);
        self.same_row.d.next = self.open_row.q.val() == self.row.val();
        self.was_open.d.next = self.open.q.val();
        self.closing.d.next = self.wanted.val() && self.refresh.val();
        self.opening.d.next = self.wanted.val() && !self.refresh.val();
        self.among_open.d.next = self.finds_open_banks.val();
        if self.wanted.val() {
            self.open.d.next = !self.refresh.val();
            self.open_row.d.next = self.row.val();
        }
        if self.scheduled.val() && self.opening.q.val() {
            self.lent.d.next = true;
            self.unsure.d.next = self.unsure.q.val() || (self.lent.q.val() && !self.same_row.q.val());
        } else if self.in_order.val() {
            self.lent.d.next = false;
            self.unsure.d.next = self.unsure.q.val() && !self.opening.q.val() && !self.closing.q.val();
        }
        if self.reset.val() {
            self.open.d.next = false;
        }

        self.is_on_row.next = self.same_row.q.val() && !self.unsure.q.val();
        self.close_first.d.next = self.among_open.q.val();
        if self.was_open.q.val() {
            self.close_first.d.next = self.closing.q.val() || (self.opening.q.val() && !self.is_on_row.val());
        }
        self.open_first.d.next = self.opening.q.val() && !(self.was_open.q.val() && self.is_on_row.val());
        self.must_close.next = self.close_first.q.val();
        self.must_open.next = self.open_first.q.val();
    }
}

/// Makes a [`Plan`] of each operation but `Nop`.
///
/// A run of plain accesses stays in order while they are all of one command and row, or each finds the last one issued: the
/// scheduler would only add its latency.
///
/// Latency 5; one operation a cycle, with no stalls. Reset takes every bank as closed, in normal mode.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct RowTracker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub op: Signal<In, MicroOp>,
    /// The plans that have reached the end of their queue have all been issued.
    pub is_drained: Signal<In, bool>,
    pub planned: Signal<Out, bool>,
    pub plan: Signal<Out, Plan>,
    #[default(CommandTest::of(&[Rd, Wr, Mac, Rdcp, Wrcp]))]
    needs_one_bank: CommandTest,
    #[default(CommandTest::of(&[Wra16, Mac16, EwMul16, Af16, Refresh]))]
    needs_all_banks: CommandTest,
    #[default(CommandTest::of(&[Wrgb, Wrmac16, Rdmac16]))]
    needs_register_mode: CommandTest,
    #[default(CommandTest::of(&[Rd, Wr, Wra16, Mac, Mac16, Rdcp, Wrcp, Wrgb, Wrmac16, Rdmac16]))]
    streams: CommandTest,
    window: SettingRegister<WINDOW_BITS>,
    /// The last operation that is not `Nop`.
    classified: DFF<MicroOp>,
    same_row: DFF<bool>,
    same_kind_and_bank: DFF<bool>,
    classified_needs: ControlDelay<Needs, 1>,
    one_bank: ControlDelay<bool, 1>,
    last_command: DFF<Command>,
    last_streams: DFF<bool>,
    /// The last operation was plain and is worth overlapping with, and there is a window.
    in_run: DFF<bool>,
    /// One bit for each cycle until `is_drained` knows of the last plain access, from the bottom.
    travelling: DFF<Bits<8>>,
    last_scheduled: DFF<bool>,
    in_register_mode: DFF<bool>,
    any_open: DFF<bool>,
    wanted: ControlDelay<Bits<16>, 1>,
    selected: DFF<MicroOp>,
    selected_needs: ControlDelay<Needs, 1>,
    goes_to_scheduler: DFF<bool>,
    goes_in_order: DFF<bool>,
    banks: Replicas<BankState, BANKS>,
    compared: Delay<MicroOp, 2>,
    compared_needs: ControlDelay<Needs, 2>,
    reads: DFF<Bits<NUMBER_BITS>>,
    writes: DFF<Bits<NUMBER_BITS>>,
    decided: DFF<Plan>,
    decided_valid: ControlDelay<bool, 1>,
    must_close: Signal<Local, Bits<16>>,
    must_open: Signal<Local, Bits<16>>,
    needs: Signal<Local, Needs>,
    is_plain: Signal<Local, bool>,
    is_scheduled: Signal<Local, bool>,
    #[default(constant(WINDOW_INDEX))]
    window_index: Constant<Bits<5>>,
    #[default(reset_cycles(WINDOW_INDEX))]
    reset_window: Constant<Bits<WINDOW_BITS>>,
}

impl Logic for RowTracker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, window, travelling, same_row, same_kind_and_bank, goes_to_scheduler, goes_in_order);
        clock!(self, clock, classified_needs, one_bank, wanted, selected, selected_needs);
        clock!(self, clock, compared, compared_needs, decided, decided_valid);
        dff_setup!(self, clock, last_command, last_streams, in_register_mode, any_open);
        dff_setup!(self, clock, classified, in_run, last_scheduled, reads, writes);
        self.window.reset.next = self.reset.val();
        self.window.index.next = self.window_index.val();
        self.window.reset_cycles.next = self.reset_window.val();
        self.window.setting.next = self.setting.val();
        self.classified_needs.reset.next = self.reset.val();
        self.one_bank.reset.next = self.reset.val();
        self.wanted.reset.next = self.reset.val();
        self.selected_needs.reset.next = self.reset.val();
        self.compared_needs.reset.next = self.reset.val();
        self.decided_valid.reset.next = self.reset.val();

        // Stage 1: classify.
        self.needs_one_bank.command.next = self.op.val().command;
        self.needs_all_banks.command.next = self.op.val().command;
        self.needs_register_mode.command.next = self.op.val().command;
        self.streams.command.next = self.op.val().command;
        if self.op.val().command != Command::Nop {
            self.classified.d.next = self.op.val();
        }
        self.same_row.d.next = self.op.val().row == self.classified.q.val().row;
        self.same_kind_and_bank.d.next = self.op.val().command == self.classified.q.val().command
            && self.op.val().bank == self.classified.q.val().bank;
        self.one_bank.d.next = self.needs_one_bank.holds.val();
        self.classified_needs.d.next.valid = self.op.val().command != Command::Nop;
        self.classified_needs.d.next.all_banks = self.needs_all_banks.holds.val();
        self.classified_needs.d.next.finds_open_banks = false;
        self.classified_needs.d.next.refresh = self.op.val().command == Command::Refresh;
        self.classified_needs.d.next.register_mode = self.needs_register_mode.holds.val();
        self.classified_needs.d.next.switch_mode = false;
        self.classified_needs.d.next.may_switch_at_once = false;
        self.classified_needs.d.next.repeats_kind = self.streams.holds.val();
        self.classified_needs.d.next.read = self.op.val().command == Command::Rd;
        self.classified_needs.d.next.write = self.op.val().command == Command::Wr;
        self.classified_needs.d.next.scheduled = false;

        // Stage 2: select the banks, and compare with the operation before.
        self.needs.next = self.classified_needs.q.val();
        self.wanted.d.next = bits::<16>(0).replace_bit(0, self.one_bank.q.val()) << self.classified.q.val().bank;
        if self.needs.val().all_banks {
            self.wanted.d.next = 0xffff.into();
        }
        self.selected.d.next = self.classified.q.val();
        self.selected_needs.d.next = self.needs.val();
        self.selected_needs.d.next.finds_open_banks = self.needs.val().all_banks && self.any_open.q.val();
        if self.needs.val().all_banks || self.one_bank.q.val() {
            self.any_open.d.next = !self.needs.val().refresh;
        }
        self.selected_needs.d.next.switch_mode = self.needs.val().register_mode != self.in_register_mode.q.val();
        self.selected_needs.d.next.may_switch_at_once = self.last_streams.q.val() && !self.last_scheduled.q.val();
        self.is_plain.next = self.needs.val().read || self.needs.val().write;
        self.is_scheduled.next = self.is_plain.val()
            && self.in_run.q.val()
            && (self.last_scheduled.q.val() || !(self.same_row.q.val() && self.same_kind_and_bank.q.val()));
        self.selected_needs.d.next.scheduled = self.is_scheduled.val();
        self.selected_needs.d.next.repeats_kind =
            self.needs.val().repeats_kind && self.classified.q.val().command == self.last_command.q.val();
        self.travelling.d.next = self.travelling.q.val() >> 1;
        if self.is_plain.val() {
            self.travelling.d.next = 0xff.into();
        }
        if self.is_drained.val() && !self.travelling.q.val().get_bit(0) && !self.last_scheduled.q.val() {
            self.in_run.d.next = false;
        }
        if self.reset.val() {
            self.last_command.d.next = Command::Nop;
            self.last_streams.d.next = false;
            self.in_run.d.next = false;
            self.last_scheduled.d.next = false;
            self.in_register_mode.d.next = false;
            self.any_open.d.next = false;
        } else if self.needs.val().valid {
            self.last_command.d.next = self.classified.q.val().command;
            self.last_streams.d.next = self.needs.val().repeats_kind;
            self.in_run.d.next = self.is_plain.val() && self.window.cycles.val().any();
            self.last_scheduled.d.next = self.is_scheduled.val();
            self.in_register_mode.d.next = self.needs.val().register_mode;
        }

        // Stages 3 and 4: ask the banks.
        self.goes_to_scheduler.d.next = self.selected_needs.q.val().scheduled;
        self.goes_in_order.d.next = self.selected_needs.q.val().valid && !self.selected_needs.q.val().scheduled;
        self.must_close.next = 0.into();
        self.must_open.next = 0.into();
        for i in 0..BANKS {
            self.banks[i].clock.next = self.clock.val();
            self.banks[i].reset.next = self.reset.val();
            self.banks[i].wanted.next = self.wanted.q.val().get_bit(i);
            self.banks[i].refresh.next = self.selected_needs.q.val().refresh;
            self.banks[i].finds_open_banks.next = self.selected_needs.q.val().finds_open_banks;
            self.banks[i].scheduled.next = self.goes_to_scheduler.q.val();
            self.banks[i].in_order.next = self.goes_in_order.q.val();
            self.banks[i].row.next = self.selected.q.val().row;
            self.must_close.next = self.must_close.val().replace_bit(i, self.banks[i].must_close.val());
            self.must_open.next = self.must_open.val().replace_bit(i, self.banks[i].must_open.val());
        }
        self.compared.d.next = self.selected.q.val();
        self.compared_needs.d.next = self.selected_needs.q.val();

        // Stage 5: decide.
        self.decided.d.next.op = self.compared.q.val();
        self.decided.d.next.switch_mode = self.compared_needs.q.val().switch_mode;
        self.decided.d.next.may_switch_at_once = self.compared_needs.q.val().may_switch_at_once;
        self.decided.d.next.precharge = self.must_close.val().any();
        self.decided.d.next.activate = self.must_open.val().any();
        self.decided.d.next.all_banks = self.compared_needs.q.val().all_banks;
        self.decided.d.next.repeats_kind = self.compared_needs.q.val().repeats_kind;
        self.decided.d.next.single = !self.compared.q.val().repeats.any();
        self.decided.d.next.scheduled = self.compared_needs.q.val().scheduled;
        self.decided.d.next.number = self.writes.q.val();
        if self.compared_needs.q.val().read {
            self.decided.d.next.number = self.reads.q.val();
        }
        self.reads.d.next = self.reads.q.val() + self.compared_needs.q.val().read;
        self.writes.d.next = self.writes.q.val() + self.compared_needs.q.val().write;
        if self.reset.val() {
            self.reads.d.next = 0.into();
            self.writes.d.next = 0.into();
        }
        self.decided_valid.d.next = self.compared_needs.q.val().valid;
        self.planned.next = self.decided_valid.q.val();
        self.plan.next = self.decided.q.val();
    }
}
