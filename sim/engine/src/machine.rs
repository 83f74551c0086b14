//! A simulated device with its DRAM, as a host sees it.

use anyhow::{Result, bail, ensure};
use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::{Instruction, Opcode, Status};
use nearbank_circuits::pim::{Command, Timing};
use nearbank_circuits::riscv::CodeWrite;
use nearbank_netlist::{Io, Model, Options, Simulator};

use crate::host::{Host, Ports, Session};
use crate::{Cells, CommandPorts, KERNELS, MemoryPort, Routines};

/// Longer than any channel with work in hand goes without a column command, a refresh included.
const QUIET_CYCLES: u64 = 512;

/// What to simulate, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MachineOptions {
    /// The device.
    pub size: DeviceSize,
    /// Its clock and DRAM timing.
    pub timing: Timing,
    /// Threads to spread the channels over; at most one for each channel is used.
    pub threads: usize,
    /// The simulator's own options.
    pub simulator: Options,
    /// What the RISC-V cores are loaded with.
    pub routines: Routines,
}

impl MachineOptions {
    /// One thread, the simulator's defaults and the built-in routines.
    pub fn new(size: DeviceSize, timing: Timing) -> Self {
        Self { size, timing, threads: 1, simulator: Options::default(), routines: Routines::default() }
    }
}

/// Looks at the ports before every clock edge, as a waveform writer or a checker does.
pub trait Observer {
    /// An error ends the run.
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()>;
}

impl<T: Observer> Observer for Option<T> {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.iter_mut().try_for_each(|observer| observer.observe(simulator))
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.0.observe(simulator)?;
        self.1.observe(simulator)
    }
}

/// The channels that one thread simulates.
#[derive(Default)]
struct Shard(Vec<MemoryPort>);

impl Model for Shard {
    fn step(&mut self, io: &mut Io<'_>) {
        self.0.iter_mut().for_each(|port| port.step(io));
    }
}

/// Deals the channels out in turn. Shard 0 also has the centre of the device, so it comes last.
fn shard_of_channel(channel: usize, threads: usize) -> usize {
    (channel + 1) % threads
}

/// One device's circuits, out of reset and with its timing loaded.
pub struct Machine {
    simulator: Simulator,
    shards: Vec<Shard>,
    ports: Ports,
    size: DeviceSize,
    /// The settings still to be loaded; that waits for the first run, so that an observer sees it.
    timing: Option<Timing>,
    /// The code still to be loaded; that waits for the first program with a `RISCV`.
    routines: Option<Routines>,
    /// Instructions started so far, modulo `2^32` as in the device's status.
    started: u32,
    /// A run has failed, and left the device in mid-program.
    stopped: bool,
}

impl Machine {
    /// Builds the simulation.
    pub fn new(options: &MachineOptions) -> Result<Self> {
        let size = options.size;
        let threads = options.threads.clamp(1, size.channels());
        let shard_of_channel = |channel| shard_of_channel(channel, threads);
        let shard_of = |name: &str| {
            name.strip_prefix("channels_").and_then(|index| index.parse().ok()).map_or(0, shard_of_channel)
        };
        let simulator = Simulator::sharded(&Circuit::Device(size).design()?, KERNELS, &options.simulator, shard_of)?;

        let mut shards: Vec<Shard> = (0..threads).map(|_| Shard::default()).collect();
        for channel in 0..size.channels() {
            shards[shard_of_channel(channel)].0.push(MemoryPort::of_device(&simulator, channel)?);
        }
        let ports = Ports::new(&simulator)?;
        Ok(Self {
            simulator,
            shards,
            ports,
            size,
            timing: Some(options.timing),
            routines: Some(options.routines.clone()),
            started: 0,
            stopped: false,
        })
    }

    /// The device's size.
    pub fn size(&self) -> DeviceSize {
        self.size
    }

    /// The simulation, to find ports in or to start a waveform of.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// Clock cycles so far.
    pub fn cycle(&self) -> u64 {
        self.simulator.cycle()
    }

