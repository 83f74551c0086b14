//! What Fetch remembers about an instruction.

use nearbank_kit::prelude::*;

use crate::Pc;

/// A direct-mapped table of 32 values, for the instructions at even addresses or for those at odd ones.
///
/// `found` and `value` follow `pc` by one cycle, and miss a write of that cycle. `clear` empties it.
#[derive(LogicBlock, Default)]
pub(super) struct PcTable<T: Synth> {
    pub clock: Signal<In, Clock>,
    pub clear: Signal<In, bool>,
    pub pc: Signal<In, Pc>,
    pub found: Signal<Out, bool>,
    pub value: Signal<Out, T>,
    pub write: Signal<In, bool>,
    pub write_pc: Signal<In, Pc>,
    pub write_value: Signal<In, T>,
    tags: Memory<Bits<9>, 5>,
    values: Memory<T, 5>,
    used: DFF<Bits<32>>,
    was_used: DFF<bool>,
    wanted: DFF<Bits<9>>,
    row: Signal<Local, Bits<5>>,
    write_row: Signal<Local, Bits<5>>,
}

impl<T: Synth> Logic for PcTable<T> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, tags, values, was_used, wanted);
        dff_setup!(self, clock, used);
        self.row.next = self.pc.val().get_bits::<5>(1);
        self.tags.read_address.next = self.row.val();
        self.values.read_address.next = self.row.val();
        self.was_used.d.next = self.used.q.val().get_bit(self.row.val().index());
        self.wanted.d.next = self.pc.val().get_bits::<9>(6);
        self.found.next = self.was_used.q.val() && self.tags.read_data.val() == self.wanted.q.val();
        self.value.next = self.values.read_data.val();

        self.write_row.next = self.write_pc.val().get_bits::<5>(1);
        self.tags.write.next = self.write.val();
        self.tags.write_address.next = self.write_row.val();
        self.tags.write_data.next = self.write_pc.val().get_bits::<9>(6);
        self.values.write.next = self.write.val();
        self.values.write_address.next = self.write_row.val();
        self.values.write_data.next = self.write_value.val();
        if self.clear.val() {
            self.used.d.next = 0.into();
        } else if self.write.val() {
            self.used.d.next = self.used.q.val() | (bits::<32>(1) << self.write_row.val());
        }
    }
}
