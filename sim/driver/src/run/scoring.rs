//! How likely a model finds a given text.

use anyhow::{Result, ensure};
use nearbank_engine::{Observer, System};

use super::runner::NextToken;
use crate::{Devices, Runner};

/// A text on its way through a [`Runner`], a batch of its tokens at a time.
///
/// Every token after the first is scored. A text that is longer than the KV cache is cut into *passages* that each start
/// with the last token of the one before, and see nothing earlier.
pub struct Scoring<D = System> {
    runner: Runner<D>,
    tokens: Vec<u32>,
    /// Those that have entered the pipeline.
    sent: usize,
    log_probabilities: Vec<f64>,
}

/// The natural logarithm of a token's share of the softmax.
fn log_probability(logits: &[f32], token: u32) -> Result<f64> {
    let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let below = |logit: f32| f64::from(logit) - f64::from(highest);
    let result = below(logits[token as usize]) - logits.iter().map(|&logit| below(logit).exp()).sum::<f64>().ln();
    ensure!(result.is_finite(), "the circuits gave a logit that is not finite; check the weights");
    Ok(result)
}

impl<D: Devices> Scoring<D> {
    /// For a runner that has had no token yet.
    pub fn new(runner: Runner<D>, tokens: &[u32]) -> Result<Self> {
        ensure!(tokens.len() >= 2, "a text needs two tokens to be scored, since the first is only given");
        let vocabulary = runner.config().vocabulary;
        ensure!(
            tokens.iter().all(|&id| (id as usize) < vocabulary),
            "a token is outside the vocabulary of {vocabulary}"
        );
        Ok(Self { runner, tokens: tokens.into(), sent: 0, log_probabilities: vec![] })
    }

    /// The runner, for its devices and its usage.
    pub fn runner(&self) -> &Runner<D> {
        &self.runner
    }

    /// How many passages the text is cut into.
    pub fn passages(&self) -> usize {
        (self.tokens.len() - 1).div_ceil(self.runner.plan().positions)
    }

    /// Those of the tokens after the first, as far as they are known.
    pub fn log_probabilities(&self) -> &[f64] {
        &self.log_probabilities
    }

    /// Whether all are.
    pub fn is_done(&self) -> bool {
        self.log_probabilities.len() + 1 == self.tokens.len()
    }

    /// `e` to the power of minus their mean.
    pub fn perplexity(&self) -> f64 {
        (-self.log_probabilities.iter().sum::<f64>() / self.log_probabilities.len() as f64).exp()
    }

    /// Goes one step on.
    pub fn step(&mut self, observer: Option<&mut dyn Observer>) -> Result<()> {
        let entering = if self.runner.has_room() { self.next_tokens() } else { vec![] };
        // Microbatches leave in the order in which they entered.
        for (_, logits) in self.runner.advance(&entering, true, observer)? {
            let next = self.tokens[self.log_probabilities.len() + 1];
            self.log_probabilities.push(log_probability(&logits, next)?);
        }
        Ok(())
    }

    fn next_tokens(&mut self) -> Vec<NextToken> {
        let (plan, first) = (*self.runner.plan(), self.sent);
        let passage_end = (first - first % plan.positions + plan.positions).min(self.tokens.len() - 1);
        if first.is_multiple_of(plan.positions) {
            self.runner.restart(0, passage_end + 1 - first);
        }
        self.sent = passage_end.min(first + plan.batch);
        self.tokens[first..self.sent].iter().map(|&token| NextToken { query: 0, token }).collect()
    }
}
