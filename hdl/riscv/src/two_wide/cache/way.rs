//! One line of each set.

use nearbank_kit::prelude::*;
use nearbank_spec::ADDRESS_BITS;

use super::refill::Job;
use super::{PIECES, SET_BITS, SETS};
use crate::two_wide::byte_merge::Piece;
use crate::two_wide::load_store::Reference;

record! {
    /// Which word a line is for.
    struct LineTag {
        word: Bits<ADDRESS_BITS>,
        /// It has that word's contents, and not only the bytes that were stored.
        fetched: bool,
    }
}

record! {
    /// All that is known of a line.
    pub(super) struct LineState {
        word: Bits<ADDRESS_BITS>,
        fetched: bool,
        present: bool,
        dirty: bool,
    }
}

/// The lines and their tags. Reads have latency 1, and `store` and `fill` must not come together.
///
/// A second copy of the tags answers probes, so that these take no cycle from a load.
#[derive(LogicBlock, Default)]
pub(super) struct CacheWay {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, bool>,
    pub read_set: Signal<In, Bits<SET_BITS>>,
    pub line: [Signal<Out, Piece>; PIECES],
    /// The access that the line was read for, whether the line serves it, and its four bytes.
    pub matching: Signal<In, Reference>,
    pub hit: Signal<Out, bool>,
    pub piece: Signal<Out, Piece>,
    pub committing: Signal<In, Reference>,
    pub store: Signal<In, bool>,
    pub merged: Signal<In, Piece>,
    /// The set that `job` has in the next cycle, and its line then.
    pub probe_set: Signal<In, Bits<SET_BITS>>,
    pub probed: Signal<Out, LineState>,
    /// Give up the line in `job`'s set; or give it to `job`'s word, with `incoming`.
    pub job: Signal<In, Job>,
    pub evict: Signal<In, bool>,
    pub fill: Signal<In, bool>,
    pub incoming: [Signal<In, Bits<32>>; PIECES],
    pub dirty_sets: Signal<Out, Bits<SETS>>,
    pieces: Replicas<BlockMemory<Piece, SET_BITS>, PIECES>,
    tags: Replicas<BlockMemory<LineTag, SET_BITS>, 2>,
    present: DFF<Bits<SETS>>,
    dirty: DFF<Bits<SETS>>,
    /// The line was read as it was filled.
    stale: DFF<bool>,
    tag: Signal<Local, LineTag>,
    write_set: Signal<Local, Bits<SET_BITS>>,
    written: Signal<Local, Piece>,
    /// One-hot.
    read_piece: Signal<Local, Bits<PIECES>>,
    stored_piece: Signal<Local, Bits<PIECES>>,
    job_set: Signal<Local, Bits<SETS>>,
    dirtied: Signal<Local, Bits<SETS>>,
}

impl Logic for CacheWay {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, stale);
        dff_setup!(self, clock, present, dirty);
        self.read_piece.next = bits::<PIECES>(1) << self.matching.val().address.get_bits::<3>(2);
        self.stored_piece.next = bits::<PIECES>(1) << self.committing.val().address.get_bits::<3>(2);
        self.write_set.next = self.committing.val().set;
        if self.fill.val() {
            self.write_set.next = self.job.val().set;
        }
        self.piece.next = self.pieces[0].read_data.val();
        for i in 0..PIECES {
            self.written.next = self.merged.val();
            if self.fill.val() {
                self.written.next.data = self.incoming[i].val();
                self.written.next.marks = 0.into();
            }
            self.pieces[i].clock.next = self.clock.val();
            self.pieces[i].read_address.next = self.read_set.val();
            self.pieces[i].write.next = self.fill.val() || (self.store.val() && self.stored_piece.val().get_bit(i));
            self.pieces[i].write_address.next = self.write_set.val();
            self.pieces[i].write_data.next = self.written.val();
            self.line[i].next = self.pieces[i].read_data.val();
            if self.read_piece.val().get_bit(i) {
                self.piece.next = self.pieces[i].read_data.val();
            }
        }

        self.tag.next.word = self.job.val().word;
        self.tag.next.fetched = self.job.val().fetch;
        for i in 0..2 {
            self.tags[i].clock.next = self.clock.val();
            self.tags[i].write.next = self.fill.val();
            self.tags[i].write_address.next = self.job.val().set;
            self.tags[i].write_data.next = self.tag.val();
        }
        self.tags[0].read_address.next = self.read_set.val();
        self.stale.d.next = self.fill.val() && self.read_set.val() == self.job.val().set;
        self.tag.next = self.tags[0].read_data.val();
        self.hit.next = self.present.q.val().get_bit(self.matching.val().set.index())
            && !self.stale.q.val()
            && self.tag.val().word == self.matching.val().word
            && (self.tag.val().fetched || self.matching.val().store);

        self.job_set.next = bits::<SETS>(1) << self.job.val().set;
        self.tags[1].read_address.next = self.probe_set.val();
        self.tag.next = self.tags[1].read_data.val();
        self.probed.next.word = self.tag.val().word;
        self.probed.next.fetched = self.tag.val().fetched;
        self.probed.next.present = (self.present.q.val() & self.job_set.val()).any();
        self.probed.next.dirty = (self.dirty.q.val() & self.job_set.val()).any();

        self.dirtied.next = self.dirty.q.val();
        if self.store.val() {
            self.dirtied.next = self.dirty.q.val() | (bits::<SETS>(1) << self.committing.val().set);
        }
        self.dirty.d.next = self.dirtied.val();
        if self.clear.val() {
            self.present.d.next = 0.into();
            self.dirty.d.next = 0.into();
        } else if self.evict.val() {
            self.present.d.next = self.present.q.val() & !self.job_set.val();
            self.dirty.d.next = self.dirtied.val() & !self.job_set.val();
        } else if self.fill.val() {
            self.present.d.next = self.present.q.val() | self.job_set.val();
        }
        self.dirty_sets.next = self.dirty.q.val();
    }
}
