//! Lowers one block: declares its signals, runs its `update`, and collects the drivers.

use std::collections::HashMap;

use rust_hdl_core::prelude::*;

use super::Library;
use super::primitive::{Primitive, recognise};
use super::scope::{AtomInfo, Scope};
use crate::Error;
use crate::design::graph::{Graph, NodeId, Op};
use crate::design::notes::{Label, Notes, Occasion};
use crate::design::{Driver, Field, Instance, MemoryPorts, Module, Names, Net, Shape};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Inputs, constants and the outputs of children.
    Read,
    /// Locals and outputs, which read back what was last assigned.
    ReadWrite,
    /// The inputs of children.
    Write,
}

pub(super) struct Declared {
    pub name: String,
    pub access: Access,
    pub shape: Shape,
}

/// The state of a symbolic run of `update`.
#[derive(Default)]
pub(super) struct Body {
    pub block: String,
    pub graph: Graph,
    pub signals: Vec<Declared>,
    pub by_name: HashMap<String, usize>,
    /// What each signal holds at this point of `update`.
    pub values: Vec<NodeId>,
    /// The code and width of each `Enum$Variant`; `None` where two enums share the name.
    pub variants: HashMap<String, Option<(usize, usize)>>,
    pub loops: Vec<(String, usize)>,
    labels: Vec<Label>,
    nets: Vec<Net>,
    net_fields: Vec<String>,
    instance_fields: Vec<String>,
    dsp_switches: Vec<usize>,
    names: Names,
    clock: Option<NodeId>,
}

enum Child {
    Primitive(Primitive),
    Module(usize),
}

pub(super) fn lower_module(scope: &Scope, library: &mut Library) -> Result<Module, Error> {
    let Verilog::Combinatorial(statements) = &scope.body else {
        return Err(Error::in_block(&scope.rust_type, "the top block needs an `#[hdl_gen]` update"));
    };
    let mut body = Body { block: scope.rust_type.clone(), ..Body::default() };
    let own_ports = body.declare_own(scope)?;

    let mut children = vec![];
    for child in &scope.children {
        let kind = match recognise(child).map_err(|problem| body.error(&child.names[0], problem))? {
            Some(primitive) => Child::Primitive(primitive),
            None => Child::Module(library.add(child)?),
        };
        let first_nets: Result<Vec<_>, _> =
            child.names.iter().map(|name| body.declare_child(name, child, &kind)).collect();
        children.push((child, kind, first_nets?));
    }

    body.run_block(statements)?;

    for (net, atom) in own_ports.iter().enumerate().filter(|(_, atom)| atom.kind == AtomKind::OutputParameter) {
        body.nets[net].driver = Driver::Output(body.final_value(&atom.name));
    }
    let mut instances = vec![];
    for (child, kind, first_nets) in &children {
        for (name, &first_net) in child.names.iter().zip(first_nets) {
            body.connect_child(name, child, kind, first_net, library, &mut instances)?;
        }
    }
    for atom in scope.atoms.iter().filter(|atom| atom.kind == AtomKind::LocalSignal) {
        body.note(body.final_value(&atom.name), body.by_name[&atom.name], 0, Occasion::LastValue);
    }
    body.finish(scope, instances)
}

fn ports(scope: &Scope) -> impl Iterator<Item = &AtomInfo> {
    scope.atoms.iter().filter(|atom| atom.kind.is_parameter())
}

/// The field of the block's struct that a path starts from.
fn field_of(path: &str) -> String {
    path.split('$').next().unwrap_or(path).into()
}

impl Body {
    pub fn note(&mut self, node: NodeId, signal: usize, offset: usize, occasion: Occasion) {
        self.labels.push(Label { node, signal, offset, occasion });
    }

    pub fn error(&self, signal: &str, problem: impl Into<String>) -> Error {
        Error::at_signal(&self.block, signal, problem)
    }

    fn final_value(&self, name: &str) -> NodeId {
        self.values[self.by_name[name]]
    }

    fn declare(&mut self, name: String, shape: Shape, access: Access, value: Option<NodeId>) {
        let index = self.signals.len();
        let value = value.unwrap_or_else(|| self.graph.add(Op::Unassigned(index), shape.width));
        self.values.push(value);
        self.by_name.insert(name.clone(), index);
        self.signals.push(Declared { name, access, shape });
    }

