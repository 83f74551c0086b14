//! One bank of the Shared Buffer.

use nearbank_kit::prelude::*;
use nearbank_spec::{ADDRESS_BITS, DeviceSize, PORTS, bits_below};

use super::{BufferAccess, Packet};

const PORT_BITS: usize = bits_below(PORTS);

/// Finds which of a bank's words a run from `base` covers. Combinational.
#[derive(LogicBlock, SmartDefault)]
struct RowFinder {
    pub position: Signal<In, Bits<PORT_BITS>>,
    pub base: Signal<In, Bits<ADDRESS_BITS>>,
    pub row: Signal<Out, Bits<ADDRESS_BITS>>,
    /// The run starts in this bank.
    pub is_first: Signal<Out, bool>,
    first_bank: Signal<Local, Bits<PORT_BITS>>,
    #[default(zero())]
    last_bank: Constant<Bits<PORT_BITS>>,
    #[default(zero())]
    bank_bits: Constant<Bits<PORT_BITS>>,
    #[default(zero())]
    last_row: Constant<Bits<ADDRESS_BITS>>,
}

impl RowFinder {
    fn new(banks: usize, rows: usize) -> Self {
        let [last_bank, bank_bits] = [banks - 1, bits_below(banks)].map(constant);
        Self { last_bank, bank_bits, last_row: constant(rows - 1), ..Self::default() }
    }
}

impl Logic for RowFinder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.first_bank.next = self.base.val().get_bits::<PORT_BITS>(0) & self.last_bank.val();
        self.is_first.next = self.first_bank.val() == self.position.val();
        // A run wraps into the next row for the banks below its start. A lone bank has none, and a linter
        // would object to the constant comparison.
        if self.last_bank.val().any() {
            self.row.next = ((self.base.val() >> self.bank_bits.val()) + (self.position.val() < self.first_bank.val()))
                & self.last_row.val();
        } else {
            self.row.next = self.base.val() & self.last_row.val();
        }
    }
}

/// The words whose address is `position` modulo the number of banks. Reads take two cycles.
#[derive(LogicBlock, Default)]
pub(super) struct BufferBank {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<PORT_BITS>>,
    pub read: Signal<In, BufferAccess>,
    /// `read`, one cycle on.
    pub read_passed: Signal<Out, BufferAccess>,
    pub read_data: Signal<Out, Packet>,
    /// One cycle before `write_data`.
    pub write: Signal<In, BufferAccess>,
    pub write_data: Signal<In, Packet>,
    memory: BlockMemory<Word, ADDRESS_BITS>,
    to_read: RowFinder,
    to_write: RowFinder,
    passed: ControlDelay<BufferAccess, 1>,
    reading: ControlDelay<bool, 2>,
    read_row: DFF<Bits<ADDRESS_BITS>>,
    write_row: DFF<Bits<ADDRESS_BITS>>,
    reads: Signal<Local, bool>,
}

impl BufferBank {
    pub fn new(size: DeviceSize) -> Self {
        let (banks, rows) = (size.ports(), size.buffer_words() / size.ports());
        let [to_read, to_write] = [(); 2].map(|()| RowFinder::new(banks, rows));
        Self { memory: BlockMemory::of(rows), to_read, to_write, ..Self::default() }
    }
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

        self.to_read.position.next = self.position.val();
        self.to_read.base.next = self.read.val().base;
        self.reads.next = self.read.val().valid && (self.read.val().spread || self.to_read.is_first.val());
        if self.reads.val() {
            self.read_row.d.next = self.to_read.row.val();
        }
        self.reading.reset.next = self.reset.val();
        self.reading.d.next = self.reads.val();
        self.memory.read_address.next = self.read_row.q.val();
        self.read_data.next.word = self.memory.read_data.val();
        self.read_data.next.valid = self.reading.q.val();

        self.to_write.position.next = self.position.val();
        self.to_write.base.next = self.write.val().base;
        self.write_row.d.next = self.to_write.row.val();
        self.memory.write.next = self.write_data.val().valid;
        self.memory.write_address.next = self.write_row.q.val();
        self.memory.write_data.next = self.write_data.val().word;
    }
}

/// Delays what a bank has read by a cycle. It takes every word, so it can be the block RAM's own output register.
#[derive(LogicBlock, Default)]
pub(super) struct BankOutput {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub access: Signal<In, BufferAccess>,
    pub packet: Signal<In, Packet>,
    pub late_access: Signal<Out, BufferAccess>,
    pub late_packet: Signal<Out, Packet>,
    passed: ControlDelay<BufferAccess, 1>,
    fetched: DFF<Packet>,
}

impl Logic for BankOutput {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, passed, fetched);
        self.passed.reset.next = self.reset.val();
        self.passed.d.next = self.access.val();
        self.fetched.d.next.word = self.packet.val().word;
        self.fetched.d.next.valid = self.packet.val().valid && !self.reset.val();
        self.late_access.next = self.passed.q.val();
        self.late_packet.next = self.fetched.q.val();
    }
}
