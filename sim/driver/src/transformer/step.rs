//! The programs of a group's devices, and handing a microbatch from one stage to the next.

use std::ops::Range;

use nearbank_circuits::isa::{Address, Instruction};

use super::Mapping;
use super::stage::Stage;
use super::task::Task;
use crate::Operator;
use crate::operators::program::{DeviceProgram, Microbatch};
use crate::operators::{Phase, Vectors, View, Window};

/// Some of the words that a stage hands to the next, as one of the two has them.
struct Parcel {
    vectors: Vectors,
    window: Window,
    view: View,
}

impl Parcel {
    /// The first of its words, which are consecutive.
    fn first(&self) -> Address {
        self.view.start_of(&self.window)
    }
}

impl Stage<'_> {
    /// All that is live before a task. From here on its instructions count as a transfer.
    fn parcels(&mut self, task: &Task) -> Vec<Parcel> {
        self.program.label.operator = Operator::Transfer;
        let live = self.frame.live_before(task);
        let scratch = self.frame.beside(live.iter().map(|&(vectors, _)| vectors));
        let parcels = |&(&vectors, words): &(&Vectors, usize)| {
            let room = match (vectors.is_spilled(), words == vectors.words) {
                (true, _) => scratch.words,
                (false, true) => usize::MAX,
                (false, false) => words,
            };
            let windows = vectors.whole().within(&(0..words)).split(room).into_iter();
            windows.map(move |window| Parcel { vectors, view: vectors.view(&window, scratch.start), window })
        };
        live.iter().flat_map(parcels).collect()
    }
}

impl Mapping {
    /// Whether there is such a stage, and it has work for a microbatch.
    pub fn takes(&self, stage: usize, wants_logits: bool) -> bool {
        stage < self.stages() && (wants_logits || self.tasks(stage)[0].phase != Phase::Head)
    }

    /// The programs of a group's devices for a leg of a step, in which each of its `stages` that has a microbatch takes it
    /// from the stage before and runs it.
    pub fn step(&self, stages: Range<usize>, microbatches: &[Option<&Microbatch>], leg: usize) -> Vec<DeviceProgram> {
        let mut programs = self.empty_programs();
        // From the last stage back, so that each gives its microbatch away before it takes another.
        for (stage, microbatch) in stages.clone().zip(microbatches).rev().filter(|_| leg == 0) {
            match microbatch {
                Some(microbatch) if stage > stages.start => self.pass_on(stage, microbatch, &mut programs[0]),
                Some(microbatch) if stage > 0 => self.receive(stage, microbatch, &mut programs[0]),
                _ => (),
            }
        }
        self.add_stages(&mut programs, stages, microbatches, leg, |stage| {
            stage.prologue();
            stage.embed();
            let wants_logits = stage.program.microbatch.wants_logits;
            stage.run(|task| wants_logits || task.phase != Phase::Head);
        });
        programs
    }

    /// All legs of a step in which every router chooses the experts that the microbatches name.
    pub fn whole_step(&self, stages: Range<usize>, microbatches: &[Option<&Microbatch>]) -> Vec<Vec<DeviceProgram>> {
        let mut legs = vec![self.step(stages.clone(), microbatches, 0)];
        while legs[legs.len() - 1][0].pauses {
            legs.push(self.step(stages.clone(), microbatches, legs.len()));
        }
        legs
    }

    pub(super) fn empty_programs(&self) -> Vec<DeviceProgram> {
        (0..self.plan.width).map(|_| DeviceProgram::default()).collect()
    }

    /// Adds what `emit` gives for each stage, to run side by side.
    pub(super) fn add_stages(
        &self,
        programs: &mut [DeviceProgram],
        stages: Range<usize>,
        microbatches: &[Option<&Microbatch>],
        leg: usize,
        emit: impl Fn(&mut Stage<'_>),
    ) {
        for (rank, program) in programs.iter_mut().enumerate() {
            let emitted = |(stage, microbatch): (usize, &Option<&Microbatch>)| {
                let mut stage = Stage { leg, ..Stage::new(self.placement(stage, rank), (*microbatch)?) };
                emit(&mut stage);
                Some(stage.program)
            };
            program.interleave(&Vec::from_iter(stages.clone().zip(microbatches).filter_map(emitted)));
        }
    }

    /// One master's side of the hand-over into `stage`.
    fn end(&self, owner: usize, stage: usize, microbatch: &Microbatch) -> (Stage<'_>, Vec<Parcel>) {
        let mut end = Stage::new(self.placement(owner, 0), microbatch);
        let parcels = end.parcels(&self.tasks(stage)[0]);
        (end, parcels)
    }

    /// The sender's side, and the receiver's.
    fn ends(&self, stage: usize, microbatch: &Microbatch) -> [(Stage<'_>, Vec<Parcel>); 2] {
        [stage - 1, stage].map(|owner| self.end(owner, stage, microbatch))
    }

    /// For the master before `stage`. It must wait until that stage's group is about to receive: a word that came
    /// sooner could be taken for one of the group's own.
    pub fn send(&self, stage: usize, microbatch: &Microbatch, program: &mut DeviceProgram) {
        let [(mut sender, parcels), (receiver, arrivals)] = self.ends(stage, microbatch);
        let device = receiver.placement.partition.group.master;
        for (parcel, arrival) in parcels.iter().zip(arrivals) {
            sender.program.fetch(&parcel.vectors, &parcel.window, parcel.view);
            sender.program.push(Instruction::send_cxl(device, parcel.window.size(), arrival.first(), parcel.first()));
        }
        program.append(&mut sender.program);
    }

    pub fn receive(&self, stage: usize, microbatch: &Microbatch, program: &mut DeviceProgram) {
        let (mut receiver, arrivals) = self.end(stage, stage, microbatch);
        for arrival in arrivals {
            receiver.program.push(Instruction::recv_cxl(arrival.window.size(), arrival.first()));
            receiver.program.store(&arrival.vectors, &arrival.window, arrival.view);
        }
        program.append(&mut receiver.program);
    }

    /// Between stages on one device.
    pub(super) fn pass_on(&self, stage: usize, microbatch: &Microbatch, program: &mut DeviceProgram) {
        let [(mut sender, parcels), (mut receiver, arrivals)] = self.ends(stage, microbatch);
        for (parcel, arrival) in parcels.iter().zip(arrivals) {
            match parcel.vectors.is_spilled() {
                true => sender.program.fetch(&parcel.vectors, &parcel.window, arrival.view),
                false => sender.program.copy(parcel.window.size(), arrival.first(), parcel.first()),
            }
            receiver.program.store(&arrival.vectors, &arrival.window, arrival.view);
            program.append(&mut sender.program);
            program.append(&mut receiver.program);
        }
    }
}
