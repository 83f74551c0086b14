//! Simulated devices with their DRAM and their fabric, as a host sees them.
//!
//! A [`System`] clocks its [`hardware`], and in a run has a [`session`] between each device and its [`host`], which
//! uses the device's own [`streams`] or is a [`switch_host`]. A [`machine`] is a system of one device.

mod hardware;
mod host;
mod job;
mod machine;
mod memory;
mod session;
mod streams;
mod switch_host;
#[cfg(test)]
mod tests;

use anyhow::{Error, Result, ensure};
use nearbank_circuits::cxl::{Fabric, Link, Topology};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::{Instruction, Opcode, Status};
use nearbank_circuits::pim::{Command, Timing};
use nearbank_circuits::riscv::CodeWrite;
use nearbank_circuits::{Circuit, Cluster};
use nearbank_netlist::{Port, Simulator};

use crate::{Activity, Cells, CommandPorts, MemoryPort, Observer, Routines, reborrow};
use hardware::Hardware;
pub use host::{Host, HostPath, ScriptedHost};
pub use job::Job;
pub use machine::{Machine, MachineOptions, Replacement};
pub(crate) use session::Halt;
use session::{Assignment, Ports, Progress, Sessions, Until};
pub use switch_host::Location;
use switch_host::SwitchHost;

/// Longer than any channel with work in hand goes without a column command, a refresh included.
const QUIET_CYCLES: u64 = 512;
/// The same in refreshes, for a memory whose refresh is long.
const QUIET_REFRESHES: u64 = 4;

/// A run is given up after this many cycles in which, on any device, no instruction starts, no call returns,
/// no word comes out and none is received. A memory that takes several cycles for a word gets as many times longer.
const PATIENCE: u64 = 200_000;

/// Up to 32 devices of one size on a fabric, out of reset and with their timing loaded.
///
/// Several devices are a [`Cluster`], whose ports [`System::simulator`] has. One device is simulated alone, with a device's
/// ports and no fabric to send to, unless its [host](HostPath) is on the switch. Methods that take a device or a channel panic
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
    hardware: Hardware,
    ports: Vec<Ports>,
    switch_host: Option<SwitchHost>,
    size: DeviceSize,
    /// The settings still to be loaded; that waits for the first run, so that an observer sees it.
    timing: Option<Timing>,
    /// The code still to be loaded; that waits for the first program with a `RISCV`.
    routines: Option<Routines>,
    /// Each device's instructions started so far, modulo `2^32` as in its status.
    started: Vec<u32>,
    words_from_host: u64,
    host_lag: u64,
    quiet_cycles: u64,
    patience: u64,
}

