//! How a model is spread over devices: in pipeline stages, each on a group of devices.

use anyhow::{Error, Result, ensure};
use nearbank_circuits::cxl::{Fabric, MAX_DEVICES, Topology};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Words;
use nearbank_circuits::pim::{MAX_BEATS, Timing};

use crate::model::Config;
use crate::operators::Attention;
use crate::transformer::{Mapping, Share};

/// The most queries that can have a KV cache at once.
const MAX_QUERIES: usize = 1 << 18;
/// The most tokens in a microbatch.
const MAX_BATCH: usize = 256;
/// The longest dot product that an accumulator is sure to hold.
const MAX_TERMS: usize = MAX_BEATS * LANES;

/// The devices to use, how to divide a model among them, and how much KV cache to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Devices on the fabric, from 1 to 32.
    pub devices: usize,
    /// Pipeline stages. Where there are more of them than groups of devices, neighbours share a group:
    /// side by side, each on its own channels and part of the Shared Buffer, or else merged into one.
    pub stages: usize,
    /// The devices in a stage's group, which divide each matrix by its outputs, and the heads: tensor parallelism.
    pub width: usize,
    /// The most tokens that a stage takes at one time: of a prompt, or one each of as many queries.
    pub batch: usize,
    /// What joins the devices.
    pub fabric: Fabric,
    /// Queries that have a KV cache at once.
    pub queries: usize,
    /// Tokens that each of those caches holds.
    pub positions: usize,
}

impl Plan {
    /// The longest context.
    pub const MAX_POSITIONS: usize = 1 << 17;

    /// One device, and one query of up to `positions` tokens.
    pub fn new(positions: usize) -> Self {
        Self { devices: 1, stages: 1, width: 1, batch: 1, fabric: Fabric::Switch, queries: 1, positions }
    }

    /// Where each part of a model would lie, from its shapes alone, also for a context longer than it was trained
    /// for. If it does not fit, the error says by how much; [`crate::PlanRequest`] also says what would.
    pub fn place(&self, config: &Config, size: DeviceSize) -> Result<Vec<Share>> {
        Ok(Mapping::new(config, size, self)?.shares())
    }

    /// The devices that it gives no work.
    pub fn idle_devices(&self, config: &Config, size: DeviceSize) -> Result<usize> {
        Ok(Mapping::new(config, size, self)?.idle_devices())
    }

    /// Refuses what no amount of memory would let run.
    pub(crate) fn check(&self, config: &Config, size: DeviceSize) -> Result<()> {
        let Self { devices, stages, width, batch, queries, positions, .. } = *self;
        size.check_devices(devices).map_err(Error::msg)?;
        ensure!(positions > 0, "a context has at least one token");
        ensure!(
            (1..=config.layers + 1).contains(&stages),
            "--pp is {stages}; it must be from 1 to {}, the model's layers and its head, so use --tp for more devices",
            config.layers + 1
        );
        ensure!((1..=MAX_DEVICES).contains(&width), "--tp is {width}; it must be from 1 to {MAX_DEVICES}");
        Topology::new(devices, self.fabric, *Timing::MHZ.start()).map_err(Error::msg)?;
        ensure!(width <= devices, "--tp is {width}, more than the {devices} devices; use --devices {width} or more");
        ensure!((1..=MAX_BATCH).contains(&batch), "--batch is {batch}; it must be from 1 to {MAX_BATCH}");
        ensure!((1..=MAX_QUERIES).contains(&queries), "{queries} queries at once are not from 1 to {MAX_QUERIES}");
        ensure!(
            positions <= Self::MAX_POSITIONS,
            "{positions} tokens are past nearbank's limit of {}; use fewer",
            Self::MAX_POSITIONS
        );
        let Config { heads, head_dim, .. } = *config;
        // A token's experts make one sum.
        let width_of = |layer| {
            config.experts_of(layer).map_or(config.ffn, |experts| experts.chosen * experts.ffn.next_multiple_of(LANES))
        };
        let ffn = (0..config.layers).map(width_of).max().unwrap_or(0);
        ensure!(
            heads <= Words::MAX_STRIDE && head_dim <= Attention::MAX_DIMENSION,
            "{heads} heads of {head_dim} are past nearbank's limit of {} heads of {}; choose a smaller model",
            Words::MAX_STRIDE,
            Attention::MAX_DIMENSION
        );
        let widest = MAX_TERMS - if config.architecture.ffn_bias { LANES } else { 0 };
        ensure!(
            ffn <= widest,
            "a feed-forward width of {ffn} is past nearbank's limit of {widest}, the most that an accumulator sums; \
             choose a smaller model"
        );
        Ok(())
    }

    /// The queries in a microbatch when all are running.
    pub(super) fn queries_at_once(&self) -> usize {
        self.queries.div_ceil(self.stages).min(self.batch)
    }

    /// How many stages share a group of devices.
    pub(crate) fn stages_in_group(&self) -> usize {
        self.stages.div_ceil(self.devices / self.width)
    }

    /// Refuses a sequence longer than the model was trained for, whose logits would mean nothing.
    pub fn check_context(&self, config: &Config) -> Result<()> {
        let (positions, context) = (self.positions, config.context);
        ensure!(
            positions <= context,
            "{positions} tokens do not fit the model's context of {context}; shorten the prompt or ask for fewer tokens"
        );
        Ok(())
    }
}
