//! A first-in, first-out queue at the end of a pipeline that cannot stall.

use super::occupancy::Occupancy;
use crate::prelude::*;

/// Holds up to `2^A - 1` words.
///
/// `push` is never refused. Instead `room` falls two cycles after the queue comes to hold `LEVEL`
/// words, so a writer that obeys it `k` cycles late needs `LEVEL + k + 1 < 2^A`.
///
/// Latency 2; one word a cycle. Outputs are registered. `head.ready` feeds the memory's address, so
/// it should come from a register. Reset empties the queue.
#[derive(LogicBlock, Default)]
pub struct Queue<T: Synth, const A: usize, const LEVEL: usize> {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// Append `data`.
    pub push: Signal<In, bool>,
    /// The word to append.
    pub data: Signal<In, T>,
    /// The writer may go on.
    pub room: Signal<Out, bool>,
    /// The oldest word.
    pub head: Source<T>,
    memory: BlockMemory<T, A>,
    occupancy: Occupancy<A, LEVEL>,
    read_pointer: DFF<Bits<A>>,
    /// `read_pointer + 1` while the head is valid, which keeps a carry chain out of the memory's address.
    following: DFF<Bits<A>>,
    pop: Signal<Local, bool>,
    address: Signal<Local, Bits<A>>,
}

impl<T: Synth, const A: usize, const LEVEL: usize> Queue<T, A, LEVEL> {
    /// With a smaller power of two in place of `2^A`, and a level as far below it.
    pub fn of(words: usize) -> Self {
        Self { memory: BlockMemory::of(words), occupancy: Occupancy::of(words), ..Self::default() }
    }
}

impl<T: Synth, const A: usize, const LEVEL: usize> Logic for Queue<T, A, LEVEL> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, memory, occupancy, read_pointer, following);
        self.pop.next = self.occupancy.head_valid.val() && self.head.ready.val();
        self.occupancy.reset.next = self.reset.val();
        self.occupancy.push.next = self.push.val();
        self.occupancy.pop.next = self.pop.val();
        self.memory.write.next = self.push.val();
        self.memory.write_address.next = self.occupancy.write_address.val();
        self.memory.write_data.next = self.data.val();

        self.address.next = self.read_pointer.q.val();
        if self.pop.val() {
            self.address.next = self.following.q.val();
        }
        self.memory.read_address.next = self.address.val();
        self.read_pointer.d.next = self.address.val();
        self.following.d.next = self.address.val() + 1;
        if self.reset.val() {
            self.read_pointer.d.next = 0.into();
        }
        self.room.next = self.occupancy.room.val();
        self.head.valid.next = self.occupancy.head_valid.val();
        self.head.data.next = self.memory.read_data.val();
    }
}
