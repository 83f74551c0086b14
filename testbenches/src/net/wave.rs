//! A VCD of a torus's opening cycles.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nearbank_circuits::torus::TorusConfig;
use nearbank_engine::Observer;
use nearbank_netlist::{Options, Simulator, Waveform};

use super::nodes::Nodes;

const MAX_CYCLES: u64 = 2000;
/// The routers whose local ports and status are shown.
const ROUTERS_SHOWN: usize = 16;
/// The largest torus whose registers are listed, to show the first router's.
const MAX_PROBED_ROUTERS: usize = 512;
/// Deep enough for the credit counters.
const PROBE_DEPTH: usize = 5;

fn is_shown(path: &str) -> bool {
    let is_control = |inner: &str| inner.starts_with("allocator.outputs_") && !inner.contains(".ahead_");
    match path.split_once('.') {
        Some((block, inner)) => block == "routers_0" && (is_control(inner) || inner.starts_with("columns_")),
        None => path.rsplit_once('_').and_then(|(_, index)| index.parse().ok()).unwrap_or(0) < ROUTERS_SHOWN,
    }
}

pub(crate) struct Wave {
    path: PathBuf,
    waveform: Waveform<BufWriter<File>>,
}

impl Wave {
    /// A torus that writes a waveform, if it is given a path.
    pub fn nodes(torus: &TorusConfig, mut options: Options, path: Option<&Path>, mhz: f64) -> Result<Nodes> {
        let Some(path) = path else { return Nodes::new(torus, &options) };
        let file = File::create(path).with_context(|| cannot_write(path))?;
        options.probe_depth = if torus.routers() <= MAX_PROBED_ROUTERS { PROBE_DEPTH } else { 0 };
        let mut nodes = Nodes::new(torus, &options)?;
        let period_ps = (1e6 / mhz).round() as u64;
        let waveform = Waveform::new(BufWriter::new(file), nodes.network.simulator(), "torus", period_ps, is_shown);
        nodes.wave = Some(Self { path: path.into(), waveform: waveform.with_context(|| cannot_write(path))? });
        Ok(nodes)
    }

    pub fn finish(mut self) -> Result<()> {
        self.waveform.flush().with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Observer for Wave {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        if simulator.cycle() < MAX_CYCLES {
            self.waveform.sample(simulator).with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }
}
