//! `nearbank completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::output::{Outcome, Printer};

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    // clap_complete panics if it cannot write, as to a closed pipe.
    let mut script = vec![];
    clap_complete::generate(arguments.shell, &mut crate::Arguments::command(), env!("CARGO_BIN_NAME"), &mut script);
    let script = String::from_utf8(script)?;
    printer.text(&script)?;
    printer.json(&json!({ "script": script }))?;
    Ok(Outcome::Done)
}
