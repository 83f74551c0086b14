//! A whole device: instruction buffer, decoder, Shared Buffer, PNM slices and PIM channels.

mod channel_link;
mod decode;
mod dispatcher;
mod host_port;
mod scoreboard;
mod sequencer;
mod write_back;

use channel_link::ChannelLink;
use dispatcher::Dispatcher;
use host_port::HostPort;
use write_back::{WriteBack, WritePort};

use crate::isa::Instruction;
use crate::pim::{BANKS, CellAccess, Channel, ChannelRequest, MicroOp, Setting};
use crate::pnm::{PORTS, PnmSlice, SharedBuffer};
use crate::prelude::*;

/// How much of a device there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceSize {
    channels: usize,
    slices: usize,
}

impl DeviceSize {
    /// A device with this many channels, and this many each of accumulators, reducers and exponent
    /// units. `None` unless both are from 1 to 32.
    pub fn new(channels: usize, slices: usize) -> Option<Self> {
        [channels, slices].iter().all(|count| (1..=PORTS).contains(count)).then_some(Self { channels, slices })
    }

    /// PIM channels.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// PNM slices: an accumulator, a reducer and an exponent unit each.
    pub fn slices(&self) -> usize {
        self.slices
    }
}

impl Default for DeviceSize {
    fn default() -> Self {
        Self { channels: PORTS, slices: PORTS }
    }
}

/// One CENT device, with its DRAM cell arrays outside.
///
/// **Instructions** start in order, at most one a cycle, and the results are as if each finished
/// before the next began. Writes to the Shared Buffer are posted: only an instruction that needs one
/// of the words waits for it. An instruction must not name a channel that the device lacks.
///
/// **Rate.** The Shared Buffer feeds every channel or PNM slice one word a cycle, and takes one from
/// every slice in each cycle, or from every channel in each second cycle.
///
/// **Settings** and the cell ports are each [`Channel`]'s. Bank `b` of channel `c` is element
/// `16 c + b`.
///
/// **Reset** empties every queue, and must come with the DRAM's.
#[derive(LogicBlock)]
pub struct Device {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Loads a timing register in every channel.
    pub setting: Signal<In, Setting>,
    /// Into the instruction buffer.
    pub instructions: Sink<Instruction>,
    /// An instruction has cleared its hazards and begun.
    pub started: Signal<Out, bool>,
    /// The words for `WR_HOST`.
    pub from_host: Sink<Word>,
    /// The words from `RD_HOST`.
    pub to_host: Source<Word>,
    /// Each channel's DRAM command.
    pub command: Vec<Signal<Out, MicroOp>>,
    /// Each bank's use of its open row.
    pub access: Vec<Signal<Out, CellAccess>>,
    /// The word that `access` writes.
    pub write_data: Vec<Signal<Out, Word>>,
    /// The word that `access` read in the cycle before.
    pub read_data: Vec<Signal<In, Word>>,
    dispatcher: Dispatcher,
    host_port: HostPort,
    shared_buffer: SharedBuffer,
    slices: Replicas<PnmSlice, PORTS>,
    links: Replicas<ChannelLink, PORTS>,
    channels: Replicas<Channel, PORTS>,
    write_ports: Replicas<WritePort, PORTS>,
    write_back: WriteBack,
    slice_count: Constant<Bits<6>>,
}

impl Device {
    /// A device of the given size.
    pub fn new(size: DeviceSize) -> Self {
        fn signals<D: Direction, T: Synth>(count: usize) -> Vec<Signal<D, T>> {
            (0..count).map(|_| Signal::default()).collect()
        }
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            setting: Signal::default(),
            instructions: Sink::default(),
            started: Signal::default(),
            from_host: Sink::default(),
            to_host: Source::default(),
            command: signals(size.channels),
            access: signals(size.channels * BANKS),
            write_data: signals(size.channels * BANKS),
            read_data: signals(size.channels * BANKS),
            dispatcher: Dispatcher::default(),
            host_port: HostPort::default(),
            shared_buffer: SharedBuffer::default(),
            slices: Replicas::new(size.slices),
            links: Replicas::new(size.channels),
            channels: Replicas::new(size.channels),
            write_ports: Replicas::default(),
            write_back: WriteBack::default(),
            slice_count: constant(size.slices),
        }
    }
}

impl Logic for Device {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, dispatcher, host_port, shared_buffer, write_back);
        self.dispatcher.reset.next = self.reset.val();
        self.dispatcher.slice_count.next = self.slice_count.val();
        Sink::<Instruction>::link(&mut self.instructions, &mut self.dispatcher.instructions);
        self.dispatcher.host_room.next = self.host_port.room.val();
        self.dispatcher.claim_room.next = self.write_back.room.val();
        self.dispatcher.retired.next = self.write_back.retired.val();
        self.started.next = self.dispatcher.started.val();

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
        self.write_back.pnm_coming.next = self.slices[0].coming.val();

        // A port with no channel or slice behind it is tied off.
        for k in 0..PORTS {
            self.write_ports[k].clock.next = self.clock.val();
            self.write_ports[k].reset.next = self.reset.val();
            self.write_ports[k].position.next = k.to_bits();
            self.write_ports[k].order.next = self.write_back.order.val();
            self.write_ports[k].channel_word.next = 0.into();
            self.write_ports[k].pnm_word.next = 0.into();
            self.write_ports[k].host_word.next = 0.into();
            self.shared_buffer.write_data[k].next = self.write_ports[k].packet.val();
            self.dispatcher.channel_room[k].next = true;
            self.write_back.channel_due[k].next = false;
        }
        self.write_ports[0].host_word.next = self.host_port.word.val();

        for k in 0..self.slices.len() {
            self.slices[k].clock.next = self.clock.val();
            self.slices[k].reset.next = self.reset.val();
            self.slices[k].order.next = self.dispatcher.pnm_order.val();
            self.slices[k].packet.next = self.shared_buffer.read_data[k].val();
            self.write_ports[k].pnm_word.next = self.slices[k].result.val();
        }

        for k in 0..self.channels.len() {
            self.links[k].clock.next = self.clock.val();
            self.links[k].reset.next = self.reset.val();
            self.links[k].position.next = k.to_bits();
            self.links[k].delivery.next = self.dispatcher.delivery.val();
            self.links[k].packet.next = self.shared_buffer.read_data[k].val();
            self.links[k].result_valid.next = self.channels[k].result_valid.val();
            self.links[k].result.next = self.channels[k].result.val();
            self.links[k].order.next = self.write_back.order.val();
            self.dispatcher.channel_room[k].next = self.links[k].room.val();
            self.write_ports[k].channel_word.next = self.links[k].oldest_result.val();

            self.channels[k].clock.next = self.clock.val();
            self.channels[k].reset.next = self.reset.val();
            self.channels[k].setting.next = self.setting.val();
            Source::<ChannelRequest>::join(&mut self.links[k].requests, &mut self.channels[k].requests);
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
