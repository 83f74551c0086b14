use std::fs;

use approx::assert_relative_eq;
use nearbank_driver::model::{Config, Source};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{assert_refused, find, folder_with};

fn parse(changes: Value) -> anyhow::Result<Config> {
    Ok(find(&folder_with(changes))?.config().clone())
}

#[test]
fn missing_keys_take_their_defaults() {
    let config = parse(json!({})).unwrap();
    assert_eq!((config.kv_heads, config.head_dim, config.context), (2, 4, 2048));
    assert_eq!((config.norm_epsilon, config.tied), (1e-6, false));
    assert_relative_eq!(config.rope_frequencies()[..], [1.0, 0.01]);
}

#[test]
fn explicit_keys_are_read() {
    let config = parse(json!({
        "head_dim": 6, "num_key_value_heads": 1, "max_position_embeddings": 77,
        "rms_norm_eps": 1e-5, "tie_word_embeddings": true, "eos_token_id": [3, 4],
    }))
    .unwrap();
    assert_eq!((config.hidden, config.ffn, config.layers, config.vocabulary), (8, 5, 1, 12));
    assert_eq!((config.heads, config.kv_heads, config.head_dim, config.context), (2, 1, 6, 77));
    assert_eq!((config.norm_epsilon, config.tied), (1e-5, true));
    assert_eq!(config.end_tokens, [3, 4]);
    assert_eq!(parse(json!({"eos_token_id": 0})).unwrap().end_tokens, [0]);
}

/// The defaults of transformers' config classes.
#[test]
fn sizes_that_are_left_out_are_those_of_transformers() {
    for (family, sizes) in [
        ("llama", [4096, 11_008, 32, 32, 32, 32_000]),
        ("mistral", [4096, 14_336, 32, 32, 8, 32_000]),
        ("qwen2", [4096, 22_016, 32, 32, 32, 151_936]),
        ("mixtral", [4096, 14_336, 32, 32, 8, 32_000]),
        ("qwen3", [4096, 22_016, 32, 32, 32, 151_936]),
        ("qwen3_moe", [2048, 6144, 24, 32, 4, 151_936]),
        ("gemma", [3072, 24_576, 28, 16, 16, 256_000]),
        ("gemma2", [2304, 9216, 26, 8, 4, 256_000]),
        ("gemma3", [2304, 9216, 26, 8, 4, 262_208]),
        ("phi3", [3072, 8192, 32, 32, 32, 32_064]),
        ("opt", [768, 3072, 12, 12, 12, 50_272]),
        ("gpt_neox", [6144, 24_576, 44, 64, 64, 50_432]),
        ("gpt2", [768, 3072, 12, 12, 12, 50_257]),
    ] {
        let folder = folder_with(json!({}));
        fs::write(folder.path().join("config.json"), json!({"model_type": family}).to_string()).unwrap();
        let source = find(&folder).unwrap();
        let Config { hidden, ffn, layers, heads, kv_heads, vocabulary, .. } = *source.config();
        assert_eq!([hidden, ffn, layers, heads, kv_heads, vocabulary], sizes, "{family}");
    }
}

#[test]
fn end_tokens_may_be_absent_or_odd() {
    for (changes, tokens) in [
        (json!({"bos_token_id": 1}), &[][..]),
        (json!({"eos_token_ids": [1], "eot_token_id": 2}), &[]),
        (json!({"eos_token_id": null}), &[]),
        (json!({"eos_token_id": -1}), &[]),
        (json!({"eos_token_id": []}), &[]),
        (json!({"eos_token_id": [-1, 3, 1u64 << 32, 500]}), &[3, 500]),
        (json!({"eos_token_id": 2.0}), &[2]),
    ] {
        assert_eq!(parse(changes.clone()).unwrap().end_tokens, tokens, "{changes}");
    }
    for value in [json!("</s>"), json!(1.5), json!([true])] {
        assert_refused(parse(json!({"eos_token_id": value})), "eos_token_id");
    }
}

