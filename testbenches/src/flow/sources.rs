//! Writes a design's Verilog, which every flow starts from.

use std::path::Path;

use anyhow::{Context, Result};
use nearbank_netlist::{Design, VerilogFile};

use super::tool::{make_folder, write};

/// A design's Verilog in a folder.
pub(super) struct Sources {
    pub top: String,
    /// Children come before parents.
    pub files: Vec<String>,
    pub file_list: String,
}

/// Writes only what a tool of the flows reads: the Verilog and its file list.
pub(super) fn write_design(design: &Design, out: &Path) -> Result<Sources> {
    write_modules(&design.verilog(), out)
}

pub(super) fn write_modules(modules: &[VerilogFile], out: &Path) -> Result<Sources> {
    make_folder(out)?;
    let files: Vec<_> = modules.iter().map(|module| format!("{}.v", module.module)).collect();
    modules.iter().zip(&files).try_for_each(|(module, file)| write(out, file, &module.text))?;
    let top = modules.last().expect("a design has a top module").module.clone();
    let file_list = format!("{top}.f");
    write(out, &file_list, files.join("\n") + "\n")?;
    Ok(Sources { top, files, file_list })
}

pub(super) fn clock_port(design: &Design) -> Result<&str> {
    design.clock().with_context(|| format!("`{}` has no clock; give the block a `Clock` input", design.name()))
}
