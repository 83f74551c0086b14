//! The switch: a link layer for each port, and a crossbar for each plane.
//!
//! A crossbar moves messages in rounds of three cycles, which a [`PhaseCounter`] counts out. An output grants one
//! input a round. An input offers its message again each round until every target has had it, so
//! a broadcast never holds one output while it waits for another.

mod crossbar;
mod egress;
mod ingress;
mod phase_counter;

use crossbar::Crossbar;

use super::link::{Deframer, PLANES, Transmitter};
use super::{Beat, DeviceCount, HOST_LINKS, Link, MAX_DEVICES, Wire};
use nearbank_kit::prelude::*;

/// The most links: the host's, then the devices'.
const LINKS: usize = HOST_LINKS + MAX_DEVICES;
/// A bit for each link.
type Links = Bits<LINKS>;

/// A switch's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SwitchSize {
    devices: DeviceCount,
    host_links: usize,
}

/// Two devices and a link to the host.
impl Default for SwitchSize {
    fn default() -> Self {
        Self::of(DeviceCount::new(2).expect("two are allowed"))
    }
}

impl SwitchSize {
    /// With CENT's share of the host: a link for every eight devices.
    pub fn of(devices: DeviceCount) -> Self {
        Self { devices, host_links: devices.get().div_ceil(MAX_DEVICES / HOST_LINKS) }
    }

    /// With so many links to the host. `None` unless that is from 1 to [`HOST_LINKS`].
    pub fn with_host_links(self, host_links: usize) -> Option<Self> {
        (1..=HOST_LINKS).contains(&host_links).then_some(Self { host_links, ..self })
    }

    /// Its links to devices.
    pub fn devices(self) -> DeviceCount {
        self.devices
    }

    /// Its links to the host.
    pub fn host_links(self) -> usize {
        self.host_links
    }

    fn links(self) -> usize {
        self.host_links + self.devices.get()
    }
}

/// Routes messages by port ID among a host and up to 32 devices, any to any.
///
/// **Ports.** Each link goes to a [`super::CxlPort`]. A request marked as a broadcast is copied to each
/// of its targets. A message for a port that the switch lacks is dropped.
///
/// **Order.** Requests from one port to another stay in order, broadcast or not, and so do responses.
///
/// **Fairness.** An output serves every input that is waiting for it once before it serves any again.
///
/// **Back-pressure.** A full output holds up the inputs whose oldest message wants it, and they stop
/// returning credits. Requests never hold up responses.
///
/// **Rate.** On each plane, each input and each output moves a message in three cycles: 21.3 payload
/// bytes a cycle. A broadcast reaches all the targets that are free in the same three.
///
/// **Latency.** 38 cycles from the start of an arriving flit to the start of a leaving one, and two more
/// for a message of two words.
///
/// **Reset** it with the ports on its links. All outputs are registered.
#[derive(LogicBlock)]
pub struct CxlSwitch {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Flits from the host.
    pub from_host: Vec<Signal<In, Wire>>,
    /// Flits to the host.
    pub to_host: Vec<Signal<Out, Wire>>,
    /// Flits from each device.
    pub from_device: Vec<Signal<In, Wire>>,
    /// Flits to each device.
    pub to_device: Vec<Signal<Out, Wire>>,
    deframers: Replicas<Deframer, LINKS>,
    planes: Replicas<Crossbar, PLANES>,
    transmitters: Replicas<Transmitter, LINKS>,
    flit_gap: Constant<Bits<5>>,
}

impl CxlSwitch {
    /// A switch for this many devices and the host's x16, on x4 links.
    pub fn new(devices: DeviceCount) -> Self {
        Self::with_lanes(devices, Link::MAX_LANES)
    }

    /// The same on links of 1, 2 or 4 lanes.
    pub fn with_lanes(devices: DeviceCount, lanes: usize) -> Self {
        Self::sized(SwitchSize { devices, host_links: HOST_LINKS }, lanes)
    }

    /// One of any size, on such links.
    pub fn sized(size: SwitchSize, lanes: usize) -> Self {
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            from_host: ports(size.host_links),
            to_host: ports(size.host_links),
            from_device: ports(size.devices.get()),
            to_device: ports(size.devices.get()),
            deframers: Replicas::new(size.links()),
            planes: Replicas::with(PLANES, move || Crossbar::new(size)),
            transmitters: Replicas::new(size.links()),
            flit_gap: constant(Link::flit_gap(lanes)),
        }
    }
}

impl Logic for CxlSwitch {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        for k in 0..self.from_host.len() {
            self.deframers[k].incoming.next = self.from_host[k].val();
            self.to_host[k].next = self.transmitters[k].outgoing.val();
        }
        // An index can name only loop variables, so this is a loop of one pass.
        for hosts in self.from_host.len()..(self.from_host.len() + 1) {
            for k in 0..self.from_device.len() {
                self.deframers[hosts + k].incoming.next = self.from_device[k].val();
                self.to_device[k].next = self.transmitters[hosts + k].outgoing.val();
            }
        }
        for plane in 0..PLANES {
            self.planes[plane].clock.next = self.clock.val();
            self.planes[plane].reset.next = self.reset.val();
        }
        for k in 0..self.deframers.len() {
            self.deframers[k].clock.next = self.clock.val();
            self.deframers[k].reset.next = self.reset.val();
            self.transmitters[k].clock.next = self.clock.val();
            self.transmitters[k].reset.next = self.reset.val();
            self.transmitters[k].flit_gap.next = self.flit_gap.val();
            self.transmitters[k].report.next = self.deframers[k].report.val();
            for plane in 0..PLANES {
                self.planes[plane].push[k].next = self.deframers[k].valid[plane].val();
                self.planes[plane].arriving[k].next = self.deframers[k].beats[plane].val();
                self.deframers[k].freed[plane].next = self.planes[plane].freed[k].val();
                Source::<Beat>::join(&mut self.planes[plane].outlets[k], &mut self.transmitters[k].inlets[plane]);
                self.planes[plane].spacious[k].next = self.transmitters[k].spacious[plane].val();
            }
        }
    }
}
