//! The network interface, from its parts.

use crate::REGISTER_BITS;
use crate::chunker::{Chunk, Chunker};
use crate::depositor::{Deposit, Depositor, Outcome};
use crate::fetcher::{Burst, Fetched, Fetcher, ReadBeat};
use crate::frame::Job;
use crate::host::Descriptor;
use crate::issuer::Issuer;
use crate::ledger::{Ending, Ledger};
use crate::parser::Parser;
use crate::registers::Registers;
use crate::sender::Sender;
use crate::settler::Settler;
use nearbank_kit::axi_lite::AxiLite;
use nearbank_kit::axis::{AxisSink, AxisSource};
use nearbank_kit::dma::DmaManager;
use nearbank_kit::prelude::*;
use nearbank_netlist::{Design, Error, lower_new};

/// Copies between windows of its host's memory and those of other nodes, whose hosts take no part.
///
/// **`s_axil`** has the registers and the short path of docs/network-interface.md, and never waits for the other ports.
///
/// **`m_axi`** reads and writes the host's memory in bursts of up to 16 whole beats. Descriptors are read with ID 1, and
/// all else has ID 0. `rready` is always high.
///
/// **`m_axis` and `s_axis`** join a router's streams. A frame has up to 17 beats, and must not be interleaved with another,
/// so the router's longest packet must be 18 flits or more. `s_axis` waits only for the host's memory, never for `m_axis`.
///
/// **Order.** A node's operations on one other node reach its memory in order, except that a put may pass the reads of an
/// earlier get. Completions come in the order in which the operations began.
///
/// **Reset** drops all operations and windows. Reset the router and both buses with it. No input reaches an output
/// without a register.
#[derive(LogicBlock, Default)]
pub struct NetworkInterface {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// The registers.
    pub s_axil: AxiLite<REGISTER_BITS>,
    /// The host's memory.
    pub m_axi: DmaManager,
    /// Pulses. Bit 0: a completion that asked for it. Bit 1: a new flag in `TROUBLES`.
    pub interrupts: Signal<Out, Bits<2>>,
    /// Frames to send.
    pub m_axis: AxisSource<64>,
    /// Where to.
    pub m_axis_tdest: Signal<Out, Bits<16>>,
    /// Frames received.
    pub s_axis: AxisSink<64>,
    /// Where from.
    pub s_axis_tid: Signal<In, Bits<16>>,
    registers: Registers,
    fetcher: Fetcher,
    issuer: Issuer,
    ledger: Ledger,
    own: Chunker,
    replies: Chunker,
    sender: Sender,
    parser: Parser,
    depositor: Depositor,
    settler: Settler,
    beat: DFF<ReadBeat>,
    is_descriptors: DFF<bool>,
}

impl NetworkInterface {
    /// Its netlist. A build script that lowered it itself would spend long on optimising the description.
    pub fn design() -> Result<Design, Error> {
        lower_new(Self::default)
    }
}

