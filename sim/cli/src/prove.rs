//! `nearbank prove`.

use std::path::PathBuf;

use anyhow::Result;
use nearbank_testbenches::flow::{Proof, ProofReport, Verdict, proofs};
use serde_json::json;

use crate::report::{Outcome, Printer, progress};
use crate::settings::choose;

#[derive(clap::Args)]
pub struct Arguments {
    /// The proofs to run [default: all]
    names: Vec<String>,
    /// Name the proofs, and run none
    #[arg(long)]
    list: bool,
    /// The time allowed for each search. A proof that runs out of it is reported as bounded
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    seconds: u32,
    /// Keep each proof's Verilog, harness, scripts and waveforms in a folder of its name, under this one
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let find = |name: &String| choose(name, "proof", proofs().iter().map(|proof| (proof.name(), proof)));
    let mut chosen = arguments.names.iter().map(find).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        chosen.extend(proofs());
    }
    if arguments.list {
        return list(&chosen, printer);
    }
    let mut reports = vec![];
    for proof in chosen {
        progress(format_args!("proving {}", proof.name()));
        let folder = arguments.keep.as_ref().map(|keep| keep.join(proof.name()));
        let report = proof.run(arguments.seconds, folder.as_deref())?;
        print_report(proof, &report, printer)?;
        reports.push(report);
    }
    let passed = reports.iter().filter(|report| report.passed).count();
    printer.line(format_args!("{passed} of {} passed.", reports.len()))?;
    printer.json(&json!({ "proofs": reports }))?;
    Ok(Outcome::of(passed == reports.len()))
}

fn list(proofs: &[&Proof], printer: &Printer) -> Result<Outcome> {
    for proof in proofs {
        printer.line(format_args!("{:<18} {}", proof.name(), proof.claim()))?;
    }
    let entries: Vec<_> = proofs.iter().map(|proof| json!({ "name": proof.name(), "claim": proof.claim() })).collect();
    printer.json(&json!({ "proofs": entries }))?;
    Ok(Outcome::Done)
}

fn print_report(proof: &Proof, report: &ProofReport, printer: &Printer) -> Result<()> {
    let verdict = match report.verdict {
        Verdict::Unbounded => "proved, unbounded".into(),
        Verdict::Bounded { cycles } => format!("bounded, holds for {cycles} cycles"),
        Verdict::Failed { cycle } => format!("FAILED in cycle {cycle}; --keep DIR saves the waveform"),
        other => format!("{other:?}"),
    };
    let found = |verb: &str, cycle: Option<usize>| match cycle {
        Some(cycle) => format!("{verb} in cycle {cycle}"),
        None => format!("NOT {verb}"),
    };
    printer.line(format_args!("{}: {verdict}\n  claim  {}", report.name, proof.claim()))?;
    printer.line(format_args!("  cover  {}: {}", report.goal, found("reached", report.covered_in)))?;
    let mut bugs = report.bugs.iter();
    bugs.try_for_each(|bug| printer.line(format_args!("  bug    {}: {}", bug.bug, found("caught", bug.caught_in))))
}
