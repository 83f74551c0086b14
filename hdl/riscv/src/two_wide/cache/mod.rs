//! A two-wide core's cache of Shared Buffer words.
//!
//! It marks each byte that a store changes, and writes back only those, under a lock if they are not a whole word. So
//! cores can share a word, and a store needs only a line for its word: a load has it fetched.

mod line_buffer;
mod prefetcher;
mod refill;
mod way;

use line_buffer::LineBuffer;
use nearbank_kit::prelude::*;
use nearbank_kit::stream::Packet;
use nearbank_spec::{ADDRESS_BITS, DeviceSize, WORD_BYTES};
use prefetcher::StreamPrefetcher;
use refill::RefillControl;
use way::CacheWay;

use super::byte_merge::Piece;
use super::load_store::Reference;
use crate::BufferRequest;

pub(super) const SET_BITS: usize = 5;
const SETS: usize = 1 << SET_BITS;
/// Of four bytes, in a word.
const PIECES: usize = WORD_BYTES / 4;

record! {
    /// A word that the cache should have a line for.
    struct Want {
        word: Bits<ADDRESS_BITS>,
        /// With the word's contents, for a load.
        fetch: bool,
        valid: bool,
    }
}

/// A word's set. Higher bits are mixed in backwards, so that arrays a power of two apart do not meet. Combinational.
#[derive(LogicBlock, Default)]
pub(super) struct SetIndex {
    pub word: Signal<In, Bits<ADDRESS_BITS>>,
    pub set: Signal<Out, Bits<SET_BITS>>,
    mirrored: Signal<Local, Bits<SET_BITS>>,
}

impl Logic for SetIndex {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.mirrored.next = 0.into();
        for i in 0..SET_BITS {
            self.mirrored.next = self.mirrored.val().replace_bit(i, self.word.val().get_bit(9 - i));
        }
        self.set.next = self.word.val().get_bits::<SET_BITS>(0) ^ self.mirrored.val();
    }
}

/// Two ways of 32 words, with write-back. It makes one `request` at a time. `clear` empties it and loses its stores.
///
/// An access that finds its word has `piece` in Memory. Another has `missed` in Commit, and `stalled` is then high until
/// it is worth trying again. Lines come and go in the cycles that loads and stores leave free.
#[derive(LogicBlock, Default)]
pub(super) struct WordCache {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, bool>,
    /// The accesses in Execute, Memory and Commit.
    pub reading: Signal<In, Reference>,
    pub matching: Signal<In, Reference>,
    pub committing: Signal<In, Reference>,
    pub piece: Signal<Out, Piece>,
    pub missed: Signal<Out, bool>,
    /// The access in Commit is not flushed, and what a store leaves.
    pub live: Signal<In, bool>,
    pub merged: Signal<In, Piece>,
    pub stalled: Signal<Out, bool>,
    /// A call's source word, which is fetched as if a load had missed it.
    pub source: Signal<In, BufferRequest>,
    /// Writes back every store.
    pub release: Signal<In, bool>,
    /// No store is held, and nothing is under way.
    pub settled: Signal<Out, bool>,
    pub request: Signal<Out, BufferRequest>,
    pub write_data: Signal<Out, Word>,
    pub reply: Signal<In, Packet>,
    ways: Replicas<CacheWay, 2>,
    refill: RefillControl,
    buffer: LineBuffer,
    prefetcher: StreamPrefetcher,
    /// The ways that have what the access in Commit needs.
    hits: DFF<Bits<2>>,
    /// For each set, whether the second way was used last.
    recent: DFF<Bits<SETS>>,
    found: Signal<Local, Bits<2>>,
    commits: Signal<Local, bool>,
    uses: Signal<Local, bool>,
    storing: Signal<Local, bool>,
    set: Signal<Local, Bits<SET_BITS>>,
}

impl WordCache {
    pub fn new(size: DeviceSize) -> Self {
        Self { prefetcher: StreamPrefetcher::new(size), ..Self::default() }
    }
}

