//! Holds each arriving flit until its CRC and its number are known.

use super::crc::Divider;
use super::flit::{EarlyTrailer, LateTrailer, Report};
use crate::Wire;
use nearbank_kit::link::Stamp;
use nearbank_kit::prelude::*;

/// Accepts the intact flit with the expected number. Every damaged flit earns a NAK, and every intact
/// numbered one an acknowledgement.
///
/// `accepted` follows a flit's last beat by 4 cycles, and the six words follow that. The trailer holds
/// until the next flit's arrives: `early` for three more cycles at least, and `late` for four.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Checker {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub incoming: Signal<In, Wire>,
    pub accepted: Signal<Out, bool>,
    pub early: Signal<Out, EarlyTrailer>,
    pub late: Signal<Out, LateTrailer>,
    pub word: Signal<Out, Word>,
    /// All but `freed`.
    pub report: Signal<Out, Report>,
    divider: Divider,
    /// Two flits.
    held: Memory<Word, 4>,
    write_pointer: DFF<Bits<4>>,
    read_pointer: Delay<Bits<4>, 11>,
    at_seventh: DFF<bool>,
    at_eighth: DFF<bool>,
    seventh: DFF<EarlyTrailer>,
    eighth: DFF<LateTrailer>,
    /// A flit has been divided, and which quarters of its remainder are right.
    divided: ControlDelay<bool, 1>,
    sound: DFF<Bits<4>>,
    is_expected: DFF<bool>,
    accepts: DFF<bool>,
    news: DFF<Report>,
    stamp: Signal<Local, Stamp>,
    quarters: Signal<Local, Bits<4>>,
    intact: Signal<Local, bool>,
    #[default(zero())]
    no_news: Constant<Report>,
}

impl Logic for Checker {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, divider, held, write_pointer, read_pointer, at_seventh, at_eighth);
        clock!(self, clock, divided, sound, is_expected, accepts);
        dff_setup!(self, clock, seventh, eighth, news);
        self.divider.reset.next = self.reset.val();
        self.divider.beat.next = self.incoming.val();
        self.held.write.next = self.incoming.val().valid;
        self.held.write_address.next = self.write_pointer.q.val();
        self.held.write_data.next = self.incoming.val().word;
        self.write_pointer.d.next = self.write_pointer.q.val() + self.incoming.val().valid;
        self.read_pointer.d.next = self.write_pointer.q.val();
        self.held.read_address.next = self.read_pointer.q.val();
        self.at_seventh.d.next = self.write_pointer.q.val().get_bits::<3>(0) == 5;
        self.at_eighth.d.next = self.at_seventh.q.val();
        if self.at_seventh.q.val() {
            self.seventh.d.next = self.incoming.val().word.into();
        }
        if self.at_eighth.q.val() {
            self.eighth.d.next = self.incoming.val().word.into();
        }

        self.quarters.next = 0.into();
        for i in 0..4 {
            self.quarters.next =
                self.quarters.val().replace_bit(i, self.divider.remainder.val().get_bits::<16>(16 * i).all());
        }
        self.sound.d.next = self.quarters.val();
        self.divided.reset.next = self.reset.val();
        self.divided.d.next = self.divider.complete.val();
        self.stamp.next = self.eighth.q.val().stamp;
        self.is_expected.d.next = self.stamp.val().numbered && self.stamp.val().sequence == self.news.q.val().expected;

        self.intact.next = self.divided.q.val() && self.sound.q.val().all();
        self.accepted.next = self.intact.val() && self.is_expected.q.val();
        self.accepts.d.next = self.accepted.val() && !self.reset.val();
        self.news.d.next.nak_due = self.divided.q.val() && !self.intact.val();
        self.news.d.next.ack_due = self.intact.val() && self.stamp.val().numbered;
        self.news.d.next.replay = self.intact.val() && self.stamp.val().nak;
        if self.intact.val() {
            self.news.d.next.acknowledged = self.stamp.val().ack;
        }
        self.news.d.next.returned = 0.into();
        if self.accepts.q.val() {
            self.news.d.next.expected = self.news.q.val().expected + 1;
            self.news.d.next.returned = self.seventh.q.val().credits;
        }
        if self.reset.val() {
            self.write_pointer.d.next = 0.into();
            self.news.d.next = self.no_news.val();
        }

        self.early.next = self.seventh.q.val();
        self.late.next = self.eighth.q.val();
        self.word.next = self.held.read_data.val();
        self.report.next = self.news.q.val();
    }
}
