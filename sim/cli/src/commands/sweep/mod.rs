//! `nearbank sweep`: `perf` for every combination of some settings.

mod comparison;
mod format_1;
mod plot;
mod store;
mod table;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::{Itertools, iproduct};
use nearbank_driver::model::{Config, Source};
use nearbank_driver::perf::Estimator;
use nearbank_driver::{Goal, Plan};
use nearbank_engine::{Fabric, MachineOptions};
use nearbank_files::Folder;
use nearbank_spec::MemoryKind;
use serde::Serialize;
use store::{EarlierRecord, Record, Store};

use crate::commands::perf::{Figures, Measurement, Settings, published, rounded};
use crate::input::find_model;
use crate::options::{
    CostsFile, DEFAULT_MODEL, Dram, HardwareFlags, Spread, Threads, Vectors, Workload, WorkloadFlags, goal, megahertz,
    rated_mhz, refuse_typed, timing,
};
use crate::output::{Outcome, Printer, progress};

const MAX_POINTS: usize = 100_000;
const TABLE: &str = "sweep.csv";
const EARLIER_TABLE: &str = "earlier.csv";
const DRAM_HELP: &str = "Sets of changed DRAM times, with / between them, as in standard/tRP=12/tRP=12,tRAS=24";

// Each flag up to the clock, and each of the hardware's, takes a list, and means what it does for `perf`.
#[derive(clap::Args)]
#[command(mut_arg("dram", |dram| dram.help(DRAM_HELP)))]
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
    /// The planner's goals, as in throughput,latency
    #[arg(long, value_name = "GOAL", value_delimiter = ',', value_parser = goal)]
    plan: Vec<Goal>,
    /// Numbers of tokens that a stage takes at once
    #[arg(long, value_name = "B", value_delimiter = ',', value_parser = count)]
    batch: Vec<usize>,
    /// Context lengths in tokens
    #[arg(long, value_delimiter = ',', value_parser = count)]
    seq: Vec<usize>,
    /// In place of --seq, take whole queries with prompts of these lengths
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = count)]
    prompt_tokens: Vec<usize>,
    /// Numbers of new tokens in such a query
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count)]
    output_tokens: Vec<usize>,
    /// Fabrics, as in switch,torus:4x4x2
    #[arg(long, value_delimiter = ',', default_value = "switch")]
    fabric: Vec<Fabric>,
    /// Clock frequencies, from 100 to 1000 [default: 1000, or 75 with --memory axi]
    #[arg(long, value_delimiter = ',', value_parser = megahertz)]
    mhz: Vec<f64>,
    /// Give each Llama 2 the devices and the query of CENT's paper
    #[arg(long)]
    as_published: bool,
    /// The folder for sweep.csv, the plots and each point's result; a point that this build left there is reused
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run only the I-th of N equal parts, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: Shard,
    /// Seed for the data
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    costs: CostsFile,
    #[command(flatten)]
    hardware: HardwareFlags<true>,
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
    /// With no outcome yet.
    record: Record,
    config: &'a Config,
    options: MachineOptions,
    /// Or why there is none.
    plan: Result<Plan, String>,
}

impl Point<'_> {
    /// A plan that cannot be built is a result too.
    fn run(&self) -> Result<Record> {
        let settings = &self.record.settings;
        let build = |plan| match Estimator::new(self.config, &self.options, &plan, settings.seed) {
            Ok(estimator) => Ok((estimator, plan)),
            Err(refusal) => Err(format!("{refusal:#}")),
        };
        let outcome = match self.plan.clone().and_then(build) {
            Ok((mut estimator, plan)) => {
                let measurement = Measurement::take(&mut estimator, settings.query, None)?;
                Ok(Figures::new(&measurement, settings, &plan, &self.options))
            }
            Err(refusal) => Err(refusal),
        };
        Ok(self.record.with_outcome(outcome))
    }
}

/// A list's values, or `None` alone if it has none.
fn or_open<T: Copy>(values: &[T]) -> Vec<Option<T>> {
    values.iter().copied().map(Some).pad_using(1, |_| None).collect()
}

/// All of them, unless they make too many points.
fn at_most<T>(combinations: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let combinations = combinations.take(MAX_POINTS + 1).collect_vec();
    ensure!(combinations.len() <= MAX_POINTS, "a sweep has at most {MAX_POINTS} points; shorten its lists");
    Ok(combinations)
}

