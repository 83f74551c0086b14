//! The pieces of work that a stage is made of.

use std::ops::Range;

use nearbank_circuits::float::LANES;

use super::shapes::Shapes;
use crate::model::Weight;
use crate::operators::Phase;

/// How one of a model's layers may differ from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LayerKind {
    pub is_windowed: bool,
    pub has_experts: bool,
}

/// A phase of a layer, or some of the output words of its matrix.
///
/// Each stage with a piece of a phase repeats the norm before it, which costs less than sending its result.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    /// The head counts as the layer after the last.
    pub layer: usize,
    pub kind: LayerKind,
    pub phase: Phase,
    pub words: Range<usize>,
}

impl Task {
    /// Each piece repeats the choice of experts too.
    pub fn routes(&self) -> bool {
        self.kind.has_experts && self.phase == Phase::Inward
    }
}

impl Shapes {
    pub fn whole_task(&self, layer: usize, kind: LayerKind, phase: Phase) -> Task {
        Task { layer, kind, phase, words: 0..self.outputs(kind, phase) }
    }

    pub fn whole_layer(&self, layer: usize, kind: LayerKind) -> [Task; 5] {
        Phase::LAYER.map(|phase| self.whole_task(layer, kind, phase))
    }

    pub fn whole_head(&self, layer: usize) -> Task {
        self.whole_task(layer, LayerKind::default(), Phase::Head)
    }

    /// The sum of something over the whole model's tasks.
    pub fn sum_over_model(&self, of: impl Fn(&Task) -> f64) -> f64 {
        let of_kind =
            |&(kind, count): &(LayerKind, usize)| count as f64 * self.whole_layer(0, kind).iter().map(&of).sum::<f64>();
        self.kinds.iter().map(of_kind).sum::<f64>() + of(&self.whole_head(0))
    }

    /// The norm before its product, or after it.
    pub fn norm_of(&self, task: &Task) -> Option<Weight> {
        let order = self.architecture.order;
        let (before, after) = (order.has_norm_before(), order.has_norm_after() && self.ends_phase(task));
        match task.phase {
            Phase::Projections => before.then_some(Weight::AttentionNorm(task.layer)),
            Phase::Attention => None,
            Phase::Output => after.then_some(Weight::AfterAttentionNorm(task.layer)),
            Phase::Inward => before.then_some(Weight::FfnNorm(task.layer)),
            Phase::Down => after.then_some(Weight::AfterFfnNorm(task.layer)),
            Phase::Head => self.architecture.final_norm.then_some(Weight::FinalNorm),
        }
    }

    pub fn ends_phase(&self, task: &Task) -> bool {
        task.words.end == self.outputs(task.kind, task.phase)
    }

    /// The share of its phase's tiles.
    pub fn share_of_phase(&self, task: &Task) -> f64 {
        let tiles = |words: usize| words.div_ceil(self.allotment.channels) as f64;
        tiles(task.words.len()) / tiles(self.outputs(task.kind, task.phase))
    }

    /// A stage's tasks in words, such as `layer 3's gate-up from row 2048 to layer 7`.
    pub(super) fn describe(&self, tasks: &[Task]) -> String {
        let name = |task: &Task, is_whole: bool| match task.phase {
            Phase::Head => "the head".into(),
            _ if is_whole => format!("layer {}", task.layer),
            Phase::Attention => format!("layer {}'s attention", task.layer),
            phase => format!("layer {}'s {}", task.layer, phase.operator()),
        };
        let (first, last) = (&tasks[0], &tasks[tasks.len() - 1]);
        let mut start = name(first, first.phase == Phase::Projections && first.words.start == 0);
        let mut end = name(last, last.phase == Phase::Down && self.ends_phase(last));
        if first.words.start > 0 {
            start += &format!(" from row {}", first.words.start * LANES);
        }
        if !self.ends_phase(last) {
            end += &format!(" before row {}", last.words.end * LANES);
        }
        if start == end { start } else { format!("{start} to {end}") }
    }
}
