//! The flows of `nearbank-flow` on the blocks of the catalogue, with their benches' traffic, their measured clocks and
//! their proofs. [`export_design`] exports any other design, with the same options and report.

mod layer;
mod proofs;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result, bail};
use nearbank_circuits::{Circuit, nic, pcie_core};
use nearbank_engine::KERNELS;
use nearbank_flow::{CosimOptions, CosimReport, Family, Resources, TargetClock, TimingOptions, TimingReport};
pub use nearbank_flow::{ExportOptions, ExportReport, export_design};
use nearbank_spec::registers;

use crate::benches::{Descriptor, stimulus};
use layer::layer_stimulus;
pub use proofs::proofs;

/// What a block does while it is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Workload {
    /// The random traffic that opens its bench.
    #[default]
    Traffic,
    /// For a device with open bank ports: one token's pass through a layer of the `tiny` model.
    Layer,
}

/// [`export_with`] the default options.
pub fn export(circuit: Circuit, out: &Path) -> Result<ExportReport> {
    export_with(circuit, out, &ExportOptions::default())
}

/// As [`export_design`], but the constraint is the block's measured clock, and the vectors are the opening traffic of
/// its bench, whose golden model has checked them. A core also gets the header of its registers.
pub fn export_with(circuit: Circuit, out: &Path, options: &ExportOptions) -> Result<ExportReport> {
    let target = TargetClock::of(Descriptor::of(circuit).routed_mhz);
    let mut options = options.clone();
    let header = match circuit {
        Circuit::Core(_) => Some(("nearbank.h", registers::c_header())),
        Circuit::PcieCore(_) => Some(("nearbank.h", pcie_core::c_header())),
        Circuit::Nic | Circuit::PcieNode => Some(("nearbank_nic.h", nic::c_header())),
        _ => None,
    };
    options.header = options.header.or(header.map(|(name, text)| (name.into(), text)));
    nearbank_flow::export_recorded(&circuit.design()?, out, &options, target, || {
        stimulus(circuit, options.seed)
            .context("the block fails its bench, which makes the vectors; ask for 0 vectors to export it without them")
    })
}

/// [`nearbank_flow::cosim_design`] on a seeded workload.
pub fn cosim(circuit: Circuit, workload: Workload, seed: u64, options: &CosimOptions) -> Result<CosimReport> {
    let recording = match (circuit, workload) {
        (_, Workload::Traffic) => stimulus(circuit, seed)?,
        (Circuit::Device(size), Workload::Layer) => layer_stimulus(size, seed)?,
        (_, Workload::Layer) => bail!("a layer needs the block `device`, with its bank ports open"),
    };
    nearbank_flow::cosim_design(&circuit.design()?, &KERNELS, &recording, options)
}

/// [`nearbank_flow::time_design`] with the block's rate.
pub fn timing(circuit: Circuit, options: &TimingOptions) -> Result<TimingReport> {
    nearbank_flow::time_design(&circuit.design()?, Descriptor::of(circuit).rate, options)
}

/// [`nearbank_flow::design_resources`] of the block.
pub fn resources(circuit: Circuit, family: Family) -> Result<Resources> {
    nearbank_flow::design_resources(&circuit.design()?, family)
}
