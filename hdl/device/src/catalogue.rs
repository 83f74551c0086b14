//! The blocks that users simulate, export and time by name.

use nearbank_netlist::{Design, Error, lower_new};
use nearbank_spec::CoreWidth;

use crate::axis::AxisPu;
use crate::cxl::{CxlPort, CxlSwitch, Link, SwitchSize};
use crate::device::{Device, DeviceSize};
use crate::nic::NetworkInterface;
use crate::on_chip::BankRows;
use crate::pcie::PlainEndpoint;
use crate::pcie_core::PcieCore;
use crate::pim::{Channel, ChannelControl, Pu};
use crate::pnm::{Accumulator, Exponent, Reducer, SharedBuffer};
use crate::riscv::{Riscv, RiscvTwoWide};
use crate::torus::{RouterBuild, Routing, SerialLink};
use crate::{DeviceCore, PcieNode};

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
    /// [`RiscvTwoWide`].
    RiscvTwoWide,
    /// [`crate::torus::DeterministicRouter`] or [`crate::torus::AdaptiveRouter`].
    Router(Routing),
    /// [`CxlPort`].
    CxlPort,
    /// [`CxlSwitch`].
    CxlSwitch(SwitchSize),
    /// [`Device`].
    Device(DeviceSize),
    /// [`AxisPu`].
    AxisPu,
    /// [`crate::axis::AxisRouter`], with 64-bit flits and queues of 32.
    AxisRouter(Routing),
    /// [`crate::on_chip::OnChipDevice`].
    OnChipDevice(DeviceSize, BankRows),
    /// [`DeviceCore`]. The size must be on AXI4.
    Core(DeviceSize),
    /// A router of another size. [`Circuit::of_router`] makes one.
    ResizedRouter(RouterBuild),
    /// [`PlainEndpoint`].
    PcieEndpoint,
    /// [`PcieCore`]. The size must be on AXI4.
    PcieCore(DeviceSize),
    /// [`NetworkInterface`].
    Nic,
    /// [`PcieNode`].
    PcieNode,
    /// [`SerialLink`].
    SerialLink,
    /// The [`Channel`] of a device of another size. [`Circuit::in_device`] makes one.
    ResizedChannel(DeviceSize),
    /// Its [`SharedBuffer`], likewise.
    ResizedSharedBuffer(DeviceSize),
}

impl Circuit {
    /// Every block that has a name of its own: the device at the given size, and the switch for two devices.
    pub fn all(size: DeviceSize) -> Vec<Circuit> {
        use Circuit::*;
        let blocks = [Pu, ChannelControl, Channel, Accumulator, Reducer, Exponent, SharedBuffer, Riscv, RiscvTwoWide];
        let joining = [CxlPort, CxlSwitch(SwitchSize::default())];
        blocks
            .into_iter()
            .chain(joining)
            .chain(Routing::ALL.iter().copied().map(Router))
            .chain([Device(size), AxisPu])
            .chain(Routing::ALL.iter().copied().map(AxisRouter))
            .chain([PcieEndpoint, Nic, SerialLink])
            .collect()
    }

    /// The RISC-V core of this width.
    pub fn of_core(width: CoreWidth) -> Self {
        if width == CoreWidth::One { Self::Riscv } else { Self::RiscvTwoWide }
    }

    /// A channel or a Shared Buffer as a device of this size has it. Any other block stays as it is.
    pub fn in_device(self, size: DeviceSize) -> Self {
        match self {
            Self::Channel if size != DeviceSize::CENT => Self::ResizedChannel(size),
            Self::SharedBuffer if size != DeviceSize::CENT => Self::ResizedSharedBuffer(size),
            other => other,
        }
    }

    /// The block that is this router.
    pub fn of_router(build: RouterBuild) -> Self {
        let standard = Self::standard_router(build);
        if standard.router() == Some(build) { standard } else { Self::ResizedRouter(build) }
    }

    fn standard_router(build: RouterBuild) -> Self {
        if build.is_axis() { Self::AxisRouter(build.routing()) } else { Self::Router(build.routing()) }
    }

