//! A simulated device with its DRAM, as a host sees it.

use anyhow::Result;
use nearbank_circuits::cxl::Fabric;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::{Instruction, Status};
use nearbank_circuits::pim::Timing;
use nearbank_netlist::{Design, Kernel, Options, Simulator};
use nearbank_spec::{Hardware, MemoryKind, RouterSize};

use crate::{Cells, Host, Observer, Routines, System};

/// What to simulate, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MachineOptions {
    /// The device, or each of them.
    pub size: DeviceSize,
    /// Its clock and DRAM timing.
    pub timing: Timing,
    /// The delay of a CXL cable.
    pub link_ns: f64,
    /// The routers, where the fabric is a torus.
    pub router: RouterSize,
    /// The host's time for sampling a token.
    pub host_ms: f64,
    /// Threads to spread the channels over; at most one for each channel is used.
    pub threads: usize,
    /// The simulator's own options.
    pub simulator: Options,
    /// What the RISC-V cores are loaded with.
    pub routines: Routines,
    /// Blocks of your own, in place of the device's.
    pub replacements: Vec<Replacement>,
    /// Compiled blocks beside [`crate::KERNELS`]. A replacement that has none is interpreted.
    pub kernels: Vec<Kernel>,
}

/// A design that stands wherever a device has a block of some type.
///
/// It must have that block's ports and latencies, on which the rest of the device counts. Building a
/// simulation checks both, as far as [`Design::check_latency`] can. No input may reach an output without a register.
#[derive(Clone, Debug)]
pub struct Replacement {
    block: String,
    design: Design,
}

impl Replacement {
    /// `block` is a Rust type's name, such as `Pu`, `Accumulator`, `Reducer` or `Exponent`.
    pub fn new(block: &str, design: Design) -> Self {
        Self { block: block.into(), design }
    }

    /// A device, or a cluster of them, with this in it.
    pub fn apply(&self, device: &Design) -> Result<Design> {
        device.check_latency(&self.block, &self.design)?;
        Ok(device.replaced(&self.block, &self.design)?)
    }
}

impl MachineOptions {
    /// One thread, the simulator's defaults and the built-in routines. If `timing` is another memory's than the
    /// hardware's, only its clock is kept.
    pub fn of(hardware: &Hardware, timing: Timing) -> Self {
        let (size, host_ms) = (hardware.size(), hardware.host_ms());
        let (timing, link_ns, router) = (timing.for_memory(hardware.memory()), hardware.link_ns(), hardware.router());
        let (simulator, routines, replacements, kernels) = Default::default();
        Self { size, timing, link_ns, router, host_ms, threads: 1, simulator, routines, replacements, kernels }
    }

    /// The same for CENT's machine, with devices of this size. The memory is that of `timing`, unless they are on AXI4.
    pub fn new(size: DeviceSize, timing: Timing) -> Self {
        let timing = if size.is_on_axi() { timing.for_memory(MemoryKind::Axi) } else { timing };
        Self { size, timing, ..Self::of(&Hardware::CENT, Timing::gddr6(Hardware::CENT.mhz()).expect("it is served")) }
    }
}

/// One device's circuits, out of reset and with its timing loaded: a [`System`] of one.
pub struct Machine(System);

impl Machine {
    /// Builds the simulation.
    pub fn new(options: &MachineOptions) -> Result<Self> {
        System::new(options, 1, Fabric::Switch).map(Self)
    }

    pub(crate) fn system(&mut self) -> &mut System {
        &mut self.0
    }

    /// The device's size.
    pub fn size(&self) -> DeviceSize {
        self.0.size()
    }

    /// The simulation, to find ports in or to start a waveform of.
    pub fn simulator(&self) -> &Simulator {
        self.0.simulator()
    }

    /// Clock cycles so far.
    pub fn cycle(&self) -> u64 {
        self.0.cycle()
    }

    /// One channel's cell arrays.
    pub fn cells(&mut self, channel: usize) -> &mut Cells {
        self.0.cells(0, channel)
    }

    /// Why the device has stopped, if it has.
    pub fn status(&mut self) -> Status {
        self.0.status(0)
    }

    /// Does the loading that `program` still needs: the timing registers and, if it has a `RISCV`, the
    /// routines, four bytes a cycle. [`Machine::run`] does so itself; this keeps those cycles out of a count.
    pub fn prepare(&mut self, program: &[Instruction], observer: Option<&mut dyn Observer>) -> Result<()> {
        self.0.prepare(&[program], observer)
    }

    /// Feeds a program through the instruction port, and returns the cycle at which each instruction
    /// started. With an `observer`, it runs on one thread.
    ///
    /// It returns once every instruction has started, every routine has returned and all `RD_HOST` and
    /// `WR_HOST` words have crossed. Posted work goes on in the next run.
    ///
    /// A fault is an error that names the instruction. After an error the machine runs nothing more.
    pub fn run(
        &mut self,
        program: &[Instruction],
        host: &mut dyn Host,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<u64>> {
        Ok(self.0.run(&[program], &mut [host], observer)?.remove(0))
    }

    /// Lets posted work go on for one cycle.
    pub fn wait(&mut self, observer: Option<&mut dyn Observer>) -> Result<()> {
        self.0.wait(observer)
    }

    /// Lets posted work go on until it has surely ended, and returns the cycle at which it did.
    pub fn settle(&mut self, observer: Option<&mut dyn Observer>) -> Result<u64> {
        self.0.settle(observer)
    }
}
