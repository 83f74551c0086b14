//! `nearbank tb`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nearbank_testbenches::benches::{self, Bench, BenchOptions, BenchReport};
use serde_json::json;

use crate::draft::Draft;
use crate::report::{Outcome, Printer, bar};
use crate::settings::{Simulation, choose};
use crate::wave::describe;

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
        simulation.wave.path.is_none() || chosen.len() == 1,
        "--wave names one file; choose one bench, or leave it out to get a file for each in {WAVE_FOLDER}/"
    );

    let mut options = BenchOptions::default();
    (options.seed, options.mhz) = (simulation.seed, simulation.timing.mhz());
    let mut reports = vec![];
    let bar = bar("Running benches", chosen.len() as u64);
    for bench in bar.wrap_iter(chosen.into_iter()) {
        let path = simulation.wave.path.clone().map_or_else(|| default_wave(bench), Ok)?;
        let draft = Draft::create(&path)?;
        (options.wave, options.wave_options) = (Some(path), simulation.wave.options(&draft));
        let report = bench.run(&options)?;
        report.wave.is_some().then(|| draft.finish()).transpose()?;
        print_report(&report, &options, printer)?;
        reports.push(report);
    }
    drop(bar);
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
    let BenchOptions { seed, mhz, .. } = options;
    printer.line(match &report.failure {
        None => format!("{name}: passed, {cycles} cycles\n  latency     {latency}\n  throughput  {throughput}"),
        Some(failure) => {
            format!("{name}: FAILED\n  {failure}\n  replay with: nearbank tb {name} --seed {seed} --mhz {mhz}")
        }
    })?;
    let mut dumped = report.wave.iter().zip(&report.dump);
    dumped.try_for_each(|(path, dump)| printer.line(format_args!("  waveform    {}", describe(path, dump))))
}
