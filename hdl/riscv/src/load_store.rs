//! Checks loads and stores in Commit, and lines up their bytes.

use super::buffer_map::AddressDecoder;
use super::commit::Answer;
use super::execute::Computed;
use super::local_memory::READ_LATENCY;
use nearbank_kit::prelude::*;
use nearbank_spec::{ADDRESS_BITS, DeviceSize};

record! {
    /// A load or store in the cycle after Commit. The flags last one cycle; the rest holds.
    pub(super) struct Access {
        /// Repeated, so that each byte is in its place.
        data: Bits<32>,
        /// Within the core's memory, or within a page of the Shared Buffer.
        address: Bits<16>,
        /// In the Shared Buffer.
        word: Bits<ADDRESS_BITS>,
        /// One-hot: which four bytes of a Shared Buffer word.
        piece: Bits<8>,
        bytes: Bits<4>,
        function: Bits<3>,
        local_load: bool,
        local_store: bool,
        buffer_load: bool,
        buffer_store: bool,
        /// The store is not to be made after all: it must wait, or is at fault.
        refused: bool,
        is_bad: bool,
    }
}

/// Turns a load or store into an [`Access`], unless it is misaligned or unmapped.
///
/// Latency 1 to `access`. `bad_access`, `buffer_store` and `word` are for the instruction in Commit.
#[derive(LogicBlock, Default)]
pub(super) struct AccessCheck {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub live: Signal<In, bool>,
    pub computed: Signal<In, Computed>,
    pub bad_access: Signal<Out, bool>,
    pub buffer_store: Signal<Out, bool>,
    pub word: Signal<Out, Bits<ADDRESS_BITS>>,
    pub store_refused: Signal<In, bool>,
    pub access: Signal<Out, Access>,
    decoder: AddressDecoder,
    held: DFF<Access>,
    address: Signal<Local, Bits<32>>,
    data: Signal<Local, Bits<32>>,
    loads: Signal<Local, bool>,
    stores: Signal<Local, bool>,
    shared: Signal<Local, bool>,
    misaligned: Signal<Local, bool>,
    good: Signal<Local, bool>,
}

impl AccessCheck {
    pub fn new(size: DeviceSize) -> Self {
        Self { decoder: AddressDecoder::new(size), ..Self::default() }
    }
}

impl Logic for AccessCheck {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, held);
        self.address.next = self.computed.val().address;
        self.data.next = self.computed.val().second;
        self.loads.next = self.live.val() && self.computed.val().op.control.load;
        self.stores.next = self.live.val() && self.computed.val().op.control.store;
        self.decoder.address.next = self.address.val();
        self.shared.next = self.decoder.is_shared.val();
        self.word.next = self.decoder.word.val();
        self.misaligned.next = (self.computed.val().function.get_bit(0) && self.address.val().get_bit(0))
            || (self.computed.val().function.get_bit(1) && self.address.val().get_bits::<2>(0).any());
        self.good.next = !self.misaligned.val() && self.decoder.is_mapped.val();
        self.bad_access.next = (self.loads.val() || self.stores.val()) && !self.good.val();
        self.buffer_store.next = self.stores.val() && self.shared.val();

        if self.loads.val() || self.stores.val() {
            self.held.d.next.address = self.address.val().get_bits::<16>(0);
            self.held.d.next.word = self.decoder.word.val();
            self.held.d.next.piece = bits::<8>(1) << self.address.val().get_bits::<3>(2);
            self.held.d.next.function = self.computed.val().function;
            if self.computed.val().function.get_bit(1) {
                self.held.d.next.bytes = 15.into();
            } else if self.computed.val().function.get_bit(0) {
                self.held.d.next.bytes = bits::<4>(3) << (self.address.val().get_bits::<2>(0) & 2);
                self.data.next = (self.data.val() << 16) | (self.data.val() & 0xffff);
            } else {
                self.held.d.next.bytes = bits::<4>(1) << self.address.val().get_bits::<2>(0);
                self.data.next = ((self.data.val() & 0xff) << 8) | (self.data.val() & 0xff);
                self.data.next = (self.data.val() << 16) | self.data.val();
            }
            self.held.d.next.data = self.data.val();
        }
        self.held.d.next.is_bad = !self.good.val() || self.reset.val();
        self.held.d.next.local_load = self.loads.val() && !self.shared.val() && !self.reset.val();
        self.held.d.next.local_store = self.stores.val() && !self.shared.val();
        self.held.d.next.buffer_load = self.loads.val() && self.shared.val();
        self.held.d.next.buffer_store = self.buffer_store.val();
        self.held.d.next.refused = self.store_refused.val();
        self.access.next = self.held.q.val();
        self.access.next.buffer_load = self.held.q.val().buffer_load && !self.held.q.val().is_bad;
    }
}

