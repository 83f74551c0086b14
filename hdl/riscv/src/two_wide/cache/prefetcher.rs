//! Guesses the words that a routine will use next.

use nearbank_kit::prelude::*;
use nearbank_spec::{ADDRESS_BITS, DeviceSize};

use super::Want;
use crate::two_wide::load_store::Reference;

/// Follows any number of walks up or down the buffer, with no state for each: an access to a word's first byte asks for
/// the next word, and a load of its last four for the one before.
///
/// A call that loads only the first four bytes of words, as the built-in routines do, has nothing fetched. A few hints
/// wait in a queue, and others are dropped. Latency 3 from `used` to `hint`. `clear` forgets everything.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct StreamPrefetcher {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, bool>,
    pub used: Signal<In, Reference>,
    pub hint: Signal<Out, Want>,
    pub taken: Signal<In, bool>,
    seen: DFF<Reference>,
    walking: DFF<bool>,
    /// The last hint in each direction, which a variable that is read again and again would repeat.
    last_up: DFF<Want>,
    last_down: DFF<Want>,
    hints: Queue<Want, 3, 5>,
    starts_walk: Signal<Local, bool>,
    offset: Signal<Local, Bits<5>>,
    want: Signal<Local, Want>,
    is_new: Signal<Local, bool>,
    #[default(zero())]
    last_word: Constant<Bits<ADDRESS_BITS>>,
    #[default(zero())]
    nothing: Constant<Want>,
}

impl StreamPrefetcher {
    pub fn new(size: DeviceSize) -> Self {
        Self { last_word: constant(size.buffer_words() - 1), ..Self::default() }
    }
}

impl Logic for StreamPrefetcher {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, seen, hints);
        dff_setup!(self, clock, walking, last_up, last_down);
        self.seen.d.next = self.used.val();
        self.offset.next = self.seen.q.val().address.get_bits::<5>(0);
        self.want.next.valid = true;
        self.want.next.fetch = !self.seen.q.val().store;
        self.want.next.word = (self.seen.q.val().word + 1) & self.last_word.val();
        self.starts_walk.next = self.want.val().fetch && !self.walking.q.val() && (self.offset.val() >> 2).any();

        self.is_new.next = false;
        if self.seen.q.val().valid {
            self.walking.d.next = self.walking.q.val() || self.starts_walk.val();
            if self.want.val().fetch && self.offset.val() == 28 {
                self.want.next.word = (self.seen.q.val().word - 1) & self.last_word.val();
                self.is_new.next = self.want.val() != self.last_down.q.val();
                self.last_down.d.next = self.want.val();
            } else if self.starts_walk.val()
                || (self.offset.val() == 0 && (self.walking.q.val() || self.seen.q.val().store))
            {
                self.is_new.next = self.want.val() != self.last_up.q.val();
                self.last_up.d.next = self.want.val();
            }
        }
        if self.clear.val() {
            self.seen.d.next.valid = false;
            self.walking.d.next = false;
            self.last_up.d.next = self.nothing.val();
            self.last_down.d.next = self.nothing.val();
        }

        self.hints.reset.next = self.clear.val();
        self.hints.push.next = self.is_new.val() && self.hints.room.val();
        self.hints.data.next = self.want.val();
        self.hints.head.ready.next = self.taken.val();
        self.hint.next = self.hints.head.data.val();
        self.hint.next.valid = self.hints.head.valid.val();
    }
}
