//! GPT-NeoX and Pythia: LayerNorm, partial RoPE, and both blocks of a layer on the same input.

use anyhow::Result;

use super::{Family, Module, activation, end_tokens, even_share, size, without_aliases};
use crate::activation::Activation;
use crate::model::json::{self, Object};
use crate::model::rope::{DEFAULT_THETA, Rope, RopeDefaults};
use crate::model::tensor::Outputs;
use crate::model::{Architecture, Config, ResidualOrder, Weight};

pub(super) const GPT_NEOX: Family = Family {
    model_type: "gpt_neox",
    classes: ["GPTNeoXForCausalLM", "GPTNeoXModel"],
    keys: &["hidden_size intermediate_size num_hidden_layers num_attention_heads max_position_embeddings hidden_act \
             layer_norm_eps use_parallel_residual attention_bias rotary_pct rotary_emb_base rope_scaling \
             rope_parameters"],
    renamed_keys: &[("rms_norm_eps", "layer_norm_eps")],
    config,
    names_own_code: false,
    prefixes: &["gpt_neox."],
    module,
    unused: &[".attention.bias", ".attention.masked_bias", "rotary_emb.inv_freq"],
};

fn config(file: &Object) -> Result<Config> {
    let file = &without_aliases(file, &[("rotary_emb_base", "rope_theta"), ("rotary_pct", "partial_rotary_factor")])?;
    let is_on = |key| anyhow::Ok(json::optional(file, key)?.unwrap_or(true));
    let (hidden, heads) = (size(file, "hidden_size", 6144)?, size(file, "num_attention_heads", 64)?);
    let (biased, context) = (is_on("attention_bias")?, size(file, "max_position_embeddings", 2048)?);
    let rope = Rope::parse(file, context, RopeDefaults { theta: DEFAULT_THETA, share: Some(0.25) })?;
    Ok(Config {
        architecture: Architecture {
            order: if is_on("use_parallel_residual")? { ResidualOrder::Parallel } else { ResidualOrder::PreNorm },
            learned_positions: false,
            activation: activation(file, "hidden_act", Activation::ExactGelu)?,
            query_key_value_bias: biased,
            output_bias: biased,
            ..Architecture::GPT2
        },
        hidden,
        ffn: size(file, "intermediate_size", 24_576)?,
        layers: size(file, "num_hidden_layers", 44)?,
        heads,
        kv_heads: heads,
        head_dim: even_share(hidden, heads, ["hidden_size", "num_attention_heads"])?,
        vocabulary: size(file, "vocab_size", 50_432)?,
        context: rope.stretch(context),
        norm_epsilon: json::optional(file, "layer_norm_eps")?.unwrap_or(1e-5),
        tied: json::flag(file, "tie_word_embeddings")?,
        end_tokens: end_tokens(file)?,
        rope,
        ..Config::tiny()
    })
}

fn module(weight: Weight, &Config { hidden, head_dim, .. }: &Config) -> Module {
    use Weight::*;
    // Each head's query, key and value lie together.
    let projection = |layer, part: usize| Module {
        outputs: Outputs { first: part * head_dim, run: head_dim, period: 3 * head_dim },
        others: 2 * hidden,
        ..Module::in_layer(layer, "attention.query_key_value")
    };
    match weight {
        Embedding => Module::named("embed_in"),
        Head => Module::named("embed_out"),
        FinalNorm => Module::named("final_layer_norm"),
        AttentionNorm(layer) => Module::in_layer(layer, "input_layernorm"),
        Query(layer) => projection(layer, 0),
        Key(layer) => projection(layer, 1),
        Value(layer) => projection(layer, 2),
        Output(layer) => Module::in_layer(layer, "attention.dense"),
        FfnNorm(layer) => Module::in_layer(layer, "post_attention_layernorm"),
        Up(layer) => Module::in_layer(layer, "mlp.dense_h_to_4h"),
        Down(layer) => Module::in_layer(layer, "mlp.dense_4h_to_h"),
        _ => unreachable!("GPT-NeoX has no {weight:?}"),
    }
}
