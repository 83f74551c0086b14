//! One output: who may ask for it, who has it, and the flits' way to it.

use super::precedence::Precedence;
use super::{DeepFlow, Flits, QUEUES, Queues};
use crate::bubble::BubbleRule;
use crate::starvation::StarvationGuard;
use crate::{LinkControl, Outlet};
use nearbank_kit::prelude::*;

record! {
    /// Who may ask for an output in this cycle.
    pub(super) struct Opening {
        /// No packet has it. The rest tells of the room downstream.
        idle: bool,
        /// On the escape channel, for a packet in its ring; or at the local port, for any.
        passing: bool,
        /// On the escape channel, for a packet from another ring or channel.
        entering: bool,
        adaptive: bool,
        /// Each channel has the reserve.
        spare_escape: bool,
        spare_adaptive: bool,
        escape_is_emptier: bool,
    }
}

record! {
    /// What outputs need to know of every queue: a bit for each.
    pub(super) struct Bids {
        urgent: Queues,
        /// Its request is for the adaptive channel.
        adapts: Queues,
        /// Its front packet has more than a head.
        has_followers: Queues,
        /// It will read a follower in the next cycle too.
        reads_on: Queues,
    }
}

/// Counts the free flits of a queue at the far end of a link. A credit stands for `worth` of them.
///
/// Latency 1. Reset loads `capacity`.
#[derive(LogicBlock, Default)]
pub(super) struct FlitCredits {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub capacity: Signal<In, Flits>,
    pub worth: Signal<In, Flits>,
    pub take: Signal<In, bool>,
    pub give: Signal<In, bool>,
    pub room: Signal<Out, Flits>,
    free: DFF<Flits>,
}

impl Logic for FlitCredits {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, free);
        if self.reset.val() {
            self.free.d.next = self.capacity.val();
        } else if self.take.val() && !self.give.val() {
            self.free.d.next = self.free.q.val() - self.worth.val();
        } else if self.give.val() && !self.take.val() {
            self.free.d.next = self.free.q.val() + self.worth.val();
        }
        self.room.next = self.free.q.val();
    }
}

/// Grants one output to a packet at a time, and keeps its credits.
///
/// An escape packet is charged as the longest, which keeps a ring's bubble whole. The adaptive channel has no bubble,
/// so it is charged by the flit. `grant` is combinational; `select` and `framing` come with the flits, from `t + 1`.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct DeepOutput {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flow: Signal<In, DeepFlow>,
    pub is_local: Signal<In, bool>,
    /// The far end returns credits. Otherwise it takes all that comes.
    pub is_metered: Signal<In, bool>,
    /// The queue that is in this output's ring.
    pub straight: Signal<In, Queues>,
    /// The credits that return from downstream.
    pub returned: Signal<In, LinkControl>,
    pub requests: Signal<In, Queues>,
    pub bids: Signal<In, Bids>,
    /// A packet waits to enter the ring.
    pub entry_waits: Signal<In, bool>,
    pub ring_drains: Signal<In, bool>,
    pub opening: Signal<Out, Opening>,
    pub grant: Signal<Out, Queues>,
    pub select: Signal<Out, Queues>,
    /// `valid`, `head` and `adaptive`; the rest is zero.
    pub framing: Signal<Out, LinkControl>,
    /// The escape channel has no credit.
    pub exhausted: Signal<Out, bool>,
    arbiter: Precedence,
    escape_credits: FlitCredits,
    adaptive_credits: FlitCredits,
    rule: BubbleRule,
    guard: StarvationGuard,
    selected: DFF<Queues>,
    /// The selected queue is reading a follower.
    busy: DFF<bool>,
    frame: DFF<LinkControl>,
    granted: Signal<Local, bool>,
    adapts: Signal<Local, bool>,
    #[default(constant(1))]
    one_flit: Constant<Flits>,
}

