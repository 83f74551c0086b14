//! The blocks that users simulate, export and time by name.

mod router_build;

use nearbank_netlist::{Design, Error, lower};
use rust_hdl_core::prelude::Block;

pub use router_build::RouterBuild;

use crate::axis::AxisPu;
use crate::cxl::{CxlPort, CxlSwitch, DeviceCount};
use crate::device::{Device, DeviceSize};
use crate::on_chip::BankRows;
use crate::pim::{Channel, ChannelControl, Pu};
use crate::pnm::{Accumulator, Exponent, Reducer, SharedBuffer};
use crate::riscv::Riscv;
use crate::torus::Routing;

/// A top-level block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Circuit {
    /// [`Pu`].
    Pu,
    /// [`ChannelControl`].
    ChannelControl,
    /// [`Channel`].
    Channel,
    /// [`Accumulator`].
    Accumulator,
    /// [`Reducer`].
    Reducer,
    /// [`Exponent`].
    Exponent,
    /// [`SharedBuffer`].
    SharedBuffer,
    /// [`Riscv`].
    Riscv,
    /// [`crate::torus::DeterministicRouter`] or [`crate::torus::AdaptiveRouter`].
    Router(Routing),
    /// [`CxlPort`].
    CxlPort,
    /// [`CxlSwitch`].
    CxlSwitch(DeviceCount),
    /// [`Device`].
    Device(DeviceSize),
    /// [`AxisPu`].
    AxisPu,
    /// [`crate::axis::AxisRouter`], with 64-bit flits and queues of 32.
    AxisRouter(Routing),
    /// [`crate::on_chip::OnChipDevice`].
    OnChipDevice(DeviceSize, BankRows),
    /// A router of another size, which the compiled simulator does not hold. [`RouterBuild::circuit`] makes one.
    ResizedRouter(RouterBuild),
}

impl Circuit {
    /// Every block that has a name of its own: the device at the given size, and the switch for four devices.
    pub fn all(size: DeviceSize) -> Vec<Circuit> {
        use Circuit::*;
        let blocks = [Pu, ChannelControl, Channel, Accumulator, Reducer, Exponent, SharedBuffer, Riscv];
        let joining = [CxlPort, CxlSwitch(DeviceCount::new(4).expect("four are allowed"))];
        blocks
            .into_iter()
            .chain(joining)
            .chain(Routing::ALL.iter().copied().map(Router))
            .chain([Device(size), AxisPu])
            .chain(Routing::ALL.iter().copied().map(AxisRouter))
            .collect()
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Circuit::Pu => "pu",
            Circuit::ChannelControl => "channel-control",
            Circuit::Channel => "channel",
            Circuit::Accumulator => "accumulator",
            Circuit::Reducer => "reducer",
            Circuit::Exponent => "exponent",
            Circuit::SharedBuffer => "shared-buffer",
            Circuit::Riscv => "riscv",
            Circuit::Router(Routing::Deterministic) => "router",
            Circuit::Router(Routing::Adaptive) => "router-adaptive",
            Circuit::CxlPort => "cxl-port",
            Circuit::CxlSwitch(_) => "cxl-switch",
            Circuit::Device(_) | Circuit::OnChipDevice(..) => "device",
            Circuit::AxisPu => "pu-axis",
            Circuit::AxisRouter(Routing::Deterministic) => "router-axis",
            Circuit::AxisRouter(Routing::Adaptive) => "router-adaptive-axis",
            Circuit::ResizedRouter(build) => build.at_default_size().name(),
        }
    }

    /// Its netlist.
    pub fn design(self) -> Result<Design, Error> {
        match self {
            Circuit::Pu => design_of(Pu::default),
            Circuit::ChannelControl => design_of(ChannelControl::default),
            Circuit::Channel => design_of(Channel::default),
            Circuit::Accumulator => design_of(Accumulator::default),
            Circuit::Reducer => design_of(Reducer::default),
            Circuit::Exponent => design_of(Exponent::default),
            Circuit::SharedBuffer => design_of(SharedBuffer::default),
            Circuit::Riscv => design_of(Riscv::default),
            Circuit::CxlPort => design_of(CxlPort::default),
            Circuit::CxlSwitch(devices) => design_of(|| CxlSwitch::new(devices)),
            Circuit::Device(size) => design_of(|| Device::new(size)),
            Circuit::OnChipDevice(size, rows) => Ok(rows.device(size)?.named("device_on_chip")),
            Circuit::AxisPu => Ok(design_of(AxisPu::default)?.named("pu_axis")),
            Circuit::Router(_) | Circuit::AxisRouter(_) | Circuit::ResizedRouter(_) => {
                let build = RouterBuild::of(self).expect("it is a router");
                Ok(build.design()?.named(&self.name().replace('-', "_")))
            }
        }
    }
}

/// Builds and lowers a block on a stack of its own: a device is built by value, and outgrows a thread's default.
pub(crate) fn design_of<B: Block>(build: impl Fn() -> B + Sync) -> Result<Design, Error> {
    on_large_stack(&|| lower(&build()))
}

/// Not generic, so that the thread's code is compiled once and not for each block.
fn on_large_stack(work: &(dyn Fn() -> Result<Design, Error> + Sync)) -> Result<Design, Error> {
    const STACK_BYTES: usize = 64 << 20;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
