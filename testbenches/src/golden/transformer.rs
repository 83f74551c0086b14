//! A plain float64 transformer, to check what the circuits compute.

use nearbank_driver::model::{Experts, Model, ResidualOrder, Tensor, Weight};

use super::activation;

/// Runs a model one token at a time, on the same BF16 weights that the circuits get.
#[derive(Debug)]
pub struct FloatTransformer<'a> {
    model: &'a Model,
    /// One list for each layer, with an entry for each position so far.
    cache: Vec<Vec<KeyValue>>,
    /// The length of the whole sequence, by which LongRoPE picks its factors.
    length: usize,
}

/// One position's rotated keys and its values, head after head.
#[derive(Clone, Debug)]
struct KeyValue {
    keys: Vec<f64>,
    values: Vec<f64>,
}

impl<'a> FloatTransformer<'a> {
    /// Starts an empty sequence that is to stay short.
    pub fn new(model: &'a Model) -> Self {
        Self::for_length(model, 0)
    }

    /// The same for one that is to have so many tokens, which matters only to LongRoPE.
    pub fn for_length(model: &'a Model, length: usize) -> Self {
        Self { model, cache: vec![Vec::new(); model.config().layers], length }
    }

    /// Appends `token` to the sequence and gives the logits of the next one.
    ///
    /// # Panics
    /// If `token` is outside the vocabulary.
    pub fn step(&mut self, token: u32) -> Vec<f64> {
        self.step_with(token, |_, _| {})
    }

    /// The same, showing `after_layer` each layer's number and residual stream, which it may change.
    pub fn step_with(&mut self, token: u32, mut after_layer: impl FnMut(usize, &mut [f64])) -> Vec<f64> {
        let (config, mut residual) = (self.model.config(), self.embed(token));
        for layer in 0..config.layers {
            let before = residual.clone();
            let attended = self.attention(layer, &self.norm_before(Weight::AttentionNorm(layer), &residual));
            self.add(&mut residual, attended, Weight::AfterAttentionNorm(layer));
            let source = if config.architecture.order == ResidualOrder::Parallel { &before } else { &residual };
            let input = self.norm_before(Weight::FfnNorm(layer), source);
            let update = match config.experts_of(layer) {
                Some(experts) => self.mixture(layer, experts, &input),
                None => self.feed_forward([Weight::Gate, Weight::Up, Weight::Down].map(|of| of(layer)), &input),
            };
            self.add(&mut residual, update, Weight::AfterFfnNorm(layer));
            after_layer(layer, &mut residual);
        }
        if config.architecture.final_norm {
            residual = self.norm(Weight::FinalNorm, &residual);
        }
        if config.embedding_width.is_some() {
            residual = self.project(Weight::ProjectOut, &residual);
        }
        self.project(Weight::Head, &residual).into_iter().map(|logit| capped(logit, config.logit_cap)).collect()
    }

    fn embed(&self, token: u32) -> Vec<f64> {
        let (config, mut vector) = (self.model.config(), self.row(Weight::Embedding, token as usize));
        if config.embedding_width.is_some() {
            vector = self.project(Weight::ProjectIn, &vector);
        }
        if config.architecture.scaled_embedding {
            vector.iter_mut().for_each(|value| *value *= (config.hidden as f64).sqrt());
        }
        if config.architecture.learned_positions {
            add_scaled(&mut vector, 1.0, &self.row(Weight::Positions, self.cache[0].len()));
        }
        vector
    }

    fn norm_before(&self, gains: Weight, input: &[f64]) -> Vec<f64> {
        if self.model.config().architecture.order == ResidualOrder::PostNorm {
            input.into()
        } else {
            self.norm(gains, input)
        }
    }

    fn add(&self, residual: &mut Vec<f64>, update: Vec<f64>, norm_after: Weight) {
        let order = self.model.config().architecture.order;
        add_scaled(
            residual,
            1.0,
            &if order == ResidualOrder::Sandwich { self.norm(norm_after, &update) } else { update },
        );
        if order == ResidualOrder::PostNorm {
            *residual = self.norm(norm_after, residual);
        }
    }

    fn attention(&mut self, layer: usize, input: &[f64]) -> Vec<f64> {
        let config = self.model.config();
        let width = config.head_dim;
        let [queries, keys] =
            [[Weight::Query, Weight::QueryNorm], [Weight::Key, Weight::KeyNorm]].map(|[matrix, gains]| {
                let mut heads = self.project(matrix(layer), input);
                if config.architecture.head_norms {
                    heads = heads.chunks(width).flat_map(|head| self.scaled(gains(layer), head)).collect();
                }
                self.rotate(heads, layer)
            });
        let values = self.project(Weight::Value(layer), input);
        self.cache[layer].push(KeyValue { keys, values });

        let cache = &self.cache[layer];
        let cache = &cache[config.window_of(layer).map_or(0, |window| cache.len().saturating_sub(window))..];
        let mut mixed = vec![0.0; queries.len()];
        for (head, (query, mixed)) in queries.chunks(width).zip(mixed.chunks_mut(width)).enumerate() {
            let start = head / (config.heads / config.kv_heads) * width;
            let score = |past: &KeyValue| dot(query, &past.keys[start..][..width]) * config.score_scale();
            let scores: Vec<f64> = cache.iter().map(|past| capped(score(past), config.score_cap)).collect();
            for (share, past) in softmax(&scores).into_iter().zip(cache) {
                add_scaled(mixed, share, &past.values[start..][..width]);
            }
        }
        self.project(Weight::Output(layer), &mixed)
    }

