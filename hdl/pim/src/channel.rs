//! A channel: the controller, the Global Buffer, sixteen banks' ports, and their PUs.

use std::ops::Range;

use super::bank_port::BankPort;
use super::control::Sharing;
use super::global_buffer::GlobalBuffer;
use super::pu::SharedPu;
use super::result_bus::{BANK_READ_LATENCY, ResultBus};
use super::{BANKS, CellAccess, ChannelControl, MicroOp, Pu, Setting, Tag};
use nearbank_kit::prelude::*;
use nearbank_netlist::{Design, Error, lower_new};
use nearbank_spec::DeviceSize;

record! {
    /// A micro-operation with the word that it writes, if it writes one.
    pub struct ChannelRequest {
        /// The word, for a command in [`super::Command::WITH_DATA`].
        data: Word,
        /// The operation.
        op: MicroOp,
    }
}

/// One PIM channel, with its DRAM cell arrays outside.
///
/// **Requests** each see the effect of all before them, and of none after. [`ChannelControl`] gives
/// the order of their commands, and the rate, latency, settings and reset. At its peak each PU does 16 multiply-adds a cycle.
///
/// **Results** come in order and cannot be stalled, [`Channel::READ_LATENCY`] after `Rd` or
/// [`Channel::READ_MAC_LATENCY`] after `Rdmac16`. A word may be used only once its `result_due` pulse
/// has come too, which for `Rd` waits out the DRAM's CAS latency. For a `Rd` that was reordered, both count
/// from its release.
///
/// **Cells** open and close rows as `command` says, and serve each bank's `access` on its open row.
///
/// **Shared PUs.** With fewer than sixteen, each serves a run of neighbouring banks, which keep their own accumulators.
/// A command reads all of its banks at once, and then lasts [`DeviceSize::beats`] cycles, for which `read_data` must
/// stay. So does the column in `access`: either a latch or a RAM that reads in every cycle will do.
#[derive(LogicBlock, SmartDefault)]
pub struct Channel {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Loads a timing register.
    pub setting: Signal<In, Setting>,
    /// Work to do.
    pub requests: Sink<ChannelRequest>,
    /// `result` holds a word.
    pub result_valid: Signal<Out, bool>,
    /// The word that a `Rd` or `Rdmac16` returns.
    pub result: Signal<Out, Word>,
    /// The oldest result that was not yet due now is.
    pub result_due: Signal<Out, bool>,
    /// This cycle's DRAM command.
    pub command: Signal<Out, MicroOp>,
    /// The request that it serves, if it is a `Rd` or a `Wr`.
    pub tag: Signal<Out, Tag>,
    /// Each bank's use of its open row.
    pub access: [Signal<Out, CellAccess>; BANKS],
    /// The word that `access` writes.
    pub write_data: [Signal<Out, Word>; BANKS],
    /// The word that `access` read in the cycle before.
    pub read_data: [Signal<In, Word>; BANKS],
    control: ChannelControl,
    #[default(GlobalBuffer::for_reordered_writes(DeviceSize::CENT))]
    global_buffer: GlobalBuffer,
    ports: Replicas<BankPort, BANKS>,
    /// A channel has PUs of only one of the two kinds.
    pus: Replicas<Pu, BANKS>,
    #[default(Replicas::with(0, || SharedPu::new(BANKS)))]
    shared_pus: Replicas<SharedPu, 0>,
    result_bus: ResultBus,
    #[default(zero())]
    sharing: Constant<Sharing>,
}

impl Channel {
    /// From `Rd` to `result_valid`.
    pub const READ_LATENCY: usize = BANK_READ_LATENCY;
    /// From `Rdmac16` to `result_valid`, with a PU for each bank.
    pub const READ_MAC_LATENCY: usize = Pu::READ_LATENCY + 2;

    /// A channel of such a device. The default is CENT's.
    pub fn new(size: DeviceSize) -> Self {
        let (channel, banks) =
            (Self { global_buffer: GlobalBuffer::for_reordered_writes(size), ..Self::default() }, size.banks_per_pu());
        if banks == 1 {
            return channel;
        }
        Self {
            control: ChannelControl::for_shared_pus(),
            pus: Replicas::new(0),
            shared_pus: Replicas::with(size.pus(), move || SharedPu::new(banks)),
            sharing: Constant::new(Sharing::of(size)),
            ..channel
        }
    }

    /// Its netlist. A build script that lowered it itself would spend long on optimising the description.
    pub fn design(size: DeviceSize) -> Result<Design, Error> {
        lower_new(|| Self::new(size))
    }

