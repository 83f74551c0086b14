//! Numbers flits, keeps them until they are acknowledged, and sends them again when need be.

use super::{Acknowledgements, Stamp, Timer};
use crate::prelude::*;

/// Of the buffer's 32 flits, those in use at which `room` falls.
const WINDOW: usize = 30;

record! {
    /// About a beat that is being read from the buffer.
    struct Reading {
        valid: bool,
        last: bool,
    }
}

/// Counts the flits that await an acknowledgement, and says when to go back to the oldest.
#[derive(LogicBlock, SmartDefault)]
struct ReplayWindow {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub report: Signal<In, Acknowledgements>,
    /// The number of the next flit to enter the buffer, and of the next to leave.
    pub entered: Signal<In, Bits<8>>,
    pub leaving: Signal<In, Bits<8>>,
    /// Two cycles late.
    pub room: Signal<Out, bool>,
    pub oldest: Signal<Out, Bits<8>>,
    pub is_waiting: Signal<Out, bool>,
    /// High until `rewinds` answers it.
    pub must_rewind: Signal<Out, bool>,
    pub rewinds: Signal<In, bool>,
    acknowledged: DFF<Bits<8>>,
    progress: DFF<bool>,
    kept: DFF<Bits<8>>,
    unsent: DFF<Bits<8>>,
    has_room: DFF<bool>,
    waiting: DFF<bool>,
    timer: Timer<8>,
    rewind_due: DFF<bool>,
    #[default(constant(WINDOW))]
    window: Constant<Bits<8>>,
}

impl Logic for ReplayWindow {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, acknowledged, progress, kept, unsent, has_room, waiting, timer, rewind_due);
        self.acknowledged.d.next = self.report.val().acknowledged;
        self.progress.d.next = self.report.val().acknowledged != self.acknowledged.q.val();
        self.kept.d.next = self.entered.val() - self.acknowledged.q.val();
        self.unsent.d.next = self.entered.val() - self.leaving.val();
        self.has_room.d.next = self.kept.q.val() < self.window.val() && !(self.unsent.q.val() >> 1).any();

        self.waiting.d.next = self.kept.q.val().any();
        self.timer.running.next = self.waiting.q.val();
        self.timer.restart.next = self.progress.q.val() || self.rewind_due.q.val() || self.reset.val();
        self.rewind_due.d.next =
            self.report.val().replay || ((self.rewind_due.q.val() || self.timer.expired.val()) && !self.rewinds.val());
        if self.reset.val() {
            self.acknowledged.d.next = 0.into();
            self.kept.d.next = 0.into();
            self.unsent.d.next = 0.into();
            self.rewind_due.d.next = false;
        }
        self.room.next = self.has_room.q.val();
        self.oldest.next = self.acknowledged.q.val();
        self.is_waiting.next = self.waiting.q.val();
        self.must_rewind.next = self.rewind_due.q.val();
    }
}

/// Go-back-N. Every flit passes through the buffer, and is read from the cycle after it began to enter.
/// None enters during a replay: a backlog here would delay credits, and on a busy link would never shrink.
///
/// A NAK, or 255 cycles without a new acknowledgement, rewinds to the oldest flit. A NAK of its own goes
/// out at once; an acknowledgement waits 31 cycles for a flit to ride in. Latency 4. `flit_gap` idle cycles follow every
/// flit, for a link that is narrower than the datapath.
///
/// A flit is eight beats of `W` bits in consecutive cycles. The low 32 bits of its last are left for the [`Stamp`].
#[derive(LogicBlock, Default)]
pub struct Replayer<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub flit_gap: Signal<In, Bits<5>>,
    /// For a link with fixed slots: a flit may begin in this cycle.
    pub may_start: Signal<In, bool>,
    pub packed: Signal<In, Bits<W>>,
    pub is_packed: Signal<In, bool>,
    pub room: Signal<Out, bool>,
    pub report: Signal<In, Acknowledgements>,
    pub stamped: Signal<Out, Bits<W>>,
    pub is_stamped: Signal<Out, bool>,
    /// It goes back, and has flits to send again.
    pub retries: Signal<Out, bool>,
    buffer: BlockMemory<Bits<W>, 8>,
    write_pointer: DFF<Bits<8>>,
    /// The number of the next flit to enter the buffer.
    entered: DFF<Bits<8>>,
    /// The number of the flit being read, or of the next. `upcoming` has it a cycle earlier.
    leaving: DFF<Bits<8>>,
    upcoming: DFF<Bits<8>>,
    has_flit: DFF<bool>,
    window: ReplayWindow,
    ack_timer: Timer<5>,
    owes_ack: DFF<bool>,
    owes_nak: DFF<bool>,
    /// The beat being read; zero between flits.
    position: DFF<Bits<3>>,
    under_way: DFF<bool>,
    gap_left: DFF<Bits<5>>,
    in_gap: DFF<bool>,
    /// About the beat that was read one cycle ago.
    fetching: ControlDelay<Reading, 1>,
    numbered: DFF<bool>,
    /// About the beat that was read two cycles ago.
    fetched: ControlDelay<Reading, 1>,
    /// Takes every word that is read, so it can be the block RAM's own output register.
    fetched_word: DFF<Bits<W>>,
    bare: DFF<bool>,
    sequence: Delay<Bits<8>, 2>,
    beat: DFF<Bits<W>>,
    has_beat: DFF<bool>,
    enters: Signal<Local, bool>,
    rewinds: Signal<Local, bool>,
    starts: Signal<Local, bool>,
    stamps: Signal<Local, bool>,
    stamp: Signal<Local, Stamp>,
    word: Signal<Local, Bits<W>>,
}

