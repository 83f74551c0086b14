//! The rule that `perf` extrapolates by, beside whole runs.

use std::collections::BTreeMap;

use anyhow::Result;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::pim::Timing;
use nearbank_driver::model::{Config, Experts, Model, SlidingWindow, Source};
use nearbank_driver::perf::{Estimate, Estimator};
use nearbank_driver::sampling::Sampler;
use nearbank_driver::{Generation, Plan, Runner};
use nearbank_engine::MachineOptions;

use crate::small_device;

const CONTEXT: usize = 6;
/// The tokens whose cycles are averaged, since a refresh falls differently on each.
const TIMED: usize = 4;

/// `tiny` with so many layers, as an estimate and as a generation that has given each query its first token.
fn both(
    [layers, channels]: [usize; 2],
    [devices, stages, width]: [usize; 3],
    queries: usize,
) -> Result<(Estimate, Generation)> {
    let mut config = Config::tiny();
    config.layers = layers;
    let (options, mut plan) = (small_device(channels, 4, 1000.0), Plan::new(CONTEXT));
    (plan.devices, plan.stages, plan.width, plan.queries) = (devices, stages, width, queries);
    let estimate = Estimator::new(&config, &options, &plan, 1)?.run(None)?;
    let runner = Runner::new(&Model::seeded(config, 1)?, &options, &plan)?;
    let mut generation = Generation::new(runner, &vec![vec![1]; queries], CONTEXT, &Sampler::greedy())?;
    cycles_per_token(&mut generation, queries)?;
    Ok((estimate, generation))
}

fn cycles_per_token(generation: &mut Generation, tokens: usize) -> Result<f64> {
    let before = generation.decode_cycles();
    for _ in 0..tokens {
        while generation.step(None)?.is_none() {}
    }
    Ok((generation.decode_cycles() - before) as f64 / tokens as f64)
}

#[track_caller]
fn assert_within_three_percent(case: [usize; 3], rule: f64, whole: f64) {
    println!(
        "{case:?}: {rule:.0} cycles by the rule, {whole:.0} in the whole run, {:+.2}%",
        100.0 * (rule / whole - 1.0)
    );
    approx::assert_relative_eq!(rule, whole, max_relative = 0.03);
}

#[test]
fn a_tokens_latency_is_within_three_percent_of_a_whole_run() -> Result<()> {
    // The rule charges a stage's last results and the host's round trip, which overlap. So a stage must not be too short.
    for (layers, case) in [(8, [1, 1, 1]), (8, [3, 1, 3]), (16, [4, 4, 1]), (8, [4, 2, 2])] {
        let (estimate, mut generation) = both([layers, 4], case, 1)?;
        assert_within_three_percent(case, estimate.token_cycles, cycles_per_token(&mut generation, TIMED)?);
        approx::assert_relative_eq!(estimate.causes.values().sum::<f64>(), estimate.token_cycles);
    }
    Ok(())
}

#[test]
fn a_full_pipelines_step_is_within_three_percent_of_a_whole_run() -> Result<()> {
    // A stage on each device, stages side by side, and stages that are merged.
    for (channels, case, in_turn) in [(2, [4, 4, 1], false), (4, [2, 4, 1], false), (3, [2, 8, 1], true)] {
        let (estimate, mut generation) = both([8, channels], case, case[1])?;
        assert_eq!(estimate.in_turn, in_turn);
        assert_within_three_percent(case, estimate.slowest_step_cycles, cycles_per_token(&mut generation, TIMED)?);
    }
    Ok(())
}

/// Compares the rule with three tokens of each query, once all have entered the pipeline and before any has ended.
fn assert_delivers_the_estimate(model: &Model, options: &MachineOptions, case: [usize; 3]) -> Result<()> {
    let mut plan = Plan::new(5);
    [plan.devices, plan.stages, plan.width] = case;
    plan.queries = plan.stages;
    let rule = Estimator::new(model.config(), options, &plan, 1)?.run(None)?.tokens_per_s;
    let prompts: Vec<_> = (0..plan.stages as u32).map(|query| vec![100 + query]).collect();
    let mut generation = Generation::new(Runner::new(model, options, &plan)?, &prompts, 5, &Sampler::greedy())?;
    let mut seconds_after = |tokens: usize| -> Result<f64> {
        cycles_per_token(&mut generation, tokens * plan.stages)?;
        Ok(generation.decode_seconds(options.timing.mhz()))
    };
    let (start, end) = (seconds_after(1)?, seconds_after(3)?);
    let whole = (3 * plan.stages) as f64 / (end - start);
    println!(
        "{case:?}: {rule:.0} tokens/s by the rule, {whole:.0} in the whole run, {:+.2}%",
        100.0 * (rule / whole - 1.0)
    );
    approx::assert_relative_eq!(rule, whole, max_relative = 0.03);
    Ok(())
}

