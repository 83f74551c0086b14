//! Shares a core's bus between its host and the interrupt's own reads.

use super::InterruptRegister;
use nearbank_kit::axi_lite::{AxiLite, AxiLiteManager};
use nearbank_kit::prelude::*;
use nearbank_spec::registers::BUS_ADDRESS_BITS;

pub(super) type Address = Bits<BUS_ADDRESS_BITS>;

choice! {
    /// How far an access has come.
    enum Relay {
        Idle,
        Accept,
        Route,
        Forward,
        Answer,
    }
}

record! {
    /// An access of the host's. The address and data stand for a cycle before `writes`.
    pub(super) struct Seen {
        address: Bits<BUS_ADDRESS_BITS>,
        data: Bits<32>,
        /// It is a write of all four bytes, and is made in this cycle.
        writes: bool,
    }
}

/// Relays one access at a time, and every 32 cycles slips in a read of `poll_address`.
///
/// It answers for the interrupt's registers itself, with `own_data` for the address that was `seen` a cycle before.
/// An access takes four cycles more than the core alone does. Outputs are registered.
#[derive(LogicBlock, SmartDefault)]
pub(super) struct BusTap {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub s_axil: AxiLite<BUS_ADDRESS_BITS>,
    pub m_axil: AxiLiteManager<BUS_ADDRESS_BITS>,
    pub seen: Signal<Out, Seen>,
    pub own_data: Signal<In, Bits<32>>,
    pub poll_address: Signal<In, Address>,
    pub polled: Signal<Out, bool>,
    pub poll_data: Signal<Out, Bits<32>>,
    relay: DFF<Relay>,
    since_poll: DFF<Bits<5>>,
    poll_is_due: DFF<bool>,
    is_poll: DFF<bool>,
    is_write: DFF<bool>,
    is_own: DFF<bool>,
    address: DFF<Address>,
    data: DFF<Bits<32>>,
    bytes: DFF<Bits<4>>,
    response: DFF<Bits<2>>,
    offers_address: DFF<bool>,
    offers_data: DFF<bool>,
    offers_read: DFF<bool>,
    has_polled: DFF<bool>,
    is_asked_to_write: Signal<Local, bool>,
    is_whole: Signal<Local, bool>,
    own_index: Signal<Local, Address>,
    #[default(constant(InterruptRegister::BASE as usize))]
    own_base: Constant<Address>,
    #[default(constant(InterruptRegister::ALL.len()))]
    own_count: Constant<Address>,
}

