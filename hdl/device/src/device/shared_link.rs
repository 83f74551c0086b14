//! Lets a host's plain reads and writes into a channel, beside the program's requests.

use super::channel_link::ChannelLink;
use super::deep_claims::DEEP_CLAIM_ADDRESS_BITS;
use super::sequencer::Delivery;
use super::write_back::WriteOrder;
use crate::pim::{ChannelRequest, Command};
use crate::pnm::{PORTS, Packet};
use nearbank_kit::prelude::*;
use nearbank_spec::DeviceSize;

/// The host's queues, as a power of two.
const QUEUE_BITS: usize = 5;
/// `room` falls with so many of the host's accesses in hand. Three more may then be on their way.
const ACCESS_LEVEL: usize = (1 << QUEUE_BITS) - 5;
/// It also falls once so many have gone ahead of a request of the program.
const OVERTAKERS: usize = 16;

/// Tells apart all the results that the program and the host can have asked for at once.
type Number = Bits<{ DEEP_CLAIM_ADDRESS_BITS + 1 }>;

record! {
    /// A host's `Rd` or `Wr`.
    pub(super) struct HostAccess {
        request: ChannelRequest,
        /// One-hot, or zero in a cycle without one.
        channels: Bits<PORTS>,
    }
}

/// Tells whether a channel's next result is the host's. Results are numbered as they are asked for and as they come.
#[derive(LogicBlock, Default)]
struct ResultOwner {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub asks: Signal<In, bool>,
    pub host_asks: Signal<In, bool>,
    pub comes: Signal<In, bool>,
    pub is_hosts: Signal<Out, bool>,
    asked: DFF<Number>,
    come: DFF<Number>,
    hosts: Queue<Number, QUEUE_BITS, 1>,
}

impl Logic for ResultOwner {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, asked, come, hosts);
        self.hosts.reset.next = self.reset.val();
        self.hosts.push.next = self.host_asks.val();
        self.hosts.data.next = self.asked.q.val();
        self.is_hosts.next = self.hosts.head.valid.val() && self.hosts.head.data.val() == self.come.q.val();
        self.hosts.head.ready.next = self.comes.val() && self.is_hosts.val();
        self.asked.d.next = self.asked.q.val() + self.asks.val();
        self.come.d.next = self.come.q.val() + self.comes.val();
        if self.reset.val() {
            self.asked.d.next = 0.into();
            self.come.d.next = 0.into();
        }
    }
}

/// The host's accesses until the channel takes them, and its results until they are due and collected.
#[derive(LogicBlock, SmartDefault)]
struct HostQueues {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub push: Signal<In, bool>,
    pub request: Signal<In, ChannelRequest>,
    pub room: Signal<Out, bool>,
    pub requests: Source<ChannelRequest>,
    /// A request of the program waits; the channel takes it.
    pub rival_waits: Signal<In, bool>,
    pub rival_goes: Signal<In, bool>,
    pub result_valid: Signal<In, bool>,
    pub result: Signal<In, Word>,
    pub result_due: Signal<In, bool>,
    pub results: Source<Word>,
    waiting: Queue<ChannelRequest, QUEUE_BITS, 1>,
    returned: Queue<Word, QUEUE_BITS, 1>,
    due: DFF<Bits<QUEUE_BITS>>,
    in_hand: DFF<Bits<QUEUE_BITS>>,
    overtakers: DFF<Bits<6>>,
    has_room: DFF<bool>,
    goes: Signal<Local, bool>,
    collected: Signal<Local, bool>,
    ended: Signal<Local, Bits<QUEUE_BITS>>,
    #[default(constant(ACCESS_LEVEL))]
    access_level: Constant<Bits<QUEUE_BITS>>,
    #[default(constant(OVERTAKERS))]
    most_overtakers: Constant<Bits<6>>,
}

impl Logic for HostQueues {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, waiting, returned, due, in_hand, overtakers, has_room);
        self.waiting.reset.next = self.reset.val();
        self.waiting.push.next = self.push.val();
        self.waiting.data.next = self.request.val();
        Source::<ChannelRequest>::link(&mut self.requests, &mut self.waiting.head);
        self.goes.next = self.waiting.head.valid.val() && self.requests.ready.val();

        self.returned.reset.next = self.reset.val();
        self.returned.push.next = self.result_valid.val();
        self.returned.data.next = self.result.val();
        self.results.valid.next = self.returned.head.valid.val() && self.due.q.val().any();
        self.results.data.next = self.returned.head.data.val();
        self.collected.next = self.results.valid.val() && self.results.ready.val();
        self.returned.head.ready.next = self.collected.val();

        self.ended.next = bits::<QUEUE_BITS>(0) + self.collected.val();
        self.due.d.next = self.due.q.val() + self.result_due.val() - self.ended.val();
        self.ended.next =
            self.ended.val() + (self.goes.val() && self.waiting.head.data.val().op.command == Command::Wr);
        self.in_hand.d.next = self.in_hand.q.val() + self.push.val() - self.ended.val();
        self.overtakers.d.next = self.overtakers.q.val() + (self.goes.val() && self.rival_waits.val());
        if self.rival_goes.val() || self.reset.val() {
            self.overtakers.d.next = 0.into();
        }
        self.has_room.d.next =
            self.in_hand.q.val() < self.access_level.val() && self.overtakers.q.val() < self.most_overtakers.val();
        if self.reset.val() {
            self.due.d.next = 0.into();
            self.in_hand.d.next = 0.into();
        }
        self.room.next = self.has_room.q.val();
    }
}

