//! `nearbank generate`.

mod remote;
mod transcript;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use nearbank_driver::model::{Model, Source, Tokenizer};
use nearbank_driver::sampling::Sampler;
use nearbank_driver::{Devices, Generation, Image, Plan, Runner, StopReason, Usage};
use nearbank_engine::MachineOptions;
use nearbank_spec::Hardware;
use nearbank_testbenches::{LayerError, LayerErrors};
use remote::{RemoteFlags, Target};
use serde::Serialize;
use transcript::{Continuation, Transcript};

use crate::commands::place::print_idle_devices;
use crate::input::{find_model, read_short_text};
use crate::options::{DEFAULT_PROMPT, DeviceRun, EMPTY_PROMPT, FocusFlags, ModelName, Spread, refuse_typed};
use crate::output::{Outcome, Printer, Recorders, progress, share_bar};

const CHAT_HINT: &str =
    "It has a chat template, so it expects messages and took the plain prompt as finished; add --chat.";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelName,
    /// The text to continue; repeat it to fill a batch or several pipeline stages [default: "The capital of France is"]
    #[arg(long, allow_hyphen_values = true)]
    prompt: Vec<String>,
    /// A file with a further prompt on each line
    #[arg(long, value_name = "FILE")]
    prompts: Option<PathBuf>,
    /// Send each prompt as a user's message, through the model's own chat template
    #[arg(long)]
    chat: bool,
    /// With --chat, a system message to go before it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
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
    /// Compare each layer's output with float64; sending those to the host adds cycles
    #[arg(long)]
    layer_errors: bool,
    #[command(flatten)]
    focus: FocusFlags,
    #[command(flatten)]
    spread: Spread,
    #[command(flatten)]
    remote: RemoteFlags,
    #[command(flatten)]
    pub run: DeviceRun,
}

#[derive(Serialize)]
struct Report<'a> {
    model: &'a str,
    #[serde(flatten)]
    first: &'a Continuation,
    queries: &'a [Continuation],
    devices: usize,
    pp: usize,
    tp: usize,
    batch: usize,
    fabric: String,
    cycles: u64,
    prompt_cycles: u64,
    decode_cycles: u64,
    /// What the host's sampling adds to the decode cycles.
    host_wait_ms: f64,
    tokens_per_s: f64,
    operator_cycles: BTreeMap<String, u64>,
    host_ops: u64,
    #[serde(flatten)]
    setting: &'a Setting,
    /// The time that the run itself took.
    wall_s: f64,
    /// One for each layer, and the last for the logits.
    #[serde(skip_serializing_if = "Option::is_none")]
    layer_errors: Option<Vec<LayerError>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
}

/// What a report says of where the run took place.
#[derive(Default, Serialize)]
struct Setting {
    mhz: f64,
    channels: usize,
    idle_devices: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    wave: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on: Option<String>,
    /// Those of the image that a board did not hold already.
    #[serde(skip_serializing_if = "Option::is_none")]
    loaded_bytes: Option<usize>,
}

/// The prompts and how to continue them, wherever that is done.
struct Job<'a> {
    arguments: &'a Arguments,
    printer: &'a Printer,
    source: &'a Source,
    texts: Vec<String>,
    prompts: Vec<Vec<u32>>,
    tokenizer: Tokenizer,
    sampler: Sampler,
}

impl Arguments {
    fn prompts(&self) -> Result<Vec<String>> {
        let mut prompts = self.prompt.clone();
        if let Some(path) = &self.prompts {
            let text = read_short_text(path)?;
            let lines = nearbank_engine::text::lines(&text).map(|(_, line)| line.trim());
            prompts.extend(lines.filter(|line| !line.is_empty()).map(String::from));
            ensure!(prompts.len() > self.prompt.len(), "{} holds no prompts; put one on each line", path.display());
        }
        Ok(if prompts.is_empty() { vec![DEFAULT_PROMPT.into()] } else { prompts })
    }

    /// The ids of each text, and the tokenizer.
    fn encode(&self, source: &Source, texts: &[String]) -> Result<(Vec<Vec<u32>>, Tokenizer)> {
        let lacking =
            || format!("{:?} has no chat template; drop --chat, or use a model tuned on instructions", self.model.name);
        let tokenizer = source.tokenizer()?;
        let template = self.chat.then(|| source.chat_template()?.with_context(lacking)).transpose()?;
        let encode = |text: &String| match &template {
            Some(template) => tokenizer.encode_chat(template, self.system.as_deref(), text),
            None => tokenizer.encode(text),
        };
        Ok((texts.iter().map(encode).collect::<Result<_>>()?, tokenizer))
    }

