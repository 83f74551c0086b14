//! Runs OpenSTA, and reads what `sta.tcl` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail};
use nearbank_netlist::Terminal;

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
    /// It is only the rest of a path that starts in another module.
    is_from_input: bool,
}

/// The slowest paths of some modules: each one's between its own registers and memories, and that through each port.
pub(super) struct Timings(BTreeMap<(String, Option<String>), TimedPath>);

impl Timings {
    fn through(&self, Terminal { module, port }: Terminal<'_>) -> Option<&TimedPath> {
        self.0.get(&(module.into(), Some(port.into())))
    }

    /// The slowest path that ends in a module, given what drives its inputs.
    pub fn slowest(&self, module: &str, wires: &BTreeSet<(Option<Terminal<'_>>, Terminal<'_>)>) -> Option<TimedPath> {
        let joined = wires.iter().filter(|(_, input)| input.module == module).filter_map(|&(output, input)| {
            let rest = self.through(input)?.clone();
            let Some((output, start)) = output.and_then(|output| Some((output, self.through(output)?))) else {
                return Some(rest);
            };
            Some(TimedPath { ps: start.ps + rest.ps, from: format!("{}.{}", output.module, start.from), ..rest })
        });
        let own =
            self.0.iter().filter(|((of, _), path)| of == module && !path.is_from_input).map(|(_, path)| path.clone());
        own.chain(joined).max_by(|one, other| one.ps.total_cmp(&other.ps))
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

pub(super) fn time(folder: &Path, modules: &[&str], libraries: &[String], driver: &str) -> Result<Timings> {
    let calls = Vec::from_iter(modules.iter().map(|module| format!("time_module {module} {driver}")));
    Ok(Timings(run(folder, libraries, &calls.join("\n"))?.iter().filter_map(|line| timed_path(line)).collect()))
}

/// A line of `time_module`, after its module and port.
fn timed_path(line: &str) -> Option<((String, Option<String>), TimedPath)> {
    let [module, way, port, ps, from, to] = Vec::from_iter(line.split('\t'))[..] else { return None };
    let path =
        TimedPath { ps: ps.parse().ok()?, from: source_name(from), to: source_name(to), is_from_input: way == "input" };
    Some(((module.into(), (!port.is_empty()).then(|| port.into())), path))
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
    fn a_path_from_an_input_starts_in_the_part_that_drives_it() {
        let lines = [
            "sink\twithin\t\t500\tstate\tstate",
            "sink\tinput\tdata\t300\tdata[2]\theld",
            "sink\tinput\tsize\t900\tsize\theld",
            "source\toutput\tquick\t100\tflag\tquick",
            "source\toutput\tslow\t250\tcount\tslow[0]",
        ];
        let timings = Timings(lines.into_iter().filter_map(timed_path).collect());
        let slowest = |driver: Option<&str>, port: &str| {
            let wire = (driver.map(|port| Terminal { module: "source", port }), Terminal { module: "sink", port });
            timings.slowest("sink", &BTreeSet::from([wire])).map(|path| (path.ps, path.from)).unwrap()
        };
        assert_eq!(slowest(Some("quick"), "data"), (500.0, "state".into()));
        assert_eq!(slowest(Some("slow"), "data"), (550.0, "source.count".into()));
        assert_eq!(slowest(None, "size"), (900.0, "size".into()));
        assert_eq!(timings.slowest("source", &BTreeSet::new()).unwrap().ps, 250.0);
    }
}
