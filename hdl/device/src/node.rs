//! A whole node of a torus: from a host's PCI Express to six links.

use crate::axis::{AxisRouter, AxisSource};
use crate::nic::{CHUNK_WORDS, NetworkInterface, REGISTER_BITS};
use crate::pcie::{Function, Identity, LinkControl, LinkStatus, PcieEndpoint, TlpSink, TlpSource};
use crate::torus::{AXES, AxisRouterStatus, FlowControl, Inlet, LINKS, Outlet, longest_packet};
use nearbank_kit::axi_lite::AxiLiteManager;
use nearbank_kit::dma::DmaManager;
use nearbank_kit::prelude::*;

const OTHER_NETWORK_CONTROLLER: u32 = 0x02_8000;
const QUEUE_BITS: usize = 6;
const SLOTS: usize = 3;
const _: () = assert!(longest_packet(1 << QUEUE_BITS, SLOTS) >= CHUNK_WORDS + 2, "a frame must fit a packet");

/// A [`PcieEndpoint`], a [`NetworkInterface`] behind its BAR, and a router in dimension order with queues of 64 flits.
///
/// The other nodes of its torus must be the same. Reset them all together, and this one while its host's link is down.
#[derive(LogicBlock, SmartDefault)]
pub struct PcieNode {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// What the host is to find. Tie it to your own IDs.
    pub identity: Signal<In, Identity>,
    /// From the vendor's block.
    pub link_status: Signal<In, LinkStatus>,
    /// To it.
    pub link_control: Signal<Out, LinkControl>,
    /// TLPs from the host.
    pub rx: TlpSink,
    /// TLPs to the host.
    pub tx: TlpSource,
    /// This node's coordinates.
    pub position: [Signal<In, Bits<5>>; AXES],
    /// The nodes along each axis, 1 to 32.
    pub size: [Signal<In, Bits<6>>; AXES],
    /// The six links.
    pub incoming: [Inlet<64>; LINKS],
    /// Likewise.
    pub outgoing: [Outlet<64>; LINKS],
    /// What the router is doing.
    pub status: Signal<Out, AxisRouterStatus>,
    #[default(PcieEndpoint::new(Function { class_code: OTHER_NETWORK_CONTROLLER, ..Function::default() }))]
    endpoint: PcieEndpoint<REGISTER_BITS>,
    interface: NetworkInterface,
    router: AxisRouter<1, 64, QUEUE_BITS>,
    #[default(Constant::new(FlowControl { slots: SLOTS.to_bits(), without_bubble: false }))]
    flow: Constant<FlowControl>,
}

impl Logic for PcieNode {
    // The router masks its frames with the reset, so this is more than wiring.
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, endpoint, interface, router);
        self.endpoint.reset.next = self.reset.val();
        self.endpoint.identity.next = self.identity.val();
        self.endpoint.link_status.next = self.link_status.val();
        self.link_control.next = self.endpoint.link_control.val();
        TlpSink::link(&mut self.rx, &mut self.endpoint.rx);
        TlpSource::link(&mut self.tx, &mut self.endpoint.tx);

        self.interface.reset.next = self.reset.val();
        AxiLiteManager::<REGISTER_BITS>::join(&mut self.endpoint.m_axil, &mut self.interface.s_axil);
        DmaManager::join(&mut self.interface.m_axi, &mut self.endpoint.s_axi);
        self.endpoint.interrupts.next = self.interface.interrupts.val();

        self.router.reset.next = self.reset.val();
        self.router.flow.next = self.flow.val();
        AxisSource::<64>::join(&mut self.interface.m_axis, &mut self.router.s_axis);
        self.router.s_axis_tdest.next.x = self.interface.m_axis_tdest.val().get_bits::<5>(0);
        self.router.s_axis_tdest.next.y = self.interface.m_axis_tdest.val().get_bits::<5>(5);
        self.router.s_axis_tdest.next.z = self.interface.m_axis_tdest.val().get_bits::<5>(10);
        self.router.s_axis_tdest.next.unordered = false;
        self.router.s_axis_tkeep.next = 0xff.into();
        AxisSource::<64>::join(&mut self.router.m_axis, &mut self.interface.s_axis);
        self.interface.s_axis_tid.next = self.router.m_axis_tid.val().into();
        for a in 0..AXES {
            self.router.position[a].next = self.position[a].val();
            self.router.size[a].next = self.size[a].val();
        }
        for link in 0..LINKS {
            Inlet::<64>::link(&mut self.incoming[link], &mut self.router.incoming[link]);
            Outlet::<64>::link(&mut self.outgoing[link], &mut self.router.outgoing[link]);
        }
        self.status.next = self.router.status.val();
    }
}
