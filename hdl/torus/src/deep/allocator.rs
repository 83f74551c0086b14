//! Matches queues to outputs, in every cycle.

use super::bidder::{Bidder, Openings};
use super::output::{Bids, DeepOutput, Opening};
use super::queue::Front;
use super::{DeepFlow, QUEUES, Queues, is_joined};
use crate::{LOCAL, LinkControl, PORTS, Ports, turns};
use nearbank_kit::prelude::*;

/// Tells which queues have waited, without a break, for between 64 and 128 cycles or longer. It stands still while
/// none waits.
#[derive(LogicBlock, Default)]
struct Ageing {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub waiting: Signal<In, Queues>,
    pub impatient: Signal<Out, Queues>,
    timer: DFF<Bits<6>>,
    /// They have seen the timer wrap once, and twice.
    once: DFF<Queues>,
    twice: DFF<Queues>,
}

impl Logic for Ageing {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, timer, once, twice);
        self.timer.d.next = self.timer.q.val() + self.waiting.val().any();
        self.once.d.next = self.waiting.val() & self.once.q.val();
        self.twice.d.next = self.waiting.val() & self.twice.q.val();
        if self.timer.q.val().all() {
            self.once.d.next = self.waiting.val();
            self.twice.d.next = self.waiting.val() & self.once.q.val();
        }
        if self.reset.val() {
            self.timer.d.next = 0.into();
        }
        self.impatient.next = self.twice.q.val();
    }
}

/// The bidders of all queues: from the outputs' openings to the requests at each. Combinational.
#[derive(LogicBlock, SmartDefault)]
struct Bidders {
    pub fronts: [Signal<In, Front>; QUEUES],
    pub open: Signal<In, Openings>,
    pub impatient: Signal<In, Queues>,
    pub requests: [Signal<Out, Queues>; PORTS],
    pub bids: Signal<Out, Bids>,
    pub occupied: Signal<Out, Queues>,
    /// The links whose rings a packet waits to enter.
    pub entries: Signal<Out, Ports>,
    /// The links that the front packet of their own ring's queue waits for.
    pub passing: Signal<Out, Ports>,
    bidders: Replicas<Bidder, QUEUES>,
    front: Signal<Local, Front>,
    awaited: Signal<Local, Ports>,
    #[default(zero())]
    none: Constant<Bids>,
    #[default(std::array::from_fn(|queue| bit_set(|output| is_joined(queue, output))))]
    reachable: [Constant<Ports>; QUEUES],
    #[default(std::array::from_fn(|queue| bit_set(|output| output == LOCAL || turns::is_straight(queue, output))))]
    without_entry: [Constant<Ports>; QUEUES],
    #[default(bit_set(|queue| queue == LOCAL))]
    injects: Constant<Queues>,
}

impl Logic for Bidders {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.bids.next = self.none.val();
        self.occupied.next = 0.into();
        self.entries.next = 0.into();
        self.passing.next = 0.into();
        for o in 0..PORTS {
            self.requests[o].next = 0.into();
        }
        for q in 0..QUEUES {
            self.front.next = self.fronts[q].val();
            self.bidders[q].front.next = self.front.val();
            self.bidders[q].open.next = self.open.val();
            self.bidders[q].without_entry.next = self.without_entry[q].val();
            self.bidders[q].throttled.next = self.injects.val().get_bit(q) && !self.impatient.val().get_bit(q);
            for o in 0..PORTS {
                if self.reachable[q].val().get_bit(o) {
                    self.requests[o].next =
                        self.requests[o].val().replace_bit(q, self.bidders[q].request.val().get_bit(o));
                }
            }
            self.bids.next.urgent = self.bids.val().urgent.replace_bit(q, self.front.val().crowded);
            self.bids.next.adapts = self.bids.val().adapts.replace_bit(q, self.bidders[q].adapts.val());
            self.bids.next.has_followers =
                self.bids.val().has_followers.replace_bit(q, self.front.val().errand.followers.any());
            self.bids.next.reads_on = self.bids.val().reads_on.replace_bit(q, self.front.val().reads_on);
            self.occupied.next = self.occupied.val().replace_bit(q, self.front.val().occupied);

            self.awaited.next = 0.into();
            if self.front.val().occupied {
                self.awaited.next = self.front.val().errand.escape & self.reachable[q].val();
            }
            self.entries.next = self.entries.val() | (self.awaited.val() & !self.without_entry[q].val());
            self.passing.next = self.passing.val() | (self.awaited.val() & self.without_entry[q].val());
        }
        self.bids.next.urgent = self.bids.val().urgent | self.impatient.val();
    }
}

