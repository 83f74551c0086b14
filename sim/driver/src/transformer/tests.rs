use anyhow::Result;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::Instruction;
use nearbank_circuits::pim::Timing;
use nearbank_engine::{MachineOptions, ScriptedHost, Word};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Mapping;
use super::frame::Spills;
use super::partition::{Arrangement, Partition};
use super::shapes::Allotment;
use super::task::Task;
use crate::model::{Architecture, Config, Experts, Model, ResidualOrder, SlidingWindow};
use crate::operators::Phase;
use crate::sampling::Sampler;
use crate::{Generation, Plan, Runner};

const ROOMY: usize = DeviceSize::CENT.buffer_words();

fn options(channels: usize) -> MachineOptions {
    let size = DeviceSize::new(channels, 3).and_then(|size| size.with_cores(2));
    MachineOptions::new(size.unwrap(), Timing::gddr6(250.0).unwrap())
}

/// With only so many words of the Shared Buffer.
fn cramped(config: &Config, plan: &Plan, channels: usize, buffer_words: usize, compact: bool) -> Result<Mapping> {
    let allotment = Allotment { buffer_words, ..Allotment::new(options(channels).size, 1) };
    Ok(Mapping::arrange(config, plan, Arrangement { beside: 1, most_copies: compact.then_some(1) }, allotment)?)
}

/// Those of two new tokens for each query, whose prompts differ in length and fill the longest cache.
fn logits(model: &Model, mapping: Mapping, queries: usize) -> Result<Vec<Vec<f32>>> {
    let (longest, channels) = (mapping.plan.positions - 1, mapping.shapes.allotment.channels);
    let prompt = |query: usize| Vec::from_iter((query..longest).map(|position| position as u32 * 7 % 16));
    let runner = Runner::of_mapping(model, &options(channels), mapping, |_| ())?;
    let mut generation = Generation::new(runner, &Vec::from_iter((0..queries).map(prompt)), 2, &Sampler::greedy())?;
    let mut logits = vec![vec![]; queries];
    while !generation.is_done() {
        generation.step(None)?.into_iter().for_each(|new| logits[new.prompt].extend(new.logits));
    }
    Ok(logits)
}

fn model(architecture: Architecture, sizes: [usize; 4], heads: [usize; 3]) -> Result<Model> {
    let mut config = Config::tiny();
    [config.hidden, config.ffn, config.vocabulary, config.layers] = sizes;
    [config.heads, config.kv_heads, config.head_dim] = heads;
    config.architecture = architecture;
    Model::seeded(config, 1)
}

/// Between them, all that Llama and GPT-2 do not have.
fn newer_models(sizes: [usize; 4], heads: [usize; 3]) -> Result<[Model; 3]> {
    let [mut capped, mut mixture, mut narrow] = [Architecture::LLAMA, Architecture::LLAMA, Architecture::GPT2]
        .map(|architecture| model(architecture, sizes, heads).unwrap().config().clone());
    let parts = &mut capped.architecture;
    (parts.order, parts.head_norms, parts.scaled_embedding) = (ResidualOrder::Sandwich, true, true);
    (capped.score_cap, capped.logit_cap, capped.window) = (Some(3.0), Some(5.0), Some(SlidingWindow::new(2)));
    mixture.architecture.order = ResidualOrder::Parallel;
    mixture.experts = Some(Experts { renormalised: false, ..Experts::new(5, 2, sizes[1] / 2) });
    (narrow.architecture.order, narrow.architecture.final_norm) = (ResidualOrder::PostNorm, false);
    narrow.embedding_width = Some(40);
    Ok([Model::seeded(capped, 1)?, Model::seeded(mixture, 1)?, Model::seeded(narrow, 1)?])
}

#[test]
fn a_ring_in_tiles_and_parts_changes_no_logit() -> Result<()> {
    let mut config = model(Architecture::LLAMA, [16, 16, 16, 1], [2, 1, 32])?.config().clone();
    config.window = Some(SlidingWindow::new(70));
    for cap in [None, Some(4.0)] {
        config.score_cap = cap;
        let (model, plan) = (Model::seeded(config.clone(), 1)?, Plan::new(120));
        let roomy = logits(&model, cramped(&config, &Plan { batch: 16, ..plan }, 1, ROOMY, false)?, 1)?;
        let mapping = (1..ROOMY).find_map(|words| cramped(&config, &plan, 4, words, true).ok()).unwrap();
        assert!(mapping.shapes.sections[0][0].parts == 2 && mapping.placements[0].caches[1][0].get(0).tile() < 6);
        assert!(logits(&model, mapping, 1)? == roomy, "{cap:?}");
    }
    Ok(())
}

