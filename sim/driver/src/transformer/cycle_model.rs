//! A rough count of a task's cycles at CENT's clock, from the shapes. It balances stages and ranks plans, and is never
//! reported.

use nearbank_circuits::cxl::Fabric;
use nearbank_circuits::isa::Address;
use nearbank_circuits::pim::{COLUMNS, REGISTERS};
use nearbank_circuits::pnm::PORTS;

use super::frame::{Frame, Homes};
use super::shapes::Shapes;
use super::task::{LayerKind, Task};
use crate::Plan;
use crate::operators::memory::words_for;
use crate::operators::{Matrix, Phase, Shape, Vectors};

/// The clock that it counts in.
pub(super) const MHZ: f64 = 1000.0;
/// Closing one row and opening the next.
const ROW_CHANGE: f64 = 49.0;
/// A channel's switches to the Global Buffer and back.
const MODE_CHANGES: f64 = 46.0;
/// From asking a channel for a word to using it in the next instruction.
const ROUND_TRIP: f64 = 150.0;
/// The round trips that the tokens of a norm, of an attention and of one of its tiles wait out.
const NORM_TRIPS: f64 = 4.0;
const ATTENTION_TRIPS: f64 = 12.0;
const TILE_TRIPS: f64 = 2.5;
/// The PNM's steps on each word of the residual stream, and on each word of scores.
const PNM_STEPS: f64 = 6.0;
/// A core's cycles for each expert that it looks at, and the round trips about a router, the host's among them.
const CHOICE_CYCLES: f64 = 50.0;
const ROUTER_TRIPS: f64 = 10.0;
/// The cycles of a norm on one head.
const HEAD_NORM_CYCLES: f64 = 30.0;
/// From sending a word to using it on another device.
const EXCHANGE_LATENCY: f64 = 300.0;

pub(super) struct CycleModel<'a> {
    shapes: &'a Shapes,
    plan: &'a Plan,
    frame: Frame,
    /// What each phase of each kind of layer takes between its norm and its addition, and then the head.
    phases: Vec<((LayerKind, Phase), f64)>,
}

impl<'a> CycleModel<'a> {
    /// For microbatches of so many tokens, halfway through their KV caches.
    pub fn new(shapes: &'a Shapes, plan: &'a Plan, tokens: usize) -> Self {
        let frame = Frame::new(shapes, &Homes::default(), Address(0), tokens);
        let model = Self { shapes, plan, frame, phases: vec![] };
        let tasks =
            shapes.kinds.iter().flat_map(|&(kind, _)| shapes.whole_layer(0, kind)).chain([shapes.whole_head(0)]);
        Self { phases: tasks.map(|task| ((task.kind, task.phase), model.phase(&task))).collect(), ..model }
    }

    /// A task that follows another on its stage.
    pub fn task(&self, task: &Task) -> f64 {
        let opening = if task.words.start == 0 { self.opening(task) } else { 0.0 };
        let ends_block = task.phase.ends_with_addition() && self.shapes.ends_phase(task);
        let addition = if ends_block { self.addition() + self.norm(task) } else { 0.0 };
        let (_, whole) =
            self.phases.iter().find(|known| known.0 == (task.kind, task.phase)).expect("it is the model's");
        opening + whole * self.shapes.share_of_phase(task) + addition
    }

    pub fn whole_model(&self) -> f64 {
        self.shapes.sum_over_model(|task| self.task(task))
    }

    /// What a cut before a task adds to the stage that it ends, and to the one that it starts.
    pub fn cut_before(&self, task: &Task) -> [f64; 2] {
        let words: usize = self.frame.live_before(task).iter().map(|&(vectors, words)| vectors.tokens * words).sum();
        let opening = if task.words.start > 0 { self.opening(task) } else { 0.0 };
        let crossing = self.crossing(words, 1);
        [crossing / 2.0, crossing + opening]
    }

    /// What every piece of a phase repeats.
    fn opening(&self, task: &Task) -> f64 {
        let lead = self.shapes.lead_matrix(task).map_or(0.0, |lead| self.product(lead, self.frame.tokens(), 0));
        let experts = self.shapes.experts_in(task).filter(|_| task.routes());
        let choice = experts.map_or(0.0, |experts| CHOICE_CYCLES * experts.count as f64 + ROUND_TRIP * ROUTER_TRIPS);
        if task.phase.starts_with_norm() { self.norm(task) + lead + choice } else { 0.0 }
    }

    fn tokens(&self) -> f64 {
        self.frame.tokens() as f64
    }

    fn crossing(&self, words: usize, targets: usize) -> f64 {
        let cycles_a_word = match self.plan.fabric {
            Fabric::Switch => 2,
            // Its links are narrower, and it sends a broadcast once for each target.
            _ => 8 * targets,
        };
        EXCHANGE_LATENCY + (cycles_a_word * words) as f64
    }

