//! Random overloads, until enough router-cycles have passed.

use anyhow::{Result, ensure};
use nearbank_net::{Experiment, NetReport, Pattern, soak_experiments};
use serde_json::json;

use super::summary::{Figures, router_name, verdict};
use super::{router_cycles, run_all};
use crate::output::{Outcome, Printer};

const MAX_ROUTER_CYCLES: f64 = 1e11;
/// From so many router-cycles on, a soak's runs grow with it, which reaches rarer states and saves building tori.
const STRETCH_FROM: f64 = 1e8;
const MOST_STRETCH: f64 = 10.0;

/// With only the flags that take effect, as `net` refuses the others.
fn replay_command(experiment: &Experiment) -> String {
    let Experiment { shape, load, buffer, link_delay, ordered, hot_share, stall, warmup, cycles, seed, .. } =
        experiment;
    let (pattern, routing, packet) = (experiment.pattern.name(), experiment.routing.name(), &experiment.packet);
    let mut command = format!(
        "nearbank net --dims {shape} --traffic {pattern} --load {load} --routing {routing} --packet {}-{} \
         --buffer {buffer} --ordered {ordered} --stall {stall} --warmup {warmup} --cycles {cycles} --seed {seed}",
        packet.start(),
        packet.end(),
    );
    command += &format!(" --router {} --queue-flits {}", router_name(experiment), experiment.router.queue_flits());
    if experiment.deep {
        let (links, nodes) = (experiment.failures.links.len(), experiment.failures.nodes.len());
        command += &format!(" --multicast {} --fail-links {links} --fail-nodes {nodes}", experiment.multicast);
        command.extend(experiment.reduce_every.map(|cycles| format!(" --reduce-every {cycles}")));
        command.extend(experiment.bit_errors.filter(|_| shape.nodes() > 1).map(|rate| format!(" --bit-errors {rate}")));
    }
    if experiment.pattern == Pattern::Hotspot {
        command += &format!(" --hot-share {hot_share}");
    }
    if shape.nodes() > 1 {
        let keeps_rule = experiment.bubble || !experiment.failures.is_empty();
        command += &format!(" --link-delay {link_delay}{}", if keeps_rule { "" } else { " --no-bubble" });
    }
    command
}

/// Of `settings`, only the seed, the instruction set and the bubble rule count.
pub fn run(wanted: f64, settings: &Experiment, threads: usize, printer: &Printer) -> Result<Outcome> {
    ensure!((1.0..=MAX_ROUTER_CYCLES).contains(&wanted), "a soak takes 1 to {MAX_ROUTER_CYCLES:e} router-cycles");
    let (mut experiments, mut total) = (vec![], 0);
    for mut experiment in soak_experiments(settings.seed) {
        (experiment.simd, experiment.bubble) = (settings.simd, settings.bubble);
        experiment.cycles *= (wanted / STRETCH_FROM).clamp(1.0, MOST_STRETCH) as u64;
        total += router_cycles(&experiment);
        experiments.push(experiment);
        if total as f64 >= wanted {
            break;
        }
    }

    let reports = run_all(&experiments, threads, |_| ())?;

    let mut failures = vec![];
    for (experiment, report) in experiments.iter().zip(&reports).filter(|(_, report)| !report.passed()) {
        printer.line(format_args!("{}\n  replay with: {}", verdict(report), replay_command(experiment)))?;
        failures.push(json!({ "replay": replay_command(experiment), "report": Figures(report) }));
    }
    let sum = |count: fn(&NetReport) -> u64| reports.iter().map(count).sum::<u64>();
    let (runs, packets) = (reports.len(), sum(|report| report.packets));
    printer.line(format_args!(
        "{} of {runs} runs passed: {total} router-cycles of overload, {packets} packets checked.",
        runs - failures.len()
    ))?;
    printer.json(&json!({
        "runs": runs,
        "router_cycles": total,
        "packets": packets,
        "deep_runs": experiments.iter().filter(|experiment| experiment.deep).count(),
        "reductions": sum(|report| report.reductions),
        "retries": sum(|report| report.retries),
        "unreachable": sum(|report| report.unreachable),
        "lost": sum(|report| report.lost),
        "deadlock": reports.iter().any(|report| report.deadlock),
        "failures": failures,
    }))?;
    Ok(Outcome::of(failures.is_empty()))
}