    /// Its sizes, if it is a router.
    pub fn router(self) -> Option<RouterBuild> {
        match self {
            Self::Router(routing) => Some(RouterBuild::standard(routing, false)),
            Self::AxisRouter(routing) => Some(RouterBuild::standard(routing, true)),
            Self::ResizedRouter(build) => Some(build),
            _ => None,
        }
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Circuit::Pu => "pu",
            Circuit::ChannelControl => "channel-control",
            Circuit::Channel | Circuit::ResizedChannel(_) => "channel",
            Circuit::Accumulator => "accumulator",
            Circuit::Reducer => "reducer",
            Circuit::Exponent => "exponent",
            Circuit::SharedBuffer | Circuit::ResizedSharedBuffer(_) => "shared-buffer",
            Circuit::Riscv => "riscv",
            Circuit::RiscvTwoWide => "riscv-two-wide",
            Circuit::Router(Routing::Adaptive) => "router-adaptive",
            Circuit::Router(_) => "router",
            Circuit::CxlPort => "cxl-port",
            Circuit::CxlSwitch(_) => "cxl-switch",
            Circuit::Device(_) | Circuit::OnChipDevice(..) | Circuit::Core(_) | Circuit::PcieCore(_) => "device",
            Circuit::PcieEndpoint => "pcie-endpoint",
            Circuit::Nic | Circuit::PcieNode => "nic",
            Circuit::SerialLink => "serial-link",
            Circuit::AxisPu => "pu-axis",
            Circuit::AxisRouter(Routing::Adaptive) => "router-adaptive-axis",
            Circuit::AxisRouter(_) => "router-axis",
            Circuit::ResizedRouter(build) => Self::standard_router(build).name(),
        }
    }

    /// The size of the device that it is, or is part of.
    pub fn device_size(self) -> DeviceSize {
        match self {
            Self::Device(size) | Self::OnChipDevice(size, _) | Self::Core(size) | Self::PcieCore(size) => size,
            Self::ResizedChannel(size) | Self::ResizedSharedBuffer(size) => size,
            _ => DeviceSize::CENT,
        }
    }

    /// Its netlist.
    pub fn design(self) -> Result<Design, Error> {
        Ok(self.widest_design()?.narrowed(|field, widest| self.device_size().field_bits(field, widest)))
    }

    fn widest_design(self) -> Result<Design, Error> {
        match self {
            Circuit::Pu => lower_new(Pu::default),
            Circuit::ChannelControl => lower_new(ChannelControl::default),
            Circuit::Channel | Circuit::ResizedChannel(_) => Channel::design(self.device_size()),
            Circuit::Accumulator => lower_new(Accumulator::default),
            Circuit::Reducer => lower_new(Reducer::default),
            Circuit::Exponent => lower_new(Exponent::default),
            Circuit::SharedBuffer | Circuit::ResizedSharedBuffer(_) => {
                lower_new(|| SharedBuffer::new(self.device_size()))
            }
            Circuit::Riscv => lower_new(Riscv::default),
            Circuit::RiscvTwoWide => lower_new(RiscvTwoWide::default),
            Circuit::CxlPort => lower_new(CxlPort::default),
            Circuit::CxlSwitch(size) => lower_new(|| CxlSwitch::sized(size, Link::MAX_LANES)),
            Circuit::Device(size) => lower_new(|| Device::new(size)),
            Circuit::OnChipDevice(size, rows) => Ok(rows.device(size)?.named("device_on_chip")),
            Circuit::Core(size) => lower_new(|| DeviceCore::new(size)),
            Circuit::PcieCore(size) => Ok(lower_new(|| PcieCore::new(size))?.named("device_pcie")),
            Circuit::PcieEndpoint => Ok(PlainEndpoint::design()?.named("pcie_endpoint")),
            Circuit::Nic => Ok(NetworkInterface::design()?.named("nic")),
            Circuit::PcieNode => Ok(lower_new(PcieNode::default)?.named("node_pcie")),
            Circuit::SerialLink => lower_new(SerialLink::default),
            Circuit::AxisPu => Ok(lower_new(AxisPu::default)?.named("pu_axis")),
            Circuit::Router(_) | Circuit::AxisRouter(_) | Circuit::ResizedRouter(_) => {
                let build = self.router().expect("it is a router");
                Ok(build.design()?.named(&self.name().replace('-', "_")))
            }
        }
    }
}
