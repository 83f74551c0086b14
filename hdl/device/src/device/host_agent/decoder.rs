//! Says what each of the host's requests means, and whether it can be carried out.

use super::responder::{Answer, Supply};
use crate::cxl::{Beat, Class, Header};
use crate::device::host_map::{Page, Place, Region, State};
use crate::device::limits::Limits;
use crate::pnm::PORTS;
use crate::riscv::LOCAL_BYTES;
use nearbank_kit::prelude::*;
use nearbank_spec::ROW_BITS;

record! {
    /// One word's worth of a request, which is being carried out.
    pub(super) struct Step {
        word: Word,
        page: Page,
        address: Bits<16>,
        writes: bool,
        /// Neither is set in a cycle without a step.
        reads: bool,
    }
}

record! {
    /// Which streams can take a word, and how many words of `RD_HOST` no read has claimed.
    pub(super) struct Stock {
        instruction_room: bool,
        word_room: bool,
        unclaimed_words: Bits<16>,
    }
}

/// Tells whether a request names something that is there, at a stream's next address and with room. Combinational.
#[derive(LogicBlock, SmartDefault)]
struct Admission {
    pub request: Signal<In, Step>,
    /// It is the first word of a read of two.
    pub opens_line: Signal<In, bool>,
    pub limits: Signal<In, Limits>,
    pub state: Signal<In, State>,
    pub stock: Signal<In, Stock>,
    pub admitted: Signal<Out, bool>,
    place: Signal<Local, Place>,
    region: Signal<Local, Region>,
    #[default(constant(LOCAL_BYTES as usize / (Word::BITS / 8)))]
    code_words: Constant<Bits<16>>,
}

impl Logic for Admission {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        self.place.next = self.request.val().address.into();
        self.region.next = self.request.val().page.region;
        self.admitted.next = self.request.val().reads;
        if self.region.val() == Region::Memory {
            self.admitted.next = !self.place.val().channel.get_bit(5)
                && self.limits.val().channels.get_bit(self.place.val().channel.get_bits::<5>(0).index())
                && self.request.val().page.argument <= bit_cast::<28, ROW_BITS>(self.limits.val().last_row)
                && !(self.opens_line.val() && self.place.val().column.get_bit(0));
        } else if self.region.val() == Region::InstructionPairs || self.region.val() == Region::Instructions {
            self.admitted.next = self.request.val().writes
                && self.request.val().address == self.state.val().instruction_position
                && self.stock.val().instruction_room;
        } else if self.region.val() == Region::Words && self.request.val().writes {
            self.admitted.next =
                self.request.val().address == self.state.val().word_position && self.stock.val().word_room;
        } else if self.region.val() == Region::Words {
            self.admitted.next = (self.stock.val().unclaimed_words >> 1).any()
                || (self.stock.val().unclaimed_words.get_bit(0) && !self.opens_line.val());
        } else if self.region.val() == Region::Code {
            self.admitted.next = self.request.val().writes && self.request.val().address < self.code_words.val();
        }
    }
}

/// Takes a word a cycle, in order. A read of a line becomes two steps. Latency 1.
///
/// It waits only for things that come whatever the program does. A stream without room refuses the word instead.
#[derive(LogicBlock, Default)]
pub(super) struct Decoder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub requests: Sink<Beat>,
    pub to_inbox: Source<Beat>,
    pub limits: Signal<In, Limits>,
    pub state: Signal<In, State>,
    pub stock: Signal<In, Stock>,
    pub channel_room: Signal<In, Bits<PORTS>>,
    /// No step may be taken; none of [`Region::Event`] may.
    pub busy: Signal<In, bool>,
    pub holding: Signal<In, bool>,
    /// A read of that region is next.
    pub event_waits: Signal<Out, bool>,
    /// The first word of a line has its answer, so the next answer must be the second's.
    pub in_line: Signal<Out, bool>,
    pub step: Signal<Out, Step>,
    /// Its class is `Idle` if none is due, as for an admitted read of that region.
    pub answer: Signal<Out, Answer>,
    entry: Skid<Beat>,
    admission: Admission,
    on_second_word: DFF<bool>,
    first_refused: DFF<bool>,
    header: Signal<Local, Header>,
    request: Signal<Local, Step>,
    region: Signal<Local, Region>,
    place: Signal<Local, Place>,
    opens_line: Signal<Local, bool>,
    waits: Signal<Local, bool>,
    goes: Signal<Local, bool>,
}

