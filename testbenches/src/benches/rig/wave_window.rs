//! A VCD of a simulation's opening cycles.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nearbank_engine::Observer;
use nearbank_netlist::{Simulator, Waveform};

use crate::benches::BenchOptions;

/// The window closes at whichever of these comes first.
const MAX_CYCLES: u64 = 2000;
const MAX_BYTES: u64 = 4 << 20;
/// Levels of the hierarchy whose registers are shown.
const PROBE_DEPTH: usize = 3;
/// Elements shown of an array of ports.
const PORTS_SHOWN: usize = 4;

/// Of an array of blocks or registers, only the first is shown.
fn is_shown(path: &str) -> bool {
    let shown = if path.contains('.') { 1 } else { PORTS_SHOWN };
    path.split('.').filter_map(|name| name.rsplit_once('_')?.1.parse::<usize>().ok()).all(|index| index < shown)
}

/// An [`Observer`] that writes ports and registers until its window closes.
pub(crate) struct WaveWindow {
    path: PathBuf,
    /// A second handle on the file, to measure it.
    file: File,
    waveform: Option<Waveform<BufWriter<File>>>,
}

impl WaveWindow {
    /// What the simulator's option of this name must be for registers to show.
    pub fn probe_depth(options: &BenchOptions) -> usize {
        if options.wave.is_some() { PROBE_DEPTH } else { 0 }
    }

    /// `None` if the options ask for no wave.
    pub fn open(simulator: &Simulator, top: &str, options: &BenchOptions) -> Result<Option<Self>> {
        let open = |path: &PathBuf| {
            let create = || -> std::io::Result<_> {
                let file = File::create(path)?;
                let (out, period_ps) = (BufWriter::new(file.try_clone()?), (1e6 / options.mhz).round() as u64);
                let waveform = Waveform::new(out, simulator, &top.replace('-', "_"), period_ps, is_shown)?;
                Ok(Self { path: path.clone(), file, waveform: Some(waveform) })
            };
            create().with_context(|| format!("cannot write {}", path.display()))
        };
        options.wave.as_ref().map(open).transpose()
    }

    /// Flushes every cycle, so that the file is whole however the run ends.
    fn sample(&mut self, simulator: &mut Simulator) -> std::io::Result<()> {
        if let Some(waveform) = &mut self.waveform {
            waveform.sample(simulator)?;
            waveform.flush()?;
            if simulator.cycle() + 1 >= MAX_CYCLES || self.file.metadata()?.len() >= MAX_BYTES {
                self.waveform = None;
            }
        }
        Ok(())
    }
}

impl Observer for WaveWindow {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.sample(simulator).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
