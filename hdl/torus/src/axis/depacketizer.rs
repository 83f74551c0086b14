//! Turns the packets that a router delivers back into AXI4-Stream beats.

use super::packetizer::Head;
use super::{Address, AxisSource};
use crate::LinkControl;
use nearbank_kit::prelude::*;

record! {
    /// What travels beside a beat.
    struct Label {
        source: Address,
        ends_frame: bool,
        ends_packet: bool,
    }
}

/// Drops each [`Head`], and labels the beats that follow it.
///
/// It has room for all the packets that the router has credits for, and returns a credit when a packet's last
/// beat has been taken. Reset empties it.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Depacketizer<const W: usize, const A: usize, const K: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flit: Signal<In, Bits<W>>,
    pub framing: Signal<In, LinkControl>,
    pub credit: Signal<Out, bool>,
    pub frames: AxisSource<W>,
    pub tkeep: Signal<Out, Bits<K>>,
    pub source: Signal<Out, Address>,
    /// In step with each other. The credits do the work of their `room`.
    beats: SkidQueue<Bits<W>, A, 1>,
    labels: SkidQueue<Label, A, 1>,
    keeps: SkidQueue<Bits<K>, A, 1>,
    packet: DFF<Label>,
    last_keep: DFF<Bits<K>>,
    beats_left: DFF<Bits<7>>,
    freed: DFF<bool>,
    head: Signal<Local, Head>,
    is_beat: Signal<Local, bool>,
    label: Signal<Local, Label>,
    #[default(constant(W - K))]
    keep_bit: Constant<Bits<16>>,
    #[default(bit_set(|_| true))]
    whole: Constant<Bits<K>>,
}

impl<const W: usize, const A: usize, const K: usize> Logic for Depacketizer<W, A, K> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, beats, labels, keeps, freed);
        dff_setup!(self, clock, packet, last_keep, beats_left);
        self.is_beat.next = self.framing.val().valid && !self.framing.val().head;
        self.head.next = self.flit.val().get_bits::<64>(0).into();
        if self.framing.val().head {
            self.beats_left.d.next = self.head.val().beats;
            self.last_keep.d.next = (self.flit.val() >> self.keep_bit.val()).get_bits::<K>(0);
            self.packet.d.next.source = self.head.val().source;
            self.packet.d.next.ends_frame = self.head.val().ends_frame;
        } else if self.is_beat.val() {
            self.beats_left.d.next = self.beats_left.q.val() - 1;
        }
        self.label.next = self.packet.q.val();
        self.label.next.ends_packet = self.beats_left.q.val() == 1;
        self.label.next.ends_frame = self.packet.q.val().ends_frame && self.label.val().ends_packet;

        self.beats.reset.next = self.reset.val();
        self.beats.push.next = self.is_beat.val();
        self.beats.data.next = self.flit.val();
        self.beats.head.ready.next = self.frames.tready.val();
        self.labels.reset.next = self.reset.val();
        self.labels.push.next = self.is_beat.val();
        self.labels.data.next = self.label.val();
        self.labels.head.ready.next = self.frames.tready.val();
        self.keeps.reset.next = self.reset.val();
        self.keeps.push.next = self.is_beat.val();
        self.keeps.data.next = self.whole.val();
        if self.label.val().ends_packet {
            self.keeps.data.next = self.last_keep.q.val();
        }
        self.keeps.head.ready.next = self.frames.tready.val();

        self.tkeep.next = self.keeps.head.data.val();
        self.frames.tvalid.next = self.labels.head.valid.val();
        self.frames.tdata.next = self.beats.head.data.val();
        self.frames.tlast.next = self.labels.head.data.val().ends_frame;
        self.source.next = self.labels.head.data.val().source;
        self.freed.d.next = self.labels.head.valid.val()
            && self.frames.tready.val()
            && self.labels.head.data.val().ends_packet
            && !self.reset.val();
        self.credit.next = self.freed.q.val();
    }
}
