//! An AXI4-Lite port, for the registers that a host reads and writes.

use crate::prelude::*;

/// The subordinate's end of an AXI4-Lite bus with `A` bits of byte address and 32 bits of data.
#[derive(LogicInterface, Default)]
pub struct AxiLite<const A: usize> {
    /// Where to write.
    pub awaddr: Signal<In, Bits<A>>,
    /// The write's privilege.
    pub awprot: Signal<In, Bits<3>>,
    /// A write address is offered.
    pub awvalid: Signal<In, bool>,
    /// The subordinate takes it.
    pub awready: Signal<Out, bool>,
    /// What to write.
    pub wdata: Signal<In, Bits<32>>,
    /// Which of its bytes.
    pub wstrb: Signal<In, Bits<4>>,
    /// Write data is offered.
    pub wvalid: Signal<In, bool>,
    /// The subordinate takes it.
    pub wready: Signal<Out, bool>,
    /// How the write went: 0 for OKAY, 2 for SLVERR.
    pub bresp: Signal<Out, Bits<2>>,
    /// That response is offered.
    pub bvalid: Signal<Out, bool>,
    /// The manager takes it.
    pub bready: Signal<In, bool>,
    /// Where to read.
    pub araddr: Signal<In, Bits<A>>,
    /// The read's privilege.
    pub arprot: Signal<In, Bits<3>>,
    /// A read address is offered.
    pub arvalid: Signal<In, bool>,
    /// The subordinate takes it.
    pub arready: Signal<Out, bool>,
    /// What was read.
    pub rdata: Signal<Out, Bits<32>>,
    /// How the read went, as in `bresp`.
    pub rresp: Signal<Out, Bits<2>>,
    /// Read data is offered.
    pub rvalid: Signal<Out, bool>,
    /// The manager takes it.
    pub rready: Signal<In, bool>,
}

/// The manager's end of an AXI4-Lite bus with `A` bits of byte address and 32 bits of data.
#[derive(LogicInterface, Default)]
#[join = "AxiLite"]
pub struct AxiLiteManager<const A: usize> {
    /// Where to write.
    pub awaddr: Signal<Out, Bits<A>>,
    /// The write's privilege.
    pub awprot: Signal<Out, Bits<3>>,
    /// A write address is offered.
    pub awvalid: Signal<Out, bool>,
    /// The subordinate takes it.
    pub awready: Signal<In, bool>,
    /// What to write.
    pub wdata: Signal<Out, Bits<32>>,
    /// Which of its bytes.
    pub wstrb: Signal<Out, Bits<4>>,
    /// Write data is offered.
    pub wvalid: Signal<Out, bool>,
    /// The subordinate takes it.
    pub wready: Signal<In, bool>,
    /// How the write went: 0 for OKAY, 2 for SLVERR.
    pub bresp: Signal<In, Bits<2>>,
    /// That response is offered.
    pub bvalid: Signal<In, bool>,
    /// The manager takes it.
    pub bready: Signal<Out, bool>,
    /// Where to read.
    pub araddr: Signal<Out, Bits<A>>,
    /// The read's privilege.
    pub arprot: Signal<Out, Bits<3>>,
    /// A read address is offered.
    pub arvalid: Signal<Out, bool>,
    /// The subordinate takes it.
    pub arready: Signal<In, bool>,
    /// What was read.
    pub rdata: Signal<In, Bits<32>>,
    /// How the read went, as in `bresp`.
    pub rresp: Signal<In, Bits<2>>,
    /// Read data is offered.
    pub rvalid: Signal<In, bool>,
    /// The manager takes it.
    pub rready: Signal<Out, bool>,
}
