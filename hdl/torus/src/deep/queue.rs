//! The buffer of one channel of one port.

use super::Flits;
use crate::Ports;
use nearbank_kit::prelude::*;

record! {
    /// Where a packet has to go from this router.
    pub(super) struct Errand {
        /// It leaves by every one of these on the escape channel,
        escape: Ports,
        /// or by any one of these on the adaptive channel,
        adaptive: Ports,
        /// or it goes into a sum.
        joins: bool,
        /// Flits after the head.
        followers: Bits<7>,
    }
}

record! {
    /// All that the allocator sees of a queue.
    pub(super) struct Front {
        /// The front packet's, less the outputs that have had their copy.
        errand: Errand,
        /// There is a front packet.
        occupied: bool,
        /// A follower is being read, so no packet can start.
        reading: bool,
        /// And another will be in the next cycle.
        reads_on: bool,
        /// The queue is half full.
        crowded: bool,
    }
}

/// Packets of any length, first in, first out, each of which may be read several times.
///
/// An errand is pushed in the cycle before its head is written, and is at the front from the cycle after. From the cycle
/// after a grant, `flit` shows the packet, a flit a cycle, whether or not its tail had arrived. The next grant can
/// follow without a gap. The outputs that are granted together share one reading, and the packet stays until it has
/// been to all. Reset empties the queue.
#[derive(LogicBlock, Default)]
pub(super) struct DeepQueue<const W: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    /// The flits of the queue that are used.
    pub buffer: Signal<In, Flits>,
    pub push: Signal<In, bool>,
    pub errand: Signal<In, Errand>,
    pub write: Signal<In, bool>,
    pub data: Signal<In, Bits<W>>,
    /// The outputs that take the front packet now; or a sum does.
    pub granted: Signal<In, Ports>,
    pub joined: Signal<In, bool>,
    pub front: Signal<Out, Front>,
    pub flit: Signal<Out, Bits<W>>,
    /// A packet's last reading starts, which frees its slot, since no write can overtake the reads.
    pub frees_slot: Signal<Out, bool>,
    /// A flit is read.
    pub reads: Signal<Out, bool>,
    /// The credits do the work of its `room`.
    errands: Queue<Errand, 9, 511>,
    flits: BlockMemory<Bits<W>, 9>,
    end: DFF<Flits>,
    /// The front packet's head.
    start: DFF<Flits>,
    /// The follower to read, and how many are left with it.
    cursor: DFF<Flits>,
    left: DFF<Bits<7>>,
    is_reading: DFF<bool>,
    served: DFF<Ports>,
    is_crowded: DFF<bool>,
    due: Signal<Local, Errand>,
    starts: Signal<Local, bool>,
    address: Signal<Local, Flits>,
}

impl<const W: usize> DeepQueue<W> {
    /// For so many flits, a power of two up to 256.
    pub fn new(flits: usize) -> Self {
        Self { errands: Queue::of(flits), flits: BlockMemory::of(flits), ..Self::default() }
    }
}

impl<const W: usize> Logic for DeepQueue<W> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, errands, flits, end, cursor, left, is_reading, served, is_crowded);
        dff_setup!(self, clock, start);
        self.errands.reset.next = self.reset.val();
        self.errands.push.next = self.push.val();
        self.errands.data.next = self.errand.val();
        self.flits.write.next = self.write.val();
        self.flits.write_address.next = self.end.q.val();
        self.flits.write_data.next = self.data.val();
        self.end.d.next = self.end.q.val() + self.write.val();

        self.due.next = self.errands.head.data.val();
        self.due.next.escape = self.due.val().escape & !self.served.q.val();
        self.front.next.errand = self.due.val();
        self.front.next.occupied = self.errands.head.valid.val();
        self.front.next.reading = self.is_reading.q.val();
        self.front.next.reads_on = (self.left.q.val() >> 1).any();
        self.front.next.crowded = self.is_crowded.q.val();
        self.is_crowded.d.next = (self.end.q.val() - self.start.q.val()) >= (self.buffer.val() >> 1);

        self.starts.next = self.granted.val().any() || self.joined.val();
        self.reads.next = self.starts.val() || self.is_reading.q.val();
        self.frees_slot.next = self.starts.val()
            && (self.due.val().adaptive.any() || !(self.due.val().escape & !self.granted.val()).any());
        self.errands.head.ready.next = self.frees_slot.val();
        self.served.d.next = self.served.q.val() | self.granted.val();
        if self.frees_slot.val() {
            self.served.d.next = 0.into();
            self.start.d.next = self.start.q.val() + bit_cast::<9, 7>(self.due.val().followers) + 1;
        }

        self.address.next = self.start.q.val();
        self.left.d.next = 0.into();
        self.is_reading.d.next = false;
        if self.is_reading.q.val() {
            self.address.next = self.cursor.q.val();
            self.left.d.next = self.left.q.val() - 1;
            self.is_reading.d.next = self.front.val().reads_on;
        } else if self.starts.val() {
            self.left.d.next = self.due.val().followers;
            self.is_reading.d.next = self.due.val().followers.any();
        }
        self.cursor.d.next = self.address.val() + 1;
        self.flits.read_address.next = self.address.val();
        self.flit.next = self.flits.read_data.val();

        if self.reset.val() {
            self.end.d.next = 0.into();
            self.start.d.next = 0.into();
            self.served.d.next = 0.into();
            self.is_reading.d.next = false;
        }
    }
}
