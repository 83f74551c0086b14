//! Builds a completion.

use crate::tlp::{Addressee, Beat, Header, Origin, Outcome};
use nearbank_kit::prelude::*;

record! {
    /// What a completion says beyond what its request did.
    pub(super) struct Reply {
        status: Bits<3>,
        byte_count: Bits<12>,
        lower_address: Bits<7>,
        is_locked: bool,
    }
}

/// Gathers up to 32 dwords, and on `send` offers them as one completion. One that has failed leaves them out.
///
/// `send` comes after the last `append`, and the other inputs stand from then until `sent`. Latency 4.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Responder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<16>>,
    pub request: Signal<In, Header>,
    pub reply: Signal<In, Reply>,
    pub append: Signal<In, bool>,
    pub dword: Signal<In, Bits<32>>,
    pub send: Signal<In, bool>,
    pub sent: Signal<Out, bool>,
    pub beats: Source<Beat>,
    pairs: SkidQueue<Bits<64>, 5, 1>,
    pair: DFF<Bits<64>>,
    pushes: DFF<bool>,
    gathered: DFF<Bits<6>>,
    /// Lets the last pair reach the head of the queue.
    closing: ControlDelay<bool, 3>,
    offering: DFF<bool>,
    length: DFF<Bits<6>>,
    left: DFF<Bits<6>>,
    is_last: DFF<bool>,
    has_sent: DFF<bool>,
    origin: Signal<Local, Origin>,
    outcome: Signal<Local, Outcome>,
    addressee: Signal<Local, Addressee>,
    header: Signal<Local, Header>,
    #[default(zero())]
    blank: Constant<Header>,
}

impl Logic for Responder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, pairs, closing);
        dff_setup!(self, clock, pair, pushes, gathered, offering, length, left, is_last, has_sent);
        if self.append.val() {
            self.gathered.d.next = self.gathered.q.val() + 1;
            self.pair.d.next = bit_cast::<64, 32>(self.dword.val());
            if self.gathered.q.val().get_bit(0) {
                self.pair.d.next = bit_cast::<64, 32>(self.pair.q.val().get_bits::<32>(0))
                    | (bit_cast::<64, 32>(self.dword.val()) << 32);
            }
        }
        self.pushes.d.next = (self.append.val() || self.send.val()) && self.gathered.q.val().get_bit(0);
        self.pairs.reset.next = self.reset.val() || self.has_sent.q.val();
        self.pairs.push.next = self.pushes.q.val();
        self.pairs.data.next = self.pair.q.val();
        self.pairs.head.ready.next = self.beats.ready.val();
        self.closing.reset.next = self.reset.val();
        self.closing.d.next = self.send.val();

        self.has_sent.d.next = self.offering.q.val() && self.beats.ready.val() && self.is_last.q.val();
        if !self.offering.q.val() {
            self.offering.d.next = self.closing.q.val();
            self.length.d.next = self.gathered.q.val();
            if self.reply.val().status.any() {
                self.length.d.next = 0.into();
            }
            self.left.d.next = self.length.q.val();
            self.is_last.d.next = self.length.q.val() < 3;
        } else if self.beats.ready.val() {
            self.offering.d.next = !self.is_last.q.val();
            self.left.d.next = self.left.q.val() - 2;
            self.is_last.d.next = self.left.q.val() < 5;
        }
        if self.reset.val() || self.has_sent.q.val() {
            self.gathered.d.next = 0.into();
            self.pushes.d.next = false;
            self.offering.d.next = false;
            self.has_sent.d.next = false;
        }
        self.sent.next = self.has_sent.q.val();

        self.origin.next = self.request.val().second.into();
        self.outcome.next.byte_count = self.reply.val().byte_count;
        self.outcome.next.count_modified = false;
        self.outcome.next.status = self.reply.val().status;
        self.outcome.next.completer = self.id.val();
        self.addressee.next.lower_address = self.reply.val().lower_address;
        self.addressee.next.reserved = false;
        self.addressee.next.tag = self.origin.val().tag;
        self.addressee.next.requester = self.origin.val().requester;
        self.header.next = self.blank.val();
        self.header.next.length = bit_cast::<10, 6>(self.length.q.val());
        self.header.next.attributes = self.request.val().attributes;
        self.header.next.tag_8 = self.request.val().tag_8;
        self.header.next.traffic_class = self.request.val().traffic_class;
        self.header.next.tag_9 = self.request.val().tag_9;
        self.header.next.type_code = bits::<5>(0b01010).replace_bit(0, self.reply.val().is_locked);
        self.header.next.has_data = self.length.q.val().any();
        self.header.next.second = self.outcome.val().into();
        self.header.next.third = self.addressee.val().into();
        self.beats.valid.next = self.offering.q.val();
        self.beats.data.next.header = self.header.val();
        self.beats.data.next.data = self.pairs.head.data.val();
        self.beats.data.next.keep =
            bits::<2>(0).replace_bit(0, self.left.q.val().any()).replace_bit(1, (self.left.q.val() >> 1).any());
        self.beats.data.next.last = self.is_last.q.val();
    }
}
