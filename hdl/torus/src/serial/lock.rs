//! Finds where frames begin in a stream of bits.

use super::frame::Position;
use nearbank_kit::prelude::*;

choice! {
    /// How sure a receiver is of the frames' place.
    enum Search {
        /// Looking for the mark.
        Hunting,
        /// Waiting for the transceiver to slip a bit.
        Slipping,
        /// Passing over the frame in which the mark came.
        Entering,
        Verifying,
        Locked,
    }
}

/// Takes a word with the mark for a trailer, and locks if the next frame is intact. If it is not, or no mark comes in 16
/// cycles, it asks for a slip and waits 32. Sixteen damaged frames in a row lose the lock.
#[derive(LogicBlock, Default)]
pub(super) struct FrameLock {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The word at `position` has the mark.
    pub is_marked: Signal<In, bool>,
    /// A frame has ended, and whether it `is_intact`.
    pub is_judged: Signal<In, bool>,
    pub is_intact: Signal<In, bool>,
    /// No bit is set while it does not know.
    pub position: Signal<Out, Position>,
    pub slip: Signal<Out, bool>,
    pub is_locked: Signal<Out, bool>,
    search: DFF<Search>,
    place: DFF<Position>,
    /// Cycles, or once it is locked, damaged frames.
    count: DFF<Bits<5>>,
    slipping: DFF<bool>,
    locked: DFF<bool>,
}

impl Logic for FrameLock {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, search, place, count, slipping, locked);
        self.place.d.next = (self.place.q.val() << 1) | (self.place.q.val() >> 8);
        self.slipping.d.next = false;
        self.count.d.next = self.count.q.val() + 1;
        match self.search.q.val() {
            Search::Hunting => {
                self.place.d.next = 0.into();
                if self.is_marked.val() {
                    self.place.d.next = 0x100.into();
                    self.search.d.next = Search::Entering;
                } else if self.count.q.val().get_bit(4) {
                    self.slipping.d.next = true;
                    self.count.d.next = 0.into();
                    self.search.d.next = Search::Slipping;
                }
            }
            Search::Slipping => {
                self.place.d.next = 0.into();
                if self.count.q.val().all() {
                    self.search.d.next = Search::Hunting;
                }
            }
            Search::Entering => {
                if self.is_judged.val() {
                    self.search.d.next = Search::Verifying;
                }
            }
            Search::Verifying => {
                self.count.d.next = 0.into();
                if self.is_judged.val() && self.is_intact.val() {
                    self.search.d.next = Search::Locked;
                } else if self.is_judged.val() {
                    self.slipping.d.next = true;
                    self.search.d.next = Search::Slipping;
                }
            }
            _ => {
                self.count.d.next = self.count.q.val() + self.is_judged.val();
                if self.count.q.val().get_bit(4) {
                    self.count.d.next = 0.into();
                    self.search.d.next = Search::Hunting;
                } else if self.is_judged.val() && self.is_intact.val() {
                    self.count.d.next = 0.into();
                }
            }
        }
        self.locked.d.next = self.search.q.val() == Search::Locked;
        if self.reset.val() {
            self.search.d.next = Search::Hunting;
            self.place.d.next = 0.into();
            self.count.d.next = 0.into();
            self.slipping.d.next = false;
            self.locked.d.next = false;
        }
        self.position.next = self.place.q.val();
        self.slip.next = self.slipping.q.val();
        self.is_locked.next = self.locked.q.val();
    }
}
