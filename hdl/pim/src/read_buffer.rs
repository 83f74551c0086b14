//! Puts the words of reordered reads back in order.

use super::control::{RELEASE_LATENCY, SLOT_INDEX_BITS, Tag};
use super::result_bus::BANK_READ_LATENCY;
use nearbank_kit::prelude::*;

/// From a read's release to fetching its word, which takes one cycle here and one on the result bus.
const FETCH_DELAY: usize = BANK_READ_LATENCY - 2;
const _: () = assert!(RELEASE_LATENCY + FETCH_DELAY > BANK_READ_LATENCY, "a word is stored before it is fetched");

record! {
    /// The oldest read's turn has come.
    struct Turn {
        valid: bool,
        /// It was reordered, so its word is here.
        fetches: bool,
    }
}

/// Keeps each reordered read's word under its number, and gives it out once the read is released. It has a word for
/// each slot of the scheduler's window, which a read leaves only with its release.
///
/// `word` follows `released` by [`BANK_READ_LATENCY`] less one. Reset drops every word.
#[derive(LogicBlock, Default)]
pub(super) struct ReadBuffer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// This cycle's command is `Rd`.
    pub reads: Signal<In, bool>,
    pub tag: Signal<In, Tag>,
    /// Follows `reads` by [`BANK_READ_LATENCY`].
    pub bank_word: Signal<In, Word>,
    pub released: Signal<In, bool>,
    pub word_valid: Signal<Out, bool>,
    pub word: Signal<Out, Word>,
    arriving: ControlDelay<Tag, BANK_READ_LATENCY>,
    words: BlockMemory<Word, SLOT_INDEX_BITS>,
    turn: ControlDelay<Turn, FETCH_DELAY>,
    oldest: DFF<Bits<SLOT_INDEX_BITS>>,
    fetched: ControlDelay<bool, 1>,
}

impl Logic for ReadBuffer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, arriving, words, turn, oldest, fetched);
        self.arriving.reset.next = self.reset.val();
        self.turn.reset.next = self.reset.val();
        self.fetched.reset.next = self.reset.val();
        self.arriving.d.next.reordered = false;
        self.arriving.d.next.number = 0.into();
        if self.reads.val() && self.tag.val().reordered {
            self.arriving.d.next = self.tag.val();
        }
        self.words.write.next = self.arriving.q.val().reordered;
        self.words.write_address.next = self.arriving.q.val().number.get_bits::<SLOT_INDEX_BITS>(0);
        self.words.write_data.next = self.bank_word.val();

        self.turn.d.next.valid = self.released.val() || (self.reads.val() && !self.tag.val().reordered);
        self.turn.d.next.fetches = self.released.val();
        self.oldest.d.next = self.oldest.q.val() + self.turn.q.val().valid;
        if self.reset.val() {
            self.oldest.d.next = 0.into();
        }
        self.words.read_address.next = self.oldest.q.val();
        self.fetched.d.next = self.turn.q.val().fetches;
        self.word_valid.next = self.fetched.q.val();
        self.word.next = self.words.read_data.val();
    }
}
