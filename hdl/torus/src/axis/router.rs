//! A router whose local port is a pair of AXI4-Streams.

use super::depacketizer::Depacketizer;
use super::packetizer::Packetizer;
use super::{AxisSink, AxisSource};
use crate::{AXES, FlowControl, Inlet, LINKS, LOCAL, Outlet, PORTS, RESET_CYCLES, Router, RouterStatus};
use nearbank_kit::prelude::*;

record! {
    /// A `tdest` or a `tid`, of 16 bits.
    pub struct Address {
        /// The node's first coordinate.
        x: Bits<5>,
        /// Its second.
        y: Bits<5>,
        /// Its third.
        z: Bits<5>,
        /// The frame may pass others, or be passed, and so may take the adaptive channel.
        unordered: bool,
    }
}

record! {
    /// The `status` of an [`AxisRouter`].
    pub struct AxisRouterStatus {
        /// The router's own. Its `dropped` tells of a frame for a node outside the torus.
        router: RouterStatus,
        /// Since the reset, `tdest` has changed within a frame.
        tdest_changed: bool,
    }
}

/// Plays the node for a router's local port. It stays in reset for as long as the router does.
#[derive(LogicBlock, SmartDefault)]
struct AxisNode<const W: usize, const A: usize, const K: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: [Signal<In, Bits<5>>; AXES],
    pub flow: Signal<In, FlowControl>,
    pub to_send: AxisSink<W>,
    pub sent_keep: Signal<In, Bits<K>>,
    pub tdest: Signal<In, Address>,
    pub tdest_changed: Signal<Out, bool>,
    pub received: AxisSource<W>,
    pub received_keep: Signal<Out, Bits<K>>,
    pub source: Signal<Out, Address>,
    pub inject: Outlet<W>,
    pub eject: Inlet<W>,
    packetizer: Packetizer<W, A, K>,
    depacketizer: Depacketizer<W, A, K>,
    cycles_to_wait: DFF<Bits<5>>,
    waiting: DFF<bool>,
    resetting: Signal<Local, bool>,
    #[default({
        const { assert!(W >= 64, "a head flit must hold the header and the sender's address") };
        const { assert!(W == 8 * K, "`K`, the last parameter, must be the bytes in a flit") };
        constant(RESET_CYCLES - 1)
    })]
    router_reset_cycles: Constant<Bits<5>>,
}

impl<const W: usize, const A: usize, const K: usize> Logic for AxisNode<W, A, K> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, packetizer, depacketizer, waiting);
        dff_setup!(self, clock, cycles_to_wait);
        self.waiting.d.next = self.reset.val() || self.cycles_to_wait.q.val().any();
        if self.reset.val() {
            self.cycles_to_wait.d.next = self.router_reset_cycles.val();
        } else if self.cycles_to_wait.q.val().any() {
            self.cycles_to_wait.d.next = self.cycles_to_wait.q.val() - 1;
        }
        self.resetting.next = self.reset.val() || self.waiting.q.val();

        self.packetizer.reset.next = self.resetting.val();
        self.packetizer.flow.next = self.flow.val();
        self.packetizer.source.next.x = self.position[0].val();
        self.packetizer.source.next.y = self.position[1].val();
        self.packetizer.source.next.z = self.position[2].val();
        self.packetizer.source.next.unordered = false;
        AxisSink::<W>::link(&mut self.to_send, &mut self.packetizer.frames);
        self.packetizer.tkeep.next = self.sent_keep.val();
        self.packetizer.tdest.next = self.tdest.val();
        self.tdest_changed.next = self.packetizer.tdest_changed.val();
        self.packetizer.credit.next = self.eject.control.val().escape_credit;

        self.depacketizer.reset.next = self.resetting.val();
        self.depacketizer.flit.next = self.eject.data.val();
        self.depacketizer.framing.next = self.eject.control.val();
        AxisSource::<W>::link(&mut self.received, &mut self.depacketizer.frames);
        self.received_keep.next = self.depacketizer.tkeep.val();
        self.source.next = self.depacketizer.source.val();

        self.inject.data.next = self.packetizer.flit.val();
        self.inject.control.next = self.packetizer.framing.val();
        self.inject.control.next.escape_credit = self.depacketizer.credit.val();
    }
}

