//! The endpoint, from its parts.

use crate::VECTORS;
use crate::completer::Completer;
use crate::config_space::ConfigSpace;
use crate::errors::ErrorLog;
use crate::function::{Function, Identity, LinkControl, LinkStatus};
use crate::messenger::{Interrupter, Messenger};
use crate::receiver::Receiver;
use crate::requester::{Burst, BurstCheck, Reader, Writer};
use crate::tlp::{Beat, TlpSink, TlpSource};
use crate::transmitter::Transmitter;
use nearbank_kit::axi_lite::AxiLiteManager;
use nearbank_kit::dma::DmaSubordinate;
use nearbank_kit::prelude::*;
use nearbank_netlist::{Design, Error, lower_new};

/// An endpoint with a BAR of 1 MB.
pub type PlainEndpoint = PcieEndpoint<20>;

/// The transaction layer of a PCI Express endpoint with one function, whose BAR 0 spans `2^A` bytes, from 4 KB.
///
/// **`rx` and `tx`** lead to a vendor's block, which has the PHY, the data link and the flow control's credits. TLPs are
/// served in the order of their arrival, and none before it has arrived whole and been checked. A TLP leaves with no gap.
///
/// **`m_axil`** makes an access for each dword of a request within the BAR, one at a time. Its subordinate must answer
/// without waiting for `s_axi`. SLVERR is a Completer Abort, and DECERR an Unsupported Request.
///
/// **`s_axi`** reads and writes the host's memory, in bursts of up to 16 whole, aligned beats at rising addresses. Any
/// other burst gets SLVERR and sends nothing, as all do without Bus Master Enable. Sixteen reads can be under way, and
/// their data comes in order. The time-outs are those of the specification at 250 MHz.
///
/// **An interrupt** follows every write whose response has come.
///
/// **Reset** drops all TLPs and bursts, and restores the configuration space. Raise it while the link is down, and reset
/// both buses with it. No input reaches an output without a register.
#[derive(LogicBlock, SmartDefault)]
pub struct PcieEndpoint<const A: usize> {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// What the host is to find. Tie it to your own IDs.
    pub identity: Signal<In, Identity>,
    /// From the vendor's block.
    pub link_status: Signal<In, LinkStatus>,
    /// To it.
    pub link_control: Signal<Out, LinkControl>,
    /// TLPs from the host.
    pub rx: TlpSink,
    /// TLPs to the host.
    pub tx: TlpSource,
    /// What lies behind the BAR.
    pub m_axil: AxiLiteManager<A>,
    /// DMA.
    pub s_axi: DmaSubordinate,
    /// A pulse on a bit sends that MSI vector.
    pub interrupts: Signal<In, Bits<VECTORS>>,
    receiver: Receiver,
    completer: Completer<A>,
    #[default(Self::config_space(Function::default()))]
    config_space: ConfigSpace,
    error_log: ErrorLog,
    read_bursts: BurstCheck,
    reader: Reader,
    write_bursts: BurstCheck,
    writer: Writer,
    interrupter: Interrupter,
    messenger: Messenger,
    transmitter: Transmitter,
    seen_identity: DFF<Identity>,
    seen_link_status: DFF<LinkStatus>,
}

impl<const A: usize> PcieEndpoint<A> {
    /// For a function other than the default one.
    pub fn new(function: Function) -> Self {
        Self { config_space: Self::config_space(function), ..Self::default() }
    }

    fn config_space(function: Function) -> ConfigSpace {
        const { assert!(A >= 12 && A < 32, "a BAR spans 4 KB to 2 GB") };
        ConfigSpace::new(function, A)
    }
}

impl PlainEndpoint {
    /// Its netlist. A build script that lowered it itself would spend long on optimising the description.
    pub fn design() -> Result<Design, Error> {
        lower_new(Self::default)
    }
}

