//! Turns accepted frames back into a router's link.

use super::frame::Cycle;
use crate::{LinkControl, Outlet};
use nearbank_kit::prelude::*;

record! {
    /// A flit that waits for the rest of its packet.
    struct Waiting {
        data: Bits<64>,
        is_last: bool,
    }
}

/// Holds each packet until its last flit has come, since its flits must leave without a gap. Credits pass at once.
///
/// Latency 7 from a packet's last flit to its first. Packets have up to 128 flits. Outputs are registered.
#[derive(LogicBlock, Default)]
pub(super) struct FrameUnpacker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub cycle: Signal<In, Cycle>,
    pub valid: Signal<In, bool>,
    pub to_router: Outlet<64>,
    flits: DeepQueue<Waiting, 8, 1>,
    /// For each whole packet, whether it is adaptive.
    packets: DeepQueue<bool, 8, 1>,
    within_packet: DFF<bool>,
    data: DFF<Bits<64>>,
    control: ControlDelay<LinkControl, 1>,
    code: Signal<Local, Bits<2>>,
}

impl Logic for FrameUnpacker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, flits, packets, control);
        dff_setup!(self, clock, within_packet, data);
        self.code.next = self.cycle.val().slot.flit;
        self.flits.reset.next = self.reset.val();
        self.flits.push.next = self.valid.val() && self.code.val().any();
        self.flits.data.next.data = self.cycle.val().data;
        self.flits.data.next.is_last = self.code.val().get_bit(1);
        self.packets.reset.next = self.reset.val();
        self.packets.push.next = self.valid.val() && self.code.val().get_bit(1);
        self.packets.data.next = self.code.val().get_bit(0);

        self.flits.head.ready.next = self.packets.head.valid.val();
        self.packets.head.ready.next = self.flits.head.data.val().is_last;
        if self.packets.head.valid.val() {
            self.within_packet.d.next = !self.flits.head.data.val().is_last;
            self.data.d.next = self.flits.head.data.val().data;
        }
        if self.reset.val() {
            self.within_packet.d.next = false;
        }
        self.control.reset.next = self.reset.val();
        self.control.d.next.valid = self.packets.head.valid.val();
        self.control.d.next.head = self.packets.head.valid.val() && !self.within_packet.q.val();
        self.control.d.next.adaptive = self.packets.head.valid.val() && self.packets.head.data.val();
        self.control.d.next.escape_credit = self.valid.val() && self.cycle.val().slot.escape_credit;
        self.control.d.next.adaptive_credit = self.valid.val() && self.cycle.val().slot.adaptive_credit;
        self.control.d.next.survey = self.control.q.val().survey;
        if self.valid.val() {
            self.control.d.next.survey = self.cycle.val().survey;
        }
        self.to_router.data.next = self.data.q.val();
        self.to_router.control.next = self.control.q.val();
    }
}
