//! From a pipeline that cannot stall to a stream that can.

use super::occupancy::Occupancy;
use crate::prelude::*;

/// A [`Queue`] and then a [`Skid`], for a reader whose `head.ready` settles late or comes from off the chip.
///
/// The slice's `ready` is known a cycle ahead, so the memory's address is a register and may reach any number of bits.
/// `push` and `room` are as for the queue. Latency 3; one word a cycle. Outputs are registered. Reset empties it.
#[derive(LogicBlock, Default)]
pub struct SkidQueue<T: Synth, const A: usize, const LEVEL: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub data: Signal<In, T>,
    pub room: Signal<Out, bool>,
    pub head: Source<T>,
    memory: BlockMemory<T, A>,
    occupancy: Occupancy<A, LEVEL>,
    /// The slice takes a word in this cycle.
    popping: DFF<bool>,
    /// The oldest word that it has not taken by the end of this cycle.
    read_pointer: DFF<Bits<A>>,
    slice: Skid<T>,
    stalls: Signal<Local, bool>,
    will_pop: Signal<Local, bool>,
}

impl<T: Synth, const A: usize, const LEVEL: usize> Logic for SkidQueue<T, A, LEVEL> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, memory, occupancy, popping, slice);
        dff_setup!(self, clock, read_pointer);
        self.occupancy.reset.next = self.reset.val();
        self.occupancy.push.next = self.push.val();
        self.occupancy.pop.next = self.popping.q.val();
        self.room.next = self.occupancy.room.val();
        self.memory.write.next = self.push.val();
        self.memory.write_address.next = self.occupancy.write_address.val();
        self.memory.write_data.next = self.data.val();
        self.memory.read_address.next = self.read_pointer.q.val();

        self.slice.reset.next = self.reset.val();
        self.slice.inlet.valid.next = self.popping.q.val();
        self.slice.inlet.data.next = self.memory.read_data.val();
        Source::<T>::link(&mut self.head, &mut self.slice.outlet);
        self.stalls.next = self.slice.outlet.valid.val()
            && !self.head.ready.val()
            && (self.popping.q.val() || !self.slice.inlet.ready.val());
        self.will_pop.next = self.occupancy.next_valid.val() && !self.stalls.val();
        self.popping.d.next = self.will_pop.val() && !self.reset.val();
        if self.reset.val() {
            self.read_pointer.d.next = 0.into();
        } else if self.will_pop.val() {
            self.read_pointer.d.next = self.read_pointer.q.val() + 1;
        }
    }
}
