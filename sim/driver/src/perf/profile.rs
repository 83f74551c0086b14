//! What one kind of microbatch costs in each stage, from the runs of its parts.

use std::ops::Range;

use super::cost::{Cost, Work};
use super::estimate::Measured;
use crate::Operator;
use crate::operators::Phase;
use crate::transformer::{LayerKind, Mapping};

/// What handing a microbatch to a stage in another group takes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Crossing {
    /// Until the sender can go on, and until the receiver can begin.
    pub send: f64,
    pub receive: f64,
}

/// The runs of one kind of layer.
pub(super) struct LayerProfile {
    pub kind: LayerKind,
    /// The model's layers of this kind.
    pub count: usize,
    /// At the last of the contexts.
    pub cost: Cost,
    /// Its first two phases at each of some contexts, which rise. If there is only one, it need not have run.
    pub attention: Vec<(usize, Cost)>,
}

impl LayerProfile {
    /// The two runs of attention about a context, each with its weight in a straight line between them.
    fn about(&self, context: f64) -> [(usize, f64); 2] {
        let runs = &self.attention;
        let above = runs.partition_point(|&(measured, _)| (measured as f64) < context).min(runs.len() - 1);
        let below = above.saturating_sub(1);
        let (low, high) = (runs[below].0 as f64, runs[above].0 as f64);
        let share = if high > low { ((context - low) / (high - low)).min(1.0) } else { 1.0 };
        [(below, 1.0 - share), (above, share)]
    }
}

/// The runs on the circuits. The stages of a group ran side by side.
pub(super) struct Profile {
    pub tokens: usize,
    pub wants_logits: bool,
    pub embedding: Cost,
    /// With a layer of the first kind, at the last of the contexts.
    pub step: Cost,
    pub layers: Vec<LayerProfile>,
    pub head: Cost,
    /// Into each stage.
    pub crossings: Vec<Crossing>,
    pub crossing_work: Work,
    /// Each group's whole step, if stages run side by side.
    pub shared_steps: Vec<f64>,
}

/// One stage's cycles.
#[derive(Clone, Debug)]
pub(super) struct StageTime {
    pub crossing: Crossing,
    /// At the last of the contexts.
    cycles: f64,
    /// How many it has of each kind.
    attentions: Vec<f64>,
}

impl StageTime {
    /// `longer` is from [`Profile::longer_attention`], or empty for the last of the contexts.
    pub fn work(&self, longer: &[f64]) -> f64 {
        self.cycles + self.attentions.iter().zip(longer).map(|(count, cycles)| count * cycles).sum::<f64>()
    }
}

impl Profile {
    /// Those of the stages that take such a microbatch. Stages side by side all take as long as their group's step.
    pub fn stage_times(&self, mapping: &Mapping) -> Vec<StageTime> {
        let in_step = |(group, stages): (usize, Range<usize>)| {
            let times = Vec::from_iter(stages.map(|stage| self.stage_time(mapping, stage)));
            let count = |time: &&StageTime| time.attentions.iter().sum::<f64>() as usize;
            let attentions = times.iter().max_by_key(count).expect("a group has a stage").attentions.clone();
            let cycles = self.shared_steps.get(group).copied().unwrap_or(times[0].cycles);
            times.into_iter().map(move |time| StageTime { cycles, attentions: attentions.clone(), ..time })
        };
        let times = mapping.groups().enumerate().flat_map(in_step).enumerate();
        times.filter(|&(stage, _)| mapping.takes(stage, self.wants_logits)).map(|(_, time)| time).collect()
    }

