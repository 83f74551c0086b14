//! The part of a serial link that runs on the router's clock.

use super::crossing::{ALL_CYCLE_BITS, ALL_REPORT_BITS, CYCLE_BITS, CYCLE_CELLS, REPORT_BITS, REPORT_CELLS};
use super::crossing::{Caught, CrossingReader, Taken};
use super::frame::Position;
use super::packer::FramePacker;
use super::sealer::FrameSealer;
use super::unpacker::FrameUnpacker;
use crate::{Inlet, Outlet};
use nearbank_kit::link::{Acknowledgements, Replayer};
use nearbank_kit::prelude::*;

record! {
    /// How a serial link fares.
    pub struct SerialStatus {
        /// Each end has found the other's frames.
        is_up: bool,
        /// For a cycle: a frame has been refused.
        damaged: bool,
        /// For a cycle: this end goes back to send frames again.
        retries: bool,
    }
}

/// Sends frames, keeps them until they are acknowledged, and gives the router what a catcher has accepted.
///
/// A reset lasts until the catcher has had it too, so it waits for the recovered clock.
#[derive(LogicBlock, Default)]
pub struct SerialCore {
    /// The clock of the router and of the transceiver's sending side.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// One of the router's `outgoing` links.
    pub from_router: Inlet<64>,
    /// Its `incoming` link of the same number.
    pub to_router: Outlet<64>,
    /// A word for the transceiver in every cycle, with the first bit lowest.
    pub tx_data: Signal<Out, Bits<64>>,
    /// How the link fares.
    pub status: Signal<Out, SerialStatus>,
    /// From the part on the recovered clock.
    pub caught: Signal<In, Caught>,
    /// To it.
    pub taken: Signal<Out, Taken>,
    packer: FramePacker,
    replayer: Replayer<64>,
    sealer: FrameSealer,
    cycles: CrossingReader<CYCLE_BITS, CYCLE_CELLS, ALL_CYCLE_BITS>,
    reports: CrossingReader<REPORT_BITS, REPORT_CELLS, ALL_REPORT_BITS>,
    unpacker: FrameUnpacker,
    hears: Delay<bool, 2>,
    is_heard: Delay<bool, 2>,
    catcher_is_reset: Delay<bool, 2>,
    asks_for_reset: DFF<bool>,
    resetting: DFF<bool>,
    /// The packer's. The replayer is two words behind it, and the sealer five.
    position: DFF<Position>,
    news: ControlDelay<Acknowledgements, 1>,
    report: ControlDelay<SerialStatus, 1>,
}

impl Logic for SerialCore {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, packer, replayer, sealer, cycles, reports, unpacker, hears, is_heard, catcher_is_reset);
        clock!(self, clock, asks_for_reset, resetting, position, news, report);
        self.hears.d.next = self.caught.val().hears;
        self.is_heard.d.next = self.caught.val().is_heard;
        self.catcher_is_reset.d.next = self.caught.val().is_reset;
        self.asks_for_reset.d.next =
            self.reset.val() || (self.asks_for_reset.q.val() && !self.catcher_is_reset.q.val());
        self.resetting.d.next = self.reset.val() || self.asks_for_reset.q.val() || self.catcher_is_reset.q.val();
        self.position.d.next = (self.position.q.val() << 1) | (self.position.q.val() >> 8);
        if self.resetting.q.val() {
            self.position.d.next = 1.into();
        }

        // The router's own reset may end first, and what it then sends must be kept.
        self.packer.reset.next = self.reset.val();
        Inlet::<64>::link(&mut self.from_router, &mut self.packer.from_router);
        self.packer.position.next = self.position.q.val();
        self.packer.may_pack.next = self.replayer.room.val() && self.report.q.val().is_up;
        self.replayer.reset.next = self.resetting.q.val();
        self.replayer.flit_gap.next = 0.into();
        self.replayer.may_start.next = self.position.q.val().get_bit(2);
        self.replayer.packed.next = self.packer.word.val();
        self.replayer.is_packed.next = self.packer.valid.val();
        self.replayer.report.next = self.news.q.val();
        self.sealer.reset.next = self.resetting.q.val();
        self.sealer.position.next = (self.position.q.val() >> 5) | (self.position.q.val() << 4);
        self.sealer.word.next = self.replayer.stamped.val();
        self.sealer.valid.next = self.replayer.is_stamped.val();
        self.sealer.hears.next = self.hears.q.val();
        self.tx_data.next = self.sealer.sealed.val();

        self.reports.reset.next = self.resetting.q.val();
        self.reports.cells.next = self.caught.val().reports;
        self.reports.written_gray.next = self.caught.val().reports_written;
        self.news.reset.next = self.resetting.q.val();
        self.news.d.next = self.news.q.val();
        self.news.d.next.replay = false;
        self.news.d.next.ack_due = false;
        self.news.d.next.nak_due = false;
        if self.reports.valid.val() {
            self.news.d.next = self.reports.data.val().into();
        }
        self.cycles.reset.next = self.resetting.q.val();
        self.cycles.cells.next = self.caught.val().cycles;
        self.cycles.written_gray.next = self.caught.val().cycles_written;
        self.unpacker.reset.next = self.reset.val() || self.resetting.q.val();
        self.unpacker.cycle.next = self.cycles.data.val().into();
        self.unpacker.valid.next = self.cycles.valid.val();
        Outlet::<64>::link(&mut self.to_router, &mut self.unpacker.to_router);
        self.taken.next.cycles_read = self.cycles.read_gray.val();
        self.taken.next.reports_read = self.reports.read_gray.val();
        self.taken.next.reset = self.asks_for_reset.q.val();

        self.report.reset.next = self.reset.val() || self.resetting.q.val();
        self.report.d.next.is_up = self.hears.q.val() && self.is_heard.q.val();
        self.report.d.next.damaged = self.news.q.val().nak_due;
        self.report.d.next.retries = self.replayer.retries.val();
        self.status.next = self.report.q.val();
    }
}
