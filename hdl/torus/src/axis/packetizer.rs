//! Cuts AXI4-Stream frames into the packets of a router's local port.

use super::destination::FrameDestination;
use super::{Address, AxisSink};
use crate::{FlowControl, LinkControl, PacketLimit, SLOTS};
use nearbank_kit::prelude::*;

record! {
    /// A packet whose beats are all in the queue.
    struct Parcel {
        destination: Address,
        beats: Bits<7>,
        ends_frame: bool,
    }
}

record! {
    /// The low 64 bits of a head flit: a [`crate::Header`], and then what the far node needs. The flit's top bits, which
    /// at 64 are some of `spare`, hold the last beat's `tkeep`.
    pub(super) struct Head {
        x: Bits<8>,
        y: Bits<8>,
        z: Bits<8>,
        beats: Bits<7>,
        ordered: bool,
        source: Address,
        ends_frame: bool,
        spare: Bits<15>,
    }
}

from_bits!(Head);

/// Ends a packet at `tlast`, at a beat with a null byte, or when it has as many beats as a slot holds. Latency 0.
#[derive(LogicBlock, Default)]
struct Cutter<const A: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flow: Signal<In, FlowControl>,
    pub beat: Signal<In, bool>,
    pub last: Signal<In, bool>,
    pub is_whole: Signal<In, bool>,
    pub destination: Signal<In, Address>,
    pub cut: Signal<Out, bool>,
    pub parcel: Signal<Out, Parcel>,
    /// The coming beat's place in its packet, from 1.
    place: DFF<Bits<7>>,
    limit: PacketLimit<A>,
    /// The beats that may follow it in its packet, and that there are none.
    spare: DFF<Bits<7>>,
    is_full: DFF<bool>,
    frame_was_cut: DFF<bool>,
}

impl<const A: usize> Logic for Cutter<A> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, limit);
        dff_setup!(self, clock, place, spare, is_full, frame_was_cut);
        self.limit.flow.next = self.flow.val();

        self.cut.next = self.beat.val() && (self.last.val() || !self.is_whole.val() || self.is_full.q.val());
        self.parcel.next.destination = self.destination.val();
        self.parcel.next.beats = self.place.q.val();
        self.parcel.next.ends_frame = self.last.val();
        // The pieces of a frame must not pass each other.
        self.parcel.next.destination.unordered =
            self.destination.val().unordered && self.last.val() && !self.frame_was_cut.q.val();

        if self.cut.val() || self.reset.val() {
            self.place.d.next = 1.into();
            self.spare.d.next = self.limit.followers.val() - 1;
            self.is_full.d.next = self.limit.followers.val() == 1;
            self.frame_was_cut.d.next = !self.last.val() && !self.reset.val();
        } else if self.beat.val() {
            self.place.d.next = self.place.q.val() + 1;
            self.spare.d.next = self.spare.q.val() - 1;
            self.is_full.d.next = self.spare.q.val() == 1;
        }
    }
}

/// Sends a head and then its packet's beats, in consecutive cycles, whenever it has a credit. Latency 1.
#[derive(LogicBlock, SmartDefault)]
struct Sender<const W: usize, const K: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flow: Signal<In, FlowControl>,
    pub source: Signal<In, Address>,
    pub parcels: Sink<Parcel>,
    /// Beside a parcel: its last beat's `tkeep`.
    pub keep: Signal<In, Bits<K>>,
    pub beats: Sink<Bits<W>>,
    pub credit: Signal<In, bool>,
    pub flit: Signal<Out, Bits<W>>,
    pub framing: Signal<Out, LinkControl>,
    /// A bit for each, from the bottom.
    credits: DFF<Bits<SLOTS>>,
    sending: DFF<bool>,
    beats_left: DFF<Bits<7>>,
    outgoing: DFF<Bits<W>>,
    control: DFF<LinkControl>,
    starts: Signal<Local, bool>,
    destination: Signal<Local, Address>,
    head: Signal<Local, Head>,
    head_bits: Signal<Local, Bits<64>>,
    #[default(zero())]
    idle: Constant<LinkControl>,
    #[default(constant(W - K))]
    keep_bit: Constant<Bits<16>>,
}

