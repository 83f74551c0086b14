//! The first stage of a port, which its two queues share.

use super::Way;
use super::head::HeadFields;
use super::queue::Errand;
use super::route::{Branches, ShortestWay};
use crate::{AXES, Inlet, LINKS};
use nearbank_kit::prelude::*;

/// Registers a port's flits with their headers brought up to date, and finds each head's errand.
///
/// `errand` and `heads` are combinational; `flit` and `writes` have latency 1.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct DeepInput<const W: usize> {
    pub clock: Signal<In, Clock>,
    /// The port's link, one-hot; zero for the local port.
    pub arrival: Signal<In, Bits<LINKS>>,
    pub position: [Signal<In, Bits<5>>; AXES],
    pub size: [Signal<In, Bits<6>>; AXES],
    pub horizons: [Signal<In, Bits<5>>; LINKS],
    pub children: Signal<In, Bits<LINKS>>,
    pub in_order: Signal<In, bool>,
    /// With tables, `listed` is the way to a head's destination.
    pub has_tables: Signal<In, bool>,
    pub listed: Signal<In, Way>,
    pub link: Inlet<W>,
    pub errand: Signal<Out, Errand>,
    /// A bit for each channel, escape first: `errand` is a new packet's.
    pub heads: Signal<Out, Bits<2>>,
    pub flit: Signal<Out, Bits<W>>,
    /// Likewise: `flit` is for that queue.
    pub writes: Signal<Out, Bits<2>>,
    shortest: ShortestWay,
    branches: Branches,
    arrived: DFF<Bits<W>>,
    arrived_for: DFF<Bits<2>>,
    header: Signal<Local, Bits<32>>,
    head: Signal<Local, HeadFields>,
    way: Signal<Local, Way>,
    channel: Signal<Local, Bits<2>>,
    #[default(bit_set(|bit| bit >= 32))]
    above_header: Constant<Bits<W>>,
}

impl<const W: usize> Logic for DeepInput<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, arrived, arrived_for);
        self.header.next = self.link.data.val().get_bits::<32>(0);
        self.head.next = self.header.val().into();
        self.shortest.header.next = self.header.val();
        self.branches.header.next = self.header.val();
        self.branches.arrival.next = self.arrival.val();
        for a in 0..AXES {
            self.shortest.position[a].next = self.position[a].val();
            self.shortest.size[a].next = self.size[a].val();
        }
        for link in 0..LINKS {
            self.branches.horizons[link].next = self.horizons[link].val();
        }
        self.way.next = self.shortest.way.val();
        if self.has_tables.val() {
            self.way.next = self.listed.val();
        }

        // The local port is the top bit. A packet that has been returned goes only there.
        self.errand.next.escape = bits::<7>(0).replace_bit(6, true);
        self.errand.next.adaptive = 0.into();
        self.errand.next.joins = false;
        self.errand.next.followers = self.head.val().followers;
        if self.head.val().multicast {
            if !self.head.val().contribution {
                self.errand.next.escape = self.branches.outputs.val();
                self.header.next = self.branches.onward_header.val();
            }
        } else if self.head.val().contribution {
            self.errand.next.escape = 0.into();
            self.errand.next.joins = true;
        } else if self.head.val().down_tree {
            self.errand.next.escape = bit_cast::<7, 6>(self.children.val()).replace_bit(6, true);
        } else {
            self.head.next.has_strayed =
                self.head.val().has_strayed || (self.head.val().may_have_strayed && !self.link.control.val().adaptive);
            self.head.next.may_have_strayed = (self.way.val().escape.get_bits::<6>(0) & !self.way.val().nearer).any();
            self.header.next = self.head.val().into();
            self.errand.next.escape = self.way.val().escape;
            if !self.head.val().ordered && !self.head.val().has_strayed && !self.in_order.val() {
                self.errand.next.adaptive = bit_cast::<7, 6>(self.way.val().nearer);
            }
        }

        self.channel.next = 1.into();
        if self.link.control.val().adaptive {
            self.channel.next = 2.into();
        }
        self.arrived_for.d.next = 0.into();
        if self.link.control.val().valid {
            self.arrived_for.d.next = self.channel.val();
        }
        self.heads.next = 0.into();
        self.arrived.d.next = self.link.data.val();
        if self.link.control.val().head {
            self.heads.next = self.channel.val();
            self.arrived.d.next =
                (self.link.data.val() & self.above_header.val()) | bit_cast::<W, 32>(self.header.val());
        }
        self.flit.next = self.arrived.q.val();
        self.writes.next = self.arrived_for.q.val();
    }
}