/// Picks a load's bytes out of the four that were read, and extends them. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct LoadAlign {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub access: Signal<In, Access>,
    /// [`READ_LATENCY`] after `access`.
    pub local_data: Signal<In, Bits<32>>,
    pub from_buffer: Signal<In, Answer>,
    pub answer: Signal<Out, Answer>,
    local_due: ControlDelay<bool, READ_LATENCY>,
    raw: DFF<Answer>,
    /// One-hot: the byte that goes lowest, and the byte whose top bit is the sign, if there is one.
    lowest: DFF<Bits<4>>,
    sign_byte: DFF<Bits<4>>,
    /// Bytes in the load, less one.
    extent: DFF<Bits<2>>,
    byte: Signal<Local, Bits<8>>,
    low: Signal<Local, Bits<8>>,
    second: Signal<Local, Bits<8>>,
    negative: Signal<Local, bool>,
    extension: Signal<Local, Bits<32>>,
}

impl Logic for LoadAlign {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, local_due, raw, lowest, sign_byte, extent);
        self.local_due.reset.next = self.reset.val();
        self.local_due.d.next = self.access.val().local_load;
        self.raw.d.next = self.from_buffer.val();
        if self.local_due.q.val() {
            self.raw.d.next.valid = true;
            self.raw.d.next.value = self.local_data.val();
        }
        if self.reset.val() {
            self.raw.d.next.valid = false;
        }

        self.lowest.d.next = bits::<4>(1) << self.access.val().address.get_bits::<2>(0);
        self.sign_byte.d.next = self.access.val().bytes & !(self.access.val().bytes >> 1);
        if self.access.val().function.get_bits::<2>(1).any() {
            self.sign_byte.d.next = 0.into();
        }
        self.extent.d.next =
            self.access.val().function.get_bits::<2>(0) | (self.access.val().function.get_bits::<2>(0) >> 1);

        self.low.next = 0.into();
        self.negative.next = false;
        for i in 0..4 {
            self.byte.next = self.raw.q.val().value.get_bits::<8>(8 * i);
            if self.lowest.q.val().get_bit(i) {
                self.low.next = self.low.val() | self.byte.val();
            }
            self.negative.next =
                self.negative.val() || (self.sign_byte.q.val().get_bit(i) && self.byte.val().get_bit(7));
        }
        self.second.next = self.raw.q.val().value.get_bits::<8>(8);
        if self.lowest.q.val().get_bit(2) {
            self.second.next = self.raw.q.val().value.get_bits::<8>(24);
        }
        self.extension.next = 0.into();
        if self.negative.val() {
            self.extension.next = !bits::<32>(0);
        }
        self.answer.next.valid = self.raw.q.val().valid;
        self.answer.next.value = (self.extension.val() << 8) | bit_cast::<32, 8>(self.low.val());
        if self.extent.q.val().get_bit(1) {
            self.answer.next.value = ((self.raw.q.val().value >> 8) << 8) | bit_cast::<32, 8>(self.low.val());
        } else if self.extent.q.val().get_bit(0) {
            self.answer.next.value = (self.extension.val() << 16)
                | (bit_cast::<32, 8>(self.second.val()) << 8)
                | bit_cast::<32, 8>(self.low.val());
        }
    }
}
