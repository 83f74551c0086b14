//! The `nearbank` command: arguments and reports.

mod chart;
mod completions;
mod config_file;
mod draft;
mod exec;
mod flow;
mod generate;
mod interrupt;
mod listing;
mod net;
mod perf;
mod prove;
mod recorders;
mod report;
mod settings;
mod spread;
mod sweep;
mod tb;
mod timing;
mod trace;
mod variant;
mod wave;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use report::{Outcome, Printer};

/// A near-memory LLM accelerator as synthesizable circuits, fast enough in simulation to run a real model.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done, 1 a check failed, 2 bad input.")]
struct Arguments {
    /// Print one JSON object on standard output, and nothing else there
    #[arg(long, global = true)]
    json: bool,
    /// Read options from a TOML file whose keys are the flags' names; flags override it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<std::path::PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a language model on the circuits
    #[command(after_help = "Example: nearbank generate --prompt \"Water boils at a temperature of\" --tokens 12")]
    Generate(generate::Arguments),
    /// Time a model from its shapes alone, and show where the time and energy go
    #[command(after_help = "Example: nearbank perf --model llama2-7b --devices 8 --pp 32 --seq 4096")]
    #[command(mut_arg("mhz", |mhz| mhz.default_value("1000")))]
    Perf(perf::Arguments),
    /// Run `perf` for every combination of some settings, to CSV and SVG; run it again to resume
    #[command(after_help = "Example: nearbank sweep --model llama2-7b --devices 8 --pp 32,8 --seq 128,4096 --out 7b")]
    Sweep(sweep::Arguments),
    /// Show where a model would lie, by device, channel and bank, from its config.json alone
    #[command(after_help = "Example: nearbank place --devices 4 --pp 2 --tp 2")]
    Place(spread::Place),
    /// Save one layer of a model as assembly, with its data, to edit and run with `exec`
    #[command(after_help = "Example: nearbank listing --model tiny --layer 1 --out layer.asm")]
    Listing(listing::Arguments),
    /// Run testbenches, dump their waveforms, and print each block's latency and throughput
    #[command(after_help = "Example: nearbank tb pu channel")]
    Tb(tb::Arguments),
    /// Assemble and run a program in CENT assembly
    #[command(after_help = "Example: nearbank exec examples/softmax.asm --steps")]
    Exec(exec::Arguments),
    /// Replay an aim_simulator trace on the circuits
    #[command(after_help = "Example: nearbank trace gemv.trace --commands gemv.csv")]
    #[command(mut_arg("mhz", |mhz| mhz.default_value("1000")))]
    Trace(trace::Arguments),
    /// Load a torus of routers with synthetic traffic, and check every packet
    #[command(after_help = "Example: nearbank net --dims 8x8x8 --traffic tornado --load 0.2")]
    Net(net::Arguments),
    /// Write a block's Verilog, with a file list, clock constraints, a FuseSoC core and a testbench
    #[command(after_help = "Example: nearbank export pu --out build/pu")]
    Export(flow::Export),
    /// Compare a block's Verilog with the compiled simulator, for values and speed
    #[command(after_help = "Example: nearbank cosim channel")]
    #[command(mut_args(settings::smallest_by_default))]
    Cosim(flow::Cosim),
    /// Prove properties of the queues, credits, arbiter and bubble rule on their Verilog
    #[command(after_help = "Example: nearbank prove bubble --keep build/proofs")]
    Prove(prove::Arguments),
    /// Place and route a block on an ECP5 FPGA
    #[command(after_help = "Example: nearbank timing pu")]
    Timing(timing::Arguments),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example: source <(nearbank completions bash)")]
    Completions(completions::Arguments),
}

fn run() -> Result<Outcome> {
    let arguments: Arguments = config_file::parse()?;
    interrupt::watch()?;
    let printer = Printer::new(arguments.json);
    match arguments.command {
        Command::Generate(arguments) => generate::run(&arguments, &printer),
        Command::Perf(arguments) => perf::run(&arguments, &printer),
        Command::Sweep(arguments) => sweep::run(&arguments, &printer),
        Command::Place(arguments) => arguments.run(&printer),
        Command::Listing(arguments) => listing::run(&arguments, &printer),
        Command::Tb(arguments) => tb::run(&arguments, &printer),
        Command::Exec(arguments) => exec::run(&arguments, &printer),
        Command::Trace(arguments) => trace::run(&arguments, &printer),
        Command::Net(arguments) => net::run(&arguments, &printer),
        Command::Export(arguments) => arguments.run(&printer),
        Command::Prove(arguments) => interrupt::with_scratch_folder(|| prove::run(&arguments, &printer)),
        Command::Cosim(arguments) => interrupt::with_scratch_folder(|| arguments.run(&printer)),
        Command::Timing(arguments) => interrupt::with_scratch_folder(|| arguments.run(&printer)),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command(), &printer),
    }
}

/// The driver turns the panics of the tokenizers crate into errors, which say enough.
fn hush_tokenizer_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("tokenizers")) {
            print(panic);
        }
    }));
}

fn main() -> ExitCode {
    hush_tokenizer_panics();
    match run() {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::CheckFailed) => ExitCode::from(1),
        Err(error) if report::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            report::progress(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
