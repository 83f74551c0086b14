//! Everything between the ports: cables, and a switch or a torus.

mod adapter;

use adapter::{Directory, JOINER_SLOTS, Route, TorusAdapter, longest_packet};

use crate::cxl::{CxlCable, CxlSwitch, Fabric, HOST_LINKS, MAX_DEVICES, PLANES, Topology, Wire};
use crate::torus::{
    DeepOptions, DeepTorus, Header, LinkControl, Reach, Routing, Shape, TableWrite, TorusConfig, TreeLinks,
};
use nearbank_kit::prelude::*;
use nearbank_netlist::{Design, Error, lower_new};

/// A torus of deep routers, with an adapter at each of its first nodes. Wiring only.
#[derive(LogicBlock)]
struct AdaptedTorus<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub from_device: Vec<Signal<In, Wire>>,
    pub to_device: Vec<Signal<Out, Wire>>,
    adapters: Replicas<TorusAdapter<W>, MAX_DEVICES>,
    torus: DeepTorus<W>,
    directories: Vec<Constant<Directory>>,
    routes: [Constant<Route>; MAX_DEVICES],
    /// Those of each adapter in turn.
    boxes: Vec<Constant<Route>>,
    silence: Constant<LinkControl>,
    no_tree: Constant<TreeLinks>,
    no_table: Constant<TableWrite>,
    /// The nodes in a plane. The derive passes over this name.
    _nodes: usize,
}

impl<const W: usize> AdaptedTorus<W> {
    fn new(topology: Topology, shape: Shape) -> Self {
        let devices = topology.devices().get();
        let mut config = TorusConfig::new(shape, Routing::Deterministic);
        let mut deep = DeepOptions::new(longest_packet(W));
        let slots = topology.router().queue_flits() / deep.longest_packet;
        deep.node_slots = Some(JOINER_SLOTS);
        (config.router, config.deep) = (topology.router().deepest(), Some(deep));
        (config.planes, config.slots, config.link_delay) = (PLANES, slots, topology.cable_cycles());
        let directory = |device: usize| Directory {
            present: ((1_u64 << devices) - 1).into(),
            own: (1_u64 << device).into(),
            slots: slots.to_bits(),
        };
        let box_between = |pair: usize| {
            let [from, to] = [pair / MAX_DEVICES, pair % MAX_DEVICES].map(|device| shape.coordinates(device));
            let reach = std::array::from_fn(|axis| Reach::between(from[axis], to[axis], shape.sizes()[axis]));
            Constant::new(Bits::<32>::from(u64::from(Header::multicast(reach, 1).to_bits())).get_bits::<24>(0))
        };
        let route = |device| constant(Header::new(shape.coordinates(device), 1, false).to_bits() as usize);
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            from_device: ports(devices),
            to_device: ports(devices),
            adapters: Replicas::with(devices, move || TorusAdapter::new(topology.lanes())),
            torus: DeepTorus::new(&config),
            directories: (0..devices).map(directory).map(Constant::new).collect(),
            routes: std::array::from_fn(route),
            boxes: (0..devices * MAX_DEVICES).map(box_between).collect(),
            silence: zero(),
            no_tree: zero(),
            no_table: zero(),
            _nodes: shape.nodes(),
        }
    }
}

impl<const W: usize> Logic for AdaptedTorus<W> {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, torus);
        self.torus.reset.next = self.reset.val();
        for router in 0..self.torus.inject_data.len() {
            self.torus.inject_data[router].next = 0.into();
            self.torus.inject_control[router].next = self.silence.val();
            self.torus.has_node[router].next = false;
            self.torus.tree[router].next = self.no_tree.val();
            self.torus.links_down[router].next = 0.into();
            self.torus.load[router].next = self.no_table.val();
        }
        for k in 0..self.adapters.len() {
            self.adapters[k].clock.next = self.clock.val();
            self.adapters[k].reset.next = self.reset.val();
            self.adapters[k].directory.next = self.directories[k].val();
            for device in 0..MAX_DEVICES {
                self.adapters[k].routes[device].next = self.routes[device].val();
                // An index cannot name a constant: there are up to 32 devices.
                self.adapters[k].boxes[device].next = self.boxes[32 * k + device].val();
            }
            self.adapters[k].incoming.next = self.from_device[k].val();
            self.to_device[k].next = self.adapters[k].outgoing.val();
            // An index can name only loop variables, so this is a loop of one pass.
            for nodes in self._nodes..(self._nodes + 1) {
                for plane in 0..PLANES {
                    self.torus.has_node[plane * nodes + k].next = true;
                    self.torus.inject_data[plane * nodes + k].next = self.adapters[k].inject[plane].data.val();
                    self.torus.inject_control[plane * nodes + k].next = self.adapters[k].inject[plane].control.val();
                    self.adapters[k].eject[plane].data.next = self.torus.eject_data[plane * nodes + k].val();
                    self.adapters[k].eject[plane].control.next = self.torus.eject_control[plane * nodes + k].val();
                }
            }
        }
    }
}

