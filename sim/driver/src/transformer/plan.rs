//! How a model is spread over devices: in pipeline stages, each on a team of devices.

use std::ops::Range;

use anyhow::{Error, Result, ensure};
use nearbank_circuits::cxl::{Fabric, MAX_DEVICES, Topology};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::{BANKS, ROWS, Timing};
use nearbank_circuits::pnm::BUFFER_WORDS;
use nearbank_engine::{System, Word};

use crate::model::Config;
use crate::operators::Team;
use crate::operators::memory::words_for;
use crate::transformer::{Mapping, Share};

/// The most queries that can have a KV cache at once.
const MAX_QUERIES: usize = 1024;
/// Roughly what a layer spends outside its matrix products. It only serves to balance the stages.
const LAYER_OVERHEAD_CYCLES: usize = 2500;

/// The devices to use, how to divide a model among them, and how much KV cache to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Devices on the fabric, from 1 to 32.
    pub devices: usize,
    /// Pipeline stages. Where there are more of them than teams of devices, neighbours share a team:
    /// side by side, each on its own channels and part of the Shared Buffer, or else in turn.
    pub stages: usize,
    /// The devices in a stage's team, which divide each matrix by its outputs: tensor parallelism.
    pub width: usize,
    /// What joins the devices.
    pub fabric: Fabric,
    /// Queries that have a KV cache at once.
    pub queries: usize,
    /// Tokens that each of those caches holds.
    pub positions: usize,
}

/// The choices that a plan leaves open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrangement {
    /// The stages of a team have its channels and Shared Buffer one after another, and share only the rows out.
    pub in_turn: bool,
    /// Spare channels hold parts of a KV head, not copies.
    pub caches_in_parts: bool,
}

/// One stage's part of one device.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub stage: usize,
    pub team: Team,
    pub channels: Range<usize>,
    pub rows: Range<usize>,
    pub buffer: Range<usize>,
    pub layers: Range<usize>,
    pub has_head: bool,
}

impl Site {
    pub fn embeds(&self) -> bool {
        self.stage == 0 && self.team.is_master()
    }

    /// Writes straight into its cells, counting channels from its first.
    pub fn store_in(&self, system: &mut System) -> impl FnMut(usize, Cell, &Word) {
        |channel, cell, word| system.cells(self.team.device(), self.channels.start + channel).write(cell, word)
    }
}

impl Plan {
    /// One device, and one query of up to `positions` tokens.
    pub fn new(positions: usize) -> Self {
        Self { devices: 1, stages: 1, width: 1, fabric: Fabric::Switch, queries: 1, positions }
    }

    /// Sets `devices`, `stages` and `width`. Any that is `None` is chosen so that each stage has devices
    /// of its own and none is idle, with as many stages as the model's layers allow.
    pub fn spread(self, config: &Config, devices: Option<usize>, stages: Option<usize>, width: Option<usize>) -> Self {
        let width = width.unwrap_or_else(|| {
            let Some(devices) = devices else { return 1 };
            let divisor = || (1..=config.layers.min(devices)).rfind(|&stages| devices.is_multiple_of(stages));
            stages.or_else(divisor).and_then(|stages| devices.checked_div(stages)).unwrap_or(1).clamp(1, MAX_DEVICES)
        });
        let teams = |devices: usize| devices.checked_div(width).unwrap_or(1).max(1);
        let stages = stages.unwrap_or(teams(devices.unwrap_or(1)).min(config.layers));
        Self { devices: devices.unwrap_or(stages.min(teams(MAX_DEVICES)) * width), stages, width, ..self }
    }

    /// Where each part of a model would lie, from its shapes alone. If it does not fit, the error says
    /// by how much, and what would.
    pub fn place(&self, config: &Config, size: DeviceSize) -> Result<Vec<Share>> {
        Ok(Mapping::new(config, size, self)?.shares())
    }

    pub(crate) fn check(&self, config: &Config) -> Result<()> {
        let Self { devices, stages, width, queries, positions, .. } = *self;
        ensure!(positions > 0, "a context has at least one token");
        ensure!(
            (1..=config.layers + 1).contains(&stages),
            "--pp is {stages}; it must be from 1 to {}, the model's layers and its head, so use --tp for more devices",
            config.layers + 1
        );
        ensure!((1..=MAX_DEVICES).contains(&width), "--tp is {width}; it must be from 1 to {MAX_DEVICES}");
        Topology::new(devices, self.fabric, *Timing::MHZ.start()).map_err(Error::msg)?;
        ensure!(width <= devices, "--tp is {width}, more than the {devices} devices; use --devices {width} or more");
        ensure!((1..=MAX_QUERIES).contains(&queries), "{queries} queries at once are not from 1 to {MAX_QUERIES}");
        Ok(())
    }

    /// How many stages share a team of devices.
    pub(crate) fn stages_in_team(&self) -> usize {
        self.stages.div_ceil(self.devices / self.width)
    }

    /// In order of preference. Each asks less of the device than the one before.
    pub(crate) fn arrangements(&self) -> impl Iterator<Item = Arrangement> {
        let turns = [false].into_iter().chain((self.stages_in_team() > 1).then_some(true));
        turns.flat_map(|in_turn| [false, true].map(|caches_in_parts| Arrangement { in_turn, caches_in_parts }))
    }

    /// Stage by stage, each team's master first.
    pub(crate) fn sites(&self, config: &Config, size: DeviceSize, arrangement: Arrangement) -> Vec<Site> {
        let (sharing, last) = (self.stages_in_team(), self.stages - 1);
        let (beside, in_turn) = if arrangement.in_turn { (1, sharing) } else { (sharing, 1) };
        let earlier_layers = config.layers - self.layers_beside_head(config, (size.channels() / beside).max(1));
        let first_layer = |stage: usize| (stage * earlier_layers).div_ceil(last.max(1));
        let site = |stage: usize, rank: usize| {
            let part = |whole: usize, ways: usize| stage % ways * (whole / ways)..(stage % ways + 1) * (whole / ways);
            Site {
                stage,
                team: Team { master: stage / sharing * self.width, rank, width: self.width },
                channels: part(size.channels(), beside),
                rows: part(ROWS, in_turn),
                buffer: part(BUFFER_WORDS, beside),
                layers: first_layer(stage)..if stage == last { config.layers } else { first_layer(stage + 1) },
                has_head: stage == last,
            }
        };
        (0..self.stages).flat_map(|stage| (0..self.width).map(move |rank| site(stage, rank))).collect()
    }

    /// The layers that the last stage takes, so that the slowest stage is as fast as it can be.
    fn layers_beside_head(&self, config: &Config, channels: usize) -> usize {
        let Some(earlier) = self.stages.checked_sub(1).filter(|&earlier| earlier > 0) else { return config.layers };
        let beats = |outputs: usize| outputs * config.hidden / (LANES * BANKS * channels * self.width);
        let ffn_matrices = 2 + usize::from(config.architecture.gated);
        let layer = beats(2 * (config.heads + config.kv_heads) * config.head_dim + ffn_matrices * config.ffn);
        let layer = layer + LAYER_OVERHEAD_CYCLES;
        // The head also sends two words to the host for each word of logits.
        let head = beats(config.vocabulary) + 2 * words_for(config.vocabulary) / self.width;
        let slowest = |own: &usize| ((config.layers - own).div_ceil(earlier) * layer).max(own * layer + head);
        (0..=config.layers - earlier).rev().min_by_key(slowest).unwrap_or(0)
    }
}