impl Logic for NetworkInterface {
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, registers, fetcher, issuer, ledger, own, replies, sender, parser, depositor, settler);
        clock!(self, clock, beat, is_descriptors);
        self.registers.reset.next = self.reset.val();
        AxiLite::<REGISTER_BITS>::link(&mut self.s_axil, &mut self.registers.s_axil);
        self.registers.troubles.next = self.settler.troubles.val();
        self.registers.troubles.next.bad_frame = self.parser.bad_frame.val();
        self.registers.refused.next = self.settler.refused.val();
        self.interrupts.next =
            bits::<2>(0).replace_bit(0, self.settler.interrupt.val()).replace_bit(1, self.registers.interrupt.val());

        // The host's operations.
        self.fetcher.reset.next = self.reset.val();
        self.fetcher.ring.next = self.registers.descriptors.val();
        self.issuer.reset.next = self.reset.val();
        self.issuer.registration.next = self.registers.registration.val();
        Source::<Descriptor>::join(&mut self.registers.short_path, &mut self.issuer.short_path);
        Source::<Fetched>::join(&mut self.fetcher.fetched, &mut self.issuer.ring);
        self.issuer.has_room.next = self.ledger.has_room.val();
        self.issuer.tag.next = self.ledger.next_tag.val();
        self.ledger.reset.next = self.reset.val();
        self.ledger.ring.next = self.registers.completions.val();
        self.ledger.limit.next = self.registers.limit.val();
        self.ledger.timeout.next = self.registers.timeout.val();
        self.ledger.opening.next = self.issuer.opening.val();
        self.ledger.rejection.next = self.issuer.mark.val();
        self.ledger.reply.next = self.settler.mark.val();
        self.ledger.progress.next = self.own.chunks.valid.val() && self.sender.own.ready.val();

        // Out.
        self.own.reset.next = self.reset.val();
        Source::<Job>::join(&mut self.issuer.jobs, &mut self.own.jobs);
        self.replies.reset.next = self.reset.val();
        Source::<Job>::join(&mut self.settler.replies, &mut self.replies.jobs);
        self.sender.reset.next = self.reset.val();
        Source::<Chunk>::join(&mut self.own.chunks, &mut self.sender.own);
        Source::<Chunk>::join(&mut self.replies.chunks, &mut self.sender.replies);
        Source::<Burst>::join(&mut self.fetcher.reads, &mut self.sender.descriptors);
        self.sender.frames.ready.next = self.m_axis.tready.val();
        self.m_axis.tvalid.next = self.sender.frames.valid.val();
        self.m_axis.tdata.next = self.sender.frames.data.val().data;
        self.m_axis.tlast.next = self.sender.frames.data.val().last;
        self.m_axis_tdest.next = bit_cast::<16, 15>(self.sender.frames.data.val().node);

        // Reads.
        self.sender.requests.ready.next = self.m_axi.arready.val();
        self.m_axi.arvalid.next = self.sender.requests.valid.val();
        self.m_axi.arid.next = self.sender.requests.data.val().is_descriptors;
        self.m_axi.araddr.next = self.sender.requests.data.val().read.address;
        self.m_axi.arlen.next = bit_cast::<8, 4>(self.sender.requests.data.val().read.len);
        self.m_axi.arsize.next = 3.into();
        self.m_axi.arburst.next = 1.into();
        self.m_axi.rready.next = true;
        self.beat.d.next.valid = self.m_axi.rvalid.val() && !self.reset.val();
        self.beat.d.next.data = self.m_axi.rdata.val();
        self.beat.d.next.failed = self.m_axi.rresp.val().get_bit(1);
        self.beat.d.next.last = self.m_axi.rlast.val();
        self.is_descriptors.d.next = self.m_axi.rid.val();
        self.fetcher.beat.next = self.beat.q.val();
        self.fetcher.beat.next.valid = self.beat.q.val().valid && self.is_descriptors.q.val();
        self.sender.beat.next = self.beat.q.val();
        self.sender.beat.next.valid = self.beat.q.val().valid && !self.is_descriptors.q.val();

        // In.
        self.parser.reset.next = self.reset.val();
        self.parser.registration.next = self.registers.registration.val();
        self.parser.live.next = self.ledger.live.val();
        AxisSink::<64>::link(&mut self.s_axis, &mut self.parser.frames);
        self.parser.source.next = self.s_axis_tid.val().get_bits::<15>(0);
        self.depositor.reset.next = self.reset.val();
        Source::<Ending>::join(&mut self.ledger.endings, &mut self.depositor.endings);
        Source::<Deposit>::join(&mut self.parser.deposits, &mut self.depositor.deposits);
        Source::<Bits<64>>::join(&mut self.parser.words, &mut self.depositor.words);
        self.settler.reset.next = self.reset.val();
        Source::<Outcome>::join(&mut self.depositor.outcomes, &mut self.settler.outcomes);

        // Writes.
        self.depositor.addresses.ready.next = self.m_axi.awready.val();
        self.m_axi.awvalid.next = self.depositor.addresses.valid.val();
        self.m_axi.awid.next = false;
        self.m_axi.awaddr.next = self.depositor.addresses.data.val().address;
        self.m_axi.awlen.next = bit_cast::<8, 4>(self.depositor.addresses.data.val().len);
        self.m_axi.awsize.next = 3.into();
        self.m_axi.awburst.next = 1.into();
        self.depositor.data.ready.next = self.m_axi.wready.val();
        self.m_axi.wvalid.next = self.depositor.data.valid.val();
        self.m_axi.wdata.next = self.depositor.data.data.val().data;
        self.m_axi.wstrb.next = 0xff.into();
        self.m_axi.wlast.next = self.depositor.data.data.val().last;
        self.settler.responses.valid.next = self.m_axi.bvalid.val();
        self.settler.responses.data.next = self.m_axi.bresp.val().get_bit(1);
        self.m_axi.bready.next = self.settler.responses.ready.val();
    }
}