    /// From `Rdmac16` to `result_valid`, in a channel of such a device.
    pub fn read_mac_latency(size: DeviceSize) -> usize {
        match size.banks_per_pu() {
            1 => Self::READ_MAC_LATENCY,
            banks => Self::READ_MAC_LATENCY + banks - 1 + SharedPu::ADDED_LATENCY,
        }
    }

    /// Holds only the number of banks that share a PU, or is empty. In `update`, only a loop's variable can bring that
    /// number into an index.
    fn sharers(&self) -> Range<usize> {
        BANKS.checked_div(self.shared_pus.len()).map_or(0..0, |banks| banks..banks + 1)
    }
}

impl Logic for Channel {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, control, global_buffer, result_bus);
        self.control.reset.next = self.reset.val();
        self.control.setting.next = self.setting.val();
        self.control.requests.valid.next = self.requests.valid.val();
        self.control.requests.data.next = self.requests.data.val().op;
        self.requests.ready.next = self.control.requests.ready.val();
        self.command.next = self.control.command.val();
        self.tag.next = self.control.tag.val();

        self.global_buffer.reset.next = self.reset.val();
        self.global_buffer.offered.next = self.requests.data.val().data;
        self.global_buffer.accepted.next = self.control.data_accepted.val();
        self.global_buffer.write_accepted[0].next = self.control.write_accepted.val();
        self.global_buffer.tag[0].next = self.control.tag.val();
        self.global_buffer.command.next = self.control.command.val();
        self.global_buffer.copy_slot.next = self.result_bus.copy_slot.val();
        self.global_buffer.copy.next = self.result_bus.word.val();

        for i in 0..BANKS {
            self.ports[i].clock.next = self.clock.val();
            self.ports[i].reset.next = self.reset.val();
            self.ports[i].bank.next = i.to_bits();
            self.ports[i].command.next = self.control.command.val();
            self.ports[i].broadcast.next = self.global_buffer.broadcast.val();
            self.ports[i].own_lane.next = self.global_buffer.lanes[i].val();
            self.ports[i].read_data.next = self.read_data[i].val();
            self.access[i].next = self.ports[i].access.val();
            self.write_data[i].next = self.ports[i].write_data.val();
            self.result_bus.readouts[i].next = self.ports[i].readout.val();
        }

        for i in 0..self.pus.len() {
            self.pus[i].clock.next = self.clock.val();
            self.pus[i].reset.next = self.reset.val();
            self.pus[i].op.next = self.ports[i].op.val();
            self.pus[i].cells.next = self.read_data[i].val();
            self.pus[i].neighbour.next = self.read_data[i ^ 1].val();
            self.pus[i].broadcast.next = self.global_buffer.broadcast.val();
            self.pus[i].bias.next = self.global_buffer.lanes[i].val();
            self.ports[i].lookup.next = self.pus[i].lookup.val();
            self.ports[i ^ 2].product_column.next = self.pus[i].product_column.val();
            self.ports[i ^ 2].product.next = self.pus[i].product.val();
            self.result_bus.readings[i].next = self.pus[i].reading.val();
            self.result_bus.readings_valid.next = self.pus[0].reading_valid.val();
        }

        for n in self.sharers().start..self.sharers().end {
            self.control.sharing[0].next = self.sharing.val();
            self.result_bus.readings_valid.next = self.shared_pus[0].readings_valid.val();
            for i in 0..BANKS {
                self.shared_pus[i / n].clock.next = self.clock.val();
                self.shared_pus[i / n].reset.next = self.reset.val();
                self.shared_pus[i / n].ops[i % n].next = self.ports[i].op.val();
                self.shared_pus[i / n].cells[i % n].next = self.read_data[i].val();
                self.shared_pus[i / n].broadcast.next = self.global_buffer.broadcast.val();
                self.shared_pus[i / n].biases[i % n].next = self.global_buffer.lanes[i].val();
                self.ports[i].lookup.next = self.shared_pus[i / n].lookups[i % n].val();
                self.ports[i ^ 2].product_column.next = self.shared_pus[i / n].product_columns[i % n].val();
                self.ports[i ^ 2].product.next = self.shared_pus[i / n].product.val();
                self.result_bus.readings[i].next = self.shared_pus[i / n].readings[i % n].val();
            }
        }

        self.result_bus.reset.next = self.reset.val();
        self.result_bus.command.next = self.control.command.val();
        self.result_bus.tag.next = self.control.tag.val();
        self.result_bus.read_released.next = self.control.read_released.val();
        self.result_bus.read_due.next = self.control.read_due.val();
        self.result_valid.next = self.result_bus.result_valid.val();
        self.result.next = self.result_bus.result.val();
        self.result_due.next = self.result_bus.result_due.val();
    }
}