fn assert_queries_take_the_estimate(
    model: &Model,
    options: &MachineOptions,
    case: [usize; 5],
    tokens: [usize; 2],
) -> Result<()> {
    for (rule, whole) in times_of_queries(model, options, case, tokens)? {
        approx::assert_relative_eq!(rule, whole, max_relative = 0.03);
    }
    Ok(())
}

/// To the first token and to the last, by the rule and in a whole run. There is a batch of queries for each stage, or else one.
fn times_of_queries(
    model: &Model,
    options: &MachineOptions,
    case: [usize; 5],
    [prompt, output]: [usize; 2],
) -> Result<[(f64, f64); 2]> {
    let mut plan = Plan::new(prompt + output - 1);
    [plan.devices, plan.stages, plan.width, plan.batch, plan.queries] = case;
    let rule = Estimator::new(model.config(), options, &plan, 1)?.run_query(prompt, None, |_| ())?;
    let prompts = Vec::from_iter((0..plan.queries as u32).map(|query| vec![100 + query; prompt]));
    let mut generation = Generation::new(Runner::new(model, options, &plan)?, &prompts, output, &Sampler::greedy())?;
    let (mut first_token_ms, mut tokens) = (BTreeMap::new(), 0);
    let now_ms =
        |generation: &Generation| generation.runner().usage().total_cycles() as f64 / options.timing.mhz() / 1e3;
    while !generation.is_done() {
        if let Some(new) = generation.step(None)? {
            first_token_ms.entry(new.prompt).or_insert(now_ms(&generation) + options.host_ms);
            tokens += 1;
        }
    }
    assert_eq!(tokens, plan.queries * output, "a query ended early");
    let ttft_ms = first_token_ms.values().sum::<f64>() / plan.queries as f64;
    let times = [(rule.ttft_ms, ttft_ms), (1e3 * rule.query_s, now_ms(&generation) + generation.host_ms())];
    for (name, (rule, whole)) in ["first token", "query"].into_iter().zip(times) {
        println!(
            "{case:?}: {name} in {rule:.3} ms by the rule, {whole:.3} in the whole run, {:+.2}%",
            100.0 * (rule / whole - 1.0)
        );
    }
    Ok(times)
}

#[test]
fn queries_of_tiny_are_within_three_percent_of_a_whole_run() -> Result<()> {
    let (model, mut options) = (Source::find("tiny")?.load()?, small_device(2, 2, 250.0));
    // The host's time is the same in both, and would hide an error.
    options.host_ms = 0.0;
    let cases = [
        [1, 1, 1, 1, 1],
        [1, 1, 1, 4, 4],
        [3, 3, 1, 1, 3],
        [3, 3, 1, 2, 6],
        [2, 1, 2, 4, 1],
        [4, 2, 2, 3, 1],
        [1, 4, 1, 2, 1],
    ];
    cases.into_iter().try_for_each(|case| assert_queries_take_the_estimate(&model, &options, case, [12, 8]))?;
    // Stages side by side are charged a full step at both ends too, where one of them is idle.
    assert_queries_take_the_estimate(&model, &options, [1, 2, 1, 1, 2], [12, 20])?;
    for (rule, whole) in times_of_queries(&model, &options, [1, 2, 1, 1, 2], [12, 8])? {
        assert!((1.0..1.03).contains(&(rule / whole)), "{rule} and {whole}");
    }
    Ok(())
}

#[test]
fn queries_with_cuts_inside_layers_and_vectors_in_dram_are_within_three_percent() -> Result<()> {
    let mut config = Config::tiny();
    [config.hidden, config.ffn, config.vocabulary, config.layers] = [640, 4096, 512, 2];
    let mut options = small_device(8, 8, 1000.0);
    (options.size, options.host_ms) = (options.size.with(nearbank_spec::Dimension::SharedBufferKb, 16).unwrap(), 0.0);
    let mut plan = Plan::new(4);
    [plan.devices, plan.stages, plan.batch] = [3, 3, 4];
    assert!(plan.place(&config, options.size)?.iter().any(|share| share.work.contains("from row")));
    assert_queries_take_the_estimate(&Model::seeded(config, 1)?, &options, [3, 3, 1, 4, 12], [2, 3])
}

