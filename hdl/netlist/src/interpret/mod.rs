//! Runs a design that has no compiled kernels, one operation at a time.

mod lanes;

use std::collections::HashMap;

pub(crate) use lanes::LaneInterpreter;
use num_traits::ToPrimitive;

use crate::design::flatten::Flattener;
use crate::design::graph::{Binary, Graph, NodeId, Op, WORD_BITS};
use crate::design::{Direction, Driver, MemoryPorts};
use crate::{Design, Error};

/// A memory, as the nodes on its ports. Cells that are not in `cells` hold zero.
struct Memory {
    /// The leaf word of its read data's lowest word.
    first_word: usize,
    ports: MemoryPorts<Vec<NodeId>>,
    cells: HashMap<u32, Vec<u32>>,
}

/// A cycle-accurate simulation of any design, with no build step. It is far slower than a [`crate::Simulator`], and
/// serves short runs, such as test vectors for a size that was not compiled. Everything starts at zero.
pub struct Interpreter {
    graph: Graph,
    /// The nodes that matter, operands first.
    live: Vec<usize>,
    /// Each port's words.
    ports: HashMap<String, (Direction, Vec<NodeId>)>,
    /// Each word of a register, with its next value.
    registers: Vec<(usize, NodeId)>,
    memories: Vec<Memory>,
    leaf_words: Vec<u32>,
    values: Vec<u32>,
    is_settled: bool,
}

impl Interpreter {
    /// A combinational loop is an error.
    pub fn new(design: &Design) -> Result<Self, Error> {
        let mut flat = Flattener::new(design, design.top_index(), &|_| false);
        let mut ports = HashMap::new();
        for (index, net) in design.top().nets.iter().enumerate() {
            if let Some(direction) = net.direction() {
                ports.insert(net.name.clone(), (direction, flat.net_words(0, index)?));
            }
        }
        // Following one leaf's logic finds more leaves.
        let (mut registers, mut memories, mut followed) = (vec![], vec![], 0);
        while let Some(&leaf) = flat.leaves.get(followed) {
            followed += 1;
            let driver = &flat.declaration(leaf).driver;
            let mut words = |node| flat.node_words(leaf.scope, node);
            match *driver {
                Driver::Register(next) => registers.extend((leaf.first_word..).zip(words(next)?)),
                Driver::Memory(ports) => memories.push(Memory {
                    first_word: leaf.first_word,
                    ports: MemoryPorts {
                        read_address: words(ports.read_address)?,
                        write_address: words(ports.write_address)?,
                        write_enable: words(ports.write_enable)?,
                        write_data: words(ports.write_data)?,
                    },
                    cells: HashMap::new(),
                }),
                _ => {}
            }
        }
        let memory_inputs = memories.iter().flat_map(|Memory { ports, .. }| {
            [&ports.read_address, &ports.write_address, &ports.write_enable, &ports.write_data]
        });
        let roots = ports.values().map(|port| &port.1).chain(memory_inputs).flatten().copied();
        let uses = flat.graph.use_counts(roots.chain(registers.iter().map(|register| register.1)));
        Ok(Self {
            live: (0..uses.len()).filter(|&id| uses[id] > 0).collect(),
            values: vec![0; uses.len()],
            leaf_words: vec![0; flat.leaf_words],
            graph: flat.graph,
            ports,
            registers,
            memories,
            is_settled: false,
        })
    }

    /// Drives an input, by its name in [`Design::ports`], with its words, least significant first. Missing words
    /// are zero, and bits above its width are dropped.
    ///
    /// # Panics
    /// If the design has no such input.
    pub fn set(&mut self, port: &str, words: &[u32]) {
        let Some((Direction::Input, nodes)) = self.ports.get(port) else { panic!("the design has no input `{port}`") };
        for (index, &id) in nodes.iter().enumerate() {
            let Op::Leaf(leaf_word) = self.graph[id].op else { unreachable!("an input's words are leaves") };
            let word = words.get(index).map_or(0, |word| word & mask(self.graph[id].width));
            self.is_settled &= std::mem::replace(&mut self.leaf_words[leaf_word], word) == word;
        }
    }

    /// A port's words, least significant first.
    ///
    /// # Panics
    /// If the design has no such port.
    pub fn get(&mut self, port: &str) -> Vec<u32> {
        self.settle();
        let (_, nodes) = self.ports.get(port).unwrap_or_else(|| panic!("the design has no port `{port}`"));
        nodes.iter().map(|id| self.values[id.0]).collect()
    }

    /// Applies one clock edge.
    pub fn tick(&mut self) {
        self.settle();
        let value = |id: &NodeId| self.values[id.0];
        self.registers.iter().for_each(|(leaf_word, next)| self.leaf_words[*leaf_word] = value(next));
        for Memory { first_word, ports, cells } in &mut self.memories {
            let read_data = &mut self.leaf_words[*first_word..][..ports.write_data.len()];
            match cells.get(&value(&ports.read_address[0])) {
                Some(cell) => read_data.copy_from_slice(cell),
                None => read_data.fill(0),
            }
            if value(&ports.write_enable[0]) != 0 {
                cells.insert(value(&ports.write_address[0]), ports.write_data.iter().map(value).collect());
            }
        }
        self.is_settled = false;
    }

    fn settle(&mut self) {
        if !std::mem::replace(&mut self.is_settled, true) {
            for &id in &self.live {
                self.values[id] = self.evaluate(NodeId(id)) & mask(self.graph[NodeId(id)].width);
            }
        }
    }

    fn evaluate(&self, id: NodeId) -> u32 {
        let value = |id: &NodeId| self.values[id.0];
        match &self.graph[id].op {
            Op::Const(constant) => constant.to_u32().expect("a flattened node fits a word"),
            Op::Leaf(leaf_word) => self.leaf_words[*leaf_word],
            Op::Slice { of, offset } => value(of) >> offset,
            Op::Concat(parts) => {
                parts.iter().rev().fold(0, |high: u32, part| high.unbounded_shl(self.width(part)) | value(part))
            }
            Op::Not(a) => !value(a),
            Op::Parity(a) => value(a).count_ones(),
            Op::Mux { select, then, otherwise } => value(if value(select) != 0 { then } else { otherwise }),
            Op::Table { index, entries } => entries[value(index) as usize],
            Op::Binary(op, a, b) => apply(*op, value(a), value(b)),
            Op::Unassigned(_) => unreachable!("the lowering refuses latches"),
        }
    }

    fn width(&self, id: &NodeId) -> u32 {
        self.graph[*id].width as u32
    }
}

fn mask(width: usize) -> u32 {
    u32::MAX >> (WORD_BITS - width)
}

fn apply(op: Binary, a: u32, b: u32) -> u32 {
    match op {
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Shl => a.unbounded_shl(b),
        Binary::Shr => a.unbounded_shr(b),
        Binary::Eq => (a == b).into(),
        Binary::Lt => (a < b).into(),
    }
}
