//! `nearbank timing`: a block's clock and size on an FPGA, or on a chip.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use nearbank_circuits::Circuit;
use nearbank_files::protect;
use nearbank_flow::{AsicPart, AsicReport, CriticalPath, Family, Resources, Throughput, TimingOptions, TimingReport};
use nearbank_testbenches::flow;
use serde_json::json;

use crate::options::{Block, Threads, choose, refuse_typed};
use crate::output::{Outcome, Printer};

/// The clock of CENT's PUs.
const ASIC_MHZ: f64 = 1000.0;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub block: Block,
    /// The clock that the median seed must reach [default: 250, or 1000 with --liberty]
    #[arg(long)]
    mhz: Option<f64>,
    /// The placer's seeds, one run each
    #[arg(long, value_delimiter = ',', default_values_t = TimingOptions::default().seeds)]
    seeds: Vec<u64>,
    #[command(flatten)]
    threads: Threads,
    /// Route nothing, and count the block's cells on these families: ecp5, xilinx, intel
    #[arg(long, value_name = "FAMILIES", value_delimiter = ',', value_parser = family)]
    resources: Vec<Family>,
    /// Map to the standard cells of these Liberty files, plain or .gz, and time that with OpenSTA
    #[arg(long, value_name = "FILE", num_args = 1..)]
    liberty: Vec<PathBuf>,
}

fn family(name: &str) -> Result<Family> {
    choose(name, "FPGA type", Family::ALL.iter().map(|&family| (family.name(), family)))
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let circuit = arguments.block.circuit()?;
    if !arguments.resources.is_empty() {
        refuse_typed(&["mhz", "seeds", "liberty"], "has no effect on --resources, which routes nothing")?;
        return count(circuit, &arguments.resources, printer);
    }
    if !arguments.liberty.is_empty() {
        refuse_typed(&["seeds", "threads"], "has no effect on --liberty, which places nothing")?;
        return on_cells(circuit, arguments, printer);
    }
    let mut options = TimingOptions::default();
    options.mhz = arguments.mhz.unwrap_or(options.mhz);
    (options.seeds, options.jobs) = (arguments.seeds.clone(), arguments.threads.count());
    let report = flow::timing(circuit, &options)?;
    print(&report, printer)?;
    printer.json(&report)?;
    Ok(Outcome::of(report.met))
}

fn on_cells(circuit: Circuit, arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    arguments.liberty.iter().for_each(|library| protect(library));
    let report =
        nearbank_flow::time_on_cells(&circuit.design()?, &arguments.liberty, arguments.mhz.unwrap_or(ASIC_MHZ))?;
    let AsicReport { asic_mhz, area_um2, memory_bits, target_mhz, met, .. } = report;
    printer.line(format_args!("By {}, without wires, a clock tree or the memories:", report.tools.join(" and ")))?;
    for AsicPart { module, count, asic_mhz, area_um2, memory_bits, from, to, .. } in &report.parts {
        printer.line(format_args!(
            "{count:4} x {module}: {asic_mhz:.0} MHz, {area_um2:.0} um2, {memory_bits} bits of memory; from {from} to {to}"
        ))?;
    }
    let verdict = if met { "met" } else { "MISSED" };
    printer.line(format_args!(
        "In all {area_um2:.0} um2 and {memory_bits} bits. It reaches {asic_mhz:.0} MHz, so {target_mhz} MHz is {verdict}."
    ))?;
    printer.json(&report)?;
    Ok(Outcome::of(met))
}

fn count(circuit: Circuit, families: &[Family], printer: &Printer) -> Result<Outcome> {
    let mut counts = vec![];
    for &family in families {
        let count @ Resources { luts, ffs, lut_rams, block_rams, .. } = flow::resources(circuit, family)?;
        let family = family.name();
        printer.line(format_args!(
            "{family}: {luts} LUTs, {ffs} flip-flops, {lut_rams} LUT RAM cells, {block_rams} block RAMs"
        ))?;
        counts.push(count);
    }
    printer.json(&json!({ "resources": counts }))?;
    Ok(Outcome::Done)
}

fn print(report: &TimingReport, printer: &Printer) -> Result<()> {
    let TimingReport { part, luts, ffs, lut_rams, block_rams, harness_bits, target_mhz, achieved_mhz, .. } = report;
    printer.line(format_args!("{part}, by {}", report.tools.join(" and ")))?;
    printer.line(format_args!(
        "{luts} LUTs, {ffs} flip-flops, {lut_rams} LUT RAMs, {block_rams} block RAMs, \
         with a harness on {harness_bits} port bits"
    ))?;
    for ((seed, mhz), path) in report.seeds.iter().zip(&report.fmax_mhz).zip(&report.critical_paths) {
        let CriticalPath { from, to, logic_ps, routing_ps, .. } = path;
        printer.line(format_args!(
            "seed {seed}: {mhz:.1} MHz, from {from} to {to} ({logic_ps} ps in cells, {routing_ps} ps in wires)"
        ))?;
    }
    let plain = report.plain_ram_mhz.iter().flatten().zip(report.plain_fmax_mhz.iter().flatten());
    for (seed, (ram_mhz, mhz)) in report.seeds.iter().zip(plain) {
        printer.line(format_args!(
            "seed {seed} on the plain ECP5: {ram_mhz:.1} MHz to and from block RAM, {mhz:.1} MHz in all"
        ))?;
    }
    if let Some(Throughput { unit, at_target, at_achieved, .. }) = &report.throughput {
        let (at_target, at_achieved) = (at_target / 1e9, at_achieved / 1e9);
        printer.line(format_args!(
            "{at_target:.3} G {unit} a second at {target_mhz} MHz, and {at_achieved:.3} G at {achieved_mhz:.1} MHz"
        ))?;
    }
    let verdict = if report.met { "met" } else { "MISSED" };
    printer.line(format_args!("The median seed reaches {achieved_mhz:.1} MHz, so {target_mhz} MHz is {verdict}."))
}
