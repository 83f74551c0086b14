//! A model's sizes and constants.

use anyhow::{Result, bail, ensure};

use super::Architecture;
use super::rope::Rope;

/// The sizes and constants of a decoder-only transformer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// What its layers are made of.
    pub architecture: Architecture,
    /// Width of the residual stream.
    pub hidden: usize,
    /// Inner width of the feed-forward network.
    pub ffn: usize,
    /// Decoder layers.
    pub layers: usize,
    /// Query heads.
    pub heads: usize,
    /// Key and value heads. Query head `h` uses number `h / (heads / kv_heads)`.
    pub kv_heads: usize,
    /// Width of one head; even with RoPE, and not always `hidden / heads`.
    pub head_dim: usize,
    /// Number of token ids.
    pub vocabulary: usize,
    /// Most tokens in a sequence, prompt included.
    pub context: usize,
    /// Added to the mean square in a norm.
    pub norm_epsilon: f64,
    /// Whether the output head is the embedding matrix.
    pub tied: bool,
    /// Tokens that end a generation.
    pub end_tokens: Vec<u32>,
    pub(super) rope: Rope,
    /// How far back some layer attends, if not to the start.
    pub(super) window: Option<usize>,
}

impl Config {
    /// The sizes of the built-in `tiny` model.
    pub fn tiny() -> Self {
        Self {
            architecture: Architecture::LLAMA,
            hidden: 80,
            ffn: 176,
            layers: 4,
            heads: 4,
            kv_heads: 2,
            head_dim: 32,
            vocabulary: 256,
            context: 2048,
            norm_epsilon: 1e-5,
            tied: false,
            end_tokens: Vec::new(),
            rope: Rope::default(),
            window: None,
        }
    }

    /// The sizes of `llama2-7b`, `llama2-13b` or `llama2-70b`, in any letter case, as Meta published them.
    pub fn llama2(name: &str) -> Option<Self> {
        let [hidden, ffn, layers, heads, kv_heads] = match name.to_ascii_lowercase().as_str() {
            "llama2-7b" => [4096, 11008, 32, 32, 32],
            "llama2-13b" => [5120, 13824, 40, 40, 40],
            "llama2-70b" => [8192, 28672, 80, 64, 8],
            _ => return None,
        };
        let (head_dim, vocabulary, context) = (hidden / heads, 32000, 4096);
        Some(Self { hidden, ffn, layers, heads, kv_heads, head_dim, vocabulary, context, ..Self::tiny() })
    }

    /// RoPE's `head_dim / 2` inverse frequencies, in radians per position, scaling included.
    /// Frequency `i` rotates elements `i` and `i + head_dim / 2` of a head.
    pub fn rope_frequencies(&self) -> Vec<f64> {
        self.rope.frequencies(self.head_dim)
    }

    /// Refuses a layer that the model does not have.
    pub fn check_layer(&self, layer: usize) -> Result<()> {
        ensure!(
            layer < self.layers,
            "there is no layer {layer}; the model's are 0 to {}",
            self.layers.saturating_sub(1)
        );
        Ok(())
    }

    /// Refuses a sequence in which a sliding window would hide a token. The driver attends to them all.
    pub(crate) fn check_window(&self, positions: usize) -> Result<()> {
        match self.window {
            Some(window) if positions > window => bail!(
                "{positions} tokens are past the model's sliding_window of {window}, and sliding it is not supported; \
                 use at most that many"
            ),
            _ => Ok(()),
        }
    }

    /// Refuses sizes that are zero, inconsistent or past the limits. Messages use the keys of a Llama's
    /// config.json, or what `renamed_keys` pairs them with.
    pub(super) fn check(&self, renamed_keys: &[(&str, &'static str)]) -> Result<()> {
        let spelt = |key: &'static str| renamed_keys.iter().find(|pair| pair.0 == key).map_or(key, |pair| pair.1);
        let Self { heads, kv_heads, head_dim, norm_epsilon, .. } = *self;
        for (key, size, limit) in [
            ("hidden_size", self.hidden, 1 << 16),
            ("intermediate_size", self.ffn, 1 << 18),
            ("num_hidden_layers", self.layers, 1 << 10),
            ("num_attention_heads", heads, 1 << 10),
            ("num_key_value_heads", kv_heads, 1 << 10),
            ("head_dim", head_dim, 1 << 10),
            ("vocab_size", self.vocabulary, 1 << 21),
            ("max_position_embeddings", self.context, 1 << 24),
        ] {
            ensure!((1..=limit).contains(&size), "{} is {size}; it must be from 1 to {limit}", spelt(key));
        }
        ensure!(
            heads.is_multiple_of(kv_heads),
            "num_attention_heads {heads} is not a multiple of num_key_value_heads {kv_heads}; correct them"
        );
        ensure!(
            self.architecture.learned_positions || head_dim.is_multiple_of(2),
            "head_dim is {head_dim}; RoPE needs it to be even"
        );
        ensure!(
            (0.0..=1.0).contains(&norm_epsilon),
            "{} is {norm_epsilon:?}; it must be from 0 to 1",
            spelt("rms_norm_eps")
        );
        Ok(())
    }
}
