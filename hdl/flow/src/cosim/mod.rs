//! Replays a recording on the exported Verilog and on the compiled simulator.

mod compiled;
mod coverage;
mod icarus;
#[cfg(test)]
mod tests;
mod verilator;
mod wave;

use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};
use nearbank_netlist::{Design, Kernel, Options, Simd};
use serde::Serialize;

use super::sources::{Sources, clock_port, write_design};
use super::tool::scratch_folder;
use crate::stimulus::{Observed, Recording, Stimulus};
pub use compiled::replay_compiled;
pub use coverage::Coverage;

/// Each timed side runs this often from power-on, and its fastest pass counts.
const PASSES: usize = 7;
/// Icarus is thousands of times slower, so by default it replays only the start.
const ICARUS_CYCLES: usize = 1000;

/// The program that runs the Verilog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum VerilogSimulator {
    /// Compiled and two-state: the yardstick for speed.
    #[default]
    Verilator,
    /// Interpreted and four-state: it also finds unknown values.
    Icarus,
}

impl fmt::Display for VerilogSimulator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

/// How to co-simulate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CosimOptions {
    /// The program that runs the Verilog.
    pub with: VerilogSimulator,
    /// The compiled simulator's instruction set; by default the fastest.
    pub simd: Simd,
    /// Replay at most this many cycles. By default Verilator gets all of them, and Icarus the first 1,000.
    pub cycles: Option<usize>,
    /// Builds Verilator's model without optimisation, and runs it once. That suits a large block, and makes
    /// [`CosimReport::speedup`] meaningless.
    pub quick: bool,
    /// Has Verilator count how often each bit changes. It implies `quick`.
    pub coverage: bool,
    /// Fills [`CosimReport::wave`].
    pub wave: bool,
}

impl Default for CosimOptions {
    fn default() -> Self {
        Self {
            with: VerilogSimulator::default(),
            simd: Simd::best(),
            cycles: None,
            quick: false,
            coverage: false,
            wave: false,
        }
    }
}

/// The outcome of [`cosim_design`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CosimReport {
    /// Whether every output agreed in every cycle.
    #[serde(rename = "match")]
    pub matches: bool,
    /// Cycles compared.
    pub cycles: usize,
    /// `verilog_seconds / compiled_seconds`.
    pub speedup: f64,
    /// The program that ran the Verilog.
    pub with: VerilogSimulator,
    /// The compiled simulator's instruction set.
    pub simd: String,
    /// The compiled simulator's time for those cycles.
    pub compiled_seconds: f64,
    /// The Verilog simulator's time for them.
    pub verilog_seconds: f64,
    /// The first cycle and port that differ, with both values.
    pub mismatch: Option<String>,
    /// With [`CosimOptions::coverage`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// With [`CosimOptions::wave`]: a VCD of the inputs and of both sides' outputs, round the first mismatch.
    #[serde(skip)]
    pub wave: Option<String>,
}

/// Runs a design's Verilog and its compiled simulator on a recording's inputs, one thread each, and
/// compares every output in every cycle. An unknown bit is a mismatch. A block that `kernels` lacks is interpreted.
///
/// Both times cover reading the inputs from memory, simulating, and storing the outputs to memory.
/// They leave out compiling, loading and comparing, except that a run in Icarus that is too short to tell from its
/// loading counts whole.
pub fn cosim_design(
    design: &Design,
    kernels: &[Kernel],
    recording: &Recording,
    options: &CosimOptions,
) -> Result<CosimReport> {
    ensure!(options.cycles != Some(0), "zero cycles would compare nothing; ask for one or more");
    ensure!(!options.coverage || options.with == VerilogSimulator::Verilator, "only Verilator measures coverage");
    ensure!(
        Simd::available().contains(&options.simd),
        "this processor does not run {}; use {}",
        options.simd,
        Simd::best()
    );
    recording.check_ports(design)?;
    ensure!(recording.cycles() > 0, "the recording is empty; record one cycle or more");
    let folder = scratch_folder()?;
    let exported = write_design(design, folder.path())?;
    compare(recording, &Project { design, kernels, exported: &exported, folder: folder.path() }, options)
}

/// A back end's run of a [`Stimulus`].
#[non_exhaustive]
pub struct Replay {
    /// Laid out as the recording's outputs are.
    pub outputs: Vec<Observed>,
    /// The time that it took.
    pub seconds: f64,
}

/// A design, and the scratch folder that holds its Verilog.
struct Project<'a> {
    design: &'a Design,
    kernels: &'a [Kernel],
    exported: &'a Sources,
    folder: &'a Path,
}

fn compare(recording: &Recording, project: &Project<'_>, options: &CosimOptions) -> Result<CosimReport> {
    let clock = clock_port(project.design)?;
    let default_cycles = if options.with == VerilogSimulator::Icarus { ICARUS_CYCLES } else { usize::MAX };
    let exported = recording.exported();
    let [wide, stimulus] =
        [recording, &exported].map(|run| Stimulus::prefix(run, options.cycles.unwrap_or(default_cycles)));
    let verilog = match options.with {
        VerilogSimulator::Verilator => verilator::replay(project, clock, &stimulus, options),
        VerilogSimulator::Icarus => icarus::replay(project, clock, &stimulus),
    }?;
    let mut simulator_options = Options::default();
    simulator_options.simd = options.simd;
    let compiled = replay_compiled(project.design, project.kernels, &simulator_options, &wide, PASSES)?;
    let words: Vec<_> = compiled.outputs.iter().flatten().copied().collect();
    let outputs: Vec<_> = recording.outputs.exported(&words).words.into_iter().map(Some).collect();

    let mismatch =
        stimulus.first_mismatch([("the compiled simulator", &outputs), (&options.with.to_string(), &verilog.outputs)]);
    let sides = [&outputs[..], &verilog.outputs];
    let dump = || wave::dump(&stimulus, sides, stimulus.first_difference(sides).map(|(cycle, ..)| cycle));
    Ok(CosimReport {
        wave: options.wave.then(dump).transpose()?,
        matches: mismatch.is_none(),
        cycles: stimulus.cycles,
        speedup: verilog.seconds / compiled.seconds,
        with: options.with,
        simd: options.simd.to_string(),
        compiled_seconds: compiled.seconds,
        verilog_seconds: verilog.seconds,
        mismatch,
        coverage: options.coverage.then(|| Coverage::read(project.folder)).transpose()?,
    })
}
