//! All of a deep router but its tables and its adders.

use super::allocator::DeepAllocator;
use super::config::Fittings;
use super::gate::Gate;
use super::input::DeepInput;
use super::output::DeepColumn;
use super::queue::{DeepQueue, Front};
use super::reduction::{Gathering, Outcome};
use super::route::Horizons;
use super::{DeepFlow, QUEUES, Queues, RESULTS, TreeLinks, Way, is_joined};
use crate::router::ResetStretcher;
use crate::starvation::Surveys;
use crate::{AXES, Inlet, LINKS, LOCAL, LinkControl, Outlet, PORTS, Ports, RouterStatus};
use nearbank_kit::prelude::*;

/// The input side: every port's first stage, all queues, and the way from some of them through the adders to the last.
#[derive(LogicBlock, SmartDefault)]
struct DeepBuffers<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: [Signal<In, Bits<5>>; AXES],
    pub size: [Signal<In, Bits<6>>; AXES],
    pub flow: Signal<In, DeepFlow>,
    pub tree: Signal<In, TreeLinks>,
    pub has_tables: Signal<In, bool>,
    pub incoming: [Inlet<W>; PORTS],
    pub ways: [Signal<In, Way>; PORTS],
    pub granted: [Signal<In, Ports>; QUEUES],
    pub fronts: [Signal<Out, Front>; QUEUES],
    pub flits: [Signal<Out, Bits<W>>; QUEUES],
    /// The queues that free a slot, and those that read a flit.
    pub finished: Signal<Out, Queues>,
    pub reads: Signal<Out, Queues>,
    #[default(ports(W / 32 * PORTS))]
    pub terms: Vec<Signal<Out, Bits<32>>>,
    pub integers: Signal<Out, bool>,
    #[default(ports(W / 32))]
    pub sums: Vec<Signal<In, Bits<32>>>,
    horizons: Horizons,
    inputs: Replicas<DeepInput<W>, PORTS>,
    queues: Replicas<DeepQueue<W>, QUEUES>,
    gathering: Gathering<W>,
    outcome: Outcome<W>,
    #[default(std::array::from_fn(|port| bit_set(|link| link == port)))]
    arrivals: [Constant<Bits<LINKS>>; PORTS],
}