/// One model, with all that it is to be run on and for.
struct Subject<'a> {
    name: &'a str,
    config: &'a Config,
    spreads: Vec<Spread>,
    workloads: Vec<Workload>,
}

impl Arguments {
    fn subject<'a>(&self, name: &'a str, config: &'a Config) -> Result<Subject<'a>> {
        let (devices, workloads) = if self.as_published {
            refuse_typed(&["devices", "seq", "prompt-tokens", "output-tokens"], "is set by --as-published; drop one")?;
            let remedy =
                || format!("CENT's paper has only llama2-7b, -13b and -70b, not {name:?}; drop --as-published");
            (vec![Some(published::devices(config).with_context(remedy)?)], vec![Workload::Queries(published::QUERY)])
        } else {
            let lengths = iproduct!(or_open(&self.seq), or_open(&self.prompt_tokens), or_open(&self.output_tokens));
            let flags =
                lengths.map(|(seq, prompt_tokens, output_tokens)| WorkloadFlags { seq, prompt_tokens, output_tokens });
            (or_open(&self.devices), at_most(flags)?.into_iter().map(|flags| flags.resolve(config)).try_collect()?)
        };
        let [pp, tp, batch] = [&self.pp, &self.tp, &self.batch].map(|values| or_open(values));
        let spreads = iproduct!(devices, pp, tp, &self.fabric, or_open(&self.plan), batch)
            .map(|(devices, pp, tp, &fabric, plan, batch)| Spread { devices, pp, tp, fabric, plan, batch });
        Ok(Subject { name, config, spreads: at_most(spreads)?, workloads })
    }

    /// The settings that the planner chooses.
    fn left_open(&self) -> Vec<&'static str> {
        let lists = [("devices", &self.devices), ("pp", &self.pp), ("tp", &self.tp), ("batch", &self.batch)];
        lists.into_iter().filter(|(_, list)| list.is_empty()).map(|(name, _)| name).collect()
    }

    /// In a fixed order, and each only once.
    fn points<'a>(&'a self, sources: &'a [Source], store: &Store) -> Result<Vec<Point<'a>>> {
        let models = self.model.iter().zip(sources);
        let subjects: Vec<_> = models.map(|(name, source)| self.subject(name, source.config())).try_collect()?;
        let (machines, costs) = (self.hardware.combinations(MAX_POINTS)?, self.costs.read()?);
        let mut timings = vec![];
        for memory in MemoryKind::ALL {
            let machine = machines.iter().find(|hardware| hardware.memory() == memory).into_iter();
            let clocks = iproduct!(machine, or_open(&self.mhz)).map(|(machine, mhz)| mhz.unwrap_or(rated_mhz(machine)));
            let sets = clocks.map(|mhz| self.dram.apply_each(timing(memory, mhz)?));
            timings.push(sets.flatten_ok().collect::<Result<Vec<_>>>()?);
        }
        let combinations = iproduct!(&subjects, &machines).flat_map(|(subject, hardware)| {
            let timings = &timings[hardware.memory() as usize];
            iproduct!([subject], [hardware], &subject.spreads, timings, &subject.workloads)
        });
        let points = at_most(combinations)?.into_iter().map(|(subject, hardware, spread, &timing, workload)| {
            let (&Subject { name, config, .. }, mut options) = (subject, MachineOptions::of(hardware, timing));
            (options.threads, options.simulator.simd) = (self.threads.in_lock_step(), self.vectors.simd);
            let request = workload.request(spread, options.host_ms);
            let plan = request.plan(config, options.size).map_err(|refusal| format!("{refusal:#}"));
            let shown = (&plan.clone().unwrap_or_else(|_| request.plainly(config)), request.goal);
            let settings = Settings::new((name, config), (hardware, timing), shown, workload.query(), costs, self.seed);
            Point { record: store.point(settings, config), config, options, plan }
        });
        Ok(points.unique_by(|point| point.record.settings.title()).collect())
    }
}

/// The names and texts of the files that show this sweep's `records`, and the `earlier` ones of other builds.
fn files(records: &[Record], earlier: &[EarlierRecord], open: &[&str]) -> Result<Vec<(String, String)>> {
    let mut files = vec![(TABLE.into(), table::csv(records, |_| String::new())?)];
    files.extend(plot::all(records, open)?);
    files.extend(comparison::picture(records)?.map(|svg| (comparison::FILE.into(), svg)));
    if !earlier.is_empty() {
        files.push((EARLIER_TABLE.into(), table::csv(earlier, |record| format!("from {}, ", record.origin()))?));
    }
    Ok(files)
}

