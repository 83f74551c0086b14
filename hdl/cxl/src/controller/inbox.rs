//! Holds arriving words until a `RECV_CXL` asks for them.
//!
//! Each word has two flags, one flipped when it is filled and one when it is emptied, so it is full while
//! they differ. Each side keeps its own copy of both, since a memory has one read port.

use super::bypass_memory::{BypassMemory, Wipe, Wiper};
use crate::merge::Merge;
use crate::{Beat, Class, Header};
use nearbank_kit::prelude::*;
use nearbank_spec::ADDRESS_BITS;

/// The words that `RECV_CXL` may ask for before the first has come, as a power of two.
pub const WANTED_ADDRESS_BITS: usize = 9;

record! {
    /// `RECV_CXL` asks for a word.
    pub struct ReceiveRequest {
        address: Bits<ADDRESS_BITS>,
        valid: bool,
    }
}

record! {
    /// A word's flag takes a new value.
    struct Flip {
        address: Bits<ADDRESS_BITS>,
        value: Bits<1>,
        valid: bool,
    }
}

/// Says whether a word is full. Latency 1.
#[derive(LogicBlock, Default)]
struct Occupancy {
    pub clock: Signal<In, Clock>,
    pub wipe: Signal<In, Wipe>,
    /// Fillings, then emptyings.
    pub flips: [Signal<In, Flip>; 2],
    pub address: Signal<In, Bits<ADDRESS_BITS>>,
    pub filled: Signal<Out, Bits<1>>,
    pub full: Signal<Out, bool>,
    flags: Replicas<BypassMemory<1, ADDRESS_BITS>, 2>,
    flip: Signal<Local, Flip>,
}

impl Occupancy {
    fn new(words: usize) -> Self {
        Self { flags: Replicas::with(2, move || BypassMemory::of(words)), ..Self::default() }
    }
}

impl Logic for Occupancy {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        for side in 0..2 {
            self.flip.next = self.flips[side].val();
            self.flags[side].clock.next = self.clock.val();
            self.flags[side].wipe.next = self.wipe.val();
            self.flags[side].read_address.next = self.address.val();
            self.flags[side].write.next = self.flip.val().valid;
            self.flags[side].write_address.next = self.flip.val().address;
            self.flags[side].write_data.next = self.flip.val().value;
        }
        self.filled.next = self.flags[0].read_data.val();
        self.full.next = self.flags[0].read_data.val() != self.flags[1].read_data.val();
    }
}

/// Stores or refuses each arriving word, one a cycle, and answers the requests that ask for it.
///
/// Once it has refused a word it refuses all that follow from that sender, until that word comes `again`.
/// So a sender's words are stored in order and once. A read gets a refusal: there is nothing to read.
#[derive(LogicBlock, SmartDefault)]
struct InboxWriter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub wipe: Signal<In, Wipe>,
    pub id: Signal<In, Bits<5>>,
    pub requests: Sink<Beat>,
    pub responses: Source<Header>,
    pub emptying: Signal<In, Flip>,
    pub filling: Signal<Out, Flip>,
    /// The word that `filling` stores.
    pub word: Signal<Out, Word>,
    /// For the [`Wiper`].
    pub using: Signal<Out, Bits<ADDRESS_BITS>>,
    occupancy: Occupancy,
    /// For each sender: the low five bits of the refused word's address, and above them whether there is one.
    senders: BypassMemory<6, 6>,
    arrived: DFF<Beat>,
    answers: Queue<Header, 4, 10>,
    header: Signal<Local, Header>,
    in_turn: Signal<Local, bool>,
    answer: Signal<Local, Header>,
    #[default(zero())]
    blank: Constant<Header>,
    #[default(zero())]
    last_word: Constant<Bits<ADDRESS_BITS>>,
}

impl InboxWriter {
    fn new(words: usize) -> Self {
        Self { occupancy: Occupancy::new(words), last_word: constant(words - 1), ..Self::default() }
    }
}

