//! Writes a block as the files that an FPGA project needs.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use nearbank_circuits::Circuit;
use nearbank_netlist::Design;
use serde::Serialize;

use super::tool::write;

/// The clock that the circuits are pipelined for.
pub(super) const DESIGN_MHZ: f64 = 250.0;

/// What [`export`] wrote. Paths are relative to its folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// The top module.
    pub top: String,
    /// The Verilog, a file for each module, children before parents.
    pub files: Vec<String>,
    /// The same names, one a line, for a tool's `-f` option.
    pub file_list: String,
    /// The SDC file with the clock's period.
    pub constraints: String,
}

/// Writes a block's Verilog, a file list and a 250 MHz clock constraint into `out`, which is made if
/// it is missing. The same block always gives the same bytes.
pub fn export(circuit: Circuit, out: &Path) -> Result<ExportReport> {
    write_design(&circuit.design()?, out)
}

pub(super) fn write_design(design: &Design, out: &Path) -> Result<ExportReport> {
    std::fs::create_dir_all(out)
        .map_err(|error| anyhow!("cannot make the folder {out:?} ({error}); name a writable folder"))?;
    let mut files = vec![];
    for module in design.verilog() {
        let file = format!("{}.v", module.module);
        write(out, &file, module.text)?;
        files.push(file);
    }
    let (top, clock, period_ns) = (design.name().to_owned(), clock_port(design)?, 1000.0 / DESIGN_MHZ);
    let (file_list, constraints) = (format!("{top}.f"), format!("{top}.sdc"));
    write(out, &file_list, files.join("\n") + "\n")?;
    write(out, &constraints, format!("create_clock -name {clock} -period {period_ns:.3} [get_ports {clock}]\n"))?;
    Ok(ExportReport { top, files, file_list, constraints })
}

pub(super) fn clock_port(design: &Design) -> Result<&str> {
    design.clock().with_context(|| format!("`{}` has no clock; give the block a `Clock` input", design.name()))
}
