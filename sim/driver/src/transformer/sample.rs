//! The pieces of a mapping from which the whole of it can be timed.

use std::collections::BTreeSet;
use std::ops::Range;

use nearbank_engine::System;
use rand::SeedableRng;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::Mapping;
use super::partition::{Embedding, Partition};
use super::stage::Stage;
use super::task::Task;
use crate::Plan;
use crate::model::{Config, Experts};
use crate::operators::memory::to_bf16;
use crate::operators::program::{DeviceProgram, Microbatch, Token};
use crate::operators::{Home, Phase, Vectors};

/// A part of a microbatch's work. A number says which of the model's kinds of layer it is about.
#[derive(Clone, Copy, Debug)]
pub(crate) enum SamplePart {
    /// Gives each stage streams of whatever its first rows hold, as if it had been handed them.
    Priming,
    /// The first stage starts the residual streams.
    Embedding,
    /// Every stage of the group takes a microbatch, fetches its constants and runs one layer of the first kind.
    Step,
    /// The last stage gives logits.
    Head,
    /// Every stage of the group runs one layer more.
    Layer(usize),
    /// A layer as far as the end of its attention: all that depends on the context, with what makes its input.
    Attention(usize),
}

/// A layer with fewer words in each bank than this is so short that its time varies with its place in the rows, and with refresh.
const SHORT_LAYER_WORDS: usize = 4096;
/// The mean of so many such layers is taken.
const SHORT_LAYERS: usize = 4;
/// Of so many draws of experts, the most typical is taken.
const DRAWS: usize = 64;

/// One group, arranged as in the whole mapping, with a layer or a few of each kind in each of its stages and both ends of the model.
pub(crate) struct Sample {
    group: Mapping,
    /// Of each kind, in each stage.
    pub layers: usize,
}

/// Stages with these tasks and embeddings on the first group's devices, with so many KV caches.
fn one_group(
    whole: &Mapping,
    config: &Config,
    queries: usize,
    stages: impl Iterator<Item = (Vec<Task>, Option<Embedding>)>,
) -> Mapping {
    let Mapping { plan, arrangement, shapes, .. } = whole;
    let partitions = stages.enumerate().flat_map(|(stage, (tasks, embedding))| {
        (0..plan.width).map(move |rank| Partition {
            embedding: embedding.filter(|_| rank == 0),
            ..Partition::new(plan, arrangement.beside, shapes.allotment, [stage, rank], tasks.clone())
        })
    });
    let plan = Plan { devices: plan.width, stages: 1, queries, ..*plan };
    Mapping::place(config, &plan, *arrangement, shapes.clone(), partitions.collect())
}

/// Each token's experts, drawn evenly and on their own, such that as many different ones are in use as on average.
fn typical_choice(experts: &Experts, tokens: usize) -> Vec<Vec<usize>> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut draw =
        || Vec::from_iter((0..tokens).map(|_| sample(&mut random, experts.count, experts.chosen).into_vec()));
    let usual = experts.expected_in_use(tokens).round() as usize;
    let oddness = |choice: &Vec<Vec<usize>>| BTreeSet::from_iter(choice.iter().flatten()).len().abs_diff(usual);
    (0..DRAWS).map(|_| draw()).min_by_key(oddness).expect("there are draws")
}

impl Sample {
    pub fn of(whole: &Mapping, config: &Config) -> Self {
        let (shapes, stages) = (&whole.shapes, whole.arrangement.beside);
        let with = |layers: usize, queries: usize| {
            let stage = |stage: usize| {
                let has_head = stage + 1 == stages;
                let all = layers * shapes.kinds.len();
                let tasks = (0..all).flat_map(|layer| shapes.whole_layer(layer, shapes.kinds[layer / layers].0));
                let tasks = tasks.chain(has_head.then(|| shapes.whole_head(all))).collect();
                // The head stands in for the embedding, which saves its rows.
                (tasks, has_head.then_some(Embedding::InHead))
            };
            Self { group: one_group(whole, config, queries, (0..stages).map(stage)), layers }
        };
        let words = shapes.whole_layer(0, shapes.kinds[0].0).map(|task| {
            let matrices = shapes.experts_in(&task).map_or(1, |experts| experts.chosen);
            matrices * shapes.matrix(&task, task.words.len()).bank_words(shapes.allotment.channels)
        });
        let layers = if words.iter().sum::<usize>() < SHORT_LAYER_WORDS { SHORT_LAYERS } else { 1 };
        let sample = with(layers, whole.plan.queries_at_once());
        if sample.rows() <= shapes.allotment.rows { sample } else { with(1, 1) }
    }

