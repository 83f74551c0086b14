//! The sizes that a device is built in.

use crate::pnm::PORTS;
use crate::riscv::MAX_CORES;

/// How much of a device there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceSize {
    channels: usize,
    slices: usize,
    cores: usize,
}

impl DeviceSize {
    /// A device with this many channels and PNM slices, and eight RISC-V cores. `None` unless both are from 1 to 32.
    pub fn new(channels: usize, slices: usize) -> Option<Self> {
        let allowed = 1..=PORTS;
        (allowed.contains(&channels) && allowed.contains(&slices)).then_some(Self {
            channels,
            slices,
            cores: MAX_CORES,
        })
    }

    /// The same with this many RISC-V cores. `None` unless that is from 1 to 8.
    pub fn with_cores(self, cores: usize) -> Option<Self> {
        (1..=MAX_CORES).contains(&cores).then_some(Self { cores, ..self })
    }

    /// RISC-V cores.
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// PIM channels.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// PNM slices: an accumulator, a reducer and an exponent unit each.
    pub fn slices(&self) -> usize {
        self.slices
    }
}

impl Default for DeviceSize {
    fn default() -> Self {
        Self { channels: PORTS, slices: PORTS, cores: MAX_CORES }
    }
}
