//! Gives every weight, table and cache of one partition its place in DRAM, from the shapes alone.

use std::sync::Arc;

use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Row;
use nearbank_circuits::pim::COLUMNS;

use super::frame::{Frame, Homes, Spills};
use super::partition::{Embedding, Partition};
use super::plan::Plan;
use super::shapes::{Shapes, projected_words};
use super::task::Task;
use crate::operators::memory::{Allocator, BankAddress, Region, words_for};
use crate::operators::{Centring, HeadLayout, KvCaches, Matrix, NormWeights, Phase, Shape, Split};

/// The table of constant words starts with a mask of the lanes after each lane. These follow.
pub(super) const FLOOR_ROW: usize = LANES;
pub(super) const ONES_ROW: usize = LANES + 1;
pub(super) const QUERY_SCALE_ROW: usize = LANES + 2;
/// These two only in a model that uses them.
pub(super) const EMBEDDING_SCALE_ROW: usize = LANES + 3;
pub(super) const HEAD_FLOOR_ROW: usize = LANES + 4;
/// With a window, the masks of the lanes before each lane come next, and last that of all lanes.
pub(super) const WINDOW_MASK_ROWS: usize = LANES + 5;

/// A task, with this device's part of it.
pub(super) struct Operation {
    pub task: Task,
    pub split: Split,
    /// With experts, the first one's.
    pub matrix: Matrix,
    /// See [`Shapes::lead_matrix`].
    pub lead: Option<Matrix>,
    /// The norms and the attentions that the stage has before it, and those of the latter with its kind of cache.
    pub earlier_norms: usize,
    pub earlier_attentions: usize,
    pub earlier_caches: usize,
}

pub(crate) struct Placement {
    pub partition: Partition,
    pub(super) shapes: Arc<Shapes>,
    /// Values in the residual stream.
    pub(super) hidden_size: usize,
    pub(super) scratch_row: BankAddress,
    pub(super) activation_table: BankAddress,
    pub(super) score_cap_table: Option<BankAddress>,
    pub(super) logit_cap_table: Option<BankAddress>,
    /// As many words of ones as the Global Buffer holds.
    pub(super) ones: BankAddress,
    pub(super) spilled_scores: BankAddress,
    homes: Homes,
    pub(super) norm_weights: NormWeights,
    pub(super) centring: Option<Centring>,
    pub(super) constants: Matrix,
    /// A row for each attention, if the model has norms on its heads.
    pub(super) head_gains: Option<Matrix>,
    /// Each position's RoPE tables or learned vector, and then those of a short sequence if they are others.
    pub(super) position_table: Matrix,
    /// `None` on a partition that does not embed, or whose head is the whole embedding.
    pub(super) embedding: Option<Matrix>,
    /// From the embedding to the residual stream.
    pub(super) projection: Option<Matrix>,
    pub(super) operations: Vec<Operation>,
    /// For layers without a window and with one: each section's, by attention, query and wave.
    pub(super) caches: [Vec<KvCaches>; 2],
    pub(super) queries: usize,
    pub(super) regions: Vec<Region>,
    /// The rows that it needs in each bank, which may be more than there are.
    pub(super) rows: usize,
}

fn norms(shapes: &Shapes, tasks: &[Task]) -> usize {
    tasks.iter().filter_map(|task| shapes.norm_of(task)).count()
}

fn attentions(tasks: &[Task]) -> usize {
    tasks.iter().filter(|task| task.phase == Phase::Attention).count()
}

fn caches(tasks: &[Task], is_windowed: bool) -> usize {
    tasks.iter().filter(|task| task.phase == Phase::Attention && task.kind.is_windowed == is_windowed).count()
}

impl Operation {
    fn new(dram: &mut Allocator, shapes: &Shapes, plan: &Plan, partition: &Partition, index: usize) -> Self {
        let (task, earlier) = (partition.tasks[index].clone(), &partition.tasks[..index]);
        let (sections, members) = (shapes.sections_of(partition.group.rank), shapes.sections.len());
        let split = match task.phase {
            Phase::Projections => {
                Split { own: task.words.start..task.words.end.min(projected_words(sections)), members }
            }
            Phase::Attention => {
                let ends = sections.first().zip(sections.last());
                Split { own: ends.map_or(0..0, |(first, last)| first.outputs().start..last.outputs().end), members }
            }
            _ => Split::evenly(&task.words, partition.group),
        };
        let (channels, count) =
            (shapes.allotment.channels, shapes.experts_in(&task).map_or(1, |experts| experts.count));
        let lead = shapes.lead_matrix(&task).filter(|_| partition.group.is_master());
        Self {
            lead: lead.map(|shape| Matrix::new(dram, channels, shape, plan.batch)),
            matrix: Matrix::several(dram, channels, shapes.matrix(&task, split.own.len()), plan.batch, count),
            earlier_norms: norms(shapes, earlier),
            earlier_attentions: attentions(earlier),
            earlier_caches: caches(earlier, task.kind.is_windowed),
            task,
            split,
        }
    }
}