#[test]
#[ignore = "downloads 270 MB"]
fn queries_of_smollm2_are_within_three_percent_of_a_whole_run() -> Result<()> {
    let (model, mut options) = (Source::find("HuggingFaceTB/SmolLM2-135M")?.load()?, full_device());
    options.host_ms = 0.0;
    let cases = [[1, 1, 1, 1, 1], [2, 2, 1, 3, 6]];
    cases.into_iter().try_for_each(|case| assert_queries_take_the_estimate(&model, &options, case, [4, 2]))
}

/// At the default clock of `generate`, where the host's time hides less of an error than at CENT's.
fn full_device() -> MachineOptions {
    MachineOptions::new(DeviceSize::default(), Timing::gddr6(250.0).unwrap())
}

#[test]
fn the_rate_of_tiny_is_within_three_percent_of_a_whole_run() -> Result<()> {
    let (model, options) = (Source::find("tiny")?.load()?, small_device(4, 4, 250.0));
    [[3, 3, 1], [2, 3, 1], [7, 3, 2]]
        .into_iter()
        .try_for_each(|case| assert_delivers_the_estimate(&model, &options, case))
}

#[test]
#[ignore = "downloads 270 MB"]
fn the_rate_of_smollm2_is_within_three_percent_of_a_whole_run() -> Result<()> {
    let model = Source::find("HuggingFaceTB/SmolLM2-135M")?.load()?;
    [[4, 4, 1], [2, 3, 1], [5, 2, 2]]
        .into_iter()
        .try_for_each(|case| assert_delivers_the_estimate(&model, &full_device(), case))
}

#[test]
fn the_macs_counted_are_those_of_the_weights() -> Result<()> {
    let mut config = Config::tiny();
    [config.hidden, config.ffn, config.vocabulary, config.heads, config.kv_heads] = [1024, 2048, 512, 8, 8];
    config.head_dim = 128;
    let options = small_device(4, 4, 1000.0);
    let estimate = Estimator::new(&config, &options, &Plan::new(1), 1)?.run(None)?;
    let weights = config.layers * 1024 * (4 * 1024 + 3 * 2048) + 512 * 1024;
    let products = estimate.mac_use * (4 * 256) as f64 * 1e9 / estimate.tokens_per_s;
    approx::assert_relative_eq!(products, weights as f64, max_relative = 0.005);
    assert!(estimate.mac_use < estimate.mac_bound);

    // A quarter of the PUs are busier, with the same products and the same energy for them.
    let mut fewer = options.clone();
    fewer.size = options.size.with(nearbank_spec::Dimension::Pus, 4).unwrap();
    let shared = Estimator::new(&config, &fewer, &Plan::new(1), 1)?.run(None)?;
    let shared_products = shared.mac_use * (4 * 64) as f64 * 1e9 / shared.tokens_per_s;
    approx::assert_relative_eq!(shared_products, products, max_relative = 1e-9);
    approx::assert_relative_eq!(shared.energy.mac, estimate.energy.mac, max_relative = 1e-9);
    assert!(estimate.mac_use < shared.mac_use && shared.mac_use < shared.mac_bound);

    // Three times 438 mW for a nanosecond, in each all-bank command.
    approx::assert_relative_eq!(estimate.energy.mac, (weights / 256) as f64 * 1.314e-6, max_relative = 0.03);
    Ok(())
}

/// With every expert chosen, the rule's assumption about the choice holds.
#[test]
fn layers_of_several_kinds_take_the_time_of_a_whole_run() -> Result<()> {
    let (mut config, mut window, mut experts) = (Config::tiny(), SlidingWindow::new(4), Experts::new(2, 2, 800));
    (window.full_layers, experts.dense_layers) = (vec![3], vec![0]);
    (config.window, config.experts, config.architecture.head_norms) = (Some(window), Some(experts), true);
    let (model, mut options) = (Model::seeded(config, 1)?, small_device(2, 4, 250.0));
    options.host_ms = 0.0;
    assert_queries_take_the_estimate(&model, &options, [1, 1, 1, 4, 1], [37, 4])?;
    assert_queries_take_the_estimate(&model, &options, [3, 3, 1, 2, 6], [5, 4])
}
