//! The sixteen banks, and the timers of their four groups.

use super::bank::{Bank, BankWaits, Visit};
use super::row_arbiter::{BANK_LEAD, Requests};
use super::wait::{Countdown, Wait};
use super::window::{BankRow, Target};
use super::{LEAST_CLOSE_GAP, LEAST_USE_GAP};
use crate::control::DramTime::{Ras, RcdRead, RcdWrite, Rp, Rtp, Wtp};
use crate::control::access::{Access, BankCommand};
use crate::control::timing::{GAP_BITS, Setting, register_of};
use crate::{BANKS, Command};
use nearbank_kit::prelude::*;
use nearbank_spec::ROW_BITS;

const GROUPS: usize = 4;
/// A group's timer must run for so long to clear the arbiter's pipeline of its banks.
const LEAST_GROUP_WAIT: usize = 2;
const GROUP_LEAD: usize = LEAST_CLOSE_GAP - LEAST_GROUP_WAIT;

/// Keeps tRCD, tRAS and tRP for each bank, and tRTP and tWTP for each group. A row is used only once both a read and a
/// write may follow its opening. Reset takes every bank as closed.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Banks {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    /// These three are the window's.
    pub arrival: Signal<In, bool>,
    pub opening: Signal<In, bool>,
    pub place: Signal<In, BankRow>,
    /// Comes only while the window is empty.
    pub in_order_command: Signal<In, BankCommand>,
    /// The arrival of five cycles ago is to an open row.
    pub hit: Signal<Out, bool>,
    pub oldest_segment: Signal<In, Bits<2>>,
    pub youngest_segment: Signal<In, Bits<2>>,
    pub in_use: Signal<In, Bits<BANKS>>,
    pub offer_valid: Signal<In, bool>,
    pub offer_bank: Signal<In, Bits<4>>,
    pub offer: Signal<In, Target>,
    pub column_valid: Signal<In, bool>,
    pub column: Signal<In, Access>,
    /// The groups of the last two cycles' columns, which `to_close` does not show yet.
    pub recent_groups: Signal<Out, Bits<GROUPS>>,
    pub may_close: Signal<In, bool>,
    pub to_close: Signal<Out, Requests>,
    pub to_open: Signal<Out, Requests>,
    pub close: Signal<In, Bits<BANKS>>,
    pub activate: Signal<In, Bits<BANKS>>,
    /// One-hot. That bank's target is on `target_row` in the next cycle.
    pub candidate: Signal<In, Bits<BANKS>>,
    pub target_row: Signal<Out, Bits<ROW_BITS>>,
    /// Pulses for each activation in turn, when its row may be used.
    pub ripe: Signal<Out, bool>,
    #[default(Wait::new(register_of(RcdRead), LEAST_USE_GAP, 0))]
    open_to_read: Wait,
    #[default(Wait::new(register_of(RcdWrite), LEAST_USE_GAP, 0))]
    open_to_write: Wait,
    #[default(Wait::new(register_of(Ras), BANK_LEAD, 0))]
    open_to_close: Wait,
    #[default(Wait::new(register_of(Rp), BANK_LEAD, 0))]
    close_to_open: Wait,
    #[default(Wait::new(register_of(Rtp), GROUP_LEAD, LEAST_GROUP_WAIT))]
    read_to_close: Wait,
    #[default(Wait::new(register_of(Wtp), GROUP_LEAD, LEAST_GROUP_WAIT))]
    write_to_close: Wait,
    writes_wait_longer: DFF<bool>,
    open_to_use: DFF<Bits<GAP_BITS>>,
    /// The in-order command as a visit, and its banks.
    movement: DFF<Visit>,
    moved: ControlDelay<Bits<BANKS>, 1>,
    visit: DFF<Visit>,
    visited: ControlDelay<Bits<BANKS>, 1>,
    visitor: DFF<Target>,
    last_offer: DFF<Target>,
    banks: Replicas<Bank, BANKS>,
    after_reads: Replicas<Countdown, GROUPS>,
    after_writes: Replicas<Countdown, GROUPS>,
    last_group: DFF<Bits<GROUPS>>,
    last_groups: DFF<Bits<GROUPS>>,
    /// The banks whose target is in the oldest segment, and those whose is in the next.
    most_urgent: DFF<Bits<BANKS>>,
    urgent: DFF<Bits<BANKS>>,
    first_segment: DFF<Bits<2>>,
    second_segment: DFF<Bits<2>>,
    any_hit: ControlDelay<bool, 1>,
    any_ripe: ControlDelay<bool, 1>,
    fetched_row: DFF<Bits<ROW_BITS>>,
    waits: Signal<Local, BankWaits>,
    target: Signal<Local, Target>,
    kind: Signal<Local, Command>,
    group: Signal<Local, Bits<GROUPS>>,
    closing: Signal<Local, Requests>,
    wants_open: Signal<Local, Bits<BANKS>>,
    hits: Signal<Local, bool>,
    ripens: Signal<Local, bool>,
    in_first: Signal<Local, Bits<BANKS>>,
    in_second: Signal<Local, Bits<BANKS>>,
    row: Signal<Local, Bits<ROW_BITS>>,
}

