//! Acts on each frame once the memory has answered its write, and all before it.

use crate::REPLIES;
use crate::depositor::{Deposit, Outcome};
use crate::frame::{Body, Header, Job, Kind};
use crate::host::Troubles;
use crate::ledger::Mark;
use nearbank_kit::prelude::*;

/// Queues the one reply that each put and get is owed, tells the ledger of the replies that come, and interrupts.
///
/// It never waits for the network: a reply that finds no room is dropped. That is why gets cannot deadlock a torus.
/// An outcome every three cycles.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Settler {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub outcomes: Sink<Outcome>,
    /// Whether each write failed.
    pub responses: Sink<bool>,
    pub replies: Source<Job>,
    pub mark: Signal<Out, Mark>,
    pub troubles: Signal<Out, Troubles>,
    pub refused: Signal<Out, Bits<21>>,
    /// A completion that asked for it is in the memory.
    pub interrupt: Signal<Out, bool>,
    reply_queue: SkidQueue<Job, 9, { REPLIES - 1 }>,
    /// For each node, whether an earlier chunk of its put was not written.
    spoilt: BlockMemory<bool, 15>,
    outcome: DFF<Outcome>,
    write_failed: DFF<bool>,
    is_looking: DFF<bool>,
    is_acting: DFF<bool>,
    reply: DFF<Job>,
    is_owed: DFF<bool>,
    marking: DFF<Mark>,
    found: DFF<Troubles>,
    last_refusal: DFF<Bits<21>>,
    interrupting: DFF<bool>,
    is_idle: Signal<Local, bool>,
    deposit: Signal<Local, Deposit>,
    header: Signal<Local, Header>,
    answer: Signal<Local, Header>,
    acts: Signal<Local, bool>,
    is_request: Signal<Local, bool>,
    has_failed: Signal<Local, bool>,
    #[default(zero())]
    no_troubles: Constant<Troubles>,
}

impl Logic for Settler {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, reply_queue, spoilt);
        dff_setup!(self, clock, outcome, write_failed, is_looking, is_acting, reply, is_owed, marking, found);
        dff_setup!(self, clock, last_refusal, interrupting);
        self.is_idle.next = !self.is_looking.q.val() && !self.is_acting.q.val();
        self.responses.ready.next =
            self.is_idle.val() && self.outcomes.valid.val() && self.outcomes.data.val().deposit.is_written;
        self.outcomes.ready.next =
            self.is_idle.val() && (self.responses.valid.val() || !self.outcomes.data.val().deposit.is_written);
        self.is_looking.d.next = self.outcomes.valid.val() && self.outcomes.ready.val();
        self.is_acting.d.next = self.is_looking.q.val();
        if self.is_idle.val() {
            self.outcome.d.next = self.outcomes.data.val();
            self.write_failed.d.next = self.outcomes.data.val().deposit.is_written && self.responses.data.val();
        }

        self.deposit.next = self.outcome.q.val().deposit;
        self.header.next = self.deposit.val().word.into();
        self.acts.next = self.is_acting.q.val() && self.deposit.val().is_frame;
        self.is_request.next = self.header.val().kind == Kind::Put || self.header.val().kind == Kind::Get;
        self.has_failed.next = self.header.val().failed
            || self.write_failed.q.val()
            || (self.header.val().kind == Kind::Put && !self.header.val().first && self.spoilt.read_data.val());
        self.spoilt.read_address.next = self.deposit.val().node;
        self.spoilt.write.next = self.acts.val() && self.header.val().kind == Kind::Put;
        self.spoilt.write_address.next = self.deposit.val().node;
        self.spoilt.write_data.next = self.has_failed.val() || self.header.val().refused;

        self.answer.next = self.header.val();
        self.answer.next.kind = Kind::Ack;
        self.answer.next.failed = self.has_failed.val() && !self.header.val().refused;
        self.reply.d.next.body = Body::Nothing;
        if self.header.val().kind == Kind::Get && !self.header.val().refused {
            // The length is the one that was checked, whatever the second word says.
            self.answer.next = self.outcome.q.val().last_word.into();
            self.answer.next.kind = Kind::Data;
            self.answer.next.words = self.header.val().words;
            self.reply.d.next.body = Body::Memory;
        }
        self.reply.d.next.node = self.deposit.val().node;
        self.reply.d.next.header = self.answer.val();
        self.reply.d.next.address = self.deposit.val().address;
        self.is_owed.d.next = self.acts.val() && self.is_request.val() && self.header.val().last;
        self.reply_queue.reset.next = self.reset.val();
        self.reply_queue.push.next = self.is_owed.q.val() && self.reply_queue.room.val();
        self.reply_queue.data.next = self.reply.q.val();
        Source::<Job>::link(&mut self.replies, &mut self.reply_queue.head);

        self.marking.d.next.valid = self.acts.val() && !self.is_request.val();
        self.marking.d.next.tag = self.header.val().tag;
        self.marking.d.next.ends = self.header.val().last;
        self.marking.d.next.invalid = false;
        self.marking.d.next.refused = self.header.val().refused;
        self.marking.d.next.failed = self.has_failed.val();
        self.found.d.next = self.no_troubles.val();
        self.found.d.next.refusal =
            self.acts.val() && self.is_request.val() && self.header.val().last && self.header.val().refused;
        self.found.d.next.reply_dropped = self.is_owed.q.val() && !self.reply_queue.room.val();
        self.found.d.next.completion_lost =
            self.is_acting.q.val() && self.deposit.val().is_completion && self.write_failed.q.val();
        self.last_refusal.d.next = (bit_cast::<21, 15>(self.deposit.val().node)
            | (bit_cast::<21, 4>(self.header.val().window) << 16))
            .replace_bit(20, self.header.val().kind == Kind::Get);
        self.interrupting.d.next = self.is_acting.q.val() && self.deposit.val().interrupts;
        if self.reset.val() {
            self.is_looking.d.next = false;
            self.is_acting.d.next = false;
            self.is_owed.d.next = false;
            self.marking.d.next.valid = false;
            self.found.d.next = self.no_troubles.val();
            self.interrupting.d.next = false;
        }
        self.mark.next = self.marking.q.val();
        self.troubles.next = self.found.q.val();
        self.refused.next = self.last_refusal.q.val();
        self.interrupt.next = self.interrupting.q.val();
    }
}
