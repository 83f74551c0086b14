//! `nearbank generate`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use nearbank_driver::model::Source;
use nearbank_driver::sampling::{Sampler, top};
use nearbank_driver::{Runner, Usage};
use nearbank_engine::MachineOptions;
use serde::Serialize;

use crate::recorders::Recorders;
use crate::report::{Outcome, Printer, progress};
use crate::settings::DeviceRun;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Hugging Face name, a folder, or `tiny` for the built-in seeded model
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M")]
    model: String,
    /// The text to continue
    #[arg(long, default_value = "The capital of France is", allow_hyphen_values = true)]
    prompt: String,
    /// How many tokens to add; it stops sooner at the model's end token
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    tokens: u32,
    /// Report the K highest logits behind each new token
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    logits: Option<u32>,
    /// Sample among the K likeliest tokens, in place of taking the first
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,
    /// Sample at this temperature [default with --top-k: 1]
    #[arg(long, allow_negative_numbers = true)]
    temperature: Option<f64>,
    #[command(flatten)]
    run: DeviceRun,
}

#[derive(Default, Serialize)]
struct Report {
    model: String,
    prompt_tokens: Vec<u32>,
    tokens: Vec<u32>,
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    top_ids: Vec<Vec<u32>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    top_logits: Vec<Vec<f32>>,
    mhz: f64,
    channels: usize,
    cycles: u64,
    /// The steps that each gave a new token, the first being the prompt's last.
    decode_cycles: u64,
    tokens_per_s: f64,
    operator_cycles: BTreeMap<String, u64>,
    host_ops: u64,
    /// The time that the simulation itself took.
    wall_s: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    wave: Option<PathBuf>,
}

/// Keeps a model's control characters from acting on the terminal.
fn printable(text: &str) -> String {
    let show = |c: char| {
        if c.is_control() && !matches!(c, '\n' | '\t') { c.escape_default().to_string() } else { c.to_string() }
    };
    text.chars().map(show).collect()
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let simulation = &arguments.run.simulation;
    let mut sampler = match (arguments.top_k, arguments.temperature) {
        (None, None) => Sampler::greedy(),
        (top_k, temperature) => Sampler::random(top_k, temperature.unwrap_or(1.0), simulation.seed)?,
    };
    let options = arguments.run.options()?;

    // Everything that can be refused is checked before the weights are fetched.
    let source = Source::find(&arguments.model)?;
    Runner::check(source.config(), options.size, 1)?;
    let tokenizer = source.tokenizer()?;
    let prompt = tokenizer.encode(&arguments.prompt)?;
    let Some((&last, context)) = prompt.split_last() else { bail!("the prompt is empty; give --prompt some text") };
    let positions = context.len() + arguments.tokens as usize;
    Runner::check(source.config(), options.size, positions)?;
    let model = source.load()?;
    let mut runner = Runner::new(&model, &options, positions)?;
    let mut recorders = Recorders::start(&arguments.run, runner.machine())?;

    progress(format_args!("{} is loaded; simulating {positions} tokens", arguments.model));
    let started = Instant::now();
    let mut report = Report { prompt_tokens: prompt.clone(), ..Report::default() };
    let mut stream = tokenizer.stream(&prompt);
    printer.text(printable(&arguments.prompt))?;
    for &token in context {
        let observer = recorders.observer(runner.machine());
        runner.prefill(token, observer)?;
    }
    let prefill_cycles = runner.usage().total_cycles();
    let mut token = last;
    for _ in 0..arguments.tokens {
        let observer = recorders.observer(runner.machine());
        let logits = runner.decode(token, observer)?;
        token = sampler.pick(&logits)?;
        report.tokens.push(token);
        if let Some(count) = arguments.logits {
            let (ids, values) = top(&logits, count as usize).into_iter().unzip();
            report.top_ids.push(ids);
            report.top_logits.push(values);
        }
        let text = stream.push(token)?;
        printer.text(printable(&text))?;
        report.text += &text;
        if model.config().end_tokens.contains(&token) {
            break;
        }
    }
    let rest = stream.finish()?;
    printer.line(printable(&rest))?;
    report.text += &rest;
    recorders.finish(runner.machine())?;

    let usage = runner.usage();
    let (mhz, decode_cycles) = (simulation.timing.mhz(), usage.total_cycles() - prefill_cycles);
    let report = Report {
        model: arguments.model.clone(),
        mhz,
        channels: options.size.channels(),
        cycles: usage.total_cycles(),
        decode_cycles,
        tokens_per_s: report.tokens.len() as f64 * mhz * 1e6 / decode_cycles as f64,
        operator_cycles: usage.cycles.iter().map(|(operator, &cycles)| (operator.to_string(), cycles)).collect(),
        host_ops: usage.host_ops,
        wall_s: started.elapsed().as_secs_f64(),
        wave: simulation.wave.clone(),
        ..report
    };
    print_summary(&report, usage, &options, printer)?;
    printer.json(&report)?;
    Ok(Outcome::Done)
}

fn print_summary(report: &Report, usage: &Usage, options: &MachineOptions, printer: &Printer) -> Result<()> {
    let Report { mhz, cycles, channels, host_ops, wall_s, .. } = *report;
    printer.line("")?;
    for (step, (ids, logits)) in report.top_ids.iter().zip(&report.top_logits).enumerate() {
        let pairs: Vec<_> = ids.iter().zip(logits).map(|(id, logit)| format!("{id}: {logit:.3}")).collect();
        printer.line(format_args!("logits {}  {}", step + 1, pairs.join(", ")))?;
    }
    printer.line(format_args!("{:<14} {:>12} {:>6}", "operator", "cycles", "share"))?;
    for (operator, &spent) in &usage.cycles {
        printer.line(format_args!("{operator:<14} {spent:>12} {:>5.1}%", 100.0 * spent as f64 / cycles as f64))?;
    }
    let (new, steps) = (report.tokens.len(), report.prompt_tokens.len() + report.tokens.len() - 1);
    printer.line(format_args!(
        "{:<14} {cycles:>12}  {:.3} ms for {steps} tokens\n",
        "total",
        cycles as f64 / mhz / 1e3
    ))?;
    printer.line(format_args!(
        "Simulated on {channels} channels at {mhz} MHz: {} cycles a new token, {:.0} tokens/s.",
        report.decode_cycles / new as u64,
        report.tokens_per_s
    ))?;
    printer.line(format_args!("The host computed or moved {host_ops} activation values."))?;
    printer.line(format_args!(
        "The simulation took {:.2} s a token ({}).",
        wall_s / steps as f64,
        options.simulator.simd
    ))?;
    Ok(())
}
