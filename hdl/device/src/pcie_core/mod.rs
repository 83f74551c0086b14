//! A device core behind a PCI Express endpoint: CXL.io.
//!
//! ```text
//! rx, tx <-> PcieEndpoint <-> BusTap <-> DeviceCore <-> m_axi
//!                 ^- ProgramWatch -^
//! ```

mod registers;
mod tap;
mod watch;

pub use registers::{Cause, InterruptRegister, c_header};
use tap::BusTap;
use watch::ProgramWatch;

use crate::DeviceCore;
use crate::device::DeviceSize;
use crate::pcie::{Function, Identity, LinkControl, LinkStatus, PcieEndpoint, TlpSink, TlpSource};
use nearbank_kit::axi::AxiManager;
use nearbank_kit::axi_lite::AxiLiteManager;
use nearbank_kit::prelude::*;
use nearbank_spec::registers::BUS_ADDRESS_BITS;

const PROCESSING_ACCELERATOR: u32 = 0x12_0000;

/// A [`DeviceCore`] whose host is on PCI Express, or CXL.io.
///
/// **BAR 0** has the core's registers, and those of the interrupt. An access that the core refuses is a Completer Abort.
///
/// **MSI** vector 0 tells of a program's end, and vector 1 of a fault, within 400 cycles. The core is unchanged: a block
/// beside it reads its registers.
///
/// **Reset** is the endpoint's and the core's. Raise it while the link is down.
#[derive(LogicBlock)]
pub struct PcieCore {
    /// The clock of the device, its memory's bus and the TLPs.
    pub clock: Signal<In, Clock>,
    /// Synchronous reset, active high.
    pub reset: Signal<In, bool>,
    /// What the host is to find. Tie it to your own IDs.
    pub identity: Signal<In, Identity>,
    /// From the vendor's block.
    pub link_status: Signal<In, LinkStatus>,
    /// To it.
    pub link_control: Signal<Out, LinkControl>,
    /// TLPs from the host.
    pub rx: TlpSink,
    /// TLPs to the host.
    pub tx: TlpSource,
    /// The memory's bus.
    pub m_axi: AxiManager,
    endpoint: PcieEndpoint<BUS_ADDRESS_BITS>,
    tap: BusTap,
    watch: ProgramWatch,
    core: DeviceCore,
}

impl PcieCore {
    /// # Panics
    /// Unless the size is on AXI4.
    pub fn new(size: DeviceSize) -> Self {
        let function = Function { class_code: PROCESSING_ACCELERATOR, is_cxl: true, ..Function::default() };
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            identity: Signal::default(),
            link_status: Signal::default(),
            link_control: Signal::default(),
            rx: TlpSink::default(),
            tx: TlpSource::default(),
            m_axi: AxiManager::default(),
            endpoint: PcieEndpoint::new(function),
            tap: BusTap::default(),
            watch: ProgramWatch::default(),
            core: DeviceCore::new(size),
        }
    }
}

impl Logic for PcieCore {
    // The core masks its responses with the reset, so this is more than wiring.
    named_block!(Lone);

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, endpoint, tap, watch, core);
        self.endpoint.reset.next = self.reset.val();
        self.endpoint.identity.next = self.identity.val();
        self.endpoint.link_status.next = self.link_status.val();
        self.link_control.next = self.endpoint.link_control.val();
        TlpSink::link(&mut self.rx, &mut self.endpoint.rx);
        TlpSource::link(&mut self.tx, &mut self.endpoint.tx);
        self.endpoint.interrupts.next = self.watch.interrupts.val();

        self.tap.reset.next = self.reset.val();
        AxiLiteManager::<BUS_ADDRESS_BITS>::join(&mut self.endpoint.m_axil, &mut self.tap.s_axil);
        AxiLiteManager::<BUS_ADDRESS_BITS>::join(&mut self.tap.m_axil, &mut self.core.s_axil);
        self.tap.own_data.next = self.watch.own_data.val();
        self.tap.poll_address.next = self.watch.poll_address.val();
        self.watch.reset.next = self.reset.val();
        self.watch.seen.next = self.tap.seen.val();
        self.watch.polled.next = self.tap.polled.val();
        self.watch.poll_data.next = self.tap.poll_data.val();
        self.core.reset.next = self.reset.val();
        AxiManager::link(&mut self.m_axi, &mut self.core.m_axi);

        // The device makes no DMA.
        self.endpoint.s_axi.awid.next = false;
        self.endpoint.s_axi.awaddr.next = 0.into();
        self.endpoint.s_axi.awlen.next = 0.into();
        self.endpoint.s_axi.awsize.next = 0.into();
        self.endpoint.s_axi.awburst.next = 0.into();
        self.endpoint.s_axi.awvalid.next = false;
        self.endpoint.s_axi.arid.next = false;
        self.endpoint.s_axi.araddr.next = 0.into();
        self.endpoint.s_axi.arlen.next = 0.into();
        self.endpoint.s_axi.arsize.next = 0.into();
        self.endpoint.s_axi.arburst.next = 0.into();
        self.endpoint.s_axi.arvalid.next = false;
        self.endpoint.s_axi.wdata.next = 0.into();
        self.endpoint.s_axi.wstrb.next = 0.into();
        self.endpoint.s_axi.wlast.next = false;
        self.endpoint.s_axi.wvalid.next = false;
        self.endpoint.s_axi.bready.next = false;
        self.endpoint.s_axi.rready.next = false;
    }
}
