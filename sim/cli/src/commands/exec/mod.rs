//! `nearbank exec`.

mod tensors;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use nearbank_engine::{Execution, Fabric, Listing, MachineOptions, System, Word};
use serde::Serialize;

use crate::input::{read_bytes, read_text};
use crate::options::{DeviceRun, refuse_typed};
use crate::output::{Draft, Outcome, Printer, Recorders};

const MAX_ELF_MIB: u64 = 64;
const MAX_TENSORS_MIB: u64 = 1024;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program in CENT assembly, or one for each of several devices
    #[arg(required = true, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// A safetensors file with more inputs and bank contents: `input`, `bank.CHANNEL.BANK.ROW` and `banks.ROW`
    #[arg(long, value_name = "FILE")]
    tensors: Option<PathBuf>,
    /// Write the words that the host gets here as safetensors, in place of printing them
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// What joins several devices: switch or torus:XxYxZ
    #[arg(long, default_value = "switch")]
    fabric: Fabric,
    /// An RV32IM executable whose functions RISCV can name
    #[arg(long, value_name = "ELF")]
    routines: Option<PathBuf>,
    /// Print each instruction with the cycle in which it started and its encoding
    #[arg(long)]
    steps: bool,
    #[command(flatten)]
    pub run: DeviceRun,
}

/// One device's part of the run.
#[derive(Serialize)]
struct DeviceReport<'a> {
    instructions: usize,
    starts: &'a [u64],
    output: Vec<[f32; 16]>,
    output_bits: &'a [Word],
}

#[derive(Serialize)]
struct Report<'a> {
    cycles: u64,
    time_ns: f64,
    mhz: f64,
    #[serde(flatten)]
    first: &'a DeviceReport<'a>,
    /// Only if there are several.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    programs: &'a [DeviceReport<'a>],
}

fn values(word: &Word) -> [f32; 16] {
    word.map(|bits| f32::from_bits(u32::from(bits) << 16))
}

/// The fewest digits that tell a BF16 from its neighbours.
fn shortest(value: f32) -> String {
    let rounds_back = |near: &f32| near.to_bits().abs_diff(value.to_bits()) < 0x8000;
    let near = (0..4).filter_map(|digits| format!("{value:.digits$e}").parse().ok()).find(rounds_back);
    let exact_integer = value.fract() == 0.0 && value.abs() < 1e6;
    format!("{:?}", near.filter(|_| !exact_integer).unwrap_or(value)).trim_end_matches(".0").to_owned()
}

impl Arguments {
    fn listings(&self, options: &MachineOptions) -> Result<Vec<Listing>> {
        let parse = |file: &PathBuf| {
            Listing::parse_for(&read_text(file)?, &options.routines, options.size)
                .with_context(|| file.display().to_string())
        };
        let mut listings: Vec<_> = self.file.iter().map(parse).try_collect()?;
        ensure!(
            listings.iter().any(|listing| !listing.instructions().is_empty()),
            "{} has no instructions",
            self.name()
        );
        if let Some(path) = &self.tensors {
            let contents = read_bytes(path, MAX_TENSORS_MIB)?;
            tensors::load(&contents, &mut listings, options.size).with_context(|| path.display().to_string())?;
        }
        Ok(listings)
    }

    fn name(&self) -> String {
        self.file.iter().map(|file| file.display()).join(", ")
    }
}

fn print_steps(listing: &Listing, starts: &[u64], options: &MachineOptions, printer: &Printer) -> Result<()> {
    printer.line(format_args!("{:>8}  {:<32}  instruction", "cycle", "encoding"))?;
    for (instruction, start) in listing.instructions().iter().zip(starts) {
        let text = instruction.to_text(options.routines.symbols());
        let encoding = instruction.encode_for(options.size).iter().rev().map(|bits| format!("{bits:08x}")).join("");
        printer.line(format_args!("{start:>8}  {encoding}  {text}"))?;
    }
    Ok(())
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let Arguments { file, routines, steps, save, fabric, run, .. } = arguments;
    let (mut options, count) = (run.options()?, file.len());
    refuse_typed(if count == 1 { &["fabric"] } else { &[] }, "joins several devices; give a program for each")?;
    if let Some(path) = routines {
        options.routines.add_elf(&read_bytes(path, MAX_ELF_MIB)?).with_context(|| path.display().to_string())?;
    }
    let listings = arguments.listings(&options)?;

    let (mut recorders, draft) = (Recorders::new(run, count)?, save.as_deref().map(Draft::create).transpose()?);
    let mut system =
        System::new(&recorders.probing(&options), count, if count == 1 { Fabric::Switch } else { *fabric })?;
    recorders.attach(system.simulator())?;
    // The records of a run that a fault stopped are the ones most wanted.
    let executions = Listing::run_together(&listings, &mut system, recorders.observer());
    let recorded = recorders.finish();
    let executions = executions.with_context(|| arguments.name())?;
    recorded?;

    let devices = Vec::from_iter(executions.iter().map(|Execution { starts, output, .. }| DeviceReport {
        instructions: starts.len(),
        starts,
        output: output.iter().map(values).collect(),
        output_bits: output,
    }));
    if let Some(draft) = draft {
        let contents = tensors::save(devices.iter().map(|device| &device.output[..]))?;
        draft.explain(draft.file()?.write_all(&contents))?;
        draft.finish()?;
    }
    for (index, (listing, device)) in listings.iter().zip(&devices).enumerate() {
        if count > 1 {
            printer.line(format_args!("device {index}, {}", file[index].display()))?;
        }
        if *steps {
            print_steps(listing, device.starts, &options, printer)?;
        }
        match save {
            Some(path) => printer.line(format_args!("Wrote {} words to {}.", device.output.len(), path.display()))?,
            None => device.output.iter().enumerate().try_for_each(|(index, word)| {
                printer.line(format_args!("word {index}: {}", word.map(shortest).join(" ")))
            })?,
        }
    }
    let (mhz, cycles) = (options.timing.mhz(), executions[0].cycles);
    let (time_ns, instructions) =
        (cycles as f64 * 1e3 / mhz, devices.iter().map(|device| device.instructions).sum::<usize>());
    printer
        .line(format_args!("Simulated at {mhz} MHz: {instructions} instructions, {cycles} cycles, {time_ns:.1} ns."))?;
    printer.json(&Report {
        cycles,
        time_ns,
        mhz,
        first: &devices[0],
        programs: if count > 1 { &devices } else { &[] },
    })?;
    Ok(Outcome::Done)
}
