//! The files that record a run of devices: its waveform and its DRAM commands.

use std::fs::File;
use std::io::BufWriter;

use anyhow::Result;
use nearbank_engine::{CommandLog, HostPath, MachineOptions, Observer};
use nearbank_netlist::Simulator;
use nearbank_wave::{Tap, View};

use super::{Draft, Wave};
use crate::options::DeviceRun;

pub struct Recorders {
    wave: Option<Wave>,
    tap: Tap,
    commands: Option<Draft>,
    log: Option<CommandLog<BufWriter<File>>>,
}

impl Recorders {
    /// Claims the files that `run` asks for.
    pub fn new<const RATED: bool>(run: &DeviceRun<RATED>, devices: usize) -> Result<Self> {
        let view =
            if devices == 1 && run.options()?.host != Some(HostPath::Switch) { View::DEVICE } else { View::CLUSTER };
        let wave = run.simulation.wave.start(view, run.options()?.timing.mhz())?;
        let commands = run.commands.as_deref().map(Draft::create).transpose()?;
        Ok(Self { wave, tap: Tap::default(), commands, log: None })
    }

    /// The options of a simulation that keeps the registers to be dumped.
    pub fn probing(&self, options: &MachineOptions) -> MachineOptions {
        let mut options = options.clone();
        self.wave.iter().for_each(|wave| wave.tap.probe(&mut options.simulator));
        options
    }

    pub fn attach(&mut self, simulator: &Simulator) -> Result<()> {
        if let Some(wave) = &self.wave {
            self.tap = wave.tap.attach(simulator)?;
        }
        if let Some(draft) = &self.commands {
            self.log = Some(draft.explain(CommandLog::new(draft.writer()?, simulator))?);
        }
        Ok(())
    }

    /// `None` when there is nothing more to record, which lets the run use all its threads.
    pub fn observer(&mut self) -> Option<&mut dyn Observer> {
        (self.log.is_some() || self.tap.is_open()).then_some(self)
    }

    pub fn finish(self) -> Result<()> {
        self.wave.map_or(Ok(()), Wave::finish)?;
        let Some((draft, mut log)) = self.commands.zip(self.log) else { return Ok(()) };
        draft.explain(log.flush())?;
        draft.finish()
    }
}

impl Observer for Recorders {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.tap.observe(simulator)?;
        self.commands.iter().try_for_each(|draft| draft.explain(self.log.observe(simulator)))
    }

    fn set_focus(&mut self, in_focus: bool) {
        self.tap.set_focus(in_focus);
    }
}
