//! The channel's controller.
//!
//! `in_order` takes every request and drives the DRAM's bus. It hands runs of plain reads and writes to `scheduler`, which
//! reorders them. `timing` has the DRAM's rules, which both enforce.

mod access;
mod column_timer;
mod dram_time;
mod expander;
mod handover;
mod in_order;
mod intake;
mod issuer;
mod row_tracker;
mod scheduler;
mod sharing;
mod timing;

use access::Access;
pub(crate) use access::NUMBER_BITS;
pub use access::Tag;
pub use dram_time::DramTime;
use in_order::InOrderControl;
use scheduler::Scheduler;
pub(crate) use scheduler::{RELEASE_LATENCY, SLOT_INDEX_BITS};
pub(crate) use sharing::Sharing;
pub use timing::{Setting, Timing};

use super::MicroOp;
use nearbank_kit::prelude::*;

/// Turns micro-operations into DRAM commands, under a DRAM's timing and with refresh.
///
/// **Settings.** Reset loads [`Timing::reset_settings`], which are safe for GDDR6-AiM at any clock, and slow. For
/// the full rate or another memory, load every one of [`Timing::settings`], one a cycle, after reset and before the first request.
///
/// **Order.** Requests are issued in order, except within a run of plain `Rd` and `Wr`. From the first of those that
/// differs from the one before in its command, bank or row while that has yet to be issued, the run goes to a scheduler
/// with a window of [`Timing::window`] accesses. That serves open rows first, and opens and closes banks meanwhile.
/// Accesses to one cell keep their order, none passes or is passed by any other operation, and fewer than a window of
/// later ones pass any one. After reset the window is zero, and nothing is reordered.
///
/// **Rate.** In order, column commands of one kind on an open row follow each other in every cycle, within a micro-
/// operation and between them, and so may the `Tmod` that ends such a stream. Any other command follows the last by
/// three cycles or more. Rows stay open until another is needed, or until an all-bank command finds only some banks
/// open. Where tCCD is more than a cycle, no two commands are closer than that.
///
/// **Latency.** [`ChannelControl::LATENCY`] from a request to its first command, or two less when
/// it continues or ends a stream.
///
/// **Refresh** joins the queue behind the work already accepted, which postpones it by fewer than
/// the eight intervals that a DRAM allows.
///
/// **Shared PUs.** A command then lasts [`nearbank_spec::DeviceSize::beats`] cycles, and the timing rules count from the
/// last. A refresh may go between the commands of a burst.
///
/// **Reset** drops all work and takes every bank as closed, so the DRAM must be reset with it.
#[derive(LogicBlock, Default)]
pub struct ChannelControl {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Loads a timing register.
    pub setting: Signal<In, Setting>,
    /// Column commands to carry out. `ready` is registered.
    pub requests: Sink<MicroOp>,
    /// A request with data was accepted in the cycle before.
    pub data_accepted: Signal<Out, bool>,
    /// That request was a `Wr`.
    pub write_accepted: Signal<Out, bool>,
    /// This cycle's DRAM command.
    pub command: Signal<Out, MicroOp>,
    /// The request that it serves, if it is a `Rd` or a `Wr`.
    pub tag: Signal<Out, Tag>,
    /// Pulses for each reordered `Rd` in the order of the requests, once it and all before it have been issued.
    pub read_released: Signal<Out, bool>,
    /// High one cycle before a `Rd`, or if that was reordered its release, is a CAS latency old.
    pub read_due: Signal<Out, bool>,
    /// There is one such port if banks share a PU, and otherwise none.
    pub sharing: Vec<Signal<In, Sharing>>,
    in_order: InOrderControl,
    /// A block of its own, so that a simulation skips it while it is idle.
    scheduler: Scheduler,
}

impl ChannelControl {
    /// From a request to its first command, when no timing rule holds it back.
    pub const LATENCY: usize = 14;
    /// From a reordered `Rd` to its release, when no earlier read holds it back.
    pub const RELEASE_LATENCY: usize = RELEASE_LATENCY;

    /// For a channel whose banks share PUs.
    pub(crate) fn for_shared_pus() -> Self {
        Self { sharing: ports(1), in_order: InOrderControl::for_shared_pus(), ..Self::default() }
    }
}

impl Logic for ChannelControl {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, in_order, scheduler);
        self.in_order.reset.next = self.reset.val();
        self.in_order.setting.next = self.setting.val();
        Sink::<MicroOp>::link(&mut self.requests, &mut self.in_order.requests);
        for i in 0..self.sharing.len() {
            self.in_order.sharing[i].next = self.sharing[i].val();
        }
        self.data_accepted.next = self.in_order.data_accepted.val();
        self.write_accepted.next = self.in_order.write_accepted.val();
        self.command.next = self.in_order.command.val();
        self.tag.next = self.in_order.tag.val();
        self.read_due.next = self.in_order.read_due.val();

        self.scheduler.reset.next = self.reset.val();
        self.scheduler.setting.next = self.setting.val();
        Source::<Access>::join(&mut self.in_order.accesses, &mut self.scheduler.accesses);
        self.scheduler.in_order_command.next = self.in_order.row_command.val();
        self.scheduler.permits.next = self.in_order.permits.val();
        self.in_order.scheduler_busy.next = self.scheduler.busy.val();
        self.in_order.scheduled.next = self.scheduler.command.val();
        self.in_order.read_released.next = self.scheduler.read_released.val();
        self.read_released.next = self.scheduler.read_released.val();
    }
}
