//! Serves the requests that arrive.

mod bus_master;
mod margins;
mod responder;

use bus_master::BusMaster;
use margins::Margins;
use responder::{Reply, Responder};

use crate::config_space::{Access, Settings};
use crate::errors::RequestErrors;
use crate::receiver::{Arrival, Kind, Payload};
use crate::tlp::{Beat, Header, Origin};
use nearbank_kit::axi_lite::AxiLiteManager;
use nearbank_kit::prelude::*;

choice! {
    /// What the completer is doing.
    enum Step {
        Idle,
        /// Comparing the address with the BAR.
        Decode,
        Decide,
        Write,
        Writing,
        Read,
        Reading,
        Configuring,
        /// Waiting for the requests that were begun before Bus Master Enable fell.
        Respond,
        Responding,
        /// Dropping what is left of the payload.
        Drain,
        Finish,
    }
}

/// Takes every TLP but a completion, one at a time and in order.
///
/// A memory request within the BAR becomes an AXI4-Lite access for each dword. SLVERR makes it a Completer Abort and
/// DECERR an Unsupported Request, and either ends it. A read is answered up to each 128-byte boundary. A request for no
/// bytes reaches no bus. Reset drops the request.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Completer<const A: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub settings: Signal<In, Settings>,
    pub arrivals: Sink<Arrival>,
    pub payloads: Sink<Payload>,
    /// The payloads of all earlier TLPs have been taken.
    pub may_start: Signal<In, bool>,
    /// A request of the endpoint's own waits to be sent.
    pub is_requesting: Signal<In, bool>,
    pub access: Signal<Out, Access>,
    pub answered: Signal<In, bool>,
    pub answer: Signal<In, Bits<32>>,
    /// The bus and device numbers of the last configuration write.
    pub id: Signal<Out, Bits<16>>,
    pub errors: Signal<Out, RequestErrors>,
    pub turn_off: Signal<Out, bool>,
    pub m_axil: AxiLiteManager<A>,
    pub beats: Source<Beat>,
    margins: Margins,
    bus: BusMaster<A>,
    responder: Responder,
    step: DFF<Step>,
    request: DFF<Header>,
    kind: DFF<Kind>,
    low: DFF<Bits<32>>,
    high: DFF<Bits<32>>,
    low_hits: DFF<bool>,
    high_hits: DFF<bool>,
    is_empty: DFF<bool>,
    before: DFF<Bits<2>>,
    after: DFF<Bits<2>>,
    offset: DFF<Bits<A>>,
    dwords_left: DFF<Bits<10>>,
    /// These two are a cycle late.
    is_final: DFF<bool>,
    ends_line: DFF<bool>,
    is_first: DFF<bool>,
    is_odd: DFF<bool>,
    /// The read goes on after this completion.
    continues: DFF<bool>,
    data: DFF<Bits<32>>,
    bytes: DFF<Bits<4>>,
    reply: DFF<Reply>,
    configures: DFF<bool>,
    may_respond: DFF<bool>,
    own_id: DFF<Bits<16>>,
    found: DFF<RequestErrors>,
    turns_off: DFF<bool>,
    origin: Signal<Local, Origin>,
    hits: Signal<Local, bool>,
    is_poisoned: Signal<Local, bool>,
    whole_bytes: Signal<Local, Bits<12>>,
    #[default(zero())]
    no_errors: Constant<RequestErrors>,
    #[default(bit_set(|bit| bit >= A))]
    base_bits: Constant<Bits<32>>,
}