impl<const W: usize> Logic for Replayer<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, buffer, write_pointer, leaving, has_flit, window, ack_timer, owes_ack, owes_nak);
        clock!(self, clock, position, under_way, fetching, fetched, fetched_word, bare, sequence, beat, has_beat);
        dff_setup!(self, clock, entered, upcoming, numbered, gap_left, in_gap);

        // Keep each new flit.
        self.buffer.write.next = self.is_packed.val();
        self.buffer.write_address.next = self.write_pointer.q.val();
        self.buffer.write_data.next = self.packed.val();
        self.write_pointer.d.next = self.write_pointer.q.val() + self.is_packed.val();
        self.enters.next = self.is_packed.val() && !self.write_pointer.q.val().get_bits::<3>(0).any();
        if self.enters.val() {
            self.entered.d.next = self.entered.q.val() + 1;
        }
        self.window.reset.next = self.reset.val();
        self.window.report.next = self.report.val();
        self.window.entered.next = self.entered.q.val();
        self.window.leaving.next = self.leaving.q.val();
        self.room.next = self.window.room.val();

        // Stage 1: between flits, rewind, or start the next flit or a bare stamp. Read its beats.
        self.rewinds.next = !self.under_way.q.val() && self.window.must_rewind.val();
        self.window.rewinds.next = self.rewinds.val();
        if self.rewinds.val() {
            self.upcoming.d.next = self.window.oldest.val();
        } else if self.position.q.val() == 6 && self.numbered.q.val() {
            self.upcoming.d.next = self.upcoming.q.val() + 1;
        }
        self.leaving.d.next = self.upcoming.q.val();
        self.has_flit.d.next =
            (self.upcoming.q.val() != self.entered.q.val() || self.enters.val()) && !self.rewinds.val();
        self.stamps.next = self.fetched.q.val().last;
        self.starts.next = !self.window.must_rewind.val()
            && !self.in_gap.q.val()
            && self.may_start.val()
            && (self.has_flit.q.val()
                || (!self.fetched.q.val().valid && (self.owes_nak.q.val() || self.ack_timer.expired.val())));
        self.position.d.next = self.position.q.val() + 1;
        self.under_way.d.next = !self.position.q.val().all();
        if !self.under_way.q.val() {
            self.position.d.next = bits::<3>(0).replace_bit(0, self.starts.val());
            self.under_way.d.next = self.starts.val();
            self.numbered.d.next = self.has_flit.q.val();
        }
        if self.position.q.val().all() {
            self.gap_left.d.next = self.flit_gap.val();
        } else if self.in_gap.q.val() {
            self.gap_left.d.next = self.gap_left.q.val() - 1;
        }
        self.in_gap.d.next = self.flit_gap.val().any()
            && (self.position.q.val().all() || (self.in_gap.q.val() && self.gap_left.q.val() != 1))
            && !self.reset.val();
        self.buffer.read_address.next = (self.leaving.q.val() << 3) | bit_cast::<8, 3>(self.position.q.val());
        self.fetching.reset.next = self.reset.val();
        self.fetching.d.next.valid = self.under_way.q.val() || self.starts.val();
        self.fetching.d.next.last = self.position.q.val().all();

        // Stage 2: wait for the buffer.
        self.fetched.reset.next = self.reset.val();
        self.fetched.d.next = self.fetching.q.val();
        self.fetched_word.d.next = self.buffer.read_data.val();
        self.bare.d.next = !self.numbered.q.val();
        self.sequence.d.next = self.leaving.q.val();

        // Stage 3: stamp the last beat.
        self.stamp.next.sequence = self.sequence.q.val();
        self.stamp.next.ack = self.report.val().expected;
        self.stamp.next.numbered = !self.bare.q.val();
        self.stamp.next.nak = self.owes_nak.q.val();
        self.stamp.next.reserved = 0.into();
        self.word.next = self.fetched_word.q.val();
        if self.bare.q.val() {
            self.word.next = 0.into();
        }
        if self.stamps.val() {
            self.word.next = ((self.word.val() >> 32) << 32) | bit_cast::<W, 32>(self.stamp.val().into());
        }
        self.beat.d.next = self.word.val();
        self.has_beat.d.next = self.fetched.q.val().valid && !self.reset.val();
        self.owes_ack.d.next = self.report.val().ack_due || (self.owes_ack.q.val() && !self.stamps.val());
        self.owes_nak.d.next = self.report.val().nak_due || (self.owes_nak.q.val() && !self.stamps.val());
        self.ack_timer.running.next = self.owes_ack.q.val();
        self.ack_timer.restart.next = self.stamps.val() || self.reset.val();

        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.entered.d.next = 0.into();
            self.upcoming.d.next = 0.into();
            self.leaving.d.next = 0.into();
            self.has_flit.d.next = false;
            self.position.d.next = 0.into();
            self.under_way.d.next = false;
            self.owes_ack.d.next = false;
            self.owes_nak.d.next = false;
        }
        self.stamped.next = self.beat.q.val();
        self.is_stamped.next = self.has_beat.q.val();
        self.retries.next = self.rewinds.val() && self.window.is_waiting.val();
    }
}
