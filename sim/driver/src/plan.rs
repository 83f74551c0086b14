//! How a model is spread over devices: in pipeline stages, each on a team of devices.

use std::ops::Range;

use anyhow::{Error, Result, ensure};
use nearbank_circuits::cxl::{Fabric, MAX_DEVICES, Topology};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::{BANKS, Timing};
use nearbank_circuits::pnm::BUFFER_WORDS;

use crate::memory::words_for;
use crate::model::Config;
use crate::operators::Team;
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
    /// Pipeline stages. Where there are more of them than teams of devices, neighbours share a team,
    /// each on its own channels and part of the Shared Buffer.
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

/// One stage's part of one device.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub stage: usize,
    pub team: Team,
    pub channels: Range<usize>,
    pub buffer: Range<usize>,
    pub layers: Range<usize>,
    pub has_head: bool,
}

impl Site {
    pub fn embeds(&self) -> bool {
        self.stage == 0 && self.team.is_master()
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
            stages.or_else(divisor).and_then(|stages| devices.checked_div(stages)).unwrap_or(1).max(1)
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
        let Self { devices, stages, width, queries, .. } = *self;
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

    /// Stage by stage, each team's master first.
    pub(crate) fn sites(&self, config: &Config, size: DeviceSize) -> Vec<Site> {
        let sharing = self.stages_in_team();
        let (channels, words) = (size.channels() / sharing, BUFFER_WORDS / sharing);
        let last = self.stages - 1;
        let earlier_layers = config.layers - self.layers_beside_head(config, channels.max(1));
        let first_layer = |stage: usize| (stage * earlier_layers).div_ceil(last.max(1));
        let site = |stage: usize, rank: usize| {
            let slot = stage % sharing;
            Site {
                stage,
                team: Team { master: stage / sharing * self.width, rank, width: self.width },
                channels: slot * channels..(slot + 1) * channels,
                buffer: slot * words..(slot + 1) * words,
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