impl Logic for InboxWriter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, occupancy, senders, answers);
        dff_setup!(self, clock, arrived);

        // Stage 1: look up the word and the sender.
        self.requests.ready.next = self.answers.room.val() && !self.wipe.val().active;
        self.arrived.d.next.header.class = Class::Idle;
        if self.requests.valid.val() && self.requests.ready.val() && !self.reset.val() {
            self.arrived.d.next = self.requests.data.val();
        }
        self.occupancy.wipe.next = self.wipe.val();
        self.occupancy.address.next =
            self.requests.data.val().header.address.get_bits::<ADDRESS_BITS>(0) & self.last_word.val();
        self.senders.wipe.next = self.wipe.val();
        self.senders.read_address.next = self.requests.data.val().header.source;

        // Stage 2: store it or not.
        self.header.next = self.arrived.q.val().header;
        self.in_turn.next = self.header.val().class == Class::RwD
            && (!self.senders.read_data.val().get_bit(5)
                || (self.header.val().again
                    && self.senders.read_data.val().get_bits::<5>(0) == self.header.val().address.get_bits::<5>(0)));
        self.senders.write.next = self.in_turn.val();
        self.senders.write_address.next = self.header.val().source;
        self.senders.write_data.next =
            self.header.val().address.get_bits::<6>(0).replace_bit(5, self.occupancy.full.val());
        self.filling.next.valid = self.in_turn.val() && !self.occupancy.full.val();
        self.filling.next.address = self.header.val().address.get_bits::<ADDRESS_BITS>(0) & self.last_word.val();
        self.filling.next.value = !self.occupancy.filled.val();
        self.word.next = self.arrived.q.val().word;
        self.occupancy.flips[0].next = self.filling.val();
        self.occupancy.flips[1].next = self.emptying.val();
        self.using.next = 0.into();
        if self.header.val().class == Class::RwD {
            self.using.next = self.filling.val().address | bit_cast::<ADDRESS_BITS, 6>(self.header.val().source);
        }

        self.answer.next = self.blank.val();
        self.answer.next.class = Class::Ndr;
        if self.header.val().class == Class::Req {
            self.answer.next.class = Class::Drs;
        }
        self.answer.next.source = bit_cast::<6, 5>(self.id.val());
        self.answer.next.destination = self.header.val().source;
        self.answer.next.tag = self.header.val().tag;
        self.answer.next.refused = !self.filling.val().valid;
        self.answers.reset.next = self.reset.val();
        self.answers.push.next =
            self.header.val().class != Class::Idle && !self.header.val().more && !self.header.val().posted;
        self.answers.data.next = self.answer.val();
        Source::<Header>::link(&mut self.responses, &mut self.answers.head);
    }
}

/// Hands out the wanted words in order, each once it has come: one in two cycles, the write-back's pace.
#[derive(LogicBlock, Default)]
struct InboxReader {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub wipe: Signal<In, Wipe>,
    pub filling: Signal<In, Flip>,
    pub arriving: Signal<In, Word>,
    pub emptying: Signal<Out, Flip>,
    pub receive: Signal<In, ReceiveRequest>,
    pub due: Signal<Out, bool>,
    pub word: Signal<Out, Word>,
    pub take: Signal<In, bool>,
    words: Memory<Word, ADDRESS_BITS>,
    /// A read of `words` misses a write in its cycle, so the flag must not show any sooner.
    filled: ControlDelay<Flip, 1>,
    occupancy: Occupancy,
    /// Each has a claim on the Shared Buffer, so the queue of those keeps this from overflowing.
    wanted: Queue<Bits<ADDRESS_BITS>, WANTED_ADDRESS_BITS, 1>,
    /// The memories show the oldest wanted word.
    looking: DFF<bool>,
    collected: Queue<Word, 4, 12>,
    announced: ControlDelay<bool, 1>,
}

impl InboxReader {
    fn new(words: usize) -> Self {
        Self { words: Memory::of(words), occupancy: Occupancy::new(words), ..Self::default() }
    }
}

