//! The Shared Buffer.

use super::PORTS;
use super::network::{BufferAccess, Network, Packet};
use crate::prelude::*;

/// The 64 words whose address is `position` modulo 32. Reads take two cycles.
#[derive(LogicBlock, Default)]
struct BufferBank {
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

/// 64 KB in 32 banks, with 32 ports that in every cycle can both read and write a run of up to 32
/// consecutive words, starting anywhere. A read can instead send one word to all ports.
///
/// **Handshake.** None. Read data follows `read` by [`SharedBuffer::READ_LATENCY`]. Write data
/// follows `write` by one cycle, and only its valid packets are written; writes are always spread.
///
/// **Ordering.** A read sees a write made [`SharedBuffer::WRITE_LATENCY`] cycles or more before it.
///
/// **Reset** drops the accesses in flight and keeps the contents.
#[derive(LogicBlock, Default)]
pub struct SharedBuffer {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// The words to read.
    pub read: Signal<In, BufferAccess>,
    /// Each port's word.
    pub read_data: [Signal<Out, Packet>; PORTS],
    /// The words to write.
    pub write: Signal<In, BufferAccess>,
    /// Each port's word.
    pub write_data: [Signal<In, Packet>; PORTS],
    to_banks: Network,
    banks: Replicas<BufferBank, PORTS>,
    to_ports: Network,
}

impl SharedBuffer {
    /// From `read` to `read_data`.
    pub const READ_LATENCY: usize = 2 + Network::LATENCY;
    /// From `write` to the first `read` that sees it.
    pub const WRITE_LATENCY: usize = 1 + Network::LATENCY;
}

impl Logic for SharedBuffer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, to_banks, to_ports);
        self.to_banks.reset.next = self.reset.val();
        self.to_banks.inward.next = true;
        self.to_ports.reset.next = self.reset.val();
        self.to_ports.inward.next = false;
        for k in 0..PORTS {
            self.to_banks.accesses[k].next = self.write.val();
            self.to_banks.inputs[k].next = self.write_data[k].val();

            self.banks[k].clock.next = self.clock.val();
            self.banks[k].reset.next = self.reset.val();
            self.banks[k].position.next = k.to_bits();
            self.banks[k].write.next = self.to_banks.late_accesses[k].val();
            self.banks[k].write_data.next = self.to_banks.outputs[k].val();
            self.banks[k].read.next = self.read.val();

            self.to_ports.accesses[k].next = self.banks[k].read_passed.val();
            self.to_ports.inputs[k].next = self.banks[k].read_data.val();
            self.read_data[k].next = self.to_ports.outputs[k].val();
        }
    }
}
