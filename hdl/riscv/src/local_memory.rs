//! A core's own 64 KB.

use super::CodeWrite;
use super::load_store::Access;
use nearbank_kit::prelude::*;

/// From an address to its word: a register on either side of the block RAMs, which lie far apart.
pub(super) const READ_LATENCY: usize = 3;

record! {
    struct Store {
        data: Bits<32>,
        address: Bits<14>,
        bytes: Bits<4>,
    }
}

/// Latency [`READ_LATENCY`]. A load takes the read port from Fetch, and `code` takes the write port from stores.
///
/// Only Fetch can read a word as it is written, and with no `FENCE.I` a routine may not run what it stores.
#[derive(LogicBlock, Default)]
pub(super) struct LocalMemory {
    pub clock: Signal<In, Clock>,
    pub code: Signal<In, CodeWrite>,
    pub fetch_address: Signal<In, Bits<14>>,
    pub access: Signal<In, Access>,
    pub data: Signal<Out, Bits<32>>,
    read_address: DFF<Bits<14>>,
    store: DFF<Store>,
    bytes: Replicas<BlockMemory<Bits<8>, 14>, 4>,
    /// Takes every word that is read, so it can be the block RAMs' own output register.
    fetched: DFF<Bits<32>>,
}

impl Logic for LocalMemory {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, read_address, store, fetched);
        self.read_address.d.next = self.fetch_address.val();
        if self.access.val().local_load {
            self.read_address.d.next = self.access.val().address.get_bits::<14>(2);
        }
        self.store.d.next.address = self.access.val().address.get_bits::<14>(2);
        self.store.d.next.data = self.access.val().data;
        self.store.d.next.bytes = 0.into();
        if self.code.val().valid {
            self.store.d.next.address = self.code.val().address;
            self.store.d.next.data = self.code.val().data;
            self.store.d.next.bytes = 15.into();
        } else if self.access.val().local_store && !self.access.val().is_bad {
            self.store.d.next.bytes = self.access.val().bytes;
        }

        for i in 0..4 {
            self.bytes[i].clock.next = self.clock.val();
            self.bytes[i].read_address.next = self.read_address.q.val();
            self.bytes[i].write.next = self.store.q.val().bytes.get_bit(i);
            self.bytes[i].write_address.next = self.store.q.val().address;
            self.bytes[i].write_data.next = self.store.q.val().data.get_bits::<8>(8 * i);
        }
        self.fetched.d.next = bit_cast::<32, 8>(self.bytes[0].read_data.val())
            | (bit_cast::<32, 8>(self.bytes[1].read_data.val()) << 8)
            | (bit_cast::<32, 8>(self.bytes[2].read_data.val()) << 16)
            | (bit_cast::<32, 8>(self.bytes[3].read_data.val()) << 24);
        self.data.next = self.fetched.q.val();
    }
}
