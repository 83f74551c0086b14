//! `nearbank sweep`: `perf` for every combination of some settings.

mod plot;
mod store;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use itertools::{Itertools, iproduct};
use nearbank_circuits::pim::Timing;
use nearbank_driver::Plan;
use nearbank_driver::model::{Config, Source};
use nearbank_driver::perf::Estimator;
use nearbank_engine::{Fabric, MachineOptions};
use serde_json::json;
use store::{Record, Store};

use crate::commands::perf::{Figures, Settings};
use crate::options::{Context, DEFAULT_MODEL, Dram, Size, Spread, Threads, Vectors, timing};
use crate::output::{Draft, Outcome, Printer, progress, share_bar};

const MAX_POINTS: usize = 100_000;

/// Each of the first seven flags takes a list, and means what it does for `perf`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Models; repeat the flag for each
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: Vec<String>,
    /// Numbers of devices, as in 8,16,32
    #[arg(long, value_delimiter = ',', value_parser = count)]
    devices: Vec<usize>,
    /// Numbers of pipeline stages
    #[arg(long, value_delimiter = ',', value_parser = count)]
    pp: Vec<usize>,
    /// Numbers of devices in a stage
    #[arg(long, value_delimiter = ',', value_parser = count)]
    tp: Vec<usize>,
    /// Context lengths in tokens
    #[arg(long, value_delimiter = ',', value_parser = count)]
    seq: Vec<usize>,
    /// Fabrics, as in switch,torus:4x4x2
    #[arg(long, value_delimiter = ',', default_value = "switch")]
    fabric: Vec<Fabric>,
    /// Clock frequencies, from 100 to 1000
    #[arg(long, value_delimiter = ',', default_value = "1000", value_parser = timing)]
    mhz: Vec<Timing>,
    /// The folder for sweep.csv, the plots and each point's result; points already there are not run again
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run only the I-th of N equal parts, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: Shard,
    /// Seed for the data
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    size: Size,
    #[command(flatten)]
    dram: Dram,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    vectors: Vectors,
}

#[derive(Clone, Copy)]
struct Shard {
    /// From zero.
    index: usize,
    count: usize,
}

fn count(text: &str) -> Result<usize> {
    Ok(text.trim().parse::<NonZeroUsize>()?.get())
}

fn shard(text: &str) -> Result<Shard> {
    let numbers = text.split_once('/').and_then(|(number, of)| Some((count(number).ok()?, count(of).ok()?)));
    let (number, count) = numbers.filter(|(number, of)| number <= of).context("write I/N, with I from 1 to N")?;
    Ok(Shard { index: number - 1, count })
}

struct Point<'a> {
    settings: Settings,
    config: &'a Config,
    options: MachineOptions,
    plan: Plan,
}

impl Point<'_> {
    /// A plan that cannot be built is a result too.
    fn run(&self) -> Result<Record> {
        let outcome = match Estimator::new(self.config, &self.options, &self.plan, self.settings.seed) {
            Ok(mut estimator) => {
                Ok(Figures::new(&estimator.run_with_progress(None, share_bar("Simulating"))?, self.settings.mhz))
            }
            Err(refusal) => Err(format!("{refusal:#}")),
        };
        Ok(Record::new(self.settings.clone(), outcome))
    }
}

impl Arguments {
    /// In a fixed order, and each only once.
    fn points<'a>(&self, sources: &'a [Source]) -> Result<Vec<Point<'a>>> {
        let or_default = |values: &[usize]| values.iter().copied().map(Some).pad_using(1, |_| None).collect_vec();
        let [devices, pp, tp, seq] = [&self.devices, &self.pp, &self.tp, &self.seq].map(|values| or_default(values));
        let (models, size) = (self.model.iter().zip(sources), self.size.device()?);
        let timings: Vec<_> = self.mhz.iter().map(|&timing| self.dram.apply(timing)).try_collect()?;
        let combinations = iproduct!(models, devices, pp, tp, &self.fabric, &timings, seq);
        let combinations = combinations.take(MAX_POINTS + 1).collect_vec();
        ensure!(combinations.len() <= MAX_POINTS, "a sweep has at most {MAX_POINTS} points; shorten its lists");
        let points = combinations.into_iter().map(|((name, source), devices, pp, tp, &fabric, &timing, seq)| {
            let (config, mut options) = (Source::config(source), MachineOptions::new(size, timing));
            (options.threads, options.simulator.simd) = (self.threads.count(), self.vectors.simd);
            let plan = Spread { devices, pp, tp, fabric }.full_plan(config, Context { seq });
            Point { settings: Settings::new(name, config, &options, &plan, self.seed), config, options, plan }
        });
        Ok(points.unique_by(|point| point.settings.title()).collect())
    }
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let sources: Vec<_> = arguments.model.iter().map(|name| Source::find(name)).try_collect()?;
    let points = arguments.points(&sources)?;
    let (store, Shard { index, count }) = (Store::open(&arguments.out)?, arguments.shard);
    let mut ran = 0;
    for (number, point) in points.iter().enumerate().skip(index).step_by(count) {
        if store.load(&point.settings)?.is_none() {
            progress(format_args!("{} of {}: {}", number + 1, points.len(), point.settings.title()));
            store.save(&point.run()?)?;
            ran += 1;
        }
    }

    // Shards that end together take turns, so that the last to write has seen every point.
    let _turn = store.lock()?;
    let records = points.iter().filter_map(|point| store.load(&point.settings).transpose());
    let records: Vec<_> = records.try_collect()?;
    let mut files = vec![];
    for (name, contents) in [("sweep.csv".into(), table::csv(&records)?)].into_iter().chain(plot::all(&records)?) {
        let path = arguments.out.join::<String>(name);
        Draft::save(&path, contents)?;
        files.push(path.to_string_lossy().into_owned());
    }

    for record in &records {
        let title = record.settings.title();
        match (&record.figures, &record.refused) {
            (Some(Figures { token_ms, tokens_per_s, .. }), _) => {
                printer.line(format_args!("{title}: {token_ms:.3} ms a token, {tokens_per_s:.0} tokens/s"))?
            }
            (None, reason) => {
                printer.line(format_args!("{title}: refused, {}", reason.as_deref().unwrap_or_default()))?
            }
        }
    }
    let missing = points.len() - records.len();
    printer.line(format_args!(
        "All are extrapolated. Ran {ran} of {} points, and {missing} wait for other shards. Wrote {}.",
        points.len(),
        files.join(", ")
    ))?;
    printer.json(&json!({ "points": records, "ran": ran, "missing": missing, "files": files }))?;
    Ok(Outcome::Done)
}
