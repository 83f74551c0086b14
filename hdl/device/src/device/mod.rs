//! A whole device: instruction buffer, decoder, Shared Buffer, PNM slices, RISC-V cores, PIM channels
//! and CXL port.
//!
//! ```text
//! instructions -> Dispatcher: Decode with Legality -> Scoreboard -> Supervisor -> Sequencer
//!                                                         ^                         |   |
//!                                                         | retired           claim |   | read
//!                                                         +------- WriteBack <------+   v
//!                                                                      | order      SharedBuffer
//!                                                                      v             ^      | words
//!                                                                  WritePort --------+      v
//!                                                                      ^          ChannelLink - Channel, PnmSlice,
//!                                                                      +--------- HostPort, CxlController, Riscv
//! ```
//!
//! The cores reach the buffer through `core_bridge`.

mod channel_link;
mod core_bridge;
mod decode;
mod deep_claims;
mod dispatcher;
mod host_port;
mod independence;
mod legality;
mod limits;
mod optional;
mod scoreboard;
mod sequencer;
mod shared_entry;
mod supervisor;
mod write_back;

use channel_link::ChannelLink;
use core_bridge::{CoreArbiter, CoreReply, CoreWatch};
use dispatcher::Dispatcher;
use host_port::HostPort;
use limits::Limits;
pub use nearbank_spec::DeviceSize;
use write_back::{WriteBack, WritePort};

use crate::cxl::{CxlController, Wire};
use crate::isa::{Instruction, Status};
use crate::pim::{AxiChannel, BANKS, CellAccess, Channel, ChannelRequest, MicroOp, Setting};
use crate::pnm::{NarrowSlice, PORTS, PnmSlice, SharedBuffer};
use crate::riscv::{BufferRequest, CodeWrite, MAX_CORES, Riscv, RiscvTwoWide, Trap};
use nearbank_kit::axi::AxiManager;
use nearbank_kit::prelude::*;
use nearbank_spec::CoreWidth;

