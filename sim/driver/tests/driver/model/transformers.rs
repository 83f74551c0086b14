//! Checkpoints that transformers saved, on the circuits, against the logits that it gives in float32.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nearbank_driver::model::{Model, Source};
use nearbank_driver::sampling::Sampler;
use nearbank_driver::{Generation, Plan, Runner, Scoring};
use proptest::{prelude::*, sample::Index, sample::select, test_runner::RngSeed};
use safetensors::SafeTensors;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{assert_refused, find};
use crate::small_device;

/// How many times PyTorch's own BF16 error the circuits may have. This test is to tell rounding from a misread
/// checkpoint; accuracy.rs holds real models to a closer bound.
const ERROR_RATIO: f32 = 2.0;
const INDEX: &str = "model.safetensors.index.json";

fn saved(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoints").join(name)
}

fn copy_of(name: &str) -> Result<TempDir> {
    let copy = TempDir::new()?;
    for entry in fs::read_dir(saved(name))? {
        let entry = entry?;
        fs::write(copy.path().join(entry.file_name()), fs::read(entry.path())?)?;
    }
    Ok(copy)
}

fn recorded(folder: &Path, name: &str) -> Result<Vec<f32>> {
    let file = fs::read(folder.join("expected.safetensors"))?;
    let tensor = SafeTensors::deserialize(&file)?.tensor(name)?;
    Ok(tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
}

fn load(folder: &Path) -> Result<(Model, Vec<u32>)> {
    let tokens = recorded(folder, "tokens")?.into_iter().map(|token| token as u32).collect();
    Ok((Source::find(folder.to_str().unwrap())?.load()?, tokens))
}

fn runner(model: &Model, plan: &Plan) -> Result<Runner> {
    Runner::new(model, &small_device(2, 2, 100.0), plan)
}

/// The mean error of some logits, over that of PyTorch in BF16.
fn ratio(folder: &Path, logits: &[f32], expected: &[f32]) -> Result<f32> {
    assert_eq!(logits.len(), expected.len());
    let error: f32 = logits.iter().zip(expected).map(|(ours, theirs)| (ours - theirs).abs()).sum();
    Ok(error / logits.len() as f32 / recorded(folder, "bf16_error")?[0])
}

/// That of every logit at every position.
fn error_ratio(folder: &Path, devices: usize) -> Result<f32> {
    let (model, tokens) = load(folder)?;
    let mut plan = Plan::new(tokens.len());
    (plan.devices, plan.width) = (devices, devices);
    let mut runner = runner(&model, &plan)?;
    let logits = tokens.iter().map(|&token| runner.decode(token, None)).collect::<Result<Vec<_>>>()?.concat();
    assert_eq!(runner.usage().host_ops, 0);
    ratio(folder, &logits, &recorded(folder, "logits")?)
}

#[test]
fn every_family_gives_the_logits_of_transformers() -> Result<()> {
    let mut folders = fs::read_dir(saved(""))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    folders.retain(|folder| folder.join("config.json").exists());
    folders.sort();
    let ratios = folders.iter().map(|folder| Ok((folder.file_name().unwrap(), error_ratio(folder, 1)?)));
    let ratios = ratios.collect::<Result<Vec<_>>>()?;
    println!("{ratios:.2?}");
    assert!(ratios.len() == 18 && ratios.iter().all(|&(_, ratio)| ratio <= ERROR_RATIO));
    Ok(())
}

#[test]
fn biases_are_added_once_when_devices_share_a_matrix() -> Result<()> {
    assert!(error_ratio(&saved("llama-biases"), 2)? <= ERROR_RATIO);
    Ok(())
}

#[test]
fn a_misread_setting_would_show() -> Result<()> {
    let mut least = f32::INFINITY;
    for (name, setting, value) in [
        ("llama3-sharded", "/rope_parameters/high_freq_factor", json!(2.0)),
        ("llama3-old-bare", "/rope_scaling", json!(null)),
        ("llama-biases", "/rope_scaling/factor", json!(2.0)),
        ("qwen2", "/rope_parameters/rope_theta", json!(1e4)),
        ("mistral-sliding", "/sliding_window", json!(18)),
        ("qwen3", "/rope_parameters/factor", json!(3.0)),
        ("gemma", "/hidden_act", json!("silu")),
        ("gemma2", "/attn_logit_softcapping", json!(null)),
        ("gemma2", "/final_logit_softcapping", json!(4.0)),
        ("gemma3", "/rope_parameters/full_attention/factor", json!(4.0)),
        ("gemma3-vision", "/text_config/query_pre_attn_scalar", json!(10)),
        ("phi3", "/rope_parameters/long_factor/0", json!(2.5)),
        ("opt", "/activation_function", json!("gelu")),
        ("gpt-neox", "/use_parallel_residual", json!(false)),
        ("mixtral", "/num_experts_per_tok", json!(3)),
        ("qwen3-moe", "/norm_topk_prob", json!(true)),
    ] {
        let copy = copy_of(name)?;
        let path = copy.path().join("config.json");
        let mut config: Value = serde_json::from_slice(&fs::read(&path)?)?;
        *config.pointer_mut(setting).unwrap() = value;
        fs::write(path, config.to_string())?;
        let ratio = error_ratio(copy.path(), 1)?;
        println!("{name} with {setting} changed: {ratio:.1}");
        least = ratio.min(least);
    }
    assert!(least > 2.0 * ERROR_RATIO);
    Ok(())
}

#[test]
fn longrope_goes_by_each_sequences_own_length() -> Result<()> {
    let (folder, short) = (saved("phi3"), 24);
    let ((model, tokens), mut plan) = (load(&folder)?, Plan::new(30));
    plan.batch = 8;
    let logits = |prompt: &[u32], new: usize| -> Result<Vec<_>> {
        let mut generation = Generation::new(runner(&model, &plan)?, &[prompt.into()], new, &Sampler::greedy())?;
        let mut all = vec![];
        while !generation.is_done() {
            all.extend(generation.step(None)?);
        }
        Ok(all)
    };
    let growing = logits(&tokens[..short], 2)?;
    let expected = recorded(&folder, "short_logits")?;
    assert!(ratio(&folder, &growing[0].logits, &expected[(short - 1) * model.config().vocabulary..])? <= ERROR_RATIO);
    // With one token more, all of them take the long factors.
    assert_eq!(growing[1].logits, logits(&[&tokens[..short], &[growing[0].token]].concat(), 1)?[0].logits);
    Ok(())
}

#[test]
fn a_text_scores_as_transformers_logits_do_under_any_plan() -> Result<()> {
    let folder = saved("mixtral");
    let (model, tokens) = load(&folder)?;
    let score = |tokens: &[u32], [positions, stages, batch]: [usize; 3]| -> Result<Vec<f64>> {
        let mut plan = Plan::new(positions);
        (plan.devices, plan.stages, plan.batch) = (stages, stages, batch);
        let mut scoring = Scoring::new(runner(&model, &plan)?, tokens)?;
        while !scoring.is_done() {
            scoring.step(None)?;
        }
        Ok(scoring.log_probabilities().into())
    };
    let (ours, logits) = (score(&tokens, [40, 1, 1])?, recorded(&folder, "logits")?);
    let theirs = logits.chunks(model.config().vocabulary).zip(&tokens[1..]).map(|(logits, &next)| {
        f64::from(logits[next as usize] - logits.iter().map(|logit| logit.exp()).sum::<f32>().ln())
    });
    assert!(
        ours.len() == 39
            && ours.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).abs()).sum::<f64>() < 39.0 * 0.03
    );
    assert_eq!(score(&tokens, [40, 3, 5])?, ours);
    assert_eq!(score(&tokens[..12], [7, 2, 3])?, [&ours[..7], &score(&tokens[7..12], [7, 1, 1])?].concat());
    Ok(())
}

