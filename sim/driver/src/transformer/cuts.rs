//! Where the model is cut into pipeline stages, so that the slowest is as fast as can be and each fits its DRAM.

use nearbank_circuits::pim::COLUMNS;

use super::cycle_model::CycleModel;
use super::shapes::Shapes;
use super::task::Task;
use crate::Plan;
use crate::operators::memory::runs;
use crate::operators::{KvCaches, Phase};

/// Cuts inside a matrix are whole tiles apart, and at least so many words of each bank. Less is not worth another norm.
const UNIT_WORDS: usize = 8 * COLUMNS;
/// A finer grain must make the slowest stage faster by this much.
const WORTHWHILE_GAIN: f64 = 1.015;
/// Each halves the range of a bound.
const BISECTIONS: usize = 24;

/// What a cut may fall between, from the coarsest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grain {
    Layers,
    /// Attention and the feed-forward network.
    Blocks,
    Tiles,
}

/// A place where a stage can start or end.
struct Point {
    grain: Grain,
    /// The cycles and the words in each bank of all that comes before it.
    cycles: f64,
    words: f64,
    /// What a cut here adds to the stage that it ends, and to the one that it starts.
    overheads: [f64; 2],
}

pub(super) struct Cuts {
    pub stages: Vec<Vec<Task>>,
    /// The slowest stage's cycles, by the [`CycleModel`].
    pub slowest: f64,
}

/// What must not be passed.
#[derive(Clone, Copy)]
struct Bounds {
    cycles: f64,
    words: f64,
}

struct Cutter {
    /// One before each task, and one at the end.
    points: Vec<Point>,
    tasks: Vec<Task>,
    stages: usize,
    /// The words in each bank that the first stage and any other need for their tables.
    tables: [f64; 2],
}

/// The least bound up to `most` under which `attempt` succeeds, and what it gives there.
fn bisect<T>(most: f64, attempt: impl Fn(f64) -> Option<T>) -> Option<T> {
    let (mut low, mut high, mut best) = (0.0, most, attempt(most)?);
    for _ in 0..BISECTIONS {
        let middle = f64::midpoint(low, high);
        match attempt(middle) {
            Some(better) => (high, best) = (middle, better),
            None => low = middle,
        }
    }
    Some(best)
}

/// What a task's weights or KV caches take in each bank of a group's first device.
pub(super) fn bank_words(shapes: &Shapes, plan: &Plan, task: &Task) -> f64 {
    let channels = shapes.allotment.channels;
    if task.phase == Phase::Attention {
        let caches = |layout| {
            KvCaches::new(layout, channels, shapes.caches(task.kind.is_windowed), 1).mean_bank_words()
                * layout.waves.len() as f64
        };
        return plan.queries as f64 * shapes.sections_of(0).iter().map(caches).sum::<f64>();
    }
    let own = Shapes::busiest_share(task.phase, task.words.len(), plan.width);
    let matrices = shapes.experts_in(task).map_or(1, |experts| experts.count);
    let lead = shapes.lead_matrix(task).filter(|_| task.words.start == 0).map_or(0, |lead| lead.bank_words(channels));
    (lead + matrices * shapes.matrix(task, own).bank_words(channels)) as f64
}

impl Cuts {
    /// `table_rows` are those of the first stage and of any other. Stages that lie `side_by_side` keep in step, so they
    /// have whole layers. If no cuts fit the DRAM, these come nearest.
    pub fn new(shapes: &Shapes, plan: &Plan, stages: usize, side_by_side: bool, table_rows: [usize; 2]) -> Self {
        let finest = match (side_by_side || stages == 1, plan.width) {
            (true, _) => Grain::Layers,
            (false, 1) => Grain::Tiles,
            (false, _) => Grain::Blocks,
        };
        let cutter = Cutter::new(shapes, plan, stages, finest, table_rows.map(|rows| (rows * COLUMNS) as f64));
        let (end, capacity) = (&cutter.points[cutter.tasks.len()], (shapes.allotment.rows * COLUMNS) as f64);
        let longest = end.cycles + 2.0 * cutter.points.iter().map(|point| point.overheads[1]).fold(0.0, f64::max);
        let fastest = |grain| {
            let points = cutter.points_of(grain);
            bisect(longest, |cycles| cutter.within(&points, Bounds { cycles, words: capacity }))
        };
        let slowest =
            |cuts: &Vec<usize>| cuts.windows(2).map(|ends| cutter.stage_cycles(ends[0], ends[1])).fold(0.0, f64::max);
        let grains = [Grain::Layers, Grain::Blocks, Grain::Tiles].into_iter().filter(|&grain| grain <= finest);
        let better = |best, finer| if slowest(&finer) * WORTHWHILE_GAIN < slowest(&best) { finer } else { best };
        let cuts = grains.filter_map(fastest).reduce(better).or_else(|| {
            let (points, all) = (cutter.points_of(finest), 2.0 * end.words + cutter.tables[0]);
            bisect(all, |words| cutter.within(&points, Bounds { cycles: longest, words }))
        });
        let cuts = cuts.expect("there are no more stages than layers and a head");
        Self {
            stages: cuts.windows(2).map(|ends| joined(&cutter.tasks[ends[0]..ends[1]])).collect(),
            slowest: slowest(&cuts),
        }
    }
}

