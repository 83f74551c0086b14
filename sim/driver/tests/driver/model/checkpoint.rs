use std::{collections::BTreeMap, fs, path::Path};

use half::{bf16, f16};
use nearbank_driver::model::{Model, Tensor, Weight};
use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;
use tempfile::TempDir;

use super::{assert_refused, find, folder_with};

const SINGLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const EMBEDDING: &str = "model.embed_tokens.weight";
const HEAD: &str = "lm_head.weight";
const NORM: &str = "model.norm.weight";

const LAYOUT: [(Weight, &str, &[usize]); 12] = [
    (Weight::Embedding, EMBEDDING, &[12, 8]),
    (Weight::Head, HEAD, &[12, 8]),
    (Weight::FinalNorm, NORM, &[8]),
    (Weight::AttentionNorm(0), "model.layers.0.input_layernorm.weight", &[8]),
    (Weight::Query(0), "model.layers.0.self_attn.q_proj.weight", &[12, 8]),
    (Weight::Key(0), "model.layers.0.self_attn.k_proj.weight", &[6, 8]),
    (Weight::Value(0), "model.layers.0.self_attn.v_proj.weight", &[6, 8]),
    (Weight::Output(0), "model.layers.0.self_attn.o_proj.weight", &[8, 12]),
    (Weight::FfnNorm(0), "model.layers.0.post_attention_layernorm.weight", &[8]),
    (Weight::Gate(0), "model.layers.0.mlp.gate_proj.weight", &[5, 8]),
    (Weight::Up(0), "model.layers.0.mlp.up_proj.weight", &[5, 8]),
    (Weight::Down(0), "model.layers.0.mlp.down_proj.weight", &[8, 5]),
];

/// Shapes and values by name.
pub type Tensors = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// Small whole numbers, which every format holds exactly, from another start in each tensor.
fn tensors() -> Tensors {
    let numbered = LAYOUT.iter().enumerate().map(|(start, &(_, name, shape))| {
        let values = (start..).take(shape.iter().product()).map(|value| value as f32);
        (name.to_owned(), (shape.to_vec(), values.collect()))
    });
    numbered.collect()
}

