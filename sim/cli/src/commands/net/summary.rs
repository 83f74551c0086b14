//! The report of one run.

use anyhow::Result;
use nearbank_net::{Experiment, Faults, NetReport, Percentiles};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::output::Printer;

/// The keys that have a meaning only in a steady state, besides the latency's.
const STEADY_KEYS: [&str; 6] =
    ["accepted", "accepted_min_node", "sent_min_node", "network_latency", "link_use_mean", "link_use_max"];

/// A report as JSON, with `null` for what a run without a steady state cannot tell.
pub struct Figures<'a>(pub &'a NetReport);

impl Serialize for Figures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut figures = serde_json::to_value(self.0).map_err(S::Error::custom)?;
        figures["steady"] = self.0.unsteady.is_none().into();
        if self.0.unsteady.is_some() {
            STEADY_KEYS.into_iter().for_each(|key| figures[key] = Value::Null);
        }
        figures.serialize(serializer)
    }
}

/// A report as JSON, after what it is about.
#[derive(Serialize)]
pub struct Labelled<T> {
    dims: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    traffic: Option<&'static str>,
    routing: &'static str,
    router: &'static str,
    buffer: usize,
    queue_flits: usize,
    queue_bits: usize,
    failed_links: usize,
    failed_nodes: usize,
    seed: u64,
    mhz: f64,
    #[serde(flatten)]
    report: T,
}

impl<T> Labelled<T> {
    pub fn new(experiment: &Experiment, report: T) -> Self {
        let Experiment { shape, pattern, routing, seed, mhz, .. } = *experiment;
        Self {
            dims: shape.to_string(),
            traffic: Some(pattern.name()),
            routing: routing.name(),
            router: router_name(experiment),
            buffer: experiment.buffer_used(),
            queue_flits: experiment.router.queue_flits(),
            queue_bits: experiment.queue_bits(),
            failed_links: experiment.failures.links.len(),
            failed_nodes: experiment.failures.nodes.len(),
            seed,
            mhz,
            report,
        }
    }

    pub fn without_traffic(self) -> Self {
        Self { traffic: None, ..self }
    }
}

/// The values of `--router`, and whether each is deep.
pub const ROUTERS: [(&str, bool); 2] = [("shallow", false), ("deep", true)];

pub fn router_name(experiment: &Experiment) -> &'static str {
    ROUTERS[usize::from(experiment.deep)].0
}

/// Their kind and size, and what has failed.
pub fn print_routers(experiment: &Experiment, printer: &Printer) -> Result<()> {
    let (name, flits, bits) = (router_name(experiment), experiment.router.queue_flits(), experiment.queue_bits());
    printer.line(format_args!("routers   {name}, with queues of {flits} flits: {bits} bits in each router"))?;
    let (links, nodes) = (experiment.failures.links.len(), experiment.failures.nodes.len());
    if !experiment.failures.is_empty() {
        printer.line(format_args!("failed    {links} of the links and {nodes} of the nodes"))?;
    }
    Ok(())
}

/// As in "8x8x8, uniform, adaptive routing, 8-flit packets, 32-flit buffers".
pub fn title(experiment: &Experiment) -> String {
    title_of(experiment, experiment.pattern.name())
}

/// The same with other words for the traffic.
pub fn title_of(experiment: &Experiment, traffic: &str) -> String {
    let (shortest, longest) = experiment.packet.clone().into_inner();
    let flits = if shortest == longest { format!("{longest}") } else { format!("{shortest}- to {longest}") };
    let (routing, buffer) = (experiment.routing.name(), experiment.buffer_used());
    format!("{}, {traffic}, {routing} routing, {flits}-flit packets, {buffer}-flit buffers", experiment.shape)
}

fn latency(report: &NetReport) -> String {
    match (report.latency, report.latency_percentiles, report.network_latency) {
        _ if report.deadlock => "none, in a deadlock".into(),
        (Some(mean), Some(Percentiles { p50, p90, p99, max, .. }), _) => format!(
            "{mean:.1} cycles; median {p50}, 90% {p90}, 99% {p99}, most {max}; unloaded {:.1}",
            report.zero_load_latency
        ),
        (_, _, Some(inside)) if report.saturated && report.unsteady.is_none() => {
            format!("SATURATED: the sources' queues grow without limit; {inside:.1} cycles inside the torus")
        }
        _ if report.saturated => "SATURATED: the sources' queues grow without limit".into(),
        _ => "unknown".into(),
    }
}

/// What became of the packets.
pub fn verdict(report: &NetReport) -> String {
    let NetReport { packets, lost, stuck, .. } = report;
    let Faults { corrupted, duplicated, misrouted, reordered, .. } = report.faults;
    if report.passed() {
        return format!("{packets} delivered and checked");
    }
    let counts = format!(
        "{packets} delivered, {lost} lost, {corrupted} corrupted, {duplicated} duplicated, \
         {misrouted} misrouted, {reordered} reordered"
    );
    let queues: Vec<_> = report.deadlock_cycle.iter().map(ToString::to_string).collect();
    match queues.first() {
        Some(first) => format!(
            "DEADLOCK with {stuck} stuck; {counts}\n  \
             each of these queues is full and waits for the next: {} -> {first}",
            queues.join(" -> ")
        ),
        None if report.deadlock => format!("DEADLOCK with {stuck} stuck, though no ring is full; {counts}"),
        None => format!("FAILED: {counts}"),
    }
}

pub fn print(experiment: &Experiment, report: &NetReport, printer: &Printer) -> Result<()> {
    let NetReport { offered, accepted, accepted_min_node, sent_min_node, bound, hop_cycles, .. } = report;
    let (mhz, cycles) = (experiment.mhz, report.simulated_cycles);
    printer.line(format_args!("{}: {cycles} cycles simulated", title(experiment)))?;
    print_routers(experiment, printer)?;
    printer.line(format_args!("offered   {offered:.3} flits/node/cycle; the bound is {bound:.3}"))?;
    match report.unsteady {
        Some(cause) => printer.line(format_args!("accepted  NO STEADY STATE: {cause}"))?,
        None => printer.line(format_args!(
            "accepted  {accepted:.3}; least at a receiver {accepted_min_node:.3}, from a sender {sent_min_node:.3}"
        ))?,
    }
    printer.line(format_args!("latency   {}", latency(report)))?;
    printer.line(format_args!(
        "a hop     {hop_cycles} cycles ({:.0} ns at {mhz} MHz); {:.2} hops a packet",
        *hop_cycles as f64 * 1000.0 / mhz,
        report.mean_hops
    ))?;
    if report.unsteady.is_none() {
        let (mean, most) = (100.0 * report.link_use_mean, 100.0 * report.link_use_max);
        printer.line(format_args!("links     {mean:.1}% busy on average, {most:.1}% at most"))?;
    }
    if let Some(rate) = experiment.bit_errors {
        printer.line(format_args!("retries   {} on serial links, with bit errors at {rate:e}", report.retries))?;
    }
    if report.unreachable > 0 {
        printer.line(format_args!("no path   {} packets came back to their senders", report.unreachable))?;
    }
    if report.reductions > 0 {
        printer.line(format_args!("sums      {} reductions reached every node", report.reductions))?;
    }
    printer.line(format_args!("packets   {}", verdict(report)))?;
    printer.json(&Labelled::new(experiment, Figures(report)))
}
