//! Where the word of a `Wr` waits, since writes may be issued in any order.

use super::control::{NUMBER_BITS, Tag};
use nearbank_kit::prelude::*;

/// Keeps each word under its write's number. Latency 1 from `tag` to `word`. Reset starts the numbers again.
#[derive(LogicBlock, Default)]
pub(super) struct WriteBuffer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// `data` is the next write's.
    pub store: Signal<In, bool>,
    pub data: Signal<In, Word>,
    /// This cycle's command is `Wr`.
    pub writes: Signal<In, bool>,
    pub tag: Signal<In, Tag>,
    pub word_valid: Signal<Out, bool>,
    pub word: Signal<Out, Word>,
    words: BlockMemory<Word, NUMBER_BITS>,
    accepted: DFF<Bits<NUMBER_BITS>>,
    fetched: ControlDelay<bool, 1>,
}

impl Logic for WriteBuffer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, words, accepted, fetched);
        self.words.write.next = self.store.val();
        self.words.write_address.next = self.accepted.q.val();
        self.words.write_data.next = self.data.val();
        self.accepted.d.next = self.accepted.q.val() + self.store.val();
        if self.reset.val() {
            self.accepted.d.next = 0.into();
        }
        self.words.read_address.next = self.tag.val().number;
        self.fetched.reset.next = self.reset.val();
        self.fetched.d.next = self.writes.val();
        self.word_valid.next = self.fetched.q.val();
        self.word.next = self.words.read_data.val();
    }
}
