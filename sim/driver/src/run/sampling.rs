//! Chooses the next token from the logits.

use anyhow::{Result, bail, ensure};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Chooses tokens, greedily or at random.
#[derive(Clone, Debug)]
pub struct Sampler {
    candidates: usize,
    temperature: f64,
    random: ChaCha8Rng,
}

impl Sampler {
    /// Always picks the largest logit.
    pub fn greedy() -> Sampler {
        Self { candidates: 1, temperature: 1.0, random: ChaCha8Rng::seed_from_u64(0) }
    }

    /// Draws from the softmax of `logits / temperature`, over the `top_k` largest or over all.
    /// A temperature of 0 is greedy.
    pub fn random(top_k: Option<usize>, temperature: f64, seed: u64) -> Result<Sampler> {
        ensure!(top_k != Some(0), "top-k is 0; make it 1 or more");
        ensure!(
            temperature.is_finite() && temperature >= 0.0,
            "the temperature is {temperature}; make it a finite number, 0 or more"
        );
        if temperature == 0.0 {
            return Ok(Self::greedy());
        }
        Ok(Self { candidates: top_k.unwrap_or(usize::MAX), temperature, random: ChaCha8Rng::seed_from_u64(seed) })
    }

    /// The next token. Among equal logits the lowest id ranks first. A NaN is an error.
    pub fn pick(&mut self, logits: &[f32]) -> Result<u32> {
        if let Some(id) = logits.iter().position(|logit| logit.is_nan()) {
            bail!("the logit of token {id} is NaN; check the weights, and the circuits if you changed them");
        }
        let candidates = top(logits, self.candidates);
        let Some(&(best, largest)) = candidates.first() else {
            bail!("there are no logits to pick from; run the model on a token first");
        };
        if largest.is_infinite() {
            return Ok(best);
        }
        let mut total = 0.0;
        let running_totals: Vec<f64> = candidates
            .iter()
            .map(|&(_, logit)| {
                total += ((f64::from(logit) - f64::from(largest)) / self.temperature).exp();
                total
            })
            .collect();
        let draw = self.random.random::<f64>() * total;
        Ok(candidates[running_totals.partition_point(|&sum| sum < draw)].0)
    }
}

/// The `k` largest logits with their ids, largest first. Ties go to the lowest id; NaN ranks last.
pub fn top(logits: &[f32], k: usize) -> Vec<(u32, f32)> {
    let by_rank = |&(left_id, left): &(u32, f32), &(right_id, right): &(u32, f32)| {
        let by_logit = right.partial_cmp(&left).unwrap_or(left.is_nan().cmp(&right.is_nan()));
        by_logit.then(left_id.cmp(&right_id))
    };
    let mut ranked: Vec<_> = (0..).zip(logits.iter().copied()).collect();
    if k < ranked.len() {
        ranked.select_nth_unstable_by(k, by_rank);
        ranked.truncate(k);
        ranked.shrink_to_fit();
    }
    ranked.sort_unstable_by(by_rank);
    ranked
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn draws(mut sampler: Sampler, logits: &[f32]) -> Vec<u32> {
        (0..10_000).map(|_| sampler.pick(logits).unwrap()).collect()
    }

    #[test]
    fn ties_go_to_the_lowest_id_and_nan_ranks_last() {
        let logits = [f32::NAN, -0.0, 2.0, 0.0, 2.0, f32::NEG_INFINITY];
        for k in 0..8 {
            let ids: Vec<u32> = top(&logits, k).iter().map(|&(id, _)| id).collect();
            assert_eq!(ids, [2, 4, 1, 3, 5, 0][..k.min(6)]);
        }
        for sampler in [Sampler::greedy(), Sampler::random(None, 0.0, 7).unwrap()] {
            assert!(draws(sampler, &logits[1..]).iter().all(|&id| id == 1));
        }
    }

    #[test]
    fn draws_follow_the_softmax_of_the_top_k_and_the_seed() {
        let logits = [1f32, 2.0, 0.9, 3.0].map(f32::ln);
        let with_seed = |seed| draws(Sampler::random(Some(3), 0.5, seed).unwrap(), &logits);
        let drawn = with_seed(1);
        for (id, weight) in (0..).zip([1.0, 4.0, 0.0, 9.0]) {
            let count = drawn.iter().filter(|&&drawn| drawn == id).count();
            assert_abs_diff_eq!(count as f64 / drawn.len() as f64, weight / 14.0, epsilon = 0.015);
        }
        assert_eq!(drawn, with_seed(1));
        assert_ne!(drawn, with_seed(2));
    }

    #[test]
    fn extreme_logits_and_temperatures_pick_the_largest() {
        let mut sampler = Sampler::random(None, f64::MIN_POSITIVE, 0).unwrap();
        for largest in [1.0, f32::MAX, f32::INFINITY] {
            assert_eq!(sampler.pick(&[f32::NEG_INFINITY, largest, 0.5]).unwrap(), 1);
        }
    }

    #[test]
    fn bad_settings_and_logits_are_errors() {
        for (top_k, temperature) in [(Some(0), 1.0), (None, -1.0), (None, f64::NAN)] {
            assert!(Sampler::random(top_k, temperature, 0).is_err());
        }
        assert!(Sampler::greedy().pick(&[]).is_err());
        let error = Sampler::greedy().pick(&[1.0, f32::NAN]).unwrap_err();
        assert!(error.to_string().contains("token 1 is NaN"));
    }
}
