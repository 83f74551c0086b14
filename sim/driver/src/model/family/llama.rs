//! Llama, and the keys and tensors that the families after it have kept.

use anyhow::{Result, bail, ensure};

use super::{Family, Module, activation, end_tokens, even_share, nullable, refuse_set, size};
use crate::model::config::MAX_LAYERS;
use crate::model::json::{self, Object};
use crate::model::rope::{DEFAULT_THETA, Rope, RopeDefaults};
use crate::model::{Architecture, Config, SlidingWindow, Weight};

pub(super) const KEYS: &str = "hidden_size intermediate_size num_hidden_layers num_attention_heads \
    num_key_value_heads head_dim max_position_embeddings rms_norm_eps hidden_act attention_bias mlp_bias rope_theta \
    rope_scaling rope_parameters partial_rotary_factor sliding_window use_sliding_window max_window_layers layer_types";

pub(super) const LLAMA: Family = Family {
    model_type: "llama",
    classes: ["LlamaForCausalLM", "LlamaModel"],
    keys: &[KEYS],
    renamed_keys: &[],
    config: llama,
    names_own_code: false,
    prefixes: &["model."],
    module,
    unused: &["rotary_emb.inv_freq"],
};

/// What transformers assumes for keys that a file leaves out.
#[derive(Clone, Copy)]
pub(super) struct Defaults {
    pub architecture: Architecture,
    pub activation_key: &'static str,
    pub hidden: usize,
    pub ffn: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: Option<usize>,
    pub head_dim: Option<usize>,
    pub vocabulary: usize,
    pub context: usize,
    pub norm_epsilon: f64,
    pub tied: bool,
    pub rope: RopeDefaults,
}

impl Defaults {
    pub const LLAMA: Self = Self {
        architecture: Architecture::LLAMA,
        activation_key: "hidden_act",
        hidden: 4096,
        ffn: 11_008,
        layers: 32,
        heads: 32,
        kv_heads: None,
        head_dim: None,
        vocabulary: 32_000,
        context: 2048,
        norm_epsilon: 1e-6,
        tied: false,
        rope: RopeDefaults { theta: DEFAULT_THETA, share: None },
    };

    /// A model without a window.
    pub fn read(self, file: &Object) -> Result<Config> {
        refuse_set(file, &["rope_interleaved", "rope_traditional"], "with rotate-half RoPE")?;
        let activation = activation(file, self.activation_key, self.architecture.activation)?;
        let (hidden, heads) = (size(file, "hidden_size", self.hidden)?, size(file, "num_attention_heads", self.heads)?);
        let context = json::optional(file, "max_position_embeddings")?.unwrap_or(self.context);
        let (head_dim, rope) =
            (json::optional(file, "head_dim")?.or(self.head_dim), Rope::parse(file, context, self.rope)?);
        Ok(Config {
            architecture: Architecture { activation, ..self.architecture },
            hidden,
            ffn: size(file, "intermediate_size", self.ffn)?,
            layers: size(file, "num_hidden_layers", self.layers)?,
            heads,
            kv_heads: nullable(file, "num_key_value_heads", self.kv_heads)?.unwrap_or(heads),
            head_dim: head_dim.map_or_else(|| even_share(hidden, heads, ["hidden_size", "num_attention_heads"]), Ok)?,
            vocabulary: size(file, "vocab_size", self.vocabulary)?,
            context: rope.stretch(context),
            norm_epsilon: json::optional(file, "rms_norm_eps")?.unwrap_or(self.norm_epsilon),
            tied: json::optional(file, "tie_word_embeddings")?.unwrap_or(self.tied),
            end_tokens: end_tokens(file)?,
            rope,
            ..Config::tiny()
        })
    }

    /// The same for a family in which `attention_bias` gives all four of attention's projections biases.
    pub fn read_with_biases(mut self, file: &Object) -> Result<Config> {
        let biased = json::flag(file, "attention_bias")?;
        (self.architecture.query_key_value_bias, self.architecture.output_bias) = (biased, biased);
        self.read(file)
    }
}

/// The window, if some layer has one. Unless `layer_types` lists them, `is_windowed` says which do.
pub(super) fn window(
    file: &Object,
    layers: usize,
    default: Option<usize>,
    is_windowed: impl Fn(usize) -> bool,
) -> Result<Option<SlidingWindow>> {
    let is_sliding = |kind: &String| match kind.as_str() {
        "full_attention" => Ok(false),
        "sliding_attention" => Ok(true),
        _ => bail!("layer_types holds {kind:?}, which is not supported; use a model with full or sliding attention"),
    };
    let windowed: Vec<bool> = match json::optional::<Vec<String>>(file, "layer_types")? {
        Some(kinds) => {
            let count = kinds.len();
            ensure!(count >= layers, "layer_types has {count} entries; it needs one for each of the {layers} layers");
            kinds[..layers].iter().map(is_sliding).collect::<Result<_>>()?
        }
        None => (0..layers.min(MAX_LAYERS)).map(is_windowed).collect(),
    };
    let tokens = nullable(file, "sliding_window", default)?.filter(|_| windowed.contains(&true));
    ensure!(tokens != Some(0), "sliding_window is 0; make it positive or null");
    let full_layers = (0..windowed.len()).filter(|&layer| !windowed[layer]).collect();
    Ok(tokens.map(|tokens| SlidingWindow { tokens, full_layers }))
}

fn llama(file: &Object) -> Result<Config> {
    let mut config = Defaults::LLAMA.read_with_biases(file)?;
    config.architecture.ffn_bias = json::flag(file, "mlp_bias")?;
    // In transformers a Llama's mask has no window, but its cache has. Within the window the two agree.
    let window = window(file, config.layers, None, |_| true)?;
    Ok(Config { context: window.map_or(config.context, |window| window.tokens.min(config.context)), ..config })
}

pub(super) fn module(weight: Weight, _: &Config) -> Module {
    use Weight::*;
    let expert = |layer, expert: usize, name: &str| Module::in_layer(layer, &format!("mlp.experts.{expert}.{name}"));
    match weight {
        Embedding => Module::named("embed_tokens"),
        Head => Module::named("lm_head"),
        FinalNorm => Module::named("norm"),
        AttentionNorm(layer) => Module::in_layer(layer, "input_layernorm"),
        Query(layer) => Module::in_layer(layer, "self_attn.q_proj"),
        Key(layer) => Module::in_layer(layer, "self_attn.k_proj"),
        Value(layer) => Module::in_layer(layer, "self_attn.v_proj"),
        QueryNorm(layer) => Module::in_layer(layer, "self_attn.q_norm"),
        KeyNorm(layer) => Module::in_layer(layer, "self_attn.k_norm"),
        Output(layer) => Module::in_layer(layer, "self_attn.o_proj"),
        FfnNorm(layer) => Module::in_layer(layer, "post_attention_layernorm"),
        Gate(layer) => Module::in_layer(layer, "mlp.gate_proj"),
        Up(layer) => Module::in_layer(layer, "mlp.up_proj"),
        Down(layer) => Module::in_layer(layer, "mlp.down_proj"),
        Router(layer) => Module::in_layer(layer, "mlp.gate"),
        ExpertGate(layer, index) => expert(layer, index, "gate_proj"),
        ExpertUp(layer, index) => expert(layer, index, "up_proj"),
        ExpertDown(layer, index) => expert(layer, index, "down_proj"),
        _ => unreachable!("no family of Llama's kind has {weight:?}"),
    }
}
