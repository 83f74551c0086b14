//! A plane's queues at the two ends of a link, and the credits between them.

use super::flit::PlaneCredits;
use crate::cxl::queue::{MessageQueue, ShortQueue};
use crate::cxl::{Beat, Class};
use crate::prelude::*;

/// Each class has `2^CREDIT_BITS` credits, of one message each.
const CREDIT_BITS: usize = 6;

record! {
    /// The front of a [`SendQueue`].
    pub(super) struct Offer {
        beat: Beat,
        /// There is a message, and a credit for it.
        valid: bool,
        with_data: bool,
    }
}

/// Holds messages until their class has a credit. After `take`, a second word is in `offer` for one cycle.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct SendQueue {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inlet: Sink<Beat>,
    pub spacious: Signal<Out, bool>,
    pub returned: Signal<In, PlaneCredits>,
    pub offer: Signal<Out, Offer>,
    pub take: Signal<In, bool>,
    queue: ShortQueue,
    spent: DFF<PlaneCredits>,
    second_due: DFF<bool>,
    front: Signal<Local, Beat>,
    price: Signal<Local, PlaneCredits>,
    #[default(constant(0x101 << CREDIT_BITS))]
    all_spent: Constant<PlaneCredits>,
}

impl Logic for SendQueue {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue, spent, second_due);
        self.queue.reset.next = self.reset.val();
        Sink::<Beat>::link(&mut self.inlet, &mut self.queue.inlet);
        self.spacious.next = self.queue.spacious.val();

        self.front.next = self.queue.outlet.data.val();
        self.offer.next.beat = self.front.val();
        self.offer.next.with_data = false;
        self.offer.next.valid =
            self.queue.outlet.valid.val() && !(self.spent.q.val() & self.all_spent.val()).get_bits::<8>(0).any();
        self.price.next = 0x001.into();
        if self.front.val().header.class == Class::RwD || self.front.val().header.class == Class::Drs {
            self.offer.next.with_data = true;
            self.offer.next.valid =
                self.queue.outlet.valid.val() && !(self.spent.q.val() & self.all_spent.val()).get_bits::<8>(8).any();
            self.price.next = 0x100.into();
        }

        self.queue.outlet.ready.next = self.take.val() || self.second_due.q.val();
        self.second_due.d.next = self.take.val() && self.front.val().header.more && !self.reset.val();
        self.spent.d.next = self.spent.q.val() - self.returned.val();
        if self.take.val() {
            self.spent.d.next = self.spent.q.val() - self.returned.val() + self.price.val();
        }
        if self.reset.val() {
            self.spent.d.next = 0.into();
        }
    }
}

/// Has room for every message that its plane has credits for, and frees a credit as each one leaves.
#[derive(LogicBlock, Default)]
pub(super) struct ReceiveQueue {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// Appended unless its class is `Idle`.
    pub beat: Signal<In, Beat>,
    pub outlet: Source<Beat>,
    pub freed: Signal<Out, PlaneCredits>,
    queue: MessageQueue<{ CREDIT_BITS + 2 }>,
    credit: DFF<PlaneCredits>,
    front: Signal<Local, Beat>,
}

impl Logic for ReceiveQueue {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue, credit);
        self.queue.reset.next = self.reset.val();
        self.queue.inlet.valid.next = self.beat.val().header.class != Class::Idle;
        self.queue.inlet.data.next = self.beat.val();
        Source::<Beat>::link(&mut self.outlet, &mut self.queue.outlet);

        self.front.next = self.queue.outlet.data.val();
        self.credit.d.next = 0x001.into();
        if self.front.val().header.class == Class::RwD || self.front.val().header.class == Class::Drs {
            self.credit.d.next = 0x100.into();
        }
        if !self.queue.outlet.valid.val()
            || !self.outlet.ready.val()
            || self.front.val().header.more
            || self.reset.val()
        {
            self.credit.d.next = 0.into();
        }
        self.freed.next = self.credit.q.val();
    }
}
