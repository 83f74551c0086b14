//! Mistral, a Llama with a window, and Mixtral, a Mistral with experts.

use anyhow::Result;

use super::llama::{self, Defaults, KEYS, LLAMA, window};
use super::{Family, Module, refuse_set, size, without_aliases};
use crate::model::json::Object;
use crate::model::rope::RopeDefaults;
use crate::model::{Config, Experts, Weight};

pub(super) const MISTRAL: Family =
    Family { model_type: "mistral", classes: ["MistralForCausalLM", "MistralModel"], config: mistral, ..LLAMA };

pub(super) const MIXTRAL: Family = Family {
    model_type: "mixtral",
    classes: ["MixtralForCausalLM", "MixtralModel"],
    keys: &[KEYS, "num_local_experts num_experts_per_tok"],
    config: mixtral,
    module,
    ..LLAMA
};

const DEFAULTS: Defaults = Defaults { ffn: 14_336, kv_heads: Some(8), context: 131_072, ..Defaults::LLAMA };

fn read(file: &Object, defaults: Defaults, default_window: Option<usize>) -> Result<Config> {
    refuse_set(file, &["attention_bias", "mlp_bias"], "without biases, which Mistral does not have")?;
    let config = defaults.read(file)?;
    Ok(Config { window: window(file, config.layers, default_window, |_| true)?, ..config })
}

fn mistral(file: &Object) -> Result<Config> {
    read(file, DEFAULTS, Some(4096))
}

fn mixtral(file: &Object) -> Result<Config> {
    let file = &without_aliases(file, &[("num_experts", "num_local_experts")])?;
    let defaults = Defaults { norm_epsilon: 1e-5, rope: RopeDefaults { theta: 1e6, share: None }, ..DEFAULTS };
    let config = read(file, defaults, None)?;
    let experts = Experts::new(size(file, "num_local_experts", 8)?, size(file, "num_experts_per_tok", 2)?, config.ffn);
    Ok(Config { experts: Some(experts), ..config })
}

fn module(weight: Weight, config: &Config) -> Module {
    let expert = |layer, expert: usize, name: &str| {
        Module::in_layer(layer, &format!("block_sparse_moe.experts.{expert}.{name}"))
    };
    match weight {
        Weight::Router(layer) => Module::in_layer(layer, "block_sparse_moe.gate"),
        Weight::ExpertGate(layer, index) => expert(layer, index, "w1"),
        Weight::ExpertDown(layer, index) => expert(layer, index, "w2"),
        Weight::ExpertUp(layer, index) => expert(layer, index, "w3"),
        _ => llama::module(weight, config),
    }
}