    fn sampler(&self) -> Result<Sampler> {
        match (self.top_k, self.temperature) {
            (None, None) => Ok(Sampler::greedy()),
            (top_k, temperature) => Sampler::random(top_k, temperature.unwrap_or(1.0), self.run.simulation.seed),
        }
    }
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    // Everything that can be refused is checked before the weights are fetched.
    let (texts, sampler, hardware) = (arguments.prompts()?, arguments.sampler()?, arguments.run.hardware.resolve()?);
    arguments.remote.check(&hardware)?;
    refuse_typed(if arguments.chat { &[] } else { &["system"] }, "is a message of a chat; give --chat too")?;
    let options = arguments.remote.on.is_none().then(|| arguments.run.options()).transpose()?;
    let source = find_model(&arguments.model.name)?;
    let encoded = arguments.encode(&source, &texts);
    // A model that does not fit is told so even if it has no tokenizer.
    let longest = encoded.iter().flat_map(|(prompts, _)| prompts).map(Vec::len).max().unwrap_or(0);
    let (positions, queries) = (longest.saturating_sub(1) + arguments.tokens as usize, texts.len());
    let job = || {
        let (prompts, tokenizer) = encoded?;
        ensure!(prompts.iter().all(|prompt| !prompt.is_empty()), EMPTY_PROMPT);
        ensure!(!arguments.layer_errors || queries == 1, "--layer-errors follows one prompt; leave the others out");
        let restarts = source.config().short_context().filter(|short| (longest..positions).contains(short));
        if let Some(short) = restarts.filter(|_| arguments.layer_errors) {
            bail!("--layer-errors cannot follow a text that LongRoPE starts over after {short} tokens; ask for fewer");
        }
        Ok(Job { arguments, printer, source: &source, texts, prompts, tokenizer, sampler })
    };

    if let Some(target) = &arguments.remote.on {
        Image::check_fit(source.config(), hardware.size(), positions)?;
        return job()?.run_on(target, &hardware, positions);
    }
    let mut request = arguments.spread.request(positions, hardware.host_ms());
    (request.queries, request.prompt_tokens) = (queries, longest.max(1));
    request.plainly(source.config()).check_context(source.config())?;
    let plan = request.plan(source.config(), hardware.size())?;
    job()?.simulate(&options.expect("a simulation has its options"), &plan)
}

impl Job<'_> {
    fn simulate(&self, options: &MachineOptions, plan: &Plan) -> Result<Outcome> {
        let (Arguments { focus, run, .. }, source) = (self.arguments, self.source);
        let focus = focus.resolve(&run.simulation.wave, source.config(), plan.positions)?;
        let (mut recorders, model) = (Recorders::new(run, plan.devices)?, source.load()?);
        let mut runner =
            Runner::with_progress(&model, &recorders.probing(options), plan, share_bar("Loading weights"))?;
        recorders.attach(runner.system().simulator())?;
        runner.focus_on(focus);
        let setting = Setting {
            mhz: options.timing.mhz(),
            channels: options.size.channels(),
            idle_devices: plan.idle_devices(source.config(), options.size)?,
            wave: run.simulation.wave.path.clone(),
            ..Setting::default()
        };
        progress(format_args!("{} is loaded", self.arguments.model.name));
        self.generate(runner, &setting, Some(&model), Some(recorders))
    }

    /// With an image, only `--layer-errors` needs the weights.
    fn run_on(&self, target: &Target, hardware: &Hardware, positions: usize) -> Result<Outcome> {
        let (Arguments { remote, model: ModelName { name }, layer_errors, .. }, source, model) =
            (self.arguments, self.source, OnceCell::new());
        let weights = || model.get().map_or_else(|| source.load().map(|loaded| model.get_or_init(|| loaded)), Ok);
        let loaded = remote.load(target, hardware, (name, source), positions, weights)?;
        let setting = Setting {
            mhz: loaded.runner.device().mhz(),
            channels: hardware.size().channels(),
            on: Some(target.to_string()),
            loaded_bytes: Some(loaded.sent_bytes),
            ..Setting::default()
        };
        self.generate(loaded.runner, &setting, layer_errors.then(weights).transpose()?, None)
    }

    fn generate<D: Devices>(
        &self,
        mut runner: Runner<D>,
        setting: &Setting,
        model: Option<&Model>,
        mut recorders: Option<Recorders>,
    ) -> Result<Outcome> {
        let Self { arguments, printer, source, texts, prompts, tokenizer, sampler } = self;
        let mut errors = model.filter(|_| arguments.layer_errors).map(|model| {
            runner.report_layers();
            LayerErrors::for_length(model, prompts[0].len())
        });
        let mut generation = Generation::new(runner, prompts, arguments.tokens as usize, sampler)?;

        let started = Instant::now();
        let next_token = |generation: &mut Generation<D>| {
            let new = generation.step(recorders.as_mut().and_then(Recorders::observer))?;
            if let Some(errors) = &mut errors {
                generation.take_layer_outputs().into_iter().for_each(|output| errors.add_layer(output));
                new.iter().for_each(|new| errors.add_logits(&new.logits));
            }
            Ok(new)
        };
        let transcript = Transcript { texts, tokenizer, is_chat: arguments.chat, logits: arguments.logits, printer };
        let queries = transcript.follow(&mut generation, prompts, next_token)?;
        recorders.map_or(Ok(()), Recorders::finish)?;

        let (usage, plan) = (generation.runner().usage(), generation.runner().plan());
        let wants_chat = !arguments.chat
            && queries.iter().any(Continuation::ended_at_once)
            && matches!(source.chat_template(), Ok(Some(_)));
        let report = Report {
            hint: wants_chat.then_some(CHAT_HINT),
            model: &arguments.model.name,
            first: &queries[0],
            queries: &queries,
            devices: plan.devices,
            pp: plan.stages,
            tp: plan.width,
            batch: plan.batch,
            fabric: plan.fabric.to_string(),
            cycles: usage.total_cycles(),
            prompt_cycles: generation.prompt_cycles(),
            decode_cycles: generation.decode_cycles(),
            host_wait_ms: generation.host_ms(),
            tokens_per_s: generation.tokens_per_s(setting.mhz),
            operator_cycles: usage.cycles.iter().map(|(operator, &cycles)| (operator.to_string(), cycles)).collect(),
            host_ops: usage.host_ops,
            setting,
            wall_s: started.elapsed().as_secs_f64(),
            layer_errors: errors.map(|errors| errors.errors()),
        };
        report.layer_errors.iter().try_for_each(|errors| print_errors(errors, printer))?;
        print_summary(&report, usage, printer)?;
        printer.json(&report)?;
        Ok(Outcome::Done)
    }
}

