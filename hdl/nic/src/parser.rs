//! Takes frames from the network, and decides where their words go.

use crate::depositor::Deposit;
use crate::frame::{Header, Kind, Node};
use crate::ledger::{LiveTags, TagCheck};
use crate::windows::{Registration, WindowCheck};
use nearbank_kit::axis::AxisSink;
use nearbank_kit::prelude::*;

record! {
    /// A frame whose beats have all come.
    struct Arrival {
        node: Node,
        header: Header,
        /// Those after the header that were stored.
        words: Bits<5>,
    }
}

/// Stores each frame whole, and checks it against the windows. Latency 7 from its last beat; a beat a cycle.
///
/// It waits only for room in its queues, which the host's memory empties.
#[derive(LogicBlock, Default)]
pub(crate) struct Parser {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub registration: Signal<In, Registration>,
    pub live: Signal<In, LiveTags>,
    pub frames: AxisSink<64>,
    pub source: Signal<In, Node>,
    pub deposits: Source<Deposit>,
    pub words: Source<Bits<64>>,
    pub bad_frame: Signal<Out, bool>,
    windows: WindowCheck,
    deposit_queue: SkidQueue<Deposit, 4, 8>,
    word_queue: SkidQueue<Bits<64>, 6, 57>,
    has_room: DFF<bool>,
    within_frame: DFF<bool>,
    arrival: DFF<Arrival>,
    is_overlong: DFF<bool>,
    word: DFF<Bits<64>>,
    stores: DFF<bool>,
    ending: ControlDelay<bool, 4>,
    checked: Delay<Arrival, 3>,
    has_its_length: DFF<bool>,
    is_in_operation: DFF<bool>,
    is_in_page: DFF<bool>,
    is_sound: Delay<bool, 2>,
    tags: TagCheck,
    is_live: DFF<bool>,
    was_bad: DFF<bool>,
    takes: Signal<Local, bool>,
    kind: Signal<Local, Kind>,
    has_data: Signal<Local, bool>,
    end: Signal<Local, Bits<10>>,
    header: Signal<Local, Header>,
}

impl Logic for Parser {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, windows, deposit_queue, word_queue, ending, checked, is_sound, tags, is_live);
        dff_setup!(self, clock, has_room, within_frame, arrival, is_overlong, word, stores);
        dff_setup!(self, clock, has_its_length, is_in_operation, is_in_page, was_bad);
        self.has_room.d.next = self.deposit_queue.room.val() && self.word_queue.room.val();
        self.frames.tready.next = self.has_room.q.val();
        self.takes.next = self.frames.tvalid.val() && self.has_room.q.val();
        self.word.d.next = self.frames.tdata.val();
        self.stores.d.next = self.takes.val() && self.within_frame.q.val() && !self.arrival.q.val().words.get_bit(4);
        if !self.within_frame.q.val() {
            self.arrival.d.next.node = self.source.val();
            self.arrival.d.next.header = self.frames.tdata.val().into();
            self.arrival.d.next.words = 0.into();
            self.is_overlong.d.next = false;
        } else if self.takes.val() {
            self.is_overlong.d.next = self.arrival.q.val().words.get_bit(4);
            self.arrival.d.next.words = self.arrival.q.val().words + !self.arrival.q.val().words.get_bit(4);
        }
        if self.takes.val() {
            self.within_frame.d.next = !self.frames.tlast.val();
        }
        self.ending.reset.next = self.reset.val();
        self.ending.d.next = self.takes.val() && self.frames.tlast.val();
        self.word_queue.reset.next = self.reset.val();
        self.word_queue.push.next = self.stores.q.val();
        self.word_queue.data.next = self.word.q.val();
        Source::<Bits<64>>::link(&mut self.words, &mut self.word_queue.head);

        // Check, in three stages.
        self.header.next = self.arrival.q.val().header;
        self.kind.next = self.header.val().kind;
        self.has_data.next = self.kind.val() == Kind::Put || self.kind.val() == Kind::Data;
        self.windows.reset.next = self.reset.val();
        self.windows.registration.next = self.registration.val();
        self.windows.window.next = self.header.val().window;
        self.windows.offset.next = self.header.val().offset;
        self.windows.words.next = self.header.val().words;
        self.windows.needs.next.local = self.kind.val() == Kind::Data;
        self.windows.needs.next.put = self.kind.val() == Kind::Put;
        self.windows.needs.next.get = self.kind.val() == Kind::Get;
        self.has_its_length.d.next = !self.arrival.q.val().words.any();
        if self.has_data.val() {
            self.has_its_length.d.next = self.arrival.q.val().words.any() && !self.is_overlong.q.val();
        } else if self.kind.val() == Kind::Get {
            self.has_its_length.d.next = self.arrival.q.val().words == 1;
        }
        self.is_in_operation.d.next = bit_cast::<20, 5>(self.arrival.q.val().words) <= self.header.val().words;
        self.end.next = bit_cast::<10, 9>(self.header.val().offset.get_bits::<9>(0))
            + bit_cast::<10, 5>(self.arrival.q.val().words);
        self.is_in_page.d.next = self.end.val() <= 512;
        self.is_sound.d.next = self.has_its_length.q.val() && self.is_in_operation.q.val() && self.is_in_page.q.val();
        self.tags.tag.next = self.header.val().tag;
        self.tags.live.next = self.live.val();
        self.is_live.d.next = self.tags.is_live.val();
        self.checked.d.next = self.arrival.q.val();

        // Decide.
        self.header.next = self.checked.q.val().header;
        self.kind.next = self.header.val().kind;
        if self.kind.val() != Kind::Ack {
            self.header.next.refused = !self.windows.is_allowed.val();
        }
        self.deposit_queue.reset.next = self.reset.val();
        self.deposit_queue.push.next = self.ending.q.val();
        self.deposit_queue.data.next.node = self.checked.q.val().node;
        self.deposit_queue.data.next.word = self.header.val().into();
        self.deposit_queue.data.next.address = self.windows.address.val();
        self.deposit_queue.data.next.has_words = self.checked.q.val().words.any();
        self.deposit_queue.data.next.len = self.checked.q.val().words.get_bits::<4>(0) - 1;
        self.deposit_queue.data.next.is_single = !(self.checked.q.val().words >> 1).any();
        self.deposit_queue.data.next.is_written = self.is_sound.q.val()
            && self.windows.is_allowed.val()
            && !self.header.val().failed
            && (self.kind.val() == Kind::Put || (self.kind.val() == Kind::Data && self.is_live.q.val()));
        self.deposit_queue.data.next.is_frame = self.is_sound.q.val();
        self.deposit_queue.data.next.is_completion = false;
        self.deposit_queue.data.next.interrupts = false;
        Source::<Deposit>::link(&mut self.deposits, &mut self.deposit_queue.head);
        self.was_bad.d.next = self.ending.q.val() && !self.is_sound.q.val();
        self.bad_frame.next = self.was_bad.q.val();

        if self.reset.val() {
            self.has_room.d.next = false;
            self.within_frame.d.next = false;
            self.stores.d.next = false;
            self.was_bad.d.next = false;
        }
    }
}
