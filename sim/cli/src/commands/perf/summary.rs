//! The readable report of `perf`.

use anyhow::Result;
use itertools::Itertools;
use nearbank_driver::perf::{Bill, Measured, SystemEnergy};
use nearbank_spec::Parameter;

use super::Report;
use super::figures::{Figures, QueryTimes, Times, TokenTimes};
use crate::commands::place::print_idle_devices;
use crate::output::Printer;

/// As in `1 query` and `2 queries`.
pub fn counted(count: usize, [one, many]: [&str; 2]) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// With four significant digits, or all of a larger number's.
pub fn rounded(value: f64) -> String {
    let decimals = (3.0 - value.log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

pub fn print(report: &Report<'_>, printer: &Printer) -> Result<()> {
    let Report { settings, figures, .. } = report;
    printer.line(format_args!(
        "{}\nPlanned for {}: {} of {}, a batch of {}, and {} in flight.",
        settings.title(),
        settings.plan,
        counted(settings.pp, ["stage", "stages"]),
        counted(settings.tp, ["device", "devices"]),
        settings.batch,
        counted(settings.queries, ["query", "queries"]),
    ))?;
    print_idle_devices(figures.idle_devices, settings.devices, printer)?;
    settings.expert_choice.iter().try_for_each(|assumption| printer.line(assumption))?;
    match &figures.times {
        Times::Token(times) => print_token(times, report, printer)?,
        Times::Queries(times) => print_queries(times, report, printer)?,
    }
    print_bill(figures, printer)?;
    match &figures.times {
        Times::Queries(times) if !figures.published.is_empty() => print_published(times, report, printer),
        _ => Ok(()),
    }
}

fn print_token(times: &TokenTimes, Report { settings, figures, wall_s }: &Report<'_>, printer: &Printer) -> Result<()> {
    let TokenTimes { token_ms, interval_ms, cent_tokens_per_s, .. } = times;
    let Measured { embedding, step, layer, head, crossing, .. } = times.simulated_cycles;
    let stages = match (times.stages_in_group, times.in_turn) {
        (1, _) => "one stage".into(),
        (count, true) => format!("{count} merged stages"),
        (count, false) => format!("{count} stages side by side"),
    };
    let parts = [("embedding", embedding), ("step", step), ("layer", layer), ("head", head), ("crossing", crossing)];
    let parts = parts.iter().filter(|part| part.1 > 0).map(|(name, cycles)| format!("{name} {cycles}")).join(", ");
    printer.line(format_args!(
        "Simulated cycles, for {stages}: {parts}. That took {wall_s:.1} s.\n\
         Extrapolated: {} tokens/s. A query gets a token every {interval_ms:.3} ms, of which {} are the host's.\n\
         By CENT's formula, in which no stage waits for the slowest: {} tokens/s, \
         {token_ms:.3} ms a token.\n\
         The PUs multiply in {:.1}% of the cycles; the DRAM's timing allows {:.1}%.",
        rounded(figures.tokens_per_s),
        settings.get(Parameter::HostMs),
        rounded(*cent_tokens_per_s),
        100.0 * figures.mac_use,
        100.0 * times.mac_bound,
    ))
}

fn print_queries(times: &QueryTimes, Report { figures, wall_s, .. }: &Report<'_>, printer: &Printer) -> Result<()> {
    let QueryTimes { ttft_ms, query_s, output_tokens_per_s, simulated_contexts } = times;
    printer.line(format_args!(
        "Simulated contexts: {}. That took {wall_s:.1} s.\n\
         Extrapolated: a query gets its first token after {} ms, and ends after {} s.\n\
         That is {} tokens/s with the prompts, as CENT counts, and {} new tokens/s.\n\
         The PUs multiply in {:.1}% of the cycles.",
        simulated_contexts.iter().join(", "),
        rounded(*ttft_ms),
        rounded(*query_s),
        rounded(figures.tokens_per_s),
        rounded(*output_tokens_per_s),
        100.0 * figures.mac_use,
    ))
}

fn print_bill(figures: &Figures, printer: &Printer) -> Result<()> {
    let Bill { mj_per_token, watts, hardware_dollars, dollars_per_hour, tokens_per_dollar, .. } = figures.bill;
    let SystemEnergy { dram, links, controllers, idle_devices, switch, host, .. } = figures.system_parts_mj;
    let parts = [
        ("DRAM", dram),
        ("links", links),
        ("controllers", controllers),
        ("idle devices", idle_devices),
        ("switch", switch),
        ("host", host),
    ];
    let parts =
        parts.iter().filter(|part| part.1 > 0.0).map(|&(name, mj)| format!("{name} {}", rounded(mj))).join(", ");
    let [watts, mj, hourly, millions] = [watts, mj_per_token, dollars_per_hour, tokens_per_dollar / 1e6].map(rounded);
    printer.line(format_args!(
        "Estimated energy: {watts} W, or {mj} mJ a token: {parts}.\n\
         Estimated cost: ${hardware_dollars:.0} of hardware, ${hourly} an hour with its electricity, and \
         {millions} million tokens a dollar.",
    ))
}

fn print_published(times: &QueryTimes, Report { settings, figures, .. }: &Report<'_>, printer: &Printer) -> Result<()> {
    let print = |[system, devices, rate, query, device_mj, mj, tokens]: [&str; 7]| {
        printer.line(format_args!("{system:<9}{devices:>8}{rate:>10}{query:>11}{device_mj:>12}{mj:>11}{tokens:>12}"))
    };
    let print_system = |system: &str, devices: usize, tokens_per_s: f64, query_s: Option<f64>, bill: Option<Bill>| {
        let cell = |value: Option<f64>, places: usize| value.map_or("-".into(), |value| format!("{value:.places$}"));
        print([
            system,
            &devices.to_string(),
            &cell(Some(tokens_per_s), 0),
            &cell(query_s, 2),
            &cell(bill.map(|bill| bill.device_mj_per_token), 1),
            &cell(bill.map(|bill| bill.mj_per_token), 1),
            &cell(bill.map(|bill| bill.tokens_per_dollar / 1e6), 2),
        ])
    };
    printer.line("")?;
    print(["", "devices", "tokens/s", "s a query", "mJ a token", "with host", "M tokens/$"])?;
    print_system("nearbank", settings.devices, figures.tokens_per_s, Some(times.query_s), Some(figures.bill))?;
    for other in &figures.published {
        print_system(&other.system, other.devices, other.tokens_per_s, other.query_s, other.bill)?;
    }
    printer.line(
        "The other rows are from CENT's artifact, but for the last two columns, which we estimate as we do our own.\n\
         CENT's joules leave out most of the DRAM's standby and any idle devices; ours count both.",
    )
}
