//! `nearbank place`.

use std::ops::Range;

use anyhow::{Error, Result};
use clap::Args;
use nearbank_circuits::pim::{BANKS, Timing};
use nearbank_driver::model::Source;
use nearbank_driver::{Plan, Share};
use nearbank_spec::{Link, Topology};
use serde_json::json;

use crate::commands::perf::expert_choice;
use crate::options::{HardwareFlags, ModelName, Spread, WorkloadFlags, goal_name};
use crate::output::{Outcome, Printer};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelName,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    spread: Spread,
    #[command(flatten)]
    pub hardware: HardwareFlags,
}

fn span(range: &Range<usize>) -> String {
    match range.len() {
        0 => "none".into(),
        1 => range.start.to_string(),
        _ => format!("{}-{}", range.start, range.end - 1),
    }
}

fn print_share(share: &Share, printer: &Printer) -> Result<()> {
    let Share { stage, device, work, free_rows, .. } = share;
    let [channels, banks] = [&share.channels, &(0..BANKS)].map(span);
    printer.line(format_args!("device {device}, channels {channels}, banks {banks}: stage {stage}, {work}"))?;
    for region in &share.regions {
        printer.line(format_args!("  rows {:<12} {}", span(&region.rows), region.holds))?;
    }
    let room = share.free_tokens.map_or(String::new(), |tokens| format!(": {tokens} more tokens of KV cache"));
    printer.line(format_args!("  rows {:<12} free{room}", span(&(share.rows.end - free_rows..share.rows.end))))
}

pub fn print_idle_devices(idle: usize, devices: usize, printer: &Printer) -> Result<()> {
    if idle > 0 { printer.line(format_args!("The plan leaves {idle} of the {devices} devices idle.")) } else { Ok(()) }
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let source = Source::find(&arguments.model.name)?;
    let config = source.config();
    let hardware = arguments.hardware.resolve()?;
    let size = hardware.size();
    let request = arguments.workload.resolve(config)?.request(&arguments.spread, hardware.host_ms());
    let plan = request.plan(config, size)?;
    // It has no clock, and the slowest allows the longest links.
    let link = Link { lanes: size.link_lanes(), ns: hardware.link_ns() };
    Topology::with_parts(plan.devices, plan.fabric, *Timing::MHZ.start(), link, hardware.router())
        .map_err(Error::msg)?;
    let (shares, idle_devices) = (plan.place(config, size)?, plan.idle_devices(config, size)?);
    shares.iter().try_for_each(|share| print_share(share, printer))?;
    let Plan { devices, stages, width, batch, queries, positions, .. } = plan;
    printer.line(format_args!(
        "It fits: --devices {devices} --pp {stages} --tp {width} --batch {batch}, with {queries} x {positions} tokens \
         of KV cache."
    ))?;
    print_idle_devices(idle_devices, devices, printer)?;
    let assumption = expert_choice(config);
    assumption.iter().try_for_each(|assumption| printer.line(assumption))?;
    if positions > config.context {
        printer.line(format_args!("`generate` stops at the model's context of {} tokens.", config.context))?;
    }
    let mut report = json!({
        "devices": devices, "pp": stages, "tp": width, "plan": goal_name(request.goal), "batch": batch,
        "queries": queries, "seq": positions, "idle_devices": idle_devices, "placement": shares,
    });
    assumption.into_iter().for_each(|assumption| report["expert_choice"] = assumption.into());
    printer.json(&report)?;
    Ok(Outcome::Done)
}
