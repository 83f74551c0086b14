use anyhow::{Error, Result};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::pim::Timing;
use nearbank_engine::MachineOptions;

use super::Mapping;
use super::plan::{Arrangement, Site};
use crate::model::{Config, Model};
use crate::{Plan, Runner};

const TOKENS: usize = 150;

/// Every token's logits, with only so many words of the Shared Buffer, and the blocks in a tile.
fn logits(model: &Model, channels: usize, words: usize, caches_in_parts: bool) -> Result<(Vec<Vec<f32>>, usize)> {
    let size = DeviceSize::new(channels, 3).and_then(|size| size.with_cores(2)).unwrap();
    let (plan, arrangement) = (Plan::new(TOKENS), Arrangement { in_turn: false, caches_in_parts });
    let sites = plan.sites(model.config(), size, arrangement).into_iter().map(|site| Site { buffer: 0..words, ..site });
    let mapping = Mapping::arrange(model.config(), &plan, arrangement, sites.collect()).map_err(Error::msg)?;
    let tile = mapping.placements[0].attention.tile;
    let mut runner =
        Runner::of_mapping(model, &MachineOptions::new(size, Timing::gddr6(250.0).unwrap()), mapping, |_| ())?;
    let logits = (0..TOKENS as u32).map(|position| runner.decode(position * 7 % 16, None));
    Ok((logits.collect::<Result<_>>()?, tile))
}

#[test]
fn tiles_copies_and_parts_of_a_kv_cache_change_no_logit() -> Result<()> {
    let mut config = Config::tiny();
    [config.hidden, config.ffn, config.vocabulary, config.layers] = [16, 16, 16, 1];
    [config.heads, config.kv_heads, config.head_dim] = [6, 3, 32];
    let model = Model::seeded(config, 1)?;
    let (roomy, _) = logits(&model, 3, 2048, false)?;
    // Two rounds of KV heads, two copies, and two parts. Each has room for the scores of only some blocks.
    for (channels, words, in_parts) in [(2, 55, false), (6, 66, false), (7, 58, true)] {
        let (cramped, tile) = logits(&model, channels, words, in_parts)?;
        assert!(3 * tile < TOKENS.div_ceil(16) || channels == 2, "{channels} channels have tiles of {tile}");
        assert!(cramped == roomy, "{channels} channels");
    }
    Ok(())
}
