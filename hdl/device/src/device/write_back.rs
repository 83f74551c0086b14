//! Matches results with the claims made for them, and writes them to the Shared Buffer.

use super::decode::Producer;
use super::deep_claims::DeepClaims;
use super::optional::Optional;
use super::scoreboard::Ticket;
use super::sequencer::Claim;
use crate::pnm::{BufferAccess, PORTS, Packet};
use nearbank_kit::prelude::*;
use nearbank_spec::DeviceSize;

/// The size of the queues of claims, as a power of two.
pub(super) const CLAIM_ADDRESS_BITS: usize = 6;
/// Leaves room for the steps on their way, and keeps all claims in hand within a link's result queue.
pub(super) const CLAIMS_ON_THEIR_WAY: usize = 10;
const CLAIM_LEVEL: usize = (1 << CLAIM_ADDRESS_BITS) - CLAIMS_ON_THEIR_WAY;

record! {
    /// Which ports write in this cycle, and whose words. At most one flag is set.
    pub(super) struct WriteOrder {
        ports: Bits<32>,
        from_channels: bool,
        from_host: bool,
        from_pnm: bool,
        from_core: bool,
        from_remote: bool,
    }
}

/// Picks one port's word for the Shared Buffer. Latency 1.
#[derive(LogicBlock, Default)]
pub(super) struct WritePort {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<5>>,
    pub order: Signal<In, WriteOrder>,
    pub channel_word: Signal<In, Word>,
    pub host_word: Signal<In, Word>,
    pub pnm_word: Signal<In, Word>,
    pub core_word: Signal<In, Word>,
    pub remote_word: Signal<In, Word>,
    pub packet: Signal<Out, Packet>,
    picked: DFF<Packet>,
    selected: Signal<Local, bool>,
}

impl Logic for WritePort {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, picked);
        self.selected.next = self.order.val().ports.get_bit(self.position.val().index());
        self.picked.d.next.valid = self.selected.val() && !self.reset.val();
        if self.selected.val() {
            self.picked.d.next.word = self.channel_word.val();
            if self.order.val().from_host {
                self.picked.d.next.word = self.host_word.val();
            }
            if self.order.val().from_pnm {
                self.picked.d.next.word = self.pnm_word.val();
            }
            if self.order.val().from_core {
                self.picked.d.next.word = self.core_word.val();
            }
            if self.order.val().from_remote {
                self.picked.d.next.word = self.remote_word.val();
            }
        }
        self.packet.next = self.picked.q.val();
    }
}

/// Counts the words that one producer has ready.
#[derive(LogicBlock, Default)]
struct ReadyCounter {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub add: Signal<In, bool>,
    pub take: Signal<In, bool>,
    pub any: Signal<Out, bool>,
    count: DFF<Bits<CLAIM_ADDRESS_BITS>>,
    not_empty: DFF<bool>,
}

impl Logic for ReadyCounter {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, count, not_empty);
        if self.reset.val() {
            self.count.d.next = 0.into();
            self.not_empty.d.next = false;
        } else if self.add.val() && !self.take.val() {
            self.count.d.next = self.count.q.val() + 1;
            self.not_empty.d.next = true;
        } else if self.take.val() && !self.add.val() {
            self.count.d.next = self.count.q.val() - 1;
            self.not_empty.d.next = (self.count.q.val() >> 1).any();
        }
        self.any.next = self.not_empty.q.val();
    }
}

/// PNM results cannot wait, and are written as they come. A claim on the channels, the host or the inbox
/// is served when all of its words are due and the PNM leaves a cycle free: one in two cycles at most.
///
/// Latency 1 from serving a claim to `order` and `write`. Reset drops every claim.
#[derive(LogicBlock, Default)]
pub(super) struct WriteBack {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub claim: Signal<In, Claim>,
    pub room: Signal<Out, bool>,
    pub channel_due: [Signal<In, bool>; PORTS],
    pub host_due: Signal<In, bool>,
    pub remote_due: Signal<In, bool>,
    pub pnm_coming: Signal<In, bool>,
    /// Served at once. It comes only while no other claim is open.
    pub core_write: Signal<In, Claim>,
    pub order: Signal<Out, WriteOrder>,
    /// `order.from_remote`.
    pub remote_taken: Signal<Out, bool>,
    pub write: Signal<Out, BufferAccess>,
    /// Sent with the last write: a reader takes longer to reach the buffer than the write does.
    pub retired: Signal<Out, Ticket>,
    queued_claims: Optional<SkidQueue<Claim, CLAIM_ADDRESS_BITS, CLAIM_LEVEL>>,
    /// Stands in place of `queued_claims` and `channel_ready_counts`, and lets claims on the channels be served in
    /// every cycle. A device on AXI4 does without it, to be small.
    deep_claims: Optional<DeepClaims>,
    /// Deeper than the PNM's pipelines, so it never fills.
    pnm_claims: Queue<Claim, CLAIM_ADDRESS_BITS, 1>,
    channel_ready_counts: Replicas<ReadyCounter, PORTS>,
    host_ready_count: ReadyCounter,
    remote_ready_count: ReadyCounter,
    complete: DFF<bool>,
    ordered: ControlDelay<WriteOrder, 1>,
    writing: ControlDelay<BufferAccess, 1>,
    retiring: ControlDelay<Ticket, 1>,
    is_queued: Signal<Local, bool>,
    oldest: Signal<Local, Claim>,
    for_host: Signal<Local, bool>,
    for_remote: Signal<Local, bool>,
    for_channels: Signal<Local, bool>,
    for_core: Signal<Local, bool>,
    serves: Signal<Local, bool>,
    available: Signal<Local, Bits<PORTS>>,
    served: Signal<Local, Claim>,
    writes: Signal<Local, bool>,
}

