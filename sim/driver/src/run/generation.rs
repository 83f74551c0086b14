//! Continues several prompts at once, keeping a batch of them in each pipeline stage.

use std::cmp::Reverse;
use std::collections::VecDeque;

use anyhow::{Result, ensure};
use nearbank_engine::{Observer, System};
use serde::Serialize;

use super::runner::NextToken;
use super::sampling::Sampler;
use crate::{Devices, LayerOutput, Runner};

/// Why a prompt gets no more tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model chose one of its end tokens.
    EndToken,
    /// It has as many as were asked for.
    Length,
}

/// A token that has just been sampled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NewToken {
    /// The index of the prompt that it continues.
    pub prompt: usize,
    /// Its id.
    pub token: u32,
    /// What it was sampled from.
    pub logits: Vec<f32>,
    /// Why it is its prompt's last, if it is.
    pub stop: Option<StopReason>,
}

struct Query {
    prompt: usize,
    /// All of its tokens so far.
    sequence: Vec<u32>,
    /// Tokens that have yet to enter the pipeline. The last of them is to give logits.
    unsent: VecDeque<u32>,
    tokens_left: usize,
    sampler: Sampler,
}

/// Prompts on their way through a [`Runner`]. As many run at once as its plan has queries, and the rest
/// wait for a KV cache. Each gets the tokens that it would get alone. The longest start first, so no count of
/// cycles depends on the order in which they were given.
pub struct Generation<D = System> {
    runner: Runner<D>,
    waiting: VecDeque<Query>,
    /// Who has each KV cache.
    running: Vec<Option<Query>>,
    /// The caches whose queries have a token to send, longest waiting first.
    ready: VecDeque<usize>,
    /// The tokens sampled for the queries of each KV cache.
    sampled: Vec<usize>,
    /// Logits that have yet to be sampled from, each with its cache.
    answers: VecDeque<(usize, Vec<f32>)>,
}

impl<D: Devices> Generation<D> {
    /// Each prompt gets `tokens` more, or fewer if the model ends it, from its own copy of `sampler`.
    pub fn new(runner: Runner<D>, prompts: &[Vec<u32>], tokens: usize, sampler: &Sampler) -> Result<Self> {
        ensure!(tokens > 0 && prompts.iter().all(|prompt| !prompt.is_empty()), "an empty prompt or no new tokens");
        let query = |(prompt, ids): (usize, &Vec<u32>)| Query {
            prompt,
            sequence: ids.clone(),
            unsent: ids.clone().into(),
            tokens_left: tokens,
            sampler: sampler.clone(),
        };
        let mut prompts: Vec<_> = prompts.iter().enumerate().collect();
        prompts.sort_by_key(|&(_, ids)| (Reverse(ids.len()), ids));
        let (waiting, caches) = (prompts.into_iter().map(query).collect(), runner.plan().queries);
        let (running, sampled) = ((0..caches).map(|_| None).collect(), vec![0; caches]);
        let (ready, answers) = Default::default();
        let mut generation = Self { runner, waiting, running, ready, sampled, answers };
        (0..caches).for_each(|cache| generation.start_next(cache));
        Ok(generation)
    }

    /// The runner, for its devices and its usage.
    pub fn runner(&self) -> &Runner<D> {
        &self.runner
    }

    /// See [`Runner::take_layer_outputs`].
    pub fn take_layer_outputs(&mut self) -> Vec<LayerOutput> {
        self.runner.take_layer_outputs()
    }

    /// Whether every prompt has all its tokens.
    pub fn is_done(&self) -> bool {
        self.running.iter().all(Option::is_none)
    }

    /// The tokens that have yet to enter the pipeline, if the model ends no prompt early.
    pub fn tokens_left(&self) -> usize {
        let queries = self.waiting.iter().chain(self.running.iter().flatten());
        queries.map(|query| query.unsent.len() + query.tokens_left - 1).sum()
    }

