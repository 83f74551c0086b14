//! The Shared Buffer: a bank for each port, with a network that brings writes to them and another that takes reads away.

mod bank;
mod network;

use bank::{BankOutput, BufferBank};
pub use nearbank_kit::stream::Packet;
use nearbank_spec::{ADDRESS_BITS, DeviceSize};
use network::Network;

use super::PORTS;
use nearbank_kit::prelude::*;

record! {
    /// One cycle's access to the Shared Buffer by all of its ports.
    pub struct BufferAccess {
        /// The access happens.
        valid: bool,
        /// Port 0's word.
        base: Bits<ADDRESS_BITS>,
        /// Port `k` has word `base + k`, modulo the buffer's size. Otherwise all read `base`.
        spread: bool,
    }
}

/// By default 64 KB in 32 banks, with a port for each bank. In every cycle they can both read and write a run of
/// consecutive words, one for each port, starting anywhere. A read can instead send one word to all ports.
///
/// **Handshake.** None. Read data follows `read` by [`SharedBuffer::READ_LATENCY`]. Write data
/// follows `write` by one cycle, and only its valid packets are written; writes are always spread.
///
/// **Ordering.** A read sees a write made [`SharedBuffer::WRITE_LATENCY`] cycles or more before it.
///
/// **Reset** drops the accesses in flight and keeps the contents.
#[derive(LogicBlock)]
pub struct SharedBuffer {
    /// The clock.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset.
    pub reset: Signal<In, bool>,
    /// The words to read.
    pub read: Signal<In, BufferAccess>,
    /// Each port's word.
    pub read_data: Vec<Signal<Out, Packet>>,
    /// The words to write.
    pub write: Signal<In, BufferAccess>,
    /// Each port's word.
    pub write_data: Vec<Signal<In, Packet>>,
    to_banks: Network,
    banks: Replicas<BufferBank, PORTS>,
    /// With few ports the banks are deep, and so slow block RAM. These then take the place of a stage of `to_ports`.
    bank_outputs: Replicas<BankOutput, 0>,
    to_ports: Network,
}

impl SharedBuffer {
    /// From `read` to `read_data`.
    pub const READ_LATENCY: usize = 2 + Network::LATENCY;
    /// From `write` to the first `read` that sees it.
    pub const WRITE_LATENCY: usize = 1 + Network::LATENCY;

    /// That of such a device. Its latencies are the same at every size.
    pub fn new(size: DeviceSize) -> Self {
        let spare_stages = usize::from(size.ports() <= Network::TWO_STAGE_PORTS);
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            read: Signal::default(),
            read_data: ports(size.ports()),
            write: Signal::default(),
            write_data: ports(size.ports()),
            to_banks: Network::new(size.ports(), Network::LATENCY),
            banks: Replicas::with(size.ports(), move || BufferBank::new(size)),
            bank_outputs: Replicas::new(spare_stages * size.ports()),
            to_ports: Network::new(size.ports(), Network::LATENCY - spare_stages),
        }
    }
}

impl Default for SharedBuffer {
    fn default() -> Self {
        Self::new(DeviceSize::CENT)
    }
}

impl Logic for SharedBuffer {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, to_banks, to_ports);
        self.to_banks.reset.next = self.reset.val();
        self.to_banks.inward.next = true;
        self.to_ports.reset.next = self.reset.val();
        self.to_ports.inward.next = false;
        for k in 0..self.banks.len() {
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
        for k in 0..self.bank_outputs.len() {
            self.bank_outputs[k].clock.next = self.clock.val();
            self.bank_outputs[k].reset.next = self.reset.val();
            self.bank_outputs[k].access.next = self.banks[k].read_passed.val();
            self.bank_outputs[k].packet.next = self.banks[k].read_data.val();
            self.to_ports.accesses[k].next = self.bank_outputs[k].late_access.val();
            self.to_ports.inputs[k].next = self.bank_outputs[k].late_packet.val();
        }
    }
}