impl Placement {
    /// `spills` are those of the plan's largest microbatch.
    pub(super) fn new(
        hidden_size: usize,
        plan: &Plan,
        shapes: &Arc<Shapes>,
        spills: Spills,
        partition: Partition,
    ) -> Self {
        let (Shapes { allotment, architecture, hidden, .. }, group) = (&**shapes, partition.group);
        let (channels, sections) = (allotment.channels, shapes.sections_of(group.rank));
        let mut dram = Allocator::from_row(Row(0), allotment.global_buffer_words);
        let [scratch_row, activation_table, ones] =
            [COLUMNS, COLUMNS, allotment.global_buffer_words].map(|words| dram.rows_for(words));
        let [score_cap_table, logit_cap_table] = shapes.caps.map(|is_capped| is_capped.then(|| dram.rows_for(COLUMNS)));
        let homes = Homes::new(&mut dram, shapes, plan.batch, spills);
        let spilled_scores = dram.rows_for(words_for(plan.positions));
        let norms = if group.is_master() { norms(shapes, &partition.tasks) } else { 0 };
        let norm_weights = NormWeights::new(&mut dram, channels, norms, *hidden, plan.batch);
        let mut table = |rows: usize, words: usize, tokens: usize| {
            Matrix::new(&mut dram, channels, Shape::plain(words_for(rows), words), tokens)
        };
        let constants = table(WINDOW_MASK_ROWS + shapes.window.map_or(0, |_| LANES + 1), 1, 1);
        let (heads, rope_rows) = (&shapes.sections[0][0], plan.positions + shapes.short_positions.unwrap_or(0));
        let head_gains = architecture.head_norms.then(|| table(attentions(&partition.tasks), 2 * heads.key_words(), 1));
        let position_table = match architecture.learned_positions {
            true => table(if partition.embeds() { plan.positions } else { 0 }, *hidden, 1),
            false => table(if sections.is_empty() { 0 } else { rope_rows }, shapes.each_token.factors(heads), 1),
        };
        let centring = (architecture.layer_norm && group.is_master()).then(|| Centring {
            minus_mean: table(hidden_size, *hidden, plan.batch),
            biases: table(norms, *hidden, 1),
        });
        dram.end_region("tables and norms");

        let embedding = (partition.embedding == Some(Embedding::Own)).then(|| {
            Matrix::new(&mut dram, channels, Shape::plain(shapes.vocabulary, shapes.embedding.unwrap_or(*hidden)), 1)
        });
        let projection = shapes.embedding.filter(|_| partition.embeds());
        let projection =
            projection.map(|words| Matrix::new(&mut dram, channels, Shape::plain(*hidden, words), plan.batch));
        dram.end_region("embedding");
        let mut operations = vec![];
        for (holds, is_head) in [("layers", false), ("head", true)] {
            let held =
                (0..partition.tasks.len()).filter(|&index| (partition.tasks[index].phase == Phase::Head) == is_head);
            operations.extend(held.map(|index| Operation::new(&mut dram, shapes, plan, &partition, index)));
            dram.end_region(holds);
        }
        // Values lie in the tiles in which new tokens read them.
        let decoding = Frame::new(shapes, &homes, partition.first_word, plan.queries_at_once());
        let caches = [false, true].map(|is_windowed| {
            let of_section = |(index, layout): (usize, &HeadLayout)| {
                let tile = decoding.attention_rooms(shapes, sections, index)[0].tiling(shapes, layout).tile;
                let count = caches(&partition.tasks, is_windowed) * plan.queries * layout.waves.len();
                KvCaches::new(layout, channels, shapes.caches(is_windowed), tile).place(&mut dram, count)
            };
            sections.iter().enumerate().map(of_section).collect()
        });
        dram.end_region("KV cache");

        Self {
            partition,
            shapes: shapes.clone(),
            hidden_size,
            scratch_row,
            activation_table,
            score_cap_table,
            logit_cap_table,
            ones,
            spilled_scores,
            homes,
            norm_weights,
            centring,
            constants,
            head_gains,
            position_table,
            embedding,
            projection,
            operations,
            caches,
            queries: plan.queries,
            rows: dram.end_row().0,
            regions: dram.regions,
        }
    }

    pub(super) fn frame(&self, tokens: usize) -> Frame {
        Frame::new(&self.shapes, &self.homes, self.partition.first_word, tokens)
    }

    pub(super) fn sections(&self) -> &[HeadLayout] {
        self.shapes.sections_of(self.partition.group.rank)
    }

    /// The last devices of a wide group may have no row of any matrix.
    pub(super) fn has_work(&self) -> bool {
        self.operations.iter().any(|operation| !operation.split.own.is_empty())
    }

    /// What sixteen more tokens of one query's KV cache take in each bank. A window that slides takes no more.
    pub(super) fn cache_block_words(&self) -> usize {
        let (sections, tasks) = (self.sections().iter().zip(&self.caches[0]), &self.partition.tasks);
        let attentions = if self.shapes.window.is_some() { caches(tasks, false) } else { attentions(tasks) };
        sections.map(|(layout, caches)| caches.block_words(layout, attentions * layout.waves.len())).sum()
    }
}