impl Logic for Banks {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, open_to_read, open_to_write, open_to_close, close_to_open, read_to_close, write_to_close);
        clock!(self, clock, writes_wait_longer, open_to_use, visited, last_offer, last_group, last_groups);
        clock!(self, clock, most_urgent, urgent, first_segment, second_segment, any_hit, any_ripe, fetched_row);
        clock!(self, clock, movement, moved, visit);
        dff_setup!(self, clock, visitor);
        self.visited.reset.next = self.reset.val();
        self.any_hit.reset.next = self.reset.val();
        self.any_ripe.reset.next = self.reset.val();
        self.open_to_read.reset.next = self.reset.val();
        self.open_to_write.reset.next = self.reset.val();
        self.open_to_close.reset.next = self.reset.val();
        self.close_to_open.reset.next = self.reset.val();
        self.read_to_close.reset.next = self.reset.val();
        self.write_to_close.reset.next = self.reset.val();
        self.open_to_read.setting.next = self.setting.val();
        self.open_to_write.setting.next = self.setting.val();
        self.open_to_close.setting.next = self.setting.val();
        self.close_to_open.setting.next = self.setting.val();
        self.read_to_close.setting.next = self.setting.val();
        self.write_to_close.setting.next = self.setting.val();
        self.writes_wait_longer.d.next = self.open_to_write.cycles.val() > self.open_to_read.cycles.val();
        self.open_to_use.d.next = self.open_to_read.cycles.val();
        if self.writes_wait_longer.q.val() {
            self.open_to_use.d.next = self.open_to_write.cycles.val();
        }

        self.waits.next.to_use = self.open_to_use.q.val();
        self.waits.next.to_close = self.open_to_close.cycles.val();
        self.waits.next.to_open = self.close_to_open.cycles.val();

        self.kind.next = self.in_order_command.val().command;
        self.moved.reset.next = self.reset.val();
        self.moved.d.next = 0.into();
        if self.kind.val() == Command::Act16 || self.kind.val() == Command::PreA {
            self.moved.d.next = 0xffff.into();
        } else if self.kind.val() != Command::Nop {
            self.moved.d.next = bits::<BANKS>(1) << self.in_order_command.val().bank;
        }
        self.movement.d.next.arrival = false;
        self.movement.d.next.opens = self.kind.val() == Command::Act || self.kind.val() == Command::Act16;
        self.movement.d.next.in_order = true;
        self.movement.d.next.row = self.in_order_command.val().row;
        self.visit.d.next = self.movement.q.val();
        self.visited.d.next = self.moved.q.val();
        if self.arrival.val() || self.opening.val() {
            self.visit.d.next.arrival = self.arrival.val();
            self.visit.d.next.opens = self.opening.val();
            self.visit.d.next.in_order = false;
            self.visit.d.next.row = self.place.val().row;
            self.visited.d.next = bits::<BANKS>(1) << self.place.val().bank;
        }
        if self.visit.q.val().arrival {
            self.visitor.d.next.row = self.visit.q.val().row;
            self.visitor.d.next.segment = self.youngest_segment.val();
        }
        self.last_offer.d.next = self.offer.val();

        self.group.next =
            bits::<GROUPS>(0).replace_bit(0, self.column_valid.val()) << self.column.val().bank.get_bits::<2>(2);
        self.last_group.d.next = self.group.val();
        self.last_groups.d.next = self.group.val() | self.last_group.q.val();
        self.recent_groups.next = self.last_groups.q.val();
        for i in 0..GROUPS {
            self.after_reads[i].clock.next = self.clock.val();
            self.after_reads[i].reset.next = self.reset.val();
            self.after_reads[i].cycles.next = self.read_to_close.cycles.val();
            self.after_reads[i].start.next = self.group.val().get_bit(i) && !self.column.val().write;
            self.after_writes[i].clock.next = self.clock.val();
            self.after_writes[i].reset.next = self.reset.val();
            self.after_writes[i].cycles.next = self.write_to_close.cycles.val();
            self.after_writes[i].start.next = self.group.val().get_bit(i) && self.column.val().write;
        }

        self.first_segment.d.next = self.oldest_segment.val();
        self.second_segment.d.next = self.oldest_segment.val() + 1;
        self.closing.next.banks = 0.into();
        self.closing.next.most_urgent = self.most_urgent.q.val();
        self.closing.next.urgent = self.urgent.q.val();
        self.wants_open.next = 0.into();
        self.hits.next = false;
        self.ripens.next = false;
        self.in_first.next = 0.into();
        self.in_second.next = 0.into();
        self.row.next = 0.into();
        for i in 0..BANKS {
            self.banks[i].clock.next = self.clock.val();
            self.banks[i].reset.next = self.reset.val();
            self.banks[i].waits.next = self.waits.val();
            self.target.next = self.banks[i].target.val();
            self.banks[i].selected.next = self.visited.q.val().get_bit(i);
            self.banks[i].visit.next = self.visit.q.val();
            self.banks[i].visitor.next = self.visitor.q.val();
            self.banks[i].offer_coming.next = self.offer_valid.val() && self.offer_bank.val() == i.to_bits::<4>();
            self.banks[i].offer.next = self.last_offer.q.val();
            self.banks[i].in_use.next = self.in_use.val().get_bit(i);
            self.banks[i].may_close.next =
                self.may_close.val() && !self.after_reads[i / 4].busy.val() && !self.after_writes[i / 4].busy.val();
            self.banks[i].close.next = self.close.val().get_bit(i);
            self.banks[i].activate.next = self.activate.val().get_bit(i);
            self.closing.next.banks = self.closing.val().banks.replace_bit(i, self.banks[i].wants_close.val());
            self.wants_open.next = self.wants_open.val().replace_bit(i, self.banks[i].wants_open.val());
            self.hits.next = self.hits.val() || self.banks[i].hit.val();
            self.ripens.next = self.ripens.val() || self.banks[i].ripe.val();
            self.in_first.next =
                self.in_first.val().replace_bit(i, self.target.val().segment == self.first_segment.q.val());
            self.in_second.next =
                self.in_second.val().replace_bit(i, self.target.val().segment == self.second_segment.q.val());
            if self.candidate.val().get_bit(i) {
                self.row.next = self.row.val() | self.target.val().row;
            }
        }
        self.most_urgent.d.next = self.in_first.val();
        self.urgent.d.next = self.in_second.val();
        self.to_close.next = self.closing.val();
        self.to_open.next = self.closing.val();
        self.to_open.next.banks = self.wants_open.val();
        self.any_hit.d.next = self.hits.val();
        self.hit.next = self.any_hit.q.val();
        self.any_ripe.d.next = self.ripens.val();
        self.ripe.next = self.any_ripe.q.val();
        self.fetched_row.d.next = self.row.val();
        self.target_row.next = self.fetched_row.q.val();
    }
}
