//! Real checkpoints on the circuits, against transformers in float32.
//!
//! The circuits are fed the reference's tokens, so every step compares logits of the same prefix.

use anyhow::Result;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::pim::Timing;
use nearbank_driver::model::Source;
use nearbank_driver::sampling::Sampler;
use nearbank_driver::{Plan, Runner, Scoring};
use nearbank_engine::MachineOptions;
use serde::Deserialize;

/// How many times PyTorch's own BF16 error the circuits may have.
const ERROR_RATIO: f32 = 1.3;

#[derive(Deserialize)]
struct Case {
    model: String,
    prompt: String,
    prompt_tokens: Vec<u32>,
    tokens: Vec<u32>,
    top_ids: Vec<Vec<usize>>,
    top_logits: Vec<Vec<f32>>,
    torch_bf16_mean_abs_error: f32,
    torch_bf16_max_abs_error: f32,
}

fn assert_as_accurate_as_pytorch(name: &str) -> Result<()> {
    let cases: Vec<Case> = serde_json::from_str(include_str!("llm-logits.json"))?;
    let source = Source::find(name)?;
    let (model, tokenizer) = (source.load()?, source.tokenizer()?);
    let options = MachineOptions::new(DeviceSize::default(), Timing::gddr6(250.0).unwrap());
    let (mut error, mut torch_error, mut steps, mut same_tokens) = (0.0, 0.0, 0, 0);
    for case in cases.iter().filter(|case| case.model == name) {
        assert_eq!(tokenizer.encode(&case.prompt)?, case.prompt_tokens);
        let (last, context) = case.prompt_tokens.split_last().unwrap();
        let mut runner = Runner::new(&model, &options, &Plan::new(context.len() + case.tokens.len()))?;
        context.iter().try_for_each(|&token| runner.prefill(token, None))?;
        let inputs = [last].into_iter().chain(&case.tokens);
        for (step, (&input, (ids, expected))) in inputs.zip(case.top_ids.iter().zip(&case.top_logits)).enumerate() {
            let logits = runner.decode(input, None)?;
            error += ids.iter().zip(expected).map(|(&id, logit)| (logits[id] - logit).abs()).sum::<f32>() / 8.0;
            torch_error += case.torch_bf16_mean_abs_error;
            let is_same = Sampler::greedy().pick(&logits)? == case.tokens[step];
            let is_close_call = expected[0] - expected[1] <= 2.0 * case.torch_bf16_max_abs_error;
            assert!(is_same || is_close_call, "token {step} after {:?} differs", case.prompt);
            (steps, same_tokens) = (steps + 1, same_tokens + usize::from(is_same));
        }
        assert_eq!(runner.usage().host_ops, 0);
    }
    let [error, torch_error] = [error, torch_error].map(|sum| sum / steps as f32);
    println!("{name}: mean error {error:.4}, PyTorch's {torch_error:.4}; {same_tokens} of {steps} tokens the same");
    assert!(error <= ERROR_RATIO * torch_error);
    Ok(())
}

#[test]
#[ignore = "downloads 270 MB"]
fn smollm2_is_as_accurate_as_pytorch_in_bf16() -> Result<()> {
    assert_as_accurate_as_pytorch("HuggingFaceTB/SmolLM2-135M")
}

#[test]
#[ignore = "downloads 550 MB"]
fn gpt2_is_as_accurate_as_pytorch_in_bf16() -> Result<()> {
    assert_as_accurate_as_pytorch("openai-community/gpt2")
}

#[test]
#[ignore = "downloads 380 MB"]
fn pythia_is_as_accurate_as_pytorch_in_bf16() -> Result<()> {
    assert_as_accurate_as_pytorch("EleutherAI/pythia-160m")
}

/// docs/figures.md has the same for 512 tokens, which take minutes.
#[test]
#[ignore = "downloads 270 MB"]
fn the_perplexity_of_smollm2_is_within_one_percent_of_float32() -> Result<()> {
    const TOKENS: usize = 64;
    const IN_TRANSFORMERS: f64 = 23.862;
    let source = Source::find("HuggingFaceTB/SmolLM2-135M")?;
    let tokens = source.tokenizer()?.encode(include_str!("../../../../examples/prose.txt"))?;
    let (options, mut plan) =
        (MachineOptions::new(DeviceSize::default(), Timing::gddr6(250.0).unwrap()), Plan::new(TOKENS));
    plan.batch = 8;
    let mut scoring = Scoring::new(Runner::new(&source.load()?, &options, &plan)?, &tokens[..TOKENS])?;
    while !scoring.is_done() {
        scoring.step(None)?;
    }
    approx::assert_relative_eq!(scoring.perplexity(), IN_TRANSFORMERS, max_relative = 0.01);
    Ok(())
}
