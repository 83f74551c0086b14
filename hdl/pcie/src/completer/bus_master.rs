//! One AXI4-Lite access at a time.

use nearbank_kit::axi_lite::AxiLiteManager;
use nearbank_kit::prelude::*;

/// Makes a read or a write. The address, data and bytes stand from the cycle after its pulse until `answered`.
///
/// Latency 1 each way. Its accesses are unprivileged, non-secure data.
#[derive(LogicBlock, Default)]
pub(super) struct BusMaster<const A: usize> {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub read: Signal<In, bool>,
    pub write: Signal<In, bool>,
    pub address: Signal<In, Bits<A>>,
    pub data: Signal<In, Bits<32>>,
    pub bytes: Signal<In, Bits<4>>,
    pub answered: Signal<Out, bool>,
    pub response: Signal<Out, Bits<2>>,
    pub answer: Signal<Out, Bits<32>>,
    pub m_axil: AxiLiteManager<A>,
    offers_address: DFF<bool>,
    offers_data: DFF<bool>,
    offers_read: DFF<bool>,
    has_answer: DFF<bool>,
    last_response: DFF<Bits<2>>,
    last_answer: DFF<Bits<32>>,
}

impl<const A: usize> Logic for BusMaster<A> {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, offers_address, offers_data, offers_read, has_answer, last_response, last_answer);
        self.offers_address.d.next = self.write.val() || (self.offers_address.q.val() && !self.m_axil.awready.val());
        self.offers_data.d.next = self.write.val() || (self.offers_data.q.val() && !self.m_axil.wready.val());
        self.offers_read.d.next = self.read.val() || (self.offers_read.q.val() && !self.m_axil.arready.val());
        self.has_answer.d.next = self.m_axil.bvalid.val() || self.m_axil.rvalid.val();
        self.last_answer.d.next = self.m_axil.rdata.val();
        self.last_response.d.next = self.m_axil.rresp.val();
        if self.m_axil.bvalid.val() {
            self.last_response.d.next = self.m_axil.bresp.val();
        }
        if self.reset.val() {
            self.offers_address.d.next = false;
            self.offers_data.d.next = false;
            self.offers_read.d.next = false;
            self.has_answer.d.next = false;
        }

        self.answered.next = self.has_answer.q.val();
        self.response.next = self.last_response.q.val();
        self.answer.next = self.last_answer.q.val();
        self.m_axil.awaddr.next = self.address.val();
        self.m_axil.awprot.next = 0b010.into();
        self.m_axil.awvalid.next = self.offers_address.q.val();
        self.m_axil.wdata.next = self.data.val();
        self.m_axil.wstrb.next = self.bytes.val();
        self.m_axil.wvalid.next = self.offers_data.q.val();
        self.m_axil.bready.next = true;
        self.m_axil.araddr.next = self.address.val();
        self.m_axil.arprot.next = 0b010.into();
        self.m_axil.arvalid.next = self.offers_read.q.val();
        self.m_axil.rready.next = true;
    }
}