    /// A net whose driver is filled in once `update` has run.
    fn add_net(&mut self, name: &str, shape: &Shape) -> NodeId {
        self.nets.push(Net { name: self.names.claim(name), shape: shape.clone(), driver: Driver::Input });
        self.net_fields.push(field_of(name));
        self.graph.add(Op::Leaf(self.nets.len() - 1), shape.width)
    }

    fn declare_own<'a>(&mut self, scope: &'a Scope) -> Result<Vec<&'a AtomInfo>, Error> {
        for atom in &scope.atoms {
            let shape = self.shape(&atom.name, atom)?;
            let (access, value) = match (atom.kind, atom.is_clock()) {
                (AtomKind::InputParameter, true) if self.clock.is_none() => {
                    self.clock = Some(self.add_net(&atom.name, &shape));
                    self.nets.last_mut().expect("just added").driver = Driver::Clock;
                    (Access::Read, self.clock)
                }
                (_, true) => {
                    return Err(self.error(&atom.name, "a block has one clock input, and passes it only downwards"));
                }
                (AtomKind::InputParameter, _) => (Access::Read, Some(self.add_net(&atom.name, &shape))),
                (AtomKind::OutputParameter, _) => {
                    self.add_net(&atom.name, &shape);
                    (Access::ReadWrite, None)
                }
                (AtomKind::LocalSignal, _) => (Access::ReadWrite, None),
                (AtomKind::Constant, _) => {
                    (Access::Read, atom.value.clone().map(|value| self.graph.constant(value, shape.width)))
                }
                _ => {
                    return Err(
                        self.error(&atom.name, "tristate signals are not supported; use an input and an output")
                    );
                }
            };
            self.declare(atom.name.clone(), shape, access, value);
        }
        scope.atoms.iter().filter(|atom| atom.is_dsp_switch).for_each(|atom| self.add_dsp_switch(&atom.name));
        Ok(ports(scope).collect())
    }

    /// Puts a constant behind a net, so that the logic for both of its values is kept.
    fn add_dsp_switch(&mut self, name: &str) {
        let (signal, net) = (self.by_name[name], self.nets.len());
        let switch = self.add_net(&name.to_uppercase(), &self.signals[signal].shape.clone());
        self.nets[net].driver = Driver::Wire(std::mem::replace(&mut self.values[signal], switch));
        self.dsp_switches.push(net);
    }

    /// Declares a child's ports and returns the first of the nets that its outputs drive.
    fn declare_child(&mut self, name: &str, child: &Scope, kind: &Child) -> Result<usize, Error> {
        let first_net = self.nets.len();
        for atom in ports(child) {
            let path = format!("{name}${}", atom.name);
            let shape = self.shape(&path, atom)?;
            if atom.kind == AtomKind::InputParameter {
                self.declare(path, shape, Access::Write, None);
            } else {
                let net = self.add_net(if matches!(kind, Child::Primitive(_)) { name } else { &path }, &shape);
                self.declare(path, shape, Access::Read, Some(net));
            }
        }
        Ok(first_net)
    }

    fn connect_child(
        &mut self,
        name: &str,
        child: &Scope,
        kind: &Child,
        first_net: usize,
        library: &Library,
        instances: &mut Vec<Instance>,
    ) -> Result<(), Error> {
        let input = |body: &Self, port: &str| body.final_value(&format!("{name}${port}"));
        if let Some(port) = ports(child).find(|port| port.is_clock() && Some(input(self, &port.name)) != self.clock) {
            return Err(
                self.error(&format!("{name}${}", port.name), "must be assigned the block's own clock, on every path")
            );
        }
        match kind {
            Child::Primitive(Primitive::Register) => self.nets[first_net].driver = Driver::Register(input(self, "d")),
            Child::Primitive(Primitive::Ram) => {
                // A memory is as deep as its addresses can reach, so constant masks on them size it at run time.
                let addresses = ["read_address", "write_address"].map(|port| input(self, port));
                let bits = addresses.iter().map(|&address| self.graph.significant_bits(address)).fold(1, usize::max);
                let [read_address, write_address] = addresses.map(|address| self.graph.slice(address, 0, bits));
                self.nets[first_net].driver = Driver::Memory(MemoryPorts {
                    read_address,
                    write_address,
                    write_enable: input(self, "write_enable"),
                    write_data: input(self, "write_data"),
                });
            }
            Child::Primitive(Primitive::Rom(entries)) => {
                let data = self.graph.table(input(self, "address"), entries.clone(), self.nets[first_net].shape.width);
                self.nets[first_net].driver = Driver::Wire(data);
            }
            &Child::Module(module) => {
                let (mut inputs, mut net) = (vec![], first_net);
                for (port, atom) in ports(child).enumerate().filter(|(_, atom)| !atom.is_clock()) {
                    if atom.kind == AtomKind::InputParameter {
                        inputs.push((port, input(self, &atom.name)));
                    } else {
                        self.nets[net].driver = Driver::Instance { instance: instances.len(), port };
                        net += 1;
                    }
                }
                // A linter objects to a net that hides its own instance.
                let is_hidden = |name: &String| library.modules[module].nets.iter().any(|net| net.name == *name);
                let mut unique = std::iter::repeat_with(|| self.names.claim(name)).skip_while(is_hidden);
                instances.push(Instance { name: unique.next().expect("names never run out"), module, inputs });
                self.instance_fields.push(field_of(name));
            }
        }
        Ok(())
    }

    fn finish(self, scope: &Scope, instances: Vec<Instance>) -> Result<Module, Error> {
        let Self { block, graph, nets, labels, signals, clock, net_fields, instance_fields, dsp_switches, .. } = self;
        let signals = signals.into_iter().map(|signal| (signal.name, signal.shape)).collect();
        let notes = Notes { data_sheet: scope.data_sheet.clone(), signals, labels, net_fields, instance_fields };
        let (family, style) = (scope.family.clone(), scope.style);
        let module = Module {
            name: String::new(),
            rust_type: block,
            family,
            style,
            nets,
            instances,
            graph,
            dsp_switches,
            notes,
        };
        for id in module.graph.live(module.roots()) {
            if let Op::Unassigned(signal) = module.graph[id].op {
                let problem = "is read before it is assigned, or some path leaves it unassigned, which makes a latch; \
                               assign a default first";
                return Err(Error::at_signal(&module.rust_type, &module.notes.signals[signal].0, problem));
            }
            if Some(id) == clock {
                return Err(Error::in_block(&module.rust_type, "uses its clock as data"));
            }
        }
        Ok(module)
    }

    fn shape(&mut self, path: &str, atom: &AtomInfo) -> Result<Shape, Error> {
        let mut fields = vec![];
        self.collect_fields(&atom.descriptor, "", &mut fields).map_err(|problem| self.error(path, problem))?;
        let variants = fields.pop_if(|field| field.name.is_empty()).map_or(vec![], |whole| whole.variants);
        Ok(Shape { width: atom.width, fields, variants })
    }

    fn collect_fields(
        &mut self,
        descriptor: &TypeDescriptor,
        name: &str,
        fields: &mut Vec<Field>,
    ) -> Result<(), &'static str> {
        let width = match &descriptor.kind {
            TypeKind::Signed(_) => {
                return Err("rust-hdl loses the widths of `Signed` values; use `Bits` with explicit sign handling");
            }
            TypeKind::Bits(width) => *width,
            TypeKind::Enum(variants) => {
                let width = clog2(variants.len());
                for (code, variant) in variants.iter().enumerate() {
                    let known = self.variants.entry(variant.replace("::", "$")).or_insert(Some((code, width)));
                    known.take_if(|known| *known != (code, width));
                }
                width
            }
            TypeKind::Composite(members) => {
                let separator = if name.is_empty() { "" } else { "." };
                return members.iter().try_for_each(|member| {
                    self.collect_fields(&member.kind, &format!("{name}{separator}{}", member.fieldname), fields)
                });
            }
        };
        if width == 0 {
            return Err("has no bits; give it a width of at least one");
        }
        let offset = fields.last().map_or(0, |last| last.offset + last.width);
        let variants = if let TypeKind::Enum(variants) = &descriptor.kind { variants.clone() } else { vec![] };
        fields.push(Field { name: name.to_owned(), offset, width, exported_width: width, variants });
        Ok(())
    }
}