    /// One channel's cell arrays.
    pub fn cells(&mut self, channel: usize) -> &mut Cells {
        let threads = self.shards.len();
        self.shards[shard_of_channel(channel, threads)].0[channel / threads].cells_mut()
    }

    /// Why the device has stopped, if it has.
    pub fn status(&mut self) -> Status {
        self.simulator.io().get(&self.ports.status)
    }

    /// Does the loading that `program` still needs: the timing registers and, if it has a `RISCV`, the
    /// routines, four bytes a cycle. [`Machine::run`] does so itself; this keeps those cycles out of a count.
    pub fn prepare(&mut self, program: &[Instruction], mut observer: Option<&mut dyn Observer>) -> Result<()> {
        self.load_for(program, &mut observer)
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
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<u64>> {
        ensure!(!self.stopped, "the device stopped in an earlier run; build a new machine");
        self.stopped = true;
        self.load_for(program, &mut observer)?;
        let mut session = Session::new(program, host, self.cycle());
        if observer.is_some() {
            while session.step(&self.ports, &mut self.simulator.io()).is_continue() {
                Self::tick(&mut self.simulator, &mut self.shards, &mut observer)?;
            }
        } else {
            self.simulator.run(&mut self.shards, |io| session.step(&self.ports, io));
        }
        if let Some(fault) = self.shards.iter().flat_map(|shard| &shard.0).find_map(MemoryPort::fault) {
            bail!("the circuit broke the DRAM's protocol: {fault}");
        }
        let starts = session.finish(self.status(), self.started)?;
        (self.started, self.stopped) = (self.started.wrapping_add(starts.len() as u32), false);
        Ok(starts)
    }

    /// Lets posted work go on for one cycle.
    pub fn wait(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<()> {
        Self::tick(&mut self.simulator, &mut self.shards, &mut observer)
    }

    /// Lets posted work go on until it has surely ended, and returns the cycle at which it did.
    pub fn settle(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<u64> {
        ensure!(!self.stopped, "the device stopped in an earlier run; build a new machine");
        let (commands, mut end) = (CommandPorts::of(&self.simulator), self.cycle());
        while self.cycle() < end + QUIET_CYCLES {
            let io = self.simulator.io();
            let is_working = io.is_high(&self.ports.posted)
                || commands.issued(&io).any(|(_, op)| Command::REQUESTED.contains(&op.command));
            Self::tick(&mut self.simulator, &mut self.shards, &mut observer)?;
            end = if is_working { self.cycle() } else { end };
        }
        Ok(end)
    }

    fn load_for(&mut self, program: &[Instruction], observer: &mut Option<&mut dyn Observer>) -> Result<()> {
        if let Some(timing) = self.timing.take() {
            self.power_on(timing, observer)?;
        }
        let calls = |_: &mut Routines| program.iter().any(|instruction| instruction.opcode == Opcode::Riscv);
        let Some(routines) = self.routines.take_if(calls) else { return Ok(()) };
        let port = self.simulator.port("code")?;
        for (address, data) in routines.words() {
            self.simulator.io().set(&port, CodeWrite::new(address, data));
            Self::tick(&mut self.simulator, &mut self.shards, observer)?;
        }
        self.simulator.io().set(&port, CodeWrite::default());
        Ok(())
    }

    fn tick(simulator: &mut Simulator, shards: &mut [Shard], observer: &mut Option<&mut dyn Observer>) -> Result<()> {
        shards.iter_mut().for_each(|shard| shard.step(&mut simulator.io()));
        if let Some(observer) = observer {
            observer.observe(simulator)?;
        }
        simulator.tick();
        Ok(())
    }

    fn power_on(&mut self, timing: Timing, observer: &mut Option<&mut dyn Observer>) -> Result<()> {
        let (reset, setting) = (self.simulator.port("reset")?, self.simulator.port("setting")?);
        self.simulator.io().set(&reset, true);
        for value in timing.settings().into_iter().chain([Default::default()]) {
            Self::tick(&mut self.simulator, &mut self.shards, observer)?;
            self.simulator.io().set(&reset, false);
            self.simulator.io().set(&setting, value);
        }
        Ok(())
    }
}
