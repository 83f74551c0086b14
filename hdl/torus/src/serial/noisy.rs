//! An end of a serial link as a simulated torus has it.

use super::SerialLink;
use crate::cable::Cable;
use crate::{Inlet, LinkControl, Outlet};
use nearbank_kit::prelude::*;

/// A [`SerialLink`] behind a cable, whose transceivers are always aligned and which flips the bits that it is told to.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct NoisyEnd {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The cable's, from 1 to 64.
    pub delay: Signal<In, Bits<7>>,
    pub from_router: Inlet<64>,
    pub to_router: Outlet<64>,
    pub tx_data: Signal<Out, Bits<64>>,
    /// The other end's `tx_data`.
    pub far_data: Signal<In, Bits<64>>,
    pub flips: Signal<In, Bits<64>>,
    pub is_up: Signal<Out, bool>,
    /// Since the reset.
    pub retries: Signal<Out, Bits<32>>,
    cable: Cable<64>,
    link: SerialLink,
    count: DFF<Bits<32>>,
    #[default(zero())]
    idle: Constant<LinkControl>,
}

impl Logic for NoisyEnd {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, cable, link, count);
        self.cable.delay.next = self.delay.val();
        self.cable.near.data.next = self.far_data.val() ^ self.flips.val();
        self.cable.near.control.next = self.idle.val();
        self.link.reset.next = self.reset.val();
        self.link.rx_data.next = self.cable.far.data.val();
        Inlet::<64>::link(&mut self.from_router, &mut self.link.from_router);
        Outlet::<64>::link(&mut self.to_router, &mut self.link.to_router);
        self.tx_data.next = self.link.tx_data.val();
        self.is_up.next = self.link.status.val().is_up;
        self.count.d.next = self.count.q.val() + self.link.status.val().retries;
        if self.reset.val() {
            self.count.d.next = 0.into();
        }
        self.retries.next = self.count.q.val();
    }
}
