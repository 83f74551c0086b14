//! The Shared Buffer: 32 banks, with a network that brings writes to them and another that takes reads away.

mod bank;
mod network;

use bank::BufferBank;
use network::Network;

use super::PORTS;
use crate::prelude::*;

record! {
    /// A word that may be absent.
    pub struct Packet {
        /// The word. It keeps its last value while absent.
        word: Word,
        /// It is present.
        valid: bool,
    }
}

record! {
    /// One cycle's access to the Shared Buffer by all of its ports.
    pub struct BufferAccess {
        /// The access happens.
        valid: bool,
        /// Port 0's word.
        base: Bits<11>,
        /// Port `k` has word `base + k`, modulo the buffer's size. Otherwise all read `base`.
        spread: bool,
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
