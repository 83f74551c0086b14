//! Loads and stores, from Execute to Commit.

use nearbank_kit::prelude::*;
use nearbank_spec::{ADDRESS_BITS, DeviceSize};

use super::byte_merge::{ByteMerge, Piece};
use super::cache::{SET_BITS, SetIndex};
use crate::buffer_map::AddressDecoder;
use crate::decode::Op;
use crate::{CodeWrite, ENTRY_BITS};

record! {
    /// A load or store.
    pub(super) struct Reference {
        /// Within the core's memory, or within a page of the Shared Buffer.
        address: Bits<16>,
        /// In the Shared Buffer, and that word's set in the cache.
        word: Bits<ADDRESS_BITS>,
        set: Bits<SET_BITS>,
        function: Bits<3>,
        valid: bool,
        store: bool,
        shared: bool,
        /// It is misaligned or unmapped.
        bad: bool,
    }
}

/// Whether `earlier` stores to the four bytes that `later` lies in. Combinational.
#[derive(LogicBlock, Default)]
struct StoreOverlap {
    pub earlier: Signal<In, Reference>,
    pub later: Signal<In, Reference>,
    pub holds: Signal<Out, bool>,
}

impl Logic for StoreOverlap {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.holds.next = self.earlier.val().valid
            && self.earlier.val().store
            && self.earlier.val().shared == self.later.val().shared
            && self.earlier.val().word == self.later.val().word
            && (self.earlier.val().address >> 2) == (self.later.val().address >> 2);
    }
}

/// Picks a load's bytes out of four, and extends them. Combinational.
#[derive(LogicBlock, Default)]
struct LoadExtension {
    pub load: Signal<In, Reference>,
    pub data: Signal<In, Bits<32>>,
    pub value: Signal<Out, Bits<32>>,
    half: Signal<Local, Bits<32>>,
    byte: Signal<Local, Bits<32>>,
}

impl Logic for LoadExtension {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.half.next = self.data.val() & 0xffff;
        if self.load.val().address.get_bit(1) {
            self.half.next = self.data.val() >> 16;
        }
        self.byte.next = self.half.val() & 0xff;
        if self.load.val().address.get_bit(0) {
            self.byte.next = self.half.val() >> 8;
        }
        if !self.load.val().function.get_bit(2) && self.half.val().get_bit(15) {
            self.half.next = self.half.val() | 0xffff_0000_u64;
        }
        if !self.load.val().function.get_bit(2) && self.byte.val().get_bit(7) {
            self.byte.next = self.byte.val() | 0xffff_ff00_u64;
        }
        self.value.next = self.byte.val();
        if self.load.val().function.get_bit(1) {
            self.value.next = self.data.val();
        } else if self.load.val().function.get_bit(0) {
            self.value.next = self.half.val();
        }
    }
}

/// One load or store a cycle, which never waits. `flush` drops those under way.
///
/// Both read four bytes at the end of Execute. Memory puts in their place what the two stores ahead have yet to show. In
/// Commit, a store lays its bytes over them and writes all four back.
#[derive(LogicBlock, Default)]
pub(super) struct LoadStoreUnit {
    pub clock: Signal<In, Clock>,
    pub flush: Signal<In, bool>,
    /// In Execute.
    pub executing: Signal<In, Op>,
    pub address: Signal<In, Bits<32>>,
    pub reading: Signal<Out, Reference>,
    /// In Memory.
    pub matching: Signal<Out, Reference>,
    pub local_data: Signal<In, Bits<32>>,
    pub cached: Signal<In, Piece>,
    pub loaded: Signal<Out, Bits<32>>,
    /// In Commit.
    pub committing: Signal<Out, Reference>,
    pub live: Signal<In, bool>,
    pub stored: Signal<In, Bits<32>>,
    pub merged: Signal<Out, Piece>,
    pub local_write: Signal<Out, CodeWrite>,
    decoder: AddressDecoder,
    index: SetIndex,
    in_memory: DFF<Reference>,
    in_commit: DFF<Reference>,
    in_write: DFF<Reference>,
    /// The four bytes before the store in Commit, and after the one in Write.
    before: DFF<Piece>,
    after: DFF<Piece>,
    on_commit: StoreOverlap,
    on_write: StoreOverlap,
    extension: LoadExtension,
    merge: ByteMerge,
    started: Signal<Local, Reference>,
    own: Signal<Local, Piece>,
    changed: Signal<Local, Piece>,
    latest: Signal<Local, Piece>,
}