impl Logic for InboxReader {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, words, filled, occupancy, wanted, looking, collected, announced);
        self.words.write.next = self.filling.val().valid;
        self.words.write_address.next = self.filling.val().address;
        self.words.write_data.next = self.arriving.val();
        self.filled.reset.next = self.reset.val();
        self.filled.d.next = self.filling.val();

        self.wanted.reset.next = self.reset.val();
        self.wanted.push.next = self.receive.val().valid;
        self.wanted.data.next = self.receive.val().address;
        self.words.read_address.next = self.wanted.head.data.val();
        self.occupancy.wipe.next = self.wipe.val();
        self.occupancy.address.next = self.wanted.head.data.val();

        self.emptying.next.valid = self.looking.q.val() && self.occupancy.full.val() && self.collected.room.val();
        self.emptying.next.address = self.wanted.head.data.val();
        self.emptying.next.value = self.occupancy.filled.val();
        self.occupancy.flips[0].next = self.filled.q.val();
        self.occupancy.flips[1].next = self.emptying.val();
        self.wanted.head.ready.next = self.emptying.val().valid;
        self.looking.d.next =
            self.wanted.head.valid.val() && !self.emptying.val().valid && !self.wipe.val().active && !self.reset.val();

        self.collected.reset.next = self.reset.val();
        self.collected.push.next = self.emptying.val().valid;
        self.collected.data.next = self.words.read_data.val();
        self.collected.head.ready.next = self.take.val();
        self.word.next = self.collected.head.data.val();
        self.announced.reset.next = self.reset.val();
        self.announced.d.next = self.emptying.val().valid;
        self.due.next = self.announced.q.val();
    }
}

/// A place for each of the Shared Buffer's words, open to the host and to other devices alike.
///
/// `due` pulses once for each `receive`, in order, and `word` shows that word from the next cycle until `take`.
/// Latency 4 from a write to `due`. After a reset it is shut for up to a cycle for each word, while it forgets.
#[derive(LogicBlock, Default)]
pub(super) struct Inbox {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub id: Signal<In, Bits<5>>,
    pub h2l: Sink<Beat>,
    pub r2l: Sink<Beat>,
    pub l2h: Source<Beat>,
    pub l2r: Source<Beat>,
    pub receive: Signal<In, ReceiveRequest>,
    pub due: Signal<Out, bool>,
    pub word: Signal<Out, Word>,
    pub take: Signal<In, bool>,
    merge: Merge,
    wiper: Wiper,
    writer: InboxWriter,
    reader: InboxReader,
    response: Signal<Local, Beat>,
    for_host: Signal<Local, bool>,
}

impl Inbox {
    pub fn new(words: usize) -> Self {
        Self { writer: InboxWriter::new(words), reader: InboxReader::new(words), ..Self::default() }
    }
}

impl Logic for Inbox {
    named_block!(Compact);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, merge, wiper, writer, reader);
        Sink::<Beat>::link(&mut self.h2l, &mut self.merge.host);
        Sink::<Beat>::link(&mut self.r2l, &mut self.merge.remote);
        Source::<Beat>::join(&mut self.merge.outlet, &mut self.writer.requests);
        self.wiper.reset.next = self.reset.val();
        self.wiper.using.next = self.writer.using.val();

        self.writer.reset.next = self.reset.val();
        self.writer.wipe.next = self.wiper.wipe.val();
        self.writer.id.next = self.id.val();
        self.writer.emptying.next = self.reader.emptying.val();

        self.response.next.word = 0.into();
        self.response.next.header = self.writer.responses.data.val();
        self.for_host.next = self.response.val().header.destination.get_bit(5);
        self.l2h.valid.next = self.writer.responses.valid.val() && self.for_host.val();
        self.l2h.data.next = self.response.val();
        self.l2r.valid.next = self.writer.responses.valid.val() && !self.for_host.val();
        self.l2r.data.next = self.response.val();
        self.writer.responses.ready.next =
            (self.for_host.val() && self.l2h.ready.val()) || (!self.for_host.val() && self.l2r.ready.val());

        self.reader.reset.next = self.reset.val();
        self.reader.wipe.next = self.wiper.wipe.val();
        self.reader.filling.next = self.writer.filling.val();
        self.reader.arriving.next = self.writer.word.val();
        self.reader.receive.next = self.receive.val();
        self.reader.take.next = self.take.val();
        self.due.next = self.reader.due.val();
        self.word.next = self.reader.word.val();
    }
}
