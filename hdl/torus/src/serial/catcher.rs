//! The part of a serial link that runs on the recovered clock.

use super::crossing::{ALL_CYCLE_BITS, ALL_REPORT_BITS, CYCLE_BITS, CYCLE_CELLS, REPORT_BITS, REPORT_CELLS};
use super::crossing::{Caught, CrossingWriter, Taken};
use super::frame::{Cycle, FRAME_FLITS, ScramblingTable, Trailer, mark};
use super::lock::FrameLock;
use nearbank_kit::link::{Acknowledgements, Stamp, WordDivider};
use nearbank_kit::prelude::*;

/// Finds the frames, checks them, and passes on the words of each intact one that has the expected number.
///
/// A damaged frame earns a NAK. So does one that finds no room in the crossing, which can happen only if this clock is
/// more than a quarter faster than the router's. Its reset comes through `taken`.
#[derive(LogicBlock, SmartDefault)]
pub struct SerialCatcher {
    /// The transceiver's recovered clock.
    pub clock: Signal<In, Clock>,
    /// The transceiver's words, with the first bit lowest.
    pub rx_data: Signal<In, Bits<64>>,
    /// Asks it to move their boundary by a bit.
    pub rx_slip: Signal<Out, bool>,
    /// To the part on the router's clock.
    pub caught: Signal<Out, Caught>,
    /// From it.
    pub taken: Signal<In, Taken>,
    resetting: Delay<bool, 2>,
    lock: FrameLock,
    scrambling: ScramblingTable,
    divider: WordDivider,
    held: Memory<Bits<64>, 4>,
    cycles: CrossingWriter<CYCLE_BITS, CYCLE_CELLS, ALL_CYCLE_BITS>,
    reports: CrossingWriter<REPORT_BITS, REPORT_CELLS, ALL_REPORT_BITS>,
    arrived: DFF<Bits<64>>,
    scrambled: DFF<Bits<64>>,
    is_marked: DFF<bool>,
    word: DFF<Bits<64>>,
    is_trailer: DFF<bool>,
    is_check: DFF<bool>,
    write_pointer: DFF<Bits<4>>,
    trailer: DFF<Trailer>,
    is_judged: DFF<bool>,
    sound: DFF<Bits<4>>,
    is_expected: DFF<bool>,
    cycles_promised: DFF<Bits<5>>,
    has_room: DFF<bool>,
    slots: DFF<Bits<28>>,
    survey: DFF<Bits<2>>,
    /// A bit for each word that is still to cross.
    crossing: DFF<Bits<FRAME_FLITS>>,
    news: DFF<Acknowledgements>,
    has_news: DFF<bool>,
    reports_promised: DFF<Bits<5>>,
    may_report: DFF<bool>,
    is_heard: DFF<bool>,
    raw: Signal<Local, Trailer>,
    stamp: Signal<Local, Stamp>,
    quarters: Signal<Local, Bits<4>>,
    counts: Signal<Local, bool>,
    is_intact: Signal<Local, bool>,
    cycle: Signal<Local, Cycle>,
    #[default(mark())]
    mark: Constant<Bits<14>>,
    #[default(zero())]
    no_news: Constant<Acknowledgements>,
    #[default(constant(FRAME_FLITS))]
    frame_flits: Constant<Bits<5>>,
    #[default(constant(CYCLE_CELLS - FRAME_FLITS))]
    most_cycles: Constant<Bits<5>>,
    #[default(constant(REPORT_CELLS - 1))]
    most_reports: Constant<Bits<5>>,
}