impl Logic for BusTap {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, relay, since_poll, poll_is_due, is_poll, is_write, is_own, address, data, bytes);
        dff_setup!(self, clock, response, offers_address, offers_data, offers_read, has_polled);
        self.since_poll.d.next = self.since_poll.q.val() + 1;
        self.poll_is_due.d.next = self.poll_is_due.q.val() || self.since_poll.q.val().all();
        self.own_index.next = (self.address.q.val() ^ self.own_base.val()) >> 2;
        self.is_own.d.next = self.own_index.val() < self.own_count.val();
        self.is_asked_to_write.next = self.s_axil.awvalid.val() && self.s_axil.wvalid.val();
        self.is_whole.next = self.bytes.q.val().all();
        self.offers_address.d.next = self.offers_address.q.val() && !self.m_axil.awready.val();
        self.offers_data.d.next = self.offers_data.q.val() && !self.m_axil.wready.val();
        self.offers_read.d.next = self.offers_read.q.val() && !self.m_axil.arready.val();
        self.has_polled.d.next = false;
        match self.relay.q.val() {
            Relay::Idle => {
                self.is_poll.d.next = self.poll_is_due.q.val();
                self.is_write.d.next = self.is_asked_to_write.val() && !self.poll_is_due.q.val();
                self.data.d.next = self.s_axil.wdata.val();
                self.bytes.d.next = self.s_axil.wstrb.val();
                self.address.d.next = self.s_axil.araddr.val();
                if self.poll_is_due.q.val() {
                    self.poll_is_due.d.next = false;
                    self.address.d.next = self.poll_address.val();
                    self.offers_read.d.next = true;
                    self.relay.d.next = Relay::Forward;
                } else if self.is_asked_to_write.val() {
                    self.address.d.next = self.s_axil.awaddr.val();
                    self.relay.d.next = Relay::Accept;
                } else if self.s_axil.arvalid.val() {
                    self.relay.d.next = Relay::Accept;
                }
            }
            Relay::Accept => self.relay.d.next = Relay::Route,
            Relay::Route => {
                if self.is_own.q.val() {
                    self.data.d.next = self.own_data.val();
                    self.response.d.next = bits::<2>(0).replace_bit(1, self.is_write.q.val() && !self.is_whole.val());
                    self.relay.d.next = Relay::Answer;
                } else {
                    self.offers_address.d.next = self.is_write.q.val();
                    self.offers_data.d.next = self.is_write.q.val();
                    self.offers_read.d.next = !self.is_write.q.val();
                    self.relay.d.next = Relay::Forward;
                }
            }
            Relay::Forward => {
                if self.m_axil.bvalid.val() {
                    self.response.d.next = self.m_axil.bresp.val();
                    self.relay.d.next = Relay::Answer;
                } else if self.m_axil.rvalid.val() {
                    self.data.d.next = self.m_axil.rdata.val();
                    self.response.d.next = self.m_axil.rresp.val();
                    self.has_polled.d.next = self.is_poll.q.val();
                    self.relay.d.next = Relay::Answer;
                }
            }
            _ => {
                if self.is_poll.q.val()
                    || (self.is_write.q.val() && self.s_axil.bready.val())
                    || (!self.is_write.q.val() && self.s_axil.rready.val())
                {
                    self.relay.d.next = Relay::Idle;
                }
            }
        }
        if self.reset.val() {
            self.relay.d.next = Relay::Idle;
            self.since_poll.d.next = 0.into();
            self.poll_is_due.d.next = false;
            self.offers_address.d.next = false;
            self.offers_data.d.next = false;
            self.offers_read.d.next = false;
            self.has_polled.d.next = false;
        }

        self.seen.next.address = self.address.q.val();
        self.seen.next.data = self.data.q.val();
        self.seen.next.writes = self.relay.q.val() == Relay::Route && self.is_write.q.val() && self.is_whole.val();
        self.polled.next = self.has_polled.q.val();
        self.poll_data.next = self.data.q.val();
        self.s_axil.awready.next = self.relay.q.val() == Relay::Accept && self.is_write.q.val();
        self.s_axil.wready.next = self.relay.q.val() == Relay::Accept && self.is_write.q.val();
        self.s_axil.arready.next = self.relay.q.val() == Relay::Accept && !self.is_write.q.val();
        self.s_axil.bvalid.next = self.relay.q.val() == Relay::Answer && self.is_write.q.val();
        self.s_axil.bresp.next = self.response.q.val();
        self.s_axil.rvalid.next =
            self.relay.q.val() == Relay::Answer && !self.is_write.q.val() && !self.is_poll.q.val();
        self.s_axil.rresp.next = self.response.q.val();
        self.s_axil.rdata.next = self.data.q.val();
        self.m_axil.awaddr.next = self.address.q.val();
        self.m_axil.awprot.next = 0.into();
        self.m_axil.awvalid.next = self.offers_address.q.val();
        self.m_axil.wdata.next = self.data.q.val();
        self.m_axil.wstrb.next = self.bytes.q.val();
        self.m_axil.wvalid.next = self.offers_data.q.val();
        self.m_axil.bready.next = true;
        self.m_axil.araddr.next = self.address.q.val();
        self.m_axil.arprot.next = 0.into();
        self.m_axil.arvalid.next = self.offers_read.q.val();
        self.m_axil.rready.next = true;
    }
}
