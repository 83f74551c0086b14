//! Gemma 1 to 3. Of a Gemma 3 that also sees images, only the language model is read.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::llama::{self, Defaults, KEYS, LLAMA, window};
use super::{Family, Module, end_tokens, nullable, read, refuse_set};
use crate::activation::Activation;
use crate::model::json::{self, Object};
use crate::model::rope::{Rope, RopeDefaults};
use crate::model::{Architecture, Config, ResidualOrder, Weight};

pub(super) const GEMMA: Family =
    Family { model_type: "gemma", classes: ["GemmaForCausalLM", "GemmaModel"], config: gemma, ..LLAMA };

pub(super) const GEMMA2: Family = Family {
    model_type: "gemma2",
    classes: ["Gemma2ForCausalLM", "Gemma2Model"],
    keys: &[
        KEYS,
        "hidden_activation query_pre_attn_scalar attn_logit_softcapping final_logit_softcapping rope_local_base_freq",
    ],
    config: gemma2,
    module,
    ..LLAMA
};

pub(super) const GEMMA3_TEXT: Family = Family {
    model_type: "gemma3_text",
    classes: ["Gemma3ForCausalLM", "Gemma3TextModel"],
    config: gemma3_text,
    ..GEMMA2
};

pub(super) const GEMMA3: Family = Family {
    model_type: "gemma3",
    classes: ["Gemma3ForConditionalGeneration", "Gemma3Model"],
    keys: &["text_config"],
    config: gemma3,
    prefixes: &["language_model.model.", "model.language_model.", "language_model.", "model."],
    unused: &["vision_tower.", "multi_modal_projector.", "rotary_emb.inv_freq"],
    ..GEMMA2
};

const ARCHITECTURE: Architecture =
    Architecture { offset_gains: true, scaled_embedding: true, activation: Activation::Gelu, ..Architecture::LLAMA };

const FIRST: Defaults = Defaults {
    architecture: ARCHITECTURE,
    hidden: 3072,
    ffn: 24_576,
    layers: 28,
    heads: 16,
    kv_heads: Some(16),
    head_dim: Some(256),
    vocabulary: 256_000,
    context: 8192,
    tied: true,
    ..Defaults::LLAMA
};

const SECOND: Defaults = Defaults {
    architecture: Architecture { order: ResidualOrder::Sandwich, ..ARCHITECTURE },
    activation_key: "hidden_activation",
    hidden: 2304,
    ffn: 9216,
    layers: 26,
    heads: 8,
    kv_heads: Some(4),
    ..FIRST
};

const THIRD: Defaults = Defaults {
    architecture: Architecture { head_norms: true, ..SECOND.architecture },
    vocabulary: 262_208,
    context: 131_072,
    rope: RopeDefaults { theta: 1e6, share: None },
    ..SECOND
};

fn causal(file: &Object, defaults: Defaults) -> Result<Config> {
    refuse_set(file, &["use_bidirectional_attention"], "that attends only to earlier tokens")?;
    defaults.read_with_biases(file)
}

fn gemma(file: &Object) -> Result<Config> {
    let mut config = causal(file, FIRST)?;
    // The first releases say `gelu` and mean its tanh form, which transformers takes.
    if config.architecture.activation == Activation::ExactGelu {
        config.architecture.activation = Activation::Gelu;
    }
    Ok(config)
}

/// By default, all layers have a window but the last of each `period`.
fn alternating(file: &Object, defaults: Defaults, period: usize, logit_cap: Option<f64>) -> Result<Config> {
    let config = causal(file, defaults)?;
    Ok(Config {
        window: window(file, config.layers, Some(4096), |layer| !(layer + 1).is_multiple_of(period))?,
        score_divisor: Some(json::optional(file, "query_pre_attn_scalar")?.unwrap_or(256.0)),
        logit_cap: nullable(file, "final_logit_softcapping", logit_cap)?,
        ..config
    })
}

fn gemma2(file: &Object) -> Result<Config> {
    let score_cap = nullable(file, "attn_logit_softcapping", Some(50.0))?;
    Ok(Config { score_cap, ..alternating(file, SECOND, 2, Some(30.0))? })
}

/// Each kind of layer has its own RoPE. As in transformers, `attn_logit_softcapping` has no effect.
fn gemma3_text(file: &Object) -> Result<Config> {
    let mut ropes: Object = json::optional(file, "rope_parameters")?.unwrap_or_default();
    let [full, sliding] = ["full_attention", "sliding_attention"].map(|kind| ropes.remove(kind).unwrap_or_default());
    ensure!(ropes.is_empty(), "rope_parameters has other keys than full_attention and sliding_attention; correct it");
    let mut of_full = file.clone();
    of_full.insert("rope_parameters".into(), full);
    let period = json::optional(file, "sliding_window_pattern")?.unwrap_or(6);
    ensure!(period > 0, "sliding_window_pattern is 0; make it positive");
    let config = alternating(&of_full, THIRD, period, None)?;

    let theta: Value = json::optional::<f64>(file, "rope_local_base_freq")?.into();
    let of_sliding = Object::from_iter([("rope_theta".into(), theta), ("rope_parameters".into(), sliding)]);
    let window_rope = Rope::parse(&of_sliding, config.context, Defaults::LLAMA.rope)?;
    ensure!(window_rope.short_context().is_none(), "longrope in sliding layers is not supported; use another scaling");
    Ok(Config { window_rope: Some(window_rope), ..config })
}

fn gemma3(file: &Object) -> Result<Config> {
    let text = read(&GEMMA3_TEXT, &json::optional(file, "text_config")?.unwrap_or_default())?;
    Ok(Config {
        tied: json::optional(file, "tie_word_embeddings")?.unwrap_or(text.tied),
        end_tokens: if file.contains_key("eos_token_id") { end_tokens(file)? } else { text.end_tokens.clone() },
        // transformers' class for these has no cap.
        logit_cap: None,
        ..text
    })
}

fn module(weight: Weight, config: &Config) -> Module {
    match weight {
        Weight::AfterAttentionNorm(layer) => Module::in_layer(layer, "post_attention_layernorm"),
        Weight::FfnNorm(layer) => Module::in_layer(layer, "pre_feedforward_layernorm"),
        Weight::AfterFfnNorm(layer) => Module::in_layer(layer, "post_feedforward_layernorm"),
        _ => llama::module(weight, config),
    }
}
