//! Numbers flits, keeps them until they are acknowledged, and sends them again when need be.

use super::flit::{Report, Stamp};
use super::timer::Timer;
use crate::cxl::Wire;
use crate::prelude::*;

/// Of the buffer's 32 flits, those in use at which `room` falls.
const WINDOW: usize = 30;

/// Go-back-N. Every flit passes through the buffer, and may leave it two cycles after it began to enter.
/// None enters during a replay: a backlog here would delay credits, and on a busy link would never shrink.
///
/// A NAK, or 255 cycles without a new acknowledgement, rewinds to the oldest flit. A NAK of its own goes
/// out at once; an acknowledgement waits 31 cycles for a flit to ride in. Latency 3.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Replayer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub packed: Signal<In, Wire>,
    pub room: Signal<Out, bool>,
    pub report: Signal<In, Report>,
    pub stamped: Signal<Out, Wire>,
    buffer: Memory<Word, 8>,
    write_pointer: DFF<Bits<8>>,
    /// The number of the next flit to enter the buffer, of the next to leave, and of the oldest kept.
    entered: DFF<Bits<8>>,
    leaving: DFF<Bits<8>>,
    oldest: DFF<Bits<8>>,
    has_room: DFF<bool>,
    replay_timer: Timer<8>,
    must_rewind: DFF<bool>,
    ack_timer: Timer<5>,
    owes_ack: DFF<bool>,
    owes_nak: DFF<bool>,
    /// The beat being read; zero between flits.
    position: DFF<Bits<3>>,
    /// About the beat that has been read.
    read_valid: DFF<bool>,
    read_last: DFF<bool>,
    numbered: DFF<bool>,
    sequence: DFF<Bits<8>>,
    beat: DFF<Wire>,
    has_flit: Signal<Local, bool>,
    sends: Signal<Local, bool>,
    stamp: Signal<Local, Stamp>,
    word: Signal<Local, Word>,
    #[default(constant(WINDOW))]
    window: Constant<Bits<8>>,
}

impl Logic for Replayer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, buffer, write_pointer, oldest, has_room, replay_timer, must_rewind, ack_timer);
        clock!(self, clock, owes_ack, owes_nak, position, read_valid, read_last, sequence, beat);
        dff_setup!(self, clock, entered, leaving, numbered);

        // Keep each new flit.
        self.buffer.write.next = self.packed.val().valid;
        self.buffer.write_address.next = self.write_pointer.q.val();
        self.buffer.write_data.next = self.packed.val().word;
        self.write_pointer.d.next = self.write_pointer.q.val() + self.packed.val().valid;
        if self.packed.val().valid && !self.write_pointer.q.val().get_bits::<3>(0).any() {
            self.entered.d.next = self.entered.q.val() + 1;
        }
        self.oldest.d.next = self.report.val().acknowledged;
        self.has_room.d.next = (self.entered.q.val() - self.oldest.q.val()) < self.window.val()
            && !((self.entered.q.val() - self.leaving.q.val()) >> 1).any();
        self.replay_timer.running.next = self.entered.q.val() != self.oldest.q.val();
        self.replay_timer.restart.next =
            self.report.val().acknowledged != self.oldest.q.val() || self.must_rewind.q.val() || self.reset.val();

        // Stage 1: between flits, rewind, or start the next flit or a bare stamp. Read its beats.
        self.has_flit.next = self.leaving.q.val() != self.entered.q.val();
        self.must_rewind.d.next = self.must_rewind.q.val() || self.replay_timer.expired.val();
        self.sends.next = self.position.q.val().any();
        if self.position.q.val().all() {
            self.leaving.d.next = self.leaving.q.val() + self.numbered.q.val();
        } else if !self.position.q.val().any() && self.must_rewind.q.val() {
            self.leaving.d.next = self.oldest.q.val();
            self.must_rewind.d.next = false;
        } else if !self.position.q.val().any() {
            self.numbered.d.next = self.has_flit.val();
            self.sends.next = self.has_flit.val()
                || (!self.read_last.q.val() && (self.owes_nak.q.val() || self.ack_timer.expired.val()));
        }
        if self.report.val().replay {
            self.must_rewind.d.next = true;
        }
        self.position.d.next = self.position.q.val() + self.sends.val();
        self.buffer.read_address.next = (self.leaving.q.val() << 3) | bit_cast::<8, 3>(self.position.q.val());
        self.read_valid.d.next = self.sends.val() && !self.reset.val();
        self.read_last.d.next = self.position.q.val().all() && !self.reset.val();
        self.sequence.d.next = self.leaving.q.val();

        // Stage 2: stamp the last beat.
        self.stamp.next.sequence = self.sequence.q.val();
        self.stamp.next.ack = self.report.val().expected;
        self.stamp.next.numbered = self.numbered.q.val();
        self.stamp.next.nak = self.owes_nak.q.val();
        self.stamp.next.reserved = 0.into();
        self.word.next = 0.into();
        if self.numbered.q.val() {
            self.word.next = self.buffer.read_data.val();
        }
        if self.read_last.q.val() {
            self.word.next = ((self.word.val() >> 32) << 32) | bit_cast::<256, 32>(self.stamp.val().into());
        }
        self.beat.d.next.word = self.word.val();
        self.beat.d.next.valid = self.read_valid.q.val() && !self.reset.val();
        self.owes_ack.d.next = self.report.val().ack_due || (self.owes_ack.q.val() && !self.read_last.q.val());
        self.owes_nak.d.next = self.report.val().nak_due || (self.owes_nak.q.val() && !self.read_last.q.val());
        self.ack_timer.running.next = self.owes_ack.q.val();
        self.ack_timer.restart.next = self.read_last.q.val() || self.reset.val();

        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.entered.d.next = 0.into();
            self.leaving.d.next = 0.into();
            self.oldest.d.next = 0.into();
            self.position.d.next = 0.into();
            self.must_rewind.d.next = false;
            self.owes_ack.d.next = false;
            self.owes_nak.d.next = false;
        }
        self.room.next = self.has_room.q.val();
        self.stamped.next = self.beat.q.val();
    }
}
