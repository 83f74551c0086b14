//! Models with generated weights, for runs that need no download.

use anyhow::{Result, ensure};
use half::bf16;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::tensor::{Format, Layout};
use super::{Buffer, Config, Extent, Model, Parameter, Weight};

const MAX_WEIGHTS: u64 = 1 << 28;

impl Model {
    /// A model of up to 2^28 random weights, the same on every machine for one `config` and `seed`.
    ///
    /// Attention scores and logits have a standard deviation of about 2, so that an error in
    /// either shows in the result.
    pub fn seeded(config: Config, seed: u64) -> Result<Model> {
        config.check(&[])?;
        let count = |parameter: Parameter| {
            let [rows, columns] = parameter.shape(&config);
            rows as u64 * columns as u64
        };
        let total: u64 = Parameter::stored(&config).map(count).sum();
        ensure!(
            total <= MAX_WEIGHTS,
            "a seeded model of {total} weights is over the limit of {MAX_WEIGHTS}; make it smaller"
        );
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut bytes = Vec::with_capacity(2 * total as usize);
        let extents = Parameter::stored(&config)
            .map(|parameter| {
                let start = bytes.len();
                let (mean, deviation) = distribution(parameter, &config);
                for _ in 0..count(parameter) {
                    let value = mean + deviation * unit_variance(&mut random);
                    bytes.extend(bf16::from_f32(value).to_le_bytes());
                }
                let layout = Layout::row_major(parameter.shape(&config)[1]);
                (parameter, Extent { buffer: 0, bytes: start..bytes.len(), format: Format::Bf16, layout })
            })
            .collect();
        Ok(Model { config, buffers: vec![Box::new(bytes) as Buffer], extents })
    }
}

/// The mean and standard deviation of a parameter's values.
fn distribution(parameter: Parameter, config: &Config) -> (f32, f32) {
    let Parameter::Weight(weight) = parameter else { return (0.0, 0.5) };
    let [_, inputs] = weight.shape(config);
    let with_gain = |gain: f32| (0.0, gain / (inputs as f32).sqrt());
    match weight {
        _ if weight.is_norm() => (if config.architecture.offset_gains { 0.0 } else { 1.0 }, 0.25),
        // Off zero, so that a LayerNorm that kept the mean would show.
        Weight::Positions => (1.0, 0.5),
        Weight::Embedding if !config.tied && !config.architecture.scaled_embedding => (0.0, 1.0),
        Weight::Embedding | Weight::Head => with_gain(2.0),
        Weight::Query(_) | Weight::Key(_) => with_gain(1.4),
        _ => with_gain(1.0),
    }
}

/// A uniform value of mean 0 and variance 1. It is made from the generator's raw words, which,
/// unlike rand's distributions, stay the same from version to version.
pub(crate) fn unit_variance(random: &mut ChaCha8Rng) -> f32 {
    random.next_u32() as i32 as f32 / -(i32::MIN as f32) * 3f32.sqrt()
}