    fn phase(&self, task: &Task) -> f64 {
        let (phase, width, (input, output)) = (task.phase, self.plan.width, self.frame.operands(task));
        let exchange =
            |vectors: &Vectors, targets| if width > 1 { self.crossing(vectors.whole().size(), targets) } else { 0.0 };
        let gather = output.filter(|_| phase != Phase::Projections).map_or(0.0, |made| exchange(made, 1));
        if phase == Phase::Attention {
            return self.attention(task.kind) + gather;
        }
        let words = Shapes::busiest_share(phase, task.words.len(), width);
        let spilled = [Some(input), output].into_iter().flatten().filter(|vectors| vectors.is_spilled()).count();
        // Each word of logits leaves for the host as two.
        let logits = if phase == Phase::Head { 2.0 * words as f64 * self.tokens() } else { 0.0 };
        exchange(input, width) + self.products(task, self.shapes.matrix(task, words), spilled) + gather + logits
    }

    /// One, or one for each expert that some token is likely to choose.
    fn products(&self, task: &Task, shape: Shape, spilled_operands: usize) -> f64 {
        let (tokens, product) = (self.frame.tokens(), |tokens: usize| self.product(shape, tokens, spilled_operands));
        let Some(experts) = self.shapes.experts_in(task) else { return product(tokens) };
        let (uses, in_use) = (tokens * experts.chosen, experts.expected_in_use(tokens).round() as usize);
        let (each, busier) = (uses / in_use, uses % in_use);
        (in_use - busier) as f64 * product(each) + busier as f64 * product(each + 1)
    }

    fn product(&self, shape: Shape, tokens: usize, spilled_operands: usize) -> f64 {
        let allotment = self.shapes.allotment;
        let (ways, words) =
            (Matrix::ways_for(self.plan.batch).min(tokens), shape.bank_words(allotment.channels) as f64);
        let readings = tokens.div_ceil(ways) as f64;
        let sums = ways * shape.planes * shape.output_words.div_ceil(allotment.channels);
        let fills = (ways * shape.input_words) as f64 * (1.0 + MODE_CHANGES / allotment.global_buffer_words as f64);
        let pass = fills + ROUND_TRIP * (2 * shape.planes - 1 + spilled_operands) as f64;
        words * tokens as f64 * allotment.banks_per_pu as f64
            + readings * (words * ROW_CHANGE / COLUMNS as f64 + sums.div_ceil(REGISTERS) as f64 * pass)
    }

    fn norm(&self, task: &Task) -> f64 {
        if self.shapes.norm_of(task).is_none() {
            return 0.0;
        }
        let (hidden, spilled) = (self.shapes.hidden, self.frame.spills.others);
        let mean = if self.shapes.architecture.layer_norm {
            self.product(Shape::plain(hidden, hidden), self.frame.tokens(), 0)
        } else {
            0.0
        };
        mean + ROUND_TRIP * (NORM_TRIPS + self.tokens() * if spilled { 2.0 } else { 1.0 })
    }

    fn addition(&self) -> f64 {
        let fetches = if self.frame.spills.carry { 2.0 * self.tokens() } else { 0.0 };
        ROUND_TRIP * (1.0 + fetches) + PNM_STEPS * self.tokens() * self.shapes.hidden.div_ceil(PORTS) as f64
    }

    /// The first device has the most heads.
    fn attention(&self, kind: LayerKind) -> f64 {
        let context = self.plan.positions.div_ceil(2).min(self.shapes.caches(kind.is_windowed).positions);
        let (sections, blocks) = (self.shapes.sections_of(0), words_for(context));
        let cycles_a_word = self.shapes.allotment.banks_per_pu as f64 + ROW_CHANGE / COLUMNS as f64;
        let mut cycles = 0.0;
        for (index, layout) in sections.iter().enumerate() {
            for room in self.frame.attention_rooms(self.shapes, sections, index) {
                let tiling = room.tiling(self.shapes, layout);
                let scorings = if tiling.keeps_scores_of(blocks) || tiling.spills_scores(layout) { 1 } else { 2 };
                let words = blocks * (scorings * layout.key_words() + layout.value_words()) / layout.parts;
                let softmax = blocks as f64 * (PNM_STEPS + layout.parts as f64);
                let pass = words as f64 * cycles_a_word
                    + softmax
                    + ROUND_TRIP * TILE_TRIPS * blocks.div_ceil(tiling.tile) as f64;
                cycles += ROUND_TRIP * ATTENTION_TRIPS + (room.window.tokens.len() * layout.passes.len()) as f64 * pass;
            }
            if self.shapes.architecture.head_norms {
                cycles += HEAD_NORM_CYCLES * self.tokens() * (layout.heads + layout.kv_heads) as f64;
            }
        }
        cycles
    }
}
