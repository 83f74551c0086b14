//! OPT: a GPT-2 with ReLU. OPT-350M has its norms after the blocks, and a narrower embedding.

use anyhow::{Result, ensure};

use super::{Family, Module, activation, end_tokens, even_share, size};
use crate::activation::Activation;
use crate::model::json::{self, Object};
use crate::model::{Architecture, Config, ResidualOrder, Weight};

pub(super) const OPT: Family = Family {
    model_type: "opt",
    classes: ["OPTForCausalLM", "OPTModel"],
    keys: &["hidden_size ffn_dim num_hidden_layers num_attention_heads max_position_embeddings activation_function \
             do_layer_norm_before _remove_final_layer_norm word_embed_proj_dim enable_bias \
             layer_norm_elementwise_affine"],
    renamed_keys: &[("intermediate_size", "ffn_dim")],
    config,
    names_own_code: false,
    prefixes: &["model.decoder.", "decoder."],
    module,
    unused: &[],
};

/// The table of positions starts with rows that no token uses.
const SKIPPED_POSITIONS: usize = 2;

fn config(file: &Object) -> Result<Config> {
    let is_on = |key| anyhow::Ok(json::optional(file, key)?.unwrap_or(true));
    ensure!(
        is_on("layer_norm_elementwise_affine")?,
        "layer_norm_elementwise_affine is false, which is not supported; use a model whose norms have weights"
    );
    let (biased, norms_first) = (is_on("enable_bias")?, is_on("do_layer_norm_before")?);
    let (hidden, heads) = (size(file, "hidden_size", 768)?, size(file, "num_attention_heads", 12)?);
    Ok(Config {
        architecture: Architecture {
            order: if norms_first { ResidualOrder::PreNorm } else { ResidualOrder::PostNorm },
            final_norm: norms_first && !json::flag(file, "_remove_final_layer_norm")?,
            activation: activation(file, "activation_function", Activation::Relu)?,
            query_key_value_bias: biased,
            output_bias: biased,
            ffn_bias: biased,
            ..Architecture::GPT2
        },
        hidden,
        ffn: size(file, "ffn_dim", 3072)?,
        layers: size(file, "num_hidden_layers", 12)?,
        heads,
        kv_heads: heads,
        head_dim: even_share(hidden, heads, ["hidden_size", "num_attention_heads"])?,
        vocabulary: size(file, "vocab_size", 50_272)?,
        context: size(file, "max_position_embeddings", 2048)?,
        norm_epsilon: 1e-5,
        tied: is_on("tie_word_embeddings")?,
        end_tokens: end_tokens(file)?,
        embedding_width: json::optional(file, "word_embed_proj_dim")?.filter(|&width| width != hidden),
        ..Config::tiny()
    })
}

fn module(weight: Weight, config: &Config) -> Module {
    use Weight::*;
    match weight {
        Embedding => Module::named("embed_tokens"),
        Positions => Module::named("embed_positions").part(1, &[SKIPPED_POSITIONS, config.context]),
        ProjectIn => Module::named("project_in"),
        ProjectOut => Module::named("project_out"),
        Head => Module::named("lm_head"),
        FinalNorm => Module::named("final_layer_norm"),
        AttentionNorm(layer) | AfterAttentionNorm(layer) => Module::in_layer(layer, "self_attn_layer_norm"),
        Query(layer) => Module::in_layer(layer, "self_attn.q_proj"),
        Key(layer) => Module::in_layer(layer, "self_attn.k_proj"),
        Value(layer) => Module::in_layer(layer, "self_attn.v_proj"),
        Output(layer) => Module::in_layer(layer, "self_attn.out_proj"),
        FfnNorm(layer) | AfterFfnNorm(layer) => Module::in_layer(layer, "final_layer_norm"),
        Up(layer) => Module::in_layer(layer, "fc1"),
        Down(layer) => Module::in_layer(layer, "fc2"),
        _ => unreachable!("OPT has no {weight:?}"),
    }
}
