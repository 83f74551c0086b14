use nearbank_driver::model::{Architecture, Model, Weight};
use safetensors::Dtype;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::checkpoint::{Tensors, save, to_floats};
use super::{assert_refused, find, folder_with};

const SHAPES: [(&str, &[usize]); 18] = [
    ("wte.weight", &[12, 2]),
    ("wpe.weight", &[5, 2]),
    ("ln_f.weight", &[2]),
    ("ln_f.bias", &[2]),
    ("h.0.ln_1.weight", &[2]),
    ("h.0.ln_1.bias", &[2]),
    ("h.0.ln_2.weight", &[2]),
    ("h.0.ln_2.bias", &[2]),
    ("h.0.attn.bias", &[1, 1, 5, 5]),
    ("h.0.attn.masked_bias", &[]),
    ("h.0.attn.c_attn.weight", &[2, 6]),
    ("h.0.attn.c_attn.bias", &[6]),
    ("h.0.attn.c_proj.weight", &[2, 2]),
    ("h.0.attn.c_proj.bias", &[2]),
    ("h.0.mlp.c_fc.weight", &[2, 8]),
    ("h.0.mlp.c_fc.bias", &[8]),
    ("h.0.mlp.c_proj.weight", &[8, 2]),
    ("h.0.mlp.c_proj.bias", &[2]),
];

fn folder(mut changes: Value) -> TempDir {
    let sizes = json!({"model_type": "gpt2", "hidden_size": 2, "n_embd": 2, "n_head": 2, "n_positions": 5});
    for (key, value) in sizes.as_object().unwrap() {
        changes.as_object_mut().unwrap().entry(key).or_insert(value.clone());
    }
    folder_with(changes)
}

/// Every tensor counts up from zero.
fn load(prefix: &str, dtype: Dtype, left_out: &str) -> anyhow::Result<Model> {
    let counting = |shape: &[usize]| (0..shape.iter().product()).map(|value: usize| value as f32).collect();
    let kept = SHAPES.iter().filter(|(name, _)| *name != left_out);
    let tensors: Tensors =
        kept.map(|(name, shape)| (format!("{prefix}{name}"), (shape.to_vec(), counting(shape)))).collect();
    let folder = folder(json!({}));
    save(&folder.path().join("model.safetensors"), &tensors, dtype);
    find(&folder)?.load()
}

#[test]
fn missing_keys_take_their_defaults() {
    let config = find(&folder(json!({"n_inner": null}))).unwrap().config().clone();
    assert_eq!((config.architecture, config.tied, config.norm_epsilon), (Architecture::GPT2, true, 1e-5));
    assert_eq!((config.ffn, config.kv_heads, config.head_dim, config.context), (8, 2, 1, 5));
}

#[test]
fn fused_and_transposed_tensors_read_as_plain_matrices() {
    for (prefix, dtype) in [("", Dtype::F32), ("transformer.", Dtype::F16)] {
        let model = load(prefix, dtype, "").unwrap();
        assert_eq!(to_floats(model.tensor(Weight::Key(0))), [2.0, 8.0, 3.0, 9.0]);
        assert_eq!(to_floats(model.bias(Weight::Value(0)).unwrap()), [4.0, 5.0]);
        assert_eq!(to_floats(model.tensor(Weight::Up(0)))[..4], [0.0, 8.0, 1.0, 9.0]);
        assert_eq!(to_floats(model.tensor(Weight::Positions))[8..], [8.0, 9.0]);
        assert!(model.bias(Weight::Head).is_none());
    }
}

#[test]
fn what_would_change_the_result_is_refused_by_name() {
    assert_refused(load("", Dtype::F32, "h.0.mlp.c_fc.bias"), "h.0.mlp.c_fc.bias is missing");
    for (key, value) in [
        ("activation_function", json!("relu2")),
        ("scale_attn_weights", json!(false)),
        ("scale_attn_by_inverse_layer_idx", json!(true)),
        ("add_cross_attention", json!(true)),
        ("n_head", json!(1)),
        ("n_positions", json!(0)),
        ("layer_norm_epsilon", json!(2)),
    ] {
        assert_refused(find(&folder(json!({key: value}))), key);
    }
}
