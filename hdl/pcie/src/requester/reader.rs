//! DMA reads.

use super::acceptor::Acceptor;
use super::returner::{Owed, Returner};
use super::slot::{Awaited, ReadSlot, TimeoutClock};
use super::{Burst, ReadBeat};
use crate::READS;
use crate::config_space::Settings;
use crate::errors::CompletionErrors;
use crate::receiver::{Arrival, Payload};
use crate::tlp::{Beat, Header, Origin};
use nearbank_kit::prelude::*;

/// Sends each burst as one memory read, with a slot set aside for its data, so that no completion ever waits.
///
/// A burst fails if it is not legal or the endpoint may not master, and if a completion is unsuccessful, poisoned or late.
#[derive(LogicBlock, Default)]
pub(crate) struct Reader {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<16>>,
    pub settings: Signal<In, Settings>,
    pub bursts: Sink<Burst>,
    pub data: Source<ReadBeat>,
    pub beats: Source<Beat>,
    /// It takes only the completions.
    pub arrivals: Sink<Arrival>,
    pub payloads: Sink<Payload>,
    /// It has no payload left to take.
    pub is_idle: Signal<Out, bool>,
    pub is_waiting: Signal<Out, bool>,
    pub errors: Signal<Out, CompletionErrors>,
    pub timed_out: Signal<Out, bool>,
    slots: Replicas<ReadSlot, READS>,
    timeouts: TimeoutClock,
    acceptor: Acceptor,
    owed: Queue<Owed, 5, 24>,
    returner: Returner,
    request: DFF<Header>,
    burst: DFF<Owed>,
    offering: DFF<bool>,
    is_issued: DFF<bool>,
    tag: DFF<Bits<5>>,
    opening: DFF<Bits<READS>>,
    /// The slots in use. Its top bit is set when that is all of them.
    used: DFF<Bits<5>>,
    waiting: DFF<Bits<READS>>,
    any_waiting: DFF<bool>,
    any_expired: DFF<bool>,
    may_take: Signal<Local, bool>,
    opens: Signal<Local, bool>,
    origin: Signal<Local, Origin>,
    asked: Signal<Local, Awaited>,
    awaited: Signal<Local, Awaited>,
    done: Signal<Local, Bits<READS>>,
    failed: Signal<Local, Bits<READS>>,
    unanswered: Signal<Local, Bits<READS>>,
    expired: Signal<Local, bool>,
}

