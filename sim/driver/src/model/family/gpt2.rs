//! GPT-2.

use anyhow::{Result, ensure};

use super::{Family, Module, activation, end_tokens, even_share, refuse_set, size, without_aliases};
use crate::model::json::{self, Object};
use crate::model::{Architecture, Config, Weight};

pub(super) const GPT2: Family = Family {
    model_type: "gpt2",
    classes: ["GPT2LMHeadModel", "GPT2Model"],
    keys: &["n_embd n_inner n_layer n_head n_positions layer_norm_epsilon activation_function scale_attn_weights \
           scale_attn_by_inverse_layer_idx add_cross_attention"],
    renamed_keys: &RENAMED_KEYS,
    config,
    names_own_code: false,
    prefixes: &["transformer."],
    module,
    unused: &[".attn.bias", ".attn.masked_bias"],
};

const RENAMED_KEYS: [(&str, &str); 6] = [
    ("hidden_size", "n_embd"),
    ("num_hidden_layers", "n_layer"),
    ("num_attention_heads", "n_head"),
    ("max_position_embeddings", "n_positions"),
    ("intermediate_size", "n_inner"),
    ("rms_norm_eps", "layer_norm_epsilon"),
];
/// For the first four, transformers takes a Llama's spelling too.
const ALIASES: &[(&str, &str)] = RENAMED_KEYS.split_at(4).0;

fn config(file: &Object) -> Result<Config> {
    let file = &without_aliases(file, ALIASES)?;
    let activation = activation(file, "activation_function", Architecture::GPT2.activation)?;
    refuse_set(file, &["add_cross_attention", "scale_attn_by_inverse_layer_idx"], "with plain self-attention")?;
    ensure!(
        json::optional(file, "scale_attn_weights")? != Some(false),
        "scale_attn_weights is false, which is not supported; use a model that scales its scores"
    );
    let (hidden, heads) = (size(file, "n_embd", 768)?, size(file, "n_head", 12)?);
    Ok(Config {
        architecture: Architecture { activation, ..Architecture::GPT2 },
        hidden,
        ffn: json::optional(file, "n_inner")?.unwrap_or(hidden.saturating_mul(4)),
        layers: size(file, "n_layer", 12)?,
        heads,
        kv_heads: heads,
        head_dim: even_share(hidden, heads, ["n_embd", "n_head"])?,
        vocabulary: size(file, "vocab_size", 50_257)?,
        context: json::optional(file, "n_positions")?.unwrap_or(1024),
        norm_epsilon: json::optional(file, "layer_norm_epsilon")?.unwrap_or(1e-5),
        tied: json::optional(file, "tie_word_embeddings")?.unwrap_or(true),
        end_tokens: end_tokens(file)?,
        ..Config::tiny()
    })
}

fn module(weight: Weight, config: &Config) -> Module {
    use Weight::*;
    let in_layer = |layer: usize, name: &str| Module::named(format!("h.{layer}.{name}"));
    let conv1d = |layer, name| Module { transposed: true, ..in_layer(layer, name) };
    let third = |layer, part| conv1d(layer, "attn.c_attn").part(part, &[config.hidden; 3]);
    match weight {
        Embedding => Module::named("wte"),
        Positions => Module::named("wpe"),
        Head => Module::named("lm_head"),
        FinalNorm => Module::named("ln_f"),
        AttentionNorm(layer) => in_layer(layer, "ln_1"),
        Query(layer) => third(layer, 0),
        Key(layer) => third(layer, 1),
        Value(layer) => third(layer, 2),
        Output(layer) => conv1d(layer, "attn.c_proj"),
        FfnNorm(layer) => in_layer(layer, "ln_2"),
        Up(layer) => conv1d(layer, "mlp.c_fc"),
        Down(layer) => conv1d(layer, "mlp.c_proj"),
        _ => unreachable!("GPT-2 has no {weight:?}"),
    }
}
