//! The queues between the Shared Buffer and one channel.

use super::deep_claims::DEEP_CLAIM_ADDRESS_BITS;
use super::optional::Optional;
use super::sequencer::Delivery;
use super::write_back::{CLAIM_ADDRESS_BITS, WriteOrder};
use crate::pim::ChannelRequest;
use crate::pnm::Packet;
use nearbank_kit::prelude::*;
use nearbank_spec::DeviceSize;

/// Lets a channel run at its own pace. Requests take three cycles to pass. Reset empties both queues.
#[derive(LogicBlock, Default)]
pub(super) struct ChannelLink {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub position: Signal<In, Bits<5>>,
    pub delivery: Signal<In, Delivery>,
    pub packet: Signal<In, Packet>,
    /// Falls early enough for the ten steps that may still be on their way.
    pub room: Signal<Out, bool>,
    pub requests: Source<ChannelRequest>,
    pub result_valid: Signal<In, bool>,
    pub result: Signal<In, Word>,
    /// Takes `oldest_result` if it names this port.
    pub order: Signal<In, WriteOrder>,
    pub oldest_result: Signal<Out, Word>,
    addressed: ControlDelay<bool, 1>,
    request: DFF<ChannelRequest>,
    waiting_requests: Queue<ChannelRequest, 6, 50>,
    /// Every result has a claim waiting for it, so this holds as many as the claims' queue.
    waiting_results: Optional<Queue<Word, CLAIM_ADDRESS_BITS, 1>>,
    /// Stands in its place where the claims' queue is the deep one.
    deep_results: Optional<Queue<Word, DEEP_CLAIM_ADDRESS_BITS, 1>>,
    selected: Signal<Local, bool>,
}

impl ChannelLink {
    pub fn new(size: DeviceSize) -> Self {
        let (waiting_results, deep_results) = (Optional::when(size.is_on_axi()), Optional::when(!size.is_on_axi()));
        Self { waiting_results, deep_results, ..Self::default() }
    }
}

impl Logic for ChannelLink {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, addressed, waiting_requests);
        dff_setup!(self, clock, request);
        self.selected.next = self.delivery.val().channels.get_bit(self.position.val().index());
        self.addressed.reset.next = self.reset.val();
        self.addressed.d.next = self.selected.val();
        if self.selected.val() {
            self.request.d.next.op = self.delivery.val().op;
            self.request.d.next.data = self.packet.val().word;
        }
        self.waiting_requests.reset.next = self.reset.val();
        self.waiting_requests.push.next = self.addressed.q.val();
        self.waiting_requests.data.next = self.request.q.val();
        self.room.next = self.waiting_requests.room.val();
        Source::<ChannelRequest>::link(&mut self.requests, &mut self.waiting_requests.head);

        for _present in 0..self.waiting_results.count() {
            self.waiting_results.clock.next = self.clock.val();
            self.waiting_results.reset.next = self.reset.val();
            self.waiting_results.push.next = self.result_valid.val();
            self.waiting_results.data.next = self.result.val();
            self.waiting_results.head.ready.next =
                self.order.val().from_channels && self.order.val().ports.get_bit(self.position.val().index());
            self.oldest_result.next = self.waiting_results.head.data.val();
        }
        for _present in 0..self.deep_results.count() {
            self.deep_results.clock.next = self.clock.val();
            self.deep_results.reset.next = self.reset.val();
            self.deep_results.push.next = self.result_valid.val();
            self.deep_results.data.next = self.result.val();
            self.deep_results.head.ready.next =
                self.order.val().from_channels && self.order.val().ports.get_bit(self.position.val().index());
            self.oldest_result.next = self.deep_results.head.data.val();
        }
    }
}
