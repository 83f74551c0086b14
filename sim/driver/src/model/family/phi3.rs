//! Phi-3 and Phi-4: a Llama whose projections share tensors, with a window, LongRoPE and partial RoPE.

use anyhow::Result;

use super::llama::{self, Defaults, LLAMA, window};
use super::{Family, Module};
use crate::model::json::Object;
use crate::model::rope::{DEFAULT_THETA, ORIGINAL_CONTEXT, RopeDefaults};
use crate::model::{Config, Weight};

pub(super) const PHI3: Family = Family {
    model_type: "phi3",
    classes: ["Phi3ForCausalLM", "Phi3Model"],
    config,
    names_own_code: true,
    module,
    ..LLAMA
};

const DEFAULTS: Defaults = Defaults {
    hidden: 3072,
    ffn: 8192,
    vocabulary: 32_064,
    context: 4096,
    norm_epsilon: 1e-5,
    rope: RopeDefaults { theta: DEFAULT_THETA, share: Some(1.0) },
    ..Defaults::LLAMA
};

fn config(file: &Object) -> Result<Config> {
    let mut file = file.clone();
    file.entry(ORIGINAL_CONTEXT).or_insert(4096.into());
    // Earlier names of LongRoPE.
    for place in ["rope_scaling", "rope_parameters"] {
        let settings = file.get_mut(place).and_then(|settings| settings.as_object_mut()).into_iter();
        for kind in settings.flat_map(|settings| settings.values_mut()).filter(|kind| *kind == "su" || *kind == "yarn")
        {
            *kind = "longrope".into();
        }
    }
    let config = DEFAULTS.read(&file)?;
    Ok(Config { window: window(&file, config.layers, None, |_| true)?, ..config })
}

fn module(weight: Weight, config: &Config) -> Module {
    let heads = [config.heads, config.kv_heads, config.kv_heads].map(|heads| heads * config.head_dim);
    let projection = |layer, part| Module::in_layer(layer, "self_attn.qkv_proj").part(part, &heads);
    let inward = |layer, part| Module::in_layer(layer, "mlp.gate_up_proj").part(part, &[config.ffn; 2]);
    match weight {
        Weight::Query(layer) => projection(layer, 0),
        Weight::Key(layer) => projection(layer, 1),
        Weight::Value(layer) => projection(layer, 2),
        Weight::Gate(layer) => inward(layer, 0),
        Weight::Up(layer) => inward(layer, 1),
        _ => llama::module(weight, config),
    }
}