impl<const A: usize> Logic for PcieEndpoint<A> {
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, receiver, completer, config_space, error_log, read_bursts, reader, write_bursts, writer);
        clock!(self, clock, interrupter, messenger, transmitter, seen_identity, seen_link_status);

        // The completer and the reader share the receiver's queues, and each knows its own TLPs.
        self.receiver.reset.next = self.reset.val();
        self.receiver.long_payloads.next = self.config_space.settings.val().long_payloads;
        TlpSink::link(&mut self.rx, &mut self.receiver.rx);
        self.receiver.arrivals.ready.next = self.completer.arrivals.ready.val() || self.reader.arrivals.ready.val();
        self.receiver.payloads.ready.next = self.completer.payloads.ready.val() || self.reader.payloads.ready.val();
        self.completer.arrivals.valid.next = self.receiver.arrivals.valid.val();
        self.completer.arrivals.data.next = self.receiver.arrivals.data.val();
        self.completer.payloads.valid.next = self.receiver.payloads.valid.val();
        self.completer.payloads.data.next = self.receiver.payloads.data.val();
        self.reader.arrivals.valid.next = self.receiver.arrivals.valid.val();
        self.reader.arrivals.data.next = self.receiver.arrivals.data.val();
        self.reader.payloads.valid.next = self.receiver.payloads.valid.val();
        self.reader.payloads.data.next = self.receiver.payloads.data.val();

        self.completer.reset.next = self.reset.val();
        self.completer.settings.next = self.config_space.settings.val();
        self.completer.may_start.next = self.reader.is_idle.val();
        self.completer.is_requesting.next =
            self.reader.beats.valid.val() || self.writer.beats.valid.val() || self.interrupter.beats.valid.val();
        self.completer.answered.next = self.config_space.answered.val();
        self.completer.answer.next = self.config_space.answer.val();
        AxiLiteManager::<A>::link(&mut self.m_axil, &mut self.completer.m_axil);

        self.seen_identity.d.next = self.identity.val();
        self.seen_link_status.d.next = self.link_status.val();
        self.config_space.reset.next = self.reset.val();
        self.config_space.access.next = self.completer.access.val();
        self.config_space.identity.next = self.seen_identity.q.val();
        self.config_space.link_status.next = self.seen_link_status.q.val();
        self.config_space.flags.next = self.error_log.flags.val();
        self.config_space.reads_pending.next = self.reader.is_waiting.val();
        self.config_space.interrupts_pending.next = self.interrupter.pending.val();
        self.link_control.next = self.config_space.link_control.val();

        self.error_log.reset.next = self.reset.val();
        self.error_log.request.next = self.completer.errors.val();
        self.error_log.completion.next = self.reader.errors.val();
        self.error_log.timed_out.next = self.reader.timed_out.val();
        self.error_log.reporting.next = self.config_space.reporting.val();

        self.read_bursts.reset.next = self.reset.val();
        self.read_bursts.id.next = self.completer.id.val();
        self.read_bursts.is_write.next = false;
        self.read_bursts.addresses.valid.next = self.s_axi.arvalid.val();
        self.read_bursts.addresses.data.next.id = self.s_axi.arid.val();
        self.read_bursts.addresses.data.next.address = self.s_axi.araddr.val();
        self.read_bursts.addresses.data.next.len = self.s_axi.arlen.val();
        self.read_bursts.addresses.data.next.size = self.s_axi.arsize.val();
        self.read_bursts.addresses.data.next.burst = self.s_axi.arburst.val();
        self.s_axi.arready.next = self.read_bursts.addresses.ready.val();
        self.reader.reset.next = self.reset.val();
        self.reader.id.next = self.completer.id.val();
        self.reader.settings.next = self.config_space.settings.val();
        Source::<Burst>::join(&mut self.read_bursts.bursts, &mut self.reader.bursts);
        self.reader.data.ready.next = self.s_axi.rready.val();
        self.s_axi.rvalid.next = self.reader.data.valid.val();
        self.s_axi.rid.next = self.reader.data.data.val().id;
        self.s_axi.rdata.next = self.reader.data.data.val().data;
        self.s_axi.rresp.next = bits::<2>(0).replace_bit(1, self.reader.data.data.val().failed);
        self.s_axi.rlast.next = self.reader.data.data.val().last;

        self.write_bursts.reset.next = self.reset.val();
        self.write_bursts.id.next = self.completer.id.val();
        self.write_bursts.is_write.next = true;
        self.write_bursts.addresses.valid.next = self.s_axi.awvalid.val();
        self.write_bursts.addresses.data.next.id = self.s_axi.awid.val();
        self.write_bursts.addresses.data.next.address = self.s_axi.awaddr.val();
        self.write_bursts.addresses.data.next.len = self.s_axi.awlen.val();
        self.write_bursts.addresses.data.next.size = self.s_axi.awsize.val();
        self.write_bursts.addresses.data.next.burst = self.s_axi.awburst.val();
        self.s_axi.awready.next = self.write_bursts.addresses.ready.val();
        self.writer.reset.next = self.reset.val();
        self.writer.masters.next = self.config_space.settings.val().masters;
        Source::<Burst>::join(&mut self.write_bursts.bursts, &mut self.writer.bursts);
        self.writer.data.valid.next = self.s_axi.wvalid.val();
        self.writer.data.data.next.data = self.s_axi.wdata.val();
        self.writer.data.data.next.strobes = self.s_axi.wstrb.val();
        self.s_axi.wready.next = self.writer.data.ready.val();
        self.writer.responses.ready.next = self.s_axi.bready.val();
        self.s_axi.bvalid.next = self.writer.responses.valid.val();
        self.s_axi.bid.next = self.writer.responses.data.val().id;
        self.s_axi.bresp.next = bits::<2>(0).replace_bit(1, self.writer.responses.data.val().failed);

        self.interrupter.reset.next = self.reset.val();
        self.interrupter.id.next = self.completer.id.val();
        self.interrupter.msi.next = self.config_space.msi.val();
        self.interrupter.masters.next = self.config_space.settings.val().masters;
        self.interrupter.interrupts.next = self.interrupts.val();
        self.messenger.reset.next = self.reset.val();
        self.messenger.id.next = self.completer.id.val();
        self.messenger.fatal.next = self.error_log.fatal.val();
        self.messenger.non_fatal.next = self.error_log.non_fatal.val();
        self.messenger.turn_off.next = self.completer.turn_off.val();

        self.transmitter.reset.next = self.reset.val();
        Source::<Beat>::join(&mut self.messenger.beats, &mut self.transmitter.senders[0]);
        Source::<Beat>::join(&mut self.interrupter.beats, &mut self.transmitter.senders[1]);
        Source::<Beat>::join(&mut self.reader.beats, &mut self.transmitter.senders[2]);
        Source::<Beat>::join(&mut self.writer.beats, &mut self.transmitter.senders[3]);
        Source::<Beat>::join(&mut self.completer.beats, &mut self.transmitter.senders[4]);
        TlpSource::link(&mut self.tx, &mut self.transmitter.tx);
    }
}
