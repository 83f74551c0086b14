//! `nearbank tb`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nearbank_testbenches::benches::{self, Bench, BenchOptions, BenchReport};
use serde_json::json;

use crate::options::{Kind, Simulation, Suite};
use crate::output::{Draft, Outcome, Printer, describe_dump, make_folder};

/// Where dumps go, from the working directory.
const WAVE_FOLDER: &str = "waveforms";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    suite: Suite,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn run(Arguments { suite, simulation }: &Arguments, printer: &Printer) -> Result<Outcome> {
    let kind = Kind {
        singular: "bench",
        plural: "benches",
        all: benches::all(),
        name: Bench::name,
        about: Bench::about,
        about_key: "about",
    };
    let mut options = BenchOptions::default();
    (options.seed, options.mhz) = (simulation.seed, simulation.timing.mhz());
    suite.run(&kind, json!({ "mhz": options.mhz, "seed": options.seed }), printer, |bench| {
        ensure!(
            simulation.wave.path.is_none() || suite.is_one(),
            "--wave names one file; choose one bench, or leave it out to get a file for each in {WAVE_FOLDER}/"
        );
        let path = simulation.wave.path.clone().map_or_else(|| default_wave(bench), Ok)?;
        let draft = Draft::create(&path)?;
        (options.wave, options.wave_options) = (Some(path), simulation.wave.options(&draft));
        let report = bench.run(&options)?;
        if report.wave.is_some() {
            draft.finish()?;
        }
        let text = describe(&report, &options);
        Ok((report, text))
    })
}

fn default_wave(bench: &Bench) -> Result<PathBuf> {
    make_folder(Path::new(WAVE_FOLDER)).context("run from a writable folder, or give --wave")?;
    Ok(Path::new(WAVE_FOLDER).join(format!("{}.vcd", bench.name())))
}

fn describe(report: &BenchReport, BenchOptions { seed, mhz, .. }: &BenchOptions) -> Result<String, String> {
    let BenchReport { name, cycles, latency, throughput, .. } = report;
    let dumped = report.wave.as_ref().zip(report.dump.as_ref());
    let wave = dumped.map(|(path, dump)| format!("\n  waveform    {}", describe_dump(path, dump))).unwrap_or_default();
    match &report.failure {
        None => Ok(format!("passed, {cycles} cycles\n  latency     {latency}\n  throughput  {throughput}{wave}")),
        Some(failure) => {
            Err(format!("FAILED\n  {failure}\n  replay with: nearbank tb {name} --seed {seed} --mhz {mhz}{wave}"))
        }
    }
}