impl<const W: usize> Logic for DeepBuffers<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, horizons, gathering, outcome);
        self.finished.next = 0.into();
        self.reads.next = 0.into();
        for q in 0..QUEUES {
            self.queues[q].clock.next = self.clock.val();
            self.queues[q].reset.next = self.reset.val();
            self.queues[q].buffer.next = self.flow.val().buffer;
            self.queues[q].granted.next = self.granted[q].val();
            self.queues[q].joined.next = false;
            self.fronts[q].next = self.queues[q].front.val();
            self.flits[q].next = self.queues[q].flit.val();
            self.finished.next = self.finished.val().replace_bit(q, self.queues[q].frees_slot.val());
            self.reads.next = self.reads.val().replace_bit(q, self.queues[q].reads.val());
        }

        for a in 0..AXES {
            self.horizons.position[a].next = self.position[a].val();
            self.horizons.size[a].next = self.size[a].val();
        }
        for port in 0..PORTS {
            self.inputs[port].clock.next = self.clock.val();
            self.inputs[port].arrival.next = self.arrivals[port].val();
            for a in 0..AXES {
                self.inputs[port].position[a].next = self.position[a].val();
                self.inputs[port].size[a].next = self.size[a].val();
            }
            for link in 0..LINKS {
                self.inputs[port].horizons[link].next = self.horizons.hops[link].val();
            }
            self.inputs[port].children.next = self.tree.val().children;
            self.inputs[port].in_order.next = self.flow.val().in_order;
            self.inputs[port].has_tables.next = self.has_tables.val();
            self.inputs[port].listed.next = self.ways[port].val();
            self.inputs[port].link.data.next = self.incoming[port].data.val();
            self.inputs[port].link.control.next = self.incoming[port].control.val();
            // An index cannot name a constant: a channel has seven queues.
            for channel in 0..2 {
                self.queues[7 * channel + port].push.next = self.inputs[port].heads.val().get_bit(channel);
                self.queues[7 * channel + port].errand.next = self.inputs[port].errand.val();
                self.queues[7 * channel + port].write.next = self.inputs[port].writes.val().get_bit(channel);
                self.queues[7 * channel + port].data.next = self.inputs[port].flit.val();
            }
            self.gathering.fronts[port].next = self.queues[7 + port].front.val();
            self.gathering.flits[port].next = self.queues[7 + port].flit.val();
            self.queues[7 + port].joined.next = self.gathering.joined.val().get_bit(port);
        }

        self.gathering.reset.next = self.reset.val();
        self.gathering.flow.next = self.flow.val();
        self.gathering.tree.next = self.tree.val();
        self.integers.next = self.gathering.integers.val();
        for k in 0..self.terms.len() {
            self.terms[k].next = self.gathering.terms[k].val();
        }
        for k in 0..self.sums.len() {
            self.outcome.sums[k].next = self.sums[k].val();
        }
        self.outcome.reset.next = self.reset.val();
        self.outcome.tree.next = self.tree.val();
        self.outcome.valid.next = self.gathering.valid.val();
        self.outcome.head.next = self.gathering.head.val();
        for q in RESULTS..QUEUES {
            self.queues[q].push.next = self.outcome.push.val();
            self.queues[q].errand.next = self.outcome.errand.val();
            self.queues[q].write.next = self.outcome.write.val();
            self.queues[q].data.next = self.outcome.flit.val();
            self.gathering.freed.next = self.queues[q].frees_slot.val();
        }
    }
}

/// The queues, the allocator and the crossbar of a [`super::DeepRouter`], whose data sheet it shares.
///
/// With tables, `ways` comes beside each port's heads. With adders, `sums` follows `terms` by a
/// [`super::sum::SumTree`]'s latency. No output follows an input within a cycle.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct DeepSwitch<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: [Signal<In, Bits<5>>; AXES],
    pub size: [Signal<In, Bits<6>>; AXES],
    pub flow: Signal<In, DeepFlow>,
    pub tree: Signal<In, TreeLinks>,
    pub has_node: Signal<In, bool>,
    pub fittings: Signal<In, Fittings>,
    pub incoming: [Inlet<W>; PORTS],
    pub ways: [Signal<In, Way>; PORTS],
    pub outgoing: [Outlet<W>; PORTS],
    pub status: Signal<Out, RouterStatus>,
    #[default(ports(W / 32 * PORTS))]
    pub terms: Vec<Signal<Out, Bits<32>>>,
    pub integers: Signal<Out, bool>,
    #[default(ports(W / 32))]
    pub sums: Vec<Signal<In, Bits<32>>>,
    stretcher: ResetStretcher,
    gate: Gate<W>,
    buffers: DeepBuffers<W>,
    allocator: DeepAllocator,
    surveys: Surveys,
    columns: Replicas<DeepColumn<W>, PORTS>,
    steady_flow: DFF<DeepFlow>,
    report: DFF<RouterStatus>,
    control: Signal<Local, LinkControl>,
    sending: Signal<Local, Ports>,
    #[default(std::array::from_fn(|output| bit_set(|queue| is_joined(queue, output))))]
    contenders: [Constant<Queues>; PORTS],
}

impl<const W: usize> DeepSwitch<W> {
    pub fn new(queue_flits: usize) -> Self {
        let queues = Replicas::with(QUEUES, move || DeepQueue::new(queue_flits));
        Self { buffers: DeepBuffers { queues, ..DeepBuffers::default() }, ..Self::default() }
    }
}