#[test]
fn tiles_copies_and_parts_of_a_kv_cache_change_no_logit() -> Result<()> {
    let (model, plan) = (model(Architecture::LLAMA, [16, 16, 16, 2], [6, 3, 32])?, Plan::new(150));
    let roomy = logits(&model, cramped(model.config(), &plan, 3, ROOMY, false)?, 1)?;
    // Two waves of KV heads, two copies, two parts, and two sets of those. Each has room for only some blocks' scores.
    for (channels, words, compact, batch) in [(2, 57, false, 1), (6, 68, false, 1), (7, 60, true, 1), (12, 70, true, 3)]
    {
        let mapping = cramped(model.config(), &Plan { batch, ..plan }, channels, words, compact)?;
        assert!(
            3 * mapping.placements[0].caches[0][0].get(0).tile() < 10 || channels == 2 || batch > 1,
            "{channels} channels"
        );
        assert!(logits(&model, mapping, 1)? == roomy, "{channels} channels");
    }
    Ok(())
}

#[test]
fn no_home_of_a_vector_changes_a_logit() -> Result<()> {
    let (sizes, heads) = ([150, 1100, 200, 1], [4, 2, 16]);
    let older = [model(Architecture::LLAMA, sizes, heads)?, model(Architecture::GPT2, sizes, heads)?];
    for (index, model) in older.into_iter().chain(newer_models(sizes, heads)?).enumerate() {
        let roomy = logits(&model, cramped(model.config(), &Plan::new(6), 2, ROOMY, false)?, 3)?;
        for (channels, batch, width) in
            [(2, 1, 1), (5, 3, 1), (3, 5, 3)].into_iter().skip(if index < 2 { 0 } else { 2 })
        {
            let plan = Plan { batch, queries: 3, devices: width, width, ..Plan::new(6) };
            let mut seen: Vec<Spills> = vec![];
            // The least buffer for each choice of homes.
            for mapping in (1..ROOMY).filter_map(|words| cramped(model.config(), &plan, channels, words, false).ok()) {
                let spills = mapping.placements[0].frame(batch).spills;
                if !seen.contains(&spills) {
                    seen.push(spills);
                    assert!(logits(&model, mapping, 3)? == roomy, "{spills:?} with {plan:?}");
                }
            }
            assert!(seen.len() >= 4, "{seen:?}");
        }
    }
    Ok(())
}

#[test]
fn a_cut_anywhere_in_a_layer_or_the_head_changes_no_logit() -> Result<()> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (sizes, heads) = ([70, 130, 100, 1], [4, 2, 16]);
    let older = [(Architecture::LLAMA, ROOMY), (Architecture::GPT2, ROOMY), (Architecture::LLAMA, 45)]
        .map(|(architecture, words)| (model(architecture, sizes, heads).unwrap(), words));
    for (model, words) in older.into_iter().chain(newer_models(sizes, heads)?.map(|model| (model, ROOMY))) {
        let plan = Plan { batch: 2, queries: 2, ..Plan::new(4) };
        let whole = cramped(model.config(), &plan, 2, words, false)?;
        // A stage starts at each phase, and in each matrix.
        let halves = |task: &Task| match task.phase {
            Phase::Attention => vec![task.clone()],
            _ => {
                let cut = random.random_range(1..task.words.end);
                [0..cut, cut..task.words.end].map(|words| Task { words, ..*task }).into()
            }
        };
        let tasks: Vec<_> = whole.tasks(0).iter().flat_map(halves).collect();
        let plan = Plan { devices: tasks.len(), stages: tasks.len(), ..plan };
        let partition = |(stage, task)| Partition::new(&plan, 1, whole.shapes.allotment, [stage, 0], vec![task]);
        let partitions = tasks.into_iter().enumerate().map(partition).collect();
        let cut = Mapping::place(model.config(), &plan, whole.arrangement, whole.shapes.clone(), partitions);
        assert!(logits(&model, cut, 2)? == logits(&model, whole, 2)?, "{words} words");
    }
    Ok(())
}

#[test]
fn a_word_that_the_host_hands_in_between_tokens_counts_as_its_work() -> Result<()> {
    let mut runner = Runner::new(&Model::seeded(Config::tiny(), 1)?, &options(2), &Plan::new(2))?;
    runner.decode(1, None)?;
    assert_eq!(runner.usage().host_ops, 0);
    let mut hosts = [ScriptedHost { outgoing: [Word::default(); 3].into(), received: vec![] }];
    runner.system_mut().run(&[[Instruction::wr_host(3, 1000)]], &mut hosts, None)?;
    runner.decode(2, None)?;
    assert_eq!(runner.usage().host_ops, 48);
    Ok(())
}