impl Logic for DeepOutput {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, arbiter, escape_credits, adaptive_credits, guard, selected, busy);
        dff_setup!(self, clock, frame);

        // Who may ask.
        self.exhausted.next = self.escape_credits.room.val() < self.flow.val().longest;
        self.rule.room.next = bits::<4>(0)
            .replace_bit(0, !self.exhausted.val())
            .replace_bit(1, self.escape_credits.room.val() >= (self.flow.val().longest << 1));
        self.rule.hold.next = self.guard.hold.val();
        self.rule.disabled.next = self.flow.val().without_bubble;
        self.opening.next.idle = !self.busy.q.val() && !self.reset.val();
        self.opening.next.passing = self.rule.may_pass.val();
        self.opening.next.entering = self.rule.may_enter.val();
        self.opening.next.adaptive =
            !self.is_local.val() && self.adaptive_credits.room.val() >= self.flow.val().longest;
        self.opening.next.spare_escape =
            self.is_local.val() || self.escape_credits.room.val() >= self.flow.val().reserve;
        self.opening.next.spare_adaptive = self.adaptive_credits.room.val() >= self.flow.val().reserve;
        self.opening.next.escape_is_emptier = self.escape_credits.room.val() > self.adaptive_credits.room.val();

        // Who has it.
        self.arbiter.reset.next = self.reset.val();
        self.arbiter.requests.next = self.requests.val();
        self.arbiter.urgent.next = self.bids.val().urgent;
        self.grant.next = self.arbiter.grant.val();
        self.granted.next = self.requests.val().any();
        self.selected.d.next = self.grant.val();
        self.busy.d.next = (self.grant.val() & self.bids.val().has_followers).any();
        self.adapts.next = (self.grant.val() & self.bids.val().adapts).any();
        if self.busy.q.val() && !self.reset.val() {
            self.selected.d.next = self.selected.q.val();
            self.busy.d.next = (self.selected.q.val() & self.bids.val().reads_on).any();
            self.adapts.next = self.frame.q.val().adaptive;
        }
        self.frame.d.next.valid = self.granted.val() || (self.busy.q.val() && !self.reset.val());
        self.frame.d.next.head = self.granted.val();
        self.frame.d.next.adaptive = self.adapts.val();
        self.select.next = self.selected.q.val();
        self.framing.next = self.frame.q.val();

        // What it costs.
        self.escape_credits.reset.next = self.reset.val() || !self.is_metered.val();
        self.escape_credits.capacity.next = self.flow.val().buffer;
        if self.is_local.val() {
            self.escape_credits.capacity.next = self.flow.val().node_buffer;
        }
        self.escape_credits.worth.next = self.flow.val().longest;
        self.escape_credits.take.next = self.granted.val() && !self.adapts.val();
        self.escape_credits.give.next = self.returned.val().escape_credit;
        self.adaptive_credits.reset.next = self.reset.val();
        self.adaptive_credits.capacity.next = self.flow.val().buffer;
        self.adaptive_credits.worth.next = self.one_flit.val();
        self.adaptive_credits.take.next = self.adapts.val();
        self.adaptive_credits.give.next = self.returned.val().adaptive_credit;

        self.guard.reset.next = self.reset.val();
        self.guard.waiting.next = self.entry_waits.val();
        self.guard.taken.next = self.granted.val() && !self.adapts.val();
        self.guard.passed.next = (self.grant.val() & self.straight.val()).any();
        self.guard.draining.next = self.ring_drains.val();
    }
}

/// Drives a link with the flit of the selected queue, or zeros. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct DeepColumn<const W: usize> {
    pub clock: Signal<In, Clock>,
    /// The queues that are joined to this output.
    pub contenders: Signal<In, Queues>,
    /// One-hot or zero.
    pub select: Signal<In, Queues>,
    pub flits: [Signal<In, Bits<W>>; QUEUES],
    /// Comes with `select`, and leaves with the flit.
    pub framing: Signal<In, LinkControl>,
    /// This port's queues return them.
    pub escape_credit: Signal<In, bool>,
    pub adaptive_credit: Signal<In, bool>,
    /// Passes straight through.
    pub survey: Signal<In, Bits<2>>,
    pub link: Outlet<W>,
    data: DFF<Bits<W>>,
    control: DFF<LinkControl>,
    picked: Signal<Local, Bits<W>>,
    any: Signal<Local, Bits<W>>,
}

impl<const W: usize> Logic for DeepColumn<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, data, control);
        self.any.next = 0.into();
        for q in 0..QUEUES {
            self.picked.next = 0.into();
            if self.contenders.val().get_bit(q) && self.select.val().get_bit(q) {
                self.picked.next = self.flits[q].val();
            }
            self.any.next = self.any.val() | self.picked.val();
        }
        self.data.d.next = self.any.val();
        self.control.d.next = self.framing.val();
        self.control.d.next.escape_credit = self.escape_credit.val();
        self.control.d.next.adaptive_credit = self.adaptive_credit.val();
        self.link.data.next = self.data.q.val();
        self.link.control.next = self.control.q.val();
        self.link.control.next.survey = self.survey.val();
    }
}
