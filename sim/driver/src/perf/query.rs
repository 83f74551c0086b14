//! The rule for whole queries: their microbatches go through the stages as a [`crate::Generation`]'s do.

use std::ops::RangeInclusive;

use nearbank_engine::MachineOptions;

use super::Kind;
use super::cost::Work;
use super::energy::Energy;
use super::estimate::load;
use super::profile::{Profile, StageTime};
use crate::operators::memory::runs;
use crate::transformer::Mapping;

/// The most contexts at which attention is timed, for prompts and for new tokens.
const PROMPT_CONTEXTS: usize = 3;
const OUTPUT_CONTEXTS: usize = 8;
/// A last, smaller microbatch of the prompts is timed only if it has over a hundredth of the queries' tokens.
const NOTABLE_REMAINDER: usize = 100;

/// Queries that all arrive at once. All is extrapolated.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct QueryEstimate {
    /// How many there are, each with a KV cache.
    pub queries: usize,
    /// The mean time to a query's first new token. Every prompt goes first.
    pub ttft_ms: f64,
    /// Until the last query ends.
    pub query_s: f64,
    /// The tokens of the prompts and the new ones, over that time.
    pub tokens_per_s: f64,
    /// Only the new ones.
    pub output_tokens_per_s: f64,
    /// The share of cycles with a beat of an all-bank MAC, over all channels of the devices in use.
    pub mac_use: f64,
    /// The devices that the plan gives no work.
    pub idle_devices: usize,
    /// Those at which attention ran on the circuits.
    pub contexts: Vec<usize>,
    /// For each token that `tokens_per_s` counts.
    pub energy: Energy,
    /// Also for each such token.
    pub work: Work,
}

/// The microbatches of a plan's queries.
pub(super) struct Schedule {
    queries: usize,
    batch: usize,
    /// Queries in a microbatch of new tokens.
    at_once: usize,
    /// A prompt's last token gives logits, so it goes as a new one does.
    prefilled: usize,
    positions: usize,
}

/// When each stage is free, and what it takes for one kind of microbatch.
struct Flow<'a> {
    free: &'a mut [f64],
    times: Vec<StageTime>,
}

impl Flow<'_> {
    /// Returns when a microbatch that is `ready` leaves. A stage hands on only when the next is free.
    fn pass(&mut self, ready: f64, longer_attention: &[f64], scale: f64) -> f64 {
        let mut now = ready;
        for (stage, time) in self.times.iter().enumerate() {
            now = now.max(self.free[stage]);
            if stage > 0 {
                self.free[stage - 1] = now + scale * time.crossing.send;
            }
            now += scale * (time.crossing.receive + time.work(longer_attention));
            self.free[stage] = now;
        }
        now
    }
}

/// Up to so many, evenly spaced, with both ends.
fn spaced(contexts: RangeInclusive<usize>, most: usize) -> Vec<usize> {
    let span = contexts.end() - contexts.start();
    let steps = span.min(most - 1);
    (0..=steps).map(|step| contexts.start() + span * step / steps.max(1)).collect()
}

impl Schedule {
    pub fn new(whole: &Mapping, prompt_tokens: usize) -> Self {
        let crate::Plan { queries, batch, positions, .. } = whole.plan;
        Self { queries, batch, at_once: whole.queries_at_once(queries), prefilled: prompt_tokens - 1, positions }
    }

    /// Those to time: the new tokens', and then the prompts', the largest first.
    pub fn kinds(&self) -> Vec<Kind> {
        let (prefilled, contexts) =
            (self.queries * self.prefilled, spaced(self.prefilled + 1..=self.positions, OUTPUT_CONTEXTS));
        let (whole, remainder) = (self.batch.min(prefilled), prefilled % self.batch);
        let is_notable = remainder < whole && remainder * NOTABLE_REMAINDER > self.queries * self.positions;
        let prompts = [whole, if is_notable { remainder } else { 0 }].into_iter().filter(|&tokens| tokens > 0);
        let prompts = prompts.map(|tokens| {
            let first = if tokens < whole { self.prefilled } else { tokens.min(self.prefilled) };
            Kind { tokens, wants_logits: false, contexts: spaced(first..=self.prefilled, PROMPT_CONTEXTS) }
        });
        [Kind { tokens: self.at_once, wants_logits: true, contexts }].into_iter().chain(prompts).collect()
    }