impl WriteBack {
    pub fn new(size: DeviceSize) -> Self {
        let is_small = size.is_on_axi();
        Self {
            queued_claims: Optional::when(is_small),
            deep_claims: Optional::when(!is_small),
            channel_ready_counts: Replicas::new(if is_small { PORTS } else { 0 }),
            ..Self::default()
        }
    }
}

impl Logic for WriteBack {
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, pnm_claims, host_ready_count, remote_ready_count);
        clock!(self, clock, complete, ordered, writing, retiring);
        self.pnm_claims.reset.next = self.reset.val();
        self.host_ready_count.reset.next = self.reset.val();
        self.remote_ready_count.reset.next = self.reset.val();
        self.ordered.reset.next = self.reset.val();
        self.writing.reset.next = self.reset.val();
        self.retiring.reset.next = self.reset.val();

        // Queue the new claim.
        self.is_queued.next = self.claim.val().producer == Producer::Channels
            || self.claim.val().producer == Producer::Host
            || self.claim.val().producer == Producer::Remote;
        self.pnm_claims.push.next = self.claim.val().producer != Producer::Nobody && !self.is_queued.val();
        self.pnm_claims.data.next = self.claim.val();
        for _present in 0..self.queued_claims.count() {
            self.queued_claims.clock.next = self.clock.val();
            self.queued_claims.reset.next = self.reset.val();
            self.queued_claims.push.next = self.is_queued.val();
            self.queued_claims.data.next = self.claim.val();
            self.room.next = self.queued_claims.room.val();
            self.oldest.next = self.queued_claims.head.data.val();
        }
        for _present in 0..self.deep_claims.count() {
            self.deep_claims.clock.next = self.clock.val();
            self.deep_claims.reset.next = self.reset.val();
            self.deep_claims.push.next = self.is_queued.val();
            self.deep_claims.claim.next = self.claim.val();
            self.room.next = self.deep_claims.room.val();
            self.oldest.next = self.deep_claims.oldest.val();
        }

        // Serve the oldest once each of its ports has a word.
        self.serves.next = self.complete.q.val() && !self.pnm_coming.val();
        self.for_host.next = self.oldest.val().producer == Producer::Host;
        self.for_remote.next = self.oldest.val().producer == Producer::Remote;
        self.for_channels.next = self.oldest.val().producer == Producer::Channels;
        self.remote_ready_count.add.next = self.remote_due.val();
        self.remote_ready_count.take.next = self.serves.val() && self.for_remote.val();
        self.host_ready_count.add.next = self.host_due.val();
        self.host_ready_count.take.next = self.serves.val() && self.for_host.val();
        self.available.next = 0.into();
        for k in 0..self.channel_ready_counts.len() {
            self.channel_ready_counts[k].clock.next = self.clock.val();
            self.channel_ready_counts[k].reset.next = self.reset.val();
            self.channel_ready_counts[k].add.next = self.channel_due[k].val();
            self.channel_ready_counts[k].take.next =
                self.serves.val() && self.for_channels.val() && self.oldest.val().ports.get_bit(k);
            self.available.next = self.available.val().replace_bit(k, self.channel_ready_counts[k].any.val());
        }
        if self.for_host.val() {
            self.available.next = self.available.val().replace_bit(0, self.host_ready_count.any.val());
        } else if self.for_remote.val() {
            self.available.next = self.available.val().replace_bit(0, self.remote_ready_count.any.val());
        }
        for _present in 0..self.queued_claims.count() {
            self.complete.d.next = self.queued_claims.head.valid.val()
                && !(self.oldest.val().ports & !self.available.val()).any()
                && !self.serves.val()
                && !self.reset.val();
            self.queued_claims.head.ready.next = self.serves.val();
        }
        for _present in 0..self.deep_claims.count() {
            for k in 0..PORTS {
                self.deep_claims.channel_due[k].next = self.channel_due[k].val();
            }
            self.deep_claims.serve.next = self.serves.val();
            self.complete.d.next = (self.deep_claims.completes.val()
                || (self.deep_claims.oldest_valid.val() && self.available.val().get_bit(0) && !self.serves.val()))
                && !self.reset.val();
        }
        self.pnm_claims.head.ready.next = self.pnm_coming.val();

        // Order this cycle's write.
        self.for_core.next = self.core_write.val().ports.get_bits::<8>(0).any();
        self.served.next = self.core_write.val();
        if self.pnm_coming.val() {
            self.served.next = self.pnm_claims.head.data.val();
        } else if self.serves.val() {
            self.served.next = self.oldest.val();
        }
        self.ordered.d.next.ports = self.served.val().ports;
        self.ordered.d.next.from_channels = self.serves.val() && self.for_channels.val();
        self.ordered.d.next.from_remote = self.serves.val() && self.for_remote.val();
        self.ordered.d.next.from_host = self.serves.val() && self.for_host.val();
        self.ordered.d.next.from_pnm = self.pnm_coming.val();
        self.ordered.d.next.from_core = self.for_core.val();
        self.writes.next = self.pnm_coming.val() || self.serves.val() || self.for_core.val();
        self.writing.d.next.valid = self.writes.val();
        self.writing.d.next.base = self.served.val().base;
        self.writing.d.next.spread = self.writes.val();
        self.retiring.d.next = self.served.val().retires;
        self.order.next = self.ordered.q.val();
        self.remote_taken.next = self.ordered.q.val().from_remote;
        self.write.next = self.writing.q.val();
        self.retired.next = self.retiring.q.val();
    }
}
