//! The waveform of a whole device.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nearbank_engine::{Machine, Observer};
use nearbank_netlist::{Simulator, Waveform};
use tempfile::NamedTempFile;

/// A dump stops after this many cycles, which is about one token of a 135M model.
pub const MAX_CYCLES: u64 = 100_000;
/// Levels of registers to ask the simulator for: those of the dispatcher's and write-back's parts.
pub const PROBE_DEPTH: usize = 4;

/// The host's ports, every channel's DRAM commands, and the registers of the central control.
fn is_shown(path: &str) -> bool {
    let shown = ["reset", "instructions_", "started", "from_host_", "to_host_", "command_", "dispatcher.sequencer."];
    shown.iter().any(|prefix| path.starts_with(prefix))
}

/// Writes beside its path, and takes that name only when it is complete.
pub struct WaveFile {
    path: PathBuf,
    draft: NamedTempFile,
}

pub struct DeviceWave {
    file: WaveFile,
    waveform: Waveform<BufWriter<std::fs::File>>,
}

impl WaveFile {
    /// Fails at once if the place cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        anyhow::ensure!(!path.is_dir(), "{} is a folder; give --wave a file name", path.display());
        let draft = tempfile::Builder::new()
            .prefix(".wave")
            .make_in(path.parent().unwrap_or(path), |draft| std::fs::File::create_new(draft));
        Ok(Self { path: path.into(), draft: draft.with_context(|| format!("cannot write {}", path.display()))? })
    }

    pub fn start(self, machine: &Machine, mhz: f64) -> Result<DeviceWave> {
        let out = BufWriter::new(self.draft.reopen()?);
        let waveform = Waveform::new(out, machine.simulator(), "device", (1e6 / mhz).round() as u64, is_shown)?;
        Ok(DeviceWave { file: self, waveform })
    }
}

impl DeviceWave {
    /// `None` once the dump is full, which lets the run go back to all its threads.
    pub fn observer(&mut self, machine: &Machine) -> Option<&mut dyn Observer> {
        (machine.cycle() < MAX_CYCLES).then_some(self)
    }

    pub fn finish(mut self) -> Result<()> {
        self.waveform.flush()?;
        self.file
            .draft
            .persist(&self.file.path)
            .with_context(|| format!("cannot write {}", self.file.path.display()))?;
        Ok(())
    }
}

impl Observer for DeviceWave {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        if simulator.cycle() < MAX_CYCLES {
            self.waveform.sample(simulator).with_context(|| format!("cannot write {}", self.file.path.display()))?;
        }
        Ok(())
    }
}