    fn feed_forward(&self, [gate, up, down]: [Weight; 3], input: &[f64]) -> Vec<f64> {
        let architecture = self.model.config().architecture;
        let activate = |x| activation::exact(architecture.activation, x);
        let ups = self.project(up, input).into_iter();
        let inner: Vec<f64> = match architecture.gated {
            true => ups.zip(self.project(gate, input)).map(|(up, gate)| activate(gate) * up).collect(),
            false => ups.map(activate).collect(),
        };
        self.project(down, &inner)
    }

    fn mixture(&self, layer: usize, experts: &Experts, input: &[f64]) -> Vec<f64> {
        let mut shares = Vec::from_iter(softmax(&self.project(Weight::Router(layer), input)).into_iter().enumerate());
        shares.sort_by(|one, other| other.1.total_cmp(&one.1));
        shares.truncate(experts.chosen);
        let total = if experts.renormalised { shares.iter().map(|(_, share)| share).sum() } else { 1.0 };
        let mut sum = vec![0.0; input.len()];
        for (expert, share) in shares {
            let weights = [Weight::ExpertGate, Weight::ExpertUp, Weight::ExpertDown].map(|of| of(layer, expert));
            add_scaled(&mut sum, share / total, &self.feed_forward(weights, input));
        }
        sum
    }

    /// RoPE: of the elements that it turns in each head, number `i` of the first half turns with that of the second.
    fn rotate(&self, mut heads: Vec<f64>, layer: usize) -> Vec<f64> {
        let config = self.model.config();
        if config.architecture.learned_positions {
            return heads;
        }
        let (rotation, position) =
            (config.rotation(config.window_of(layer).is_some(), self.length), self.cache[layer].len());
        for head in heads.chunks_mut(config.head_dim) {
            let (first, second) = head.split_at_mut(rotation.frequencies.len());
            for ((x, y), frequency) in first.iter_mut().zip(second).zip(&rotation.frequencies) {
                let (sin, cos) = (position as f64 * frequency).sin_cos();
                (*x, *y) = (rotation.gain * (*x * cos - *y * sin), rotation.gain * (*y * cos + *x * sin));
            }
        }
        heads
    }

    fn norm(&self, gains: Weight, input: &[f64]) -> Vec<f64> {
        let is_centred = self.model.config().architecture.layer_norm;
        let mean = if is_centred { input.iter().sum::<f64>() / input.len() as f64 } else { 0.0 };
        self.with_bias(gains, self.scaled(gains, &Vec::from_iter(input.iter().map(|value| value - mean))))
    }

    /// RMSNorm.
    fn scaled(&self, gains: Weight, input: &[f64]) -> Vec<f64> {
        let config = self.model.config();
        let (root, offset) =
            ((dot(input, input) / input.len() as f64 + config.norm_epsilon).sqrt(), config.architecture.offset_gains);
        input.iter().zip(self.row(gains, 0)).map(|(value, gain)| value / root * (gain + f64::from(offset))).collect()
    }

    fn project(&self, matrix: Weight, input: &[f64]) -> Vec<f64> {
        let rows = 0..self.model.tensor(matrix).rows();
        self.with_bias(matrix, rows.map(|row| dot(&self.row(matrix, row), input)).collect())
    }

    fn with_bias(&self, weight: Weight, mut outputs: Vec<f64>) -> Vec<f64> {
        if let Some(bias) = self.model.bias(weight) {
            add_scaled(&mut outputs, 1.0, &widened(bias, 0));
        }
        outputs
    }

    fn row(&self, weight: Weight, row: usize) -> Vec<f64> {
        widened(self.model.tensor(weight), row)
    }
}

fn widened(tensor: Tensor<'_>, row: usize) -> Vec<f64> {
    tensor.row(row).into_iter().map(|bits| f64::from(f32::from_bits(u32::from(bits) << 16))).collect()
}

fn capped(value: f64, cap: Option<f64>) -> f64 {
    cap.map_or(value, |cap| cap * (value / cap).tanh())
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

fn softmax(scores: &[f64]) -> Vec<f64> {
    let largest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let powers: Vec<f64> = scores.iter().map(|score| (score - largest).exp()).collect();
    let total: f64 = powers.iter().sum();
    powers.into_iter().map(|power| power / total).collect()
}
