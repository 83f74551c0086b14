//! Runs OpenSTA, and reads what `sta.tcl` prints.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::timing::names::unescaped_path;
use crate::tool::{Tool, write};

const STA: Tool<'_> = Tool { program: "sta", install: "apt-get install opensta" };
/// Starts each line of a result.
const MARK: &str = "nearbank\t";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct TimedPath {
    /// With the setup time at its end.
    pub ps: f64,
    pub from: String,
    pub to: String,
}

/// A module's slowest path of each kind, if it has one.
#[derive(Default)]
pub(super) struct Timing {
    /// Between its registers and memories.
    inner: Option<TimedPath>,
    input: Option<TimedPath>,
    pub output: Option<TimedPath>,
}

impl Timing {
    /// If its inputs arrive so late.
    pub fn slowest(self, arrival_ps: f64) -> Option<TimedPath> {
        let input = self.input.map(|path| TimedPath { ps: arrival_ps + path.ps, ..path });
        [self.inner, input, self.output].into_iter().flatten().max_by(|one, other| one.ps.total_cmp(&other.ps))
    }
}

pub(super) fn identify(folder: &Path) -> Result<String> {
    Ok(format!("OpenSTA {}", STA.run(folder, &["-version"])?.trim()))
}

/// The results of some calls to the procedures of `sta.tcl`.
fn run(folder: &Path, libraries: &[String], calls: &str) -> Result<Vec<String>> {
    let script = include_str!("sta.tcl").replace("{libraries}", &libraries.join(" ")).replace("{calls}", calls);
    write(folder, "sta.tcl", script)?;
    let printed = STA.run(folder, &["-no_splash", "-no_init", "sta.tcl"])?;
    let results = Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix(MARK)).map(str::to_owned));
    match results.iter().find_map(|line| line.strip_prefix("error\t")) {
        Some(error) => bail!("OpenSTA failed: {error}"),
        None => Ok(results),
    }
}

/// The first buffer by name, which is as a rule the weakest. It stands for whatever drives an input.
pub(super) fn driving_buffer(folder: &Path, libraries: &[String]) -> Result<String> {
    let buffers = run(folder, libraries, "buffers").context("cannot use the libraries, numbered from 0 as given")?;
    let is_plain = |name: &&String| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    buffers
        .iter()
        .find(is_plain)
        .cloned()
        .context("the libraries have no buffer; give every Liberty file of the corner, with --liberty for each")
}

pub(super) fn time(folder: &Path, modules: &[&str], libraries: &[String], driver: &str) -> Result<Vec<Timing>> {
    let calls = Vec::from_iter(modules.iter().map(|module| format!("time_module {module} {driver}")));
    let lines = run(folder, libraries, &calls.join("\n"))?;
    let path = |module: &str, kind: &str| {
        let line = lines.iter().find_map(|line| line.strip_prefix(&format!("{module}\t{kind}\t")))?;
        let [ps, from, to] = Vec::from_iter(line.split('\t'))[..] else { return None };
        Some(TimedPath { ps: ps.parse().ok()?, from: source_name(from), to: source_name(to) })
    };
    let timing = |module: &&str| {
        let [inner, input, output] = ["inner", "input", "output"].map(|kind| path(module, kind));
        Timing { inner, input, output }
    };
    Ok(modules.iter().map(timing).collect())
}

/// A pin's register, memory or port.
fn source_name(pin: &str) -> String {
    let stem = ["$_", "_cells."].iter().find_map(|suffix| Some(pin.split_once(suffix)?.0)).unwrap_or(pin);
    unescaped_path(&stem.replace('\\', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pins_are_named_as_in_the_source() {
        let pins = ["rows.level_v2\\[3\\]$_SDFF_PP0_/D", "plans.memory.ram_cells.RD_ADDR[2]", "reset"];
        assert_eq!(pins.map(source_name), ["rows.level[3]", "plans.memory.ram", "reset"]);
    }

    #[test]
    fn a_path_from_an_input_starts_when_that_arrives() {
        let path = |ps| Some(TimedPath { ps, from: String::new(), to: String::new() });
        let slowest = |arrival| Timing { inner: path(500.0), input: path(300.0), output: None }.slowest(arrival);
        assert_eq!([100.0, 250.0].map(slowest), [path(500.0), path(550.0)]);
    }
}