/// Refuses the folder unless each file that the sweep may write there is ours to replace.
fn prepare_folder(path: &Path, has_earlier: bool, compares: bool) -> Result<Folder> {
    let tables = if has_earlier { &[TABLE, EARLIER_TABLE][..] } else { &[TABLE] };
    let plots = [plot::THROUGHPUT, plot::LATENCY];
    let mut folder = Folder::new(path, "sweep", "");
    tables.iter().for_each(|name| folder.inherit(name, |text| text.starts_with(table::START)));
    plots.iter().for_each(|name| folder.inherit(name, |text| text.contains(", extrapolated\n</text>")));
    folder.inherit(comparison::FILE, |text| text.contains(comparison::NOTES[0]));
    folder.prepare(&[tables, &plots, compares.then_some(comparison::FILE).as_slice()].concat())?;
    Ok(folder)
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let Arguments { out, shard: Shard { index, count }, .. } = arguments;
    let sources: Vec<_> = arguments.model.iter().map(|name| find_model(name)).try_collect()?;
    let store = Store::new(out)?;
    let points = arguments.points(&sources, &store)?;
    let done = || points.iter().filter_map(|point| store.load(&point.record).transpose()).collect::<Result<Vec<_>>>();
    // A damaged point is refused before any runs.
    done()?;
    let earlier = store.earlier(|path, error| progress(format_args!("skipped {}: {error:#}", path.display())));
    let compares = points.iter().any(|point| !published::beside(&point.record.settings).is_empty());
    let folder = prepare_folder(out, !earlier.is_empty(), compares)?;
    store.make()?;

    let mut ran = 0;
    for (number, point) in points.iter().enumerate().skip(*index).step_by(*count) {
        if store.load(&point.record)?.is_none() {
            progress(format_args!("{} of {}: {}", number + 1, points.len(), point.record.settings.title()));
            store.save(&point.run()?)?;
            ran += 1;
        }
    }

    // Shards that end together take turns, so that the last to write has seen every point.
    let turn = folder.lock()?;
    let records = done()?;
    let files = files(&records, &earlier, &arguments.left_open())?;
    turn.replace(&files)?;

    let files = files.iter().map(|(name, _)| out.join(name).to_string_lossy().into_owned()).collect();
    let report = Report { points: &records, ran, missing: points.len() - records.len(), earlier: &earlier, files };
    let printed = report.print(printer);
    if report.missing == 0 && records.iter().all(|record| record.figures.is_none()) {
        bail!("every point was refused; the first: {}", records[0].refused.as_deref().unwrap_or_default());
    }
    printed.map(|()| Outcome::Done)
}

#[derive(Serialize)]
struct Report<'a> {
    points: &'a [Record],
    ran: usize,
    missing: usize,
    /// The folder's points of other builds.
    earlier: &'a [EarlierRecord],
    files: Vec<String>,
}

impl Report<'_> {
    fn print(&self, printer: &Printer) -> Result<()> {
        let Self { points, ran, missing, earlier, files } = self;
        for record in *points {
            let title = record.settings.title();
            match (&record.figures, &record.refused) {
                (Some(Figures { times, tokens_per_s, .. }), _) => {
                    let (latency, unit) = times.latency();
                    let [latency, rate] = [latency, *tokens_per_s].map(rounded);
                    printer.line(format_args!("{title}: {latency} {unit}, {rate} tokens/s"))?
                }
                (None, reason) => {
                    printer.line(format_args!("{title}: refused, {}", reason.as_deref().unwrap_or_default()))?
                }
            }
        }
        let assumptions = points
            .iter()
            .filter_map(|Record { settings, .. }| Some((&settings.model, settings.expert_choice.as_ref()?)));
        assumptions.unique().try_for_each(|(model, assumption)| printer.line(format_args!("{model}: {assumption}")))?;
        printer.line(format_args!(
            "All are extrapolated. Ran {ran} of {} points, and {missing} wait for other shards. Wrote {}.",
            points.len() + missing,
            files.join(", ")
        ))?;
        if let count @ 1.. = earlier.len() {
            printer.line(format_args!("Points of other builds are not reused; {EARLIER_TABLE} lists {count}."))?;
        }
        printer.json(self)
    }
}
