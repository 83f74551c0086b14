//! The options that name a model and spread it over devices, and `nearbank place`, which shows the result.

use std::ops::Range;

use anyhow::{Result, ensure};
use clap::Args;
use nearbank_circuits::pim::BANKS;
use nearbank_driver::model::{Config, Source};
use nearbank_driver::{Plan, Share};
use nearbank_engine::Fabric;
use serde_json::json;

use crate::report::{Outcome, Printer};
use crate::settings::Size;

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M";

#[derive(Args)]
pub struct ModelName {
    /// A Hugging Face name, a folder, `tiny` for the built-in seeded model, or the shapes of llama2-7b, -13b or -70b
    #[arg(long = "model", id = "model", value_name = "MODEL", default_value = DEFAULT_MODEL)]
    pub name: String,
}

#[derive(Args, Clone, Copy)]
pub struct Spread {
    /// Devices, from 1 to 32 [default: --pp times --tp]
    #[arg(long)]
    pub devices: Option<usize>,
    /// Pipeline stages; if they outnumber the devices, neighbours share one [default: as many as fit]
    #[arg(long)]
    pub pp: Option<usize>,
    /// Devices that split each matrix of a stage [default: those that the stages leave]
    #[arg(long)]
    pub tp: Option<usize>,
    /// What joins the devices: switch or torus:XxYxZ
    #[arg(long, default_value = "switch")]
    pub fabric: Fabric,
}

impl Spread {
    /// One KV cache for each stage keeps the pipeline full, so no plan has more.
    pub fn plan(&self, config: &Config, queries: usize, positions: usize) -> Plan {
        let mut plan = Plan::new(positions).spread(config, self.devices, self.pp, self.tp);
        (plan.fabric, plan.queries) = (self.fabric, queries.min(plan.stages));
        plan
    }
}

#[derive(Args, Clone, Copy)]
pub struct Context {
    /// Tokens in each KV cache; there is a cache for each stage [default: the model's context, up to 4096]
    #[arg(long)]
    pub seq: Option<usize>,
}

impl Context {
    pub fn tokens(self, config: &Config) -> usize {
        self.seq.unwrap_or(config.context.min(4096))
    }
}

#[derive(Args)]
pub struct Place {
    #[command(flatten)]
    model: ModelName,
    #[command(flatten)]
    seq: Context,
    #[command(flatten)]
    spread: Spread,
    #[command(flatten)]
    size: Size,
}

fn span(range: &Range<usize>) -> String {
    match range.len() {
        0 => "none".into(),
        1 => range.start.to_string(),
        _ => format!("{}-{}", range.start, range.end - 1),
    }
}

fn print_share(share: &Share, printer: &Printer) -> Result<()> {
    let Share { stage, device, free_rows, .. } = share;
    let [channels, layers, banks] = [&share.channels, &share.layers, &(0..BANKS)].map(span);
    printer
        .line(format_args!("device {device}, channels {channels}, banks {banks}: stage {stage}, layers {layers}"))?;
    for region in &share.regions {
        printer.line(format_args!("  rows {:<12} {}", span(&region.rows), region.holds))?;
    }
    let room = share.free_tokens.map_or(String::new(), |tokens| format!(": {tokens} more tokens of KV cache"));
    printer.line(format_args!("  rows {:<12} free{room}", span(&(share.rows.end - free_rows..share.rows.end))))
}

impl Place {
    pub fn run(&self, printer: &Printer) -> Result<Outcome> {
        let source = Source::find(&self.model.name)?;
        let config = source.config();
        let plan = self.spread.plan(config, usize::MAX, self.seq.tokens(config));
        ensure!(plan.positions > 0, "a context has at least one token");
        let shares = plan.place(config, self.size.device()?)?;
        shares.iter().try_for_each(|share| print_share(share, printer))?;
        let Plan { devices, stages, width, queries, positions, .. } = plan;
        printer.line(format_args!(
            "It fits: --devices {devices} --pp {stages} --tp {width}, with {queries} x {positions} tokens of KV cache."
        ))?;
        printer.json(&json!({
            "devices": devices, "pp": stages, "tp": width, "queries": queries, "seq": positions, "placement": shares,
        }))?;
        Ok(Outcome::Done)
    }
}
