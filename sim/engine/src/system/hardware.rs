//! The circuits with their DRAM, dealt out to threads.

use std::ops::ControlFlow;

use anyhow::{Result, bail, ensure};
use nearbank_netlist::{Design, Io, Model, Simulator};

use crate::{AxiBehaviour, KERNELS, MachineOptions, MemoryPort, Observer, reborrow};

/// The channels that one thread simulates.
#[derive(Default)]
struct Shard(Vec<MemoryPort>);

impl Model for Shard {
    fn step(&mut self, io: &mut Io<'_>) {
        self.0.iter_mut().for_each(|port| port.step(io));
    }
}

/// The blocks at a device's centre that its words pass through, by the start of their names.
const DATA_PATH: &[&str] =
    &["shared_buffer", "write_ports_", "slices_", "narrow_slices_", "cores_", "two_wide_cores_", "core_replies_"];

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

/// A simulator, and the memory port of each channel in it. Channels are numbered on through the devices.
pub(super) struct Hardware {
    pub simulator: Simulator,
    shards: Vec<Shard>,
    /// An error has left the devices in mid-program, or in the middle of a cycle.
    pub stopped: bool,
}

impl Hardware {
    pub fn new(design: &Design, devices: usize, options: &MachineOptions) -> Result<Self> {
        let channels = devices * options.size.channels();
        let threads = options.threads.clamp(1, channels);
        let shard_of_channel = |channel| shard_of_channel(channel, threads);
        let shard_of = |path: &str| channel_of_block(path, options.size.channels()).map_or(0, shard_of_channel);
        let kernels = [&KERNELS[..], &options.kernels].concat();
        let simulator = Simulator::sharded(design, &kernels, &options.simulator, shard_of)?;

        let mut shards: Vec<Shard> = (0..threads).map(|_| Shard::default()).collect();
        for channel in 0..channels {
            shards[shard_of_channel(channel)].0.push(match options.size.is_on_axi() {
                true => MemoryPort::on_axi(&simulator, "memory_0", AxiBehaviour::at(options.timing.mhz()))?,
                false => MemoryPort::of_device(&simulator, channel)?,
            });
        }
        Ok(Self { simulator, shards, stopped: false })
    }

    pub fn memory_port(&mut self, channel: usize) -> &mut MemoryPort {
        let threads = self.shards.len();
        &mut self.shards[shard_of_channel(channel, threads)].0[channel / threads]
    }

    /// Applies one clock edge, on the calling thread.
    pub fn tick(&mut self, observer: Option<&mut dyn Observer>) -> Result<()> {
        self.shards.iter_mut().for_each(|shard| shard.step(&mut self.simulator.io()));
        if let Some(observer) = observer {
            observer.observe(&mut self.simulator).inspect_err(|_| self.stopped = true)?;
        }
        self.simulator.tick();
        Ok(())
    }

    /// Applies clock edges until `host` breaks. With an observer, that takes one thread.
    pub fn run(
        &mut self,
        mut host: impl FnMut(&mut Io<'_>) -> ControlFlow<()>,
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<()> {
        if observer.is_some() {
            while host(&mut self.simulator.io()).is_continue() {
                self.tick(reborrow(&mut observer))?;
            }
        } else {
            self.simulator.run(&mut self.shards, host);
        }
        self.check_dram()
    }

    pub fn check_running(&self) -> Result<()> {
        ensure!(!self.stopped, "a device stopped in an earlier run; build a new simulation");
        Ok(())
    }

    pub fn check_dram(&self) -> Result<()> {
        match self.shards.iter().flat_map(|shard| &shard.0).find_map(MemoryPort::fault) {
            Some(fault) => bail!("the circuit broke the DRAM's protocol: {fault}"),
            None => Ok(()),
        }
    }
}
