//! Simulated devices with their DRAM and their fabric, as a host sees them.

use std::ops::ControlFlow;

use anyhow::{Error, Result, bail, ensure};
use nearbank_circuits::cxl::{Fabric, Topology};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::{Instruction, Opcode, Status};
use nearbank_circuits::pim::{Command, Timing};
use nearbank_circuits::riscv::CodeWrite;
use nearbank_circuits::{Circuit, Cluster};
use nearbank_netlist::{Io, Model, Port, Simulator};

use crate::session::{Ports, Sessions};
use crate::{Activity, Cells, CommandPorts, Host, KERNELS, MachineOptions, MemoryPort, Observer, Routines};

/// Longer than any channel with work in hand goes without a column command, a refresh included.
const QUIET_CYCLES: u64 = 512;

/// The channels that one thread simulates.
#[derive(Default)]
struct Shard(Vec<MemoryPort>);

impl Model for Shard {
    fn step(&mut self, io: &mut Io<'_>) {
        self.0.iter_mut().for_each(|port| port.step(io));
    }
}

/// The blocks at a device's centre that its words pass through, by the start of their names.
const DATA_PATH: &[&str] = &["shared_buffer", "write_ports_", "slices_", "cores_", "core_replies_"];

/// Deals the channels out in turn. Shard 0 also has the fabric and each device's control, so it comes last.
fn shard_of_channel(channel: usize, threads: usize) -> usize {
    (channel + 1) % threads
}

/// The channel whose thread a block shares, numbered on through the devices: its own, or the one that it queues
/// for. The [`DATA_PATH`] goes with its device's first channel, so that two threads work while the channels wait.
fn channel_of_block(path: &str, channels: usize) -> Option<usize> {
    let number = |name: Option<&str>, array| name?.strip_prefix(array)?.parse::<usize>().ok();
    let channel = |name: Option<&str>| {
        let is_data_path = name.is_some_and(|name| DATA_PATH.iter().any(|start| name.starts_with(start)));
        number(name, "channels_").or(number(name, "links_")).or(is_data_path.then_some(0))
    };
    let mut names = path.split('.');
    let first = names.next();
    match number(first, "devices_") {
        Some(device) => Some(device * channels + channel(names.next())?),
        None => channel(first),
    }
}

/// Up to 32 devices of one size on a fabric, out of reset and with their timing loaded.
///
/// Several devices are a [`Cluster`], whose ports [`System::simulator`] has. One device is simulated
/// alone, with a device's ports and no fabric to send to. Methods that take a device or a channel panic
/// if there is no such thing.
///
/// ```
/// use nearbank_circuits::{device::DeviceSize, isa::Instruction, pim::Timing};
/// use nearbank_engine::{Fabric, MachineOptions, ScriptedHost, System};
///
/// let options = MachineOptions::new(DeviceSize::new(1, 1).unwrap(), Timing::gddr6(250.0).unwrap());
/// let mut system = System::new(&options, 2, Fabric::Switch)?;
/// let programs = [
///     [Instruction::wr_host(1, 0), Instruction::send_cxl(1, 1, 7, 0)],
///     [Instruction::recv_cxl(1, 7), Instruction::rd_host(1, 7)],
/// ];
/// let mut hosts = [ScriptedHost::default(), ScriptedHost::default()];
/// hosts[0].outgoing.push_back([0x3f80; 16]);
/// system.run(&programs, &mut hosts, None)?;
/// assert_eq!(hosts[1].received, [[0x3f80; 16]]);
/// # anyhow::Ok(())
/// ```
pub struct System {
    simulator: Simulator,
    shards: Vec<Shard>,
    ports: Vec<Ports>,
    size: DeviceSize,
    /// The settings still to be loaded; that waits for the first run, so that an observer sees it.
    timing: Option<Timing>,
    /// The code still to be loaded; that waits for the first program with a `RISCV`.
    routines: Option<Routines>,
    /// Each device's instructions started so far, modulo `2^32` as in its status.
    started: Vec<u32>,
    /// A run has failed, and left the devices in mid-program.
    stopped: bool,
}

impl System {
    /// Builds the simulation. [`Topology::new`] says beforehand whether the devices fit the fabric.
    pub fn new(options: &MachineOptions, devices: usize, fabric: Fabric) -> Result<Self> {
        let (size, topology) =
            (options.size, Topology::new(devices, fabric, options.timing.mhz()).map_err(Error::msg)?);
        let design = if devices == 1 { Circuit::Device(size).design() } else { Cluster::design(size, topology) }?;
        let channels = devices * size.channels();
        let threads = options.threads.clamp(1, channels);
        let shard_of_channel = |channel| shard_of_channel(channel, threads);
        let shard_of = |path: &str| channel_of_block(path, size.channels()).map_or(0, shard_of_channel);
        let simulator = Simulator::sharded(&design, KERNELS, &options.simulator, shard_of)?;

        let mut shards: Vec<Shard> = (0..threads).map(|_| Shard::default()).collect();
        for channel in 0..channels {
            shards[shard_of_channel(channel)].0.push(MemoryPort::of_device(&simulator, channel)?);
        }
        let ports = (0..devices).map(|device| Ports::new(&simulator, (devices > 1).then_some(device)));
        Ok(Self {
            ports: ports.collect::<Result<_>>()?,
            simulator,
            shards,
            size,
            timing: Some(options.timing),
            routines: Some(options.routines.clone()),
            started: vec![0; devices],
            stopped: false,
        })
    }

