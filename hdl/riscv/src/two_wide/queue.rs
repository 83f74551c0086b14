//! The instructions that wait for Issue.

use nearbank_kit::prelude::*;

use super::fetch::Predicted;

/// With fewer, Issue would find one instruction where it could take two.
const DEPTH: usize = 6;
const LINE: usize = DEPTH + 2;

/// Takes up to two instructions a cycle and gives up to two. Latency 1. `flush` empties it.
///
/// The entries shift, so `oldest` and `room` come straight from registers. In each pair, the second needs the first.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct FetchQueue {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    /// For two more.
    pub room: Signal<Out, bool>,
    pub fetched: [Signal<In, Predicted>; 2],
    pub oldest: [Signal<Out, Predicted>; 2],
    pub taken: [Signal<In, bool>; 2],
    entries: Replicas<DFF<Predicted>, DEPTH>,
    /// The entries, and then what is fetched.
    line: [Signal<Local, Predicted>; LINE],
    entry: Signal<Local, Predicted>,
    /// Whether the entry before this one is in use, and the one before that.
    follows: Signal<Local, bool>,
    follows_closely: Signal<Local, bool>,
    #[default(zero())]
    empty: Constant<Predicted>,
}

impl Logic for FetchQueue {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.follows.next = true;
        self.follows_closely.next = true;
        for i in 0..LINE {
            self.line[i].next = self.empty.val();
        }
        for i in 0..DEPTH {
            self.entry.next = self.entries[i].q.val();
            if self.entry.val().op.valid {
                self.line[i].next = self.entry.val();
            } else if self.follows.val() {
                self.line[i].next = self.fetched[0].val();
            } else if self.follows_closely.val() {
                self.line[i].next = self.fetched[1].val();
            }
            self.follows_closely.next = self.follows.val();
            self.follows.next = self.entry.val().op.valid;
        }
        self.room.next = !self.follows_closely.val();

        for i in 0..DEPTH {
            self.entries[i].clock.next = self.clock.val();
            self.entries[i].d.next = self.line[i].val();
            if self.flush.val() {
                self.entries[i].d.next = self.empty.val();
            } else if self.taken[1].val() {
                self.entries[i].d.next = self.line[i + 2].val();
            } else if self.taken[0].val() {
                self.entries[i].d.next = self.line[i + 1].val();
            }
        }
        for i in 0..2 {
            self.oldest[i].next = self.entries[i].q.val();
        }
    }
}
