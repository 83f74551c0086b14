//! The files that record a device's run: its waveform and its DRAM commands.

use std::fs::File;
use std::io::BufWriter;

use anyhow::Result;
use nearbank_engine::{CommandLog, Observer};
use nearbank_netlist::{Simulator, Waveform};

use crate::draft::Draft;
use crate::report::progress;
use crate::settings::DeviceRun;

/// A dump stops after this many cycles, which is about one token of a 135M model.
const MAX_WAVE_CYCLES: u64 = 100_000;
/// Levels of registers to ask the simulator for: those of the dispatcher's and write-back's parts.
pub const PROBE_DEPTH: usize = 4;

/// The host's ports, every channel's DRAM commands, and the registers of the central control.
pub fn is_shown(path: &str) -> bool {
    let shown = [
        "reset",
        "instructions_",
        "started",
        "calling",
        "status",
        "from_host_",
        "to_host_",
        "command_",
        "dispatcher.sequencer.",
    ];
    let path = path.strip_prefix("devices_").and_then(|rest| rest.split_once('.')).map_or(path, |(_, own)| own);
    shown.iter().any(|prefix| path.starts_with(prefix))
}

pub struct Recorders {
    wave: Option<(Draft, Waveform<BufWriter<File>>)>,
    commands: Option<(Draft, CommandLog<BufWriter<File>>)>,
}

impl Recorders {
    /// Opens the files that `run` asks for.
    pub fn start(run: &DeviceRun, simulator: &Simulator) -> Result<Self> {
        let period_ps = (1e6 / run.simulation.timing.mhz()).round() as u64;
        let mut recorders = Self { wave: None, commands: None };
        if let Some(path) = &run.simulation.wave {
            let draft = Draft::create(path)?;
            let waveform = draft.explain(Waveform::new(draft.writer()?, simulator, "device", period_ps, is_shown))?;
            recorders.wave = Some((draft, waveform));
        }
        if let Some(path) = &run.commands {
            let draft = Draft::create(path)?;
            let log = draft.explain(CommandLog::new(draft.writer()?, simulator))?;
            recorders.commands = Some((draft, log));
        }
        Ok(recorders)
    }

    /// `None` when there is nothing more to record, which lets the run use all its threads.
    pub fn observer(&mut self, simulator: &Simulator) -> Option<&mut dyn Observer> {
        (self.commands.is_some() || self.wave.is_some() && simulator.cycle() < MAX_WAVE_CYCLES).then_some(self)
    }

    pub fn finish(self, simulator: &Simulator) -> Result<()> {
        if let Some((draft, mut waveform)) = self.wave {
            draft.explain(waveform.flush())?;
            draft.finish()?;
            if simulator.cycle() > MAX_WAVE_CYCLES {
                progress(format_args!("The waveform holds only the first {MAX_WAVE_CYCLES} cycles."));
            }
        }
        if let Some((draft, mut log)) = self.commands {
            draft.explain(log.flush())?;
            draft.finish()?;
        }
        Ok(())
    }
}

impl Observer for Recorders {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        if let Some((draft, waveform)) = &mut self.wave
            && simulator.cycle() < MAX_WAVE_CYCLES
        {
            draft.explain(waveform.sample(simulator))?;
        }
        self.commands.iter_mut().try_for_each(|(draft, log)| draft.explain(log.observe(simulator)))
    }
}
