//! The model families. Each is one file that says how its config.json and its tensors are spelt;
//! to add one, write that file and list it in [`FAMILIES`].

mod gemma;
mod gpt2;
mod gpt_neox;
mod llama;
mod mistral;
mod opt;
mod phi3;
mod qwen;
mod unsupported;

use anyhow::{Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

use super::json::{self, Object};
use super::tensor::Outputs;
use super::{Config, Weight};
use crate::activation::Activation;

const FAMILIES: &[&Family] = &[
    &llama::LLAMA,
    &mistral::MISTRAL,
    &mistral::MIXTRAL,
    &qwen::QWEN2,
    &qwen::QWEN3,
    &qwen::QWEN3_MOE,
    &gemma::GEMMA,
    &gemma::GEMMA2,
    &gemma::GEMMA3_TEXT,
    &gemma::GEMMA3,
    &phi3::PHI3,
    &gpt2::GPT2,
    &opt::OPT,
    &gpt_neox::GPT_NEOX,
];
/// transformers' names for each function.
const ACTIVATIONS: [(Activation, &str); 5] = [
    (Activation::Silu, "silu swish"),
    (Activation::Gelu, "gelu_new gelu_pytorch_tanh gelu_python_tanh gelu_fast gelu_accurate"),
    (Activation::ExactGelu, "gelu gelu_python"),
    (Activation::Relu, "relu"),
    (Activation::Sigmoid, "sigmoid"),
];
/// Without `eos_token_id`: `bos_token_id`, `eot_token_id` and others are one letter from it, and no slips.
const COMMON_KEYS: [&str; 3] = ["vocab_size", "tie_word_embeddings", "is_causal"];

#[derive(Debug)]
pub(super) struct Family {
    model_type: &'static str,
    /// The classes of transformers whose checkpoints hold a whole language model.
    classes: [&'static str; 2],
    /// The keys that it reads besides [`COMMON_KEYS`], between spaces.
    keys: &'static [&'static str],
    /// The family's own spelling of the keys that [`Config::check`] names.
    renamed_keys: &'static [(&'static str, &'static str)],
    config: fn(&Object) -> Result<Config>,
    /// Its published files name code of their own, which transformers has taken over.
    names_own_code: bool,
    /// Checkpoints have their tensors' names with one of these, or with none.
    pub prefixes: &'static [&'static str],
    pub module: fn(Weight, &Config) -> Module,
    /// Beginnings or endings of tensors that no text needs, or that transformers also computes afresh.
    pub unused: &'static [&'static str],
}

/// Where a weight and its bias lie in a checkpoint: in the tensors `NAME.weight` and `NAME.bias`.
pub(super) struct Module {
    pub name: String,
    /// The tensor is `[inputs, outputs]`.
    pub transposed: bool,
    pub outputs: Outputs,
    /// The tensor's outputs that are not this weight's.
    pub others: usize,
}

impl Module {
    fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), transposed: false, outputs: Outputs::from(0), others: 0 }
    }

    fn in_layer(layer: usize, name: &str) -> Self {
        Self::named(format!("layers.{layer}.{name}"))
    }

    /// One of the weights whose outputs, of these counts, follow each other in the tensor.
    fn part(self, index: usize, counts: &[usize]) -> Self {
        let others = counts.iter().sum::<usize>() - counts[index];
        Self { outputs: Outputs::from(counts[..index].iter().sum()), others, ..self }
    }
}

/// The family that a config.json names, and the sizes that it gives.
pub(super) fn recognise(file: &Object) -> Result<(&'static Family, Config)> {
    json::refuse_misspelt(file, ["model_type"])?;
    let model_type: String = json::required(file, "model_type")?;
    let Some(family) = FAMILIES.iter().find(|family| family.model_type.eq_ignore_ascii_case(&model_type)) else {
        let known: Vec<_> = FAMILIES.iter().map(|family| family.model_type).collect();
        let needs = unsupported::needs(&model_type, file);
        bail!("model_type {model_type:?} is not supported: it would need {needs}; use one of {}", known.join(", "));
    };
    for class in json::optional::<Vec<String>>(file, "architectures")?.unwrap_or_default() {
        ensure!(
            FAMILIES.iter().flat_map(|family| family.classes).any(|known| known.eq_ignore_ascii_case(&class)),
            "the architecture {class:?} is not supported; use a {} model",
            family.classes[0]
        );
    }
    refuse_set(file, &["quantization_config", "quantization"], "with BF16, F16 or F32 weights")?;
    if !family.names_own_code {
        refuse_set(file, &["auto_map"], "that needs no code of its own")?;
    }
    let config = read(family, file)?;
    config.check(family.renamed_keys)?;
    Ok((family, config))
}

