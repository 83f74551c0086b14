//! A plain float64 transformer, to check what the circuits compute.

use nearbank_driver::model::{Model, Tensor, Weight};

use super::activation;

/// Runs a model one token at a time, on the same BF16 weights that the circuits get.
#[derive(Debug)]
pub struct FloatTransformer<'a> {
    model: &'a Model,
    /// One list for each layer, with an entry for each position so far.
    cache: Vec<Vec<KeyValue>>,
}

/// One position's rotated keys and its values, head after head.
#[derive(Clone, Debug)]
struct KeyValue {
    keys: Vec<f64>,
    values: Vec<f64>,
}

impl<'a> FloatTransformer<'a> {
    /// Starts an empty sequence.
    pub fn new(model: &'a Model) -> Self {
        Self { model, cache: vec![Vec::new(); model.config().layers] }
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
        let mut residual = self.row(Weight::Embedding, token as usize);
        if self.model.config().architecture.learned_positions {
            add_scaled(&mut residual, 1.0, &self.row(Weight::Positions, self.cache[0].len()));
        }
        for layer in 0..self.model.config().layers {
            let input = self.norm(Weight::AttentionNorm(layer), &residual);
            add_scaled(&mut residual, 1.0, &self.attention(layer, &input));
            let input = self.norm(Weight::FfnNorm(layer), &residual);
            add_scaled(&mut residual, 1.0, &self.feed_forward(layer, &input));
            after_layer(layer, &mut residual);
        }
        self.project(Weight::Head, &self.norm(Weight::FinalNorm, &residual))
    }

    fn attention(&mut self, layer: usize, input: &[f64]) -> Vec<f64> {
        let config = self.model.config();
        let width = config.head_dim;
        let position = self.cache[layer].len();
        let queries = self.rotate(self.project(Weight::Query(layer), input), position);
        let keys = self.rotate(self.project(Weight::Key(layer), input), position);
        let values = self.project(Weight::Value(layer), input);
        self.cache[layer].push(KeyValue { keys, values });

        let cache = &self.cache[layer];
        let mut mixed = vec![0.0; queries.len()];
        for (head, (query, mixed)) in queries.chunks(width).zip(mixed.chunks_mut(width)).enumerate() {
            let start = head / (config.heads / config.kv_heads) * width;
            let score = |past: &KeyValue| dot(query, &past.keys[start..][..width]) / (width as f64).sqrt();
            let scores: Vec<f64> = cache.iter().map(score).collect();
            for (share, past) in softmax(&scores).into_iter().zip(cache) {
                add_scaled(mixed, share, &past.values[start..][..width]);
            }
        }
        self.project(Weight::Output(layer), &mixed)
    }

    fn feed_forward(&self, layer: usize, input: &[f64]) -> Vec<f64> {
        let architecture = self.model.config().architecture;
        let activate = |x| activation::exact(architecture.activation, x);
        let ups = self.project(Weight::Up(layer), input).into_iter();
        let inner: Vec<f64> = match architecture.gated {
            true => ups.zip(self.project(Weight::Gate(layer), input)).map(|(up, gate)| activate(gate) * up).collect(),
            false => ups.map(activate).collect(),
        };
        self.project(Weight::Down(layer), &inner)
    }

    /// RoPE: in each head, element `i` of the first half turns with element `i` of the second.
    fn rotate(&self, mut heads: Vec<f64>, position: usize) -> Vec<f64> {
        if self.model.config().architecture.learned_positions {
            return heads;
        }
        let frequencies = self.model.config().rope_frequencies();
        for head in heads.chunks_mut(2 * frequencies.len()) {
            let (first, second) = head.split_at_mut(frequencies.len());
            for ((x, y), frequency) in first.iter_mut().zip(second).zip(&frequencies) {
                let (sin, cos) = (position as f64 * frequency).sin_cos();
                (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
            }
        }
        heads
    }

    fn norm(&self, gains: Weight, input: &[f64]) -> Vec<f64> {
        let (config, size) = (self.model.config(), input.len() as f64);
        let mean = if config.architecture.layer_norm { input.iter().sum::<f64>() / size } else { 0.0 };
        let centred: Vec<f64> = input.iter().map(|value| value - mean).collect();
        let root = (dot(&centred, &centred) / size + config.norm_epsilon).sqrt();
        self.with_bias(gains, centred.iter().zip(self.row(gains, 0)).map(|(value, gain)| value / root * gain).collect())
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
