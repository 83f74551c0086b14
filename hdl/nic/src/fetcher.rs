//! Reads descriptors from the host's ring.

use crate::host::Descriptor;
use crate::registers::Ring;
use nearbank_kit::prelude::*;

/// Of the queue's 31 entries, the most that may be promised before eight more are.
const MOST_PROMISED: usize = 23;

record! {
    /// A burst to read or to write.
    pub(crate) struct Burst {
        address: Bits<64>,
        /// Its beats, less one.
        len: Bits<4>,
    }
}

record! {
    /// A beat that has been read.
    pub(crate) struct ReadBeat {
        valid: bool,
        data: Bits<64>,
        failed: bool,
        last: bool,
    }
}

record! {
    /// A descriptor from the ring.
    pub(crate) struct Fetched {
        descriptor: Descriptor,
        /// The memory gave an error response in its place.
        failed: bool,
    }
}

choice! {
    /// How far a burst has come.
    enum Fetch {
        Counting,
        Sizing,
        Deciding,
        Offering,
    }
}

/// Reads up to eight at a time, and only those that it has room for. Reset returns to the ring's start.
#[derive(LogicBlock, SmartDefault)]
pub(crate) struct Fetcher {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub ring: Signal<In, Ring>,
    pub reads: Source<Burst>,
    pub beat: Signal<In, ReadBeat>,
    pub fetched: Source<Fetched>,
    queue: SkidQueue<Fetched, 5, 1>,
    fetch: DFF<Fetch>,
    asked: DFF<Bits<16>>,
    handed_on: DFF<Bits<5>>,
    waiting: DFF<Bits<16>>,
    has_room: DFF<bool>,
    count: DFF<Bits<4>>,
    is_second: DFF<bool>,
    first_half: DFF<Bits<64>>,
    first_failed: DFF<bool>,
    to_boundary: Signal<Local, Bits<4>>,
    whole: Signal<Local, Bits<128>>,
    #[default(constant(MOST_PROMISED))]
    most_promised: Constant<Bits<5>>,
}

impl Logic for Fetcher {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue);
        dff_setup!(self, clock, fetch, asked, handed_on, waiting, has_room, count, is_second, first_half, first_failed);
        self.waiting.d.next = self.ring.val().position - self.asked.q.val();
        self.has_room.d.next = self.asked.q.val().get_bits::<5>(0) - self.handed_on.q.val() <= self.most_promised.val();
        self.to_boundary.next = bits::<4>(8) - bit_cast::<4, 3>(self.asked.q.val().get_bits::<3>(0));
        if self.fetch.q.val() != Fetch::Offering {
            self.count.d.next = self.to_boundary.val();
            if self.waiting.q.val() < bit_cast::<16, 4>(self.to_boundary.val()) {
                self.count.d.next = self.waiting.q.val().get_bits::<4>(0);
            }
        }
        match self.fetch.q.val() {
            Fetch::Counting => self.fetch.d.next = Fetch::Sizing,
            Fetch::Sizing => self.fetch.d.next = Fetch::Deciding,
            Fetch::Deciding => {
                if self.count.q.val().any() && self.has_room.q.val() {
                    self.count.d.next = self.count.q.val();
                    self.fetch.d.next = Fetch::Offering;
                }
            }
            _ => {
                if self.reads.ready.val() {
                    self.asked.d.next = self.asked.q.val() + bit_cast::<16, 4>(self.count.q.val());
                    self.fetch.d.next = Fetch::Counting;
                }
            }
        }
        self.reads.valid.next = self.fetch.q.val() == Fetch::Offering;
        self.reads.data.next.address = (bit_cast::<64, 32>(self.ring.val().high) << 32)
            | (bit_cast::<64, 20>(self.ring.val().page) << 12)
            | (bit_cast::<64, 8>(self.asked.q.val().get_bits::<8>(0)) << 4);
        self.reads.data.next.len = (self.count.q.val() << 1) - 1;

        if self.beat.val().valid {
            self.is_second.d.next = !self.is_second.q.val();
            self.first_half.d.next = self.beat.val().data;
            self.first_failed.d.next = self.beat.val().failed;
        }
        self.whole.next =
            bit_cast::<128, 64>(self.first_half.q.val()) | (bit_cast::<128, 64>(self.beat.val().data) << 64);
        self.queue.reset.next = self.reset.val();
        self.queue.push.next = self.beat.val().valid && self.is_second.q.val();
        self.queue.data.next.descriptor = self.whole.val().into();
        self.queue.data.next.failed = self.first_failed.q.val() || self.beat.val().failed;
        Source::<Fetched>::link(&mut self.fetched, &mut self.queue.head);
        if self.queue.head.valid.val() && self.fetched.ready.val() {
            self.handed_on.d.next = self.handed_on.q.val() + 1;
        }
        if self.reset.val() {
            self.fetch.d.next = Fetch::Counting;
            self.asked.d.next = 0.into();
            self.handed_on.d.next = 0.into();
            self.is_second.d.next = false;
        }
    }
}