/// With the pieces of each phase made one.
fn joined(tasks: &[Task]) -> Vec<Task> {
    let join = |pieces: &[Task]| Task { words: pieces[0].words.start..pieces[pieces.len() - 1].words.end, ..pieces[0] };
    tasks.chunk_by(|one, next| (one.layer, one.phase) == (next.layer, next.phase)).map(join).collect()
}

impl Cutter {
    fn new(shapes: &Shapes, plan: &Plan, stages: usize, finest: Grain, tables: [f64; 2]) -> Self {
        let model = CycleModel::new(shapes, plan, plan.batch);
        let pieces = |whole: Task| {
            let is_whole = finest < Grain::Tiles || whole.phase == Phase::Attention;
            let tile_words = || shapes.matrix(&whole, 1).bank_words(1);
            let unit =
                if is_whole { usize::MAX } else { UNIT_WORDS.div_ceil(tile_words()) * shapes.allotment.channels };
            runs(whole.words.end, unit).map(move |words| Task { words, ..whole })
        };
        let measured = |task: Task| {
            let grain = match (task.phase, task.words.start) {
                (Phase::Projections | Phase::Head, 0) => Grain::Layers,
                (Phase::Inward, 0) => Grain::Blocks,
                _ => Grain::Tiles,
            };
            // Starting a matrix on a row, and a norm's weights.
            let norms = shapes.norm_of(&shapes.whole_task(0, task.kind, task.phase)).iter().count();
            let padding = if task.words.start == 0 { COLUMNS * (1 + norms) } else { 0 };
            let words = bank_words(shapes, plan, &task) + padding as f64;
            (Point { grain, cycles: model.task(&task), words, overheads: model.cut_before(&task) }, task)
        };
        let layer = |kind| Vec::from_iter(shapes.whole_layer(0, kind).into_iter().flat_map(pieces).map(measured));
        let kinds = Vec::from_iter(shapes.kinds.iter().map(|&(kind, _)| (kind, layer(kind))));
        let head: Vec<_> = pieces(shapes.whole_head(0)).map(measured).collect();

        let (mut points, mut tasks, mut cycles, mut words) = (vec![], vec![], 0.0, 0.0);
        for index in 0..=shapes.layers.len() {
            let layer = kinds.iter().find(|(kind, _)| shapes.layers.get(index) == Some(kind));
            for (own, task) in layer.map_or(&head, |(_, layer)| layer) {
                points.push(Point { cycles, words, ..*own });
                tasks.push(Task { layer: index, ..task.clone() });
                (cycles, words) = (cycles + own.cycles, words + own.words);
            }
        }
        points[0].overheads = [0.0; 2];
        points.push(Point { grain: Grain::Layers, cycles, words, overheads: [0.0; 2] });
        Self { points, tasks, stages, tables }
    }

    fn points_of(&self, grain: Grain) -> Vec<usize> {
        (0..self.points.len()).filter(|&index| self.points[index].grain <= grain).collect()
    }

    fn stage_cycles(&self, start: usize, end: usize) -> f64 {
        let (start, end) = (&self.points[start], &self.points[end]);
        start.overheads[1] + end.cycles - start.cycles + end.overheads[0]
    }

    /// The ends of stages that keep the bounds, among `points`. Each stage takes what leaves the least to the rest.
    fn within(&self, mut points: &[usize], bounds: Bounds) -> Option<Vec<usize>> {
        let mut cuts = vec![*points.split_off_first()?];
        for stage in 0..self.stages {
            let (start, later_stages) = (cuts[stage], self.stages - 1 - stage);
            let (from, room) = (&self.points[start], bounds.words - self.tables[stage.min(1)]);
            let reach = points[..points.len() - later_stages].partition_point(|&end| {
                self.points[end].cycles - from.cycles <= bounds.cycles && self.points[end].words - from.words <= room
            });
            let (mut best, least) = (None, if later_stages == 0 { points.len() - 1 } else { 0 });
            for index in (least..reach).rev() {
                let end = &self.points[points[index]];
                let done = end.cycles - end.overheads[1];
                match best {
                    Some((_, most)) if end.cycles <= most => break,
                    Some((_, most)) if done <= most => (),
                    _ if self.stage_cycles(start, points[index]) <= bounds.cycles => best = Some((index, done)),
                    _ => (),
                }
            }
            let (index, _) = best?;
            cuts.push(points[index]);
            points = &points[index + 1..];
        }
        Some(cuts)
    }
}
