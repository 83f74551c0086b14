//! `nearbank tb`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nearbank_testbenches::benches::{self, Bench, BenchOptions, BenchReport};
use serde_json::json;

use crate::report::{Outcome, Printer};
use crate::settings::{Simulation, choose};

/// Where dumps go, from the working directory.
const WAVE_FOLDER: &str = "waveforms";

#[derive(clap::Args)]
pub struct Arguments {
    /// The benches to run [default: all]
    names: Vec<String>,
    /// Name the benches, and run none
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let Arguments { names, simulation, .. } = arguments;
    let find = |name: &String| choose(name, "bench", benches::all().iter().map(|bench| (bench.name(), bench)));
    let mut chosen = names.iter().map(find).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        chosen.extend(benches::all());
    }
    if arguments.list {
        return list(&chosen, printer);
    }
    ensure!(
        simulation.wave.is_none() || chosen.len() == 1,
        "--wave names one file; choose one bench, or leave it out to get a file for each in {WAVE_FOLDER}/"
    );

    let mut options = BenchOptions::default();
    (options.seed, options.mhz) = (simulation.seed, simulation.timing.mhz());
    let mut reports = vec![];
    for bench in chosen {
        options.wave = Some(simulation.wave.clone().map_or_else(|| default_wave(bench), Ok)?);
        let report = bench.run(&options)?;
        print_report(&report, &options, printer)?;
        reports.push(report);
    }
    let passed = reports.iter().filter(|report| report.passed).count();
    printer.line(format_args!("{passed} of {} passed, simulated at {} MHz.", reports.len(), options.mhz))?;
    printer.json(&json!({ "mhz": options.mhz, "seed": options.seed, "benches": reports }))?;
    Ok(Outcome::of(passed == reports.len()))
}

fn default_wave(bench: &Bench) -> Result<PathBuf> {
    std::fs::create_dir_all(WAVE_FOLDER)
        .with_context(|| format!("cannot make {WAVE_FOLDER}/; run from a writable folder, or give --wave"))?;
    Ok(Path::new(WAVE_FOLDER).join(format!("{}.vcd", bench.name())))
}

fn list(benches: &[&Bench], printer: &Printer) -> Result<Outcome> {
    for bench in benches {
        printer.line(format_args!("{:<18} {}", bench.name(), bench.about()))?;
    }
    let entries: Vec<_> = benches.iter().map(|bench| json!({ "name": bench.name(), "about": bench.about() })).collect();
    printer.json(&json!({ "benches": entries }))?;
    Ok(Outcome::Done)
}

fn print_report(report: &BenchReport, options: &BenchOptions, printer: &Printer) -> Result<()> {
    let BenchReport { name, cycles, latency, throughput, .. } = report;
    let wave = report.wave.as_deref().unwrap_or(Path::new("")).display();
    match &report.failure {
        None => printer.line(format_args!(
            "{name}: passed, {cycles} cycles, {wave}\n  latency     {latency}\n  throughput  {throughput}"
        )),
        Some(failure) => printer.line(format_args!(
            "{name}: FAILED, {wave}\n  {failure}\n  replay with: nearbank tb {name} --seed {} --mhz {}",
            options.seed, options.mhz
        )),
    }
}
