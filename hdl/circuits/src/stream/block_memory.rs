//! A memory that maps to block RAM with no logic round it.

use crate::prelude::*;

/// A [`Memory`] whose user does not rely on a word that is read in the cycle of its write.
///
/// So synthesis needs no bypass, and may be told so. Read latency 1. Starts zeroed; no reset.
#[derive(LogicBlock, Default)]
pub(crate) struct BlockMemory<T: Synth, const A: usize> {
    pub clock: Signal<In, Clock>,
    pub read_address: Signal<In, Bits<A>>,
    pub read_data: Signal<Out, T>,
    pub write: Signal<In, bool>,
    pub write_address: Signal<In, Bits<A>>,
    pub write_data: Signal<In, T>,
    ram: RAM<T, A>,
}

impl<T: Synth, const A: usize> Logic for BlockMemory<T, A> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.ram.read_clock.next = self.clock.val();
        self.ram.read_address.next = self.read_address.val();
        self.read_data.next = self.ram.read_data.val();
        self.ram.write_clock.next = self.clock.val();
        self.ram.write_enable.next = self.write.val();
        self.ram.write_address.next = self.write_address.val();
        self.ram.write_data.next = self.write_data.val();
    }
}