pub fn save(path: &Path, tensors: &Tensors, dtype: Dtype) {
    let encode = |&value: &f32| match dtype {
        Dtype::BF16 => bf16::from_f32(value).to_le_bytes().to_vec(),
        Dtype::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let bytes: Vec<Vec<u8>> = tensors.values().map(|(_, values)| values.iter().flat_map(encode).collect()).collect();
    let views = tensors
        .iter()
        .zip(&bytes)
        .map(|((name, (shape, _)), bytes)| (name, TensorView::new(dtype, shape.clone(), bytes).unwrap()));
    fs::write(path, safetensors::serialize(views, None).unwrap()).unwrap();
}

fn folder(tied: bool) -> TempDir {
    folder_with(json!({"head_dim": 6, "num_key_value_heads": 1, "tie_word_embeddings": tied}))
}

fn load(tensors: &Tensors, dtype: Dtype, tied: bool) -> anyhow::Result<Model> {
    let folder = folder(tied);
    save(&folder.path().join(SINGLE), tensors, dtype);
    find(&folder)?.load()
}

fn values(model: &Model, weight: Weight) -> Vec<f32> {
    to_floats(model.tensor(weight))
}

pub fn to_floats(tensor: Tensor<'_>) -> Vec<f32> {
    (0..tensor.rows()).flat_map(|row| tensor.row(row)).map(|bits| bf16::from_bits(bits).to_f32()).collect()
}

fn assert_holds_every_tensor(model: &Model) {
    for (weight, name, shape) in LAYOUT {
        assert_eq!(model.tensor(weight).columns(), shape[shape.len() - 1]);
        assert_eq!(values(model, weight), tensors()[name].1, "{name}");
    }
}

#[test]
fn every_format_loads_with_or_without_the_prefix() {
    let bare = tensors().into_iter().map(|(name, tensor)| (name.replace("model.", ""), tensor)).collect();
    for dtype in [Dtype::BF16, Dtype::F16, Dtype::F32] {
        assert_holds_every_tensor(&load(&tensors(), dtype, false).unwrap());
        assert_holds_every_tensor(&load(&bare, dtype, false).unwrap());
    }
}

#[test]
fn wider_formats_round_to_nearest_even() {
    let ulp = 1.0 / 128.0;
    let mut tensors = tensors();
    let steps = [0.375, 0.5, 0.625, 1.0, 1.375, 1.5, 2.5, 127.5];
    tensors.get_mut(NORM).unwrap().1 = steps.map(|step| 1.0 + step * ulp).to_vec();
    for dtype in [Dtype::F16, Dtype::F32] {
        let model = load(&tensors, dtype, false).unwrap();
        let expected = [0, 0, 1, 1, 1, 2, 2, 128].map(|step| 0x3f80 + step);
        assert_eq!(model.tensor(Weight::FinalNorm).row(0), expected);
    }
}

#[test]
fn a_tied_matrix_may_have_either_name_or_both() {
    let mut both = tensors();
    assert_refused(load(&both, Dtype::BF16, true), "differs from the embedding");
    both.insert(HEAD.into(), both[EMBEDDING].clone());
    for left_out in [HEAD, EMBEDDING, "neither"] {
        let mut tensors = both.clone();
        tensors.remove(left_out);
        let model = load(&tensors, Dtype::BF16, true).unwrap();
        assert_eq!(values(&model, Weight::Head), both[HEAD].1);
        assert_eq!(values(&model, Weight::Embedding), both[HEAD].1);
    }
}

#[test]
fn shards_load_and_stay_inside_the_folder() {
    let folder = folder(false);
    let write_index = |second: &str| {
        let index = json!({"weight_map": {HEAD: "1.safetensors", NORM: second}});
        fs::write(folder.path().join(INDEX), index.to_string()).unwrap();
        find(&folder).unwrap().load()
    };
    let mut first = tensors();
    let second = first.split_off("model.layers.0.self_attn");
    save(&folder.path().join("1.safetensors"), &first, Dtype::BF16);
    save(&folder.path().join("2.safetensors"), &second, Dtype::F32);
    save(&folder.path().join("all.safetensors"), &tensors(), Dtype::F32);
    assert_holds_every_tensor(&write_index("2.safetensors").unwrap());
    assert_refused(write_index("3.safetensors"), "has no 3.safetensors");
    assert_refused(write_index("all.safetensors"), "second copy");
    for name in ["../2.safetensors", "/2.safetensors", "..", "a\\b", ""] {
        assert_refused(write_index(name), "not a plain file name");
    }
}

#[test]
fn tensors_that_do_not_fit_the_config_are_refused() {
    let with = |name: &str, shape: &[usize]| {
        let mut tensors = tensors();
        tensors.insert(name.into(), (shape.to_vec(), vec![0.0; shape.iter().product()]));
        load(&tensors, Dtype::BF16, false)
    };
    assert_refused(with(HEAD, &[8, 12]), "shape [8, 12], but config.json implies [12, 8]");
    assert_refused(with("model.layers.0.self_attn.q_proj.bias", &[12]), "bias tensor");
    assert_refused(with("model.layers.0.self_attn.q_norm.weight", &[6]), "q_norm");
    assert_refused(with("model.layers.1.input_layernorm.weight", &[8]), "layers.1");
    assert_holds_every_tensor(&with("model.layers.0.self_attn.rotary_emb.inv_freq", &[3]).unwrap());
    assert_refused(load(&tensors(), Dtype::I32, false), "is I32");
    let mut headless = tensors();
    headless.remove(HEAD);
    assert_refused(load(&headless, Dtype::BF16, false), "lm_head.weight is missing");
}

#[test]
fn unusable_files_are_explained() {
    let folder = folder(false);
    let source = find(&folder).unwrap();
    assert_refused(source.load(), "has no model.safetensors");
    fs::write(folder.path().join("pytorch_model.bin"), "").unwrap();
    assert_refused(source.load(), "only PyTorch .bin");

    let path = folder.path().join(SINGLE);
    save(&path, &tensors(), Dtype::BF16);
    let whole = fs::read(&path).unwrap();
    for length in (0..whole.len()).step_by(7).chain([whole.len() - 1]) {
        fs::write(&path, &whole[..length]).unwrap();
        assert_refused(source.load(), "truncated");
    }
    fs::write(&path, "version https://git-lfs.github.com/spec/v1\nsize 5\n").unwrap();
    assert_refused(source.load(), "git lfs pull");
}
