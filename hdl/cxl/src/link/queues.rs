//! A plane's queues at the two ends of a link, and the credits between them.

use super::flit::PlaneCredits;
use crate::Beat;
use crate::message::DataTest;
use crate::queue::{ADDRESS_BITS, MessageQueue};
use nearbank_kit::prelude::*;
use nearbank_kit::stream::Backlog;

/// Each class has this many credits, of one message each.
const CREDITS: usize = 80;
/// The receiver has room for one beat for each credit of the class without data, and two for the other's.
pub(crate) const BACKLOG_ADDRESS_BITS: usize = (3 * CREDITS).ilog2() as usize + 1;

record! {
    /// A flag for each of a plane's two classes.
    pub(super) struct Classes {
        plain: bool,
        data: bool,
    }
}

record! {
    /// The front of a [`SendQueue`], from two cycles after a message is taken. The flags are registers.
    pub(super) struct Departure {
        beat: Beat,
        /// It is the message's first beat.
        first: bool,
        /// Its word is data.
        with_data: bool,
    }
}

record! {
    struct Kind {
        with_data: bool,
        two_beats: bool,
    }
}

/// Counts the credits of one class. A spent one shows in the next cycle, and a returned one in two.
#[derive(LogicBlock, SmartDefault)]
struct Purse {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub spend: Signal<In, bool>,
    pub returned: Signal<In, Bits<8>>,
    pub available: Signal<Out, bool>,
    /// Negated, so that one carry chain takes both changes.
    refund: ControlDelay<Bits<8>, 1>,
    spent: DFF<Bits<8>>,
    #[default(constant(CREDITS))]
    limit: Constant<Bits<8>>,
}

impl Logic for Purse {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, refund, spent);
        self.refund.reset.next = self.reset.val();
        self.refund.d.next = 0 - self.returned.val();
        self.spent.d.next = self.spent.q.val() + self.refund.q.val() + self.spend.val();
        if self.reset.val() {
            self.spent.d.next = 0.into();
        }
        // No count below the limit has all of its bits.
        self.available.next = (self.spent.q.val() & self.limit.val()) != self.limit.val();
    }
}

/// Holds messages until their class has a credit.
///
/// `offer` names the class of the oldest message, if it may go. In the cycle after `take`, `offer` means nothing;
/// in the next, the message begins in `departure`. Each message's [`Kind`] waits in a narrow queue of its own, so
/// that choosing one never touches the wide queue.
#[derive(LogicBlock, Default)]
pub(super) struct SendQueue {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inlet: Sink<Beat>,
    pub spacious: Signal<Out, bool>,
    pub returned: Signal<In, PlaneCredits>,
    pub offer: Signal<Out, Classes>,
    pub take: Signal<In, Classes>,
    pub departure: Signal<Out, Departure>,
    beats: MessageQueue,
    kinds: Queue<Kind, ADDRESS_BITS, 1>,
    arriving: DataTest,
    mid_message: DFF<bool>,
    plain_credits: Purse,
    data_credits: Purse,
    taken: ControlDelay<Classes, 1>,
    second_due: DFF<bool>,
    /// A first beat leaves; any beat does; a word of data does.
    beginning: DFF<bool>,
    leaving: DFF<bool>,
    giving: DFF<bool>,
    arrives: Signal<Local, bool>,
    oldest: Signal<Local, Kind>,
    was_taken: Signal<Local, bool>,
}

impl Logic for SendQueue {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, beats, kinds, plain_credits, data_credits, taken, second_due, beginning, leaving, giving);
        dff_setup!(self, clock, mid_message);
        self.beats.reset.next = self.reset.val();
        Sink::<Beat>::link(&mut self.inlet, &mut self.beats.inlet);
        self.spacious.next = self.beats.spacious.val();
        self.arrives.next = self.inlet.valid.val() && self.beats.inlet.ready.val();
        if self.arrives.val() {
            self.mid_message.d.next = self.inlet.data.val().header.more;
        }
        self.arriving.class.next = self.inlet.data.val().header.class;
        self.kinds.reset.next = self.reset.val();
        self.kinds.push.next = self.arrives.val() && !self.inlet.data.val().header.more;
        self.kinds.data.next.with_data = self.arriving.holds.val();
        self.kinds.data.next.two_beats = self.mid_message.q.val();

        self.plain_credits.reset.next = self.reset.val();
        self.plain_credits.spend.next = self.taken.q.val().plain;
        self.plain_credits.returned.next = self.returned.val().get_bits::<8>(0);
        self.data_credits.reset.next = self.reset.val();
        self.data_credits.spend.next = self.taken.q.val().data;
        self.data_credits.returned.next = self.returned.val().get_bits::<8>(8);
        self.oldest.next = self.kinds.head.data.val();
        self.offer.next.plain =
            self.kinds.head.valid.val() && !self.oldest.val().with_data && self.plain_credits.available.val();
        self.offer.next.data =
            self.kinds.head.valid.val() && self.oldest.val().with_data && self.data_credits.available.val();

        self.taken.reset.next = self.reset.val();
        self.taken.d.next = self.take.val();
        self.was_taken.next = self.taken.q.val().plain || self.taken.q.val().data;
        self.second_due.d.next = self.taken.q.val().data && self.oldest.val().two_beats;
        self.beginning.d.next = self.was_taken.val();
        self.leaving.d.next = self.was_taken.val() || self.second_due.q.val();
        self.giving.d.next = self.taken.q.val().data || self.second_due.q.val();
        if self.reset.val() {
            self.mid_message.d.next = false;
        }
        self.kinds.head.ready.next = self.was_taken.val();
        self.beats.outlet.ready.next = self.leaving.q.val();
        self.departure.next.beat = self.beats.outlet.data.val();
        self.departure.next.first = self.beginning.q.val();
        self.departure.next.with_data = self.giving.q.val();
    }
}

/// Has room for every message that its plane has credits for, and frees a credit as each one leaves.
///
/// The beats wait in block RAM, which is read without stalls into a short queue. Latency 5 from a message's
/// last beat.
#[derive(LogicBlock, Default)]
pub(super) struct ReceiveQueue {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub beat: Signal<In, Beat>,
    pub outlet: Source<Beat>,
    pub freed: Signal<Out, PlaneCredits>,
    backlog: Backlog<Beat, BACKLOG_ADDRESS_BITS>,
    front: MessageQueue,
    leaving: DataTest,
    credit: DFF<PlaneCredits>,
}

impl Logic for ReceiveQueue {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, backlog, front, credit);
        self.backlog.reset.next = self.reset.val();
        self.backlog.push.next = self.push.val();
        self.backlog.data.next = self.beat.val();
        self.backlog.may_read.next = self.front.spacious.val();
        self.front.reset.next = self.reset.val();
        self.front.inlet.valid.next = self.backlog.valid.val();
        self.front.inlet.data.next = self.backlog.word.val();
        Source::<Beat>::link(&mut self.outlet, &mut self.front.outlet);

        self.leaving.class.next = self.front.outlet.data.val().header.class;
        self.credit.d.next = 0.into();
        if self.front.outlet.valid.val() && self.outlet.ready.val() && !self.front.outlet.data.val().header.more {
            self.credit.d.next = 0x001.into();
            if self.leaving.holds.val() {
                self.credit.d.next = 0x100.into();
            }
        }
        if self.reset.val() {
            self.credit.d.next = 0.into();
        }
        self.freed.next = self.credit.q.val();
    }
}
