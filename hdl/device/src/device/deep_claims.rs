//! The claims of a device whose channels reorder. Those need many reads in flight, and return one in every cycle.

use super::decode::Producer;
use super::sequencer::Claim;
use super::write_back::CLAIMS_ON_THEIR_WAY;
use crate::cxl::WANTED_ADDRESS_BITS;
use crate::pnm::PORTS;
use nearbank_kit::prelude::*;

/// The size of the queue, as a power of two: the windows of four channels, or shares of more.
pub(super) const DEEP_CLAIM_ADDRESS_BITS: usize = 8;
// The inbox keeps an address for each claim on it: for those in this queue, at its front, and on their way.
const _: () = assert!(DEEP_CLAIM_ADDRESS_BITS < WANTED_ADDRESS_BITS);

/// Counts the words that one channel has ready. Its outputs are registered.
#[derive(LogicBlock, Default)]
struct DueCounter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub add: Signal<In, bool>,
    pub take: Signal<In, bool>,
    pub any: Signal<Out, bool>,
    pub several: Signal<Out, bool>,
    count: DFF<Bits<DEEP_CLAIM_ADDRESS_BITS>>,
    has_one: DFF<bool>,
    has_two: DFF<bool>,
}

impl Logic for DueCounter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, count, has_one, has_two);
        if self.reset.val() {
            self.count.d.next = 0.into();
            self.has_one.d.next = false;
            self.has_two.d.next = false;
        } else if self.add.val() && !self.take.val() {
            self.count.d.next = self.count.q.val() + 1;
            self.has_one.d.next = true;
            self.has_two.d.next = self.has_one.q.val();
        } else if self.take.val() && !self.add.val() {
            self.count.d.next = self.count.q.val() - 1;
            self.has_one.d.next = self.has_two.q.val();
            self.has_two.d.next = self.count.q.val() != 2 && self.has_two.q.val();
        }
        self.any.next = self.has_one.q.val();
        self.several.next = self.has_two.q.val();
    }
}

/// Queues claims. While one is served it looks at the next, so those on the channels can be served in every cycle.
///
/// Latency 3 from `push` to `oldest`. Reset drops every claim.
#[derive(LogicBlock, Default)]
pub(super) struct DeepClaims {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub claim: Signal<In, Claim>,
    pub room: Signal<Out, bool>,
    pub channel_due: [Signal<In, bool>; PORTS],
    pub oldest_valid: Signal<Out, bool>,
    pub oldest: Signal<Out, Claim>,
    pub serve: Signal<In, bool>,
    /// The next cycle's `oldest` is on the channels, and all of its words are due.
    pub completes: Signal<Out, bool>,
    queue: Queue<Claim, DEEP_CLAIM_ADDRESS_BITS, { (1 << DEEP_CLAIM_ADDRESS_BITS) - CLAIMS_ON_THEIR_WAY }>,
    front: DFF<Claim>,
    front_valid: DFF<bool>,
    /// The channels that it takes a word from.
    front_channels: DFF<Bits<PORTS>>,
    counters: Replicas<DueCounter, PORTS>,
    any: Signal<Local, Bits<PORTS>>,
    several: Signal<Local, Bits<PORTS>>,
    left: Signal<Local, Bits<PORTS>>,
    second: Signal<Local, Claim>,
}

impl Logic for DeepClaims {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue);
        dff_setup!(self, clock, front, front_valid, front_channels);
        self.queue.reset.next = self.reset.val();
        self.queue.push.next = self.push.val();
        self.queue.data.next = self.claim.val();
        self.room.next = self.queue.room.val();
        self.oldest_valid.next = self.front_valid.q.val();
        self.oldest.next = self.front.q.val();

        self.second.next = self.queue.head.data.val();
        self.queue.head.ready.next = self.serve.val() || !self.front_valid.q.val();
        if self.serve.val() || !self.front_valid.q.val() {
            self.front.d.next = self.second.val();
            self.front_valid.d.next = self.queue.head.valid.val();
            self.front_channels.d.next = 0.into();
            if self.second.val().producer == Producer::Channels {
                self.front_channels.d.next = self.second.val().ports;
            }
        }
        if self.reset.val() {
            self.front_valid.d.next = false;
        }

        self.any.next = 0.into();
        self.several.next = 0.into();
        for k in 0..PORTS {
            self.counters[k].clock.next = self.clock.val();
            self.counters[k].reset.next = self.reset.val();
            self.counters[k].add.next = self.channel_due[k].val();
            self.counters[k].take.next = self.serve.val() && self.front_channels.q.val().get_bit(k);
            self.any.next = self.any.val().replace_bit(k, self.counters[k].any.val());
            self.several.next = self.several.val().replace_bit(k, self.counters[k].several.val());
        }
        self.left.next = self.several.val() | (self.any.val() & !self.front_channels.q.val());
        self.completes.next = self.front_valid.q.val()
            && self.front.q.val().producer == Producer::Channels
            && !(self.front_channels.q.val() & !self.any.val()).any();
        if self.serve.val() {
            self.completes.next = self.queue.head.valid.val()
                && self.second.val().producer == Producer::Channels
                && !(self.second.val().ports & !self.left.val()).any();
        }
    }
}