impl System {
    /// Builds the simulation. [`Topology::new`] says beforehand whether the devices fit the fabric.
    pub fn new(options: &MachineOptions, devices: usize, fabric: Fabric) -> Result<Self> {
        let size = options.size;
        size.check_devices(devices).map_err(Error::msg)?;
        let link = Link { lanes: size.link_lanes(), ns: options.link_ns };
        let topology =
            Topology::with_parts(devices, fabric, options.timing.mhz(), link, options.router).map_err(Error::msg)?;
        let refresh_cycles = options.timing.least_distance(Command::Refresh, Command::Act16) as u64;
        let is_on_switch = options.host_path(devices, fabric)? == HostPath::Switch;
        let is_lone = devices == 1 && !is_on_switch;
        let design = if is_lone { Circuit::Device(size).design() } else { Cluster::design(size, topology) }?;
        let design = options.replacements.iter().try_fold(design, |design, replacement| replacement.apply(&design))?;
        let slowness = options.timing.axi_word_cycles().map_or(1, |cycles| cycles.ceil() as u64);
        let hardware = Hardware::new(&design, devices, options)?;
        let ports = (0..devices).map(|device| Ports::new(&hardware.simulator, (!is_lone).then_some(device)));
        Ok(Self {
            ports: ports.collect::<Result<_>>()?,
            switch_host: is_on_switch.then(|| SwitchHost::new(&hardware.simulator, devices, size)).transpose()?,
            hardware,
            size,
            timing: Some(options.timing),
            routines: Some(options.routines.clone()),
            started: vec![0; devices],
            words_from_host: 0,
            host_lag: 0,
            quiet_cycles: (slowness * QUIET_CYCLES).max(QUIET_REFRESHES * refresh_cycles),
            patience: slowness * PATIENCE,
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
        &self.hardware.simulator
    }

    /// Clock cycles so far.
    pub fn cycle(&self) -> u64 {
        self.hardware.simulator.cycle()
    }

    /// How the host reaches the devices.
    pub fn host_path(&self) -> HostPath {
        if self.switch_host.is_some() { HostPath::Switch } else { HostPath::Streams }
    }

    /// The last cycles of the latest [`System::run`], in which its work was over and news of that was on its way to the host.
    pub fn host_lag(&self) -> u64 {
        self.host_lag
    }

    /// For a system that stands for part of one with so many devices. A host on the switch then sends each device its
    /// instructions no faster than if all of those wanted theirs at once.
    pub fn share_host_among(&mut self, devices: usize) {
        let (is_part, lanes) = (devices > self.devices(), self.size.link_lanes());
        self.switch_host.iter_mut().filter(|_| is_part).for_each(|host| host.share_among(devices, lanes));
    }

    /// The words for `WR_HOST` that have left the hosts so far.
    pub fn words_from_host(&self) -> u64 {
        self.words_from_host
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
        self.hardware.memory_port(device * self.size.channels() + channel)
    }

    /// The port that is high in each cycle in which one of a device's instructions starts.
    pub fn started_port(&self, device: usize) -> Port {
        self.ports[device].started.clone()
    }

    /// Why a device has stopped, if it has.
    pub fn status(&mut self, device: usize) -> Status {
        self.hardware.simulator.io().get(&self.ports[device].status)
    }

    /// Does the loading that `programs` still need: the timing registers and, if one has a `RISCV`, every
    /// device's routines. [`System::run`] does so itself; this keeps those cycles out of a count.
    pub fn prepare(
        &mut self,
        programs: &[impl AsRef<[Instruction]>],
        observer: Option<&mut dyn Observer>,
    ) -> Result<()> {
        self.load_for(&programs.iter().map(AsRef::as_ref).collect::<Vec<_>>(), observer)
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
        observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<Vec<u64>>> {
        let devices = self.devices();
        ensure!(
            programs.len() == devices && hosts.len() == devices,
            "{devices} devices need a program and a host each, not {} programs and {} hosts",
            programs.len(),
            hosts.len()
        );
        let mut progress = Vec::from_iter(programs.iter().map(|program| Progress::of(program.as_ref())));
        let work = programs.iter().zip(hosts).zip(&mut progress).enumerate();
        let work = work.map(|(device, ((program, host), progress))| Assignment {
            device,
            program: program.as_ref(),
            host,
            progress,
        });
        self.run_sessions(work.collect(), Until::AllEnd, observer)?;
        self.host_lag =
            progress.iter().filter_map(|progress| progress.ended_at).max().map_or(0, |end| self.cycle() - end);
        Ok(progress.into_iter().map(|progress| progress.starts).collect())
    }

    /// Goes on with each device's job, if it has one, until one of them has ended as a program does in [`System::run`].
    /// Returns the devices whose jobs have, each with the cycles at which its instructions started.
    ///
    /// Take those jobs out, and leave the others for the next call. A device that is free can be given a new one.
    pub fn run_until_one_ends(
        &mut self,
        jobs: &mut [Option<Job>],
        observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<(usize, Vec<u64>)>> {
        ensure!(jobs.len() == self.devices(), "{} devices cannot have {} jobs", self.devices(), jobs.len());
        let work = jobs.iter_mut().enumerate().filter_map(|(device, job)| Some(job.as_mut()?.assign(device)));
        self.run_sessions(work.collect(), Until::OneEnds, observer)?;
        let ended = |(device, job): (usize, &Option<Job>)| Some((device, job.as_ref()?.starts_if_ended()?.to_vec()));
        Ok(jobs.iter().enumerate().filter_map(ended).collect())
    }

    /// Has no type parameters, so that the threads' loop is compiled once.
    fn run_sessions(
        &mut self,
        work: Vec<Assignment<'_>>,
        until: Until,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<()> {
        self.load_for(&Vec::from_iter(work.iter().map(|work| work.program)), reborrow(&mut observer))?;
        self.hardware.stopped = true;
        let cycle = self.cycle();
        let mut sessions = Sessions::new(work, (&self.ports, self.switch_host.as_mut()), until, cycle, self.patience);
        let taken = sessions.words_from_host();
        self.hardware.run(|io| sessions.step(io), observer)?;
        self.words_from_host += sessions.words_from_host() - taken;
        sessions.finish(&self.hardware.simulator.io(), &mut self.started)?;
        self.hardware.stopped = false;
        Ok(())
    }

    /// Lets posted work go on for one cycle.
    pub fn wait(&mut self, observer: Option<&mut dyn Observer>) -> Result<()> {
        if let Some(host) = self.switch_host.as_mut().filter(|_| self.timing.is_none()) {
            host.step(&mut self.hardware.simulator.io());
        }
        self.hardware.tick(observer)
    }

    /// Lets the work posted within each device go on until it has surely ended, and returns the cycle at
    /// which it did. Words that no `RECV_CXL` has asked for may still be on their way.
    pub fn settle(&mut self, mut observer: Option<&mut dyn Observer>) -> Result<u64> {
        self.hardware.check_running()?;
        let (commands, mut end) = (CommandPorts::of(&self.hardware.simulator), self.cycle());
        while self.cycle() < end + self.quiet_cycles {
            let io = self.hardware.simulator.io();
            let is_working = self.ports.iter().any(|ports| io.is_high(&ports.posted))
                || commands.issued(&io).any(|(_, op)| Command::REQUESTED.contains(&op.command));
            self.wait(reborrow(&mut observer))?;
            end = if is_working { self.cycle() } else { end };
        }
        self.hardware.check_dram()?;
        Ok(end)
    }

    fn load_for(&mut self, programs: &[&[Instruction]], mut observer: Option<&mut dyn Observer>) -> Result<()> {
        self.hardware.check_running()?;
        if let Some(timing) = self.timing.take() {
            self.power_on(timing, reborrow(&mut observer))?;
        }
        let mut instructions = programs.iter().copied().flatten();
        let calls = |_: &mut Routines| instructions.any(|instruction| instruction.opcode == Opcode::Riscv);
        let Some(routines) = self.routines.take_if(calls) else { return Ok(()) };
        if let Some(host) = &mut self.switch_host {
            host.load_code(&routines);
            return self.await_responses(observer);
        }
        let port = self.hardware.simulator.port("code")?;
        for (address, data) in routines.words() {
            self.hardware.simulator.io().set(&port, CodeWrite::new(address, data));
            self.hardware.tick(reborrow(&mut observer))?;
        }
        self.hardware.simulator.io().set(&port, CodeWrite::default());
        Ok(())
    }

    fn power_on(&mut self, timing: Timing, mut observer: Option<&mut dyn Observer>) -> Result<()> {
        let (reset, setting) = (self.hardware.simulator.port("reset")?, self.hardware.simulator.port("setting")?);
        self.hardware.simulator.io().set(&reset, true);
        for value in timing.settings().into_iter().chain([Default::default()]) {
            self.hardware.tick(reborrow(&mut observer))?;
            self.hardware.simulator.io().set(&reset, false);
            self.hardware.simulator.io().set(&setting, value);
        }
        Ok(())
    }
}
