//! Llama, and Mistral, which differs only in its defaults.

use anyhow::{Result, ensure};

use super::{Family, Module, end_tokens, even_share, expect_activation, refuse_set};
use crate::model::json::{self, Object};
use crate::model::rope::Rope;
use crate::model::{Architecture, Config, Weight};

pub(super) const LLAMA: Family = Family {
    model_type: "llama",
    classes: ["LlamaForCausalLM", "LlamaModel"],
    renamed_keys: &[],
    config: |file| config(file, Defaults { kv_heads: None, context: 2048, window: None }),
    prefix: "model.",
    module,
    derived: &["rotary_emb.inv_freq"],
};

pub(super) const MISTRAL: Family = Family {
    model_type: "mistral",
    classes: ["MistralForCausalLM", "MistralModel"],
    config: |file| config(file, Defaults { kv_heads: Some(8), context: 131_072, window: Some(4096) }),
    ..LLAMA
};

/// What transformers assumes for keys that a file leaves out.
struct Defaults {
    kv_heads: Option<usize>,
    context: usize,
    window: Option<usize>,
}

fn config(file: &Object, defaults: Defaults) -> Result<Config> {
    expect_activation(file, "hidden_act", &["silu", "swish"])?;
    refuse_set(file, &["attention_bias", "mlp_bias"], "without biases")?;
    refuse_set(file, &["rope_interleaved", "rope_traditional"], "with rotate-half RoPE")?;
    // An explicit null switches a default off.
    let size_or = |key, default| match file.contains_key(key) {
        true => json::optional::<usize>(file, key),
        false => Ok(default),
    };
    let (hidden, heads) = (json::required(file, "hidden_size")?, json::required(file, "num_attention_heads")?);
    let context = json::optional(file, "max_position_embeddings")?.unwrap_or(defaults.context);
    let window = size_or("sliding_window", defaults.window)?;
    ensure!(window != Some(0), "sliding_window is 0; make it positive or null");
    Ok(Config {
        architecture: Architecture::LLAMA,
        hidden,
        ffn: json::required(file, "intermediate_size")?,
        layers: json::required(file, "num_hidden_layers")?,
        heads,
        kv_heads: size_or("num_key_value_heads", defaults.kv_heads)?.unwrap_or(heads),
        head_dim: json::optional(file, "head_dim")?
            .map_or_else(|| even_share(hidden, heads, ["hidden_size", "num_attention_heads"]), Ok)?,
        vocabulary: json::required(file, "vocab_size")?,
        // Within one window, sliding-window attention is full attention.
        context: context.min(window.unwrap_or(context)),
        norm_epsilon: json::optional(file, "rms_norm_eps")?.unwrap_or(1e-6),
        tied: json::optional(file, "tie_word_embeddings")?.unwrap_or(false),
        end_tokens: end_tokens(file)?,
        rope: Rope::parse(file)?,
    })
}

fn module(weight: Weight) -> Module {
    use Weight::*;
    let in_layer = |layer: usize, name: &str| Module::named(format!("layers.{layer}.{name}"));
    match weight {
        Embedding => Module::named("embed_tokens"),
        Head => Module::named("lm_head"),
        FinalNorm => Module::named("norm"),
        AttentionNorm(layer) => in_layer(layer, "input_layernorm"),
        Query(layer) => in_layer(layer, "self_attn.q_proj"),
        Key(layer) => in_layer(layer, "self_attn.k_proj"),
        Value(layer) => in_layer(layer, "self_attn.v_proj"),
        Output(layer) => in_layer(layer, "self_attn.o_proj"),
        FfnNorm(layer) => in_layer(layer, "post_attention_layernorm"),
        Gate(layer) => in_layer(layer, "mlp.gate_proj"),
        Up(layer) => in_layer(layer, "mlp.up_proj"),
        Down(layer) => in_layer(layer, "mlp.down_proj"),
        Positions => unreachable!("Llama has no {weight:?}"),
    }
}
