//! The bench of a whole model: the driver's programs on a device, beside a float64 transformer.

use anyhow::Result;
use nearbank_circuits::device::DeviceSize;
use nearbank_driver::model::{Config, Model};
use nearbank_driver::{Plan, Runner};
use rand::{Rng, SeedableRng};

use crate::benches::{Bench, BenchOptions, Figures};
use crate::golden::transformer::FloatTransformer;
use crate::rig::{DramWatch, Random, expect_near};
use crate::wave::View;

pub(crate) const BENCH: Bench = Bench {
    name: "tiny",
    view: View::DEVICE,
    about: "the seeded `tiny` model on a whole device, every logit against float64",
    body: |options| run(Config::tiny(), DeviceSize::default(), TOKENS, options),
};

/// Enough to start a second block of the KV cache.
const TOKENS: usize = 20;
/// A logit's greatest error, as a share of the root mean square of its token's logits.
const BOUND: f64 = 1.0 / 8.0;

fn check_logits(cycle: u64, position: usize, expected: &[f64], actual: &[f32]) -> Result<()> {
    let bound = BOUND * (expected.iter().map(|logit| logit * logit).sum::<f64>() / expected.len() as f64).sqrt();
    for (id, &expected) in expected.iter().enumerate() {
        let actual = actual.get(id).map_or(f64::NAN, |&logit| logit.into());
        expect_near(cycle, &format_args!("logit {id} at position {position}"), expected, bound, actual)?;
    }
    Ok(())
}

fn run(config: Config, size: DeviceSize, tokens: usize, options: &BenchOptions) -> Result<Figures> {
    let model = Model::seeded(config, options.seed)?;
    let mut runner = Runner::new(&model, &options.machine(size)?, &Plan::new(tokens))?;
    let mut reference = FloatTransformer::new(&model);
    let simulator = runner.system().simulator();
    let mut watchers = (options.tap.attach(simulator)?, DramWatch::new(simulator, options.mhz));

    let (mut random, mut last_start) = (Random::seed_from_u64(options.seed), 0);
    for position in 0..tokens {
        let token = random.random_range(0..model.config().vocabulary as u32);
        last_start = runner.system().cycle();
        let logits = runner.decode(token, Some(&mut watchers))?;
        check_logits(runner.system().cycle(), position, &reference.step(token), &logits)?;
    }
    let cycles = runner.system().cycle();
    Ok(Figures {
        cycles,
        latency: format!("token {tokens} in {} cycles", cycles - last_start),
        throughput: format!("{:.0} tokens/s", tokens as f64 * options.mhz * 1e6 / cycles as f64),
    })
}

#[cfg(test)]
mod tests {
    use nearbank_driver::activation::Activation;
    use nearbank_driver::model::{Architecture, Experts, ResidualOrder, SlidingWindow};

    use super::*;

    /// `tiny` with one layer and the given hidden, FFN, heads, KV heads, head width and vocabulary.
    fn shaped(sizes: [usize; 6]) -> Config {
        let mut config = Config::tiny();
        [config.hidden, config.ffn, config.heads, config.kv_heads, config.head_dim, config.vocabulary] = sizes;
        config.layers = 1;
        config
    }

    #[track_caller]
    fn assert_accurate(config: Config, channels: usize, tokens: usize) {
        let size = DeviceSize::new(channels, 1 + channels % 5).unwrap();
        if let Err(error) = run(config.clone(), size, tokens, &BenchOptions::default()) {
            panic!("{error:#}, for {config:?} on {channels} channels");
        }
    }

    #[test]
    fn random_shapes_run_on_any_number_of_channels() {
        let mut random = Random::seed_from_u64(1);
        for _ in 0..16 {
            let [hidden, ffn, vocabulary] = [(); 3].map(|()| random.random_range(24..200));
            let [kv_heads, group, half_head] = [4, 3, 24].map(|most| random.random_range(1..=most));
            let mut config = shaped([hidden, ffn, kv_heads * group, kv_heads, 2 * half_head, vocabulary]);
            config.tied = random.random();
            assert_accurate(config, random.random_range(1..=12), 18);
        }
    }

