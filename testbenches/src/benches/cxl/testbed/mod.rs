//! Ports with an [`Endpoint`] each, plugged into the block that a rig holds.

mod endpoint;
mod flows;
mod wire;

use anyhow::{Error, Result};
use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::{Class, Fabric, HOST_LINKS, MAX_DEVICES, Topology};
use nearbank_circuits::fabric::Interconnect;
use nearbank_engine::KERNELS;
use nearbank_netlist::{Options, Port, Simulator, lower};
use rand::Rng;

use crate::rig::{BenchOptions, Driver, Rig, Throttle, pick};
use endpoint::{Arrival, Endpoint};
use flows::{Flows, WORD_BYTES};
pub(super) use flows::{LINE, Message, READ};
#[cfg(test)]
pub(super) use flows::{Pieces, WORD_PIECES};
use wire::{Errors, Wire};
pub(super) use wire::{FLIT_BYTES, bit_errors};

/// A port in a simulation of its own, and its wires to the rig's block and back.
struct Plug {
    port: Simulator,
    reset: Port,
    up: Wire,
    down: Wire,
}

/// The cycles from the first beat of a request on an idle fabric.
pub(super) struct Trip {
    /// To its last beat at the other port.
    pub one_way: u64,
    /// To the last beat of its response.
    pub there_and_back: u64,
}

pub(super) struct Testbed {
    /// The devices in order, then the host's links.
    endpoints: Vec<Endpoint>,
    pub errors: Errors,
    /// Requests sent so far. A broadcast is one.
    pub transactions: usize,
    plugs: Vec<Plug>,
    loopback: Option<Wire>,
    flows: Flows,
}

impl Testbed {
    fn of(endpoints: Vec<Endpoint>, plugs: Vec<Plug>, loopback: Option<Wire>) -> Self {
        Self { endpoints, errors: Errors::default(), transactions: 0, plugs, loopback, flows: Flows::default() }
    }

    /// The rig's port talks to itself through a cable, as device 0 and as the host.
    pub fn loopback(rig: &mut Rig, cable_cycles: usize) -> Result<Self> {
        let port = rig.simulator();
        let wire = Wire::new(port.port("outgoing")?, port.port("incoming")?, cable_cycles);
        Ok(Self::of(vec![Endpoint::new(port, vec![0, MAX_DEVICES])?], vec![], Some(wire)))
    }

    /// A port on each of the links of the rig's switch or interconnect. Only a switch has the host's.
    pub fn around(rig: &mut Rig, devices: usize, fabric: Fabric) -> Result<Self> {
        let (design, block) = (Circuit::CxlPort.design()?, rig.simulator());
        let is_there = |link: &usize| fabric == Fabric::Switch && block.port(&format!("from_host_{link}")).is_ok();
        let hosts = (0..HOST_LINKS).filter(is_there).map(|link| ("host", link, MAX_DEVICES + link));
        let (mut endpoints, mut plugs) = (vec![], vec![]);
        for (side, link, id) in (0..devices).map(|device| ("device", device, device)).chain(hosts) {
            let mut port = Simulator::new(&design, &KERNELS, &Options::default())?;
            port.tick();
            let up = Wire::new(port.port("outgoing")?, block.port(&format!("from_{side}_{link}"))?, 0);
            let down = Wire::new(block.port(&format!("to_{side}_{link}"))?, port.port("incoming")?, 0);
            endpoints.push(Endpoint::new(&port, vec![id])?);
            plugs.push(Plug { reset: port.port("reset")?, port, up, down });
        }
        Ok(Self::of(endpoints, plugs, None))
    }

    pub fn ids(&self) -> Vec<usize> {
        self.endpoints.iter().flat_map(|endpoint| endpoint.ids.clone()).collect()
    }

    /// The mask of all devices.
    pub fn devices(&self) -> u32 {
        self.ids().into_iter().filter(|&id| id < MAX_DEVICES).map(|id| 1 << id).sum()
    }

    pub fn endpoint(&mut self, id: usize) -> &mut Endpoint {
        self.endpoints.iter_mut().find(|endpoint| endpoint.ids.contains(&id)).expect("a port has that ID")
    }

    pub fn throttle(&mut self, throttle: Throttle) {
        self.endpoints.iter_mut().for_each(|endpoint| endpoint.throttle(throttle));
    }

    pub fn damaged_flits(&self) -> usize {
        self.endpoints.iter().map(|endpoint| endpoint.damaged_flits).sum()
    }

    pub fn send(&mut self, message: &Message) {
        let source = message.header.source.index();
        let endpoint = self.endpoints.iter_mut().find(|endpoint| endpoint.ids.contains(&source));
        endpoint.expect("a port has that ID").send(&mut self.flows, message);
        self.transactions += 1;
    }

    /// Queues `count` requests of this many words.
    pub fn stream(&mut self, rig: &mut Rig, source: usize, destination: usize, words: usize, count: usize) {
        (0..count).for_each(|_| self.send(&Message::request(&mut rig.random, source, destination, words)));
    }

    /// Runs until all work is done and every link is quiet, and takes each endpoint's arrivals.
    pub fn finish(&mut self, rig: &mut Rig) -> Result<Vec<Vec<Arrival>>> {
        /// Longer than a replay's time-out and its round trip, so a late duplicate would show.
        const QUIET_CYCLES: u64 = 400;
        self.drain(rig)?;
        self.run_for(rig, QUIET_CYCLES)?;
        Ok(self.endpoints.iter_mut().map(|endpoint| std::mem::take(&mut endpoint.arrivals)).collect())
    }