    /// A piece of a matrix takes its share of the product, all of the norm and the router before it, and what follows if it
    /// is the last.
    fn stage_time(&self, mapping: &Mapping, stage: usize) -> StageTime {
        let embedding = if stage == 0 { self.embedding.total() } else { 0.0 };
        let (mut cycles, mut attentions) =
            (embedding + self.step.total() - self.layers[0].cost.total(), vec![0.0; self.layers.len()]);
        for task in mapping.tasks(stage) {
            let kind =
                self.layers.iter().position(|layer| layer.kind == task.kind).filter(|_| task.phase != Phase::Head);
            let run = kind.map_or(&self.head, |kind| &self.layers[kind].cost);
            for (&(_, operator), spent) in run.cycles.iter().filter(|((phase, _), _)| *phase == Some(task.phase)) {
                cycles += spent
                    * match operator {
                        Operator::Norm | Operator::Router if task.phase.starts_with_norm() => 1.0,
                        Operator::Norm | Operator::Residual => f64::from(mapping.shapes.ends_phase(task)),
                        _ => mapping.shapes.share_of_phase(task),
                    };
            }
            kind.into_iter().for_each(|kind| attentions[kind] += f64::from(task.phase == Phase::Attention));
        }
        StageTime { crossing: self.crossings[stage], cycles, attentions }
    }

    /// For a context, the cycles that each kind of attention takes beyond those at the last.
    pub fn longer_attention(&self) -> impl Fn(f64) -> Vec<f64> {
        let totals = |layer: &LayerProfile| Vec::from_iter(layer.attention.iter().map(|(_, run)| run.total()));
        let cycles = Vec::from_iter(self.layers.iter().map(totals));
        move |context| {
            let longer = |(layer, cycles): (&LayerProfile, &Vec<f64>)| {
                layer.about(context).iter().map(|&(run, weight)| weight * cycles[run]).sum::<f64>()
                    - cycles[cycles.len() - 1]
            };
            self.layers.iter().zip(&cycles).map(longer).collect()
        }
    }

    /// A microbatch's way through the whole model at the last of the contexts, and all the work for it.
    pub fn whole(&self, mapping: &Mapping) -> Cost {
        let (stages, beside) = (mapping.stages() as f64, mapping.arrangement.beside as f64);
        let mut whole = Cost::on_the_fabric(self.crossings.iter().map(|into| into.receive).sum())
            .plus(&self.embedding, 1.0, 1.0)
            .plus(&self.step, stages, stages / beside)
            .plus(&self.head, 1.0, 1.0);
        for (index, layer) in self.layers.iter().enumerate() {
            let further = layer.count as f64 - if index == 0 { stages } else { 0.0 };
            whole = whole.plus(&layer.cost, further, further / beside);
        }
        whole.work.add(&self.crossing_work, 1.0);
        whole
    }

    /// The work for so many microbatches at each of these contexts.
    pub fn work(&self, mapping: &Mapping, contexts: impl Iterator<Item = (f64, f64)> + Clone) -> Work {
        let (microbatches, mut work) = (contexts.clone().map(|(count, _)| count).sum::<f64>(), Work::default());
        work.add(&self.whole(mapping).work, microbatches);
        for layer in &self.layers {
            let mut weights = vec![0.0; layer.attention.len()];
            for (count, context) in contexts.clone() {
                layer.about(context).into_iter().for_each(|(run, weight)| weights[run] += count * weight);
            }
            weights[layer.attention.len() - 1] -= microbatches;
            let attentions = layer.count as f64 / mapping.arrangement.beside as f64;
            layer.attention.iter().zip(weights).for_each(|((_, run), weight)| work.add(&run.work, attentions * weight));
        }
        work
    }

    pub fn measured(&self) -> Measured {
        let [embedding, step, head] = [&self.embedding, &self.step, &self.head].map(|run| run.total() as u64);
        let all_layers: f64 = self.layers.iter().map(|layer| layer.count as f64 * layer.cost.total()).sum();
        let layer = (all_layers / self.layers.iter().map(|layer| layer.count as f64).sum::<f64>()) as u64;
        let crossing = self.crossings.iter().map(|into| into.receive as u64).max().unwrap_or(0);
        Measured { embedding, step, layer, head, crossing }
    }
}
