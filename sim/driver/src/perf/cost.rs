//! What one run on the circuits cost.

use std::collections::BTreeMap;

use anyhow::Result;
use nearbank_circuits::isa::{Channels, Form, Opcode, Unit};
use nearbank_circuits::pim::{Command, Timing};
use nearbank_engine::{Activity, HostPath, Observer, ScriptedHost, System, reborrow};
use nearbank_spec::Cycles;

use super::cause::{Cause, causes};
use crate::Operator;
use crate::operators::Phase;
use crate::operators::program::{DeviceProgram, Label};
use crate::run::readout::Readout;
use crate::run::usage::spans;

/// What all devices do for one token. Counts are fractions, since tokens share work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    /// Instructions.
    pub instructions: f64,
    /// Words that crossed the fabric, a host's among them.
    pub received_words: f64,
    /// By the opcode's and the command's codes.
    words: BTreeMap<usize, f64>,
    channel_words: BTreeMap<usize, f64>,
    commands: BTreeMap<usize, f64>,
}

impl Work {
    /// The sum of the `count`s of such instructions.
    pub fn words(&self, opcode: Opcode) -> f64 {
        self.words.get(&(opcode as usize)).copied().unwrap_or(0.0)
    }

    /// The same, each times the channels in its mask.
    pub fn channel_words(&self, opcode: Opcode) -> f64 {
        self.channel_words.get(&(opcode as usize)).copied().unwrap_or(0.0)
    }

    /// Such DRAM commands, over all channels.
    pub fn issued(&self, command: Command) -> f64 {
        self.commands.get(&(command as usize)).copied().unwrap_or(0.0)
    }

    pub(super) fn of(programs: &[DeviceProgram], system: &mut System) -> Self {
        let mut work = Self::default();
        for instruction in programs.iter().flat_map(|program| &program.instructions) {
            let (code, words) = (instruction.opcode as usize, instruction.count() as f64);
            work.instructions += 1.0;
            *work.words.entry(code).or_default() += words;
            if let Unit::Channels(_) = Form::of(instruction.opcode).unit {
                let channels = Channels(instruction.channels.to_u32()).members().count();
                *work.channel_words.entry(code).or_default() += words * channels as f64;
            }
        }
        work.received_words = work.words(Opcode::RecvCxl);
        if system.host_path() == HostPath::Switch {
            work.received_words += work.instructions / 2.0 + work.words(Opcode::RdHost);
        }
        for (device, channel) in all_channels(system) {
            for &command in Command::ALL {
                *work.commands.entry(command as usize).or_default() +=
                    system.activity(device, channel).issued(command) as f64;
            }
        }
        work
    }

    pub(super) fn add(&mut self, more: &Self, times: f64) {
        self.instructions += times * more.instructions;
        self.received_words += times * more.received_words;
        add_scaled(&mut self.words, &more.words, times);
        add_scaled(&mut self.channel_words, &more.channel_words, times);
        add_scaled(&mut self.commands, &more.commands, times);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cost {
    pub cycles: BTreeMap<(Option<Phase>, Operator), f64>,
    pub causes: BTreeMap<Cause, f64>,
    pub work: Work,
}

/// The cycles that a host on the switch adds to a run, however long that is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HostDelay {
    /// Until the first instruction starts.
    pub before: u64,
    /// Until the host knows of the end.
    pub after: u64,
}

/// A run on the circuits.
pub(super) struct Measurement {
    pub cost: Cost,
    /// The cycles from its beginning to the start of each instruction of each device.
    pub starts: Vec<Vec<u64>>,
    /// Neither of those has this, which a stage pays once however many parts it has.
    pub host_delay: HostDelay,
    pub logits: Vec<f32>,
}

fn add_scaled<K: Ord + Copy>(sums: &mut BTreeMap<K, f64>, terms: &BTreeMap<K, f64>, factor: f64) {
    terms.iter().for_each(|(&key, term)| *sums.entry(key).or_default() += factor * term);
}

fn all_channels(system: &System) -> impl Iterator<Item = (usize, usize)> + use<> {
    let channels = system.size().channels();
    (0..system.devices()).flat_map(move |device| (0..channels).map(move |channel| (device, channel)))
}

impl Measurement {
    /// Runs a program on each device.
    pub fn of(
        system: &mut System,
        timing: Timing,
        programs: &[DeviceProgram],
        mut observer: Option<&mut dyn Observer>,
    ) -> Result<Self> {
        system.prepare(programs, reborrow(&mut observer))?;
        all_channels(system).for_each(|(device, channel)| *system.activity(device, channel) = Activity::default());
        *system.activity(0, 0) = Activity::with_timeline();
        let (began, size, mut hosts) = (system.cycle(), system.size(), vec![ScriptedHost::default(); programs.len()]);
        let starts = system.run(programs, &mut hosts, observer)?;
        let first_start = starts.iter().filter_map(|starts| starts.first()).min();
        let before = first_start.filter(|_| system.host_path() == HostPath::Switch).map_or(0, |first| first - began);
        let host_delay = HostDelay { before, after: system.host_lag() };
        let (since, until) = (began + before, system.cycle() - host_delay.after);

        let opcodes = programs[0].instructions.iter().map(|instruction| instruction.opcode);
        let instructions = starts[0].iter().map(|start| Cycles(start - since)).zip(opcodes);
        let timeline = system.activity(0, 0).timeline();
        let timeline = &timeline[before as usize..timeline.len() - host_delay.after as usize];
        let causes = causes(timeline, instructions, timing, size);
        let mut cost = Cost { causes, work: Work::of(programs, system), ..Cost::default() };
        for (label, cycles) in spans(programs, &starts, since..until) {
            *cost.cycles.entry((label.phase, label.operator)).or_default() += cycles as f64;
        }
        let reads = programs.iter().zip(&hosts).flat_map(|(program, host)| Readout::of(program, &host.received));
        Ok(Self {
            cost,
            host_delay,
            starts: starts.iter().map(|starts| starts.iter().map(|start| start - since).collect()).collect(),
            logits: reads.flat_map(|(_, words)| words.logits()).collect(),
        })
    }
}

impl Cost {
    /// Cycles in which the channels wait for the fabric.
    pub fn on_the_fabric(cycles: f64) -> Self {
        Self {
            cycles: [((None, Operator::Transfer), cycles)].into(),
            causes: [(Cause::Fabric, cycles)].into(),
            work: Work::default(),
        }
    }

    /// Cycles in which the devices wait for the host, after an instruction with this label.
    pub fn for_the_host(label: Label, cycles: u64) -> Self {
        Self { cycles: [((label.phase, label.operator), cycles as f64)].into(), ..Self::on_the_fabric(cycles as f64) }
    }

    pub fn total(&self) -> f64 {
        self.cycles.values().sum()
    }

    pub fn operators(&self) -> BTreeMap<Operator, f64> {
        let mut sums = BTreeMap::new();
        self.cycles.iter().for_each(|(&(_, operator), cycles)| *sums.entry(operator).or_default() += cycles);
        sums
    }

    /// With a run whose time is spent `waits` times, and whose work is done `works` times.
    pub fn plus(mut self, run: &Self, waits: f64, works: f64) -> Self {
        add_scaled(&mut self.cycles, &run.cycles, waits);
        add_scaled(&mut self.causes, &run.causes, waits);
        self.work.add(&run.work, works);
        self
    }

    pub fn times(&self, factor: f64) -> Self {
        Self::default().plus(self, factor, factor)
    }
}
