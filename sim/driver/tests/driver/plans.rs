//! However a model is spread, and whatever else is in the pipeline, a prompt gets the same logits.

use anyhow::Result;
use nearbank_driver::model::{Architecture, Config, Model, Source};
use nearbank_driver::sampling::Sampler;
use nearbank_driver::{Generation, Plan, Runner};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::small_device;

const TOKENS: usize = 2;

/// Each prompt's logits, and the cycles that all took.
fn run(model: &Model, channels: usize, plan: &Plan, prompts: &[Vec<u32>]) -> Result<(Vec<Vec<f32>>, u64)> {
    let options = small_device(channels, 2, 250.0);
    let mut generation = Generation::new(Runner::new(model, &options, plan)?, prompts, TOKENS, &Sampler::greedy())?;
    let mut logits = vec![vec![]; prompts.len()];
    while !generation.is_done() {
        generation.step(None)?.into_iter().for_each(|new| logits[new.prompt].extend(new.logits));
    }
    Ok((logits, generation.runner().usage().total_cycles()))
}

#[test]
fn random_plans_give_the_logits_of_one_device() -> Result<()> {
    let (mut random, prompts) = (ChaCha8Rng::seed_from_u64(1), [vec![1, 2, 3, 4, 5, 6], vec![4], vec![5, 6]]);
    // Devices, stages and width: uneven splits, shared devices, idle ones, a head with a stage of its own,
    // and more stages than channels, which are merged.
    let shapes = [[3, 1, 3], [2, 3, 2], [1, 3, 1], [5, 4, 2], [4, 4, 1], [7, 1, 7], [1, 4, 1], [4, 7, 2]];
    for (case, shape) in shapes.into_iter().enumerate() {
        let mut config = Config::tiny();
        [config.hidden, config.ffn, config.vocabulary] = [(); 3].map(|()| random.random_range(24..120));
        (config.layers, config.head_dim, config.tied) = (shape[1].max(4) - 1, 16, random.random());
        config.architecture = [Architecture::LLAMA, Architecture::GPT2][case % 2];
        let (model, mut plan) = (Model::seeded(config, case as u64)?, Plan::new(7));
        let alone = prompts.chunks(1).map(|prompt| Ok(run(&model, 2, &plan, prompt)?.0.concat()));
        let alone = alone.collect::<Result<Vec<_>>>()?;

        [plan.devices, plan.stages, plan.width] = shape;
        (plan.queries, plan.batch) = (if shape[1] <= 4 { shape[1] + case % 2 } else { 2 }, [1, 2, 5, 3][case / 2]);
        plan.fabric = ["switch", "torus:2x2x2", "torus:7x1x1"][case % 3].parse().unwrap();
        assert!(run(&model, 3, &plan, &prompts)?.0 == alone, "{plan:?}");
    }
    Ok(())
}

#[test]
fn no_plan_changes_a_logit_of_any_family() -> Result<()> {
    // The first is long enough for the cache of a window to start over.
    let prompts = [Vec::from_iter((3..37).map(|token| token * 7 % 40)), vec![4], vec![5, 6]];
    for (name, shapes) in [
        ("gemma2", [[3, 3, 1, 7], [2, 1, 2, 2]]),
        ("gemma3", [[1, 2, 1, 1], [4, 2, 2, 8]]),
        ("phi3", [[3, 1, 3, 4], [2, 2, 1, 17]]),
        ("opt-post-norm", [[4, 2, 2, 5], [3, 3, 1, 8]]),
        ("gpt-neox", [[2, 1, 2, 6], [3, 3, 1, 8]]),
        ("mixtral", [[1, 2, 1, 1], [6, 2, 3, 6]]),
        ("qwen3-moe", [[3, 3, 1, 5], [2, 1, 2, 34]]),
    ] {
        let model = Source::find(&format!("{}/tests/checkpoints/{name}", env!("CARGO_MANIFEST_DIR")))?.load()?;
        let mut plan = Plan::new(35);
        let (alone, _) = run(&model, 2, &plan, &prompts)?;
        for shape in shapes {
            [plan.devices, plan.stages, plan.width, plan.batch] = shape;
            plan.queries = 3;
            assert!(run(&model, 3, &plan, &prompts)?.0 == alone, "{name} with {plan:?}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "downloads 270 MB"]
fn eight_stages_of_smollm2_on_one_device_give_the_logits_of_one() -> Result<()> {
    let source = Source::find("HuggingFaceTB/SmolLM2-135M")?;
    let (model, prompts, mut plan) = (source.load()?, [source.tokenizer()?.encode("Once upon")?], Plan::new(4));
    let (alone, _) = run(&model, 32, &plan, &prompts)?;
    plan.stages = 8;
    assert!(run(&model, 32, &plan, &prompts)?.0 == alone);
    Ok(())
}

#[test]
fn stages_that_share_a_device_work_at_the_same_time() -> Result<()> {
    let (model, prompts, mut plan) = (Model::seeded(Config::tiny(), 1)?, vec![vec![7; 4]; 2], Plan::new(5));
    let (_, one_by_one) = run(&model, 2, &plan, &prompts)?;
    (plan.stages, plan.queries) = (2, 2);
    let (_, together) = run(&model, 4, &plan, &prompts)?;
    assert!(5 * together < 4 * one_by_one, "{together} cycles against {one_by_one}");
    Ok(())
}

#[test]
fn a_batch_shares_its_rows_and_changes_no_logit() -> Result<()> {
    let mut config = Config::tiny();
    [config.hidden, config.ffn, config.layers] = [256, 1024, 1];
    let (model, prompts, mut plan) = (Model::seeded(config, 1)?, [vec![1, 2, 3, 4, 5, 6, 7, 8, 9]], Plan::new(10));
    let mut with_batch = |batch: usize| -> Result<_> {
        plan.batch = batch;
        let runner = Runner::new(&model, &small_device(2, 2, 1000.0), &plan)?;
        let mut generation = Generation::new(runner, &prompts, 1, &Sampler::greedy())?;
        loop {
            if let Some(new) = generation.step(None)? {
                return Ok((new.logits, generation.prompt_cycles()));
            }
        }
    };
    let ((expected, slow), (logits, fast)) = (with_batch(1)?, with_batch(4)?);
    assert!(logits == expected && 5 * fast < 4 * slow, "{fast} cycles against {slow}");
    Ok(())
}