/// A [`ChannelLink`], with its ports and its latencies, that a host shares.
///
/// **Order.** The host's accesses keep their order. Each goes ahead of every request of the program that the channel has
/// not been offered yet, so no request can pass an access that the host knows to be done.
///
/// **Starvation.** Fewer than 48 accesses go ahead of one request: `host_room` falls, and they run out.
///
/// The channel's results and their `result_due` pulses are sorted by who asked. Reset drops everything.
#[derive(LogicBlock, Default)]
pub(super) struct SharedLink {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<5>>,
    pub delivery: Signal<In, Delivery>,
    pub packet: Signal<In, Packet>,
    pub room: Signal<Out, bool>,
    pub requests: Source<ChannelRequest>,
    pub result_valid: Signal<In, bool>,
    pub result: Signal<In, Word>,
    pub result_due: Signal<In, bool>,
    /// The next such pulse is not for the write-back.
    pub due_is_hosts: Signal<Out, bool>,
    pub order: Signal<In, WriteOrder>,
    pub oldest_result: Signal<Out, Word>,
    pub access: Signal<In, HostAccess>,
    pub host_room: Signal<Out, bool>,
    pub host_results: Source<Word>,
    program: ChannelLink,
    host: HostQueues,
    /// Of the words, and of the pulses.
    owners: Replicas<ResultOwner, 2>,
    /// The program's request was offered and not taken.
    offering: DFF<bool>,
    serves_host: Signal<Local, bool>,
    asks: Signal<Local, bool>,
}

impl SharedLink {
    pub fn new(size: DeviceSize) -> Self {
        Self { program: ChannelLink::new(size), ..Self::default() }
    }
}

impl Logic for SharedLink {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, program, host, offering);
        self.program.reset.next = self.reset.val();
        self.program.position.next = self.position.val();
        self.program.delivery.next = self.delivery.val();
        self.program.packet.next = self.packet.val();
        self.program.order.next = self.order.val();
        self.room.next = self.program.room.val();
        self.oldest_result.next = self.program.oldest_result.val();

        self.host.reset.next = self.reset.val();
        self.host.push.next = self.access.val().channels.get_bit(self.position.val().index());
        self.host.request.next = self.access.val().request;
        self.host_room.next = self.host.room.val();
        Source::<Word>::link(&mut self.host_results, &mut self.host.results);

        // Offer the host's request, or else the program's.
        self.serves_host.next = self.host.requests.valid.val() && !self.offering.q.val();
        self.requests.valid.next = self.serves_host.val() || self.program.requests.valid.val();
        self.requests.data.next = self.program.requests.data.val();
        if self.serves_host.val() {
            self.requests.data.next = self.host.requests.data.val();
        }
        self.host.requests.ready.next = self.requests.ready.val() && self.serves_host.val();
        self.program.requests.ready.next = self.requests.ready.val() && !self.serves_host.val();
        self.host.rival_waits.next = self.program.requests.valid.val();
        self.host.rival_goes.next = self.requests.ready.val() && !self.serves_host.val();
        self.offering.d.next = self.program.requests.valid.val()
            && !self.serves_host.val()
            && !self.requests.ready.val()
            && !self.reset.val();

        // Give each result to whoever asked for it.
        self.asks.next = self.requests.valid.val()
            && self.requests.ready.val()
            && (self.requests.data.val().op.command == Command::Rd
                || self.requests.data.val().op.command == Command::Rdmac16);
        for k in 0..2 {
            self.owners[k].clock.next = self.clock.val();
            self.owners[k].reset.next = self.reset.val();
            self.owners[k].asks.next = self.asks.val();
            self.owners[k].host_asks.next = self.asks.val() && self.serves_host.val();
        }
        self.owners[0].comes.next = self.result_valid.val();
        self.owners[1].comes.next = self.result_due.val();
        self.program.result_valid.next = self.result_valid.val() && !self.owners[0].is_hosts.val();
        self.program.result.next = self.result.val();
        self.host.result_valid.next = self.result_valid.val() && self.owners[0].is_hosts.val();
        self.host.result.next = self.result.val();
        self.host.result_due.next = self.result_due.val() && self.owners[1].is_hosts.val();
        self.due_is_hosts.next = self.owners[1].is_hosts.val();
    }
}
