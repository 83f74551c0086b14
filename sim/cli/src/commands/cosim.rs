//! `nearbank cosim`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use nearbank_circuits::Circuit;
use nearbank_flow::{CosimOptions, CosimReport, Coverage, VerilogSimulator};
use nearbank_testbenches::flow::{self, Workload};

use crate::options::{Block, Vectors, choose, refuse_typed};
use crate::output::{Draft, Outcome, Printer, progress};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub block: Block,
    /// The Verilog simulator: verilator or icarus
    #[arg(long, default_value = "verilator", value_parser = verilog_simulator)]
    with: VerilogSimulator,
    /// Compare at most this many cycles [default: the whole stimulus, or 1000 with Icarus]
    #[arg(long)]
    cycles: Option<usize>,
    /// Seed for the stimulus
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// What the block does: its bench's traffic, or for the device a layer of the tiny model
    #[arg(long, value_name = "traffic|layer", default_value = "traffic", value_parser = workload)]
    stimulus: Workload,
    /// Build Verilator's model without optimisation: far sooner, but no measure of speed. A device is by default
    #[arg(long)]
    quick: bool,
    /// Optimise Verilator's model of a device too, which takes minutes for each channel
    #[arg(long, conflicts_with_all = ["quick", "coverage"])]
    optimise: bool,
    /// Write Verilator's toggle coverage to this file; implies --quick
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Write a VCD of the inputs and of both sides' outputs, round the first mismatch
    #[arg(long, value_name = "FILE")]
    wave: Option<PathBuf>,
    #[command(flatten)]
    vectors: Vectors,
}

fn workload(name: &str) -> Result<Workload> {
    choose(name, "stimulus", [("traffic", Workload::Traffic), ("layer", Workload::Layer)])
}

fn verilog_simulator(name: &str) -> Result<VerilogSimulator> {
    choose(name, "simulator", [("verilator", VerilogSimulator::Verilator), ("icarus", VerilogSimulator::Icarus)])
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let mut options = CosimOptions::default();
    (options.with, options.cycles) = (arguments.with, arguments.cycles);
    options.simd = arguments.vectors.simd;
    let circuit = arguments.block.circuit()?;
    if arguments.with != VerilogSimulator::Verilator {
        refuse_typed(&["quick", "optimise"], "is for Verilator's build")?;
    }
    let is_device =
        matches!(circuit, Circuit::Device(_) | Circuit::OnChipDevice(..) | Circuit::Core(_) | Circuit::PcieCore(_));
    if !is_device {
        refuse_typed(&["optimise"], "is for a device; any other block is optimised unless you give --quick")?;
    }
    options.quick = arguments.quick || is_device && !arguments.optimise;
    if matches!(circuit, Circuit::Device(size) | Circuit::OnChipDevice(size, _) if size.channels() > 1) {
        progress("a large device is slow; each channel adds minutes");
    }
    let coverage_file = arguments.coverage.as_deref().map(Draft::create).transpose()?;
    let is_fst = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst"));
    ensure!(!arguments.wave.as_ref().is_some_and(is_fst), "cosim writes VCD; give --wave a name that ends in .vcd");
    let wave_file = arguments.wave.as_deref().map(Draft::create).transpose()?;
    (options.coverage, options.wave) = (coverage_file.is_some(), wave_file.is_some());
    let report = flow::cosim(circuit, arguments.stimulus, arguments.seed, &options)?;
    if let Some((file, dump)) = wave_file.zip(report.wave.as_ref()) {
        file.write(dump)?;
        file.finish()?;
    }
    match &report.mismatch {
        None => printer.line(format_args!("Every output matches in all {} cycles.", report.cycles))?,
        Some(mismatch) => printer.line(format_args!("MISMATCH at {mismatch}"))?,
    }
    if let Some((file, Coverage { bits, toggled, data, .. })) = coverage_file.zip(report.coverage.as_ref()) {
        file.write(data)?;
        file.finish()?;
        printer
            .line(format_args!("{toggled} of {bits} bits changed: {:.1}%.", 100.0 * *toggled as f64 / *bits as f64))?;
    } else if !options.quick {
        print_speeds(&report, printer)?;
    }
    printer.json(&report)?;
    Ok(Outcome::of(report.matches))
}

fn print_speeds(report: &CosimReport, printer: &Printer) -> Result<()> {
    let rate = |seconds: f64| report.cycles as f64 / seconds;
    printer.line(format_args!(
        "{}: {:.0} cycles/s. Compiled simulator ({}): {:.0} cycles/s, {:.1} times as fast.",
        report.with,
        rate(report.verilog_seconds),
        report.simd,
        rate(report.compiled_seconds),
        report.speedup
    ))
}