impl LoadStoreUnit {
    pub fn new(size: DeviceSize) -> Self {
        Self { decoder: AddressDecoder::new(size), ..Self::default() }
    }
}

impl Logic for LoadStoreUnit {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, in_memory, in_commit, in_write, before, after);

        // Execute.
        self.decoder.address.next = self.address.val();
        self.index.word.next = self.decoder.word.val();
        self.started.next.address = self.address.val().get_bits::<16>(0);
        self.started.next.word = self.decoder.word.val();
        self.started.next.set = self.index.set.val();
        self.started.next.function = self.executing.val().word.get_bits::<3>(12);
        self.started.next.valid = self.executing.val().valid
            && !self.flush.val()
            && (self.executing.val().control.load || self.executing.val().control.store);
        self.started.next.store = self.executing.val().control.store;
        self.started.next.shared = self.decoder.is_shared.val();
        self.started.next.bad = !self.decoder.is_mapped.val()
            || (self.executing.val().word.get_bit(12) && self.address.val().get_bit(0))
            || (self.executing.val().word.get_bit(13) && self.address.val().get_bits::<2>(0).any());
        self.reading.next = self.started.val();
        self.in_memory.d.next = self.started.val();

        // Commit.
        self.own.next.data = self.stored.val();
        self.own.next.marks = 15.into();
        if self.in_commit.q.val().function.get_bit(0) {
            self.own.next.data = (self.stored.val() << 16) | (self.stored.val() & 0xffff);
            self.own.next.marks = bits::<4>(3) << (self.in_commit.q.val().address.get_bits::<2>(0) & 2);
        } else if !self.in_commit.q.val().function.get_bit(1) {
            self.own.next.data = ((self.stored.val() & 0xff) << 8) | (self.stored.val() & 0xff);
            self.own.next.data = (self.own.val().data << 16) | self.own.val().data;
            self.own.next.marks = bits::<4>(1) << self.in_commit.q.val().address.get_bits::<2>(0);
        }
        self.merge.under.next = self.before.q.val().data;
        self.merge.over.next = self.own.val();
        self.changed.next.data = self.merge.merged.val();
        self.changed.next.marks = self.before.q.val().marks | self.own.val().marks;
        self.committing.next = self.in_commit.q.val();
        self.merged.next = self.changed.val();
        self.local_write.next.data = self.changed.val().data;
        self.local_write.next.address = self.in_commit.q.val().address.get_bits::<ENTRY_BITS>(2);
        self.local_write.next.valid = self.live.val()
            && self.in_commit.q.val().valid
            && self.in_commit.q.val().store
            && !self.in_commit.q.val().shared
            && !self.in_commit.q.val().bad;
        self.in_write.d.next = self.in_commit.q.val();
        self.after.d.next = self.changed.val();

        // Memory. A store ahead that does not take effect flushes this access too.
        self.on_commit.earlier.next = self.in_commit.q.val();
        self.on_commit.later.next = self.in_memory.q.val();
        self.on_write.earlier.next = self.in_write.q.val();
        self.on_write.later.next = self.in_memory.q.val();
        self.latest.next = self.cached.val();
        if self.on_commit.holds.val() {
            self.latest.next = self.changed.val();
        } else if self.on_write.holds.val() {
            self.latest.next = self.after.q.val();
        } else if !self.in_memory.q.val().shared {
            self.latest.next.data = self.local_data.val();
        }
        self.matching.next = self.in_memory.q.val();
        self.extension.load.next = self.in_memory.q.val();
        self.extension.data.next = self.latest.val().data;
        self.loaded.next = self.extension.value.val();
        self.before.d.next = self.latest.val();
        self.in_commit.d.next = self.in_memory.q.val();
        self.in_commit.d.next.valid = self.in_memory.q.val().valid && !self.flush.val();
    }
}