#[test]
fn numbers_that_only_python_writes_trouble_only_a_key_that_is_read() {
    let folder = folder_with(json!({"note": "a \"NaN\\", "rms_norm_eps": 0.5}));
    let path = folder.path().join("config.json");
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.replacen('{', r#"{"limits": [NaN, -Infinity, Infinity], "#, 1)).unwrap();
    assert_eq!(find(&folder).unwrap().config().norm_epsilon, 0.5);
    fs::write(&path, text.replace("0.5", "NaN")).unwrap();
    assert_refused(find(&folder), "rms_norm_eps");
}

#[test]
fn each_family_has_its_window_where_transformers_has() {
    let (all, none, second) = ([Some(100); 2], [None; 2], [None, Some(100)]);
    for (family, mut changes, windows) in [
        ("mistral", json!({}), all),
        ("phi3", json!({"auto_map": {"AutoConfig": "configuration_phi3.Phi3Config"}}), all),
        ("gemma", json!({}), none),
        ("gemma2", json!({}), [Some(100), None]),
        ("gemma3_text", json!({}), all),
        ("gemma3_text", json!({"sliding_window_pattern": 1}), none),
        ("qwen2", json!({"max_window_layers": 0}), none),
        ("qwen2", json!({"use_sliding_window": true, "max_window_layers": 2}), none),
        ("qwen3", json!({"use_sliding_window": true, "max_window_layers": 1}), second),
        ("qwen2", json!({"use_sliding_window": true, "layer_types": ["full_attention", "sliding_attention"]}), second),
        ("qwen3_moe", json!({"use_sliding_window": true, "max_window_layers": 2}), all),
    ] {
        (changes["model_type"], changes["sliding_window"]) = (json!(family), json!(100));
        (changes["num_key_value_heads"], changes["num_hidden_layers"]) = (json!(1), json!(2));
        let config = parse(changes.clone()).unwrap();
        assert!([0, 1].map(|layer| config.window_of(layer)) == windows && config.context > 100, "{changes}");
    }
    assert_eq!(parse(json!({"sliding_window": 100})).unwrap().context, 100);
}

#[test]
fn the_older_spellings_of_each_familys_rope_are_read() {
    let neox = parse(json!({"model_type": "gpt_neox", "hidden_size": 16, "rotary_pct": 0.5, "rotary_emb_base": 100}));
    assert_relative_eq!(neox.unwrap().rope_frequencies()[..], [1.0, 0.1]);

    let gemma = parse(json!({
        "model_type": "gemma3_text", "num_key_value_heads": 1, "head_dim": 4, "rope_theta": 100,
        "rope_local_base_freq": 4, "rope_scaling": {"rope_type": "linear", "factor": 2},
    }));
    let frequencies = [false, true].map(|is_windowed| gemma.as_ref().unwrap().rotation(is_windowed, 1).frequencies);
    assert_relative_eq!(frequencies.concat()[..], [0.5, 0.05, 1.0, 0.5]);

    let phi = parse(json!({
        "model_type": "phi3", "rope_scaling": {"type": "su", "short_factor": [1, 2], "long_factor": [4, 5]},
    }));
    let frequencies = [4096, 4097].map(|tokens| phi.as_ref().unwrap().rotation(false, tokens).frequencies);
    assert_relative_eq!(frequencies.concat()[..], [1.0, 0.005, 0.25, 0.002]);
}

#[test]
fn a_type_without_a_family_is_told_what_it_would_need() {
    for (changes, words) in [
        (json!({"model_type": "deepseek_v2"}), "need latent attention and shared experts;"),
        (json!({"model_type": "bloom"}), "need ALiBi positions"),
        (json!({"model_type": "novel", "n_shared_experts": 2, "alibi": false}), "need at least shared experts;"),
        (json!({"model_type": "novel"}), "need at least a reader"),
    ] {
        assert_refused(parse(changes), words);
    }
}

#[test]
fn llama3_finds_its_original_context_where_transformers_does() {
    let frequencies = |top: Value, inner: Value, context: usize| {
        let config = parse(json!({
            "max_position_embeddings": context, "original_max_position_embeddings": top,
            "rope_scaling": {
                "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
                "original_max_position_embeddings": inner,
            },
        }));
        config.unwrap().rope_frequencies()
    };
    let expected = frequencies(Value::Null, json!(16), 9000);
    assert_eq!(frequencies(json!(16), json!(9000), 9000), expected);
    assert_eq!(frequencies(Value::Null, Value::Null, 16), expected);
    assert_ne!(frequencies(Value::Null, Value::Null, 9000), expected);
}

#[test]
fn old_and_new_rope_spellings_agree() {
    let old = json!({"rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 4}});
    let new = json!({"rope_parameters": {"rope_theta": 100.0, "rope_type": "linear", "factor": 4.0}});
    for spelling in [old, new] {
        assert_relative_eq!(parse(spelling).unwrap().rope_frequencies()[..], [0.25, 0.025]);
    }
}

#[test]
fn llama3_scaling_keeps_blends_and_slows() {
    let config = parse(json!({"head_dim": 6, "rope_theta": 1e9, "rope_scaling": {
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    }}));
    // The middle pair turns 1.30380 times in 8192 positions, so 0.101266 of it is kept.
    let expected = [1.0, 2.13608e-4, 1e-6 / 8.0];
    assert_relative_eq!(config.unwrap().rope_frequencies()[..], expected, max_relative = 1e-5);
}

#[test]
fn unsupported_and_impossible_settings_are_refused_by_name() {
    for (key, value) in [
        ("model_type", json!("bert")),
        ("hidden_act", json!("relu2")),
        ("attention_bias", json!("yes")),
        ("is_causal", json!(false)),
        ("attention_chunk_size", json!(64)),
        ("layer_types", json!(["linear_attention"])),
        ("per_layer_config", json!({"0": {"rms_norm_eps": 0.1}})),
        ("transformers_weights", json!("other.safetensors")),
        ("quantization_config", json!({"bits": 4})),
        ("auto_map", json!({"AutoModelForCausalLM": "custom.Model"})),
        ("partial_rotary_factor", json!(0.5)),
        ("rope_interleaved", json!(true)),
        ("rope_theta", json!(0)),
        ("hidden_size", json!(null)),
        ("hidden_size", json!(9)),
        ("num_attention_heads", json!(0)),
        ("num_key_value_heads", json!(3)),
        ("head_dim", json!(3)),
        ("num_hidden_layers", json!(-1)),
        ("vocab_size", json!(1u64 << 40)),
        ("rms_norm_eps", json!("small")),
        ("sliding_window", json!(0)),
    ] {
        assert_refused(parse(json!({key: value})), key);
    }
    for (changes, words) in [
        (json!({"architectures": ["LlamaForSequenceClassification"]}), "Classification"),
        (json!({"model_type": "mistral", "mlp_bias": true}), "mlp_bias"),
        (json!({"rope_thetha": 100}), "did you mean rope_theta?"),
        (json!({"Tie_Word_Embeddings": true}), "did you mean tie_word_embeddings?"),
        (json!({"rope_scaling": {"type": "mrope", "factor": 2}}), "mrope"),
        (
            json!({"rope_scaling": {"type": "longrope", "short_factor": [1], "long_factor": [1, 2]}}),
            "short_factor has 1",
        ),
        (json!({"model_type": "gpt_neox", "rotary_pct": 0.1}), "partial_rotary_factor"),
        (json!({"model_type": "mixtral", "num_key_value_heads": 1, "num_experts_per_tok": 9}), "num_experts_per_tok"),
        (json!({"model_type": "gemma2", "num_key_value_heads": 1, "attn_logit_softcapping": 0}), "softcapping"),
        (json!({"model_type": "gemma", "use_bidirectional_attention": true}), "bidirectional"),
        (json!({"rope_scaling": {"factor": 2}}), "factor"),
        (json!({"rope_scaling": {"type": "linear"}}), "factor is missing"),
        (json!({"rope_parameters": {"partial_rotary_factor": 0.5}}), "partial_rotary"),
        (json!({"rope_theta": 5, "rope_parameters": {"rope_theta": 6}}), "both 5 and 6"),
    ] {
        assert_refused(parse(changes), words);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let folder = folder_with(json!({}));
    let clean = find(&folder).unwrap();
    let path = folder.path().join("config.json");
    let text = fs::read_to_string(&path).unwrap().replace(',', " ,\r\n\r\n");
    fs::write(&path, format!("\u{feff}{text}\r\n")).unwrap();
    assert_eq!(find(&folder).unwrap().config(), clean.config());
}

#[test]
fn wrong_paths_are_explained() {
    let folder = folder_with(json!({}));
    let config = folder.path().join("config.json");
    assert_refused(Source::find(config.to_str().unwrap()), "is a file");
    fs::write(&config, "{\"model_type\": ").unwrap();
    assert_refused(find(&folder), "not valid JSON");
    let beside = folder.path().join("llama");
    fs::create_dir(&beside).unwrap();
    fs::copy(&config, beside.join("config.json")).unwrap();
    assert_refused(Source::find(folder.path().join("lama").to_str().unwrap()), &format!("did you mean {beside:?}?"));
    fs::remove_file(&config).unwrap();
    assert_refused(find(&folder), "has no config.json");
    for name in ["", "a--b", "./smol", "../smol", "/no/such", "a/b/c", "a/..", "a/b?c", "a\nb/c"] {
        assert_refused(Source::find(name), "there is no folder");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_value_gives_a_usable_config_or_one_line(
        key in select(&[
            "model_type", "hidden_size", "num_attention_heads", "num_key_value_heads", "head_dim",
            "sliding_window", "eos_token_id", "rope_theta", "rope_scaling", "hidden_act",
        ][..]),
        value in prop_oneof![
            (-1..9).prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "[a\n]{0,3}".prop_map(Value::from),
            "[a\n]{0,3}".prop_map(|key| json!({key: [1]})),
        ],
    ) {
        match parse(json!({key: value})) {
            Ok(config) => {
                let frequencies = config.rope_frequencies();
                prop_assert_eq!(2 * frequencies.len(), config.head_dim);
                prop_assert!(frequencies.iter().all(|frequency| frequency.is_normal()));
                prop_assert_eq!(config.heads % config.kv_heads, 0);
            }
            refused => assert_refused(refused, "config.json"),
        }
    }
}
