//! Reads the host's memory, and sends frames.

use crate::chunker::Chunk;
use crate::fetcher::{Burst, ReadBeat};
use crate::frame::{Body, Header, Job, Node};
use nearbank_kit::prelude::*;

record! {
    /// A burst on the read address channel.
    pub(crate) struct Request {
        read: Burst,
        is_descriptors: bool,
    }
}

record! {
    /// A beat of a frame.
    pub(crate) struct Beat {
        data: Bits<64>,
        last: bool,
        node: Node,
    }
}

record! {
    /// A word of a chunk.
    struct Stored {
        data: Bits<64>,
        last: bool,
    }
}

/// Serves the host's chunks, the replies' chunks and the reads of descriptors in turn.
///
/// A chunk is read only when there is room for it, so the memory's data never waits for the network. It is stored whole,
/// so that its header can tell whether it was read. A frame of `n` words then leaves in `n + 1` cycles.
#[derive(LogicBlock, Default)]
pub(crate) struct Sender {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub own: Sink<Chunk>,
    pub replies: Sink<Chunk>,
    pub descriptors: Sink<Burst>,
    pub requests: Source<Request>,
    /// Those of the chunks.
    pub beat: Signal<In, ReadBeat>,
    pub frames: Source<Beat>,
    /// It holds 27 at most, and the next queue has room for all their words.
    orders: SkidQueue<Job, 5, 22>,
    words: DeepQueue<Stored, 9, 1>,
    /// As slow as `words`, so that a chunk is all there when its entry is.
    failures: DeepQueue<bool, 5, 1>,
    slice: Skid<Beat>,
    turn: DFF<Bits<3>>,
    order: DFF<Job>,
    is_ordered: DFF<bool>,
    request: DFF<Request>,
    requesting: DFF<bool>,
    has_failed: DFF<bool>,
    within_frame: DFF<bool>,
    may_order: Signal<Local, bool>,
    chunk: Signal<Local, Chunk>,
    has_chunk: Signal<Local, bool>,
    read: Signal<Local, Burst>,
    is_in_memory: Signal<Local, bool>,
    header: Signal<Local, Header>,
    offers: Signal<Local, bool>,
    is_last: Signal<Local, bool>,
}

impl Logic for Sender {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, orders, words, failures, slice);
        dff_setup!(self, clock, turn, order, is_ordered, request, requesting, has_failed, within_frame);

        // Order.
        self.may_order.next = !self.requesting.q.val() && self.orders.room.val();
        self.own.ready.next = self.turn.q.val().get_bit(0) && self.may_order.val();
        self.replies.ready.next = self.turn.q.val().get_bit(1) && self.may_order.val();
        self.descriptors.ready.next = self.turn.q.val().get_bit(2) && self.may_order.val();
        self.chunk.next = self.own.data.val();
        self.has_chunk.next = self.turn.q.val().get_bit(0) && self.own.valid.val();
        if self.turn.q.val().get_bit(1) {
            self.chunk.next = self.replies.data.val();
            self.has_chunk.next = self.replies.valid.val();
        }
        self.read.next.address = self.chunk.val().job.address;
        self.read.next.len = self.chunk.val().len;
        if self.turn.q.val().get_bit(2) {
            self.read.next = self.descriptors.data.val();
        }
        self.order.d.next = self.chunk.val().job;
        self.is_ordered.d.next = self.has_chunk.val() && self.may_order.val();
        if self.requesting.q.val() {
            self.requesting.d.next = !self.requests.ready.val();
        } else {
            self.request.d.next.read = self.read.val();
            self.request.d.next.is_descriptors = self.turn.q.val().get_bit(2);
            if self.orders.room.val() {
                self.turn.d.next = (self.turn.q.val() << 1) | (self.turn.q.val() >> 2);
                self.requesting.d.next = (self.has_chunk.val() && self.chunk.val().job.body == Body::Memory)
                    || (self.turn.q.val().get_bit(2) && self.descriptors.valid.val());
            }
        }
        self.requests.valid.next = self.requesting.q.val();
        self.requests.data.next = self.request.q.val();
        self.orders.reset.next = self.reset.val();
        self.orders.push.next = self.is_ordered.q.val();
        self.orders.data.next = self.order.q.val();

        // Store.
        if self.beat.val().valid {
            self.has_failed.d.next = (self.has_failed.q.val() || self.beat.val().failed) && !self.beat.val().last;
        }
        self.words.reset.next = self.reset.val();
        self.words.push.next = self.beat.val().valid;
        self.words.data.next.data = self.beat.val().data;
        self.words.data.next.last = self.beat.val().last;
        self.failures.reset.next = self.reset.val();
        self.failures.push.next = self.beat.val().valid && self.beat.val().last;
        self.failures.data.next = self.has_failed.q.val() || self.beat.val().failed;

        // Send.
        self.is_in_memory.next = self.orders.head.data.val().body == Body::Memory;
        self.header.next = self.orders.head.data.val().header;
        if self.is_in_memory.val() {
            self.header.next.failed = self.failures.head.data.val();
        }
        self.offers.next = self.orders.head.valid.val() && (!self.is_in_memory.val() || self.failures.head.valid.val());
        self.is_last.next = self.orders.head.data.val().body == Body::Nothing;
        self.slice.inlet.data.next.data = self.header.val().into();
        if self.within_frame.q.val() {
            self.offers.next = true;
            self.is_last.next = !self.is_in_memory.val() || self.words.head.data.val().last;
            self.slice.inlet.data.next.data = self.orders.head.data.val().address;
            if self.is_in_memory.val() {
                self.slice.inlet.data.next.data = self.words.head.data.val().data;
            }
        }
        self.slice.reset.next = self.reset.val();
        self.slice.inlet.valid.next = self.offers.val();
        self.slice.inlet.data.next.last = self.is_last.val();
        self.slice.inlet.data.next.node = self.orders.head.data.val().node;
        Source::<Beat>::link(&mut self.frames, &mut self.slice.outlet);
        if self.offers.val() && self.slice.inlet.ready.val() {
            self.within_frame.d.next = !self.is_last.val();
        }
        self.orders.head.ready.next = self.slice.inlet.ready.val() && self.is_last.val();
        self.words.head.ready.next =
            self.slice.inlet.ready.val() && self.within_frame.q.val() && self.is_in_memory.val();
        self.failures.head.ready.next = self.slice.inlet.ready.val()
            && !self.within_frame.q.val()
            && self.orders.head.valid.val()
            && self.is_in_memory.val();

        if self.reset.val() {
            self.turn.d.next = 1.into();
            self.is_ordered.d.next = false;
            self.requesting.d.next = false;
            self.has_failed.d.next = false;
            self.within_frame.d.next = false;
        }
    }
}
