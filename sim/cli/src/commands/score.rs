//! `nearbank score`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use nearbank_driver::model::Tokenizer;
use nearbank_driver::{Plan, Runner, Scoring};
use serde::Serialize;

use crate::commands::place::print_idle_devices;
use crate::input::{find_model, read_short_text};
use crate::options::{DeviceRun, FocusFlags, ModelName, Spread};
use crate::output::{Outcome, Printer, Recorders, bar, progress, share_bar};

/// Where no bar is drawn, a line tells of the progress this often.
const QUIET_SECONDS: u64 = 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// The text, which is taken as it is
    file: PathBuf,
    #[command(flatten)]
    model: ModelName,
    /// Take only the text's first N tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    first: Option<u32>,
    /// Cut a longer text into passages of so many tokens, each of which sees nothing before it [default: the model's
    /// context]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(1..))]
    context: Option<u32>,
    /// Report each token's log-probability
    #[arg(long)]
    log_probs: bool,
    #[command(flatten)]
    focus: FocusFlags,
    #[command(flatten)]
    spread: Spread,
    #[command(flatten)]
    pub run: DeviceRun,
}

#[derive(Serialize)]
struct Report<'a> {
    model: &'a str,
    perplexity: f64,
    scored_tokens: usize,
    passages: usize,
    /// All of them; the first has no log-probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_probs: Option<&'a [f64]>,
    devices: usize,
    pp: usize,
    tp: usize,
    batch: usize,
    idle_devices: usize,
    cycles: u64,
    mhz: f64,
    host_ops: u64,
    wall_s: f64,
}

fn follow(scoring: &mut Scoring, tokens: usize, recorders: &mut Recorders) -> Result<()> {
    let (bar, mut last_line) = (bar("Scoring", tokens as u64), Instant::now());
    while !scoring.is_done() {
        scoring.step(recorders.observer())?;
        let done = scoring.log_probabilities().len();
        bar.set_position(done as u64);
        if bar.is_hidden() && done > 0 && last_line.elapsed().as_secs() >= QUIET_SECONDS {
            progress(format_args!("{done} of {tokens} tokens, perplexity {:.3} so far", scoring.perplexity()));
            last_line = Instant::now();
        }
    }
    Ok(())
}

fn print(report: &Report<'_>, context: usize, tokenizer: &Tokenizer, printer: &Printer) -> Result<()> {
    let Report { perplexity, scored_tokens, passages, cycles, mhz, host_ops, wall_s, .. } = *report;
    if let Some((tokens, log_probs)) = report.tokens.zip(report.log_probs) {
        printer.line(format_args!("{:>8} {:>8} {:>9}  text", "position", "token", "log-prob"))?;
        let mut stream = tokenizer.stream(&tokens[..1]);
        for (position, (&token, log_prob)) in (1..).zip(tokens[1..].iter().zip(log_probs)) {
            printer.line(format_args!("{position:>8} {token:>8} {log_prob:>9.4}  {:?}", stream.push(token)?))?;
        }
    }
    printer
        .line(format_args!("Perplexity {perplexity:.4} over {scored_tokens} tokens, which are all after the first."))?;
    if passages > 1 {
        printer.line(format_args!(
            "They ran in {passages} passages of up to {context}, and none saw the one before it."
        ))?;
    }
    print_idle_devices(report.idle_devices, report.devices, printer)?;
    printer.line(format_args!(
        "Simulated at {mhz} MHz: {cycles} cycles. The host computed or moved {host_ops} activation values.\n\
         The simulation took {wall_s:.1} s."
    ))
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let Arguments { file, model, first, context, log_probs, focus, spread, run } = arguments;
    let (options, text, source) = (run.options()?, read_short_text(file)?, find_model(&model.name)?);
    let (config, tokenizer) = (source.config(), source.tokenizer()?);
    let mut tokens = tokenizer.encode(&text)?;
    tokens.truncate(first.map_or(usize::MAX, |first| first as usize));
    ensure!(
        tokens.len() >= 2,
        "{} has under two tokens, and the first is only given; use a longer text",
        file.display()
    );

    let context = context.map_or(config.context.min(Plan::MAX_POSITIONS), |context| context as usize);
    ensure!(
        context <= config.context,
        "--context is {context}; the model's is {}, so use at most that",
        config.context
    );
    let mut request = spread.request(tokens.len().min(context), options.host_ms);
    (request.queries, request.prompt_tokens) = (1, request.positions);
    let plan = request.plan(config, options.size)?;
    let focus = focus.resolve(&run.simulation.wave, config, plan.positions)?;
    let mut recorders = Recorders::new(run, plan.devices)?;
    let mut runner =
        Runner::with_progress(&source.load()?, &recorders.probing(&options), &plan, share_bar("Loading weights"))?;
    recorders.attach(runner.system().simulator())?;
    runner.focus_on(focus);

    let (mut scoring, started) = (Scoring::new(runner, &tokens)?, Instant::now());
    follow(&mut scoring, tokens.len() - 1, &mut recorders)?;
    recorders.finish()?;
    let usage = scoring.runner().usage();
    let report = Report {
        model: &model.name,
        perplexity: scoring.perplexity(),
        scored_tokens: scoring.log_probabilities().len(),
        passages: scoring.passages(),
        tokens: log_probs.then_some(&tokens),
        log_probs: log_probs.then_some(scoring.log_probabilities()),
        devices: plan.devices,
        pp: plan.stages,
        tp: plan.width,
        batch: plan.batch,
        idle_devices: plan.idle_devices(config, options.size)?,
        cycles: usage.total_cycles(),
        mhz: options.timing.mhz(),
        host_ops: usage.host_ops,
        wall_s: started.elapsed().as_secs_f64(),
    };
    print(&report, context, &tokenizer, printer)?;
    printer.json(&report)?;
    Ok(Outcome::Done)
}