/// One CENT device, with its DRAM cell arrays outside.
///
/// **Instructions** start in order, at most one a cycle, and the results are as if each finished
/// before the next began. Writes to the Shared Buffer are posted: only an instruction that needs one
/// of the words waits for it.
///
/// **`RISCV`** waits for all posted writes, and then has the Shared Buffer to itself. Instructions that
/// use only the channels go on meanwhile. `code` goes to every [`Riscv`], and must not be valid
/// from the start of a `RISCV` to its end. The cores share the calls if these are independent, and otherwise
/// core 0 makes them all in order.
///
/// **`SEND_CXL`** and **`BCAST_CXL`** copy their words to an outbox and go on. Nothing starts after a
/// **`RECV_CXL`** until its last word has landed. The link is a [`crate::cxl::CxlPort`]'s.
///
/// **Faults** stop the device until reset, and `status` names the first. An illegal instruction does not
/// start, nor does any after it, and the Shared Buffer writes before it have landed.
///
/// **Rate.** The Shared Buffer feeds every channel or PNM slice one word a cycle, and takes one from
/// every slice or channel in each cycle; on AXI4, from the channel in each second cycle.
///
/// **Settings** and the cell ports are each [`Channel`]'s. Bank `b` of channel `c` is element
/// `16 c + b`.
///
/// **On AXI4** its one channel is an [`AxiChannel`], whose ports stand in place of the cell ports. It then has no timing
/// registers and no CXL port.
///
/// **Reset** empties every queue and clears `status`, keeps the cores' memories, and must come with the DRAM's.
#[derive(LogicBlock)]
pub struct Device {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Loads a timing register in every channel. Reset loads values that are safe at any clock, and slow.
    pub setting: Signal<In, Setting>,
    /// Into the instruction buffer.
    pub instructions: Sink<Instruction>,
    /// An instruction has cleared its hazards and begun.
    pub started: Signal<Out, bool>,
    /// Some instruction's write to the Shared Buffer has yet to land.
    pub posted: Signal<Out, bool>,
    /// A `RISCV` has started and not finished.
    pub calling: Signal<Out, bool>,
    /// One of its calls, or several at once, returned.
    pub returned: Signal<Out, bool>,
    /// Why the device has stopped.
    pub status: Signal<Out, Status>,
    /// Loads the cores' memories.
    pub code: Signal<In, CodeWrite>,
    /// The words for `WR_HOST`.
    pub from_host: Sink<Word>,
    /// The words from `RD_HOST`.
    pub to_host: Source<Word>,
    /// This device's number.
    pub id: Signal<In, Bits<5>>,
    /// How many devices the fabric has; zero without a fabric.
    pub device_count: Signal<In, Bits<6>>,
    /// Flits to the fabric.
    pub to_fabric: Signal<Out, Wire>,
    /// Flits from the fabric.
    pub from_fabric: Signal<In, Wire>,
    /// Some word in the outbox has yet to be acknowledged by all of its targets.
    pub sending: Signal<Out, bool>,
    /// A `RECV_CXL` has started or is about to, and has not finished.
    pub receiving: Signal<Out, bool>,
    /// One of its words has come.
    pub received: Signal<Out, bool>,
    /// Each channel's DRAM command.
    pub command: Vec<Signal<Out, MicroOp>>,
    /// Each bank's use of its open row.
    pub access: Vec<Signal<Out, CellAccess>>,
    /// The word that `access` writes.
    pub write_data: Vec<Signal<Out, Word>>,
    /// The word that `access` read in the cycle before.
    pub read_data: Vec<Signal<In, Word>>,
    /// On AXI4, [`AxiChannel::memory`]. Other devices have neither this nor the next two.
    pub memory: Vec<AxiManager>,
    /// [`AxiChannel::halt`].
    pub halt: Vec<Signal<In, bool>>,
    /// [`AxiChannel::halted`].
    pub halted: Vec<Signal<Out, bool>>,
    dispatcher: Dispatcher,
    host_port: HostPort,
    cxl: Replicas<CxlController, 1>,
    shared_buffer: SharedBuffer,
    /// A device has slices of only one of the two kinds, and likewise channels.
    slices: Replicas<PnmSlice, PORTS>,
    narrow_slices: Replicas<NarrowSlice, 0>,
    links: Replicas<ChannelLink, PORTS>,
    channels: Replicas<Channel, PORTS>,
    axi_channels: Replicas<AxiChannel, 0>,
    write_ports: Replicas<WritePort, PORTS>,
    write_back: WriteBack,
    cores: Replicas<Riscv, MAX_CORES>,
    two_wide_cores: Replicas<RiscvTwoWide, 0>,
    core_replies: Replicas<CoreReply, MAX_CORES>,
    core_arbiter: CoreArbiter,
    core_watch: CoreWatch,
    limits: Constant<Limits>,
    no_request: Constant<BufferRequest>,
    no_trap: Constant<Trap>,
    no_fault: Constant<Status>,
    no_flits: Constant<Wire>,
}

