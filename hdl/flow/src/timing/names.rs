//! Gives the netlist's cells the names that the source has for them.
//!
//! Yosys names a flip-flop after any one of the wires on its output, which may belong to another block.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use nearbank_netlist::{Design, Direction};
use serde::Deserialize;
use serde_json::Value;

use super::nextpnr::FLIP_FLOP;
use super::yosys::{HARNESS, SOURCE_NETS, read_json};

#[derive(Deserialize)]
struct Net {
    bits: Vec<Value>,
    attributes: Attributes,
}

#[derive(Deserialize)]
struct Attributes {
    /// `file:line`.
    #[serde(default)]
    src: String,
    is_register: Option<Value>,
}

type Nets = BTreeMap<String, Net>;

fn nets(module: &Value) -> Result<Nets> {
    Nets::deserialize(&module["netnames"]).context("cannot read the nets of Yosys's netlist")
}

/// The source's name for each flip-flop.
#[derive(Default)]
pub(super) struct Names(HashMap<String, String>);

impl Names {
    /// `mapped` is the top module of the mapped netlist.
    pub fn new(design: &Design, folder: &Path, mapped: &Value) -> Result<Self> {
        let source = nets(&read_json::<Value>(folder, SOURCE_NETS)?["modules"][HARNESS])?;
        let registers = register_names(design, &source);
        let mut by_bit = HashMap::new();
        for (name, net) in nets(mapped)? {
            let aliases = source.get(&name).into_iter().flat_map(|alias| net.bits.iter().zip(&alias.bits));
            for (bit, register) in aliases.filter_map(|(bit, alias)| bit.as_u64().zip(registers.get(&alias.as_u64()?)))
            {
                by_bit.entry(bit).or_insert(register);
            }
        }
        let cells = mapped["cells"].as_object().into_iter().flatten().filter(|(_, cell)| cell["type"] == FLIP_FLOP);
        let named = |(name, cell): (&String, &Value)| {
            Some((name.clone(), (*by_bit.get(&cell["connections"]["Q"][0].as_u64()?)?).clone()))
        };
        Ok(Self(cells.filter_map(named).collect()))
    }

    /// A register's bit or field, a port or a memory, by its path from the top block.
    pub fn of(&self, cell: &str) -> String {
        let name = cell.strip_prefix("block.").unwrap_or(cell);
        let stem = ["_cells.", "_TRELLIS_"].iter().find_map(|suffix| Some(name.split_once(suffix)?.0)).unwrap_or(name);
        unescaped_path(self.0.get(cell).map_or(stem, String::as_str))
    }
}

pub(super) fn unescaped_path(path: &str) -> String {
    path.split('.').map(unescaped).collect::<Vec<_>>().join(".")
}

/// Undoes what the Verilog adds to a name that is reserved (`long_`) or taken (`valid_v2`).
fn unescaped(segment: &str) -> String {
    let (name, index) = segment.split_at(segment.find('[').unwrap_or(segment.len()));
    let numbered = name.rsplit_once("_v").filter(|(_, number)| number.parse::<u32>().is_ok());
    format!("{}{index}", numbered.map_or(name, |parts| parts.0).trim_end_matches('_'))
}

/// The name of each register's bit. The harness's registers take the names of their ports.
fn register_names(design: &Design, source: &Nets) -> HashMap<u64, String> {
    let modules: HashMap<_, _> = design.verilog().into_iter().map(|file| (file.module + ".v", file.text)).collect();
    let mut names = HashMap::new();
    let mut add = |path: &str, file: &str, bits: &[Value]| {
        let fields = fields(modules.get(file).map_or("", String::as_str), path.rsplit('.').next().unwrap_or(path));
        let named = |(index, bit): (usize, &Value)| Some((bit.as_u64()?, bit_name(path, bits.len(), &fields, index)));
        names.extend(bits.iter().enumerate().filter_map(named));
    };
    for (path, net) in source.iter().filter(|(_, net)| net.attributes.is_register.is_some()) {
        if let (Some(path), Some(file)) = (path.strip_prefix("block."), net.attributes.src.split(':').next()) {
            add(path, file, &net.bits);
        }
    }
    for (direction, register) in [(Direction::Input, "inputs"), (Direction::Output, "folded")] {
        let mut rest = source.get(register).map_or(&[][..], |net| &net.bits);
        for port in design.ports().into_iter().filter(|port| port.direction == direction) {
            let bits = rest.split_off(..port.width).unwrap_or_default();
            add(&port.name, &format!("{}.v", design.name()), bits);
        }
    }
    names
}

/// A struct's fields and their lowest bits, from the Verilog's comments: `// plan: bank[8:5] single[9]`.
fn fields<'a>(verilog: &'a str, signal: &str) -> Vec<(&'a str, usize)> {
    let lead = format!("// {signal}: ");
    let field = |text: &'a str| {
        let (name, range) = text.strip_suffix(']')?.split_once('[')?;
        Some((name, range.rsplit(':').next()?.parse().ok()?))
    };
    let lines = verilog.lines().filter_map(|line| line.trim().strip_prefix(&lead));
    lines.flat_map(str::split_whitespace).filter_map(field).collect()
}

fn bit_name(signal: &str, width: usize, fields: &[(&str, usize)], bit: usize) -> String {
    let (name, start) = match fields.iter().rfind(|field| field.1 <= bit) {
        Some((field, start)) => (format!("{signal}.{field}"), *start),
        None => (signal.to_owned(), 0),
    };
    let end = fields.iter().find(|field| field.1 > bit).map_or(width, |field| field.1);
    if end - start == 1 { name } else { format!("{name}[{}]", bit - start) }
}

#[cfg(test)]
mod tests {
    use nearbank_kit::float::Term;
    use nearbank_kit::stream::Delay;

    use super::*;

    #[test]
    fn a_bit_is_named_by_its_field_in_the_exported_verilog() {
        let modules = nearbank_netlist::lower(&Delay::<Term, 1>::default()).unwrap().verilog();
        let fields = fields(&modules[0].text, "d");
        let name = |bit| bit_name("line.d", 28, &fields, bit);
        assert_eq!([15, 16].map(name), ["line.d.magnitude[15]", "line.d.exponent[0]"]);
        assert_eq!([25, 27].map(name), ["line.d.negative", "line.d.special[1]"]);
        assert_eq!([bit_name("level", 5, &[], 3), bit_name("more", 1, &[], 0)], ["level[3]", "more"]);
    }

    #[test]
    fn the_verilogs_own_suffixes_are_dropped() {
        assert_eq!(["long_", "level_v2[3]", "head_valid"].map(unescaped), ["long", "level[3]", "head_valid"]);
    }

    #[test]
    fn a_memory_is_named_without_its_slice() {
        assert_eq!(Names::default().of("block.plans.memory.ram_cells.0.7$DPRAM_COMB1"), "plans.memory.ram");
    }
}