    /// One of the groups with all of its layers. Its only part is [`Sample::whole_step`].
    pub fn of_group(whole: &Mapping, config: &Config, stages: Range<usize>) -> Self {
        let stages = stages.map(|stage| (whole.tasks(stage).to_vec(), whole.placement(stage, 0).partition.embedding));
        Self { group: one_group(whole, config, whole.plan.queries_at_once(), stages), layers: 1 }
    }

    /// Those that it needs in each bank. With a layer and the head, that may be more than any real stage needs.
    pub fn rows(&self) -> usize {
        self.group.fullest().rows
    }

    /// The legs of a step in which every stage that takes such a microbatch has one.
    pub fn whole_step(&self, microbatch: &Microbatch) -> Vec<Vec<DeviceProgram>> {
        let stages = 0..self.group.stages();
        let taken = |stage| self.group.takes(stage, microbatch.wants_logits).then_some(microbatch);
        self.group.whole_step(stages.clone(), &Vec::from_iter(stages.map(taken)))
    }

    /// Loads the constants, and norm weights of one. All other cells keep what they hold.
    pub fn load(&self, config: &Config, system: &mut System) {
        for placement in &self.group.placements {
            let store = &mut placement.partition.store_in(system);
            placement.load_constants(config, store);
            for norm in 0..placement.norms().len() {
                placement.norm_weights.load(store, norm, vec![to_bf16(1.0); config.hidden]);
            }
        }
    }

    /// A new token of each of so many queries, or else so many of a prompt, of which the last has this context.
    pub fn microbatch(&self, tokens: usize, context: usize, wants_logits: bool) -> Microbatch {
        let token = |index: usize| match wants_logits {
            true => Token { query: index % self.group.plan.queries, position: context - 1, ..Token::default() },
            false => Token { position: (context + index).saturating_sub(tokens), ..Token::default() },
        };
        let experts = self.group.shapes.experts.as_ref().map_or(vec![], |experts| typical_choice(experts, tokens));
        Microbatch { experts, ..Microbatch::new((0..tokens).map(token).collect(), wants_logits) }
    }

    /// How many times over a part's programs have it.
    pub fn runs_of(&self, part: SamplePart) -> usize {
        if matches!(part, SamplePart::Priming | SamplePart::Embedding | SamplePart::Head) { 1 } else { self.layers }
    }

    /// The programs of each of its legs. The routers run, but the microbatch's own experts follow them.
    pub fn programs(&self, part: SamplePart, microbatch: &Microbatch) -> Vec<Vec<DeviceProgram>> {
        let (stages, mut programs, mut legs) = (self.group.stages(), self.group.empty_programs(), vec![]);
        for run in 0..self.runs_of(part) {
            if let SamplePart::Step = part {
                (1..stages).rev().for_each(|stage| self.group.pass_on(stage, microbatch, &mut programs[0]));
            }
            for leg in 0.. {
                let microbatches = vec![Some(microbatch); stages];
                self.group
                    .add_stages(&mut programs, 0..stages, &microbatches, leg, |stage| self.emit(stage, part, run));
                if !programs[0].pauses {
                    break;
                }
                legs.push(std::mem::replace(&mut programs, self.group.empty_programs()));
            }
        }
        legs.push(programs);
        legs
    }

    fn emit(&self, stage: &mut Stage<'_>, part: SamplePart, run: usize) {
        let is_in = |task: &Task, kind: usize| task.layer == kind * self.layers + run;
        match part {
            SamplePart::Priming => prime(stage),
            SamplePart::Embedding => stage.embed(),
            SamplePart::Step => {
                stage.prologue();
                stage.run(|task| is_in(task, 0));
            }
            SamplePart::Head => stage.run(|task| task.phase == Phase::Head),
            SamplePart::Layer(kind) => stage.run(|task| is_in(task, kind)),
            SamplePart::Attention(kind) => stage.run(|task| is_in(task, kind) && task.phase <= Phase::Attention),
        }
    }
}

fn prime(Stage { placement, frame, program, .. }: &mut Stage<'_>) {
    for vectors in [frame.residual.sum, frame.residual.carry].into_iter().filter(|vectors| !vectors.is_spilled()) {
        let weights = Vectors { home: Home::Dram(placement.operations[0].matrix.base()), ..vectors };
        program.fetch(&weights, &vectors.whole(), vectors.view(&vectors.whole(), frame.workspace.start));
    }
}
