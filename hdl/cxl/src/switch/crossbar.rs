//! One plane of the switch.

use super::egress::Egress;
use super::ingress::Ingress;
use super::phase_counter::PhaseCounter;
use super::{LINKS, Links, SwitchSize};
use crate::link::PlaneCredits;
use crate::{Beat, HOST_LINKS};
use nearbank_kit::prelude::*;

/// Joins every link's messages of one plane to every link. Wiring only.
///
/// An input names outputs by port, with places for all four of the host's. An output's inputs lie close together, so
/// that a small switch needs few of its selectors.
#[derive(LogicBlock)]
pub(super) struct Crossbar {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Vec<Signal<In, bool>>,
    pub arriving: Vec<Signal<In, Beat>>,
    pub freed: Vec<Signal<Out, PlaneCredits>>,
    /// These do not wait for `ready`, but go by `spacious`.
    pub outlets: Vec<Source<Beat>>,
    pub spacious: Vec<Signal<In, bool>>,
    phase_counter: PhaseCounter,
    inputs: Replicas<Ingress, LINKS>,
    outputs: Replicas<Egress, LINKS>,
    present: Constant<Links>,
    nothing: Constant<Beat>,
    /// The derive passes over this name.
    _host_links: usize,
}

impl Crossbar {
    pub fn new(size: SwitchSize) -> Self {
        let (links, devices) = (size.links(), HOST_LINKS..HOST_LINKS + size.devices.get());
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            push: ports(links),
            arriving: ports(links),
            freed: ports(links),
            outlets: ports(links),
            spacious: ports(links),
            phase_counter: PhaseCounter::default(),
            inputs: Replicas::new(links),
            outputs: Replicas::new(links),
            present: bit_set(|port| port < size.host_links || devices.contains(&port)),
            nothing: zero(),
            _host_links: size.host_links,
        }
    }
}

impl Logic for Crossbar {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, phase_counter);
        self.phase_counter.reset.next = self.reset.val();
        for absent in self.inputs.len()..LINKS {
            self.phase_counter.busy[absent].next = false;
        }
        for k in 0..self.inputs.len() {
            self.inputs[k].clock.next = self.clock.val();
            self.inputs[k].reset.next = self.reset.val();
            self.inputs[k].phase.next = self.phase_counter.phase.val();
            self.inputs[k].present.next = self.present.val();
            self.inputs[k].push.next = self.push[k].val();
            self.inputs[k].arriving.next = self.arriving[k].val();
            self.freed[k].next = self.inputs[k].freed.val();
            self.phase_counter.busy[k].next = self.inputs[k].busy.val();

            self.outputs[k].clock.next = self.clock.val();
            self.outputs[k].reset.next = self.reset.val();
            self.outputs[k].phase.next = self.phase_counter.phase.val();
            self.outputs[k].spacious.next = self.spacious[k].val();
            self.outlets[k].valid.next = self.outputs[k].valid.val();
            self.outlets[k].data.next = self.outputs[k].beat.val();

            for other in 0..LINKS {
                self.inputs[k].granted[other].next = false;
                self.outputs[k].wanted[other].next = false;
                self.outputs[k].offered[other].next = self.nothing.val();
            }
            for other in 0..self.inputs.len() {
                self.outputs[k].offered[other].next = self.inputs[other].beat.val();
            }
        }
        for k in 0..self.inputs.len() {
            for host in 0..self._host_links {
                self.inputs[k].granted[host].next = self.outputs[host].grants[k].val();
                self.outputs[host].wanted[k].next = self.inputs[k].wants[host].val();
            }
            // An index can name only loop variables, so this is a loop of one pass.
            for hosts in self._host_links..(self._host_links + 1) {
                for device in 0..(self.inputs.len() - self._host_links) {
                    self.inputs[k].granted[4 + device].next = self.outputs[hosts + device].grants[k].val();
                    self.outputs[hosts + device].wanted[k].next = self.inputs[k].wants[4 + device].val();
                }
            }
        }
    }
}
