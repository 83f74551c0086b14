//! Hands on the data of DMA reads, in the order of their bursts.

use super::acceptor::Store;
use crate::READS;
use nearbank_kit::prelude::*;

record! {
    /// A burst that is owed its data.
    pub(super) struct Owed {
        id: bool,
        len: Bits<8>,
        /// It was never sent, and has no slot.
        is_refused: bool,
    }
}

record! {
    /// A transfer on AXI4's read data channel.
    pub(crate) struct ReadBeat {
        id: bool,
        data: Bits<64>,
        failed: bool,
        last: bool,
    }
}

record! {
    /// About a word that is being read from the buffer.
    struct Fetch {
        valid: bool,
        id: bool,
        failed: bool,
        last: bool,
    }
}

choice! {
    /// How far the oldest burst has come.
    enum Turn {
        Waiting,
        Starting,
        Reading,
    }
}

/// Holds the slots' data. A read that has failed gives zeros in all its beats. Two cycles pass between bursts.
#[derive(LogicBlock, Default)]
pub(super) struct Returner {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub store: Signal<In, Store>,
    pub owed: Sink<Owed>,
    pub done: Signal<In, Bits<READS>>,
    pub failed: Signal<In, Bits<READS>>,
    pub taken: Signal<Out, Bits<READS>>,
    /// The oldest slot can be used again.
    pub frees: Signal<Out, bool>,
    pub data: Source<ReadBeat>,
    buffer: BlockMemory<Bits<64>, 8>,
    out: SkidQueue<ReadBeat, 4, 10>,
    turn: DFF<Turn>,
    /// `turn` is `Starting`.
    is_starting: DFF<bool>,
    oldest: DFF<Bits<4>>,
    oldest_is_done: DFF<bool>,
    oldest_failed: DFF<bool>,
    taking: DFF<Bits<READS>>,
    burst: DFF<Owed>,
    has_failed: DFF<bool>,
    is_last: DFF<bool>,
    address: DFF<Bits<8>>,
    fetching: ControlDelay<Fetch, 2>,
    fetched: DFF<Bits<64>>,
    freeing: DFF<bool>,
    reads: Signal<Local, bool>,
}

impl Logic for Returner {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, buffer, out, fetching);
        dff_setup!(self, clock, turn, oldest, oldest_is_done, oldest_failed, taking, burst, has_failed, is_last);
        dff_setup!(self, clock, is_starting, address, fetched, freeing);
        self.oldest_is_done.d.next = self.done.val().get_bit(self.oldest.q.val().index());
        self.oldest_failed.d.next = self.failed.val().get_bit(self.oldest.q.val().index());
        self.reads.next = self.turn.q.val() == Turn::Reading && self.out.room.val();
        self.freeing.d.next = self.reads.val() && self.is_last.q.val() && !self.burst.q.val().is_refused;
        self.taking.d.next = 0.into();
        self.is_starting.d.next = false;
        match self.turn.q.val() {
            Turn::Waiting => {
                self.burst.d.next = self.owed.data.val();
                if self.owed.valid.val() && (self.owed.data.val().is_refused || self.oldest_is_done.q.val()) {
                    self.turn.d.next = Turn::Starting;
                    self.is_starting.d.next = true;
                }
            }
            Turn::Starting => {
                self.has_failed.d.next = self.burst.q.val().is_refused || self.oldest_failed.q.val();
                self.is_last.d.next = !self.burst.q.val().len.any();
                self.address.d.next = (bit_cast::<8, 4>(self.oldest.q.val()) << 4) | (!self.burst.q.val().len & 15);
                if !self.burst.q.val().is_refused {
                    self.oldest.d.next = self.oldest.q.val() + 1;
                    self.taking.d.next = bits::<READS>(1) << bit_cast::<READS, 4>(self.oldest.q.val());
                }
                self.turn.d.next = Turn::Reading;
            }
            _ => {
                if self.out.room.val() {
                    self.address.d.next = self.address.q.val() + 1;
                    self.burst.d.next.len = self.burst.q.val().len - 1;
                    self.is_last.d.next = self.burst.q.val().len == 1;
                    if self.is_last.q.val() {
                        self.turn.d.next = Turn::Waiting;
                    }
                }
            }
        }
        if self.reset.val() {
            self.turn.d.next = Turn::Waiting;
            self.oldest.d.next = 0.into();
            self.oldest_is_done.d.next = false;
            self.freeing.d.next = false;
        }
        self.owed.ready.next = self.is_starting.q.val();
        self.taken.next = self.taking.q.val();
        self.frees.next = self.freeing.q.val();

        self.buffer.write.next = self.store.val().valid;
        self.buffer.write_address.next = self.store.val().address;
        self.buffer.write_data.next = self.store.val().data;
        self.buffer.read_address.next = self.address.q.val();
        self.fetched.d.next = self.buffer.read_data.val();
        self.fetching.reset.next = self.reset.val();
        self.fetching.d.next.valid = self.reads.val();
        self.fetching.d.next.id = self.burst.q.val().id;
        self.fetching.d.next.failed = self.has_failed.q.val();
        self.fetching.d.next.last = self.is_last.q.val();
        self.out.reset.next = self.reset.val();
        self.out.push.next = self.fetching.q.val().valid;
        self.out.data.next.id = self.fetching.q.val().id;
        self.out.data.next.failed = self.fetching.q.val().failed;
        self.out.data.next.last = self.fetching.q.val().last;
        self.out.data.next.data = self.fetched.q.val();
        if self.fetching.q.val().failed {
            self.out.data.next.data = 0.into();
        }
        Source::<ReadBeat>::link(&mut self.data, &mut self.out.head);
    }
}
