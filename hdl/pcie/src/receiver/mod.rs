//! Stores each TLP that arrives, so that nothing acts on one that turns out to be malformed.

mod screen;

use screen::Screen;
pub(crate) use screen::{Arrival, Kind};

use crate::tlp::{Header, TlpSink};
use nearbank_kit::prelude::*;

record! {
    /// A beat of a TLP, without the header.
    pub(crate) struct Payload {
        data: Bits<64>,
        last: bool,
    }
}

/// Queues each TLP's beats, and once all have come, its header and its kind. Every TLP has a `last` beat, which its
/// taker must take. One that is longer than any may be is cut short.
///
/// Latency 7, from the last beat to `arrivals`; a beat a cycle. Reset empties it.
#[derive(LogicBlock, Default)]
pub(crate) struct Receiver {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub long_payloads: Signal<In, bool>,
    pub rx: TlpSink,
    pub arrivals: Source<Arrival>,
    pub payloads: Source<Payload>,
    screen: Screen,
    arrival_queue: SkidQueue<Arrival, 4, 8>,
    payload_queue: DeepQueue<Payload, 7, 120>,
    has_room: DFF<bool>,
    within_tlp: DFF<bool>,
    header: DFF<Header>,
    dwords: DFF<Bits<7>>,
    is_ragged: DFF<bool>,
    payload: DFF<Payload>,
    stores: DFF<bool>,
    ending: ControlDelay<bool, 4>,
    takes: Signal<Local, bool>,
    is_overlong: Signal<Local, bool>,
    has_gap: Signal<Local, bool>,
    beat_dwords: Signal<Local, Bits<7>>,
}

impl Logic for Receiver {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, screen, arrival_queue, payload_queue, ending);
        dff_setup!(self, clock, has_room, within_tlp, header, dwords, is_ragged, payload, stores);
        self.has_room.d.next = self.arrival_queue.room.val() && self.payload_queue.room.val();
        self.rx.ready.next = self.has_room.q.val();
        self.takes.next = self.rx.valid.val() && self.has_room.q.val();

        // The longest payload and its digest are 65 dwords, so the count stops at 66.
        self.is_overlong.next =
            self.within_tlp.q.val() && self.dwords.q.val().get_bit(6) && self.dwords.q.val().get_bit(1);
        self.has_gap.next = self.rx.keep.val() == 2
            || (!self.rx.last.val() && !self.rx.keep.val().all())
            || (self.within_tlp.q.val() && !self.rx.keep.val().any());
        self.beat_dwords.next = 2.into();
        if self.rx.last.val() && !self.rx.keep.val().get_bit(1) {
            self.beat_dwords.next = bits::<7>(0).replace_bit(0, self.rx.keep.val().get_bit(0));
        }
        if !self.within_tlp.q.val() {
            self.header.d.next = self.rx.header.val();
            self.dwords.d.next = self.beat_dwords.val();
            self.is_ragged.d.next = self.has_gap.val();
        } else if self.takes.val() {
            self.is_ragged.d.next = self.is_ragged.q.val() || self.has_gap.val() || self.is_overlong.val();
            if !self.is_overlong.val() {
                self.dwords.d.next = self.dwords.q.val() + self.beat_dwords.val();
            }
        }
        if self.takes.val() {
            self.within_tlp.d.next = !self.rx.last.val();
        }
        self.payload.d.next.data = self.rx.data.val();
        self.payload.d.next.last = self.rx.last.val();
        self.stores.d.next = self.takes.val() && (self.rx.last.val() || !self.is_overlong.val());
        self.ending.reset.next = self.reset.val();
        self.ending.d.next = self.takes.val() && self.rx.last.val();
        if self.reset.val() {
            self.has_room.d.next = false;
            self.within_tlp.d.next = false;
            self.stores.d.next = false;
        }

        self.screen.header.next = self.header.q.val();
        self.screen.dwords.next = self.dwords.q.val();
        self.screen.is_ragged.next = self.is_ragged.q.val();
        self.screen.long_payloads.next = self.long_payloads.val();
        self.arrival_queue.reset.next = self.reset.val();
        self.arrival_queue.push.next = self.ending.q.val();
        self.arrival_queue.data.next = self.screen.arrival.val();
        Source::<Arrival>::link(&mut self.arrivals, &mut self.arrival_queue.head);
        self.payload_queue.reset.next = self.reset.val();
        self.payload_queue.push.next = self.stores.q.val();
        self.payload_queue.data.next = self.payload.q.val();
        Source::<Payload>::link(&mut self.payloads, &mut self.payload_queue.head);
    }
}