impl Logic for Decoder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, entry);
        dff_setup!(self, clock, on_second_word, first_refused);
        self.entry.reset.next = self.reset.val();
        Sink::<Beat>::link(&mut self.requests, &mut self.entry.inlet);

        self.header.next = self.entry.outlet.data.val().header;
        self.request.next.word = self.entry.outlet.data.val().word;
        self.request.next.page = self.header.val().targets.into();
        self.request.next.address = self.header.val().address + self.on_second_word.q.val();
        self.request.next.writes = self.header.val().class == Class::RwD;
        self.request.next.reads = self.header.val().class != Class::RwD;
        self.region.next = self.request.val().page.region;
        if self.header.val().broadcast {
            self.region.next = Region::Inbox;
        }
        self.place.next = self.request.val().address.into();
        self.opens_line.next = self.request.val().reads
            && !self.request.val().page.one_word
            && !self.on_second_word.q.val()
            && (self.region.val() == Region::Memory || self.region.val() == Region::Words);
        self.admission.request.next = self.request.val();
        self.admission.opens_line.next = self.opens_line.val();
        self.admission.limits.next = self.limits.val();
        self.admission.state.next = self.state.val();
        self.admission.stock.next = self.stock.val();

        // Pass it to the inbox, or take a step.
        self.to_inbox.valid.next = self.entry.outlet.valid.val() && self.region.val() == Region::Inbox;
        self.to_inbox.data.next = self.entry.outlet.data.val();
        self.event_waits.next = self.entry.outlet.valid.val() && self.region.val() == Region::Event;
        self.waits.next = self.busy.val()
            || (self.region.val() == Region::Event && self.holding.val())
            || (self.region.val() == Region::Memory
                && !self.channel_room.val().get_bit(self.place.val().channel.get_bits::<5>(0).index()));
        self.goes.next = self.entry.outlet.valid.val() && self.region.val() != Region::Inbox && !self.waits.val();
        self.step.next = self.request.val();
        self.step.next.writes = self.goes.val() && self.admission.admitted.val() && self.request.val().writes;
        self.step.next.reads = self.goes.val() && self.admission.admitted.val() && self.request.val().reads;
        self.entry.outlet.ready.next = self.to_inbox.valid.val() && self.to_inbox.ready.val();
        if self.goes.val() {
            self.on_second_word.d.next = self.opens_line.val() && self.admission.admitted.val();
            self.entry.outlet.ready.next = !(self.opens_line.val() && self.admission.admitted.val());
            self.first_refused.d.next = self.header.val().more && !self.admission.admitted.val();
        }
        if self.reset.val() {
            self.on_second_word.d.next = false;
            self.first_refused.d.next = false;
        }
        self.in_line.next = self.on_second_word.q.val();

        // Say what the host is to be told.
        self.answer.next.class = Class::Idle;
        if self.goes.val() && self.request.val().reads && self.region.val() != Region::Event {
            self.answer.next.class = Class::Drs;
        } else if self.goes.val() && self.request.val().writes && !self.header.val().more && !self.header.val().posted {
            self.answer.next.class = Class::Ndr;
        }
        self.answer.next.more = self.opens_line.val() && self.admission.admitted.val();
        self.answer.next.destination = self.header.val().source;
        self.answer.next.tag = self.header.val().tag;
        self.answer.next.refused = self.first_refused.q.val() || !self.admission.admitted.val();
        self.answer.next.channel = self.place.val().channel.get_bits::<5>(0);
        self.answer.next.supply = Supply::State;
        if self.request.val().writes || !self.admission.admitted.val() {
            self.answer.next.supply = Supply::Nothing;
        } else if self.region.val() == Region::Memory {
            self.answer.next.supply = Supply::Memory;
        } else if self.region.val() == Region::Words {
            self.answer.next.supply = Supply::Words;
        }
    }
}
