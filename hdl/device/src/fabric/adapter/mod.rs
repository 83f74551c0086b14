//! Puts a CXL port on a torus with a plane for requests and one for responses.
//!
//! A message is one packet: the route and the header, then its words. That is two flits and four for each word
//! at 64 bits, and one and two at 128. Packets are marked as ordered. A broadcast is one multicast, which keeps its place
//! among them, to a box of nodes that holds its targets; the others drop it.

mod joiner;
mod splitter;

pub(super) use joiner::JOINER_SLOTS;
use joiner::Joiner;
use splitter::Splitter;

use crate::cxl::{Beat, CxlLink, MAX_DEVICES, PLANES, Wire};
use crate::torus::{Inlet, Outlet};
use nearbank_kit::prelude::*;

const LINE_BITS: usize = 512;

/// The flits that hold the route and the message's header.
const fn header_flits(flit_bits: usize) -> usize {
    128_usize.div_ceil(flit_bits)
}

/// The flits after the head, in a packet of so many words. There is always one, so that a [`Joiner`] has a cycle for the
/// second word of the packet before.
fn followers(flit_bits: usize, words: usize) -> usize {
    (header_flits(flit_bits) - 1 + words * LINE_BITS / 2 / flit_bits).max(1)
}

/// The flits of a message of two words.
pub(super) fn longest_packet(flit_bits: usize) -> usize {
    1 + followers(flit_bits, 2)
}

/// The low bits of a [`crate::torus::Header`].
pub(super) type Route = Bits<24>;

record! {
    /// What an adapter knows of its torus.
    pub(super) struct Directory {
        /// A bit for each device that there is, and for its own.
        present: Bits<MAX_DEVICES>,
        own: Bits<MAX_DEVICES>,
        /// The messages that a router's queue holds.
        slots: Bits<9>,
    }
}

/// Both directions of one plane.
#[derive(LogicBlock, Default)]
struct PlaneAdapter<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub directory: Signal<In, Directory>,
    /// For each device: its coordinates, and the least multicast from here that reaches it.
    pub routes: [Signal<In, Route>; MAX_DEVICES],
    pub boxes: [Signal<In, Route>; MAX_DEVICES],
    pub inlet: Sink<Beat>,
    pub outlet: Source<Beat>,
    pub inject: Outlet<W>,
    pub eject: Inlet<W>,
    splitter: Splitter<W>,
    joiner: Joiner<W>,
}

impl<const W: usize> Logic for PlaneAdapter<W> {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, splitter, joiner);
        self.splitter.reset.next = self.reset.val();
        self.splitter.directory.next = self.directory.val();
        for device in 0..MAX_DEVICES {
            self.splitter.routes[device].next = self.routes[device].val();
            self.splitter.boxes[device].next = self.boxes[device].val();
        }
        Sink::<Beat>::link(&mut self.inlet, &mut self.splitter.inlet);
        self.splitter.credit.next = self.eject.control.val().escape_credit;
        self.inject.data.next = self.splitter.flit.val();
        self.inject.control.next = self.splitter.control.val();
        self.inject.control.next.escape_credit = self.joiner.credit.val();

        self.joiner.reset.next = self.reset.val();
        self.joiner.own.next = self.directory.val().own;
        self.joiner.flit.next = self.eject.data.val();
        self.joiner.control.next = self.eject.control.val();
        Source::<Beat>::link(&mut self.outlet, &mut self.joiner.outlet);
    }
}

/// The far end of a port's link, on the local ports of two routers. Wiring only.
///
/// The planes share no queue, so requests cannot hold up the responses that would free them. A message for
/// the host, or for a device that is not `present`, is dropped. Reset it with the port and the torus.
#[derive(LogicBlock, Default)]
pub(super) struct TorusAdapter<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub directory: Signal<In, Directory>,
    /// For each device: its coordinates, and the least multicast from here that reaches it.
    pub routes: [Signal<In, Route>; MAX_DEVICES],
    pub boxes: [Signal<In, Route>; MAX_DEVICES],
    pub incoming: Signal<In, Wire>,
    pub outgoing: Signal<Out, Wire>,
    pub inject: [Outlet<W>; PLANES],
    pub eject: [Inlet<W>; PLANES],
    link: CxlLink,
    planes: Replicas<PlaneAdapter<W>, PLANES>,
}

impl<const W: usize> TorusAdapter<W> {
    /// For a link of so many lanes.
    pub fn new(lanes: usize) -> Self {
        Self { link: CxlLink::new(lanes), ..Self::default() }
    }
}

impl<const W: usize> Logic for TorusAdapter<W> {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, link);
        self.link.reset.next = self.reset.val();
        self.link.incoming.next = self.incoming.val();
        self.outgoing.next = self.link.outgoing.val();
        for plane in 0..PLANES {
            self.planes[plane].clock.next = self.clock.val();
            self.planes[plane].reset.next = self.reset.val();
            self.planes[plane].directory.next = self.directory.val();
            for device in 0..MAX_DEVICES {
                self.planes[plane].routes[device].next = self.routes[device].val();
                self.planes[plane].boxes[device].next = self.boxes[device].val();
            }
            Source::<Beat>::join(&mut self.link.outlets[plane], &mut self.planes[plane].inlet);
            Source::<Beat>::join(&mut self.planes[plane].outlet, &mut self.link.inlets[plane]);
            Outlet::<W>::link(&mut self.inject[plane], &mut self.planes[plane].inject);
            Inlet::<W>::link(&mut self.eject[plane], &mut self.planes[plane].eject);
        }
    }
}