/// Each queue asks for its outputs, and each output grants one queue for the length of a packet.
///
/// Crowded queues go first, which keeps the links behind them moving; so do those that have grown impatient, so that
/// none starves. `granted` is combinational. `select` and `framing` come with the flits, from `t + 1`.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct DeepAllocator {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flow: Signal<In, DeepFlow>,
    pub has_node: Signal<In, bool>,
    pub fronts: [Signal<In, Front>; QUEUES],
    /// The queues whose front packets are leaving for good.
    pub finished: Signal<In, Queues>,
    /// What arrives at each port, for its credits.
    pub returned: [Signal<In, LinkControl>; PORTS],
    /// The links whose rings are draining.
    pub draining: Signal<In, Ports>,
    pub granted: [Signal<Out, Ports>; QUEUES],
    pub select: [Signal<Out, Queues>; PORTS],
    pub framing: [Signal<Out, LinkControl>; PORTS],
    /// The links that the front packet of their own ring's queue waits for.
    pub passing: Signal<Out, Ports>,
    /// The outputs that have no escape credit.
    pub exhausted: Signal<Out, Ports>,
    pub occupied: Signal<Out, bool>,
    bidders: Bidders,
    outputs: Replicas<DeepOutput, PORTS>,
    ageing: Ageing,
    opening: Signal<Local, Opening>,
    open: Signal<Local, Openings>,
    #[default(zero())]
    shut: Constant<Openings>,
    #[default(std::array::from_fn(|output| bit_set(|queue| turns::is_straight(queue, output))))]
    straight: [Constant<Queues>; PORTS],
    #[default(bit_set(|output| output == LOCAL))]
    local: Constant<Ports>,
}

impl Logic for DeepAllocator {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ageing);
        for q in 0..QUEUES {
            self.bidders.fronts[q].next = self.fronts[q].val();
            self.granted[q].next = 0.into();
        }
        self.ageing.reset.next = self.reset.val();
        self.ageing.waiting.next = self.bidders.occupied.val() & !self.finished.val();
        self.bidders.impatient.next = self.ageing.impatient.val();
        self.passing.next = self.bidders.passing.val();
        self.occupied.next = self.bidders.occupied.val().any();

        self.exhausted.next = 0.into();
        self.open.next = self.shut.val();
        for o in 0..PORTS {
            self.outputs[o].clock.next = self.clock.val();
            self.outputs[o].reset.next = self.reset.val();
            self.outputs[o].flow.next = self.flow.val();
            self.outputs[o].is_local.next = self.local.val().get_bit(o);
            self.outputs[o].is_metered.next = self.has_node.val() || !self.local.val().get_bit(o);
            self.outputs[o].straight.next = self.straight[o].val();
            self.outputs[o].returned.next = self.returned[o].val();
            self.outputs[o].requests.next = self.bidders.requests[o].val();
            self.outputs[o].bids.next = self.bidders.bids.val();
            self.outputs[o].entry_waits.next = self.bidders.entries.val().get_bit(o);
            self.outputs[o].ring_drains.next = self.draining.val().get_bit(o);

            for q in 0..QUEUES {
                self.granted[q].next = self.granted[q].val().replace_bit(o, self.outputs[o].grant.val().get_bit(q));
            }
            self.select[o].next = self.outputs[o].select.val();
            self.framing[o].next = self.outputs[o].framing.val();
            self.exhausted.next = self.exhausted.val().replace_bit(o, self.outputs[o].exhausted.val());

            self.opening.next = self.outputs[o].opening.val();
            self.open.next.idle = self.open.val().idle.replace_bit(o, self.opening.val().idle);
            self.open.next.passing = self.open.val().passing.replace_bit(o, self.opening.val().passing);
            self.open.next.entering = self.open.val().entering.replace_bit(o, self.opening.val().entering);
            self.open.next.adaptive = self.open.val().adaptive.replace_bit(o, self.opening.val().adaptive);
            self.open.next.spare_escape = self.open.val().spare_escape.replace_bit(o, self.opening.val().spare_escape);
            self.open.next.spare_adaptive =
                self.open.val().spare_adaptive.replace_bit(o, self.opening.val().spare_adaptive);
            self.open.next.escape_is_emptier =
                self.open.val().escape_is_emptier.replace_bit(o, self.opening.val().escape_is_emptier);
        }
        self.bidders.open.next = self.open.val();
    }
}
