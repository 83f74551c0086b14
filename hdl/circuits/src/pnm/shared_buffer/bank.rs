//! One bank of the Shared Buffer.

use super::{BufferAccess, Packet};
use crate::prelude::*;

/// The 64 words whose address is `position` modulo 32. Reads take two cycles.
#[derive(LogicBlock, Default)]
pub(super) struct BufferBank {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<5>>,
    pub read: Signal<In, BufferAccess>,
    /// `read`, one cycle on.
    pub read_passed: Signal<Out, BufferAccess>,
    pub read_data: Signal<Out, Packet>,
    /// One cycle before `write_data`.
    pub write: Signal<In, BufferAccess>,
    pub write_data: Signal<In, Packet>,
    memory: Memory<Word, 6>,
    passed: ControlDelay<BufferAccess, 1>,
    reading: ControlDelay<bool, 2>,
    read_row: DFF<Bits<6>>,
    write_row: DFF<Bits<6>>,
    reads: Signal<Local, bool>,
}

impl Logic for BufferBank {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, memory, passed, reading, write_row);
        dff_setup!(self, clock, read_row);
        self.passed.reset.next = self.reset.val();
        self.passed.d.next = self.read.val();
        self.read_passed.next = self.passed.q.val();

        // A run of 32 words wraps into the next row for the banks below its start.
        self.reads.next = self.read.val().valid
            && (self.read.val().spread || self.read.val().base.get_bits::<5>(0) == self.position.val());
        if self.reads.val() {
            self.read_row.d.next =
                self.read.val().base.get_bits::<6>(5) + (self.position.val() < self.read.val().base.get_bits::<5>(0));
        }
        self.reading.reset.next = self.reset.val();
        self.reading.d.next = self.reads.val();
        self.memory.read_address.next = self.read_row.q.val();
        self.read_data.next.word = self.memory.read_data.val();
        self.read_data.next.valid = self.reading.q.val();

        self.write_row.d.next =
            self.write.val().base.get_bits::<6>(5) + (self.position.val() < self.write.val().base.get_bits::<5>(0));
        self.memory.write.next = self.write_data.val().valid;
        self.memory.write_address.next = self.write_row.q.val();
        self.memory.write_data.next = self.write_data.val().word;
    }
}
