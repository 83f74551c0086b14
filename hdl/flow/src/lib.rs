//! Takes any lowered design to outside tools.
//!
//! | Flow | Call | Needs |
//! |---|---|---|
//! | Verilog, constraints and a testbench | [`export_design`], [`export_recorded`] | Nothing |
//! | The Verilog against the compiled simulator | [`cosim_design`] | Verilator or Icarus |
//! | Properties of the Verilog | [`Proof::run`] | Yosys |
//! | Clock and size on an FPGA | [`time_design`], [`design_resources`] | YoWASP's Yosys and nextpnr |
//! | Clock and area on a chip | [`time_on_cells`] | YoWASP's Yosys, OpenSTA and a cell library |
//!
//! Every tool's command line is here. It uses only `nearbank-netlist` and `nearbank-files`, and knows none of our
//! circuits: the caller brings the design, its kernels and a [`Recording`] of its ports.

mod clocks;
mod cosim;
mod export;
mod prove;
mod sources;
mod stimulus;
mod timing;
mod tool;

pub use clocks::TargetClock;
pub use cosim::{CosimOptions, CosimReport, Coverage, Replay, VerilogSimulator, cosim_design, replay_compiled};
pub use export::{ExportOptions, ExportReport, export_design, export_recorded};
pub use prove::{Bug, PlantedBug, Proof, ProofReport, Verdict};
pub use stimulus::{Frames, Observed, Recording, Stimulus};
pub use timing::{
    AsicPart, AsicReport, CriticalPath, Family, NEXTPNR, NO_BYPASS, Pinned, Rate, Resources, Throughput, TimingOptions,
    TimingReport, YOSYS, design_resources, time_design, time_on_cells,
};
pub use tool::Tool;

/// The clock that the circuits are pipelined for.
const DESIGN_MHZ: f64 = 250.0;
