//! The blocks that users simulate, export and time by name.

use nearbank_netlist::{Design, Error, lower};

use crate::device::{Device, DeviceSize};
use crate::pim::{Channel, ChannelControl, Pu};
use crate::pnm::{Accumulator, Exponent, Reducer, SharedBuffer};
use crate::riscv::Riscv;
use crate::torus::{AdaptiveRouter, DeterministicRouter, Routing};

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
    /// [`DeterministicRouter`] or [`AdaptiveRouter`].
    Router(Routing),
    /// [`Device`].
    Device(DeviceSize),
}

impl Circuit {
    /// Every block, the device at the given size.
    pub fn all(size: DeviceSize) -> Vec<Circuit> {
        use Circuit::*;
        let blocks = [Pu, ChannelControl, Channel, Accumulator, Reducer, Exponent, SharedBuffer, Riscv];
        blocks.into_iter().chain(Routing::ALL.iter().copied().map(Router)).chain([Device(size)]).collect()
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
            Circuit::Device(_) => "device",
        }
    }

    /// Its netlist.
    pub fn design(self) -> Result<Design, Error> {
        match self {
            Circuit::Pu => lower(&Pu::default()),
            Circuit::ChannelControl => lower(&ChannelControl::default()),
            Circuit::Channel => lower(&Channel::default()),
            Circuit::Accumulator => lower(&Accumulator::default()),
            Circuit::Reducer => lower(&Reducer::default()),
            Circuit::Exponent => lower(&Exponent::default()),
            Circuit::SharedBuffer => lower(&SharedBuffer::default()),
            Circuit::Riscv => lower(&Riscv::default()),
            Circuit::Router(Routing::Deterministic) => lower(&DeterministicRouter::default()),
            Circuit::Router(Routing::Adaptive) => lower(&AdaptiveRouter::default()),
            Circuit::Device(size) => lower(&Device::new(size)),
        }
    }
}
