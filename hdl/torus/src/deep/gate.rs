//! Turns back the packets of a node that cannot be delivered.

use super::config::Fittings;
use super::head::HeadFields;
use super::{Flits, Way};
use crate::{AXES, Inlet, LinkControl, Outlet};
use nearbank_kit::prelude::*;

/// Passes the node's flits on, with contributions on the adaptive channel. Latency 1.
///
/// It marks a packet as returned if its destination is outside the torus or has no way, or if it is of a kind that this
/// router lacks. So it does with one that is too long, of which only the head goes on.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Gate<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub size: [Signal<In, Bits<6>>; AXES],
    pub longest: Signal<In, Flits>,
    pub fittings: Signal<In, Fittings>,
    pub offered: Inlet<W>,
    pub offered_way: Signal<In, Way>,
    pub admitted: Outlet<W>,
    pub way: Signal<Out, Way>,
    /// It has marked a packet since the reset.
    pub has_returned: Signal<Out, bool>,
    data: DFF<Bits<W>>,
    control: DFF<LinkControl>,
    listed: DFF<Way>,
    discarding: DFF<bool>,
    any_returned: DFF<bool>,
    head: Signal<Local, HeadFields>,
    head_bits: Signal<Local, Bits<32>>,
    side: Signal<Local, Bits<6>>,
    too_long: Signal<Local, bool>,
    refused: Signal<Local, bool>,
    #[default(bit_set(|bit| bit >= 32))]
    above_header: Constant<Bits<W>>,
}

impl<const W: usize> Logic for Gate<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, data, listed);
        dff_setup!(self, clock, control, discarding, any_returned);
        self.head.next = self.offered.data.val().get_bits::<32>(0).into();
        self.too_long.next = bit_cast::<9, 7>(self.head.val().followers) >= self.longest.val();

        self.refused.next = self.fittings.val().tables && !self.offered_way.val().escape.any();
        for a in 0..AXES {
            self.side.next = self.size[a].val();
            self.refused.next =
                self.refused.val() || self.offered.data.val().get_bits::<7>(8 * a) >= bit_cast::<7, 6>(self.side.val());
        }
        if self.head.val().multicast {
            self.refused.next = self.fittings.val().tables || self.head.val().contribution || self.head.val().down_tree;
        } else if self.head.val().contribution {
            self.refused.next = !self.fittings.val().reduction || self.head.val().down_tree;
        } else if self.head.val().down_tree {
            self.refused.next = false;
        }

        self.data.d.next = self.offered.data.val();
        self.listed.d.next = self.offered_way.val();
        self.control.d.next.head = self.offered.control.val().head;
        self.control.d.next.valid = self.offered.control.val().valid && !self.discarding.q.val();
        self.head_bits.next = 0.into();
        if self.offered.control.val().head {
            self.control.d.next.valid = true;
            self.control.d.next.adaptive = self.head.val().contribution;
            self.discarding.d.next = self.too_long.val();
            if self.too_long.val() {
                self.head.next.followers = 0.into();
            }
            if self.too_long.val() || self.refused.val() {
                self.head.next.multicast = true;
                self.head.next.contribution = true;
                self.head.next.down_tree = true;
                self.any_returned.d.next = true;
            }
            self.head_bits.next = self.head.val().into();
            self.data.d.next =
                (self.offered.data.val() & self.above_header.val()) | bit_cast::<W, 32>(self.head_bits.val());
        }
        if self.reset.val() {
            self.any_returned.d.next = false;
        }
        self.admitted.data.next = self.data.q.val();
        self.admitted.control.next = self.control.q.val();
        self.way.next = self.listed.q.val();
        self.has_returned.next = self.any_returned.q.val();
    }
}
