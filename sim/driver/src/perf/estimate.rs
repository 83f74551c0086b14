//! The rule for new tokens at one context.

use std::collections::BTreeMap;

use nearbank_circuits::pim::Command;
use nearbank_engine::MachineOptions;
use serde::{Deserialize, Serialize};

use super::cause::{Cause, mac_bound};
use super::cost::Work;
use super::energy::Energy;
use super::profile::Profile;
use crate::Operator;
use crate::operators::Matrix;
use crate::transformer::Mapping;

/// The cycles of each run on the circuits, for a microbatch. A part that the plan does not need takes none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measured {
    /// Fetching the embeddings.
    pub embedding: u64,
    /// Every stage of a group takes a microbatch, fetches its constants and runs one layer.
    #[serde(rename = "round")]
    pub step: u64,
    /// Every stage of a group runs one layer more: the mean over the model's layers, if they differ.
    pub layer: u64,
    /// The last norm and the output head, until the host has the logits.
    pub head: u64,
    /// The longest hand-over from one group to the next.
    pub crossing: u64,
}

/// New tokens at one context, for as many queries as the plan has. All but `measured` is extrapolated.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// What was simulated.
    pub measured: Measured,
    /// The stages that share a group.
    pub stages_in_group: usize,
    /// They are merged, so their microbatches have all of its channels in turn. Otherwise they run side by side.
    pub in_turn: bool,
    /// A microbatch's way through every stage and crossing. Where stages are merged, it also waits for those that share them.
    pub token_cycles: f64,
    /// Those at the clock, and the host's time. As in CENT's results, it leaves out waiting for the slowest stage.
    pub token_ms: f64,
    /// One token for each query in every `token_ms`, as CENT's published figures count.
    pub cent_tokens_per_s: f64,
    /// What the slowest group takes for a microbatch, with receiving it and sending it on.
    pub slowest_step_cycles: f64,
    /// From one token of a query to its next: such a step for each microbatch, or `token_cycles` if that is longer, and
    /// the host's time.
    pub interval_ms: f64,
    /// What the system delivers: a token of each query in every `interval_ms`.
    pub tokens_per_s: f64,
    /// The devices that the plan gives no work.
    pub idle_devices: usize,
    /// `token_cycles` by the operator of the last instruction to have started.
    pub operators: BTreeMap<Operator, f64>,
    /// `token_cycles` by what the first channel of a group's master does.
    pub causes: BTreeMap<Cause, f64>,
    /// The share of cycles with a beat of an all-bank MAC, over all channels of the devices in use, at `tokens_per_s`.
    pub mac_use: f64,
    /// The most that the DRAM's timing allows it to be, with as many tokens to each open row.
    pub mac_bound: f64,
    /// One token's energy, at `tokens_per_s`.
    pub energy: Energy,
    /// One token's work.
    pub work: Work,
}

/// The MAC use and a token's energy, if each token takes this work.
pub(super) fn load(token: &Work, tokens_per_s: f64, whole: &Mapping, options: &MachineOptions) -> (f64, Energy) {
    let channels = ((whole.plan.devices - whole.idle_devices()) * options.size.channels()) as f64;
    let beats = token.issued(Command::Mac16) * options.size.beats(Command::Mac16) as f64;
    let mac_use = tokens_per_s * beats / (channels * 1e6 * options.timing.mhz());
    (mac_use, Energy::of(token, channels / tokens_per_s, options.timing.memory()))
}

impl Estimate {
    pub(super) fn new(profile: &Profile, whole: &Mapping, options: &MachineOptions) -> Self {
        let (times, queries) = (profile.stage_times(whole), whole.plan.queries);
        let step = |stages: std::ops::Range<usize>| {
            let sending = times.get(stages.end).map_or(0.0, |next| next.crossing.send);
            times[stages.start].crossing.receive + times[stages.start].work(&[]) + sending
        };
        let slowest_step_cycles = whole.groups().map(step).fold(0.0, f64::max);
        let way: f64 = times.iter().map(|time| time.crossing.receive + time.work(&[])).sum();
        let microbatches = queries.div_ceil(profile.tokens) as f64;
        let token_cycles = way * (microbatches / whole.stages() as f64).max(1.0);
        let [token_ms, interval_ms] = [token_cycles, way.max(microbatches * slowest_step_cycles)]
            .map(|cycles| cycles / (1e3 * options.timing.mhz()) + options.host_ms);

        let (tokens_per_s, microbatch) = (1e3 * queries as f64 / interval_ms, profile.whole(whole));
        let (shares, work) =
            (microbatch.times(token_cycles / microbatch.total()), microbatch.times(1.0 / profile.tokens as f64).work);
        let (mac_use, energy) = load(&work, tokens_per_s, whole, options);
        Self {
            measured: profile.measured(),
            stages_in_group: whole.plan.stages_in_group(),
            in_turn: whole.stages() < whole.plan.stages,
            token_cycles,
            token_ms,
            cent_tokens_per_s: 1e3 * queries as f64 / token_ms,
            slowest_step_cycles,
            interval_ms,
            tokens_per_s,
            idle_devices: whole.idle_devices(),
            operators: shares.operators(),
            causes: shares.causes,
            mac_use,
            mac_bound: mac_bound(options.timing, options.size, Matrix::ways_for(whole.plan.batch).min(profile.tokens)),
            energy,
            work,
        }
    }
}
