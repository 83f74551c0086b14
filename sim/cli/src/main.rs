//! The `nearbank` command: arguments and reports.

mod generate;
mod report;
mod settings;
mod wave;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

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
}

fn run() -> Result<Outcome> {
    let arguments: Arguments = settings::parse()?;
    let printer = Printer::new(arguments.json);
    match arguments.command {
        Command::Generate(arguments) => generate::run(&arguments, &printer),
    }
}

fn main() -> ExitCode {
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
