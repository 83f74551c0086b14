//! From an AXI4 address channel to a request's header.

use crate::BURST_BEATS;
use crate::tlp::{Header, Origin};
use nearbank_kit::prelude::*;

/// The header of a memory request with tag 0, whose first dword is whole. Combinational.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct MemoryHeader {
    pub id: Signal<In, Bits<16>>,
    pub low: Signal<In, Bits<32>>,
    pub high: Signal<In, Bits<32>>,
    /// `high` is not zero. Only then may the header have four dwords.
    pub is_high: Signal<In, bool>,
    pub is_write: Signal<In, bool>,
    pub dwords: Signal<In, Bits<10>>,
    pub last_bytes: Signal<In, Bits<4>>,
    pub header: Signal<Out, Header>,
    origin: Signal<Local, Origin>,
    #[default(zero())]
    blank: Constant<Header>,
}

impl Logic for MemoryHeader {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.origin.next.first_bytes = 15.into();
        self.origin.next.last_bytes = self.last_bytes.val();
        self.origin.next.tag = 0.into();
        self.origin.next.requester = self.id.val();
        self.header.next = self.blank.val();
        self.header.next.length = self.dwords.val();
        self.header.next.is_long = self.is_high.val();
        self.header.next.has_data = self.is_write.val();
        self.header.next.second = self.origin.val().into();
        self.header.next.third = self.low.val();
        if self.is_high.val() {
            self.header.next.third = self.high.val();
            self.header.next.fourth = self.low.val();
        }
    }
}

record! {
    /// A transfer on an AXI4 address channel.
    pub(crate) struct BurstAddress {
        id: bool,
        address: Bits<64>,
        len: Bits<8>,
        size: Bits<3>,
        burst: Bits<2>,
    }
}

record! {
    /// A burst, and the request that would make it.
    pub(crate) struct Burst {
        header: Header,
        id: bool,
        /// Its beats, less one.
        len: Bits<8>,
        is_legal: bool,
    }
}

/// A burst is legal if it has up to 16 whole, aligned beats at rising addresses within a 4 KB page.
///
/// Latency 2; a burst every three cycles. Reset drops it.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct BurstCheck {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<16>>,
    pub is_write: Signal<In, bool>,
    pub addresses: Sink<BurstAddress>,
    pub bursts: Source<Burst>,
    builder: MemoryHeader,
    taken: DFF<BurstAddress>,
    is_held: DFF<bool>,
    is_checked: DFF<bool>,
    is_high: DFF<bool>,
    has_shape: DFF<bool>,
    crosses_page: DFF<bool>,
    beats: DFF<Bits<5>>,
    last_beat: Signal<Local, Bits<10>>,
    #[default(constant(BURST_BEATS))]
    most_beats: Constant<Bits<8>>,
}

impl Logic for BurstCheck {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, taken, is_held, is_checked, is_high, has_shape, crosses_page, beats);
        if !self.is_held.q.val() {
            self.taken.d.next = self.addresses.data.val();
            self.is_held.d.next = self.addresses.valid.val();
        }
        self.is_checked.d.next = self.is_held.q.val();
        if (self.is_checked.q.val() && self.bursts.ready.val()) || self.reset.val() {
            self.is_held.d.next = false;
            self.is_checked.d.next = false;
        }
        self.is_high.d.next = self.taken.q.val().address.get_bits::<32>(32).any();
        self.has_shape.d.next = self.taken.q.val().len < self.most_beats.val()
            && self.taken.q.val().size == 3
            && self.taken.q.val().burst == 1
            && !self.taken.q.val().address.get_bits::<3>(0).any();
        self.last_beat.next =
            bit_cast::<10, 9>(self.taken.q.val().address.get_bits::<9>(3)) + bit_cast::<10, 8>(self.taken.q.val().len);
        self.crosses_page.d.next = self.last_beat.val().get_bit(9);
        self.beats.d.next = self.taken.q.val().len.get_bits::<5>(0) + 1;

        self.builder.id.next = self.id.val();
        self.builder.low.next = self.taken.q.val().address.get_bits::<32>(0);
        self.builder.high.next = self.taken.q.val().address.get_bits::<32>(32);
        self.builder.is_high.next = self.is_high.q.val();
        self.builder.is_write.next = self.is_write.val();
        self.builder.dwords.next = bit_cast::<10, 5>(self.beats.q.val()) << 1;
        self.builder.last_bytes.next = 15.into();
        self.addresses.ready.next = !self.is_held.q.val();
        self.bursts.valid.next = self.is_checked.q.val();
        self.bursts.data.next.header = self.builder.header.val();
        self.bursts.data.next.id = self.taken.q.val().id;
        self.bursts.data.next.len = self.taken.q.val().len;
        self.bursts.data.next.is_legal = self.has_shape.q.val() && !self.crosses_page.q.val();
    }
}