#[test]
fn end_tokens_come_from_the_generation_config() -> Result<()> {
    let copy = copy_of("qwen2")?;
    let path = copy.path().join("generation_config.json");
    // As in transformers, config.json counts only if the whole file is missing.
    for (contents, tokens) in
        [(r#"{"eos_token_id": [7, 9]}"#, &[7, 9][..]), (r#"{"eos_token_id": -1}"#, &[]), ("{}", &[])]
    {
        fs::write(&path, contents)?;
        assert_eq!(find(&copy)?.load()?.config().end_tokens, tokens);
    }
    fs::remove_file(path)?;
    assert_eq!(find(&copy)?.load()?.config().end_tokens, [2]);
    Ok(())
}

#[test]
fn json_files_saved_on_windows_give_the_same_logits() -> Result<()> {
    let copy = copy_of("llama3-sharded")?;
    let clean = error_ratio(copy.path(), 1)?;
    let loose = |file| {
        let text = fs::read_to_string(copy.path().join(file)).unwrap();
        format!("\u{feff}{}", text.replace('\n', " \r\n\r\n").replace("\"llama\"", "\"LLaMA\""))
    };
    let as_utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    fs::write(copy.path().join("config.json"), as_utf16(loose("config.json")))?;
    let index = loose(INDEX);
    fs::write(copy.path().join(INDEX), &index)?;
    assert_eq!(error_ratio(copy.path(), 1)?, clean);

    fs::write(copy.path().join(INDEX), index.replace("weight_map", "Weight_Map"))?;
    assert_refused(find(&copy)?.load(), "did you mean weight_map?");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_damaged_file_loads_or_is_refused_in_one_line(
        file in select(&["config.json", "generation_config.json", INDEX, "model-00001-of-00002.safetensors"][..]),
        place: Index,
        byte in prop_oneof![any::<u8>(), b'0'..=b'9'],
    ) {
        let copy = copy_of("llama3-sharded").unwrap();
        let mut bytes = fs::read(copy.path().join(file)).unwrap();
        // The start of a shard is its header.
        let place = place.index(bytes.len().min(1000));
        bytes[place] = byte;
        fs::write(copy.path().join(file), bytes).unwrap();
        if let refused @ Err(_) = find(&copy).and_then(|source| source.load()) {
            assert_refused(refused, "");
        }
    }
}
