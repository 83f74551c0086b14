//! Synthesis of a block, alone or inside the three-pin harness.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use nearbank_netlist::{Design, Direction, NO_DSP_MACRO};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::pinned::{INSTALL, YOSYS};
use crate::sources::{clock_port, write_design};
use crate::tool::{read, write};

/// The mapped netlist that [`Synthesis::synthesize`] writes.
pub(super) const NETLIST: &str = "netlist.json";
/// Beside it, every name that the source has for each bit, with the registers marked.
pub(super) const SOURCE_NETS: &str = "source.json";
/// The top module of both.
pub(super) const HARNESS: &str = "timing_harness";
/// Maps to LUTs alone: nextpnr does not time the DSP blocks in full, and wide LUTs route slowly.
///
/// ABC's script is Yosys's own but for its end. That lets every path grow as deep as the slowest, since it counts little
/// for wires. With `-t`, each register keeps the fewest levels that it can have.
pub(super) const SYNTH_ECP5: &str =
    "scratchpad -set abc9.script +&scorr;&sweep;&dc2;&dch,-f,-r;&if,-W,300,-t ; synth_ecp5 -nodsp -nowidelut";
/// The modules whose data sheet says that a word read during its write goes unused.
pub const NO_BYPASS: &str = "block_memory_";

/// How many cells there are of each type.
pub(super) type Cells = BTreeMap<String, u64>;

/// A block's Verilog and its harness, in a scratch folder.
pub(super) struct Synthesis<'a> {
    folder: &'a Path,
    files: String,
}

impl<'a> Synthesis<'a> {
    pub fn write(design: &Design, folder: &'a Path) -> Result<Self> {
        let files = write_design(design, folder)?.files.join(" ");
        write(folder, &format!("{HARNESS}.v"), harness(design)?)?;
        Ok(Self { folder, files })
    }

    fn run(&self, script: &str) -> Result<()> {
        // No script here uses DSP blocks.
        let mut start = format!("read_verilog -D{NO_DSP_MACRO} {} {HARNESS}.v", self.files);
        if self.files.contains(NO_BYPASS) {
            start += &format!("; setattr -set no_rw_check 1 {NO_BYPASS}*/m:*");
        }
        YOSYS.tool.run(self.folder, &["-q", "-p", &format!("{start}; {script}")]).map(drop)
    }

    /// The cells in the whole design after `script`. `options` are for Yosys's `stat`.
    pub fn cells_after(&self, script: &str, options: &str) -> Result<Cells> {
        #[derive(Deserialize)]
        struct Statistics {
            design: Totals,
        }
        #[derive(Deserialize)]
        struct Totals {
            num_cells_by_type: Cells,
        }
        self.run(&format!("{script}; tee -q -o size.json stat {options} -json"))?;
        Ok(read_json::<Statistics>(self.folder, "size.json")?.design.num_cells_by_type)
    }

    /// The register bits before optimisation. Each module is read once, so this is quick at any size.
    pub fn register_bits(&self) -> Result<u64> {
        let script = format!("hierarchy -top {HARNESS}; delete t:$meminit*; proc; opt_clean");
        let bits = |(cell, count): (&String, &u64)| Some(cell.strip_prefix("$dff_")?.parse::<u64>().ok()? * count);
        Ok(self.cells_after(&script, "-width")?.iter().filter_map(bits).sum())
    }

    pub fn synthesize(&self) -> Result<()> {
        self.run(&format!(
            "design -save source; {SYNTH_ECP5} -top {HARNESS} -json {NETLIST}; \
             design -load source; hierarchy -top {HARNESS}; delete t:$meminit*; proc; \
             setattr -set is_register 1 t:$dff %co:+[Q] w:* %i; flatten; delete t:*; write_json {SOURCE_NETS}"
        ))
    }
}

/// Reads a file of JSON that a tool left in `folder`.
pub(super) fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    serde_json::from_slice(&read(folder, name)?)
        .with_context(|| format!("cannot read a tool's {name}; install the pinned versions with `{INSTALL}`"))
}

fn harness(design: &Design) -> Result<String> {
    let (mut input_bits, mut output_bits, mut connections) = (0, 0, String::new());
    for port in design.ports() {
        let (bus, used) = match port.direction {
            Direction::Input => ("inputs", &mut input_bits),
            Direction::Output => ("outputs", &mut output_bits),
        };
        connections += &format!(", .{}({bus}[{used} +: {}])", port.name, port.width);
        *used += port.width;
    }
    Ok(include_str!("harness.v")
        .replace("{top}", design.name())
        .replace("{clock}", clock_port(design)?)
        .replace("{input_bits}", &input_bits.to_string())
        .replace("{output_bits}", &output_bits.to_string())
        .replace("{connections}", &connections))
}
