//! Queues in block RAM, which keeps up with the clock only if its address and its word both have a plain register.

use crate::prelude::*;

/// Of the front queue's sixteen words. It covers the cycles that a [`Backlog`] takes to stop, and to start again.
const FRONT_LEVEL: usize = 10;

/// Holds up to `2^A - 1` words, and sends the oldest on in each cycle of `may_read`.
///
/// `push` is never refused. Latency 3 from `push`, and 2 from `may_read`. Outputs are registered. Reset empties it.
#[derive(LogicBlock, Default)]
pub struct Backlog<T: Synth, const A: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub data: Signal<In, T>,
    /// The words that it holds.
    pub level: Signal<Out, Bits<A>>,
    pub may_read: Signal<In, bool>,
    pub valid: Signal<Out, bool>,
    pub word: Signal<Out, T>,
    memory: BlockMemory<T, A>,
    /// Takes every word that is read, so it can be the block RAM's own output register.
    fetched: DFF<T>,
    write_pointer: DFF<Bits<A>>,
    read_pointer: DFF<Bits<A>>,
    unread: DFF<Bits<A>>,
    any_unread: DFF<bool>,
    reading: ControlDelay<bool, 2>,
    reads: Signal<Local, bool>,
}

impl<T: Synth, const A: usize> Logic for Backlog<T, A> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, memory, fetched, any_unread, reading);
        dff_setup!(self, clock, write_pointer, read_pointer, unread);
        self.memory.write.next = self.push.val();
        self.memory.write_address.next = self.write_pointer.q.val();
        self.memory.write_data.next = self.data.val();
        if self.push.val() {
            self.write_pointer.d.next = self.write_pointer.q.val() + 1;
        }

        self.reads.next = self.any_unread.q.val() && self.may_read.val();
        self.memory.read_address.next = self.read_pointer.q.val();
        if self.reads.val() {
            self.read_pointer.d.next = self.read_pointer.q.val() + 1;
        }
        if self.push.val() && !self.reads.val() {
            self.unread.d.next = self.unread.q.val() + 1;
        } else if self.reads.val() && !self.push.val() {
            self.unread.d.next = self.unread.q.val() - 1;
        }
        self.any_unread.d.next =
            self.push.val() || (self.unread.q.val() >> 1).any() || (self.any_unread.q.val() && !self.reads.val());
        self.reading.reset.next = self.reset.val();
        self.reading.d.next = self.reads.val();
        self.fetched.d.next = self.memory.read_data.val();
        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.read_pointer.d.next = 0.into();
            self.unread.d.next = 0.into();
            self.any_unread.d.next = false;
        }
        self.level.next = self.unread.q.val();
        self.valid.next = self.reading.q.val();
        self.word.next = self.fetched.q.val();
    }
}

/// A [`Backlog`] and then a short [`SkidQueue`], with the ports of the second. `room` speaks of the first.
///
/// Latency 6. A word is at `head` by then or as soon as the one before has gone, so one a cycle. Reset empties it.
#[derive(LogicBlock, SmartDefault)]
pub struct DeepQueue<T: Synth, const A: usize, const LEVEL: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub data: Signal<In, T>,
    pub room: Signal<Out, bool>,
    pub head: Source<T>,
    backlog: Backlog<T, A>,
    front: SkidQueue<T, 4, FRONT_LEVEL>,
    below_level: DFF<bool>,
    #[default(constant(LEVEL))]
    limit: Constant<Bits<A>>,
}

impl<T: Synth, const A: usize, const LEVEL: usize> Logic for DeepQueue<T, A, LEVEL> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, backlog, front, below_level);
        self.backlog.reset.next = self.reset.val();
        self.backlog.push.next = self.push.val();
        self.backlog.data.next = self.data.val();
        self.backlog.may_read.next = self.front.room.val();
        self.below_level.d.next = self.backlog.level.val() < self.limit.val() && !self.reset.val();
        self.room.next = self.below_level.q.val();
        self.front.reset.next = self.reset.val();
        self.front.push.next = self.backlog.valid.val();
        self.front.data.next = self.backlog.word.val();
        Source::<T>::link(&mut self.head, &mut self.front.head);
    }
}
