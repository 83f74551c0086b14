//! The netlist: a module for each block type, made of nets, logic and instances.
//!
//! A module's logic is a [`graph`]. To be simulated, its hierarchy is dissolved by [`flatten`], and its state is given
//! slots by [`layout`].

pub(crate) mod flatten;
pub(crate) mod graph;
pub(crate) mod layout;
mod names;
mod narrow;
pub(crate) mod notes;
mod parts;
mod replace;

use std::ops::Range;

use graph::{Graph, NodeId, WORD_BITS};
pub(crate) use names::Names;
pub use parts::Terminal;

use crate::{Error, Style};

/// Of a module's name. With an extension it must be a file's, and Verilator shortens names of 128 characters.
const MAX_NAME_LENGTH: usize = 100;

/// A lowered circuit.
#[derive(Clone, Debug)]
pub struct Design {
    /// Children come before their parents; the top is last.
    pub(crate) modules: Vec<Module>,
}

/// Which way a port's value flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Into the circuit.
    Input,
    /// Out of the circuit.
    Output,
}

/// A port of the top block, other than its clock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PortInfo {
    /// The Verilog name. Element 3 of the array `data` is `data_3`.
    pub name: String,
    /// Width in bits.
    pub width: usize,
    /// Input or output.
    pub direction: Direction,
    /// The bits that its Verilog has.
    kept: Vec<Range<usize>>,
}

impl PortInfo {
    /// How many 32-bit words hold the port's value.
    pub fn words(&self) -> usize {
        self.width.div_ceil(WORD_BITS)
    }
}

impl Design {
    /// The name of the top module.
    pub fn name(&self) -> &str {
        &self.top().name
    }

    /// The same design with another name for its top module, which must be legal Verilog and no other module's.
    pub fn named(mut self, name: &str) -> Self {
        let top = self.top_index();
        self.modules[top].name = name.into();
        self
    }

    /// The same design with its top asking for [`Style::Whole`], for a build script to compile. A [`crate::Simulator`]
    /// of the design as it was then runs that one kernel.
    pub fn whole(mut self) -> Self {
        let top = self.top_index();
        self.modules[top].style = Some(Style::Whole);
        self
    }

