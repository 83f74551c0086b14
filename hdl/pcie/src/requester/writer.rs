//! DMA writes.

use super::Burst;
use crate::tlp::{Beat, Header};
use nearbank_kit::prelude::*;

record! {
    /// A transfer on AXI4's write data channel.
    pub(crate) struct WriteBeat {
        data: Bits<64>,
        strobes: Bits<8>,
    }
}

record! {
    /// One on its write response channel.
    pub(crate) struct WriteResponse {
        id: bool,
        failed: bool,
    }
}

record! {
    /// A burst whose beats have all come.
    struct Gathered {
        header: Header,
        id: bool,
        is_sound: bool,
    }
}

record! {
    /// One of those beats.
    struct Stored {
        data: Bits<64>,
        last: bool,
    }
}

/// Stores each burst whole, and sends it as one memory write. One that is not legal, lacks a byte, or finds that the
/// endpoint may not master fails, and writes nothing.
///
/// The response comes once the write has its place among the TLPs that leave, so whatever is sent after that follows it.
#[derive(LogicBlock, Default)]
pub(crate) struct Writer {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub masters: Signal<In, bool>,
    pub bursts: Sink<Burst>,
    pub data: Sink<WriteBeat>,
    pub responses: Source<WriteResponse>,
    pub beats: Source<Beat>,
    stored: SkidQueue<Stored, 6, 58>,
    gathered: Queue<Gathered, 3, 4>,
    answers: SkidQueue<WriteResponse, 3, 4>,
    is_gathering: DFF<bool>,
    burst: DFF<Gathered>,
    is_legal: DFF<bool>,
    left: DFF<Bits<8>>,
    is_last: DFF<bool>,
    has_gathered: DFF<bool>,
    sending: DFF<Gathered>,
    /// It has just been copied from `gathered`.
    began: DFF<bool>,
    offering: DFF<bool>,
    dropping: DFF<bool>,
    takes: Signal<Local, bool>,
    ends: Signal<Local, bool>,
}

impl Logic for Writer {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, stored, gathered, answers, began);
        dff_setup!(
            self,
            clock,
            is_gathering,
            burst,
            is_legal,
            left,
            is_last,
            has_gathered,
            sending,
            offering,
            dropping
        );

        // Gather. Of a burst that may be too long to store, only the last beat is kept.
        self.bursts.ready.next = !self.is_gathering.q.val() && self.gathered.room.val();
        self.data.ready.next = self.is_gathering.q.val() && self.stored.room.val();
        self.takes.next = self.data.valid.val() && self.data.ready.val();
        if !self.is_gathering.q.val() {
            self.is_gathering.d.next = self.bursts.valid.val() && self.gathered.room.val();
            self.burst.d.next.header = self.bursts.data.val().header;
            self.burst.d.next.id = self.bursts.data.val().id;
            self.burst.d.next.is_sound = self.bursts.data.val().is_legal;
            self.is_legal.d.next = self.bursts.data.val().is_legal;
            self.left.d.next = self.bursts.data.val().len;
            self.is_last.d.next = !self.bursts.data.val().len.any();
        } else if self.takes.val() {
            self.is_gathering.d.next = !self.is_last.q.val();
            self.burst.d.next.is_sound = self.burst.q.val().is_sound && self.data.data.val().strobes.all();
            self.left.d.next = self.left.q.val() - 1;
            self.is_last.d.next = self.left.q.val() == 1;
        }
        self.has_gathered.d.next = self.takes.val() && self.is_last.q.val();
        self.stored.reset.next = self.reset.val();
        self.stored.push.next = self.takes.val() && (self.is_legal.q.val() || self.is_last.q.val());
        self.stored.data.next.data = self.data.data.val().data;
        self.stored.data.next.last = self.is_last.q.val();
        self.gathered.reset.next = self.reset.val();
        self.gathered.push.next = self.has_gathered.q.val();
        self.gathered.data.next = self.burst.q.val();

        // Send, or drop.
        self.gathered.head.ready.next = self.began.q.val();
        self.began.d.next = false;
        self.stored.head.ready.next = self.dropping.q.val() || self.beats.ready.val();
        self.ends.next = (self.dropping.q.val() || self.beats.ready.val()) && self.stored.head.data.val().last;
        if !self.offering.q.val() && !self.dropping.q.val() {
            self.sending.d.next = self.gathered.head.data.val();
            if self.gathered.head.valid.val() && self.answers.room.val() {
                self.began.d.next = true;
                self.offering.d.next = self.gathered.head.data.val().is_sound && self.masters.val();
                self.dropping.d.next = !(self.gathered.head.data.val().is_sound && self.masters.val());
            }
        }
        if self.ends.val() || self.reset.val() {
            self.offering.d.next = false;
            self.dropping.d.next = false;
        }
        if self.reset.val() {
            self.is_gathering.d.next = false;
            self.has_gathered.d.next = false;
        }
        self.answers.reset.next = self.reset.val();
        self.answers.push.next = self.ends.val();
        self.answers.data.next.id = self.sending.q.val().id;
        self.answers.data.next.failed = self.dropping.q.val();
        Source::<WriteResponse>::link(&mut self.responses, &mut self.answers.head);
        self.beats.valid.next = self.offering.q.val();
        self.beats.data.next.header = self.sending.q.val().header;
        self.beats.data.next.data = self.stored.head.data.val().data;
        self.beats.data.next.keep = 3.into();
        self.beats.data.next.last = self.stored.head.data.val().last;
    }
}
