//! Runs nextpnr and reads its reports.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::CriticalPath;
use super::delays::{self, Longest};
use super::names::Names;
use super::pinned::{INSTALL, NEXTPNR};
use super::yosys::{NETLIST, read_json};
use crate::tool::read;

pub(super) const LUT: &str = "TRELLIS_COMB";
pub(super) const FLIP_FLOP: &str = "TRELLIS_FF";
pub(super) const LUT_RAM: &str = "TRELLIS_RAMW";
pub(super) const BLOCK_RAM: &str = "DP16KD";
/// Cells with inner paths that nextpnr leaves out of the clock's figure.
const UNTIMED: [&str; 2] = ["ALU54B", "MULT18X18D"];

/// An FPGA.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Part {
    pub name: &'static str,
    flag: &'static str,
}

/// The part that the timing is quoted on.
pub(super) const FAST_PART: Part = Part { name: "LFE5UM5G-85F-8", flag: "--um5g-85k" };
/// The same die at a lower voltage. Its block RAM delays are believable, and the fast part's are not.
pub(super) const PLAIN_PART: Part = Part { name: "LFE5U-85F-8", flag: "--85k" };
/// How many flip-flops either part has.
pub(super) const FLIP_FLOPS: u64 = 83_640;
/// With more, the wires are congested, and nextpnr takes most of an hour even without [`TIMING_DRIVEN`].
const CROWDED_FLIP_FLOPS: u64 = FLIP_FLOPS / 5;
/// The placer draws critical nets closer than it does by default, and the router tries them again.
const TIMING_DRIVEN: [&str; 3] = ["--placer-heap-timingweight", "40", "--tmg-ripup"];

#[derive(Deserialize)]
pub(super) struct Report {
    utilization: BTreeMap<String, Usage>,
    #[serde(default)]
    fmax: BTreeMap<String, Clock>,
    #[serde(default)]
    critical_paths: Vec<TimedPath>,
}

#[derive(Deserialize)]
struct Usage {
    used: u64,
    available: u64,
}

#[derive(Deserialize)]
struct Clock {
    achieved: f64,
}

/// `from` and `to` are clock edges, or `<async>` at a pin.
#[derive(Deserialize)]
struct TimedPath {
    from: String,
    to: String,
    path: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    #[serde(rename = "type")]
    kind: String,
    /// In nanoseconds.
    delay: f64,
    to: Pin,
}

#[derive(Deserialize)]
struct Pin {
    cell: String,
}

impl Part {
    /// Fills the part's cells without placing them.
    pub fn pack(self, folder: &Path) -> Result<Report> {
        self.run(folder, "packed.json", &["--pack-only"])
    }

    /// `packed` is what [`Part::pack`] found.
    pub fn route(self, folder: &Path, packed: &Report, mhz: f64, seed: u64) -> Result<Report> {
        let (report, delays) = (self.file(seed, "json"), self.file(seed, "sdf"));
        let (mhz, seed) = (mhz.to_string(), seed.to_string());
        let mut options = vec!["--freq", &mhz, "--seed", &seed, "--timing-allow-fail"];
        if packed.used(FLIP_FLOP) <= CROWDED_FLIP_FLOPS {
            options.extend(TIMING_DRIVEN);
        }
        if self == PLAIN_PART {
            options.extend(["--sdf", &delays]);
        }
        self.run(folder, &report, &options)
    }

    /// After [`Part::route`] has found the clock `mhz` on the plain part: the clock that the paths to and from block RAM allow.
    pub fn block_ram_mhz(self, folder: &Path, seed: u64, mhz: f64) -> Result<f64> {
        let periods = delays::periods(&String::from_utf8_lossy(&read(folder, &self.file(seed, "sdf"))?));
        let Longest { any, with_ram } = periods.unwrap_or_default();
        let [any, with_ram] = [any, with_ram].map(|period_ps| period_ps.map_or(f64::NAN, |ps| 1e6 / f64::from(ps)));
        ensure!(
            (any / mhz - 1.0).abs() < 1e-3 && with_ram.is_finite(),
            "nextpnr reports {mhz:.1} MHz, but its delays add up to {any:.1}; \
             install the pinned version with `{INSTALL}`"
        );
        Ok(with_ram)
    }