impl<const W: usize, const K: usize> Logic for Sender<W, K> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, outgoing, control);
        dff_setup!(self, clock, credits, sending, beats_left);
        // A parcel is taken beside its first beat, so that its queue hears of it from a register.
        self.parcels.ready.next = self.control.q.val().head;
        self.beats.ready.next = self.sending.q.val();
        self.starts.next = self.parcels.valid.val() && !self.sending.q.val() && self.credits.q.val().get_bit(0);

        self.destination.next = self.parcels.data.val().destination;
        self.head.next.x = bit_cast::<8, 5>(self.destination.val().x);
        self.head.next.y = bit_cast::<8, 5>(self.destination.val().y);
        self.head.next.z = bit_cast::<8, 5>(self.destination.val().z);
        self.head.next.beats = self.parcels.data.val().beats;
        self.head.next.ordered = !self.destination.val().unordered;
        self.head.next.source = self.source.val();
        self.head.next.source.unordered = self.destination.val().unordered;
        self.head.next.ends_frame = self.parcels.data.val().ends_frame;
        self.head.next.spare = 0.into();
        self.head_bits.next = self.head.val().into();

        if self.sending.q.val() {
            self.outgoing.d.next = self.beats.data.val();
            self.beats_left.d.next = self.beats_left.q.val() - 1;
            self.sending.d.next = self.beats_left.q.val() != 1;
        } else {
            self.outgoing.d.next =
                bit_cast::<W, 64>(self.head_bits.val()) | (bit_cast::<W, K>(self.keep.val()) << self.keep_bit.val());
            self.beats_left.d.next = self.parcels.data.val().beats;
            self.sending.d.next = self.starts.val();
        }
        self.control.d.next = self.idle.val();
        self.control.d.next.valid = self.starts.val() || self.sending.q.val();
        self.control.d.next.head = self.starts.val();

        if self.starts.val() && !self.credit.val() {
            self.credits.d.next = self.credits.q.val() >> 1;
        } else if self.credit.val() && !self.starts.val() {
            self.credits.d.next = (self.credits.q.val() << 1) | 1;
        }
        if self.reset.val() {
            self.credits.d.next = !(!bits::<SLOTS>(0) << self.flow.val().slots);
            self.sending.d.next = false;
            self.control.d.next = self.idle.val();
        }
        self.flit.next = self.outgoing.q.val();
        self.framing.next = self.control.q.val();
    }
}

/// Stores each packet whole, since its flits must leave without a gap, and then sends it.
///
/// It holds `2^A - 1` beats, which is two of the longest packets. Reset empties it.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Packetizer<const W: usize, const A: usize, const K: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flow: Signal<In, FlowControl>,
    /// This node.
    pub source: Signal<In, Address>,
    pub frames: AxisSink<W>,
    pub tkeep: Signal<In, Bits<K>>,
    /// That of a frame's first beat counts.
    pub tdest: Signal<In, Address>,
    /// Since the reset, a later beat has had another.
    pub tdest_changed: Signal<Out, bool>,
    /// The router has freed a slot.
    pub credit: Signal<In, bool>,
    pub flit: Signal<Out, Bits<W>>,
    pub framing: Signal<Out, LinkControl>,
    frame: FrameDestination,
    cutter: Cutter<A>,
    /// `held` does the work of their `room`. A parcel has a beat at least, so it speaks for both.
    beats: Queue<Bits<W>, A, 1>,
    parcels: Queue<Parcel, A, 1>,
    /// In step with `parcels`.
    keeps: Queue<Bits<K>, A, 1>,
    sender: Sender<W, K>,
    held: DFF<Bits<A>>,
    has_room: DFF<bool>,
    takes: Signal<Local, bool>,
    /// `has_room` is a cycle late, so two beats may come after the last count below this.
    #[default(constant((1 << A) - 2))]
    nearly_full: Constant<Bits<A>>,
}

impl<const W: usize, const A: usize, const K: usize> Logic for Packetizer<W, A, K> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, frame, cutter, beats, parcels, keeps, sender, has_room);
        dff_setup!(self, clock, held);
        self.frames.tready.next = self.has_room.q.val();
        self.takes.next = self.frames.tvalid.val() && self.has_room.q.val();

        self.frame.reset.next = self.reset.val();
        self.frame.beat.next = self.takes.val();
        self.frame.last.next = self.frames.tlast.val();
        self.frame.tdest.next = self.tdest.val();
        self.tdest_changed.next = self.frame.has_changed.val();

        self.cutter.reset.next = self.reset.val();
        self.cutter.flow.next = self.flow.val();
        self.cutter.beat.next = self.takes.val();
        self.cutter.last.next = self.frames.tlast.val();
        self.cutter.is_whole.next = self.tkeep.val().all();
        self.cutter.destination.next = self.frame.destination.val();

        self.beats.reset.next = self.reset.val();
        self.beats.push.next = self.takes.val();
        self.beats.data.next = self.frames.tdata.val();
        self.parcels.reset.next = self.reset.val();
        self.parcels.push.next = self.cutter.cut.val();
        self.parcels.data.next = self.cutter.parcel.val();
        self.keeps.reset.next = self.reset.val();
        self.keeps.push.next = self.cutter.cut.val();
        self.keeps.data.next = self.tkeep.val();
        self.keeps.head.ready.next = self.sender.parcels.ready.val();
        self.sender.keep.next = self.keeps.head.data.val();

        self.sender.reset.next = self.reset.val();
        self.sender.flow.next = self.flow.val();
        self.sender.source.next = self.source.val();
        self.sender.credit.next = self.credit.val();
        Source::<Parcel>::join(&mut self.parcels.head, &mut self.sender.parcels);
        Source::<Bits<W>>::join(&mut self.beats.head, &mut self.sender.beats);
        self.flit.next = self.sender.flit.val();
        self.framing.next = self.sender.framing.val();

        if self.takes.val() && !self.sender.beats.ready.val() {
            self.held.d.next = self.held.q.val() + 1;
        } else if self.sender.beats.ready.val() && !self.takes.val() {
            self.held.d.next = self.held.q.val() - 1;
        }
        self.has_room.d.next = self.held.q.val() < self.nearly_full.val();
        if self.reset.val() {
            self.held.d.next = 0.into();
            self.has_room.d.next = false;
        }
    }
}