impl Device {
    /// A device of the given size.
    pub fn new(size: DeviceSize) -> Self {
        let (channels, slices, cores) = (size.channels(), size.slices(), size.cores());
        let two_wide_cores = if size.core_width() == CoreWidth::Two { cores } else { 0 };
        let axi_ports = usize::from(size.is_on_axi());
        let (pim_channels, narrow_slices) = (channels - axi_ports, if size.pnm_beats() > 1 { slices } else { 0 });
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            setting: Signal::default(),
            instructions: Sink::default(),
            started: Signal::default(),
            posted: Signal::default(),
            calling: Signal::default(),
            returned: Signal::default(),
            status: Signal::default(),
            code: Signal::default(),
            from_host: Sink::default(),
            to_host: Source::default(),
            id: Signal::default(),
            device_count: Signal::default(),
            to_fabric: Signal::default(),
            from_fabric: Signal::default(),
            sending: Signal::default(),
            receiving: Signal::default(),
            received: Signal::default(),
            command: ports(channels),
            access: ports(pim_channels * BANKS),
            write_data: ports(pim_channels * BANKS),
            read_data: ports(pim_channels * BANKS),
            memory: ports(axi_ports),
            halt: ports(axi_ports),
            halted: ports(axi_ports),
            dispatcher: Dispatcher::new(size),
            host_port: HostPort::default(),
            cxl: Replicas::with(1 - axi_ports, move || CxlController::new(size)),
            shared_buffer: SharedBuffer::new(size),
            slices: Replicas::new(slices - narrow_slices),
            narrow_slices: Replicas::with(narrow_slices, move || NarrowSlice::new(size)),
            links: Replicas::with(channels, move || ChannelLink::new(size)),
            channels: Replicas::with(pim_channels, move || Channel::new(size)),
            axi_channels: Replicas::with(axi_ports, move || AxiChannel::new(size)),
            write_ports: Replicas::new(size.ports()),
            write_back: WriteBack::new(size),
            cores: Replicas::with(cores - two_wide_cores, move || Riscv::new(size)),
            two_wide_cores: Replicas::with(two_wide_cores, move || RiscvTwoWide::new(size)),
            core_replies: Replicas::new(cores),
            core_arbiter: CoreArbiter::default(),
            core_watch: CoreWatch::default(),
            limits: Constant::new(Limits::of(size)),
            no_request: zero(),
            no_trap: zero(),
            no_fault: zero(),
            no_flits: zero(),
        }
    }
}

