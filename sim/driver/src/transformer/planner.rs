//! Chooses what a user leaves open of a plan.

use anyhow::{Result, anyhow};
use nearbank_circuits::cxl::{Fabric, MAX_DEVICES};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::pim::COLUMNS;
use nearbank_spec::Hardware;

use super::Mapping;
use super::cuts::bank_words;
use super::cycle_model::{self, CycleModel};
use super::frame::Spills;
use super::shapes::{Allotment, Shapes};
use super::shortage::Shortage;
use crate::Plan;
use crate::model::Config;
use crate::operators::Phase;

/// A [`CycleModel`] is rough, so a full pipeline of another width must promise this gain to replace one.
const SURE_GAIN: f64 = 1.25;
/// A larger batch must promise this gain, since it needs more KV caches and makes each query slower.
const BATCH_GAIN: f64 = 1.005;
/// The batches that are tried.
const BATCHES: [usize; 6] = [1, 2, 3, 4, 6, 8];

/// What a plan is chosen for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// The most tokens a second, with a batch of queries in each stage.
    #[default]
    Throughput,
    /// The soonest end of one query that has the devices to itself.
    Latency,
}

/// A [`Plan`] with choices left open.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlanRequest {
    /// If `None`, as many as the stages and the width need, up to 32.
    pub devices: Option<usize>,
    /// If `None`, those that fit and best serve the goal. Devices that would not help stay idle, so one more device never
    /// gives a slower plan.
    pub stages: Option<usize>,
    /// If `None`, what the given stages leave of the devices, or else chosen with the stages.
    pub width: Option<usize>,
    /// If `None`, chosen with the stages.
    pub batch: Option<usize>,
    /// What the choice is for.
    pub goal: Goal,
    /// What joins the devices.
    pub fabric: Fabric,
    /// The queries that are waiting. A batch for each stage keeps the pipeline full, so no more get a KV cache.
    pub queries: usize,
    /// Tokens that each KV cache holds.
    pub positions: usize,
    /// How many of those the longest prompt has.
    pub prompt_tokens: usize,
    /// The host's time for a token, which more stages hide better.
    pub host_ms: f64,
}

/// A plan, and roughly its nanoseconds for each token.
#[derive(Clone, Copy)]
struct Candidate {
    plan: Plan,
    ns: f64,
}

impl PlanRequest {
    /// One device, and a query of up to `positions` tokens for every stage.
    pub fn new(positions: usize) -> Self {
        Self {
            devices: None,
            stages: None,
            width: None,
            batch: Some(1),
            goal: Goal::Throughput,
            fabric: Fabric::Switch,
            queries: usize::MAX,
            positions,
            prompt_tokens: 1,
            host_ms: Hardware::CENT.host_ms(),
        }
    }

    /// A plan that fits. If there is none, the error says what is short, and which flags would run.
    pub fn plan(&self, config: &Config, size: DeviceSize) -> Result<Plan> {
        // Stages share a device that can join no other, and whose memory is read anew for each token.
        let on_axi = size.is_on_axi().then_some(1);
        let request = Self { devices: self.devices.or(on_axi), batch: self.batch.or(on_axi), ..*self };
        request.plainly(config).check(config, size)?;
        let refusal = |shortage| anyhow!("{shortage}; {}", request.remedy(config, size, shortage));
        request.choose(config, size).map_err(refusal)
    }

    /// The plan that uses the devices in the plainest way, whether it fits or not: what a refusal is about.
    pub fn plainly(&self, config: &Config) -> Plan {
        let left = self.devices.zip(self.stages).and_then(|(devices, stages)| devices.checked_div(stages));
        let width = self.width.unwrap_or(left.unwrap_or(1).clamp(1, MAX_DEVICES));
        let groups = |devices: usize| devices.checked_div(width).unwrap_or(1).max(1);
        let stages = self.stages.unwrap_or(groups(self.devices.unwrap_or(1)).min(config.layers + 1));
        let devices = self.devices.unwrap_or(stages.min(groups(MAX_DEVICES)) * width);
        self.with([devices, stages, width], self.batch.unwrap_or(1))
    }

    fn with(&self, [devices, stages, width]: [usize; 3], batch: usize) -> Plan {
        let Self { fabric, queries, positions, .. } = *self;
        let most = if self.goal == Goal::Latency { 1 } else { stages.saturating_mul(batch) };
        Plan { devices, stages, width, batch, fabric, queries: queries.min(most), positions }
    }

