//! Taking a block to outside tools: Verilog export, co-simulation, and place and route.

mod cosim;
mod export;
#[cfg(test)]
mod tests;
mod timing;
mod tool;

pub use cosim::{CosimOptions, CosimReport, VerilogSimulator, cosim};
pub use export::{ExportReport, export};
pub use timing::{CriticalPath, Family, Resources, Throughput, TimingOptions, TimingReport, resources, timing};
