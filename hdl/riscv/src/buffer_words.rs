//! A core's view of the Shared Buffer, which moves only whole words.
//!
//! The core keeps the last word that it read, and gathers its stores to one word. A word that was
//! written only in part is merged with the buffer's copy under a lock, so cores can share a word.

use super::BufferRequest;
use super::commit::Answer;
use super::load_store::Access;
use nearbank_kit::float::JoinLanes;
use nearbank_kit::prelude::*;
use nearbank_kit::stream::Packet;
use nearbank_spec::ADDRESS_BITS;

choice! {
    enum Transfer {
        Idle,
        Reading,
        /// The last store lands, and the written bytes are counted.
        Closing,
        Merging,
        Writing,
    }
}

record! {
    /// What the two words do in this cycle.
    struct WordOrder {
        /// The reply becomes the read word, or fills the gaps in the written one. Either lasts until it is valid.
        fill: bool,
        merge: bool,
        clear: bool,
        /// The access is to the read word.
        hit: bool,
    }
}

/// Four bytes of the read word and of the written word.
#[derive(LogicBlock, Default)]
struct WordPiece {
    pub clock: Signal<In, Clock>,
    /// `access` is to this piece.
    pub chosen: Signal<In, bool>,
    pub access: Signal<In, Access>,
    pub order: Signal<In, WordOrder>,
    pub reply: Signal<In, Bits<32>>,
    pub read: Signal<Out, Bits<32>>,
    pub written: Signal<Out, Bits<32>>,
    pub full: Signal<Out, bool>,
    read_bytes: DFF<Bits<32>>,
    written_bytes: DFF<Bits<32>>,
    marks: DFF<Bits<4>>,
    stored: Signal<Local, Bits<4>>,
    /// `stored` and `marks`, with a byte for each bit.
    fresh: Signal<Local, Bits<32>>,
    kept: Signal<Local, Bits<32>>,
}

impl Logic for WordPiece {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, read_bytes, written_bytes, marks);
        self.stored.next = 0.into();
        // A store at fault stops the core, so its word never goes out.
        if self.access.val().buffer_store && !self.access.val().refused && self.chosen.val() {
            self.stored.next = self.access.val().bytes;
        }
        self.fresh.next = 0.into();
        self.kept.next = 0.into();
        for i in 0..4 {
            self.fresh.next = self.fresh.val() << 8;
            if self.stored.val().get_bit(3 - i) {
                self.fresh.next = self.fresh.val() | 0xff;
            }
            self.kept.next = self.kept.val() << 8;
            if self.marks.q.val().get_bit(3 - i) {
                self.kept.next = self.kept.val() | 0xff;
            }
        }

        if self.order.val().fill {
            self.read_bytes.d.next = self.reply.val();
        } else if self.order.val().hit {
            self.read_bytes.d.next =
                (self.read_bytes.q.val() & !self.fresh.val()) | (self.access.val().data & self.fresh.val());
        }
        self.written_bytes.d.next =
            (self.written_bytes.q.val() & !self.fresh.val()) | (self.access.val().data & self.fresh.val());
        if self.order.val().merge {
            self.written_bytes.d.next =
                (self.written_bytes.q.val() & self.kept.val()) | (self.reply.val() & !self.kept.val());
        }
        self.marks.d.next = self.marks.q.val() | self.stored.val();
        if self.order.val().clear {
            self.marks.d.next = 0.into();
        }
        self.read.next = self.read_bytes.q.val();
        self.written.next = self.written_bytes.q.val();
        self.full.next = self.marks.q.val().all();
    }
}