    /// The cycles in which some stage worked on a token that gives logits. A prompt's last token is one.
    pub fn decode_cycles(&self) -> u64 {
        self.runner.decode_cycles()
    }

    /// The other cycles, which went to the prompts alone.
    pub fn prompt_cycles(&self) -> u64 {
        self.runner.usage().total_cycles() - self.decode_cycles()
    }

    /// What the host's sampling adds to the decode cycles. A query waits for each of its own tokens while those
    /// of the other KV caches go on, so it is the time for the cache with the most.
    pub fn host_ms(&self) -> f64 {
        self.runner.host_ms * self.sampled.iter().copied().max().unwrap_or(0) as f64
    }

    /// The time of the decode cycles and of the host.
    pub fn decode_seconds(&self, mhz: f64) -> f64 {
        self.decode_cycles() as f64 / mhz / 1e6 + self.host_ms() / 1e3
    }

    /// The new tokens so far, over that time.
    pub fn tokens_per_s(&self, mhz: f64) -> f64 {
        self.sampled.iter().sum::<usize>() as f64 / self.decode_seconds(mhz)
    }

    /// Goes one step on, in which at most one new token comes out. The later tokens of a batch take no cycles.
    pub fn step(&mut self, observer: Option<&mut dyn Observer>) -> Result<Option<NewToken>> {
        if self.answers.is_empty() {
            let (entering, wants_logits) = if self.runner.has_room() { self.next_tokens() } else { (vec![], false) };
            self.answers.extend(self.runner.advance(&entering, wants_logits, observer)?);
        }
        let Some((cache, logits)) = self.answers.pop_front() else { return Ok(None) };
        let query = self.running[cache].as_mut().expect("a query keeps its cache until its last logits");
        let (prompt, token) = (query.prompt, query.sampler.pick(&logits)?);
        self.sampled[cache] += 1;
        query.tokens_left -= 1;
        let ended = self.runner.config().end_tokens.contains(&token).then_some(StopReason::EndToken);
        let stop = ended.or((query.tokens_left == 0).then_some(StopReason::Length));
        if stop.is_some() {
            self.start_next(cache);
        } else {
            let was_short = self.runner.config().short_context() == Some(query.sequence.len());
            query.sequence.push(token);
            query.unsent.push_back(token);
            // As in transformers, a sequence that outgrows LongRoPE's short factors starts over with the long ones.
            if was_short {
                self.runner.restart(cache, query.sequence.len());
                query.unsent = query.sequence.clone().into();
            }
            self.ready.push_back(cache);
        }
        Ok(Some(NewToken { prompt, token, logits, stop }))
    }

    fn start_next(&mut self, cache: usize) {
        self.running[cache] = self.waiting.pop_front();
        self.runner.restart(cache, self.running[cache].as_ref().map_or(0, |query| query.sequence.len()));
        self.ready.extend(self.running[cache].is_some().then_some(cache));
    }

    /// A microbatch, and whether it is to give logits. Prompts go first. Their tokens need not wait for each other, so
    /// one alone fills the pipeline.
    fn next_tokens(&mut self) -> (Vec<NextToken>, bool) {
        let (batch, mut tokens) = (self.runner.plan().batch, vec![]);
        for &query in &self.ready {
            let unsent = &mut self.running[query].as_mut().expect("a cache that is ready has a query").unsent;
            let taken = (batch - tokens.len()).min(unsent.len() - 1);
            tokens.extend(unsent.drain(..taken).map(|token| NextToken { query, token }));
        }
        if !tokens.is_empty() {
            return (tokens, false);
        }
        let queries = self.runner.queries_at_once(self.running.iter().flatten().count()).min(self.ready.len());
        let last_token =
            |query: usize| Some(NextToken { query, token: self.running[query].as_mut()?.unsent.pop_front()? });
        (self.ready.drain(..queries).filter_map(last_token).collect(), queries > 0)
    }
}