impl<const W: usize> Logic for DeepSwitch<W> {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, stretcher, gate, buffers, allocator, surveys, steady_flow, report);
        self.stretcher.reset.next = self.reset.val();
        self.steady_flow.d.next = self.flow.val();
        // The tables' escape routes form no ring.
        self.steady_flow.d.next.without_bubble = self.flow.val().without_bubble || self.fittings.val().tables;
        for a in 0..AXES {
            self.buffers.position[a].next = self.position[a].val();
            self.buffers.size[a].next = self.size[a].val();
            self.gate.size[a].next = self.size[a].val();
            self.surveys.position[a].next = self.position[a].val();
        }

        // Into the queues.
        self.gate.reset.next = self.stretcher.stretched.val();
        self.gate.longest.next = self.steady_flow.q.val().longest;
        self.gate.fittings.next = self.fittings.val();
        self.buffers.reset.next = self.stretcher.stretched.val();
        self.buffers.flow.next = self.steady_flow.q.val();
        self.buffers.tree.next = self.tree.val();
        self.buffers.has_tables.next = self.fittings.val().tables;
        for link in 0..LINKS {
            self.buffers.incoming[link].data.next = self.incoming[link].data.val();
            self.buffers.incoming[link].control.next = self.incoming[link].control.val();
            self.buffers.ways[link].next = self.ways[link].val();
        }
        for local in LOCAL..PORTS {
            self.gate.offered.data.next = self.incoming[local].data.val();
            self.gate.offered.control.next = self.incoming[local].control.val();
            self.gate.offered_way.next = self.ways[local].val();
            self.buffers.incoming[local].data.next = self.gate.admitted.data.val();
            self.buffers.incoming[local].control.next = self.gate.admitted.control.val();
            self.buffers.ways[local].next = self.gate.way.val();
        }
        self.integers.next = self.buffers.integers.val();
        for k in 0..self.terms.len() {
            self.terms[k].next = self.buffers.terms[k].val();
        }
        for k in 0..self.sums.len() {
            self.buffers.sums[k].next = self.sums[k].val();
        }

        // Who goes where.
        self.allocator.reset.next = self.stretcher.stretched.val();
        self.allocator.flow.next = self.steady_flow.q.val();
        self.allocator.has_node.next = self.has_node.val();
        self.allocator.finished.next = self.buffers.finished.val();
        self.allocator.draining.next = self.surveys.draining.val();
        self.surveys.passing.next = self.allocator.passing.val();
        for q in 0..QUEUES {
            self.allocator.fronts[q].next = self.buffers.fronts[q].val();
            self.buffers.granted[q].next = self.allocator.granted[q].val();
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
            self.columns[port].escape_credit.next = self.buffers.finished.val().get_bit(port);
            self.columns[port].adaptive_credit.next = self.buffers.reads.val().get_bit(7 + port);
            self.columns[port].survey.next = self.surveys.outgoing[port].val();
            for q in 0..QUEUES {
                self.columns[port].flits[q].next = self.buffers.flits[q].val();
            }
            self.control.next = self.columns[port].link.control.val();
            self.outgoing[port].data.next = self.columns[port].link.data.val();
            self.outgoing[port].control.next = self.control.val();
            self.sending.next = self.sending.val().replace_bit(port, self.control.val().valid);
        }
        // The node counts packets on both channels.
        for local in LOCAL..PORTS {
            self.columns[local].adaptive_credit.next = self.buffers.finished.val().get_bit(7 + local);
        }

        self.report.d.next.sending = self.sending.val().get_bits::<LINKS>(0);
        self.report.d.next.passing = self.allocator.passing.val().get_bits::<LINKS>(0);
        self.report.d.next.exhausted = self.allocator.exhausted.val().get_bits::<LINKS>(0);
        self.report.d.next.occupied = self.allocator.occupied.val();
        self.report.d.next.dropped = self.gate.has_returned.val();
        self.status.next = self.report.q.val();
    }
}