    pub fn time_one(&mut self, rig: &mut Rig, source: usize, destination: usize, words: usize) -> Result<Trip> {
        let (start, mut request) = (rig.cycle(), Message::request(&mut rig.random, source, destination, words));
        request.header.address = 1.into();
        self.send(&request);
        let mut cycles: Vec<_> = self.finish(rig)?.concat().iter().map(|arrival| arrival.cycle - start).collect();
        cycles.sort();
        rig.expect("messages in a transaction", 2, cycles.len())?;
        Ok(Trip { one_way: cycles[0], there_and_back: cycles[1] })
    }

    /// Keeps every port busy with reads, writes and broadcasts to any port, until `enough`.
    pub fn load(&mut self, rig: &mut Rig, broadcast_chance: f64, enough: impl Fn(&Self, &Rig) -> bool) -> Result<()> {
        let (ids, devices) = (self.ids(), self.devices());
        while !enough(self, rig) {
            let before = self.transactions;
            for index in 0..self.endpoints.len() {
                if self.endpoints[index].backlog() < 2 {
                    let random = &mut rig.random;
                    let (source, destination) = (pick(random, &self.endpoints[index].ids), pick(random, &ids));
                    let words = pick(random, &[READ, 1, LINE, LINE]);
                    let mut message = Message::request(random, source, destination, words);
                    if words != READ && random.random_bool(broadcast_chance) {
                        let some = random.random::<u32>() & devices;
                        message = message.broadcast(if some == 0 { devices } else { some });
                    }
                    self.send(&message);
                }
            }
            self.step(rig)?;
            // With every port full, only progress elsewhere can free one.
            if self.transactions == before {
                self.await_progress(rig, &enough)?;
            }
        }
        Ok(())
    }

    fn await_progress(&mut self, rig: &mut Rig, enough: &impl Fn(&Self, &Rig) -> bool) -> Result<()> {
        const PATIENCE: u64 = 50_000;
        let start = rig.cycle();
        while self.endpoints.iter().all(|endpoint| endpoint.backlog() >= 2) && !enough(self, rig) {
            rig.expect("a hang", false, rig.cycle() - start > PATIENCE)?;
            self.step(rig)?;
        }
        Ok(())
    }

    fn step_plugs(&mut self, rig: &mut Rig) -> Result<()> {
        for (plug, endpoint) in self.plugs.iter_mut().zip(&mut self.endpoints) {
            endpoint.step(&mut plug.port.io(), rig.cycle(), &mut self.flows, &mut rig.random)?;
            let (up, down) = (plug.up.read(&plug.port.io()), plug.down.read(&rig.simulator().io()));
            let (up, down) = (plug.up.pass(rig, up, &mut self.errors)?, plug.down.pass(rig, down, &mut self.errors)?);
            rig.simulator().io().set_words(&plug.up.to, &up);
            plug.port.io().set_words(&plug.down.to, &down);
            plug.port.io().set_words(&plug.reset, &[rig.is_resetting().into()]);
            plug.port.tick();
        }
        Ok(())
    }
}

impl Driver for Testbed {
    fn step(&mut self, rig: &mut Rig) -> Result<()> {
        self.step_plugs(rig)?;
        if let Some(wire) = &mut self.loopback {
            let cycle = rig.cycle();
            let (port, random) = rig.simulator_and_random();
            self.endpoints[0].step(&mut port.io(), cycle, &mut self.flows, random)?;
            let beat = wire.read(&port.io());
            let beat = wire.pass(rig, beat, &mut self.errors)?;
            rig.simulator().io().set_words(&wire.to, &beat);
        }
        if rig.is_resetting() {
            let wires = self.plugs.iter_mut().flat_map(|plug| [&mut plug.up, &mut plug.down]);
            wires.chain(&mut self.loopback).for_each(Wire::cut);
            self.endpoints.iter_mut().for_each(Endpoint::forget);
            self.flows = Flows::default();
        }
        rig.tick()
    }

    fn outstanding(&self) -> usize {
        self.flows.in_flight
    }
}

/// Devices on a fabric, with cables for the bench's clock.
pub(super) fn topology(options: &BenchOptions, devices: usize, fabric: Fabric) -> Result<Topology> {
    Topology::new(devices, fabric, options.timing()?.mhz()).map_err(Error::msg)
}

/// A whole fabric, cables included, with a port on each link.
pub(super) fn plugged(options: &BenchOptions, devices: usize, fabric: Fabric) -> Result<(Rig, Testbed)> {
    let mut rig = Rig::of_design(&lower(&Interconnect::new(topology(options, devices, fabric)?))?, options)?;
    let bed = Testbed::around(&mut rig, devices, fabric)?;
    Ok((rig, bed))
}

/// The cycles in which messages of a class arrived.
pub(super) fn cycles_of(arrivals: &[Arrival], class: Class) -> Vec<u64> {
    arrivals.iter().filter(|arrival| arrival.class == class).map(|arrival| arrival.cycle).collect()
}

/// Payload bytes a cycle, for lines that arrived in these cycles.
pub(super) fn payload_rate(cycles: &[u64]) -> f64 {
    let bytes = LINE * WORD_BYTES * cycles.len().saturating_sub(1);
    cycles.first().zip(cycles.last()).map_or(0.0, |(first, last)| bytes as f64 / (last - first) as f64)
}

/// The transactions of a soak: those that `NEARBANK_SOAK` asks for, or else the usual number.
#[cfg(test)]
pub(super) fn soak_length(usual: usize) -> usize {
    std::env::var("NEARBANK_SOAK").map_or(usual, |count| count.parse().expect("NEARBANK_SOAK is a number"))
}
