//! Several devices on a fabric.

use nearbank_netlist::{Design, Error, lower_new};

use crate::cxl::{Beat, CxlPort, Fabric, HOST_LINKS, MAX_DEVICES, Topology, Wire};
use crate::device::{Device, DeviceSize};
use crate::fabric::Interconnect;
use crate::isa::{Instruction, Status};
use crate::pim::{BANKS, CellAccess, MicroOp, Setting};
use crate::riscv::CodeWrite;
use nearbank_kit::prelude::*;

/// [`Device`]s of one size, joined by an [`Interconnect`]. Wiring only.
///
/// Each port is the devices' port of that name. `reset`, `setting` and `code` go to all of them, and the
/// other ports have an element for each. Channels and banks are numbered on through the devices, so channel
/// `c` of device `d` is `d * channels + c`.
///
/// A switch also has the host's ports behind it, through which a host can drive the devices in place of their own streams.
#[derive(LogicBlock)]
pub struct Cluster<const W: usize = 64> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub setting: Signal<In, Setting>,
    pub code: Signal<In, CodeWrite>,
    pub instructions: Vec<Sink<Instruction>>,
    pub from_host: Vec<Sink<Word>>,
    pub to_host: Vec<Source<Word>>,
    pub started: Vec<Signal<Out, bool>>,
    pub posted: Vec<Signal<Out, bool>>,
    pub calling: Vec<Signal<Out, bool>>,
    pub returned: Vec<Signal<Out, bool>>,
    pub sending: Vec<Signal<Out, bool>>,
    pub receiving: Vec<Signal<Out, bool>>,
    pub received: Vec<Signal<Out, bool>>,
    pub status: Vec<Signal<Out, Status>>,
    pub to_fabric: Vec<Signal<Out, Wire>>,
    /// What the host asks on each of its links, and the responses. A torus has neither.
    pub host_requests: Vec<Sink<Beat>>,
    pub host_responses: Vec<Source<Beat>>,
    /// See [`Interconnect::noise`].
    pub noise: Vec<Signal<In, Word>>,
    pub command: Vec<Signal<Out, MicroOp>>,
    pub access: Vec<Signal<Out, CellAccess>>,
    pub write_data: Vec<Signal<Out, Word>>,
    pub read_data: Vec<Signal<In, Word>>,
    devices: Replicas<Device, MAX_DEVICES>,
    fabric: Interconnect<W>,
    host_ports: Replicas<CxlPort, HOST_LINKS>,
    device_count: Constant<Bits<6>>,
    silence: Constant<Wire>,
    no_beat: Constant<Beat>,
    /// A device's channels. The derive passes over this name.
    _channels: usize,
}

impl Cluster {
    /// The netlist of [`Cluster::new`], with the topology's routers.
    pub fn design(size: DeviceSize, topology: Topology) -> Result<Design, Error> {
        let router = if topology.fabric() == Fabric::Switch { Default::default() } else { topology.router() };
        let design = match router.flit_bits() {
            64 => lower_new(|| Cluster::<64>::new(size, topology)),
            128 => lower_new(|| Cluster::<128>::new(size, topology)),
            _ => lower_new(|| Cluster::<256>::new(size, topology)),
        };
        Ok(design?.named("cluster"))
    }
}