    /// How many devices there are.
    pub fn devices(&self) -> usize {
        self.ports.len()
    }

    /// Each device's size.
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
    pub fn cells(&mut self, device: usize, channel: usize) -> &mut Cells {
        self.memory_port(device, channel).cells_mut()
    }

    /// The DRAM commands that one channel has issued. Unlike an [`Observer`], it leaves a run its threads.
    pub fn activity(&mut self, device: usize, channel: usize) -> &mut Activity {
        &mut self.memory_port(device, channel).activity
    }

    fn memory_port(&mut self, device: usize, channel: usize) -> &mut MemoryPort {
        assert!(device < self.devices() && channel < self.size.channels(), "no channel {channel} of device {device}");
        let (threads, channel) = (self.shards.len(), device * self.size.channels() + channel);
        &mut self.shards[shard_of_channel(channel, threads)].0[channel / threads]
    }

    /// The port that is high in each cycle in which one of a device's instructions starts.
    pub fn started_port(&self, device: usize) -> Port {
        self.ports[device].started.clone()
    }

    /// Why a device has stopped, if it has.
    pub fn status(&mut self, device: usize) -> Status {
        self.simulator.io().get(&self.ports[device].status)
    }

    /// Does the loading that `programs` still need: the timing registers and, if one has a `RISCV`, every
    /// device's routines. [`System::run`] does so itself; this keeps those cycles out of a count.
    pub fn prepare(
        &mut self,
        programs: &[impl AsRef<[Instruction]>],
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<()> {
        self.load_for(programs, &mut observer)
    }

    /// Feeds each device its program, which may be empty, and returns the cycle at which each instruction
    /// of each started. With an `observer`, it runs on one thread.
    ///
    /// It returns once every instruction has started, every routine has returned, every `RECV_CXL` has its
    /// words and all of the hosts' words have crossed. Posted work goes on in the next run, so a later run
    /// can receive what this one sent.
    ///
    /// A fault, or a `RECV_CXL` that nothing satisfies, is an error that names the device and the
    /// instruction. After an error the system runs nothing more.
    pub fn run(
        &mut self,
        programs: &[impl AsRef<[Instruction]>],
        hosts: &mut [impl Host],
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<Vec<u64>>> {
        let (devices, given) = (self.devices(), (programs.len(), hosts.len()));
        ensure!(
            given == (devices, devices),
            "{devices} devices need a program and a host each, not {} programs and {} hosts",
            given.0,
            given.1
        );
        self.check_running()?;
        self.stopped = true;
        self.load_for(programs, &mut observer)?;

        let work = programs.iter().zip(hosts).map(|(program, host)| (program.as_ref(), host as &mut dyn Host));
        let mut sessions = Sessions::new(work, &self.ports, self.simulator.cycle());
        if observer.is_some() {
            while sessions.step(&mut self.simulator.io()) == ControlFlow::Continue(()) {
                Self::tick(&mut self.simulator, &mut self.shards, &mut observer)?;
            }
        } else {
            self.simulator.run(&mut self.shards, |io| sessions.step(io));
        }
        if let Some(fault) = self.shards.iter().flat_map(|shard| &shard.0).find_map(MemoryPort::fault) {
            bail!("the circuit broke the DRAM's protocol: {fault}");
        }
        let starts = sessions.finish(&self.simulator.io(), &self.started)?;
        for (started, starts) in self.started.iter_mut().zip(&starts) {
            *started = started.wrapping_add(starts.len() as u32);
        }
        self.stopped = false;
        Ok(starts)
    }

    /// Lets posted work go on for one cycle.
    pub fn wait(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<()> {
        Self::tick(&mut self.simulator, &mut self.shards, &mut observer)
    }

    /// Lets the work posted within each device go on until it has surely ended, and returns the cycle at
    /// which it did. Words that no `RECV_CXL` has asked for may still be on their way.
    pub fn settle(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<u64> {
        self.check_running()?;
        let (commands, mut end) = (CommandPorts::of(&self.simulator), self.cycle());
        while self.cycle() < end + QUIET_CYCLES {
            let io = self.simulator.io();
            let is_working = self.ports.iter().any(|ports| io.is_high(&ports.posted))
                || commands.issued(&io).any(|(_, op)| Command::REQUESTED.contains(&op.command));
            Self::tick(&mut self.simulator, &mut self.shards, &mut observer)?;
            end = if is_working { self.cycle() } else { end };
        }
        Ok(end)
    }

    fn check_running(&self) -> Result<()> {
        ensure!(!self.stopped, "a device stopped in an earlier run; build a new simulation");
        Ok(())
    }

    fn load_for(
        &mut self,
        programs: &[impl AsRef<[Instruction]>],
        observer: &mut Option<&mut dyn Observer>,
    ) -> Result<()> {
        if let Some(timing) = self.timing.take() {
            self.power_on(timing, observer)?;
        }
        let mut instructions = programs.iter().flat_map(AsRef::as_ref);
        let calls = |_: &mut Routines| instructions.any(|instruction| instruction.opcode == Opcode::Riscv);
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
