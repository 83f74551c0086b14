//! `nearbank perf`.

mod figures;
pub mod published;
mod settings;
mod summary;

use std::time::Instant;

use anyhow::Result;
use nearbank_driver::perf::Estimator;
use serde::Serialize;

pub use figures::{Figures, Measurement};
pub use settings::{Settings, expert_choice};
pub use summary::{counted, rounded};

use crate::input::find_model;
use crate::options::{CostsFile, DeviceRun, ModelName, Spread, WorkloadFlags};
use crate::output::{Outcome, Printer, Recorders};

const MHZ_HELP: &str = "Clock frequency, from 100 to 1000, or from 10 with --memory axi; DRAM times become cycles of it \
                        [default: 1000, or 75 with --memory axi]";

#[derive(clap::Args)]
#[command(mut_arg("mhz", |mhz| mhz.help(MHZ_HELP)))]
pub struct Arguments {
    #[command(flatten)]
    model: ModelName,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    spread: Spread,
    #[command(flatten)]
    costs: CostsFile,
    #[command(flatten)]
    run: DeviceRun<true>,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    settings: &'a Settings,
    #[serde(flatten)]
    figures: &'a Figures,
    wall_s: f64,
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let (options, seed, started) = (arguments.run.options()?, arguments.run.simulation.seed, Instant::now());
    let (hardware, costs) = (arguments.run.hardware.resolve()?, arguments.costs.read()?);
    let source = find_model(&arguments.model.name)?;
    let config = source.config();
    let workload = arguments.workload.resolve(config)?;
    let request = workload.request(&arguments.spread, options.host_ms);
    let plan = request.plan(config, options.size)?;
    let (model, machine) = ((&*arguments.model.name, config), (&hardware, options.timing));
    let settings = Settings::new(model, machine, (&plan, request.goal), workload.query(), costs, seed);
    let mut recorders = Recorders::new(&arguments.run, plan.width)?;
    let mut estimator = Estimator::new(config, &recorders.probing(&options), &plan, seed)?;
    recorders.attach(estimator.system().simulator())?;
    let measurement = Measurement::take(&mut estimator, settings.query, recorders.observer())?;
    recorders.finish()?;

    if let Measurement::Token(estimate) = &measurement {
        printer.cycle_table("operator", &estimate.operators)?;
        printer.cycle_table("cause", &estimate.causes)?;
        printer.line("")?;
    }
    let figures = Figures::new(&measurement, &settings, &plan, &options);
    let report = Report { settings: &settings, figures: &figures, wall_s: started.elapsed().as_secs_f64() };
    summary::print(&report, printer)?;
    printer.json(&report)?;
    Ok(Outcome::Done)
}