/// Knows which words the core holds, and fetches and returns them, one request at a time.
#[derive(LogicBlock, Default)]
struct WordControl {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub word: Signal<In, Bits<ADDRESS_BITS>>,
    pub store: Signal<In, bool>,
    pub store_refused: Signal<Out, bool>,
    pub access: Signal<In, Access>,
    pub prefetch: Signal<In, BufferRequest>,
    pub release: Signal<In, bool>,
    pub full: Signal<In, bool>,
    pub request: Signal<Out, BufferRequest>,
    pub served: Signal<In, bool>,
    pub order: Signal<Out, WordOrder>,
    /// The read word has what the load in hand wants.
    pub delivers: Signal<Out, bool>,
    pub settled: Signal<Out, bool>,
    transfer: DFF<Transfer>,
    asked: DFF<BufferRequest>,
    read_word: DFF<Bits<ADDRESS_BITS>>,
    written_word: DFF<Bits<ADDRESS_BITS>>,
    gathering: DFF<bool>,
    must_read: DFF<bool>,
    must_write: DFF<bool>,
    in_read_word: DFF<bool>,
    in_written_word: DFF<bool>,
    load_waits: DFF<bool>,
    /// Each steers a whole word, so it comes straight from a register.
    filling: DFF<bool>,
    merging: DFF<bool>,
    quiet: Signal<Local, bool>,
    elsewhere: Signal<Local, bool>,
    misses: Signal<Local, bool>,
    writes: Signal<Local, bool>,
    wanted: Signal<Local, Bits<ADDRESS_BITS>>,
}

impl Logic for WordControl {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, transfer, asked, read_word, written_word, gathering, must_read, must_write);
        dff_setup!(self, clock, in_read_word, in_written_word, load_waits);
        clock!(self, clock, filling, merging);
        self.quiet.next =
            self.transfer.q.val() == Transfer::Idle && !self.must_read.q.val() && !self.must_write.q.val();
        self.settled.next = self.quiet.val() && !self.gathering.q.val();

        // In Commit: a store that cannot be gathered now is refused, and runs again.
        self.in_read_word.d.next = self.word.val() == self.read_word.q.val();
        self.in_written_word.d.next = self.word.val() == self.written_word.q.val();
        self.elsewhere.next = self.gathering.q.val() && self.word.val() != self.written_word.q.val();
        self.store_refused.next = self.store.val() && (self.elsewhere.val() || !self.quiet.val());
        if self.store.val() && self.quiet.val() && !self.gathering.q.val() {
            self.gathering.d.next = true;
            self.written_word.d.next = self.word.val();
        }

        // A cycle later: a load of another word fetches it, after any stores to it have gone out.
        self.misses.next = self.access.val().buffer_load && !self.in_read_word.q.val();
        self.wanted.next = self.read_word.q.val();
        if self.misses.val() {
            self.wanted.next = self.access.val().word;
        }
        self.read_word.d.next = self.wanted.val();
        self.must_read.d.next = self.must_read.q.val() || self.misses.val();
        self.writes.next = self.must_write.q.val()
            || (self.gathering.q.val() && (self.release.val() || (self.misses.val() && self.in_written_word.q.val())));
        self.must_write.d.next = self.writes.val() || (self.store.val() && self.elsewhere.val());
        self.delivers.next = (self.load_waits.q.val() || (self.access.val().buffer_load && self.in_read_word.q.val()))
            && !self.must_read.q.val()
            && self.transfer.q.val() != Transfer::Reading;
        self.load_waits.d.next = (self.load_waits.q.val() || self.access.val().buffer_load) && !self.delivers.val();

        self.asked.d.next.valid = false;
        match self.transfer.q.val() {
            Transfer::Idle => {
                self.asked.d.next.write = false;
                self.asked.d.next.lock = false;
                self.asked.d.next.word = self.wanted.val();
                if self.writes.val() {
                    self.transfer.d.next = Transfer::Closing;
                } else if self.must_read.q.val() || self.misses.val() {
                    self.asked.d.next.valid = true;
                    self.must_read.d.next = false;
                    self.transfer.d.next = Transfer::Reading;
                }
            }
            Transfer::Closing => {
                self.asked.d.next.valid = true;
                self.asked.d.next.write = self.full.val();
                self.asked.d.next.lock = !self.full.val();
                self.asked.d.next.word = self.written_word.q.val();
                self.transfer.d.next = Transfer::Merging;
                if self.full.val() {
                    self.transfer.d.next = Transfer::Writing;
                }
            }
            Transfer::Merging => {
                if self.served.val() {
                    self.asked.d.next.valid = true;
                    self.asked.d.next.write = true;
                    self.asked.d.next.lock = false;
                    self.transfer.d.next = Transfer::Writing;
                }
            }
            Transfer::Writing => {
                if self.served.val() {
                    self.gathering.d.next = false;
                    self.must_write.d.next = false;
                    self.transfer.d.next = Transfer::Idle;
                }
            }
            _ => {
                if self.served.val() {
                    self.transfer.d.next = Transfer::Idle;
                }
            }
        }
        if self.prefetch.val().valid {
            self.read_word.d.next = self.prefetch.val().word;
            self.must_read.d.next = true;
        }

        if self.reset.val() {
            self.transfer.d.next = Transfer::Idle;
            self.asked.d.next.valid = false;
            self.gathering.d.next = false;
            self.must_read.d.next = false;
            self.must_write.d.next = false;
            self.load_waits.d.next = false;
        }
        self.request.next = self.asked.q.val();
        self.filling.d.next = !self.served.val() && self.transfer.q.val() == Transfer::Reading;
        self.merging.d.next = !self.served.val() && self.transfer.q.val() == Transfer::Merging;
        self.order.next.fill = self.filling.q.val();
        self.order.next.merge = self.merging.q.val();
        self.order.next.clear = !self.gathering.q.val();
        self.order.next.hit = self.in_read_word.q.val();
    }
}

