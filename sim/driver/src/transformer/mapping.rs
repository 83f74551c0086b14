//! A whole model on all its devices, if it fits.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use nearbank_circuits::cxl::{Fabric, MAX_DEVICES};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Words;
use nearbank_circuits::pim::{BANKS, COLUMNS, MAX_BEATS};
use nearbank_circuits::pnm::PORTS;
use nearbank_engine::Word;
use serde::Serialize;

use super::Placement;
use super::plan::{Arrangement, Plan, Site};
use crate::model::Config;
use crate::operators::Attention;
use crate::operators::memory::Region;

/// The longest dot product that an accumulator is sure to hold.
const MAX_TERMS: usize = MAX_BEATS * LANES;

/// What one pipeline stage keeps on one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// The stage.
    pub stage: usize,
    /// The device.
    pub device: usize,
    /// Its channels there.
    pub channels: Range<usize>,
    /// Its rows in their banks. Stages that take turns on the same channels each have some.
    pub rows: Range<usize>,
    /// Its Shared Buffer words there.
    pub buffer_words: Range<usize>,
    /// The stage's layers.
    pub layers: Range<usize>,
    /// What lies in every bank of those channels.
    pub regions: Vec<Region>,
    /// Its rows that are left in each bank.
    pub free_rows: usize,
    /// The further tokens of KV cache that those would hold; `None` where the stage keeps no cache.
    pub free_tokens: Option<usize>,
}

/// A placement for each [`Site`].
pub(crate) struct Mapping {
    pub plan: Plan,
    pub arrangement: Arrangement,
    pub placements: Vec<Placement>,
}

impl Mapping {
    pub fn new(config: &Config, size: DeviceSize, plan: &Plan) -> Result<Self> {
        plan.check(config)?;
        config.check_window(plan.positions)?;
        let (positions, longest) = (plan.positions, config.context.min(MAX_TERMS));
        ensure!(
            positions <= longest,
            "{positions} tokens do not fit the model's context of {longest}; shorten the prompt or ask for fewer tokens"
        );
        ensure!(
            config.heads <= Words::MAX_STRIDE && config.head_dim <= Attention::MAX_DIMENSION,
            "{} heads of {} are past the device's limit of {} heads of {}; choose a smaller model",
            config.heads,
            config.head_dim,
            Words::MAX_STRIDE,
            Attention::MAX_DIMENSION
        );
        Self::fit(config, size, plan).map_err(|shortage| anyhow!("{shortage}; {}", Self::remedy(config, size, plan)))
    }

    /// The first arrangement that fits. The error says what the last is short of, and by how much.
    fn fit(config: &Config, size: DeviceSize, plan: &Plan) -> Result<Self, String> {
        let mut shortage = String::new();
        for arrangement in plan.arrangements() {
            match Self::arrange(config, plan, arrangement, plan.sites(config, size, arrangement)) {
                Ok(mapping) => return Ok(mapping),
                Err(reason) => shortage = reason,
            }
        }
        Err(shortage)
    }

    pub(super) fn arrange(
        config: &Config,
        plan: &Plan,
        arrangement: Arrangement,
        sites: Vec<Site>,
    ) -> Result<Self, String> {
        if sites[0].channels.is_empty() {
            return Err("there are more stages on a device than channels".into());
        }
        let place = |site| Placement::new(config, plan, arrangement, site);
        let placements: Vec<_> = sites.into_iter().map(place).collect::<Result<_, _>>()?;
        let rows = |placement: &&Placement| placement.end_row - placement.site.rows.start;
        let fullest = placements.iter().max_by_key(rows).expect("a plan has a stage");
        if fullest.end_row > fullest.site.rows.end {
            let row_bytes = COLUMNS * BANKS * fullest.site.channels.len() * size_of::<Word>();
            let gigabytes = |rows: usize| (rows * row_bytes) as f64 / 1e9;
            return Err(format!(
                "a stage's weights and KV cache on device {} need {:.3} GB of DRAM, \
                 {:.3} GB more than their channels have",
                fullest.site.team.device(),
                gigabytes(rows(&fullest)),
                gigabytes(fullest.end_row - fullest.site.rows.end)
            ));
        }
        Ok(Self { plan: *plan, arrangement, placements })
    }

    /// The smallest change that would make a model fit: more channels, or else more devices.
    fn remedy(config: &Config, size: DeviceSize, plan: &Plan) -> String {
        let fits = |size, plan: &Plan| plan.check(config).is_ok() && Self::fit(config, size, plan).is_ok();
        let mut larger = (size.channels() + 1..=PORTS).filter_map(|channels| DeviceSize::new(channels, size.slices()));
        if let Some(size) = larger.find(|&size| fits(size, plan)) {
            return format!("use --channels {} or more", size.channels());
        }
        let spread = |devices| Plan { devices, stages: devices / plan.width, fabric: Fabric::Switch, ..*plan };
        let more = (plan.devices..=MAX_DEVICES).map(spread);
        match more.flat_map(|more| [Plan { stages: plan.stages, ..more }, more]).find(|plan| fits(size, plan)) {
            Some(Plan { devices, stages, width, .. }) => format!("use --devices {devices} --pp {stages} --tp {width}"),
            None => "choose a smaller model or fewer tokens".into(),
        }
    }

    pub fn shares(&self) -> Vec<Share> {
        let share = |placement: &Placement| {
            let (site, free_rows) = (placement.site.clone(), placement.site.rows.end - placement.end_row);
            Share {
                stage: site.stage,
                device: site.team.device(),
                channels: site.channels,
                rows: site.rows,
                buffer_words: site.buffer,
                layers: site.layers,
                regions: placement.regions.clone(),
                free_rows,
                free_tokens: (free_rows * COLUMNS)
                    .checked_div(placement.cache_block_words())
                    .map(|blocks| blocks * LANES),
            }
        };
        self.placements.iter().map(share).collect()
    }
}