    fn file(self, seed: u64, extension: &str) -> String {
        format!("{}-{seed}.{extension}", self.name)
    }

    fn run(self, folder: &Path, report: &str, options: &[&str]) -> Result<Report> {
        let common = [self.flag, "--speed", "8", "--package", "CABGA381", "--json", NETLIST, "--report", report];
        NEXTPNR.tool.run(folder, &[&common, options].concat())?;
        read_json(folder, report)
    }
}

impl Report {
    pub fn used(&self, cell: &str) -> u64 {
        self.utilization.get(cell).map_or(0, |usage| usage.used)
    }

    /// Refuses a design that does not fit, or whose clock figure would leave paths out.
    pub fn check_cells(&self, block: &str) -> Result<()> {
        if let Some((cell, usage)) = self.utilization.iter().find(|(_, usage)| usage.used > usage.available) {
            return Err(super::too_large(block, &format!("{} {cell} cells", usage.used), usage.available));
        }
        if let Some(cell) = UNTIMED.into_iter().find(|cell| self.used(cell) > 0) {
            bail!("`{block}` uses {cell} cells, which nextpnr does not time; build that arithmetic from logic");
        }
        Ok(())
    }

    /// The routed clock in MHz, and the path between two registers that sets it.
    pub fn limit(&self, names: &Names) -> Result<(f64, CriticalPath)> {
        let find = || {
            let mhz = self.fmax.values().map(|clock| clock.achieved).reduce(f64::min)?;
            let steps = &self.critical_paths.iter().find(|path| path.from == path.to && path.to != "<async>")?.path;
            let [from, to] = [steps.first()?, steps.last()?].map(|step| names.of(&step.to.cell));
            let [routing_ps, logic_ps] = [true, false].map(|routing| {
                let steps = steps.iter().filter(|step| (step.kind == "routing") == routing);
                (1000.0 * steps.map(|step| step.delay).sum::<f64>()).round() as u32
            });
            Some((mhz, CriticalPath { from, to, logic_ps, routing_ps }))
        };
        find().context("nextpnr timed no path between registers; check that the block's outputs depend on its inputs")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(cell: &str, used: u64) -> Option<String> {
        let report = json!({ "utilization": { cell: { "used": used, "available": 100 } } });
        serde_json::from_value::<Report>(report).unwrap().check_cells("pu").err().map(|error| error.to_string())
    }

    #[test]
    fn untimed_cells_are_refused() {
        assert_eq!(refusal("MULT18X18D", 0), None);
        assert!(refusal("MULT18X18D", 1).unwrap().contains("MULT18X18D cells, which nextpnr does not time"));
        assert!(refusal("ALU54B", 1).unwrap().contains("ALU54B cells, which nextpnr does not time"));
    }

    #[test]
    fn an_overfull_part_is_refused() {
        assert_eq!(refusal(LUT, 100), None);
        assert!(refusal(LUT, 101).unwrap().starts_with("`pu` needs 101 TRELLIS_COMB cells"));
    }

    #[test]
    fn the_critical_path_is_the_one_between_registers() {
        let kind = |cell: &str| if cell == "lut" { "routing" } else { "logic" };
        let step = |cell: &str| json!({ "type": kind(cell), "delay": 0.5, "to": { "cell": cell } });
        let path = |from, cells: [&str; 3]| json!({ "from": from, "to": "posedge clock", "path": cells.map(step) });
        let report = json!({
            "utilization": {},
            "fmax": { "clock": { "achieved": 243.5 } },
            "critical_paths": [
                path("<async>", ["serial_in", "lut", "inputs"]),
                path("posedge clock", ["block.rows.open_TRELLIS_FF_Q_3", "lut", "block.plan_TRELLIS_FF_Q"]),
            ],
        });
        let (mhz, path) = serde_json::from_value::<Report>(report).unwrap().limit(&Names::default()).unwrap();
        assert_eq!((mhz, path.from.as_str(), path.to.as_str()), (243.5, "rows.open", "plan"));
        assert_eq!((path.logic_ps, path.routing_ps), (1000, 500));
    }
}