impl Logic for Device {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, dispatcher, host_port, shared_buffer, write_back, core_arbiter, core_watch);
        self.dispatcher.reset.next = self.reset.val();
        self.dispatcher.limits.next = self.limits.val();
        self.dispatcher.id.next = self.id.val();
        Sink::<Instruction>::link(&mut self.instructions, &mut self.dispatcher.instructions);
        self.dispatcher.host_room.next = self.host_port.room.val();
        self.dispatcher.claim_room.next = self.write_back.room.val();
        self.dispatcher.retired.next = self.write_back.retired.val();
        self.dispatcher.core_read.next = self.core_arbiter.read.val();
        self.dispatcher.calls_done.next = self.core_watch.done.val();
        self.dispatcher.trap.next = self.core_watch.trap.val();
        self.started.next = self.dispatcher.started.val();
        self.posted.next = self.dispatcher.posted.val();
        self.calling.next = self.dispatcher.calling.val();
        self.receiving.next = self.dispatcher.receiving.val();
        self.status.next = self.dispatcher.status.val();

        self.shared_buffer.reset.next = self.reset.val();
        self.shared_buffer.read.next = self.dispatcher.read.val();
        self.shared_buffer.write.next = self.write_back.write.val();

        self.host_port.reset.next = self.reset.val();
        Sink::<Word>::link(&mut self.from_host, &mut self.host_port.from_host);
        Source::<Word>::link(&mut self.to_host, &mut self.host_port.to_host);
        self.host_port.send.next = self.dispatcher.to_host.val();
        self.host_port.packet.next = self.shared_buffer.read_data[0].val();
        self.host_port.order.next = self.write_back.order.val();

        self.write_back.reset.next = self.reset.val();
        self.write_back.claim.next = self.dispatcher.claim.val();
        self.write_back.host_due.next = self.host_port.due.val();
        self.write_back.core_write.next = self.core_arbiter.write.val();

        // A port with no channel, slice or core behind it is tied off.
        for k in 0..self.write_ports.len() {
            self.write_ports[k].clock.next = self.clock.val();
            self.write_ports[k].reset.next = self.reset.val();
            self.write_ports[k].position.next = k.to_bits();
            self.write_ports[k].order.next = self.write_back.order.val();
            self.write_ports[k].channel_word.next = 0.into();
            self.write_ports[k].pnm_word.next = 0.into();
            self.write_ports[k].host_word.next = 0.into();
            self.write_ports[k].core_word.next = 0.into();
            self.write_ports[k].remote_word.next = 0.into();
            self.shared_buffer.write_data[k].next = self.write_ports[k].packet.val();
        }
        for k in 0..PORTS {
            self.dispatcher.channel_room[k].next = true;
            self.write_back.channel_due[k].next = false;
        }
        self.write_ports[0].host_word.next = self.host_port.word.val();
        self.dispatcher.memory_fault.next = self.no_fault.val();
        self.dispatcher.device_count.next = 0.into();
        self.dispatcher.outbox_room.next = true;
        self.write_back.remote_due.next = false;
        self.to_fabric.next = self.no_flits.val();
        self.sending.next = false;
        self.received.next = false;

        for k in 0..self.cxl.len() {
            self.cxl[k].clock.next = self.clock.val();
            self.cxl[k].reset.next = self.reset.val();
            self.cxl[k].id.next = self.id.val();
            self.cxl[k].send.next = self.dispatcher.send.val();
            self.cxl[k].packet.next = self.shared_buffer.read_data[0].val();
            self.cxl[k].receive.next = self.dispatcher.receive.val();
            self.cxl[k].take.next = self.write_back.remote_taken.val();
            self.cxl[k].incoming.next = self.from_fabric.val();
            self.to_fabric.next = self.cxl[k].outgoing.val();
            self.dispatcher.device_count.next = self.device_count.val();
            self.dispatcher.outbox_room.next = self.cxl[k].room.val();
            self.write_back.remote_due.next = self.cxl[k].due.val();
            self.write_ports[0].remote_word.next = self.cxl[k].word.val();
            self.sending.next = self.cxl[k].sending.val();
            self.received.next = self.cxl[k].due.val();
        }

        for k in 0..self.slices.len() {
            self.slices[k].clock.next = self.clock.val();
            self.slices[k].reset.next = self.reset.val();
            self.slices[k].order.next = self.dispatcher.pnm_order.val();
            self.slices[k].packet.next = self.shared_buffer.read_data[k].val();
            self.write_ports[k].pnm_word.next = self.slices[k].result.val();
            self.write_back.pnm_coming.next = self.slices[0].coming.val();
        }
        for k in 0..self.narrow_slices.len() {
            self.narrow_slices[k].clock.next = self.clock.val();
            self.narrow_slices[k].reset.next = self.reset.val();
            self.narrow_slices[k].order.next = self.dispatcher.pnm_order.val();
            self.narrow_slices[k].packet.next = self.shared_buffer.read_data[k].val();
            self.write_ports[k].pnm_word.next = self.narrow_slices[k].result.val();
            self.write_back.pnm_coming.next = self.narrow_slices[0].coming.val();
        }

        self.core_arbiter.reset.next = self.reset.val();
        self.core_watch.reset.next = self.reset.val();
        self.returned.next = self.core_watch.returned.val();
        for k in 0..MAX_CORES {
            self.core_arbiter.requests[k].next = self.no_request.val();
            self.core_watch.busy[k].next = false;
            self.core_watch.returns[k].next = false;
            self.core_watch.traps[k].next = self.no_trap.val();
        }
        for k in 0..self.core_replies.len() {
            self.core_replies[k].clock.next = self.clock.val();
            self.core_replies[k].reset.next = self.reset.val();
            self.core_replies[k].position.next = k.to_bits();
            self.core_replies[k].served.next = self.core_arbiter.served.val();
            self.core_replies[k].packet.next = self.shared_buffer.read_data[0].val();
        }
        for k in 0..self.cores.len() {
            self.cores[k].clock.next = self.clock.val();
            self.cores[k].reset.next = self.reset.val();
            self.cores[k].position.next = k.to_bits();
            self.cores[k].core_count.next = self.dispatcher.calling_cores.val();
            self.cores[k].code.next = self.code.val();
            self.cores[k].call.next = self.dispatcher.shared_call.val();
            self.cores[k].reply.next = self.core_replies[k].reply.val();
            self.core_arbiter.requests[k].next = self.cores[k].request.val();
            self.core_watch.busy[k].next = self.cores[k].busy.val();
            self.core_watch.returns[k].next = self.cores[k].returned.val();
            self.core_watch.traps[k].next = self.cores[k].trap.val();
            self.write_ports[k].core_word.next = self.cores[k].write_data.val();
            self.cores[0].call.next = self.dispatcher.call.val();
        }
        for k in 0..self.two_wide_cores.len() {
            self.two_wide_cores[k].clock.next = self.clock.val();
            self.two_wide_cores[k].reset.next = self.reset.val();
            self.two_wide_cores[k].position.next = k.to_bits();
            self.two_wide_cores[k].core_count.next = self.dispatcher.calling_cores.val();
            self.two_wide_cores[k].code.next = self.code.val();
            self.two_wide_cores[k].call.next = self.dispatcher.shared_call.val();
            self.two_wide_cores[k].reply.next = self.core_replies[k].reply.val();
            self.core_arbiter.requests[k].next = self.two_wide_cores[k].request.val();
            self.core_watch.busy[k].next = self.two_wide_cores[k].busy.val();
            self.core_watch.returns[k].next = self.two_wide_cores[k].returned.val();
            self.core_watch.traps[k].next = self.two_wide_cores[k].trap.val();
            self.write_ports[k].core_word.next = self.two_wide_cores[k].write_data.val();
            self.two_wide_cores[0].call.next = self.dispatcher.call.val();
        }

        for k in 0..self.links.len() {
            self.links[k].clock.next = self.clock.val();
            self.links[k].reset.next = self.reset.val();
            self.links[k].position.next = k.to_bits();
            self.links[k].delivery.next = self.dispatcher.delivery.val();
            self.links[k].packet.next = self.shared_buffer.read_data[k].val();
            self.links[k].order.next = self.write_back.order.val();
            self.dispatcher.channel_room[k].next = self.links[k].room.val();
            self.write_ports[k].channel_word.next = self.links[k].oldest_result.val();
        }
        for k in 0..self.axi_channels.len() {
            self.axi_channels[k].clock.next = self.clock.val();
            self.axi_channels[k].reset.next = self.reset.val();
            Source::<ChannelRequest>::join(&mut self.links[k].requests, &mut self.axi_channels[k].requests);
            self.links[k].result_valid.next = self.axi_channels[k].result_valid.val();
            self.links[k].result.next = self.axi_channels[k].result.val();
            self.write_back.channel_due[k].next = self.axi_channels[k].result_valid.val();
            self.command[k].next = self.axi_channels[k].command.val();
            AxiManager::link(&mut self.memory[k], &mut self.axi_channels[k].memory);
            self.axi_channels[k].halt.next = self.halt[k].val();
            self.halted[k].next = self.axi_channels[k].halted.val();
            self.dispatcher.memory_fault.next = self.axi_channels[k].fault.val();
        }
        for k in 0..self.channels.len() {
            self.channels[k].clock.next = self.clock.val();
            self.channels[k].reset.next = self.reset.val();
            self.channels[k].setting.next = self.setting.val();
            Source::<ChannelRequest>::join(&mut self.links[k].requests, &mut self.channels[k].requests);
            self.links[k].result_valid.next = self.channels[k].result_valid.val();
            self.links[k].result.next = self.channels[k].result.val();
            self.write_back.channel_due[k].next = self.channels[k].result_due.val();
            self.command[k].next = self.channels[k].command.val();
            for bank in 0..BANKS {
                self.access[16 * k + bank].next = self.channels[k].access[bank].val();
                self.write_data[16 * k + bank].next = self.channels[k].write_data[bank].val();
                self.channels[k].read_data[bank].next = self.read_data[16 * k + bank].val();
            }
        }
    }
}
