//! `nearbank export` and `cosim`: the commands that take a block to outside tools.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use nearbank_circuits::Circuit;
use nearbank_testbenches::flow::{self, CosimOptions, VerilogSimulator};

use crate::report::{Outcome, Printer};
use crate::settings::{Size, Vectors, choose};

#[derive(Args)]
pub struct Block {
    #[arg(help = block_help())]
    block: String,
    #[command(flatten)]
    size: Size,
}

fn block_help() -> String {
    let names: Vec<_> = Circuit::all(Default::default()).into_iter().map(Circuit::name).collect();
    format!("One of: {}", names.join(", "))
}

impl Block {
    pub fn circuit(&self) -> Result<Circuit> {
        let circuits = Circuit::all(self.size.device()?);
        choose(&self.block, "block", circuits.into_iter().map(|circuit| (circuit.name(), circuit)))
    }
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    block: Block,
    /// The folder to write in; it is made if it is missing
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Export {
    pub fn run(&self, printer: &Printer) -> Result<Outcome> {
        let report = flow::export(self.block.circuit()?, &self.out)?;
        printer.line(format_args!(
            "Wrote {} Verilog files to {}. The top module is `{}`, {} lists the files, and {} sets the clock.",
            report.files.len(),
            self.out.display(),
            report.top,
            report.file_list,
            report.constraints
        ))?;
        printer.json(&report)?;
        Ok(Outcome::Done)
    }
}

#[derive(Args)]
pub struct Cosim {
    #[command(flatten)]
    block: Block,
    /// The Verilog simulator: verilator or icarus
    #[arg(long, default_value = "verilator", value_parser = verilog_simulator)]
    with: VerilogSimulator,
    /// Compare at most this many cycles [default: the whole stimulus, or 1000 with Icarus]
    #[arg(long)]
    cycles: Option<usize>,
    /// Seed for the stimulus
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    vectors: Vectors,
}

fn verilog_simulator(name: &str) -> Result<VerilogSimulator> {
    choose(name, "simulator", [("verilator", VerilogSimulator::Verilator), ("icarus", VerilogSimulator::Icarus)])
}

impl Cosim {
    pub fn run(&self, printer: &Printer) -> Result<Outcome> {
        let mut options = CosimOptions::default();
        (options.with, options.cycles) = (self.with, self.cycles);
        (options.seed, options.simd) = (self.seed, self.vectors.simd);
        let report = flow::cosim(self.block.circuit()?, &options)?;
        match &report.mismatch {
            None => printer.line(format_args!("Every output matches in all {} cycles.", report.cycles))?,
            Some(mismatch) => printer.line(format_args!("MISMATCH at {mismatch}"))?,
        }
        let rate = |seconds: f64| report.cycles as f64 / seconds;
        printer.line(format_args!(
            "{}: {:.0} cycles/s. Compiled simulator ({}): {:.0} cycles/s, {:.1} times as fast.",
            report.with,
            rate(report.verilog_seconds),
            report.simd,
            rate(report.compiled_seconds),
            report.speedup
        ))?;
        printer.json(&report)?;
        Ok(Outcome::of(report.matches))
    }
}