impl<const A: usize> Logic for Completer<A> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, bus, responder);
        dff_setup!(self, clock, step, request, kind, low, high, low_hits, high_hits, is_empty, before, after);
        dff_setup!(self, clock, offset, dwords_left, is_final, ends_line, is_first, is_odd, continues, data, bytes);
        dff_setup!(self, clock, reply, configures, may_respond, own_id, found, turns_off);
        self.origin.next = self.request.q.val().second.into();
        self.margins.first_bytes.next = self.origin.val().first_bytes;
        self.margins.last_bytes.next = self.origin.val().last_bytes;
        self.before.d.next = self.margins.before.val();
        self.after.d.next = self.margins.after.val();
        self.low_hits.d.next = !((self.low.q.val() ^ self.settings.val().bar_low) & self.base_bits.val()).any();
        self.high_hits.d.next = self.high.q.val() == self.settings.val().bar_high;
        self.is_empty.d.next = !self.origin.val().first_bytes.any();
        self.is_final.d.next = self.dwords_left.q.val() == 1;
        self.ends_line.d.next = self.offset.q.val().get_bits::<5>(2).all();
        self.may_respond.d.next = self.settings.val().masters || !self.is_requesting.val();
        self.hits.next = self.low_hits.q.val() && self.high_hits.q.val() && self.settings.val().decodes;
        self.is_poisoned.next = self.request.q.val().poisoned && self.request.q.val().has_data;
        self.whole_bytes.next = bit_cast::<12, 10>(self.dwords_left.q.val()) << 2;

        self.found.d.next = self.no_errors.val();
        self.found.d.next.is_posted =
            self.kind.q.val() == Kind::MemoryWrite || self.request.q.val().type_code.get_bit(4);
        self.configures.d.next = false;
        self.turns_off.d.next = false;
        self.responder.append.next = false;
        self.responder.send.next = false;
        self.responder.dword.next = self.bus.answer.val();
        self.payloads.ready.next = false;
        match self.step.q.val() {
            Step::Idle => {
                self.request.d.next = self.arrivals.data.val().header;
                self.kind.d.next = self.arrivals.data.val().kind;
                self.low.d.next = self.arrivals.data.val().header.third;
                self.high.d.next = 0.into();
                if self.arrivals.data.val().header.is_long {
                    self.low.d.next = self.arrivals.data.val().header.fourth;
                    self.high.d.next = self.arrivals.data.val().header.third;
                }
                if self.arrivals.valid.val()
                    && self.arrivals.data.val().kind != Kind::Completion
                    && self.may_start.val()
                {
                    self.step.d.next = Step::Decode;
                }
            }
            Step::Decode => {
                self.offset.d.next = (self.low.q.val().get_bits::<A>(0) >> 2) << 2;
                self.dwords_left.d.next = self.request.q.val().length;
                self.is_first.d.next = true;
                self.is_odd.d.next = false;
                self.continues.d.next = false;
                self.data.d.next = self.payloads.data.val().data.get_bits::<32>(0);
                self.bytes.d.next = 0.into();
                if self.request.q.val().has_data {
                    self.bytes.d.next = self.origin.val().first_bytes;
                }
                self.step.d.next = Step::Decide;
            }
            Step::Decide => {
                self.reply.d.next.status = 0.into();
                self.reply.d.next.byte_count = 4.into();
                self.reply.d.next.lower_address = 0.into();
                self.reply.d.next.is_locked = self.kind.q.val() == Kind::LockedRead;
                if self.kind.q.val() == Kind::MemoryRead || self.kind.q.val() == Kind::LockedRead {
                    self.reply.d.next.byte_count = self.whole_bytes.val()
                        - (bit_cast::<12, 2>(self.before.q.val()) + bit_cast::<12, 2>(self.after.q.val()));
                    self.reply.d.next.lower_address =
                        self.offset.q.val().get_bits::<7>(0) | bit_cast::<7, 2>(self.before.q.val());
                } else if self.kind.q.val() == Kind::Atomic {
                    // The size of an operand. A compare-and-swap carries two.
                    self.reply.d.next.byte_count = self.whole_bytes.val();
                    if self.request.q.val().type_code.get_bit(1) {
                        self.reply.d.next.byte_count = self.whole_bytes.val() >> 1;
                    }
                }

                self.step.d.next = Step::Drain;
                self.found.d.next.poisoned = self.is_poisoned.val() && self.kind.q.val() != Kind::Malformed;
                if self.kind.q.val() == Kind::Malformed {
                    self.found.d.next.malformed = true;
                } else if self.kind.q.val() == Kind::TurnOff {
                    self.turns_off.d.next = true;
                } else if self.kind.q.val() == Kind::MemoryWrite {
                    self.found.d.next.unsupported = !self.hits.val();
                    if self.hits.val() && !self.is_poisoned.val() && !self.is_empty.q.val() {
                        self.step.d.next = Step::Write;
                    }
                } else if self.kind.q.val() == Kind::UnknownMessage {
                    self.found.d.next.unsupported = true;
                } else if self.kind.q.val() == Kind::MemoryRead && self.hits.val() {
                    self.step.d.next = Step::Read;
                } else if self.kind.q.val() == Kind::Configuration
                    && !self.low.q.val().get_bits::<3>(16).any()
                    && !self.is_poisoned.val()
                {
                    self.configures.d.next = true;
                    self.step.d.next = Step::Configuring;
                } else if self.kind.q.val() != Kind::Notice {
                    self.found.d.next.unsupported = true;
                    self.reply.d.next.status = 1.into();
                    self.step.d.next = Step::Respond;
                }
            }
            Step::Write => {
                self.data.d.next = self.payloads.data.val().data.get_bits::<32>(0);
                if self.is_odd.q.val() {
                    self.data.d.next = self.payloads.data.val().data.get_bits::<32>(32);
                    self.payloads.ready.next = !self.payloads.data.val().last;
                }
                if !self.is_first.q.val() {
                    self.bytes.d.next = 15.into();
                    if self.dwords_left.q.val() == 1 {
                        self.bytes.d.next = self.origin.val().last_bytes;
                    }
                }
                self.step.d.next = Step::Writing;
            }
            Step::Writing => {
                if self.bus.answered.val() {
                    self.step.d.next = Step::Write;
                    if self.is_final.q.val() || self.bus.response.val().get_bit(1) {
                        self.step.d.next = Step::Drain;
                    }
                }
            }
            Step::Read => {
                self.step.d.next = Step::Reading;
                if self.is_empty.q.val() {
                    self.responder.append.next = true;
                    self.responder.dword.next = 0.into();
                    self.step.d.next = Step::Respond;
                }
            }
            Step::Reading => {
                self.responder.append.next = self.bus.answered.val();
                self.continues.d.next = !self.is_final.q.val() && !self.bus.response.val().get_bit(1);
                if self.bus.answered.val() {
                    self.step.d.next = Step::Read;
                    if self.is_final.q.val() || self.ends_line.q.val() || self.bus.response.val().get_bit(1) {
                        self.step.d.next = Step::Respond;
                    }
                }
            }
            Step::Configuring => {
                self.responder.append.next = self.answered.val() && !self.request.q.val().has_data;
                self.responder.dword.next = self.answer.val();
                if self.request.q.val().has_data {
                    self.own_id.d.next = self.low.q.val().get_bits::<16>(16);
                }
                if self.answered.val() {
                    self.may_respond.d.next = false;
                    self.step.d.next = Step::Respond;
                }
            }
            Step::Respond => {
                self.responder.send.next = self.may_respond.q.val();
                if self.may_respond.q.val() {
                    self.step.d.next = Step::Responding;
                }
            }
            Step::Responding => {
                if self.responder.sent.val() {
                    self.reply.d.next.byte_count = self.whole_bytes.val() - bit_cast::<12, 2>(self.after.q.val());
                    self.reply.d.next.lower_address = 0.into();
                    self.step.d.next = Step::Drain;
                    if self.continues.q.val() {
                        self.step.d.next = Step::Read;
                    }
                }
            }
            Step::Drain => {
                self.payloads.ready.next = true;
                if self.payloads.valid.val() && self.payloads.data.val().last {
                    self.step.d.next = Step::Finish;
                }
            }
            _ => self.step.d.next = Step::Idle,
        }
        if self.bus.answered.val() {
            self.offset.d.next = self.offset.q.val() + 4;
            self.dwords_left.d.next = self.dwords_left.q.val() - 1;
            self.is_first.d.next = false;
            self.is_odd.d.next = !self.is_odd.q.val();
            if self.bus.response.val() == 2 {
                self.found.d.next.aborted = true;
                self.reply.d.next.status = 4.into();
            } else if self.bus.response.val() == 3 {
                self.found.d.next.unsupported = true;
                self.reply.d.next.status = 1.into();
            }
        }
        if self.reset.val() {
            self.step.d.next = Step::Idle;
            self.own_id.d.next = 0.into();
            self.found.d.next = self.no_errors.val();
            self.configures.d.next = false;
            self.turns_off.d.next = false;
        }

        self.arrivals.ready.next = self.step.q.val() == Step::Finish;
        self.bus.reset.next = self.reset.val();
        self.bus.read.next = self.step.q.val() == Step::Read && !self.is_empty.q.val();
        self.bus.write.next = self.step.q.val() == Step::Write;
        self.bus.address.next = self.offset.q.val();
        self.bus.data.next = self.data.q.val();
        self.bus.bytes.next = self.bytes.q.val();
        AxiLiteManager::<A>::link(&mut self.m_axil, &mut self.bus.m_axil);
        self.responder.reset.next = self.reset.val();
        self.responder.id.next = self.own_id.q.val();
        self.responder.request.next = self.request.q.val();
        self.responder.reply.next = self.reply.q.val();
        Source::<Beat>::link(&mut self.beats, &mut self.responder.beats);
        self.access.next.begins = self.configures.q.val();
        self.access.next.index = self.low.q.val().get_bits::<10>(2);
        self.access.next.bytes = self.bytes.q.val();
        self.access.next.data = self.data.q.val();
        self.id.next = self.own_id.q.val();
        self.errors.next = self.found.q.val();
        self.turn_off.next = self.turns_off.q.val();
    }
}
