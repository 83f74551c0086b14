//! The word on its way between the cache and the Shared Buffer.

use nearbank_kit::float::JoinLanes;
use nearbank_kit::prelude::*;

use super::PIECES;
use crate::two_wide::byte_merge::{ByteMerge, Piece};

record! {
    /// What the line buffer does in this cycle.
    pub(super) struct LineOrder {
        /// Take the evicted line.
        capture: bool,
        /// Take the reply: all of it, or the bytes that are not marked.
        take: bool,
        merge: bool,
    }
}

/// Holds one word, and which of its bytes were stored. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct LineBuffer {
    pub clock: Signal<In, Clock>,
    pub order: Signal<In, LineOrder>,
    pub evicted: [Signal<In, Piece>; PIECES],
    /// Every byte of `evicted` is marked.
    pub whole: Signal<Out, bool>,
    pub reply: Signal<In, Word>,
    pub data: [Signal<Out, Bits<32>>; PIECES],
    pub word: Signal<Out, Word>,
    held: Replicas<DFF<Piece>, PIECES>,
    merges: Replicas<ByteMerge, PIECES>,
    join: JoinLanes,
    piece: Signal<Local, Piece>,
    common_marks: Signal<Local, Bits<4>>,
}

impl Logic for LineBuffer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.common_marks.next = 15.into();
        for i in 0..PIECES {
            self.piece.next = self.evicted[i].val();
            self.common_marks.next = self.common_marks.val() & self.piece.val().marks;

            self.piece.next = self.held[i].q.val();
            self.data[i].next = self.piece.val().data;
            self.join.lanes[2 * i].next = self.piece.val().data.get_bits::<16>(0);
            self.join.lanes[2 * i + 1].next = self.piece.val().data.get_bits::<16>(16);
            if self.order.val().take {
                self.piece.next.marks = 0.into();
            }
            self.merges[i].under.next = self.reply.val().get_bits::<32>(32 * i);
            self.merges[i].over.next = self.piece.val();
            if self.order.val().capture {
                self.piece.next = self.evicted[i].val();
            } else if self.order.val().take || self.order.val().merge {
                self.piece.next.data = self.merges[i].merged.val();
            }
            self.held[i].clock.next = self.clock.val();
            self.held[i].d.next = self.piece.val();
        }
        self.whole.next = self.common_marks.val().all();
        self.word.next = self.join.word.val();
    }
}
