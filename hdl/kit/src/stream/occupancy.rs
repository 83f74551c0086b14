//! The counting that the queues share.

use crate::prelude::*;

/// Counts the words of a queue of `2^A`, whose oldest can be read from a memory two cycles after its push.
///
/// Latency 2 from `push` to `head_valid`, and to a fall of `room` at `LEVEL` words. Reset empties it.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Occupancy<const A: usize, const LEVEL: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    /// Only with `head_valid`.
    pub pop: Signal<In, bool>,
    pub write_address: Signal<Out, Bits<A>>,
    pub head_valid: Signal<Out, bool>,
    /// That of the next cycle, reset aside.
    pub next_valid: Signal<Out, bool>,
    pub room: Signal<Out, bool>,
    write_pointer: DFF<Bits<A>>,
    /// Words pushed and not yet popped.
    level: DFF<Bits<A>>,
    has_head: DFF<bool>,
    below_level: DFF<bool>,
    #[default(constant(LEVEL))]
    limit: Constant<Bits<A>>,
}

impl<const A: usize, const LEVEL: usize> Occupancy<A, LEVEL> {
    /// With a smaller power of two in place of `2^A`, and a level as far below it.
    pub fn of(words: usize) -> Self {
        Self { limit: constant(words - ((1 << A) - LEVEL)), ..Self::default() }
    }
}

impl<const A: usize, const LEVEL: usize> Logic for Occupancy<A, LEVEL> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, has_head, below_level);
        dff_setup!(self, clock, write_pointer, level);
        if self.push.val() {
            self.write_pointer.d.next = self.write_pointer.q.val() + 1;
        }
        if self.push.val() && !self.pop.val() {
            self.level.d.next = self.level.q.val() + 1;
        } else if self.pop.val() && !self.push.val() {
            self.level.d.next = self.level.q.val() - 1;
        }
        self.next_valid.next = self.level.q.val().any();
        if self.pop.val() {
            self.next_valid.next = (self.level.q.val() >> 1).any();
        }
        self.has_head.d.next = self.next_valid.val();
        self.below_level.d.next = self.level.q.val() < self.limit.val();
        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.level.d.next = 0.into();
            self.has_head.d.next = false;
            self.below_level.d.next = false;
        }
        self.write_address.next = self.write_pointer.q.val();
        self.head_valid.next = self.has_head.q.val();
        self.room.next = self.below_level.q.val();
    }
}