impl<const W: usize> Cluster<W> {
    /// The devices of that topology.
    pub fn new(size: DeviceSize, topology: Topology) -> Self {
        let count = topology.devices().get();
        let channels = count * size.channels();
        let host_links = if topology.fabric() == Fabric::Switch { HOST_LINKS } else { 0 };
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            setting: Signal::default(),
            code: Signal::default(),
            instructions: ports(count),
            from_host: ports(count),
            to_host: ports(count),
            started: ports(count),
            posted: ports(count),
            calling: ports(count),
            returned: ports(count),
            sending: ports(count),
            receiving: ports(count),
            received: ports(count),
            status: ports(count),
            to_fabric: ports(count),
            host_requests: ports(host_links),
            host_responses: ports(host_links),
            noise: ports(2 * count),
            command: ports(channels),
            access: ports(channels * BANKS),
            write_data: ports(channels * BANKS),
            read_data: ports(channels * BANKS),
            devices: Replicas::with(count, move || Device::new(size)),
            fabric: Interconnect::sized(topology),
            host_ports: Replicas::with(host_links, move || CxlPort::new(topology.lanes())),
            device_count: constant(count),
            silence: zero(),
            no_beat: zero(),
            _channels: size.channels(),
        }
    }
}

impl<const W: usize> Logic for Cluster<W> {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, fabric);
        self.fabric.reset.next = self.reset.val();
        for k in 0..self.fabric.from_host.len() {
            self.fabric.from_host[k].next = self.silence.val();
        }
        // No device sends the host a request.
        for k in 0..self.host_ports.len() {
            self.host_ports[k].clock.next = self.clock.val();
            self.host_ports[k].reset.next = self.reset.val();
            self.fabric.from_host[k].next = self.host_ports[k].outgoing.val();
            self.host_ports[k].incoming.next = self.fabric.to_host[k].val();
            Sink::<Beat>::link(&mut self.host_requests[k], &mut self.host_ports[k].l2r_requests);
            Source::<Beat>::link(&mut self.host_responses[k], &mut self.host_ports[k].r2l_responses);
            self.host_ports[k].h2l.ready.next = true;
            self.host_ports[k].r2l_requests.ready.next = true;
            self.host_ports[k].l2h.valid.next = false;
            self.host_ports[k].l2h.data.next = self.no_beat.val();
            self.host_ports[k].l2r_responses.valid.next = false;
            self.host_ports[k].l2r_responses.data.next = self.no_beat.val();
        }
        for k in 0..self.noise.len() {
            self.fabric.noise[k].next = self.noise[k].val();
        }

        for d in 0..self.devices.len() {
            self.devices[d].clock.next = self.clock.val();
            self.devices[d].reset.next = self.reset.val();
            self.devices[d].setting.next = self.setting.val();
            self.devices[d].code.next = self.code.val();
            self.devices[d].id.next = d.to_bits();
            self.devices[d].device_count.next = self.device_count.val();
            self.fabric.from_device[d].next = self.devices[d].to_fabric.val();
            self.devices[d].from_fabric.next = self.fabric.to_device[d].val();

            Sink::<Instruction>::link(&mut self.instructions[d], &mut self.devices[d].instructions);
            Sink::<Word>::link(&mut self.from_host[d], &mut self.devices[d].from_host);
            Source::<Word>::link(&mut self.to_host[d], &mut self.devices[d].to_host);
            self.started[d].next = self.devices[d].started.val();
            self.posted[d].next = self.devices[d].posted.val();
            self.calling[d].next = self.devices[d].calling.val();
            self.returned[d].next = self.devices[d].returned.val();
            self.sending[d].next = self.devices[d].sending.val();
            self.receiving[d].next = self.devices[d].receiving.val();
            self.received[d].next = self.devices[d].received.val();
            self.status[d].next = self.devices[d].status.val();
            self.to_fabric[d].next = self.devices[d].to_fabric.val();
        }

        // An index can name only loop variables, so this is a loop of one pass.
        for each in self._channels..(self._channels + 1) {
            for k in 0..self.command.len() {
                self.command[k].next = self.devices[k / each].command[k % each].val();
            }
            for k in 0..self.access.len() {
                self.access[k].next = self.devices[k / (16 * each)].access[k % (16 * each)].val();
                self.write_data[k].next = self.devices[k / (16 * each)].write_data[k % (16 * each)].val();
                self.devices[k / (16 * each)].read_data[k % (16 * each)].next = self.read_data[k].val();
            }
        }
    }
}
