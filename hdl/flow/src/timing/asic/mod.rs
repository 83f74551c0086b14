//! Maps a block to a library of standard cells, to find its clock and its area on a chip.
//!
//! Each of the design's [parts](Design::parts) is mapped once by `mapping`, and timed by `sta`.

mod mapping;
mod sta;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use nearbank_netlist::Design;
use serde::Serialize;

use super::pinned::YOSYS;
use crate::tool::scratch_folder;

/// Far more than a library of a thousand cells with current-source models takes.
const MAX_LIBRARY_BYTES: u64 = 2 << 30;

/// One type of block in an [`AsicReport`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AsicPart {
    /// Its module in the exported Verilog.
    pub module: String,
    /// How many the design has.
    pub count: usize,
    /// The clock that its slowest path allows. That may start in a part that drives it.
    pub asic_mhz: f64,
    /// The cells of one, in the library's unit of area.
    pub area_um2: f64,
    /// The bits of one's memories, which are in neither of those.
    pub memory_bits: u64,
    /// Where that path starts: a register, a memory or an input. One of another part follows that part's module.
    pub from: String,
    /// Where it ends.
    pub to: String,
}

/// The outcome of [`time_on_cells`]. It leaves out wires, the clock tree and the memories.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AsicReport {
    /// The slowest part's clock.
    pub asic_mhz: f64,
    /// The cells of all.
    pub area_um2: f64,
    /// The bits of all memories.
    pub memory_bits: u64,
    /// The clock that was asked for.
    pub target_mhz: f64,
    /// Whether `asic_mhz` reaches it.
    pub met: bool,
    /// The slowest first.
    pub parts: Vec<AsicPart>,
    /// The programs, with their versions.
    pub tools: Vec<String>,
}

/// Synthesizes a design to the cells of some Liberty files, which may be gzipped, and times it with OpenSTA.
/// Progress goes to standard error.
pub fn time_on_cells(design: &Design, libraries: &[PathBuf], target_mhz: f64) -> Result<AsicReport> {
    super::check_clock(target_mhz)?;
    ensure!(!libraries.is_empty(), "there is no library to map to; give one Liberty file or more");
    let (design, scratch) = (design.exported(), scratch_folder()?);
    let (folder, parts) = (scratch.path(), design.parts());
    let copy = |(index, library): (usize, &PathBuf)| copy_library(library, folder, index);
    let libraries = libraries.iter().enumerate().map(copy).collect::<Result<Vec<_>>>()?;
    let tools = vec![YOSYS.identify(folder)?, sta::identify(folder)?];
    let driver = sta::driving_buffer(folder, &libraries)?;

    let modules = Vec::from_iter(parts.iter().map(|&(module, _)| module));
    eprintln!("mapping the {} types of block in {}", modules.len(), design.name());
    let sizes = mapping::map(&design, &modules, &libraries, &driver, folder)?;
    let timings = sta::time(folder, &modules, &libraries, &driver)?;
    let wires = design.wires()?;

    let mut reported = vec![];
    for ((module, count), size) in parts.into_iter().zip(sizes) {
        let sta::TimedPath { ps, from, to, .. } =
            timings.slowest(module, &wires).with_context(|| format!("OpenSTA found no path in `{module}`"))?;
        let (module, mapping::Size { area_um2, memory_bits }) = (module.to_owned(), size);
        reported.push(AsicPart { module, count, asic_mhz: 1e6 / ps, area_um2, memory_bits, from, to });
    }
    reported.sort_by(|one, other| one.asic_mhz.total_cmp(&other.asic_mhz));
    let asic_mhz = reported.first().context("the design is only wiring; time a block with logic in it")?.asic_mhz;
    Ok(AsicReport {
        asic_mhz,
        area_um2: reported.iter().map(|part| part.count as f64 * part.area_um2).sum(),
        memory_bits: reported.iter().map(|part| part.count as u64 * part.memory_bits).sum(),
        target_mhz,
        met: asic_mhz >= target_mhz,
        parts: reported,
        tools,
    })
}

/// Gives it a name that no tool's script needs to quote.
fn copy_library(library: &Path, folder: &Path, index: usize) -> Result<String> {
    let name = format!("cells_{index}.lib");
    let copy = || {
        let (file, is_gzip) =
            (File::open(library)?, library.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")));
        let text: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        std::io::copy(&mut text.take(MAX_LIBRARY_BYTES), &mut File::create(folder.join(&name))?)
    };
    let bytes = copy().with_context(|| format!("cannot read the library {}", library.display()))?;
    ensure!(bytes < MAX_LIBRARY_BYTES, "{} reaches the limit of {} GiB", library.display(), MAX_LIBRARY_BYTES >> 30);
    Ok(name)
}
