//! `nearbank export` and `cosim`: the commands that take a block to outside tools.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use nearbank_circuits::Circuit;
use nearbank_testbenches::flow::{self, CosimOptions, VerilogSimulator};
use nearbank_testbenches::flow::{ExportOptions, ExportReport, Workload};
use serde::Serialize;

use crate::report::{Outcome, Printer, progress};
use crate::settings::{Size, Vectors, choose};
use crate::variant::{Packets, RouterSize, Variant};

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
    /// Put this before every module's name
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// The top module's whole name [default: the prefix and the block's name]
    #[arg(long, value_name = "NAME")]
    top: Option<String>,
    /// The most cycles in the testbench; 0 leaves it out
    #[arg(long, value_name = "CYCLES", default_value_t = ExportOptions::default().vectors)]
    vectors: usize,
    #[command(flatten)]
    variant: Variant,
    #[command(flatten)]
    router: RouterSize,
}

#[derive(Serialize)]
struct Exported {
    #[serde(flatten)]
    report: ExportReport,
    #[serde(flatten)]
    packets: Option<Packets>,
}

impl Export {
    pub fn run(&self, printer: &Printer) -> Result<Outcome> {
        let (circuit, packets) = self.router.apply(self.variant.apply(self.block.circuit()?)?)?;
        let mut options = ExportOptions::default();
        options.prefix = self.prefix.clone().unwrap_or_default();
        (options.top, options.vectors) = (self.top.clone(), self.vectors);
        let report = flow::export_with(circuit, &self.out, &options)?;
        printer.line(format_args!(
            "Wrote {} Verilog files to {}. The top module is `{}`, {} lists the files, and {} sets the clock.",
            report.files.len(),
            self.out.display(),
            report.top,
            report.file_list,
            report.constraints
        ))?;
        printer.line(format_args!("{} is the FuseSoC core {}.", report.core, report.core_name))?;
        if let Some(Packets { slots, longest_packet }) = packets {
            printer.line(format_args!("Tie `flow` to 4'd{slots}, for packets of up to {longest_packet} flits."))?;
        }
        if let Some(testbench) = &report.testbench {
            printer.line(format_args!(
                "To check {} cycles, run there: iverilog -g2005 -o tb.vvp -f {} {testbench} && vvp -n tb.vvp",
                report.vector_cycles, report.file_list
            ))?;
        }
        printer.json(&Exported { report, packets })?;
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
    /// What the block does: its bench's traffic, or for the device a layer of the tiny model
    #[arg(long, value_name = "traffic|layer", default_value = "traffic", value_parser = workload)]
    stimulus: Workload,
    /// Build Verilator's model without optimisation: far sooner, but no measure of speed. A device always is
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    vectors: Vectors,
    #[command(flatten)]
    variant: Variant,
}

fn workload(name: &str) -> Result<Workload> {
    choose(name, "stimulus", [("traffic", Workload::Traffic), ("layer", Workload::Layer)])
}

fn verilog_simulator(name: &str) -> Result<VerilogSimulator> {
    choose(name, "simulator", [("verilator", VerilogSimulator::Verilator), ("icarus", VerilogSimulator::Icarus)])
}

impl Cosim {
    pub fn run(&self, printer: &Printer) -> Result<Outcome> {
        let mut options = CosimOptions::default();
        (options.with, options.cycles) = (self.with, self.cycles);
        (options.seed, options.simd) = (self.seed, self.vectors.simd);
        let circuit = self.variant.apply(self.block.circuit()?)?;
        let is_device = matches!(circuit, Circuit::Device(_) | Circuit::OnChipDevice(..));
        (options.workload, options.quick) = (self.stimulus, self.quick || is_device);
        if matches!(circuit, Circuit::Device(size) | Circuit::OnChipDevice(size, _) if size.channels() > 1) {
            progress("a large device is slow; each channel adds minutes");
        }
        let report = flow::cosim(circuit, &options)?;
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
