//! The ways that a router works out from coordinates.

use super::Way;
use crate::{AXES, LINKS, Ports};
use nearbank_kit::prelude::*;

/// For each link, the most hops that an ordered packet from here makes that way round its ring. Latency 1.
///
/// The two of a ring cover its other nodes once. The node opposite lies upwards of an even coordinate.
#[derive(LogicBlock, Default)]
pub(super) struct Horizons {
    pub clock: Signal<In, Clock>,
    pub position: [Signal<In, Bits<5>>; AXES],
    pub size: [Signal<In, Bits<6>>; AXES],
    pub hops: [Signal<Out, Bits<5>>; LINKS],
    halves: Replicas<DFF<Bits<5>>, LINKS>,
    span: Signal<Local, Bits<6>>,
}

impl Logic for Horizons {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        for a in 0..AXES {
            self.span.next = self.size[a].val() - 1;
            self.halves[2 * a].d.next = self.size[a].val().get_bits::<5>(1);
            self.halves[2 * a + 1].d.next = self.span.val().get_bits::<5>(1);
            if self.position[a].val().get_bit(0) {
                self.halves[2 * a].d.next = self.span.val().get_bits::<5>(1);
                self.halves[2 * a + 1].d.next = self.size[a].val().get_bits::<5>(1);
            }
        }
        for link in 0..LINKS {
            self.halves[link].clock.next = self.clock.val();
            self.hops[link].next = self.halves[link].q.val();
        }
    }
}

/// The way to one node of a whole torus. Combinational.
///
/// Half-way round a ring, both of its links lead nearer.
#[derive(LogicBlock, Default)]
pub(super) struct ShortestWay {
    pub position: [Signal<In, Bits<5>>; AXES],
    pub size: [Signal<In, Bits<6>>; AXES],
    pub header: Signal<In, Bits<32>>,
    pub way: Signal<Out, Way>,
    goal: Signal<Local, Bits<5>>,
    here: Signal<Local, Bits<5>>,
    upwards: Signal<Local, Bits<6>>,
    up: Signal<Local, bool>,
    down: Signal<Local, bool>,
    escapes_up: Signal<Local, bool>,
    nearer: Signal<Local, Bits<LINKS>>,
    escape: Signal<Local, Ports>,
}

impl Logic for ShortestWay {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.nearer.next = 0.into();
        self.escape.next = 0.into();
        for a in 0..AXES {
            self.goal.next = self.header.val().get_bits::<5>(8 * a);
            self.here.next = self.position[a].val();
            self.upwards.next = bit_cast::<6, 5>(self.goal.val()) - bit_cast::<6, 5>(self.here.val());
            if self.upwards.val().get_bit(5) {
                self.upwards.next = self.upwards.val() + self.size[a].val();
            }
            self.up.next = self.goal.val() != self.here.val() && (self.upwards.val() << 1) <= self.size[a].val();
            self.down.next = (self.upwards.val() << 1) >= self.size[a].val();
            self.escapes_up.next = self.up.val() && !(self.down.val() && self.here.val().get_bit(0));
            self.escape.next = self
                .escape
                .val()
                .replace_bit(2 * a, !self.nearer.val().any() && self.escapes_up.val())
                .replace_bit(2 * a + 1, !self.nearer.val().any() && self.down.val() && !self.escapes_up.val());
            self.nearer.next =
                self.nearer.val().replace_bit(2 * a, self.up.val()).replace_bit(2 * a + 1, self.down.val());
        }
        self.way.next.nearer = self.nearer.val();
        // The local port is the top bit.
        self.way.next.escape = self.escape.val().replace_bit(6, !self.nearer.val().any());
    }
}

/// Where a multicast goes from here: straight on while it has hops left, both ways along the later axes, and to the node.
/// So each copy takes the path of an ordered packet. Combinational.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Branches {
    /// The link that it came by, one-hot; zero for the local port.
    pub arrival: Signal<In, Bits<LINKS>>,
    pub horizons: [Signal<In, Bits<5>>; LINKS],
    pub header: Signal<In, Bits<32>>,
    pub outputs: Signal<Out, Ports>,
    /// With the last hop taken off.
    pub onward_header: Signal<Out, Bits<32>>,
    reach: Signal<Local, Bits<8>>,
    hops: Signal<Local, Bits<5>>,
    spreads: Signal<Local, bool>,
    bytes: Signal<Local, Bits<24>>,
    #[default(std::array::from_fn(|axis| bit_set(|link| link / 2 >= axis)))]
    from_axis: [Constant<Bits<LINKS>>; AXES],
    #[default(bit_set(|bit| bit >= 24))]
    above_reach: Constant<Bits<32>>,
}

impl Logic for Branches {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.outputs.next = bits::<7>(0).replace_bit(6, true);
        self.bytes.next = 0.into();
        for a in 0..AXES {
            self.reach.next = self.header.val().get_bits::<8>(8 * a);
            self.hops.next = self.reach.val().get_bits::<5>(0);
            self.spreads.next = self.hops.val().any() && !(self.arrival.val() & self.from_axis[a].val()).any();
            for back in 0..2 {
                if self.spreads.val() && self.reach.val().get_bit(5 + back) && self.horizons[2 * a + back].val().any() {
                    self.outputs.next = self.outputs.val().replace_bit(2 * a + back, true);
                }
                // The horizon towards the last router is also that router's towards this one.
                if self.arrival.val().get_bit(2 * a + back) {
                    if self.horizons[2 * a + back].val() < self.hops.val() {
                        self.hops.next = self.horizons[2 * a + back].val();
                    }
                    self.hops.next = self.hops.val() - 1;
                    self.outputs.next = self.outputs.val().replace_bit(2 * a + 1 - back, self.hops.val().any());
                }
            }
            self.reach.next = (self.reach.val() & 0xe0) | bit_cast::<8, 5>(self.hops.val());
            self.bytes.next = (self.bytes.val() >> 8) | (bit_cast::<24, 8>(self.reach.val()) << 16);
        }
        self.onward_header.next = (self.header.val() & self.above_reach.val()) | bit_cast::<32, 24>(self.bytes.val());
    }
}
