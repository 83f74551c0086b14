//! What a run of `perf` is about.

use itertools::Itertools;
use nearbank_circuits::pim::Timing;
use nearbank_driver::model::Config;
use nearbank_driver::perf::Costs;
use nearbank_driver::{Goal, Plan};
use nearbank_spec::{Dimension, Hardware, Parameter};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::options::{Dram, Query, goal_name, hardware_json, hardware_key};

/// A model's hidden size, FFN size, layers, heads, KV heads, head size and vocabulary.
pub type Shapes = [usize; 7];

pub fn shapes(config: &Config) -> Shapes {
    let Config { hidden, ffn, layers, heads, kv_heads, head_dim, vocabulary, .. } = *config;
    [hidden, ffn, layers, heads, kv_heads, head_dim, vocabulary]
}

/// How the figures for a mixture of experts come about without its weights.
pub fn expert_choice(config: &Config) -> Option<String> {
    config.experts.as_ref().map(|experts| {
        format!(
            "Each token is assumed to choose {} of the {} experts evenly, and independently of the other tokens.",
            experts.chosen, experts.count
        )
    })
}

/// Everything that a result depends on, with no default left open. Sweeps store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub model: String,
    pub devices: usize,
    pub pp: usize,
    pub tp: usize,
    /// The planner's goal.
    pub plan: String,
    pub batch: usize,
    /// Those in flight.
    pub queries: usize,
    /// The tokens in a full KV cache.
    pub seq: usize,
    /// `None` for one token at that context.
    #[serde(flatten)]
    pub query: Option<Query>,
    pub fabric: String,
    pub mhz: f64,
    /// The DRAM times that were changed, as `--dram` takes them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub dram: String,
    pub channels: usize,
    pub pnm_units: usize,
    pub cores: usize,
    pub hardware: Map<String, Value>,
    pub costs: Costs,
    pub seed: u64,
    pub shapes: Shapes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expert_choice: Option<String>,
    pub version: String,
}

impl Settings {
    pub fn new(
        (model, config): (&str, &Config),
        (hardware, timing): (&Hardware, Timing),
        (plan, goal): (&Plan, Goal),
        query: Option<Query>,
        costs: Costs,
        seed: u64,
    ) -> Self {
        Self {
            model: model.into(),
            devices: plan.devices,
            pp: plan.stages,
            tp: plan.width,
            plan: goal_name(goal).into(),
            batch: plan.batch,
            queries: plan.queries,
            seq: plan.positions,
            query,
            fabric: plan.fabric.to_string(),
            mhz: timing.mhz(),
            dram: Dram::changes(timing),
            channels: hardware.size().channels(),
            pnm_units: hardware.size().slices(),
            cores: hardware.size().cores(),
            hardware: hardware_json(hardware),
            costs,
            seed,
            shapes: shapes(config),
            expert_choice: expert_choice(config),
            version: env!("CARGO_PKG_VERSION").into(),
        }
    }

    pub fn is_for_latency(&self) -> bool {
        self.plan == goal_name(Goal::Latency)
    }

    /// It tells apart any two points of a sweep.
    pub fn title(&self) -> String {
        let Self { model, devices, pp, tp, batch, seq, fabric, mhz, dram, channels, .. } = self;
        let tokens = match self.query {
            Some(Query { prompt_tokens, output_tokens }) => format!("for {prompt_tokens} + {output_tokens}"),
            None => format!("at {seq}"),
        };
        let batch = if *batch == 1 { String::new() } else { format!("batch {batch}, ") };
        let goal = if self.is_for_latency() { "for latency, " } else { "" };
        let system = format!("{devices} x {channels} channels ({goal}pp {pp}, tp {tp}, {batch}{fabric})");
        let (cent, shown) = (hardware_json(&Hardware::CENT), Parameter::Size(Dimension::Channels));
        let is_changed =
            |&parameter: &Parameter| parameter != shown && *self.get(parameter) != cent[&hardware_key(parameter)];
        let changed = Parameter::all().filter(is_changed).map(|parameter| self.spelt(parameter));
        let changes = changed.chain((!dram.is_empty()).then(|| dram.clone())).join(", ");
        let with = if changes.is_empty() { "" } else { " with " };
        format!("{model} {tokens} tokens, on {system} at {mhz} MHz{with}{changes}")
    }

    pub fn get(&self, parameter: Parameter) -> &Value {
        &self.hardware[&hardware_key(parameter)]
    }

    /// As in `shared-buffer-kb 128`.
    pub fn spelt(&self, parameter: Parameter) -> String {
        format!("{} {}", parameter.flag(), self.get(parameter).to_string().trim_matches('"'))
    }
}
