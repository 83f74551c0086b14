//! Qwen2, with biases on its queries, keys and values; Qwen3, with norms on the first two; and Qwen3 with experts.

use anyhow::{Result, ensure};

use super::llama::{Defaults, KEYS, LLAMA, window};
use super::{Family, size, without_aliases};
use crate::model::config::MAX_LAYERS;
use crate::model::json::{self, Object};
use crate::model::{Architecture, Config, Experts};

pub(super) const QWEN2: Family =
    Family { model_type: "qwen2", classes: ["Qwen2ForCausalLM", "Qwen2Model"], config: qwen2, ..LLAMA };

pub(super) const QWEN3: Family =
    Family { model_type: "qwen3", classes: ["Qwen3ForCausalLM", "Qwen3Model"], config: qwen3, ..LLAMA };

pub(super) const QWEN3_MOE: Family = Family {
    model_type: "qwen3_moe",
    classes: ["Qwen3MoeForCausalLM", "Qwen3MoeModel"],
    keys: &[
        KEYS,
        "num_experts num_experts_per_tok moe_intermediate_size norm_topk_prob decoder_sparse_step mlp_only_layers",
    ],
    renamed_keys: &[("num_local_experts", "num_experts")],
    config: qwen3_moe,
    ..LLAMA
};

const DEFAULTS: Defaults =
    Defaults { ffn: 22_016, vocabulary: 151_936, kv_heads: Some(32), context: 32_768, ..Defaults::LLAMA };
const WITH_HEAD_NORMS: Defaults =
    Defaults { architecture: Architecture { head_norms: true, ..Architecture::LLAMA }, ..DEFAULTS };

/// By default, the layers after the first `full_layers` have it. Published files give one that they do not use.
fn with_window(file: &Object, config: Config, full_layers: usize) -> Result<Config> {
    let mut file = file.clone();
    if !json::flag(&file, "use_sliding_window")? {
        file.insert("sliding_window".into(), serde_json::Value::Null);
    }
    Ok(Config { window: window(&file, config.layers, Some(4096), |layer| layer >= full_layers)?, ..config })
}

fn full_layers(file: &Object) -> Result<usize> {
    Ok(json::optional(file, "max_window_layers")?.unwrap_or(28))
}

fn qwen2(file: &Object) -> Result<Config> {
    let architecture = Architecture { query_key_value_bias: true, ..Architecture::LLAMA };
    with_window(file, Defaults { architecture, ..DEFAULTS }.read(file)?, full_layers(file)?)
}

fn qwen3(file: &Object) -> Result<Config> {
    with_window(file, Defaults { head_dim: Some(128), ..WITH_HEAD_NORMS }.read_with_biases(file)?, full_layers(file)?)
}

fn qwen3_moe(file: &Object) -> Result<Config> {
    let file = &without_aliases(file, &[("num_local_experts", "num_experts")])?;
    let defaults = Defaults { hidden: 2048, ffn: 6144, layers: 24, kv_heads: Some(4), ..WITH_HEAD_NORMS };
    let config = with_window(file, defaults.read_with_biases(file)?, 0)?;
    let step = size(file, "decoder_sparse_step", 1)?;
    ensure!(step > 0, "decoder_sparse_step is 0; make it positive");
    let listed: Vec<usize> = json::optional(file, "mlp_only_layers")?.unwrap_or_default();
    let is_dense = |layer: &usize| listed.contains(layer) || !(layer + 1).is_multiple_of(step);
    let experts = Experts {
        count: size(file, "num_experts", 128)?,
        chosen: size(file, "num_experts_per_tok", 8)?,
        ffn: size(file, "moe_intermediate_size", 768)?,
        renormalised: json::flag(file, "norm_topk_prob")?,
        dense_layers: (0..config.layers.min(MAX_LAYERS)).filter(is_dense).collect(),
    };
    let is_used = experts.count > 0 && experts.dense_layers.len() < config.layers;
    Ok(Config { experts: is_used.then_some(experts), ..config })
}
