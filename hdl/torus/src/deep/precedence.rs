//! Shares an output among the queues, within a cycle.

use super::{QUEUES, Queues};
use nearbank_kit::prelude::*;

/// Grants the request that was served longest ago: of the urgent ones, if there are any. Combinational.
///
/// Reset restores the order, in which the highest requester is first.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Precedence {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub requests: Signal<In, Queues>,
    pub urgent: Signal<In, Queues>,
    /// One-hot or zero.
    pub grant: Signal<Out, Queues>,
    /// For each requester, the lower ones that go before it.
    ahead: Replicas<DFF<Queues>, QUEUES>,
    rivals: Signal<Local, Queues>,
    beaten_from_below: Signal<Local, Queues>,
    beaten_from_above: Signal<Local, Queues>,
    kept: Signal<Local, Queues>,
    #[default(std::array::from_fn(|requester| bit_set(|other| other < requester)))]
    lower: [Constant<Queues>; QUEUES],
}

impl Logic for Precedence {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.rivals.next = self.requests.val();
        if (self.requests.val() & self.urgent.val()).any() {
            self.rivals.next = self.requests.val() & self.urgent.val();
        }
        self.beaten_from_below.next = 0.into();
        self.beaten_from_above.next = 0.into();
        for i in 0..QUEUES {
            self.beaten_from_below.next = self
                .beaten_from_below
                .val()
                .replace_bit(i, (self.rivals.val() & self.ahead[i].q.val() & self.lower[i].val()).any());
            if self.rivals.val().get_bit(i) {
                self.beaten_from_above.next =
                    self.beaten_from_above.val() | (!self.ahead[i].q.val() & self.lower[i].val());
            }
        }
        self.grant.next = self.rivals.val() & !self.beaten_from_below.val() & !self.beaten_from_above.val();

        self.kept.next = !self.grant.val();
        if self.reset.val() {
            self.kept.next = 0.into();
        }
        for i in 0..QUEUES {
            self.ahead[i].clock.next = self.clock.val();
            self.ahead[i].d.next = self.ahead[i].q.val() & self.kept.val() & self.lower[i].val();
            if self.grant.val().get_bit(i) {
                self.ahead[i].d.next = self.kept.val() & self.lower[i].val();
            }
        }
    }
}