/// A [`Topology`]'s fabric, with a cable each way to every [`crate::cxl::CxlPort`]. Wiring only.
///
/// A torus has flits of `W` bits. There the long cables lie between the routers, a port is two cycles from its adapter, and the
/// host's links lead nowhere. **Reset** it with the ports, for longer than a cable's delay unless it is empty.
#[derive(LogicBlock)]
pub struct Interconnect<const W: usize = 64> {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Flits from the host.
    pub from_host: [Signal<In, Wire>; HOST_LINKS],
    /// Flits to the host.
    pub to_host: [Signal<Out, Wire>; HOST_LINKS],
    /// Flits from each device.
    pub from_device: Vec<Signal<In, Wire>>,
    /// Flits to each device.
    pub to_device: Vec<Signal<Out, Wire>>,
    /// Bits to flip in this cycle: element `2 d` on the way from device `d`, and the next on the way to it.
    pub noise: Vec<Signal<In, Word>>,
    /// From a port and to it, in turn.
    device_cables: Replicas<CxlCable, 0>,
    host_cables: Replicas<CxlCable, 0>,
    /// There is one of the two.
    switch: Replicas<CxlSwitch, 1>,
    torus: Replicas<AdaptedTorus<W>, 1>,
    delay: Constant<Bits<7>>,
    silence: Constant<Wire>,
}

impl Interconnect {
    /// Its netlist. A build script that lowered it itself would spend long on optimising the description.
    pub fn design(topology: Topology) -> Result<Design, Error> {
        lower_new(|| Self::new(topology))
    }

    /// The fabric of that topology, with the standard routers.
    pub fn new(topology: Topology) -> Self {
        Self::sized(topology)
    }
}

impl<const W: usize> Interconnect<W> {
    /// The same with this type's flits.
    pub fn sized(topology: Topology) -> Self {
        let devices = topology.devices();
        let shape = if let Fabric::Torus(shape) = topology.fabric() { Some(shape) } else { None };
        let switches = usize::from(shape.is_none());
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            from_host: Default::default(),
            to_host: Default::default(),
            from_device: ports(devices.get()),
            to_device: ports(devices.get()),
            noise: ports(2 * devices.get()),
            device_cables: Replicas::new(2 * devices.get()),
            host_cables: Replicas::new(2 * HOST_LINKS * switches),
            switch: Replicas::with(switches, move || CxlSwitch::with_lanes(devices, topology.lanes())),
            torus: Replicas::with(1 - switches, move || AdaptedTorus::new(topology, shape.expect("it is a torus"))),
            delay: constant(topology.port_cycles()),
            silence: zero(),
        }
    }
}

impl<const W: usize> Logic for Interconnect<W> {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        for k in 0..self.device_cables.len() {
            self.device_cables[k].clock.next = self.clock.val();
            self.device_cables[k].delay.next = self.delay.val();
            self.device_cables[k].noise.next = self.noise[k].val();
        }
        for k in 0..self.from_device.len() {
            self.device_cables[2 * k].near.next = self.from_device[k].val();
            self.to_device[k].next = self.device_cables[2 * k + 1].far.val();
        }
        for k in 0..self.host_cables.len() {
            self.host_cables[k].clock.next = self.clock.val();
            self.host_cables[k].delay.next = self.delay.val();
            self.host_cables[k].noise.next = 0.into();
        }
        for k in 0..HOST_LINKS {
            self.to_host[k].next = self.silence.val();
        }

        for only in 0..self.switch.len() {
            self.switch[only].clock.next = self.clock.val();
            self.switch[only].reset.next = self.reset.val();
            for k in 0..self.from_device.len() {
                self.switch[only].from_device[k].next = self.device_cables[2 * k].far.val();
                self.device_cables[2 * k + 1].near.next = self.switch[only].to_device[k].val();
            }
            for k in 0..HOST_LINKS {
                self.host_cables[2 * k].near.next = self.from_host[k].val();
                self.switch[only].from_host[k].next = self.host_cables[2 * k].far.val();
                self.host_cables[2 * k + 1].near.next = self.switch[only].to_host[k].val();
                self.to_host[k].next = self.host_cables[2 * k + 1].far.val();
            }
        }
        for only in 0..self.torus.len() {
            self.torus[only].clock.next = self.clock.val();
            self.torus[only].reset.next = self.reset.val();
            for k in 0..self.from_device.len() {
                self.torus[only].from_device[k].next = self.device_cables[2 * k].far.val();
                self.device_cables[2 * k + 1].near.next = self.torus[only].to_device[k].val();
            }
        }
    }
}
