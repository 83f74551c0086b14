//! A whole model on all its devices: whether it fits, and each round's programs.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use nearbank_circuits::cxl::{Fabric, MAX_DEVICES};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::float::{Arithmetic, LANES};
use nearbank_circuits::isa::{Instruction, Words};
use nearbank_circuits::pim::{BANKS, COLUMNS, MAX_BEATS, ROWS};
use nearbank_circuits::pnm::PORTS;
use nearbank_engine::Word;
use serde::Serialize;

use super::{Placement, Turn};
use crate::Plan;
use crate::memory::Region;
use crate::model::Config;
use crate::operators::Attention;
use crate::program::{DeviceProgram, Operator, Program};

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
    /// Its Shared Buffer words there.
    pub buffer_words: Range<usize>,
    /// The stage's layers.
    pub layers: Range<usize>,
    /// What lies in every bank of those channels.
    pub regions: Vec<Region>,
    /// The rows left in each bank.
    pub free_rows: usize,
    /// The further tokens of KV cache that those would hold; `None` where the stage keeps no cache.
    pub free_tokens: Option<usize>,
}

/// A placement for each [`crate::plan::Site`].
pub(crate) struct Mapping {
    plan: Plan,
    pub placements: Vec<Placement>,
}

impl Mapping {
    pub fn new(config: &Config, size: DeviceSize, plan: &Plan) -> Result<Self> {
        plan.check(config)?;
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

    /// The error says what is short, and by how much.
    fn fit(config: &Config, size: DeviceSize, plan: &Plan) -> Result<Self, String> {
        let sharing = plan.stages_in_team();
        if sharing > size.channels() {
            return Err(format!("{sharing} stages share a device of only {} channels", size.channels()));
        }
        let place = |site| Placement::new(config, plan, site);
        let placements: Vec<_> = plan.sites(config, size).into_iter().map(place).collect::<Result<_, _>>()?;
        let fullest = placements.iter().max_by_key(|placement| placement.rows).expect("a plan has a stage");
        if fullest.rows > ROWS {
            let row_bytes = COLUMNS * BANKS * fullest.site.channels.len() * size_of::<Word>();
            let gigabytes = |rows: usize| (rows * row_bytes) as f64 / 1e9;
            return Err(format!(
                "the weights and KV cache on device {} need {:.3} GB of DRAM, {:.3} GB more than their channels have",
                fullest.site.team.device(),
                gigabytes(fullest.rows),
                gigabytes(fullest.rows - ROWS)
            ));
        }
        Ok(Self { plan: *plan, placements })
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
            let (site, free_rows) = (placement.site.clone(), ROWS - placement.rows);
            Share {
                stage: site.stage,
                device: site.team.device(),
                channels: site.channels,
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

    /// Each device's program for one round, in which every stage that has a turn takes it and hands
    /// its residual stream to the next.
    pub fn round(&self, turns: &[Option<Turn>]) -> Vec<DeviceProgram> {
        let mut stages: Vec<Vec<Program>> = (0..self.plan.devices).map(|_| vec![]).collect();
        for placement in &self.placements {
            stages[placement.site.team.device()]
                .extend(turns[placement.site.stage].map(|turn| placement.program(turn)));
        }
        let mut programs: Vec<_> = stages.into_iter().map(DeviceProgram::interleave).collect();

        // From the last stage back, so that each gives its stream away before it takes another.
        let masters: Vec<_> = self.placements.iter().step_by(self.plan.width).collect();
        for pair in masters.windows(2).rev().filter(|pair| turns[pair[0].site.stage].is_some()) {
            let (sender, receiver) = (pair[0].site.team.master, pair[1].site.team.master);
            let (words, source, target) = (pair[0].residual.state_words(), pair[0].residual.sum, pair[1].residual.sum);
            let steps = match sender == receiver {
                true => [
                    Instruction::acc(words, target, target, Arithmetic::Subtract),
                    Instruction::acc(words, target, source, Arithmetic::Add),
                ],
                false => [Instruction::send_cxl(receiver, words, target, source), Instruction::recv_cxl(words, target)],
            };
            for (device, instruction) in [sender, receiver].into_iter().zip(steps) {
                programs[device].push(instruction, Operator::Transfer);
            }
        }
        programs
    }
}