impl Logic for SerialCatcher {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, resetting, lock, scrambling, divider, held, cycles, reports);
        dff_setup!(self, clock, arrived, scrambled, is_marked, word, is_trailer, is_check, write_pointer, trailer);
        dff_setup!(self, clock, is_judged, sound, is_expected, cycles_promised, has_room, slots, survey, crossing);
        dff_setup!(self, clock, news, has_news, reports_promised, may_report, is_heard);
        self.resetting.d.next = self.taken.val().reset;

        // Find the frame, and unscramble it.
        self.arrived.d.next = self.rx_data.val();
        self.raw.next = self.arrived.q.val().into();
        self.is_marked.d.next = self.raw.val().stamp.reserved == self.mark.val();
        self.scrambled.d.next = self.arrived.q.val();
        self.scrambling.position.next = (self.lock.position.val() << 1) | (self.lock.position.val() >> 8);
        self.word.d.next = self.scrambled.q.val() ^ self.scrambling.mask.val();
        self.is_trailer.d.next = self.lock.position.val().get_bit(7);
        self.is_check.d.next = self.lock.position.val().get_bit(8);

        // Check it, while its words wait.
        self.held.write.next = true;
        self.held.write_address.next = self.write_pointer.q.val();
        self.held.write_data.next = self.word.q.val();
        self.held.read_address.next = self.write_pointer.q.val() - 9;
        self.write_pointer.d.next = self.write_pointer.q.val() + 1;
        if self.is_trailer.q.val() {
            self.trailer.d.next = self.word.q.val().into();
        }
        self.divider.word.next = self.word.q.val();
        self.divider.restart.next = self.is_check.q.val();
        self.quarters.next = 0.into();
        for i in 0..4 {
            self.quarters.next = self.quarters.val().replace_bit(
                i,
                self.word.q.val().get_bits::<16>(16 * i) == self.divider.check.val().get_bits::<16>(16 * i),
            );
        }
        self.sound.d.next = self.quarters.val();
        self.is_judged.d.next = self.is_check.q.val();
        self.stamp.next = self.trailer.q.val().stamp;
        self.is_expected.d.next = self.stamp.val().numbered && self.stamp.val().sequence == self.news.q.val().expected;
        self.has_room.d.next = self.cycles_promised.q.val() - self.cycles.read.val() <= self.most_cycles.val();
        self.may_report.d.next = self.reports_promised.q.val() - self.reports.read.val() <= self.most_reports.val();
        self.lock.reset.next = self.resetting.q.val();
        self.lock.is_marked.next = self.is_marked.q.val();
        self.lock.is_judged.next = self.is_judged.q.val();
        self.lock.is_intact.next = self.sound.q.val().all();
        self.rx_slip.next = self.lock.slip.val();

        // Judge it. A report that finds no room is like one that the wire has lost.
        self.counts.next = self.is_judged.q.val() && self.lock.is_locked.val();
        self.is_intact.next = self.sound.q.val().all();
        self.slots.d.next = self.slots.q.val() >> 4;
        self.crossing.d.next = self.crossing.q.val() >> 1;
        self.has_news.d.next = self.counts.val() && self.may_report.q.val();
        self.reports_promised.d.next = self.reports_promised.q.val() + self.has_news.q.val();
        if self.counts.val() {
            self.slots.d.next = self.trailer.q.val().slots;
            self.survey.d.next = self.trailer.q.val().survey;
            self.news.d.next.nak_due = !self.is_intact.val() || (self.is_expected.q.val() && !self.has_room.q.val());
            self.news.d.next.ack_due = self.is_intact.val() && self.stamp.val().numbered;
            self.news.d.next.replay = self.is_intact.val() && self.stamp.val().nak;
            if self.is_intact.val() {
                self.is_heard.d.next = self.trailer.q.val().hears;
                if self.trailer.q.val().is_stamped {
                    self.news.d.next.acknowledged = self.stamp.val().ack;
                }
                if self.is_expected.q.val() && self.has_room.q.val() {
                    self.news.d.next.expected = self.news.q.val().expected + 1;
                    self.cycles_promised.d.next = self.cycles_promised.q.val() + self.frame_flits.val();
                    self.crossing.d.next = 0x7f.into();
                }
            }
        }
        if self.resetting.q.val() {
            self.cycles_promised.d.next = 0.into();
            self.crossing.d.next = 0.into();
            self.news.d.next = self.no_news.val();
            self.has_news.d.next = false;
            self.reports_promised.d.next = 0.into();
            self.is_heard.d.next = false;
        }

        self.cycle.next.data = self.held.read_data.val();
        self.cycle.next.slot = self.slots.q.val().get_bits::<4>(0).into();
        self.cycle.next.survey = self.survey.q.val();
        self.cycles.reset.next = self.resetting.q.val();
        self.cycles.push.next = self.crossing.q.val().get_bit(0);
        self.cycles.data.next = self.cycle.val().into();
        self.cycles.read_gray.next = self.taken.val().cycles_read;
        self.reports.reset.next = self.resetting.q.val();
        self.reports.push.next = self.has_news.q.val();
        self.reports.data.next = self.news.q.val().into();
        self.reports.read_gray.next = self.taken.val().reports_read;
        self.caught.next.cycles = self.cycles.cells.val();
        self.caught.next.cycles_written = self.cycles.written_gray.val();
        self.caught.next.reports = self.reports.cells.val();
        self.caught.next.reports_written = self.reports.written_gray.val();
        self.caught.next.hears = self.lock.is_locked.val();
        self.caught.next.is_heard = self.is_heard.q.val();
        self.caught.next.is_reset = self.resetting.q.val();
    }
}
