//! The report of a collective.

use anyhow::Result;
use nearbank_net::{Collective, CollectiveReport, Experiment, Faults};
use serde::Serialize;

use super::summary::{Labelled, print_routers, title_of};
use crate::output::Printer;

#[derive(Serialize)]
struct Figures<'a> {
    collective: &'static str,
    bytes: usize,
    #[serde(flatten)]
    report: &'a CollectiveReport,
}

/// As in "8x8x8, broadcast of 4096 bytes, adaptive routing, 33-flit packets, 231-flit buffers".
pub fn title(experiment: &Experiment, collective: Collective, bytes: usize) -> String {
    title_of(experiment, &format!("{} of {bytes} bytes", collective.name()))
}

fn verdict(report: &CollectiveReport) -> String {
    let CollectiveReport { packets, lost, .. } = report;
    let Faults { corrupted, duplicated, misrouted, reordered, .. } = report.faults;
    if report.passed() {
        return format!("{packets} delivered and checked");
    }
    format!(
        "{}: {packets} delivered, {lost} lost, {corrupted} corrupted, {duplicated} duplicated, \
         {misrouted} misrouted, {reordered} reordered",
        if report.deadlock { "DEADLOCK" } else { "FAILED" }
    )
}

pub fn print(
    experiment: &Experiment,
    collective: Collective,
    bytes: usize,
    report: &CollectiveReport,
    printer: &Printer,
) -> Result<()> {
    let (bound, mhz) = (report.bound_cycles, experiment.mhz);
    printer.line(format_args!(
        "{}: {} cycles simulated",
        title(experiment, collective, bytes),
        report.simulated_cycles
    ))?;
    print_routers(experiment, printer)?;
    if let Some(cycles) = report.collective_cycles {
        let (microseconds, share) = (cycles as f64 / mhz, 100.0 * bound as f64 / cycles as f64);
        printer.line(format_args!("took      {cycles} cycles ({microseconds:.2} us at {mhz} MHz)"))?;
        printer.line(format_args!("bound     {bound} cycles, which is {share:.1}% of that"))?;
        let (mean, most) = (100.0 * report.link_use_mean, 100.0 * report.link_use_max);
        printer.line(format_args!("links     {mean:.1}% busy on average, {most:.1}% at most"))?;
    }
    if report.unreachable > 0 {
        let what = if collective == Collective::AllToAll { "packets came back" } else { "nodes were left out" };
        printer.line(format_args!("no path   {} {what}", report.unreachable))?;
    }
    printer.line(format_args!("packets   {}", verdict(report)))?;
    let figures = Figures { collective: collective.name(), bytes, report };
    printer.json(&Labelled::new(experiment, figures).without_traffic())
}
