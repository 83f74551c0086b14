//! A model's sizes and constants.

use anyhow::{Result, ensure};
use nearbank_engine::Routines;

use super::rope::{Rope, Rotation};
use super::{Architecture, Experts, SlidingWindow};

pub(super) const MAX_LAYERS: usize = 1 << 10;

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
    /// The width of the embedding and the head, if projections join them to the residual stream.
    pub embedding_width: Option<usize>,
    /// Scores are divided by the root of this, in place of `head_dim`'s.
    pub score_divisor: Option<f64>,
    /// Attention's scores become `cap * tanh(score / cap)`.
    pub score_cap: Option<f64>,
    /// The same for the logits.
    pub logit_cap: Option<f64>,
    /// Without one, every layer attends to all earlier tokens.
    pub window: Option<SlidingWindow>,
    /// Without them, every layer has one feed-forward network.
    pub experts: Option<Experts>,
    pub(super) rope: Rope,
    /// That of the layers with a window, if it is another.
    pub(super) window_rope: Option<Rope>,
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
            embedding_width: None,
            score_divisor: None,
            score_cap: None,
            logit_cap: None,
            window: None,
            experts: None,
            rope: Rope::default(),
            window_rope: None,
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

    /// The frequencies of [`Config::rotation`] for a short sequence, in a layer without a window.
    pub fn rope_frequencies(&self) -> Vec<f64> {
        self.rotation(false, 0).frequencies
    }

    /// RoPE in a layer with or without a window, for a sequence of so many tokens.
    pub fn rotation(&self, is_windowed: bool, tokens: usize) -> Rotation {
        self.window_rope.as_ref().filter(|_| is_windowed).unwrap_or(&self.rope).rotation(self.head_dim, tokens)
    }

    /// With LongRoPE, the longest sequence that takes the short factors. In a longer one every token takes the long ones.
    pub fn short_context(&self) -> Option<usize> {
        self.rope.short_context()
    }

    pub(crate) fn rotated_pairs(&self) -> usize {
        self.rope.pairs(self.head_dim)
    }

    pub(crate) fn has_window_rope(&self) -> bool {
        self.window_rope.is_some()
    }

    /// What attention multiplies its scores by.
    pub fn score_scale(&self) -> f64 {
        self.score_divisor.unwrap_or(self.head_dim as f64).sqrt().recip()
    }

    /// The tokens that a layer's attention sees, if it has a window.
    pub fn window_of(&self, layer: usize) -> Option<usize> {
        self.window.as_ref().filter(|window| !window.full_layers.contains(&layer)).map(|window| window.tokens)
    }

    /// A layer's experts, if it has any.
    pub fn experts_of(&self, layer: usize) -> Option<&Experts> {
        self.experts.as_ref().filter(|experts| !experts.dense_layers.contains(&layer))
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

    /// Refuses sizes that are zero, inconsistent or past the limits. Messages use the keys of a Llama's
    /// config.json, or what `renamed_keys` pairs them with.
    pub(super) fn check(&self, renamed_keys: &[(&str, &'static str)]) -> Result<()> {
        let spelt = |key: &'static str| renamed_keys.iter().find(|pair| pair.0 == key).map_or(key, |pair| pair.1);
        let Self { heads, kv_heads, head_dim, norm_epsilon, .. } = *self;
        for (key, size, limit) in [
            ("hidden_size", self.hidden, 1 << 16),
            ("intermediate_size", self.ffn, 1 << 18),
            ("num_hidden_layers", self.layers, MAX_LAYERS),
            ("num_attention_heads", heads, 1 << 10),
            ("num_key_value_heads", kv_heads, 1 << 10),
            ("head_dim", head_dim, 1 << 10),
            ("vocab_size", self.vocabulary, 1 << 21),
            ("max_position_embeddings", self.context, 1 << 24),
            ("word_embed_proj_dim", self.embedding_width.unwrap_or(1), 1 << 16),
            ("sliding_window", self.window.as_ref().map_or(1, |window| window.tokens), usize::MAX >> 1),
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
        for (key, value) in [
            ("query_pre_attn_scalar", self.score_divisor),
            ("attn_logit_softcapping", self.score_cap),
            ("final_logit_softcapping", self.logit_cap),
        ] {
            let value = value.unwrap_or(1.0);
            ensure!((1e-6..=1e6).contains(&value), "{key} is {value:?}; it must be from 1e-6 to 1e6");
        }
        if let Some(Experts { count, chosen, ffn, .. }) = self.experts {
            for (key, size, limit) in [
                ("num_local_experts", count, Routines::MAX_CANDIDATES),
                ("num_experts_per_tok", chosen, count.min(Routines::MAX_CHOSEN)),
                ("moe_intermediate_size", ffn, 1 << 18),
            ] {
                ensure!((1..=limit).contains(&size), "{} is {size}; it must be from 1 to {limit}", spelt(key));
            }
        }
        [&self.rope].into_iter().chain(&self.window_rope).try_for_each(|rope| rope.check(head_dim))?;
        self.check_combination()
    }

    /// No family has these together.
    fn check_combination(&self) -> Result<()> {
        let Architecture { head_norms, learned_positions, final_norm, gated, ffn_bias, .. } = self.architecture;
        ensure!(!(head_norms && learned_positions), "norms on queries and keys need RoPE; leave one out");
        ensure!(
            learned_positions || self.embedding_width.is_none(),
            "a projected embedding needs learned positions; leave it out"
        );
        ensure!(final_norm || self.logit_cap.is_none(), "a cap on the logits needs a final norm; leave it out");
        ensure!(self.experts.is_none() || gated && !ffn_bias, "experts have a gate and no biases; describe them so");
        Ok(())
    }
}
