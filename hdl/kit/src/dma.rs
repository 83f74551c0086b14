//! An AXI4 port into a host's memory, with 64 bits of address and of data.

use crate::prelude::*;

/// The end that reads and writes the memory.
#[derive(LogicInterface, Default)]
#[join = "DmaSubordinate"]
pub struct DmaManager {
    /// The write's ID.
    pub awid: Signal<Out, bool>,
    /// Where it begins.
    pub awaddr: Signal<Out, Bits<64>>,
    /// Its beats, less one.
    pub awlen: Signal<Out, Bits<8>>,
    /// 3, for beats of eight bytes.
    pub awsize: Signal<Out, Bits<3>>,
    /// 1, for rising addresses.
    pub awburst: Signal<Out, Bits<2>>,
    /// A write is offered.
    pub awvalid: Signal<Out, bool>,
    /// The subordinate takes it.
    pub awready: Signal<In, bool>,
    /// A beat to write.
    pub wdata: Signal<Out, Bits<64>>,
    /// Which of its bytes.
    pub wstrb: Signal<Out, Bits<8>>,
    /// It ends its burst.
    pub wlast: Signal<Out, bool>,
    /// It is offered.
    pub wvalid: Signal<Out, bool>,
    /// The subordinate takes it.
    pub wready: Signal<In, bool>,
    /// The ID of the write that is answered.
    pub bid: Signal<In, bool>,
    /// How it went: 0 for OKAY, 2 for SLVERR.
    pub bresp: Signal<In, Bits<2>>,
    /// That response is offered.
    pub bvalid: Signal<In, bool>,
    /// The manager takes it.
    pub bready: Signal<Out, bool>,
    /// The read's ID.
    pub arid: Signal<Out, bool>,
    /// Where it begins.
    pub araddr: Signal<Out, Bits<64>>,
    /// Its beats, less one.
    pub arlen: Signal<Out, Bits<8>>,
    /// As `awsize`.
    pub arsize: Signal<Out, Bits<3>>,
    /// As `awburst`.
    pub arburst: Signal<Out, Bits<2>>,
    /// A read is offered.
    pub arvalid: Signal<Out, bool>,
    /// The subordinate takes it.
    pub arready: Signal<In, bool>,
    /// The ID of the read that is answered.
    pub rid: Signal<In, bool>,
    /// A beat that was read.
    pub rdata: Signal<In, Bits<64>>,
    /// As `bresp`.
    pub rresp: Signal<In, Bits<2>>,
    /// It ends its burst.
    pub rlast: Signal<In, bool>,
    /// It is offered.
    pub rvalid: Signal<In, bool>,
    /// The manager takes it.
    pub rready: Signal<Out, bool>,
}

/// The end that is the memory, or leads to it.
#[derive(LogicInterface, Default)]
pub struct DmaSubordinate {
    /// The write's ID.
    pub awid: Signal<In, bool>,
    /// Where it begins.
    pub awaddr: Signal<In, Bits<64>>,
    /// Its beats, less one.
    pub awlen: Signal<In, Bits<8>>,
    /// 3, for beats of eight bytes.
    pub awsize: Signal<In, Bits<3>>,
    /// 1, for rising addresses.
    pub awburst: Signal<In, Bits<2>>,
    /// A write is offered.
    pub awvalid: Signal<In, bool>,
    /// The subordinate takes it.
    pub awready: Signal<Out, bool>,
    /// A beat to write.
    pub wdata: Signal<In, Bits<64>>,
    /// Which of its bytes.
    pub wstrb: Signal<In, Bits<8>>,
    /// It ends its burst.
    pub wlast: Signal<In, bool>,
    /// It is offered.
    pub wvalid: Signal<In, bool>,
    /// The subordinate takes it.
    pub wready: Signal<Out, bool>,
    /// The ID of the write that is answered.
    pub bid: Signal<Out, bool>,
    /// How it went: 0 for OKAY, 2 for SLVERR.
    pub bresp: Signal<Out, Bits<2>>,
    /// That response is offered.
    pub bvalid: Signal<Out, bool>,
    /// The manager takes it.
    pub bready: Signal<In, bool>,
    /// The read's ID.
    pub arid: Signal<In, bool>,
    /// Where it begins.
    pub araddr: Signal<In, Bits<64>>,
    /// Its beats, less one.
    pub arlen: Signal<In, Bits<8>>,
    /// As `awsize`.
    pub arsize: Signal<In, Bits<3>>,
    /// As `awburst`.
    pub arburst: Signal<In, Bits<2>>,
    /// A read is offered.
    pub arvalid: Signal<In, bool>,
    /// The subordinate takes it.
    pub arready: Signal<Out, bool>,
    /// The ID of the read that is answered.
    pub rid: Signal<Out, bool>,
    /// A beat that was read.
    pub rdata: Signal<Out, Bits<64>>,
    /// As `bresp`.
    pub rresp: Signal<Out, Bits<2>>,
    /// It ends its burst.
    pub rlast: Signal<Out, bool>,
    /// It is offered.
    pub rvalid: Signal<Out, bool>,
    /// The manager takes it.
    pub rready: Signal<In, bool>,
}