    /// The tokens and the context of each microbatch of the prompts. One that spans two prompts has its tokens' mean.
    fn prompt_microbatches(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        runs(self.queries * self.prefilled, self.batch).map(|tokens| {
            let (count, positions) = (tokens.len() as f64, tokens.clone().map(|token| token % self.prefilled));
            (tokens.len(), positions.sum::<usize>() as f64 / count + (count + 1.0) / 2.0)
        })
    }

    /// `profiles` are those of [`Schedule::kinds`].
    pub fn estimate(&self, profiles: &[Profile], whole: &Mapping, options: &MachineOptions) -> QueryEstimate {
        let (outputs, prompts) = profiles.split_first().expect("every query has a new token");
        let (mut free, mut work) = (vec![0.0; whole.stages()], Work::default());
        for (index, profile) in prompts.iter().enumerate() {
            // The first stands in for a smaller microbatch that was not timed.
            let is_own = |&(tokens, _): &(usize, f64)| {
                prompts.iter().position(|kind| kind.tokens == tokens).unwrap_or(0) == index
            };
            let (own, longer) = (self.prompt_microbatches().filter(is_own), profile.longer_attention());
            let mut flow = Flow { free: &mut free, times: profile.stage_times(whole) };
            for (tokens, context) in own.clone() {
                flow.pass(0.0, &longer(context), tokens as f64 / profile.tokens as f64);
            }
            work.add(
                &profile.work(whole, own.map(|(tokens, context)| (tokens as f64 / profile.tokens as f64, context))),
                1.0,
            );
        }

        let (contexts, longer) =
            ((self.prefilled + 1..=self.positions).map(|context| context as f64), outputs.longer_attention());
        let mut flow = Flow { free: &mut free, times: outputs.stage_times(whole) };
        let (mut answered, mut first_tokens) = (vec![0.0; self.queries.div_ceil(self.at_once)], None);
        for longer in contexts.clone().map(longer) {
            answered.iter_mut().for_each(|answered| *answered = flow.pass(*answered, &longer, 1.0));
            first_tokens.get_or_insert_with(|| answered.iter().sum::<f64>() / answered.len() as f64);
        }
        work.add(
            &outputs.work(whole, contexts.map(|context| (1.0, context))),
            self.queries as f64 / self.at_once as f64,
        );

        // As in a generation, each query waits for the host once for each of its new tokens.
        let (new_tokens, kilohertz) = ((self.positions - self.prefilled) as f64, 1e3 * options.timing.mhz());
        let query_s = (answered[answered.len() - 1] / kilohertz + new_tokens * options.host_ms) / 1e3;
        let (counted, mut token) = ((self.queries * (self.positions + 1)) as f64, Work::default());
        token.add(&work, 1.0 / counted);
        let (mac_use, energy) = load(&token, counted / query_s, whole, options);
        let contexts = profiles
            .iter()
            .flat_map(|profile| &profile.layers)
            .flat_map(|layer| layer.attention.iter().map(|&(context, _)| context));
        QueryEstimate {
            queries: self.queries,
            ttft_ms: first_tokens.unwrap_or(0.0) / kilohertz + options.host_ms,
            query_s,
            tokens_per_s: counted / query_s,
            output_tokens_per_s: self.queries as f64 * new_tokens / query_s,
            mac_use,
            idle_devices: whole.idle_devices(),
            contexts: std::collections::BTreeSet::from_iter(contexts).into_iter().collect(),
            energy,
            work: token,
        }
    }
}