fn print_errors(errors: &[LayerError], printer: &Printer) -> Result<()> {
    printer.line(format_args!("\n{:<14} {:>12} {:>12}", "against float64", "error so far", "own error"))?;
    for (layer, LayerError { total, own, .. }) in errors.iter().enumerate() {
        let name = if layer + 1 < errors.len() { format!("layer {layer}") } else { "logits".into() };
        printer.line(format_args!("{name:<15} {:>11.3}% {:>11.3}%", 100.0 * total, 100.0 * own))?;
    }
    Ok(())
}

fn print_stops(queries: &[Continuation], printer: &Printer) -> Result<()> {
    let ended = |query: &&Continuation| query.stop_reason == Some(StopReason::EndToken);
    match (queries, queries.iter().filter(ended).count()) {
        ([_], 0) => printer.line("It stopped at the length that --tokens allows."),
        ([only], _) if only.ended_at_once() => printer.line("The model ended the text at once, with its end token."),
        ([_], _) => printer.line("The model ended the text with its end token."),
        (all, ended) => printer.line(format_args!(
            "The model ended {ended} of the texts with its end token, and {} stopped at the length that --tokens allows.",
            all.len() - ended
        )),
    }
}

fn print_summary(report: &Report<'_>, usage: &Usage, printer: &Printer) -> Result<()> {
    let Report { cycles, devices, pp, tp, batch, host_ops, wall_s, tokens_per_s, .. } = *report;
    let Setting { mhz, channels, idle_devices, ref on, .. } = *report.setting;
    printer
        .cycle_table("operator", &usage.cycles.iter().map(|(&operator, &spent)| (operator, spent as f64)).collect())?;
    let steps: usize = report.queries.iter().map(|query| query.prompt_tokens.len() + query.tokens.len() - 1).sum();
    let milliseconds = cycles as f64 / mhz / 1e3;
    printer.line(format_args!("{:<14} {cycles:>12}  {milliseconds:.3} ms for {steps} tokens\n", "total"))?;
    let system = match (devices, pp) {
        (1, 1) => format!("{channels} channels"),
        _ => format!("{devices} x {channels} channels (pp {pp}, tp {tp}, {})", report.fabric),
    };
    let new_tokens: usize = report.queries.iter().map(|query| query.tokens.len()).sum();
    print_stops(report.queries, printer)?;
    report.hint.iter().try_for_each(|hint| printer.line(hint))?;
    if batch > 1 {
        printer.line(format_args!("A stage took up to {batch} tokens at a time."))?;
    }
    print_idle_devices(idle_devices, devices, printer)?;
    let (place, link, work) = match on {
        Some(target) => (format!("Ran on {target}"), ", the link's time included", "run"),
        None => (format!("Simulated on {system}"), "", "simulation"),
    };
    let decimals = if tokens_per_s < 100.0 { 2 } else { 0 };
    printer.line(format_args!(
        "{place} at {mhz} MHz: {} cycles a new token{link}; {tokens_per_s:.decimals$} tokens/s with the host's sampling.\n\
         The host computed or moved {host_ops} activation values.\n\
         The {work} took {:.2} s a token.",
        report.decode_cycles / new_tokens as u64,
        wall_s / steps as f64
    ))
}
