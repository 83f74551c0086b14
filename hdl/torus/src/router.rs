//! The router, from its parts.

use super::allocator::Allocator;
use super::buffers::Buffers;
use super::crossbar::CrossbarColumn;
use super::planner::RoutePlanner;
use super::screen::HeaderScreen;
use super::starvation::Surveys;
use super::{AXES, FlowControl, Inlet, LINKS, LOCAL, LinkControl, Outlet, PORTS, QUEUES, Queues, turns};
use nearbank_kit::prelude::*;

/// Which of the two routers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Routing {
    /// [`DeterministicRouter`].
    Deterministic,
    /// [`AdaptiveRouter`].
    Adaptive,
}

impl Routing {
    /// Both.
    pub const ALL: &[Self] = &[Self::Deterministic, Self::Adaptive];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deterministic => "deterministic",
            Self::Adaptive => "adaptive",
        }
    }
}

/// Dimension order alone, with 64-bit flits and queues of 32.
pub type DeterministicRouter = Router<1, 64, 5>;
/// The same, with a minimal adaptive channel on each link.
pub type AdaptiveRouter = Router<2, 64, 5>;

record! {
    /// For counters, and to find a deadlock. The first three have a bit for each link.
    pub struct RouterStatus {
        /// A flit is leaving by it.
        sending: Bits<LINKS>,
        /// The front packet of its ring's escape queue waits to go straight on by it.
        passing: Bits<LINKS>,
        /// It has no escape credit.
        exhausted: Bits<LINKS>,
        /// Some queue holds a packet.
        occupied: bool,
        /// Since the reset, the node has sent a packet for a node outside the torus, or one longer than a slot.
        dropped: bool,
    }
}

/// Makes a reset of one cycle last until every pipeline and link has emptied. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct ResetStretcher {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// High until 16 cycles after `reset` was last high.
    pub stretched: Signal<Out, bool>,
    active: DFF<bool>,
    elapsed: DFF<Bits<4>>,
}

impl Logic for ResetStretcher {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, active, elapsed);
        self.active.d.next = self.reset.val() || (self.active.q.val() && !self.elapsed.q.val().all());
        self.elapsed.d.next = self.elapsed.q.val() + 1;
        if self.reset.val() || !self.active.q.val() {
            self.elapsed.d.next = 0.into();
        }
        self.stretched.next = self.active.q.val();
    }
}

/// One node of a 3D torus: virtual cut-through, shortest routes, and the bubble rule against deadlock.
///
/// | Parameter | Meaning |
/// |---|---|
/// | `CHANNELS` | 1: an escape channel in dimension order. 2: also an adaptive channel, along any axis with hops left |
/// | `W` | Bits in a flit, 32 or more |
/// | `A` | Each queue holds `2^A` flits, 3 to 8. The longest packet is `2^A / flow.slots`, rounded down to even |
///
/// **Ports.** Join `outgoing[2 * axis]` to the next node's `incoming[2 * axis + 1]`, and
/// `outgoing[2 * axis + 1]` to the previous node's `incoming[2 * axis]`, with any delay. Port
/// [`LOCAL`] is the node's, and its packets begin with a [`super::Header`].
///
/// **Handshake.** Credits, on every port. A sender starts with `flow.slots` for each channel, spends one on
/// a packet of any length, sends its flits in consecutive cycles, and gets the credit back in
/// [`LinkControl`]. The local port has only the escape channel. The node must have room for
/// `flow.slots` packets, and must take them without waiting on its own sending.
///
/// **Bad headers.** The node's packet is dropped if its destination is outside the torus, or if it is longer than a
/// slot. Its credit comes back, and [`RouterStatus::dropped`] rises.
///
/// **Latency.** From a head at a link's input to the next router's input, `2 + 2 * CHANNELS` cycles,
/// whether or not the tail has arrived. The local input takes 4 more, to plan the route.
///
/// **Rate.** A flit a cycle on every port, with no gap between packets of four flits or more. A shorter
/// one holds its queue and its output for four cycles.
///
/// **Reset** drops all packets. Reset a whole torus together, for longer than its links' delay, with
/// `position`, `size` and `flow` steady; then wait [`super::RESET_CYCLES`]. All outputs are registered.
#[derive(LogicBlock, SmartDefault)]
pub struct Router<const CHANNELS: usize, const W: usize, const A: usize> {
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
    /// The six links, then the node.
    pub incoming: [Inlet<W>; PORTS],
    /// Likewise.
    pub outgoing: [Outlet<W>; PORTS],
    /// What the router is doing, a cycle or two late.
    pub status: Signal<Out, RouterStatus>,
    stretcher: ResetStretcher,
    screen: HeaderScreen<W, A>,
    planner: RoutePlanner<W>,
    buffers: Buffers<CHANNELS, W, A>,
    allocator: Allocator<CHANNELS>,
    surveys: Surveys,
    columns: Replicas<CrossbarColumn<CHANNELS, W>, PORTS>,
    steady_flow: DFF<FlowControl>,
    report: DFF<RouterStatus>,
    control: Signal<Local, LinkControl>,
    sending: Signal<Local, Bits<PORTS>>,
    #[default(Self::crossbar())]
    contenders: [Constant<Queues>; PORTS],
}