    /// Goes through the plans in the order of the devices that they use, and leaves one only for a faster. The walk
    /// for one more device starts with this one.
    pub(super) fn choose(&self, config: &Config, size: DeviceSize) -> Result<Plan, Shortage> {
        let plain = self.plainly(config);
        let allowed = |&[_, stages, width]: &[usize; 3]| {
            self.width.is_none_or(|given| given == width) && stages <= config.layers + 1
        };
        let spreads_of = |used: usize| {
            (1..=used)
                .filter(move |&width| used.is_multiple_of(width))
                .map(move |width| [plain.devices, used / width, width])
        };
        let spreads: Vec<_> = match self.stages {
            Some(_) => vec![[plain.devices, plain.stages, plain.width]],
            None => (1..=plain.devices).flat_map(spreads_of).filter(allowed).collect(),
        };
        let mut best: Option<Candidate> = None;
        for spread in spreads {
            let wins = |candidate: &Candidate| best.is_none_or(|best| self.prefers(candidate, &best));
            let plans = self.batches(spread[1]).flat_map(|batch| self.with_fewer_queries(self.with(spread, batch)));
            // Placing a plan takes far longer than ruling it out.
            let may_win = |plan: &Plan| {
                self.ideals(config, size, plan).any(|ideal| wins(&Candidate { ns: ideal.ns / BATCH_GAIN, ..ideal }))
            };
            let placed: Vec<_> = plans
                .filter(may_win)
                .filter_map(|plan| Some(self.rate(&Mapping::fit(config, size, &plan).ok()?)))
                .collect();
            let ns = placed.iter().map(|candidate| candidate.ns).fold(f64::INFINITY, f64::min);
            let smallest = placed.into_iter().find(|candidate| candidate.ns <= ns * BATCH_GAIN);
            best = smallest.map(|smallest| Candidate { ns, ..smallest }).filter(wins).or(best);
        }
        best.map_or_else(|| Mapping::fit(config, size, &plain).map(|_| plain), |best| Ok(best.plan))
    }

    /// A plan whose batch is ours to choose may also have fewer queries, to spare the DRAM. One fewer in a full pipeline
    /// can free the rows that better cuts need. Without batches, half as many are tried, and so on.
    fn with_fewer_queries(&self, plan: Plan) -> impl Iterator<Item = Plan> {
        let fewer = move |&queries: &usize| match plan.batch {
            _ if self.batch.is_some() || queries == 1 => None,
            1 => Some(queries / 2),
            batch => (queries == plan.stages * batch).then_some(queries - 1),
        };
        std::iter::successors(Some(plan.queries), fewer).map(move |queries| Plan { queries, ..plan })
    }

    /// None is larger than the prompt or the queries can fill.
    fn batches(&self, stages: usize) -> impl Iterator<Item = usize> {
        let queries = if self.goal == Goal::Latency { 1 } else { self.queries.div_ceil(stages) };
        let most = queries.max(self.prompt_tokens.saturating_sub(1));
        let tried = BATCHES.into_iter().filter(move |&batch| self.batch.is_none() && batch <= most.max(1));
        self.batch.into_iter().chain(tried)
    }

    /// The plan with equal stages, in each arrangement whose sums of words do not rule it out.
    fn ideals(&self, config: &Config, size: DeviceSize, plan: &Plan) -> impl Iterator<Item = Candidate> {
        plan.arrangements(size).filter_map(move |arrangement| {
            let shapes = Shapes::new(config, plan, Allotment::new(size, arrangement.beside), arrangement.most_copies);
            let stages = plan.stages_under(arrangement);
            let needed = shapes.sum_over_model(|task| bank_words(&shapes, plan, task));
            Spills::choose(&shapes, plan.batch).ok().filter(|_| needed <= (stages * size.rows() * COLUMNS) as f64)?;
            let step = CycleModel::new(&shapes, plan, plan.batch).whole_model() / stages as f64;
            Some(Candidate { plan: *plan, ns: self.token_ns(&shapes, plan, step) })
        })
    }

    fn rate(&self, Mapping { plan, shapes, modelled_step, .. }: &Mapping) -> Candidate {
        Candidate { plan: *plan, ns: self.token_ns(shapes, plan, *modelled_step) }
    }

    /// `step` is the cycles of the slowest stage for a whole batch.
    fn token_ns(&self, shapes: &Shapes, plan: &Plan, step: f64) -> f64 {
        let (cycle_ns, host_ns, batch) = (1e3 / cycle_model::MHZ, self.host_ms * 1e6, plan.batch as f64);
        if self.goal == Goal::Throughput {
            // However few queries wait, the pipeline counts as full. Those that do not fit leave their places empty.
            let filled =
                plan.queries as f64 / self.with([plan.devices, plan.stages, plan.width], plan.batch).queries as f64;
            return (step * cycle_ns + host_ns / plan.stages as f64) / (batch * filled);
        }
        let (alone, prompt) = (CycleModel::new(shapes, plan, 1), self.prompt_tokens.saturating_sub(1) as f64);
        let crossings =
            (plan.stages - 1) as f64 * alone.cut_before(&shapes.whole_task(0, shapes.layers[0], Phase::Projections))[1];
        let new_token = (alone.whole_model() + crossings) * cycle_ns + host_ns;
        let prompt_share = prompt / self.positions as f64;
        prompt_share * step * cycle_ns / batch + (1.0 - prompt_share) * new_token
    }

    fn prefers(&self, candidate: &Candidate, best: &Candidate) -> bool {
        let is_alike = candidate.plan.width == best.plan.width;
        candidate.ns * if is_alike || self.goal == Goal::Latency { 1.0 } else { SURE_GAIN } < best.ns
    }
}
