//! Continues several prompts at once, keeping a different one in each pipeline stage.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use nearbank_engine::Observer;

use super::runner::Step;
use super::sampling::Sampler;
use crate::{LayerOutput, Runner};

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
}

struct Query {
    prompt: usize,
    /// Tokens that have yet to enter the pipeline. The last of them is to give logits.
    unsent: VecDeque<u32>,
    tokens_left: usize,
    sampler: Sampler,
}

/// Prompts on their way through a [`Runner`]. As many run at once as its plan has queries, and the rest
/// wait for a KV cache. Each gets the tokens that it would get alone.
pub struct Generation {
    runner: Runner,
    waiting: VecDeque<Query>,
    /// Who has each KV cache.
    running: Vec<Option<Query>>,
    /// The caches whose queries have a token to send, longest waiting first.
    ready: VecDeque<usize>,
    prefill_cycles: Option<u64>,
}

impl Generation {
    /// Each prompt gets `tokens` more, or fewer if the model ends it, from its own copy of `sampler`.
    pub fn new(runner: Runner, prompts: &[Vec<u32>], tokens: usize, sampler: &Sampler) -> Result<Self> {
        ensure!(tokens > 0 && prompts.iter().all(|prompt| !prompt.is_empty()), "an empty prompt or no new tokens");
        let query = |(prompt, ids): (usize, &Vec<u32>)| Query {
            prompt,
            unsent: ids.clone().into(),
            tokens_left: tokens,
            sampler: sampler.clone(),
        };
        let (waiting, caches) = (prompts.iter().enumerate().map(query).collect(), runner.plan().queries);
        let running = (0..caches).map(|_| None).collect();
        let mut generation = Self { runner, waiting, running, ready: VecDeque::new(), prefill_cycles: None };
        (0..caches).for_each(|cache| generation.start_next(cache));
        Ok(generation)
    }

    /// The runner, for its devices and its usage.
    pub fn runner(&self) -> &Runner {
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

    /// The cycles since the first token that gives logits entered the pipeline.
    pub fn decode_cycles(&self) -> u64 {
        self.prefill_cycles.map_or(0, |before| self.runner.usage().total_cycles() - before)
    }

    /// Runs one round, in which at most one new token comes out.
    pub fn step(&mut self, observer: Option<&mut dyn Observer>) -> Result<Option<NewToken>> {
        let entering = self.next_step();
        if entering.is_some_and(|step| step.wants_logits) {
            self.prefill_cycles.get_or_insert(self.runner.usage().total_cycles());
        }
        let Some((cache, logits)) = self.runner.advance(entering, observer)? else { return Ok(None) };
        let query = self.running[cache].as_mut().expect("a query keeps its cache until its last logits");
        let (prompt, token) = (query.prompt, query.sampler.pick(&logits)?);
        query.tokens_left -= 1;
        if query.tokens_left == 0 || self.runner.config().end_tokens.contains(&token) {
            self.start_next(cache);
        } else {
            query.unsent.push_back(token);
            self.ready.push_back(cache);
        }
        Ok(Some(NewToken { prompt, token, logits }))
    }

    fn start_next(&mut self, cache: usize) {
        self.runner.restart(cache);
        self.running[cache] = self.waiting.pop_front();
        self.ready.extend(self.running[cache].is_some().then_some(cache));
    }

    /// Prompts go first. Their tokens need not wait for each other, so one alone fills the pipeline.
    fn next_step(&mut self) -> Option<Step> {
        let unsent = |cache: usize| self.running[cache].as_ref().map_or(0, |query| query.unsent.len());
        let in_prompt = self.ready.iter().copied().find(|&cache| unsent(cache) > 1);
        let cache = in_prompt.or_else(|| self.ready.pop_front())?;
        let token = self.running[cache].as_mut()?.unsent.pop_front()?;
        Some(Step { query: cache, token, wants_logits: in_prompt.is_none() })
    }
}
