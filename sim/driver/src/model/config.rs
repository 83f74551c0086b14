//! A model's sizes and constants, from a Hugging Face config.json.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;

use super::json::{self, Object};
use super::rope::Rope;

/// The sizes and constants of a Llama-family model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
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
    /// Width of one head; even, and not always `hidden / heads`.
    pub head_dim: usize,
    /// Number of token ids.
    pub vocabulary: usize,
    /// Most tokens in a sequence, prompt included.
    pub context: usize,
    /// Added to the mean square in RMSNorm.
    pub norm_epsilon: f64,
    /// Whether the output head is the embedding matrix.
    pub tied: bool,
    /// Tokens that end a generation.
    pub end_tokens: Vec<u32>,
    rope: Rope,
}

/// What transformers assumes for keys that a file leaves out, where the families differ.
struct Defaults {
    kv_heads: Option<usize>,
    context: usize,
    window: Option<usize>,
}

const LLAMA: Defaults = Defaults { kv_heads: None, context: 2048, window: None };
const MISTRAL: Defaults = Defaults { kv_heads: Some(8), context: 131_072, window: Some(4096) };

impl Config {
    /// The sizes of the built-in `tiny` model.
    pub fn tiny() -> Self {
        Self {
            hidden: 80,
            ffn: 176,
            layers: 2,
            heads: 4,
            kv_heads: 2,
            head_dim: 32,
            vocabulary: 256,
            context: 2048,
            norm_epsilon: 1e-5,
            tied: false,
            end_tokens: Vec::new(),
            rope: Rope::default(),
        }
    }

    /// RoPE's `head_dim / 2` inverse frequencies, in radians per position, scaling included.
    /// Frequency `i` rotates elements `i` and `i + head_dim / 2` of a head.
    pub fn rope_frequencies(&self) -> Vec<f64> {
        self.rope.frequencies(self.head_dim)
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        Self::parse(&json::read(path)?).map_err(|error| anyhow!("{path:?}: {error}"))
    }

    fn parse(file: &Object) -> Result<Self> {
        let defaults = match json::required::<String>(file, "model_type")?.as_str() {
            "llama" => LLAMA,
            "mistral" => MISTRAL,
            other => bail!("model_type {other:?} is not supported; use a llama or mistral model"),
        };
        refuse_unsupported(file)?;
        // An explicit null switches a default off.
        let size_or = |key, default| match file.contains_key(key) {
            true => json::optional::<usize>(file, key),
            false => Ok(default),
        };
        let hidden: usize = json::required(file, "hidden_size")?;
        let heads = json::required(file, "num_attention_heads")?;
        let head_dim = json::optional(file, "head_dim")?;
        let context = json::optional(file, "max_position_embeddings")?.unwrap_or(defaults.context);
        let window = size_or("sliding_window", defaults.window)?;
        ensure!(window != Some(0), "sliding_window is 0; make it positive or null");
        ensure!(
            head_dim.is_some() || heads == 0 || hidden.is_multiple_of(heads),
            "hidden_size {hidden} is not a multiple of num_attention_heads {heads}; correct them or give head_dim"
        );
        let config = Self {
            hidden,
            ffn: json::required(file, "intermediate_size")?,
            layers: json::required(file, "num_hidden_layers")?,
            heads,
            kv_heads: size_or("num_key_value_heads", defaults.kv_heads)?.unwrap_or(heads),
            head_dim: head_dim.unwrap_or(hidden / heads.max(1)),
            vocabulary: json::required(file, "vocab_size")?,
            // Within one window, sliding-window attention is full attention.
            context: context.min(window.unwrap_or(context)),
            norm_epsilon: json::optional(file, "rms_norm_eps")?.unwrap_or(1e-6),
            tied: json::optional(file, "tie_word_embeddings")?.unwrap_or(false),
            end_tokens: match file.get("eos_token_id") {
                Some(Value::Array(_)) => json::required(file, "eos_token_id")?,
                _ => Vec::from_iter(json::optional::<u32>(file, "eos_token_id")?),
            },
            rope: Rope::parse(file)?,
        };
        config.check()?;
        Ok(config)
    }

    /// Refuses sizes that are zero, inconsistent or past the limits.
    pub(super) fn check(&self) -> Result<()> {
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
            ensure!((1..=limit).contains(&size), "{key} is {size}; it must be from 1 to {limit}");
        }
        ensure!(
            heads.is_multiple_of(kv_heads),
            "num_attention_heads {heads} is not a multiple of num_key_value_heads {kv_heads}; correct them"
        );
        ensure!(head_dim.is_multiple_of(2), "head_dim is {head_dim}; RoPE needs it to be even");
        ensure!((0.0..=1.0).contains(&norm_epsilon), "rms_norm_eps is {norm_epsilon:?}; it must be from 0 to 1");
        Ok(())
    }
}

/// Refuses the settings that would change the result and that the driver does not implement.
fn refuse_unsupported(file: &Object) -> Result<()> {
    for name in json::optional::<Vec<String>>(file, "architectures")?.unwrap_or_default() {
        let supported = ["LlamaForCausalLM", "LlamaModel", "MistralForCausalLM", "MistralModel"];
        ensure!(
            supported.iter().any(|known| known.eq_ignore_ascii_case(&name)),
            "the architecture {name:?} is not supported; use a LlamaForCausalLM or MistralForCausalLM model"
        );
    }
    if let Some(activation) = json::optional::<String>(file, "hidden_act")? {
        ensure!(
            ["silu", "swish"].contains(&activation.as_str()),
            "hidden_act {activation:?} is not supported; use a model with silu"
        );
    }
    for (key, remedy) in [
        ("attention_bias", "without biases"),
        ("mlp_bias", "without biases"),
        ("rope_interleaved", "with rotate-half RoPE"),
        ("rope_traditional", "with rotate-half RoPE"),
        ("quantization_config", "with BF16, F16 or F32 weights"),
        ("quantization", "with BF16, F16 or F32 weights"),
        ("auto_map", "that needs no code of its own"),
    ] {
        ensure!(
            matches!(file.get(key), None | Some(Value::Null | Value::Bool(false))),
            "{key} is set, which is not supported; use a model {remedy}"
        );
    }
    Ok(())
}
