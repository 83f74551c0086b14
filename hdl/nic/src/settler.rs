//! Acts on each frame once the memory has answered its write, and all before it.

use crate::REPLIES;
use crate::depositor::{Deposit, Outcome};
use crate::frame::{Body, Header, Job, Kind, Node};
use crate::host::Troubles;
use crate::ledger::Mark;
use nearbank_kit::prelude::*;

/// A flag for every node. Read latency 2. A read sees a write of two cycles before it. No reset.
#[derive(LogicBlock, Default)]
struct NodeFlags {
    pub clock: Signal<In, Clock>,
    pub node: Signal<In, Node>,
    pub flag: Signal<Out, bool>,
    pub write: Signal<In, bool>,
    pub new_flag: Signal<In, bool>,
    /// Each is one block RAM, with its output register.
    halves: Replicas<BlockMemory<bool, 14>, 2>,
    fetched: Replicas<DFF<bool>, 2>,
    is_upper: Delay<bool, 2>,
    written_node: DFF<Node>,
    written: DFF<bool>,
    writing: DFF<Bits<2>>,
}

impl Logic for NodeFlags {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, is_upper, written_node, written, writing);
        self.is_upper.d.next = self.node.val().get_bit(14);
        self.written_node.d.next = self.node.val();
        self.written.d.next = self.new_flag.val();
        self.writing.d.next = bits::<2>(0).replace_bit(self.node.val().get_bits::<1>(14).index(), self.write.val());
        for i in 0..2 {
            self.halves[i].clock.next = self.clock.val();
            self.halves[i].read_address.next = self.node.val().get_bits::<14>(0);
            self.halves[i].write.next = self.writing.q.val().get_bit(i);
            self.halves[i].write_address.next = self.written_node.q.val().get_bits::<14>(0);
            self.halves[i].write_data.next = self.written.q.val();
            self.fetched[i].clock.next = self.clock.val();
            self.fetched[i].d.next = self.halves[i].read_data.val();
        }
        self.flag.next = self.fetched[0].q.val();
        if self.is_upper.q.val() {
            self.flag.next = self.fetched[1].q.val();
        }
    }
}

/// Queues the one reply that each put and get is owed, tells the ledger of the replies that come, and interrupts.
///
/// It never waits for the network: a reply that finds no room is dropped. That is why gets cannot deadlock a torus.
/// An outcome every three cycles, or four for a chunk after the first.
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
    reply_queue: DeepQueue<Job, 9, { REPLIES - 1 }>,
    /// For each node, whether an earlier chunk of its put was not written.
    spoilt: NodeFlags,
    outcome: DFF<Outcome>,
    write_failed: DFF<bool>,
    /// An outcome's steps. Only a later chunk waits for `spoilt`.
    is_looking: DFF<bool>,
    is_waiting: DFF<bool>,
    is_acting: DFF<bool>,
    is_busy: DFF<bool>,
    reply: DFF<Job>,
    is_replying: DFF<bool>,
    marking: DFF<Mark>,
    found: DFF<Troubles>,
    last_refusal: DFF<Bits<21>>,
    interrupting: DFF<bool>,
    is_idle: Signal<Local, bool>,
    takes: Signal<Local, bool>,
    is_owed: Signal<Local, bool>,
    is_later_chunk: Signal<Local, bool>,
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
        dff_setup!(self, clock, outcome, write_failed, is_looking, is_waiting, is_acting, reply, is_replying);
        dff_setup!(self, clock, marking, found, is_busy, last_refusal, interrupting);
        self.is_idle.next = !self.is_busy.q.val();
        self.responses.ready.next =
            self.is_idle.val() && self.outcomes.valid.val() && self.outcomes.data.val().deposit.is_written;
        self.outcomes.ready.next =
            self.is_idle.val() && (self.responses.valid.val() || !self.outcomes.data.val().deposit.is_written);
        self.takes.next = self.outcomes.valid.val() && self.outcomes.ready.val();
        if self.is_idle.val() {
            self.outcome.d.next = self.outcomes.data.val();
            self.write_failed.d.next = self.outcomes.data.val().deposit.is_written && self.responses.data.val();
        }

        self.deposit.next = self.outcome.q.val().deposit;
        self.header.next = self.deposit.val().word.into();
        self.acts.next = self.is_acting.q.val() && self.deposit.val().is_frame;
        self.is_later_chunk.next = self.deposit.val().is_frame && !self.header.val().first;
        self.is_looking.d.next = self.takes.val();
        self.is_waiting.d.next = self.is_looking.q.val() && self.is_later_chunk.val();
        self.is_acting.d.next = (self.is_looking.q.val() && !self.is_later_chunk.val()) || self.is_waiting.q.val();
        self.is_busy.d.next = self.takes.val() || self.is_looking.q.val() || self.is_waiting.q.val();
        self.is_request.next = self.header.val().kind == Kind::Put || self.header.val().kind == Kind::Get;
        self.has_failed.next = self.header.val().failed
            || self.write_failed.q.val()
            || (self.header.val().kind == Kind::Put && !self.header.val().first && self.spoilt.flag.val());
        self.spoilt.node.next = self.deposit.val().node;
        self.spoilt.write.next = self.acts.val() && self.header.val().kind == Kind::Put;
        self.spoilt.new_flag.next = self.has_failed.val() || self.header.val().refused;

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
        self.is_owed.next = self.acts.val() && self.is_request.val() && self.header.val().last;
        self.is_replying.d.next = self.is_owed.val() && self.reply_queue.room.val();
        self.reply_queue.reset.next = self.reset.val();
        self.reply_queue.push.next = self.is_replying.q.val();
        self.reply_queue.data.next = self.reply.q.val();
        Source::<Job>::link(&mut self.replies, &mut self.reply_queue.head);

        self.marking.d.next.valid = self.acts.val() && !self.is_request.val();
        self.marking.d.next.tag = self.header.val().tag;
        self.marking.d.next.ends = self.header.val().last;
        self.marking.d.next.invalid = false;
        self.marking.d.next.refused = self.header.val().refused;
        self.marking.d.next.failed = self.has_failed.val();
        self.found.d.next = self.no_troubles.val();
        self.found.d.next.refusal = self.is_owed.val() && self.header.val().refused;
        self.found.d.next.reply_dropped = self.is_owed.val() && !self.reply_queue.room.val();
        self.found.d.next.completion_lost =
            self.is_acting.q.val() && self.deposit.val().is_completion && self.write_failed.q.val();
        self.last_refusal.d.next = (bit_cast::<21, 15>(self.deposit.val().node)
            | (bit_cast::<21, 4>(self.header.val().window) << 16))
            .replace_bit(20, self.header.val().kind == Kind::Get);
        self.interrupting.d.next = self.is_acting.q.val() && self.deposit.val().interrupts;
        if self.reset.val() {
            self.is_looking.d.next = false;
            self.is_waiting.d.next = false;
            self.is_busy.d.next = false;
            self.is_acting.d.next = false;
            self.is_replying.d.next = false;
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
