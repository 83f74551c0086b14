//! The options that say what is simulated, and how.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use nearbank_circuits::pim::Timing;
use nearbank_engine::{HostPath, MachineOptions};
use nearbank_netlist::Simd;
use nearbank_spec::{Hardware, MemoryKind};

use super::{Dram, HardwareFlags, Threads, WaveFlags, choose};

/// The clock of the figures in CENT's paper.
const CENT_MHZ: f64 = 1000.0;

#[derive(Args)]
pub struct Simulation {
    /// Clock frequency, from 100 to 1000, or from 10 with --memory axi; DRAM times become cycles of it [default: 250,
    /// or 75 with --memory axi]
    #[arg(long, value_name = "MHZ", value_parser = megahertz)]
    mhz: Option<f64>,
    /// Seed for everything random
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    pub wave: WaveFlags,
}

impl Simulation {
    pub fn threads(&self) -> usize {
        self.threads.count()
    }

    pub fn timing(&self, hardware: &Hardware) -> Result<Timing> {
        timing(hardware.memory(), self.mhz.unwrap_or(hardware.mhz()))
    }
}

/// The clock at which a model is timed unless a user names another: CENT's, or a board's own.
pub fn rated_mhz(hardware: &Hardware) -> f64 {
    if hardware.size().is_on_axi() { hardware.mhz() } else { CENT_MHZ }
}

pub fn megahertz(text: &str) -> Result<f64> {
    Ok(text.trim().parse()?)
}

pub fn timing(memory: MemoryKind, mhz: f64) -> Result<Timing> {
    let (low, high) = Timing::clocks(memory).into_inner();
    Timing::new(memory, mhz)
        .with_context(|| format!("--mhz is {mhz}; the controller serves clocks from {low} to {high} MHz"))
}

#[derive(Args)]
pub struct Vectors {
    /// The compiled simulator's instruction set: portable, avx2 or avx512; all give the same results
    #[arg(long, default_value_t = Simd::best(), value_parser = simd)]
    pub simd: Simd,
}

fn simd(text: &str) -> Result<Simd> {
    let names: Vec<_> = Simd::available().iter().map(Simd::to_string).collect();
    let known = Simd::available().into_iter().find(|simd| simd.to_string().eq_ignore_ascii_case(text.trim()));
    known.with_context(|| format!("this processor runs {}", names.join(", ")))
}

fn host_path(text: &str) -> Result<HostPath> {
    choose(text, "path", [("switch", HostPath::Switch), ("streams", HostPath::Streams)])
}

/// The options of the commands that run a whole device. If `RATED`, the clock defaults to [`rated_mhz`].
#[derive(Args)]
pub struct DeviceRun<const RATED: bool = false> {
    #[command(flatten)]
    pub hardware: HardwareFlags,
    #[command(flatten)]
    pub simulation: Simulation,
    #[command(flatten)]
    dram: Dram,
    /// How the host reaches the devices: switch, or their own streams [default: switch, if it joins several]
    #[arg(long, value_name = "PATH", value_parser = host_path)]
    host: Option<HostPath>,
    /// Write every DRAM command here, as CSV
    #[arg(long, value_name = "FILE")]
    pub commands: Option<PathBuf>,
    #[command(flatten)]
    vectors: Vectors,
}

impl<const RATED: bool> DeviceRun<RATED> {
    pub fn options(&self) -> Result<MachineOptions> {
        let hardware = self.hardware.resolve()?;
        let mhz = self.simulation.mhz.unwrap_or(if RATED { rated_mhz(&hardware) } else { hardware.mhz() });
        let mut options = MachineOptions::of(&hardware, timing(hardware.memory(), mhz)?);
        options.timing = self.dram.apply(options.timing)?;
        options.threads = self.simulation.threads.in_lock_step();
        options.host = self.host;
        options.simulator.simd = self.vectors.simd;
        Ok(options)
    }
}
