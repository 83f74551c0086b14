//! The link layer: flits, credits, CRC and replay. A port, the switch and the adapter all use it.
//!
//! ```text
//! SendQueue x 2 -> Packer -> Replayer -> Sealer -> outgoing
//!                    ^          ^ Report
//! ReceiveQueue x 2 <- Unpacker <- Checker <- incoming
//! ```

mod checker;
mod crc;
mod deframer;
mod flit;
mod packer;
mod queues;
mod unpacker;

use checker::Checker;
use crc::Sealer;
pub(crate) use deframer::Deframer;
pub(crate) use flit::PlaneCredits;
use flit::Report;
use packer::Packer;
pub(crate) use queues::BACKLOG_ADDRESS_BITS;
use queues::{ReceiveQueue, SendQueue};
use unpacker::Unpacker;

use super::{Beat, Link, Wire};
use nearbank_kit::link::Replayer;
use nearbank_kit::prelude::*;

/// Requests, then responses.
pub const PLANES: usize = 2;

/// The sending half of a [`CxlLink`]. Latency 13 from a message's last beat to the start of its flit.
#[derive(LogicBlock, Default)]
pub(crate) struct Transmitter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inlets: [Sink<Beat>; PLANES],
    pub spacious: [Signal<Out, bool>; PLANES],
    pub flit_gap: Signal<In, Bits<5>>,
    pub report: Signal<In, Report>,
    pub outgoing: Signal<Out, Wire>,
    queues: Replicas<SendQueue, PLANES>,
    packer: Packer,
    replayer: Replayer<{ Word::BITS }>,
    sealer: Sealer,
}

impl Logic for Transmitter {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, packer, replayer, sealer);
        for plane in 0..PLANES {
            self.queues[plane].clock.next = self.clock.val();
            self.queues[plane].reset.next = self.reset.val();
            Sink::<Beat>::link(&mut self.inlets[plane], &mut self.queues[plane].inlet);
            self.spacious[plane].next = self.queues[plane].spacious.val();
            self.queues[plane].returned.next = self.report.val().returned.get_bits::<16>(16 * plane);
            self.packer.offers[plane].next = self.queues[plane].offer.val();
            self.queues[plane].take.next = self.packer.takes[plane].val();
            self.packer.departures[plane].next = self.queues[plane].departure.val();
        }
        self.packer.reset.next = self.reset.val();
        self.packer.freed.next = self.report.val().freed;
        self.packer.room.next = self.replayer.room.val();

        self.replayer.reset.next = self.reset.val();
        self.replayer.flit_gap.next = self.flit_gap.val();
        self.replayer.may_start.next = true;
        self.replayer.report.next.acknowledged = self.report.val().acknowledged;
        self.replayer.report.next.expected = self.report.val().expected;
        self.replayer.report.next.replay = self.report.val().replay;
        self.replayer.report.next.ack_due = self.report.val().ack_due;
        self.replayer.report.next.nak_due = self.report.val().nak_due;
        self.replayer.packed.next = self.packer.packed.val().word;
        self.replayer.is_packed.next = self.packer.packed.val().valid;

        self.sealer.reset.next = self.reset.val();
        self.sealer.open.next.word = self.replayer.stamped.val();
        self.sealer.open.next.valid = self.replayer.is_stamped.val();
        self.outgoing.next = self.sealer.sealed.val();
    }
}

/// The receiving half of a [`CxlLink`]. Latency 11 from the end of a flit to its first message.
#[derive(LogicBlock, Default)]
struct Receiver {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub incoming: Signal<In, Wire>,
    pub outlets: [Source<Beat>; PLANES],
    pub report: Signal<Out, Report>,
    pub damaged: Signal<Out, bool>,
    checker: Checker,
    unpacker: Unpacker,
    queues: Replicas<ReceiveQueue, PLANES>,
}

impl Logic for Receiver {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, checker, unpacker);
        self.checker.reset.next = self.reset.val();
        self.checker.incoming.next = self.incoming.val();

        self.unpacker.reset.next = self.reset.val();
        self.unpacker.start.next = self.checker.accepted.val();
        self.unpacker.early.next = self.checker.early.val();
        self.unpacker.late.next = self.checker.late.val();
        self.unpacker.word.next = self.checker.word.val();

        for plane in 0..PLANES {
            self.queues[plane].clock.next = self.clock.val();
            self.queues[plane].reset.next = self.reset.val();
            self.queues[plane].push.next = self.unpacker.valid[plane].val();
            self.queues[plane].beat.next = self.unpacker.beats[plane].val();
            Source::<Beat>::link(&mut self.outlets[plane], &mut self.queues[plane].outlet);
        }
        self.report.next = self.checker.report.val();
        self.report.next.freed =
            bit_cast::<32, 16>(self.queues[0].freed.val()) | (bit_cast::<32, 16>(self.queues[1].freed.val()) << 16);
        self.damaged.next = self.checker.report.val().nak_due;
    }
}

/// One end of a link. Each plane's messages reach the other end once, intact and in order. Wiring only.
///
/// **Rate.** A flit of eight cycles carries three requests and three responses, three of them with data.
/// On two lanes one starts every 16 cycles at most, and on one lane every 32.
///
/// **Latency.** 31 cycles and the cable's, from a message's last beat here to its first at the other end.
///
/// **Reset** both ends together, for longer than the cable's delay. All outputs are registered.
#[derive(LogicBlock, SmartDefault)]
pub struct CxlLink {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub inlets: [Sink<Beat>; PLANES],
    /// That inlet will take six more beats.
    pub spacious: [Signal<Out, bool>; PLANES],
    pub outlets: [Source<Beat>; PLANES],
    pub outgoing: Signal<Out, Wire>,
    pub incoming: Signal<In, Wire>,
    /// A flit has failed its CRC.
    pub damaged: Signal<Out, bool>,
    transmitter: Transmitter,
    receiver: Receiver,
    #[default(constant(0))]
    flit_gap: Constant<Bits<5>>,
}

impl CxlLink {
    /// An end that sends on 1, 2 or 4 lanes. The default has four.
    pub fn new(lanes: usize) -> Self {
        Self { flit_gap: constant(Link::flit_gap(lanes)), ..Self::default() }
    }
}

impl Logic for CxlLink {
    named_block!(Wiring);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, transmitter, receiver);
        self.transmitter.reset.next = self.reset.val();
        self.transmitter.flit_gap.next = self.flit_gap.val();
        self.transmitter.report.next = self.receiver.report.val();
        self.outgoing.next = self.transmitter.outgoing.val();
        self.receiver.reset.next = self.reset.val();
        self.receiver.incoming.next = self.incoming.val();
        self.damaged.next = self.receiver.damaged.val();
        for plane in 0..PLANES {
            Sink::<Beat>::link(&mut self.inlets[plane], &mut self.transmitter.inlets[plane]);
            self.spacious[plane].next = self.transmitter.spacious[plane].val();
            Source::<Beat>::link(&mut self.outlets[plane], &mut self.receiver.outlets[plane]);
        }
    }
}
