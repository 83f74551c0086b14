mod cache;
mod environment;
mod published;
mod transfer;

use std::{fmt::Debug, fs, path::PathBuf};

use safetensors::{Dtype, tensor::TensorView};

use super::mock::{MockHub, Quirk, commit_name};
use super::{CONFIG_FILE, SINGLE_FILE, TOKENIZER_FILE};
use crate::model::family::recognise;
use crate::model::{Parameter, Weight};

const NAME: &str = "owner/model";
const OFFLINE: &[(&str, &str)] = &[("HF_HUB_OFFLINE", "True")];
const CONFIG: &str = r#"{"model_type": "llama", "hidden_size": 2, "intermediate_size": 2,
    "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 2}"#;
const TOKENIZER: &str = r#"{"model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}}"#;

fn hub_with_model() -> MockHub {
    let hub = MockHub::start();
    hub.serve(CONFIG_FILE, CONFIG);
    hub.serve(TOKENIZER_FILE, TOKENIZER);
    hub.serve(SINGLE_FILE, weights(0x3f, |_| true));
    hub
}

fn model_folder(hub: &MockHub) -> PathBuf {
    hub.home.path().join(".cache/huggingface/hub/models--owner--model")
}

fn snapshot(hub: &MockHub, commit: usize) -> PathBuf {
    model_folder(hub).join("snapshots").join(commit_name(commit))
}

fn names_in(folder: PathBuf) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A safetensors file with the weights that `keep` selects, every byte of them `byte`.
fn weights(byte: u8, keep: impl Fn(Weight) -> bool) -> Vec<u8> {
    let (family, config) = recognise(&serde_json::from_str(CONFIG).unwrap()).unwrap();
    let bytes = [byte; 8];
    let stored = Parameter::stored(&config).map(|(Parameter::Weight(weight) | Parameter::Bias(weight))| weight);
    let views = stored.filter(|&weight| keep(weight)).map(|weight| {
        let shape = if weight.is_norm() { vec![2] } else { vec![2, 2] };
        let bytes = &bytes[..4 * shape.len()];
        ((family.module)(weight, &config).name + ".weight", TensorView::new(Dtype::BF16, shape, bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

fn head(text: &str) -> Quirk {
    Quirk::Head(text.into())
}

#[track_caller]
fn assert_refused<T: Debug>(result: anyhow::Result<T>, words: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(words) && message.contains("; ") && !message.contains('\n'), "{message}");
}
