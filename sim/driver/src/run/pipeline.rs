//! Keeps the groups of devices busy. Each starts when its input is there and it has given its last output away, so
//! none waits for a group that it has no business with.

use std::ops::Range;

use anyhow::Result;
use nearbank_circuits::isa::Instruction;
use nearbank_engine::{Job, Observer, Routines, reborrow};

use super::focus::Focused;
use super::readout::Readout;
use super::usage::Meter;
use crate::operators::program::{DeviceProgram, Microbatch};
use crate::transformer::Mapping;
use crate::{Devices, Focus, LayerOutput, Operator};

/// A microbatch in the pipeline.
pub(crate) struct InFlight {
    pub microbatch: Microbatch,
    /// Each token's so far, with the padding of the last word.
    pub logits: Vec<Vec<f32>>,
}

/// The programs that a group's devices are running.
struct Run {
    /// The stages run their microbatches. In any other run the master only sends an output on.
    is_step: bool,
    /// `None` until the devices are prepared for it.
    since: Option<u64>,
    programs: Vec<DeviceProgram>,
    /// For each that has ended, the cycles at which its instructions started, and its job.
    ended: Vec<Option<(Vec<u64>, Job)>>,
}

struct Group {
    stages: Range<usize>,
    first_device: usize,
    /// What each stage runs in this step or, between steps, takes in the next.
    held: Vec<Option<InFlight>>,
    /// What waits for the next group.
    output: Option<InFlight>,
    run: Option<Run>,
    /// Which leg of the step that is.
    leg: usize,
}

impl Group {
    fn is_free(&self) -> bool {
        self.run.is_none() && self.output.is_none()
    }

    fn is_in_step(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.is_step)
    }

    fn decodes(&self) -> bool {
        self.is_in_step() && self.held.iter().flatten().any(|held| held.microbatch.wants_logits)
    }

    /// What its last stage is working on.
    fn about_to_give(&self) -> Option<&Microbatch> {
        Some(&self.held.last()?.as_ref().filter(|_| self.is_in_step())?.microbatch)
    }
}

pub(super) struct Pipeline {
    groups: Vec<Group>,
    /// By device.
    jobs: Vec<Option<Job>>,
    pub meter: Meter,
    /// Those in which some group worked on tokens that give logits.
    pub decode_cycles: u64,
    pub layer_outputs: Vec<LayerOutput>,
}

impl Pipeline {
    pub fn new(mapping: &Mapping) -> Self {
        let group = |stages: Range<usize>| Group {
            first_device: mapping.placement(stages.start, 0).partition.group.master,
            held: stages.clone().map(|_| None).collect(),
            stages,
            output: None,
            run: None,
            leg: 0,
        };
        let jobs = (0..mapping.plan.devices).map(|_| None).collect();
        Self {
            groups: mapping.groups().map(group).collect(),
            jobs,
            meter: Meter::default(),
            decode_cycles: 0,
            layer_outputs: vec![],
        }
    }

    /// Whether the first stage can take a microbatch.
    pub fn has_room(&self) -> bool {
        self.groups[0].is_free()
    }

    /// Whether some group is at work.
    pub fn is_busy(&self) -> bool {
        self.groups.iter().any(|group| group.run.is_some())
    }

    /// Starts all that can start, and runs until a group has ended something. Returns what has left the pipeline.
    pub fn advance(
        &mut self,
        system: &mut impl Devices,
        mapping: &Mapping,
        entering: Option<Microbatch>,
        (focus, mut observer): (&Focus, Option<&mut dyn Observer>),
    ) -> Result<Vec<InFlight>> {
        if let Some(microbatch) = entering {
            assert!(self.has_room(), "the first stage is busy");
            self.groups[0].held[0] = Some(InFlight { logits: vec![vec![]; microbatch.tokens.len()], microbatch });
        }
        self.start(mapping);
        observer.iter_mut().for_each(|observer| observer.set_focus(*focus == Focus::default()));
        // The routines cannot be loaded while a job is under way, and the first job need not call one.
        let call = Instruction::riscv(1, Routines::RECIPROCAL, 0, 0, 0);
        system.prepare(&[&[call]], reborrow(&mut observer))?;
        let since = system.cycle();
        for run in self.groups.iter_mut().filter_map(|group| group.run.as_mut()) {
            run.since.get_or_insert(since);
        }

        let (decodes, mut left) = (self.groups.iter().any(Group::decodes), vec![]);
        while self.is_busy() {
            let mut focused = reborrow(&mut observer).map(|observer| self.focused(system, focus, observer));
            for (device, starts) in
                system.run_until_one_ends(&mut self.jobs, focused.as_mut().map(|focused| focused as _))?
            {
                let group = &mut self.groups[device / mapping.plan.width];
                let (run, job) = (group.run.as_mut(), self.jobs[device].take());
                run.expect("a job is part of a run").ended[device - group.first_device] = job.map(|job| (starts, job));
            }
            let has_ended = |group: &Group| group.run.as_ref().is_some_and(|run| run.ended.iter().all(Option::is_some));
            let ended: Vec<_> = (0..self.groups.len()).filter(|&index| has_ended(&self.groups[index])).collect();
            for &index in &ended {
                left.extend(self.end(mapping, index, system.cycle())?);
            }
            if !ended.is_empty() {
                break;
            }
        }
        self.meter.add_elapsed(system.cycle() - since, system.words_from_host());
        self.decode_cycles += if decodes { system.cycle() - since } else { 0 };
        Ok(left)
    }

