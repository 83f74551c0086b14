//! Answers the host.

use crate::cxl::{Beat, Class, Header};
use crate::device::host_map::State;
use crate::pnm::PORTS;
use nearbank_kit::prelude::*;

const STATE_BITS: usize = State::BITS;

choice! {
    /// Where a response's word comes from.
    pub(super) enum Supply {
        Nothing,
        State,
        Words,
        Memory,
    }
}

record! {
    /// One beat of a response, without its word.
    pub(super) struct Answer {
        class: Class,
        more: bool,
        destination: Bits<6>,
        tag: Bits<12>,
        refused: bool,
        supply: Supply,
        channel: Bits<5>,
    }
}

/// Sends answers in the order in which they were given, a beat a cycle, each once its word has come. The inbox's go
/// between them. Latency 3. It keeps enough of them waiting to cover a DRAM read at the link's rate.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct Responder {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<5>>,
    pub answer: Signal<In, Answer>,
    pub room: Signal<Out, bool>,
    pub state: Signal<In, State>,
    pub words: Sink<Word>,
    pub results: [Sink<Word>; PORTS],
    pub from_inbox: Sink<Beat>,
    pub responses: Source<Beat>,
    answers: Queue<Answer, 7, 124>,
    exit: Skid<Beat>,
    serves_inbox: DFF<bool>,
    in_message: DFF<bool>,
    oldest: Signal<Local, Answer>,
    is_open: Signal<Local, bool>,
    has_word: Signal<Local, bool>,
    picked: Signal<Local, bool>,
    beat: Signal<Local, Beat>,
    continues: Signal<Local, bool>,
    state_bits: Signal<Local, Bits<STATE_BITS>>,
    #[default(zero())]
    blank: Constant<Header>,
}

impl Logic for Responder {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, answers, exit, serves_inbox, in_message);
        self.answers.reset.next = self.reset.val();
        self.answers.push.next = self.answer.val().class != Class::Idle;
        self.answers.data.next = self.answer.val();
        self.room.next = self.answers.room.val();
        self.oldest.next = self.answers.head.data.val();
        self.is_open.next = self.answers.head.valid.val() && self.exit.inlet.ready.val() && !self.serves_inbox.q.val();

        // Find the oldest answer's word.
        self.has_word.next = true;
        self.beat.next.word = 0.into();
        self.state_bits.next = self.state.val().into();
        if self.is_open.val() && self.oldest.val().supply == Supply::State {
            self.beat.next.word = bit_cast::<256, STATE_BITS>(self.state_bits.val());
        } else if self.oldest.val().supply == Supply::Words {
            self.has_word.next = self.words.valid.val();
            self.beat.next.word = self.words.data.val();
        }
        self.words.ready.next = self.is_open.val() && self.oldest.val().supply == Supply::Words;
        for k in 0..PORTS {
            self.picked.next =
                self.oldest.val().supply == Supply::Memory && self.oldest.val().channel == k.to_bits::<5>();
            self.results[k].ready.next = self.is_open.val() && self.picked.val();
            if self.picked.val() {
                self.has_word.next = self.results[k].valid.val();
                self.beat.next.word = self.results[k].data.val();
            }
        }
        self.beat.next.header = self.blank.val();
        self.beat.next.header.class = self.oldest.val().class;
        self.beat.next.header.more = self.oldest.val().more;
        self.beat.next.header.source = bit_cast::<6, 5>(self.id.val());
        self.beat.next.header.destination = self.oldest.val().destination;
        self.beat.next.header.tag = self.oldest.val().tag;
        self.beat.next.header.refused = self.oldest.val().refused;

        // Send it, or else the inbox's.
        self.exit.reset.next = self.reset.val();
        self.answers.head.ready.next = self.is_open.val() && self.has_word.val();
        self.exit.inlet.valid.next = (self.is_open.val() && self.has_word.val()) || self.serves_inbox.q.val();
        self.exit.inlet.data.next = self.beat.val();
        self.continues.next = self.in_message.q.val();
        if self.is_open.val() && self.has_word.val() {
            self.continues.next = self.oldest.val().more;
        }
        self.serves_inbox.d.next = self.from_inbox.valid.val() && !self.continues.val() && !self.reset.val();
        if self.serves_inbox.q.val() {
            self.exit.inlet.data.next = self.from_inbox.data.val();
            self.serves_inbox.d.next = !self.exit.inlet.ready.val() && !self.reset.val();
        }
        self.from_inbox.ready.next = self.serves_inbox.q.val() && self.exit.inlet.ready.val();
        self.in_message.d.next = self.continues.val() && !self.reset.val();
        Source::<Beat>::link(&mut self.responses, &mut self.exit.outlet);
    }
}