/// Serves a core's loads and stores from the two words, with one `request` at a time. Reset loses gathered stores.
///
/// `word`, `store` and `store_refused` are for the instruction in Commit, and `access` follows them.
#[derive(LogicBlock, Default)]
pub(super) struct BufferWords {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub word: Signal<In, Bits<ADDRESS_BITS>>,
    pub store: Signal<In, bool>,
    pub store_refused: Signal<Out, bool>,
    pub access: Signal<In, Access>,
    /// The four bytes that a load wants.
    pub loaded: Signal<Out, Answer>,
    /// Replaces the read word. Every call begins with one, so none sees a word that an earlier one read.
    pub prefetch: Signal<In, BufferRequest>,
    /// Sends the gathered stores on.
    pub release: Signal<In, bool>,
    /// Nothing is gathered or under way.
    pub settled: Signal<Out, bool>,
    pub request: Signal<Out, BufferRequest>,
    pub write_data: Signal<Out, Word>,
    pub reply: Signal<In, Packet>,
    control: WordControl,
    pieces: Replicas<WordPiece, 8>,
    join: JoinLanes,
    full: DFF<bool>,
    all_full: Signal<Local, bool>,
    incoming: Signal<Local, Word>,
    value: Signal<Local, Bits<32>>,
}

impl Logic for BufferWords {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, control, full);
        self.control.reset.next = self.reset.val();
        self.control.word.next = self.word.val();
        self.control.store.next = self.store.val();
        self.control.access.next = self.access.val();
        self.control.prefetch.next = self.prefetch.val();
        self.control.release.next = self.release.val();
        self.control.full.next = self.full.q.val();
        self.control.served.next = self.reply.val().valid;
        self.store_refused.next = self.control.store_refused.val();
        self.settled.next = self.control.settled.val();
        self.request.next = self.control.request.val();

        self.incoming.next = self.reply.val().word;
        self.all_full.next = true;
        self.loaded.next.valid = self.control.delivers.val();
        self.value.next = 0.into();
        for i in 0..8 {
            self.pieces[i].clock.next = self.clock.val();
            self.pieces[i].chosen.next = self.access.val().piece.get_bit(i);
            self.pieces[i].access.next = self.access.val();
            self.pieces[i].order.next = self.control.order.val();
            self.pieces[i].reply.next = self.incoming.val().get_bits::<32>(32 * i);
            self.all_full.next = self.all_full.val() && self.pieces[i].full.val();
            self.join.lanes[2 * i].next = self.pieces[i].written.val().get_bits::<16>(0);
            self.join.lanes[2 * i + 1].next = self.pieces[i].written.val().get_bits::<16>(16);
            if self.access.val().piece.get_bit(i) {
                self.value.next = self.value.val() | self.pieces[i].read.val();
            }
        }
        self.loaded.next.value = self.value.val();
        self.full.d.next = self.all_full.val();
        self.write_data.next = self.join.word.val();
    }
}
