//! A two-wide core's own 64 KB.

use nearbank_kit::prelude::*;

use super::load_store::Reference;
use crate::{CodeWrite, ENTRY_BITS, Pc};

const ROW_BITS: usize = ENTRY_BITS - 1;

/// Two banks of alternate four-byte words. Read latency 1. A load or store takes its bank's read port from Fetch, and
/// `code` takes the write ports from stores.
#[derive(LogicBlock, Default)]
pub(super) struct LocalBanks {
    pub clock: Signal<In, Clock>,
    pub code: Signal<In, CodeWrite>,
    pub fetch_pc: [Signal<In, Pc>; 2],
    pub port_taken: [Signal<Out, bool>; 2],
    pub data: [Signal<Out, Bits<32>>; 2],
    pub reading: Signal<In, Reference>,
    pub loaded: Signal<Out, Bits<32>>,
    pub write: Signal<In, CodeWrite>,
    loading: DFF<CodeWrite>,
    read_odd: DFF<bool>,
    banks: Replicas<BlockMemory<Bits<32>, ROW_BITS>, 2>,
    written: Signal<Local, CodeWrite>,
    /// A bit for each bank.
    reads: Signal<Local, Bits<2>>,
    writes: Signal<Local, Bits<2>>,
}

impl Logic for LocalBanks {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, loading, read_odd);
        self.loading.d.next = self.code.val();
        self.written.next = self.write.val();
        if self.loading.q.val().valid {
            self.written.next = self.loading.q.val();
        }
        self.reads.next = bits::<2>(0).replace_bit(0, self.reading.val().valid && !self.reading.val().shared)
            << self.reading.val().address.get_bits::<1>(2);
        self.writes.next =
            bits::<2>(0).replace_bit(0, self.written.val().valid) << self.written.val().address.get_bits::<1>(0);
        for i in 0..2 {
            self.banks[i].clock.next = self.clock.val();
            self.banks[i].read_address.next = self.fetch_pc[i].val().get_bits::<ROW_BITS>(1);
            if self.reads.val().get_bit(i) {
                self.banks[i].read_address.next = self.reading.val().address.get_bits::<ROW_BITS>(3);
            }
            self.banks[i].write.next = self.writes.val().get_bit(i);
            self.banks[i].write_address.next = self.written.val().address.get_bits::<ROW_BITS>(1);
            self.banks[i].write_data.next = self.written.val().data;
            self.port_taken[i].next = self.reads.val().get_bit(i);
            self.data[i].next = self.banks[i].read_data.val();
        }
        self.read_odd.d.next = self.reads.val().get_bit(1);
        self.loaded.next = self.banks[0].read_data.val();
        if self.read_odd.q.val() {
            self.loaded.next = self.banks[1].read_data.val();
        }
    }
}
