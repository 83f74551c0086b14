//! Cuts a job into frames.

use crate::frame::{Body, Header, Job};
use nearbank_kit::prelude::*;

record! {
    /// A job of one frame.
    pub(crate) struct Chunk {
        job: Job,
        /// If its body is in memory, its words, less one.
        len: Bits<4>,
    }
}

choice! {
    /// How far a chunk has come.
    enum Cut {
        Idle,
        Measuring,
        Sizing,
        Offering,
    }
}

/// A chunk has up to sixteen words, and crosses a 4 KB boundary on neither node. Latency 1 for a job with no words in
/// memory, and otherwise 3; a chunk every three cycles.
#[derive(LogicBlock, Default)]
pub(crate) struct Chunker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub jobs: Sink<Job>,
    pub chunks: Source<Chunk>,
    cut: DFF<Cut>,
    job: DFF<Job>,
    header: DFF<Header>,
    /// The address in words, with its carry.
    low: DFF<Bits<30>>,
    high: DFF<Bits<32>>,
    /// The most words that the chunk may have, less one.
    most: DFF<Bits<4>>,
    is_nearly_done: DFF<bool>,
    rest: DFF<Bits<4>>,
    len: DFF<Bits<4>>,
    words: DFF<Bits<5>>,
    /// The chunk's place among sixteen words, on this node and on the other.
    here: Signal<Local, Bits<4>>,
    there: Signal<Local, Bits<4>>,
    page_ends_there: Signal<Local, bool>,
    frame: Signal<Local, Job>,
}

impl Logic for Chunker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, cut, job, header, low, high, most, is_nearly_done, rest, len, words);
        self.here.next = self.low.q.val().get_bits::<4>(0);
        self.there.next = self.header.q.val().offset.get_bits::<4>(0);
        self.page_ends_there.next = self.header.q.val().offset.get_bits::<5>(4).all();
        self.most.d.next = 15.into();
        if self.low.q.val().get_bits::<5>(4).all()
            && (!self.page_ends_there.val() || self.there.val() < self.here.val())
        {
            self.most.d.next = !self.here.val();
        } else if self.page_ends_there.val() {
            self.most.d.next = !self.there.val();
        }
        self.is_nearly_done.d.next = self.header.q.val().words <= 16;
        self.rest.d.next = self.header.q.val().words.get_bits::<4>(0) - 1;

        match self.cut.q.val() {
            Cut::Idle => {
                self.job.d.next = self.jobs.data.val();
                self.header.d.next = self.jobs.data.val().header;
                self.header.d.next.first = true;
                self.header.d.next.last = true;
                self.low.d.next = bit_cast::<30, 29>(self.jobs.data.val().address.get_bits::<29>(3));
                self.high.d.next = self.jobs.data.val().address.get_bits::<32>(32);
                if self.jobs.valid.val() && self.jobs.data.val().body == Body::Memory {
                    self.cut.d.next = Cut::Measuring;
                } else if self.jobs.valid.val() {
                    self.cut.d.next = Cut::Offering;
                }
            }
            Cut::Measuring => {
                self.high.d.next = self.high.q.val() + self.low.q.val().get_bit(29);
                self.low.d.next = self.low.q.val().replace_bit(29, false);
                self.cut.d.next = Cut::Sizing;
            }
            Cut::Sizing => {
                self.header.d.next.last = false;
                self.len.d.next = self.most.q.val();
                self.words.d.next = bit_cast::<5, 4>(self.most.q.val()) + 1;
                if self.is_nearly_done.q.val() && self.rest.q.val() <= self.most.q.val() {
                    self.header.d.next.last = true;
                    self.len.d.next = self.rest.q.val();
                }
                self.cut.d.next = Cut::Offering;
            }
            _ => {
                if self.chunks.ready.val() {
                    self.header.d.next.first = false;
                    self.header.d.next.offset = self.header.q.val().offset + bit_cast::<26, 5>(self.words.q.val());
                    self.header.d.next.words = self.header.q.val().words - bit_cast::<20, 5>(self.words.q.val());
                    self.low.d.next = self.low.q.val() + bit_cast::<30, 5>(self.words.q.val());
                    self.cut.d.next = Cut::Measuring;
                    if self.header.q.val().last {
                        self.cut.d.next = Cut::Idle;
                    }
                }
            }
        }
        if self.reset.val() {
            self.cut.d.next = Cut::Idle;
        }

        self.frame.next = self.job.q.val();
        self.frame.next.header = self.header.q.val();
        self.frame.next.address = (bit_cast::<64, 32>(self.high.q.val()) << 32)
            | (bit_cast::<64, 29>(self.low.q.val().get_bits::<29>(0)) << 3)
            | bit_cast::<64, 3>(self.job.q.val().address.get_bits::<3>(0));
        self.jobs.ready.next = self.cut.q.val() == Cut::Idle;
        self.chunks.valid.next = self.cut.q.val() == Cut::Offering;
        self.chunks.data.next.job = self.frame.val();
        self.chunks.data.next.len = self.len.q.val();
    }
}