    fn start(&mut self, mapping: &Mapping) {
        for index in (0..self.groups.len()).rev() {
            if !self.groups[index].is_free() {
                continue;
            }
            // New tokens come to the first group from the last.
            let before = index.checked_sub(1).unwrap_or(self.groups.len() - 1);
            if let Some(input) = self.groups[before].output.take_if(|_| index > 0) {
                let mut sending = DeviceProgram::default();
                mapping.send(self.groups[index].stages.start, &input.microbatch, &mut sending);
                self.give(before, vec![sending], false);
                self.groups[index].held[0] = Some(input);
            }
            // Stages side by side would rather wait for an input that is on its way than leave their first empty.
            let is_coming = self.groups[before].about_to_give().is_some_and(|given| index > 0 || given.wants_logits);
            let held = &self.groups[index].held;
            if held[0].is_some() || !is_coming && held.iter().any(Option::is_some) {
                self.start_leg(mapping, index, 0);
            }
        }
    }

    fn start_leg(&mut self, mapping: &Mapping, index: usize, leg: usize) {
        self.groups[index].leg = leg;
        let Group { stages, held, .. } = &self.groups[index];
        let microbatches = Vec::from_iter(held.iter().map(|held| Some(&held.as_ref()?.microbatch)));
        self.give(index, mapping.step(stages.clone(), &microbatches, leg), true);
    }

    fn give(&mut self, index: usize, programs: Vec<DeviceProgram>, is_step: bool) {
        let group = &mut self.groups[index];
        for (job, program) in self.jobs[group.first_device..].iter_mut().zip(&programs) {
            *job = Some(Job::new(program.instructions.clone()));
        }
        group.run = Some(Run { is_step, since: None, ended: programs.iter().map(|_| None).collect(), programs });
    }

    /// Takes a run's words. It then starts the next leg, or moves each microbatch on to its next stage or out.
    fn end(&mut self, mapping: &Mapping, index: usize, now: u64) -> Result<Vec<InFlight>> {
        let Group { stages, held, output, run, leg, .. } = &mut self.groups[index];
        let Run { is_step, since, programs, ended } = run.take().expect("it has ended a run");
        let (starts, jobs): (Vec<_>, Vec<_>) = ended.into_iter().flatten().unzip();
        self.meter.add_work(&programs, &starts, since.unwrap_or(now)..now);
        if !is_step {
            return Ok(vec![]);
        }
        for (label, words) in
            programs.iter().zip(&jobs).flat_map(|(program, job)| Readout::of(program, &job.host.received))
        {
            let InFlight { microbatch, logits } =
                held[label.stage - stages.start].as_mut().expect("it ran a microbatch");
            match (label.layer, &mapping.shapes.experts) {
                (_, Some(experts)) if label.operator == Operator::Router => {
                    microbatch.experts = words.experts(experts)?
                }
                (Some(layer), _) => self.layer_outputs.push(words.layer_output(microbatch.tokens[label.token], layer)),
                (None, _) => logits[label.token].extend(words.logits()),
            }
        }
        if programs[0].pauses {
            let next = *leg + 1;
            self.start_leg(mapping, index, next);
            return Ok(vec![]);
        }
        let is_done = |stage: usize, held: &InFlight| !mapping.takes(stage + 1, held.microbatch.wants_logits);
        let left = stages
            .clone()
            .zip(&mut *held)
            .filter_map(|(stage, held)| held.take_if(|held| is_done(stage, held)))
            .collect();
        held.rotate_right(1);
        *output = held[0].take();
        Ok(left)
    }

    fn focused<'a>(&self, system: &impl Devices, focus: &Focus, observer: &'a mut dyn Observer) -> Focused<'a> {
        let mut focused = Focused::new(observer);
        let ports = system.started_ports();
        for group in &self.groups {
            let programs = group.run.iter().flat_map(|run| &run.programs);
            for (device, program) in (group.first_device..).zip(programs) {
                let Some((job, port)) = self.jobs[device].as_ref().zip(ports.get(device)) else { continue };
                // A microbatch that is being sent belongs to its next stage already.
                let is_sent = !group.is_in_step();
                let holds = program.labels.iter().map(|label| {
                    let microbatch = self.held_by(label.stage + usize::from(is_sent));
                    microbatch.is_some_and(|microbatch| focus.holds(label, microbatch))
                });
                focused.follow(port.clone(), holds.collect(), job.started());
            }
        }
        focused
    }

    fn held_by(&self, stage: usize) -> Option<&Microbatch> {
        let group = self.groups.iter().find(|group| group.stages.contains(&stage))?;
        Some(&group.held[stage - group.stages.start].as_ref()?.microbatch)
    }
}