    #[test]
    fn any_mix_of_llama_and_gpt2_parts_runs() {
        let mut random = Random::seed_from_u64(2);
        for case in 0..16 {
            let [hidden, ffn, vocabulary] = [(); 3].map(|()| random.random_range(24..200));
            let (heads, width) = (random.random_range(1..=5), random.random_range(4..40));
            let mut config = shaped([hidden, ffn, heads, heads, width, vocabulary]);
            let parts = &mut config.architecture;
            *parts = Architecture::GPT2;
            if case >= 4 {
                [parts.layer_norm, parts.learned_positions, parts.gated] = random.random();
                [parts.query_key_value_bias, parts.output_bias, parts.ffn_bias] = random.random();
                parts.activation = Activation::ALL[case % Activation::ALL.len()];
            }
            config.head_dim += usize::from(!config.architecture.learned_positions) * (width % 2);
            assert_accurate(config, random.random_range(1..=12), 4);
        }
    }

    #[test]
    fn any_order_runs_with_any_norm_window_and_cap() {
        use ResidualOrder::*;
        let mut random = Random::seed_from_u64(3);
        for case in 0..8 {
            let [hidden, ffn, vocabulary] = [(); 3].map(|()| random.random_range(24..100));
            let mut config = shaped([hidden, ffn, 4, 2, 2 * random.random_range(4..24), vocabulary]);
            let parts = &mut config.architecture;
            (parts.order, parts.layer_norm) = ([PreNorm, Sandwich, Parallel, PostNorm][case % 4], case >= 4);
            [parts.offset_gains, parts.head_norms, parts.scaled_embedding] = random.random();
            [config.score_cap, config.logit_cap] =
                [(); 2].map(|()| random.random::<bool>().then(|| random.random_range(1.0..60.0)));
            config.window = Some(SlidingWindow::new(random.random_range(1..5)));
            assert_accurate(config, random.random_range(1..=6), 6);
        }
    }

    /// With all of them chosen, no rounding can change the choice.
    #[test]
    fn experts_are_weighed_by_their_router() {
        for (count, channels) in [(1, 1), (5, 2), (16, 3)] {
            let mut config = shaped([40, 1, 2, 2, 16, 32]);
            config.experts = Some(Experts::new(count, count, 50));
            assert_accurate(config, channels, 3);
        }
    }

    #[test]
    fn a_bias_may_end_a_chunk_start_one_or_follow_a_slice() {
        for (hidden, ffn) in [(1008, 1024), (32, 40_000)] {
            let mut config = shaped([hidden, ffn, 2, 2, 16, 32]);
            config.architecture = Architecture::GPT2;
            assert_accurate(config, 5, 2);
        }
    }

    #[test]
    fn inputs_longer_than_the_global_buffer_are_summed_in_chunks() {
        assert_accurate(shaped([1100, 1050, 2, 1, 16, 1200]), 2, 2);
    }

    #[test]
    fn a_feed_forward_layer_larger_than_the_shared_buffer_runs_in_slices() {
        assert_accurate(shaped([32, 40_000, 1, 1, 16, 32]), 7, 2);
    }

    #[test]
    fn a_residual_too_wide_for_its_carry_keeps_that_in_dram() {
        assert_accurate(shaped([9000, 16, 1, 1, 16, 16]), 16, 1);
    }

    #[test]
    fn a_context_longer_than_the_global_buffer_is_weighed_in_tiles() {
        // A tile holds fewer than 64 blocks of 16 positions.
        assert_accurate(shaped([32, 16, 1, 1, 16, 16]), 1, 1060);
    }

    #[test]
    fn a_wrong_or_missing_logit_fails() {
        let check = |actual: &[f32]| check_logits(0, 0, &[2.0, -2.0], actual).is_ok();
        assert!(check(&[2.2, -2.0]));
        assert!(!check(&[2.3, -2.0]) && !check(&[2.0, f32::NAN]) && !check(&[2.0]));
    }
}