impl Logic for WordCache {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, refill, buffer, prefetcher, hits);
        dff_setup!(self, clock, recent);
        self.commits.next = self.live.val()
            && self.committing.val().valid
            && self.committing.val().shared
            && !self.committing.val().bad;
        self.uses.next = self.commits.val() && self.hits.q.val().any();
        self.storing.next = self.committing.val().valid && self.committing.val().store;
        self.missed.next = self.committing.val().shared && !self.hits.q.val().any();
        self.set.next = self.refill.job.val().set;

        self.found.next = 0.into();
        for i in 0..2 {
            self.ways[i].clock.next = self.clock.val();
            self.ways[i].clear.next = self.clear.val();
            self.ways[i].read_set.next = self.set.val();
            if self.reading.val().valid {
                self.ways[i].read_set.next = self.reading.val().set;
            }
            self.ways[i].matching.next = self.matching.val();
            self.ways[i].committing.next = self.committing.val();
            self.ways[i].store.next = self.commits.val() && self.storing.val() && self.hits.q.val().get_bit(i);
            self.ways[i].merged.next = self.merged.val();
            self.ways[i].probe_set.next = self.refill.probe_set.val();
            self.ways[i].job.next = self.refill.job.val();
            self.ways[i].evict.next = self.refill.evict.val().get_bit(i);
            self.ways[i].fill.next = self.refill.fill.val().get_bit(i);
            for piece in 0..PIECES {
                self.ways[i].incoming[piece].next = self.buffer.data[piece].val();
            }
            self.refill.lines[i].next = self.ways[i].probed.val();
            self.found.next = self.found.val().replace_bit(i, self.ways[i].hit.val());
        }
        self.hits.d.next = self.found.val();
        self.piece.next = self.ways[0].piece.val();
        if self.found.val().get_bit(1) {
            self.piece.next = self.ways[1].piece.val();
        }

        if self.clear.val() {
            self.recent.d.next = 0.into();
        } else if self.refill.fill.val().any() {
            self.recent.d.next = self.recent.q.val().replace_bit(self.set.val().index(), self.refill.second_way.val());
        } else if self.uses.val() {
            self.recent.d.next =
                self.recent.q.val().replace_bit(self.committing.val().set.index(), self.hits.q.val().get_bit(1));
        }

        self.prefetcher.clear.next = self.clear.val() || self.release.val();
        self.prefetcher.used.next = self.committing.val();
        self.prefetcher.used.next.valid = self.uses.val();
        self.prefetcher.taken.next = self.refill.hint_taken.val();

        self.refill.clear.next = self.clear.val();
        self.refill.miss.next.valid = self.source.val().valid || (self.commits.val() && !self.hits.q.val().any());
        self.refill.miss.next.word = self.committing.val().word;
        self.refill.miss.next.fetch = self.source.val().valid || !self.committing.val().store;
        if self.source.val().valid {
            self.refill.miss.next.word = self.source.val().word;
        }
        self.refill.hint.next = self.prefetcher.hint.val();
        self.refill.release.next = self.release.val();
        self.refill.dirty_sets.next = self.ways[0].dirty_sets.val() | self.ways[1].dirty_sets.val();
        self.refill.second_is_recent.next = self.recent.q.val().get_bit(self.set.val().index());
        self.refill.store_under_way.next = (self.storing.val() && self.committing.val().set == self.set.val())
            || (self.matching.val().valid && self.matching.val().store && self.matching.val().set == self.set.val());
        self.refill.can_read.next = !self.reading.val().valid;
        self.refill.can_write.next = !(self.storing.val() && self.committing.val().shared);
        self.refill.whole.next = self.buffer.whole.val();
        self.refill.served.next = self.reply.val().valid;
        self.stalled.next = self.refill.stalled.val();
        self.settled.next = self.refill.settled.val();
        self.request.next = self.refill.request.val();

        self.buffer.order.next = self.refill.order.val();
        self.buffer.reply.next = self.reply.val().word;
        for piece in 0..PIECES {
            self.buffer.evicted[piece].next = self.ways[0].line[piece].val();
            if self.refill.second_way.val() {
                self.buffer.evicted[piece].next = self.ways[1].line[piece].val();
            }
        }
        self.write_data.next = self.buffer.word.val();
    }
}