impl<const CHANNELS: usize, const W: usize, const A: usize> Router<CHANNELS, W, A> {
    /// The flits that each queue holds.
    pub const QUEUE_FLITS: usize = 1 << A;

    fn crossbar() -> [Constant<Queues>; PORTS] {
        const {
            assert!(CHANNELS == 1 || CHANNELS == 2, "a router has one channel or two");
            assert!(W >= 32, "a flit must hold the 32-bit header");
            assert!(A >= 3 && A <= 8, "a queue holds 8 to 256 flits");
        }
        std::array::from_fn(|output| turns::contenders(CHANNELS, output))
    }
}

impl<const CHANNELS: usize, const W: usize, const A: usize> Logic for Router<CHANNELS, W, A> {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, stretcher, screen, planner, buffers, allocator, surveys, steady_flow, report);
        self.stretcher.reset.next = self.reset.val();
        self.steady_flow.d.next = self.flow.val();
        for a in 0..AXES {
            self.planner.position[a].next = self.position[a].val();
            self.planner.size[a].next = self.size[a].val();
            self.screen.size[a].next = self.size[a].val();
            self.surveys.position[a].next = self.position[a].val();
        }

        // Into the queues.
        self.screen.reset.next = self.stretcher.stretched.val();
        self.screen.flow.next = self.steady_flow.q.val();
        self.planner.discard.next = self.screen.discard.val();
        self.planner.reset.next = self.stretcher.stretched.val();
        self.buffers.reset.next = self.stretcher.stretched.val();
        for link in 0..LINKS {
            self.buffers.incoming[link].data.next = self.incoming[link].data.val();
            self.buffers.incoming[link].control.next = self.incoming[link].control.val();
        }
        for local in LOCAL..PORTS {
            self.screen.addressed.data.next = self.incoming[local].data.val();
            self.screen.addressed.control.next = self.incoming[local].control.val();
            self.screen.freed.next = self.buffers.credits[local].val().get_bit(0);
            self.planner.addressed.data.next = self.incoming[local].data.val();
            self.planner.addressed.control.next = self.incoming[local].control.val();
            self.buffers.incoming[local].data.next = self.planner.routed.data.val();
            self.buffers.incoming[local].control.next = self.planner.routed.control.val();
        }

        // Who goes where.
        self.allocator.reset.next = self.stretcher.stretched.val();
        self.allocator.flow.next = self.steady_flow.q.val();
        self.allocator.draining.next = self.surveys.draining.val();
        self.surveys.passing.next = self.allocator.passing.val();
        self.buffers.granted.next = self.allocator.granted.val();
        for q in 0..QUEUES {
            self.allocator.queues[q].next = self.buffers.states[q].val();
        }

        // Across, and out.
        self.sending.next = 0.into();
        for port in 0..PORTS {
            self.allocator.returned[port].next = self.incoming[port].control.val();
            self.surveys.incoming[port].next = self.incoming[port].control.val();
            self.columns[port].clock.next = self.clock.val();
            self.columns[port].contenders.next = self.contenders[port].val();
            self.columns[port].select.next = self.allocator.select[port].val();
            self.columns[port].framing.next = self.allocator.framing[port].val();
            self.columns[port].credits.next = self.buffers.credits[port].val();
            self.columns[port].survey.next = self.surveys.outgoing[port].val();
            for q in 0..QUEUES {
                self.columns[port].flits[q].next = self.buffers.flits[q].val();
            }
            self.control.next = self.columns[port].link.control.val();
            self.outgoing[port].data.next = self.columns[port].link.data.val();
            self.outgoing[port].control.next = self.control.val();
            self.sending.next = self.sending.val().replace_bit(port, self.control.val().valid);
        }
        for local in LOCAL..PORTS {
            self.columns[local].credits.next =
                self.buffers.credits[local].val().replace_bit(0, self.screen.credit.val());
        }

        self.report.d.next.sending = self.sending.val().get_bits::<LINKS>(0);
        self.report.d.next.passing = self.allocator.passing.val().get_bits::<LINKS>(0);
        self.report.d.next.exhausted = self.allocator.exhausted.val().get_bits::<LINKS>(0);
        self.report.d.next.occupied = self.buffers.occupied.val();
        self.report.d.next.dropped = self.screen.has_dropped.val();
        self.status.next = self.report.q.val();
    }
}