/// A [`Router`] that takes and delivers AXI4-Stream frames of any length. `W` must be 64 or more, and `K` is
/// the bytes in a flit.
///
/// **Sending.** A frame goes where its first beat's `s_axis_tdest` says, in packets no longer than the router allows:
/// a head flit, and then a flit for each beat. One for a node outside the torus is taken and dropped. `status` flags
/// that, and a `tdest` that changes within a frame.
///
/// **Receiving.** `m_axis_tid` names the sender, which must also be an `AxisRouter`. Frames with one `tid` come in
/// order and do not interleave; those with different ones interleave, a packet at a time. A receiver must not wait
/// on its own sending before it raises `tready`.
///
/// **Null bytes.** Every beat arrives with the `tkeep` that it was sent with. One with a null byte ends its packet, which
/// costs nothing at the end of a frame.
///
/// **Unordered frames.** With [`Address::unordered`] in `tdest`, a frame that fits one packet may arrive out of
/// turn, and has that bit in its `tid`. A longer one is sent in order, and lacks it.
///
/// **Rate.** A beat a cycle, less a cycle for each packet's head. No packet takes under four cycles.
///
/// **Reset** is the router's, and drops all frames. `tvalid` is low from its first cycle, and `tready` stays low until
/// the router takes flits again.
#[derive(LogicBlock, Default)]
pub struct AxisRouter<const CHANNELS: usize, const W: usize, const A: usize, const K: usize = 8> {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// This node's coordinates.
    pub position: [Signal<In, Bits<5>>; AXES],
    /// The nodes along each axis, 1 to 32.
    pub size: [Signal<In, Bits<6>>; AXES],
    /// How credits are spent.
    pub flow: Signal<In, FlowControl>,
    /// The six links.
    pub incoming: [Inlet<W>; LINKS],
    /// Likewise.
    pub outgoing: [Outlet<W>; LINKS],
    /// What the router is doing, and what was wrong with the frames.
    pub status: Signal<Out, AxisRouterStatus>,
    /// Frames to send.
    pub s_axis: AxisSink<W>,
    /// The bytes that count. Tie it high for whole beats.
    pub s_axis_tkeep: Signal<In, Bits<K>>,
    /// Where to.
    pub s_axis_tdest: Signal<In, Address>,
    /// Frames received.
    pub m_axis: AxisSource<W>,
    /// The bytes that count.
    pub m_axis_tkeep: Signal<Out, Bits<K>>,
    /// Where from.
    pub m_axis_tid: Signal<Out, Address>,
    router: Router<CHANNELS, W, A>,
    node: AxisNode<W, A, K>,
}

impl<const CHANNELS: usize, const W: usize, const A: usize, const K: usize> Logic for AxisRouter<CHANNELS, W, A, K> {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, router, node);
        self.router.reset.next = self.reset.val();
        self.router.flow.next = self.flow.val();
        self.node.reset.next = self.reset.val();
        self.node.flow.next = self.flow.val();
        for a in 0..AXES {
            self.router.position[a].next = self.position[a].val();
            self.router.size[a].next = self.size[a].val();
            self.node.position[a].next = self.position[a].val();
        }
        for link in 0..LINKS {
            Inlet::<W>::link(&mut self.incoming[link], &mut self.router.incoming[link]);
            Outlet::<W>::link(&mut self.outgoing[link], &mut self.router.outgoing[link]);
        }
        self.status.next.router = self.router.status.val();
        self.status.next.tdest_changed = self.node.tdest_changed.val();

        for local in LOCAL..PORTS {
            Outlet::<W>::join(&mut self.node.inject, &mut self.router.incoming[local]);
            Outlet::<W>::join(&mut self.router.outgoing[local], &mut self.node.eject);
        }
        AxisSink::<W>::link(&mut self.s_axis, &mut self.node.to_send);
        self.node.sent_keep.next = self.s_axis_tkeep.val();
        self.node.tdest.next = self.s_axis_tdest.val();
        AxisSource::<W>::link(&mut self.m_axis, &mut self.node.received);
        self.m_axis.tvalid.next = self.node.received.tvalid.val() && !self.reset.val();
        self.m_axis_tkeep.next = self.node.received_keep.val();
        self.m_axis_tid.next = self.node.source.val();
    }
}