/// The description in a file, or in the part of one that is about text.
fn read(family: &Family, file: &Object) -> Result<Config> {
    refuse_set(file, &["attention_chunk_size", "per_layer_config"], "with full or sliding attention")?;
    refuse_set(file, &["transformers_weights"], "whose weights have the usual file names")?;
    ensure!(
        json::optional(file, "is_causal")? != Some(false),
        "is_causal is false, which is not supported; use a model that attends only to earlier tokens"
    );
    json::refuse_misspelt(file, family.keys.iter().flat_map(|keys| keys.split(' ')).chain(COMMON_KEYS))?;
    (family.config)(file)
}

/// Refuses settings that would change the result and that the driver does not implement.
fn refuse_set(file: &Object, keys: &[&str], remedy: &str) -> Result<()> {
    let is_set = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Object(settings) => !settings.is_empty(),
        _ => true,
    };
    match keys.iter().find(|&&key| file.get(key).is_some_and(is_set)) {
        Some(key) => bail!("{key} is set, which is not supported; use a model {remedy}"),
        None => Ok(()),
    }
}

fn activation(file: &Object, key: &str, default: Activation) -> Result<Activation> {
    let Some(name) = json::optional::<String>(file, key)? else { return Ok(default) };
    match ACTIVATIONS.iter().find(|(_, names)| names.split(' ').any(|known| known.eq_ignore_ascii_case(&name))) {
        Some(&(activation, _)) => Ok(activation),
        None => bail!("{key} {name:?} is not supported: it would need a table; use a model with silu, gelu or relu"),
    }
}

/// A setting whose default an explicit null switches off.
fn nullable<T: DeserializeOwned>(file: &Object, key: &str, default: Option<T>) -> Result<Option<T>> {
    if file.contains_key(key) { json::optional(file, key) } else { Ok(default) }
}

/// The file with the number of each `(alias, key)` under its key too.
fn without_aliases(file: &Object, aliases: &[(&str, &str)]) -> Result<Object> {
    let mut merged = file.clone();
    for &(alias, key) in aliases {
        if let Some(value) = json::optional::<Number>(file, alias)? {
            let own = merged.entry(key).or_insert(value.clone().into());
            ensure!(own.as_f64() == value.as_f64(), "{key} is {own}, but {alias} is {value}; keep one of them");
        }
    }
    Ok(merged)
}

/// The ids under `eos_token_id`. One that no token can have, such as -1, ends nothing.
pub(super) fn end_tokens(file: &Object) -> Result<Vec<u32>> {
    fn ids(value: &Value) -> Result<Vec<u32>> {
        match (value, value.as_f64()) {
            (Value::Null, _) => Ok(Vec::new()),
            (Value::Array(values), _) => Ok(values.iter().map(ids).collect::<Result<Vec<_>>>()?.concat()),
            (_, Some(id)) if id.fract() == 0.0 => Ok(u32::try_from(id as i64).into_iter().collect()),
            _ => bail!("eos_token_id holds {value}; make it a whole number or a list of them"),
        }
    }
    file.get("eos_token_id").map_or(Ok(Vec::new()), ids)
}

/// A size that transformers has a default for, and that may not be null.
fn size(file: &Object, key: &str, default: usize) -> Result<usize> {
    if file.contains_key(key) { json::required(file, key) } else { Ok(default) }
}

/// The width of a head, when the heads share the residual stream's width evenly.
fn even_share(hidden: usize, heads: usize, [hidden_key, heads_key]: [&str; 2]) -> Result<usize> {
    ensure!(
        heads == 0 || hidden.is_multiple_of(heads),
        "{hidden_key} {hidden} is not a multiple of {heads_key} {heads}; correct them"
    );
    Ok(hidden / heads.max(1))
}