impl Logic for Reader {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, timeouts, acceptor, owed, returner);
        dff_setup!(self, clock, request, burst, offering, is_issued, tag, opening, used);
        dff_setup!(self, clock, waiting, any_waiting, any_expired);

        // Issue.
        self.may_take.next =
            !self.offering.q.val() && !self.is_issued.q.val() && !self.used.q.val().get_bit(4) && self.owed.room.val();
        self.bursts.ready.next = self.may_take.val();
        self.origin.next = self.bursts.data.val().header.second.into();
        self.origin.next.tag = bit_cast::<8, 5>(self.tag.q.val());
        self.is_issued.d.next = false;
        self.opening.d.next = 0.into();
        if !self.offering.q.val() {
            self.request.d.next = self.bursts.data.val().header;
            self.request.d.next.second = self.origin.val().into();
            self.burst.d.next.id = self.bursts.data.val().id;
            self.burst.d.next.len = self.bursts.data.val().len;
            self.burst.d.next.is_refused = !(self.bursts.data.val().is_legal && self.settings.val().masters);
            if self.bursts.valid.val() && self.may_take.val() {
                self.offering.d.next = self.bursts.data.val().is_legal && self.settings.val().masters;
                self.is_issued.d.next = !(self.bursts.data.val().is_legal && self.settings.val().masters);
            }
        } else if self.beats.ready.val() {
            self.offering.d.next = false;
            self.is_issued.d.next = true;
            self.opening.d.next = bits::<READS>(1) << bit_cast::<READS, 4>(self.tag.q.val().get_bits::<4>(0));
        }
        self.opens.next = self.is_issued.q.val() && !self.burst.q.val().is_refused;
        self.tag.d.next = self.tag.q.val() + self.opens.val();
        if self.opens.val() && !self.returner.frees.val() {
            self.used.d.next = self.used.q.val() + 1;
        } else if self.returner.frees.val() && !self.opens.val() {
            self.used.d.next = self.used.q.val() - 1;
        }
        self.owed.reset.next = self.reset.val();
        self.owed.push.next = self.is_issued.q.val();
        self.owed.data.next = self.burst.q.val();
        self.beats.valid.next = self.offering.q.val();
        self.beats.data.next.header = self.request.q.val();
        self.beats.data.next.data = 0.into();
        self.beats.data.next.keep = 0.into();
        self.beats.data.next.last = true;

        // Wait.
        self.asked.next.beats = self.request.q.val().length.get_bits::<5>(1);
        self.asked.next.lap = self.tag.q.val().get_bit(4);
        self.done.next = 0.into();
        self.failed.next = 0.into();
        self.unanswered.next = 0.into();
        self.expired.next = false;
        for i in 0..READS {
            self.slots[i].clock.next = self.clock.val();
            self.slots[i].reset.next = self.reset.val();
            self.slots[i].opens.next = self.opening.q.val().get_bit(i);
            self.slots[i].asked.next = self.asked.val();
            self.slots[i].advances.next = self.acceptor.advance.val().slots.get_bit(i);
            self.slots[i].left.next = self.acceptor.advance.val().left;
            self.slots[i].is_bad.next = self.acceptor.advance.val().is_bad;
            self.slots[i].lands.next = self.acceptor.lands.val().get_bit(i);
            self.slots[i].is_taken.next = self.returner.taken.val().get_bit(i);
            self.slots[i].tick.next = self.timeouts.tick.val();
            self.awaited.next = self.slots[i].awaited.val();
            self.acceptor.awaited[i].next = self.awaited.val();
            self.done.next = self.done.val().replace_bit(i, self.slots[i].is_done.val());
            self.failed.next = self.failed.val().replace_bit(i, self.slots[i].has_failed.val());
            self.unanswered.next = self.unanswered.val().replace_bit(i, self.awaited.val().beats.any());
            self.expired.next = self.expired.val() || self.slots[i].times_out.val();
        }
        self.waiting.d.next = self.unanswered.val();
        self.any_waiting.d.next = self.waiting.q.val().any();
        self.any_expired.d.next = self.expired.val();
        self.timeouts.reset.next = self.reset.val();
        self.timeouts.setting.next = self.settings.val().timeout;
        self.timeouts.runs.next = self.any_waiting.q.val();
        self.timeouts.may_tick.next = self.acceptor.is_between.val();
        self.acceptor.reset.next = self.reset.val();
        self.acceptor.id.next = self.id.val();
        Sink::<Arrival>::link(&mut self.arrivals, &mut self.acceptor.arrivals);
        Sink::<Payload>::link(&mut self.payloads, &mut self.acceptor.payloads);

        // Return.
        self.returner.reset.next = self.reset.val();
        self.returner.store.next = self.acceptor.store.val();
        self.returner.done.next = self.done.val();
        self.returner.failed.next = self.failed.val();
        Source::<Owed>::join(&mut self.owed.head, &mut self.returner.owed);
        Source::<ReadBeat>::link(&mut self.data, &mut self.returner.data);

        if self.reset.val() {
            self.offering.d.next = false;
            self.is_issued.d.next = false;
            self.tag.d.next = 0.into();
            self.opening.d.next = 0.into();
            self.used.d.next = 0.into();
            self.any_expired.d.next = false;
        }
        self.is_idle.next = self.acceptor.is_idle.val();
        self.is_waiting.next = self.any_waiting.q.val();
        self.errors.next = self.acceptor.errors.val();
        self.timed_out.next = self.any_expired.q.val();
    }
}
