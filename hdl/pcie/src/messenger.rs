//! The one-beat TLPs that an endpoint sends of its own accord: interrupts and messages.

use crate::VECTORS;
use crate::requester::MemoryHeader;
use crate::tlp::{Beat, Header};
use nearbank_kit::prelude::*;

record! {
    /// The MSI capability's registers.
    pub(crate) struct Msi {
        is_enabled: bool,
        has_both_vectors: bool,
        low: Bits<32>,
        high: Bits<32>,
        data: Bits<16>,
        mask: Bits<VECTORS>,
    }
}

/// Turns pulses into MSI writes. Those of one vector that come before its write is offered share that write.
///
/// A vector stays pending while it is masked or the endpoint may not master. With MSI disabled, pulses are dropped.
#[derive(LogicBlock, Default)]
pub(crate) struct Interrupter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<16>>,
    pub msi: Signal<In, Msi>,
    pub masters: Signal<In, bool>,
    pub interrupts: Signal<In, Bits<VECTORS>>,
    pub pending: Signal<Out, Bits<VECTORS>>,
    pub beats: Source<Beat>,
    builder: MemoryHeader,
    is_high: DFF<bool>,
    waiting: DFF<Bits<VECTORS>>,
    offering: DFF<bool>,
    offered_header: DFF<Header>,
    offered_data: DFF<Bits<16>>,
    /// The vector that was sent last, which gives way to the other.
    was_second: DFF<bool>,
    due: Signal<Local, Bits<VECTORS>>,
    is_second: Signal<Local, bool>,
    left: Signal<Local, Bits<VECTORS>>,
}

impl Logic for Interrupter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, is_high, waiting, offering, offered_header, offered_data, was_second);
        self.is_high.d.next = self.msi.val().high.any();
        self.builder.id.next = self.id.val();
        self.builder.low.next = self.msi.val().low;
        self.builder.high.next = self.msi.val().high;
        self.builder.is_high.next = self.is_high.q.val();
        self.builder.is_write.next = true;
        self.builder.dwords.next = 1.into();
        self.builder.last_bytes.next = 0.into();

        self.due.next = self.waiting.q.val() & !self.msi.val().mask;
        self.is_second.next = self.due.val().get_bit(1) && !(self.due.val().get_bit(0) && self.was_second.q.val());
        self.left.next = self.waiting.q.val();
        if self.offering.q.val() {
            self.offering.d.next = !self.beats.ready.val();
        } else {
            self.offered_header.d.next = self.builder.header.val();
            self.offered_data.d.next = self.msi.val().data;
            if self.msi.val().has_both_vectors {
                self.offered_data.d.next = self.msi.val().data.replace_bit(0, self.is_second.val());
            }
            if self.due.val().any() && self.masters.val() {
                self.offering.d.next = true;
                self.was_second.d.next = self.is_second.val();
                self.left.next = self.waiting.q.val().replace_bit(0, false);
                if self.is_second.val() {
                    self.left.next = self.waiting.q.val().replace_bit(1, false);
                }
            }
        }
        self.waiting.d.next = self.left.val() | self.interrupts.val();
        if !self.msi.val().has_both_vectors {
            self.waiting.d.next = bits::<VECTORS>(0).replace_bit(0, (self.left.val() | self.interrupts.val()).any());
        }
        if self.reset.val() || !self.msi.val().is_enabled {
            self.waiting.d.next = 0.into();
        }
        if self.reset.val() {
            self.offering.d.next = false;
        }

        self.pending.next = self.waiting.q.val();
        self.beats.valid.next = self.offering.q.val();
        self.beats.data.next.header = self.offered_header.q.val();
        self.beats.data.next.data = bit_cast::<64, 16>(self.offered_data.q.val());
        self.beats.data.next.keep = 1.into();
        self.beats.data.next.last = true;
    }
}

/// Turns pulses into ERR_FATAL, ERR_NONFATAL and PME_TO_Ack. Those of one kind that come before its message is
/// offered share that message.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Messenger {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<16>>,
    pub fatal: Signal<In, bool>,
    pub non_fatal: Signal<In, bool>,
    pub turn_off: Signal<In, bool>,
    pub beats: Source<Beat>,
    owes_fatal: DFF<bool>,
    owes_non_fatal: DFF<bool>,
    owes_ack: DFF<bool>,
    offering: DFF<bool>,
    routing: DFF<Bits<5>>,
    code: DFF<Bits<8>>,
    sender: DFF<Bits<16>>,
    header: Signal<Local, Header>,
    #[default(zero())]
    blank: Constant<Header>,
}

impl Logic for Messenger {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, owes_fatal, owes_non_fatal, owes_ack, offering, routing, code, sender);
        if self.offering.q.val() {
            self.offering.d.next = !self.beats.ready.val();
        } else {
            self.offering.d.next = self.owes_fatal.q.val() || self.owes_non_fatal.q.val() || self.owes_ack.q.val();
            self.sender.d.next = self.id.val();
            // To the root complex; an acknowledgement is gathered on its way there.
            self.routing.d.next = 0b10000.into();
            if self.owes_ack.q.val() {
                self.owes_ack.d.next = false;
                self.routing.d.next = 0b10101.into();
                self.code.d.next = 0x1b.into();
            } else if self.owes_fatal.q.val() {
                self.owes_fatal.d.next = false;
                self.code.d.next = 0x33.into();
            } else {
                self.owes_non_fatal.d.next = false;
                self.code.d.next = 0x31.into();
            }
        }
        if self.fatal.val() {
            self.owes_fatal.d.next = true;
        }
        if self.non_fatal.val() {
            self.owes_non_fatal.d.next = true;
        }
        if self.turn_off.val() {
            self.owes_ack.d.next = true;
        }
        if self.reset.val() {
            self.owes_fatal.d.next = false;
            self.owes_non_fatal.d.next = false;
            self.owes_ack.d.next = false;
            self.offering.d.next = false;
        }

        self.header.next = self.blank.val();
        self.header.next.is_long = true;
        self.header.next.type_code = self.routing.q.val();
        self.header.next.second =
            (bit_cast::<32, 16>(self.sender.q.val()) << 16) | bit_cast::<32, 8>(self.code.q.val());
        self.beats.valid.next = self.offering.q.val();
        self.beats.data.next.header = self.header.val();
        self.beats.data.next.data = 0.into();
        self.beats.data.next.keep = 0.into();
        self.beats.data.next.last = true;
    }
}