    /// The same design with `prefix` before every module's name, and with `top`, if given, as the whole name of the
    /// top module. A name that Verilog would not take, or that two modules would share, is an error.
    pub fn renamed(mut self, prefix: &str, top: Option<&str>) -> Result<Self, Error> {
        self.modules.iter_mut().for_each(|module| module.name.insert_str(0, prefix));
        if let Some(top) = top {
            self = self.named(top);
        }
        // The top comes first, so that a bad prefix is shown on the name that the user knows.
        for (index, Module { name, .. }) in self.modules.iter().enumerate().rev() {
            let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            let problem = if !is_identifier {
                "must be letters, digits and `_`, and not start with a digit".into()
            } else if name.len() > MAX_NAME_LENGTH {
                format!("must have at most {MAX_NAME_LENGTH} characters")
            } else if Names::default().claim(name) != *name {
                "is a keyword of Verilog or C++".into()
            } else if self.modules[..index].iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
                "is that of another module in the design, letter case aside".into()
            } else {
                continue;
            };
            return Err(Error::new(format!("module name {name:?}"), problem));
        }
        Ok(self)
    }

    /// The top block's ports in the order of its fields, without the clock.
    pub fn ports(&self) -> Vec<PortInfo> {
        let info = |net: &Net| {
            Some(PortInfo {
                name: net.name.clone(),
                width: net.shape.width,
                direction: net.direction()?,
                kept: net.shape.kept(),
            })
        };
        self.top().nets.iter().filter_map(info).collect()
    }

    /// The name of the top block's clock port, if it has one.
    pub fn clock(&self) -> Option<&str> {
        self.top().clock()
    }

    pub(crate) fn top(&self) -> &Module {
        self.modules.last().expect("a design has a top module")
    }

    pub(crate) fn top_index(&self) -> usize {
        self.modules.len() - 1
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Module {
    /// Unique in the design, and a legal Verilog name.
    pub name: String,
    /// The Rust type without module paths. Constants can make several modules of one type.
    pub rust_type: String,
    /// The crate that defines the type.
    pub family: String,
    /// `None` if it is only wiring.
    pub style: Option<Style>,
    /// Ports come first, in field order. `Op::Leaf` numbers index this list.
    pub nets: Vec<Net>,
    pub instances: Vec<Instance>,
    pub graph: Graph,
    /// The nets that are a [`crate::UseDsp`]. Each is a wire that holds zero.
    pub dsp_switches: Vec<usize>,
    pub notes: notes::Notes,
}

impl Module {
    pub fn clock(&self) -> Option<&str> {
        self.nets.iter().find(|net| net.driver == Driver::Clock).map(|net| net.name.as_str())
    }

    /// The same module on another graph. `moved` says where each of its nodes lies there.
    pub fn with_graph(&self, graph: Graph, moved: &[NodeId]) -> Self {
        let mut module = Self { graph, ..self.clone() };
        let inputs = module.instances.iter_mut().flat_map(|instance| &mut instance.inputs).map(|input| &mut input.1);
        let drivers = module.nets.iter_mut().flat_map(|net| net.driver.operands_mut());
        let labels = module.notes.labels.iter_mut().map(|label| &mut label.node);
        inputs.chain(drivers).chain(labels).for_each(|id| *id = moved[id.0]);
        module
    }

    /// The nodes that ports, registers, memories and instances read.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.nets.iter().flat_map(|net| net.driver.operands()).chain(self.connections())
    }

    /// The nodes that instances read.
    pub fn connections(&self) -> impl Iterator<Item = NodeId> {
        self.instances.iter().flat_map(|instance| instance.inputs.iter().map(|input| input.1))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Net {
    pub name: String,
    pub shape: Shape,
    pub driver: Driver,
}

impl Net {
    pub fn direction(&self) -> Option<Direction> {
        match self.driver {
            Driver::Input => Some(Direction::Input),
            Driver::Output(_) => Some(Direction::Output),
            _ => None,
        }
    }
}

/// A signal's width and, for a struct, where its leaf fields lie.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shape {
    pub width: usize,
    pub fields: Vec<Field>,
    /// For an enum, the name of each code.
    pub variants: Vec<String>,
}

impl Shape {
    pub fn words(&self) -> usize {
        self.width.div_ceil(WORD_BITS)
    }

    /// The offset and width of a field, which may itself be a struct.
    pub fn field(&self, path: &str) -> Option<(usize, usize)> {
        let is_within =
            |field: &&Field| field.name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let leaves = self.fields.iter().filter(is_within);
        Some((leaves.clone().next()?.offset, leaves.map(|leaf| leaf.width).sum()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    /// Dotted where structs nest.
    pub name: String,
    pub offset: usize,
    pub width: usize,
    /// Less than `width` only in a port of the top.
    pub exported_width: usize,
    /// As for a [`Shape`].
    pub variants: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Driver {
    Clock,
    Input,
    Output(NodeId),
    /// Logic that `update` reads before its inputs are known: a ROM. Also a [`crate::UseDsp`].
    Wire(NodeId),
    /// Starts at zero and takes this value at each clock edge.
    Register(NodeId),
    /// The registered read data of a memory that starts zeroed. A read misses a write in its cycle.
    Memory(MemoryPorts<NodeId>),
    /// Net `port` of a child.
    Instance {
        instance: usize,
        port: usize,
    },
}

impl Driver {
    fn operands_mut(&mut self) -> Vec<&mut NodeId> {
        match self {
            Driver::Output(node) | Driver::Wire(node) | Driver::Register(node) => vec![node],
            Driver::Memory(MemoryPorts { read_address, write_address, write_enable, write_data }) => {
                vec![read_address, write_address, write_enable, write_data]
            }
            Driver::Clock | Driver::Input | Driver::Instance { .. } => vec![],
        }
    }

    pub fn operands(&self) -> Vec<NodeId> {
        match *self {
            Driver::Output(node) | Driver::Wire(node) | Driver::Register(node) => vec![node],
            Driver::Memory(ports) => {
                vec![ports.read_address, ports.write_address, ports.write_enable, ports.write_data]
            }
            Driver::Clock | Driver::Input | Driver::Instance { .. } => vec![],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct MemoryPorts<T> {
    pub read_address: T,
    pub write_address: T,
    pub write_enable: T,
    pub write_data: T,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instance {
    pub name: String,
    pub module: usize,
    /// Each input net of the child with the value that drives it.
    pub inputs: Vec<(usize, NodeId)>,
}
