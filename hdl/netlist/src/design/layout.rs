//! A block as the source has it, with every register. The build script and the simulators all derive it.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::design::flatten::Flattener;
use crate::design::graph::{Graph, NodeId, Op};
use crate::design::{Direction, Driver, MemoryPorts, Module, Net};
use crate::{Design, Error};

/// A slot and its next value.
pub(crate) type Update = (usize, NodeId);

/// The nodes that updates store.
pub(crate) fn next_values(updates: &[Update]) -> impl Iterator<Item = NodeId> {
    updates.iter().map(|&(_, next)| next)
}

/// A block as operations on slots, each slot holding one word of every instance.
pub(crate) struct Layout<'a> {
    pub module: &'a Module,
    /// `Op::Leaf` numbers are slots.
    pub graph: Graph,
    pub slots: usize,
    /// The slots of each port's words, by net.
    pub ports: Vec<Vec<usize>>,
    /// Slots written at the clock edge: registers and what the memories are asked.
    pub clocked: Vec<Update>,
    pub memories: Vec<Memory>,
    /// Outputs that are not registers, computed from the state after the edge.
    pub derived: Vec<Update>,
    /// The slots that hold outputs.
    pub published: Vec<usize>,
    /// Registers and the memories' read data.
    pub registers: Vec<Register<'a>>,
}

pub(crate) struct Register<'a> {
    pub path: Vec<&'a str>,
    pub net: &'a Net,
    /// Its first slot, and its lowest bit there.
    pub slot: usize,
    pub shift: usize,
}

impl Register<'_> {
    /// The slot and lowest bit of each word.
    pub fn words(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.slot..).take(self.net.shape.words()).map(|slot| (slot, self.shift))
    }
}

#[derive(Clone, Hash)]
pub(crate) struct Memory {
    /// The first slot of each port.
    pub ports: MemoryPorts<usize>,
    pub read_data: usize,
    pub words: usize,
    pub depth: usize,
}

impl Memory {
    /// The first slot of the read address, write address, write enable, write data and read data.
    pub fn slots(&self) -> [usize; 5] {
        let ports = self.ports;
        [ports.read_address, ports.write_address, ports.write_enable, ports.write_data, self.read_data]
    }

    /// The slots that say what it is asked.
    pub fn request(&self) -> std::ops::Range<usize> {
        self.ports.read_address..self.ports.write_data + self.words
    }

    /// The slots that it reads into.
    pub fn reply(&self) -> std::ops::Range<usize> {
        self.read_data..self.read_data + self.words
    }
}

impl<'a> Layout<'a> {
    pub fn new(design: &'a Design, index: usize) -> Result<Self, Error> {
        let module = &design.modules[index];
        let mut flat = Flattener::new(design, index, &|_| false);
        let mut port_values = vec![];
        for (index, net) in module.nets.iter().enumerate() {
            port_values.push(if net.direction().is_some() { flat.net_words(0, index)? } else { vec![] });
        }

        // Each register's next value may bring more registers to life.
        let (mut clocked, mut registers, mut memories) = (vec![], vec![], vec![]);
        let mut visited = 0;
        while let Some(&leaf) = flat.leaves.get(visited) {
            visited += 1;
            let net = flat.declaration(leaf);
            let operands = net.driver.operands().into_iter().map(|node| flat.node_words(leaf.scope, node));
            let operands = operands.collect::<Result<Vec<_>, _>>()?;
            match net.driver {
                Driver::Register(_) => clocked.extend((leaf.first_word..).zip(operands.concat())),
                Driver::Memory(_) => memories.push((leaf.first_word, operands.concat())),
                _ => continue,
            }
            registers.push(Register {
                path: flat.scopes[leaf.scope].path.clone(),
                net,
                slot: leaf.first_word,
                shift: 0,
            });
        }

        let (graph, slots) = (flat.graph, flat.leaf_words);
        let mut layout = Self {
            module,
            graph,
            slots,
            ports: vec![],
            clocked,
            memories: vec![],
            derived: vec![],
            published: vec![],
            registers,
        };
        for (read_data, operands) in memories {
            layout.add_memory(read_data, operands);
        }
        for (net, words) in module.nets.iter().zip(port_values) {
            let slots = words.into_iter().map(|word| layout.port_slot(net, word)).collect();
            layout.ports.push(slots);
        }
        Ok(layout)
    }

    /// `operands` are the words of the memory's ports, in the order of [`Driver::operands`].
    fn add_memory(&mut self, read_data: usize, operands: Vec<NodeId>) {
        let first = self.slots;
        let ports = MemoryPorts {
            read_address: first,
            write_address: first + 1,
            write_enable: first + 2,
            write_data: first + 3,
        };
        let depth = 1 << self.graph[operands[0]].width;
        self.memories.push(Memory { ports, read_data, words: operands.len() - 3, depth });
        self.slots += operands.len();
        self.clocked.extend((first..).zip(operands));
    }

    /// While a layout is being built, its updates are in the order of their slots.
    fn is_clocked(&self, slot: usize) -> bool {
        self.clocked.binary_search_by_key(&slot, |update| update.0).is_ok()
    }

    fn port_slot(&mut self, port: &Net, word: NodeId) -> usize {
        let slot = match self.graph[word].op {
            Op::Leaf(slot) if port.direction() == Some(Direction::Input) => return slot,
            Op::Leaf(slot) if self.is_clocked(slot) => slot,
            _ => self.derived.iter().find(|known| known.1 == word).map(|known| known.0).unwrap_or_else(|| {
                self.derived.push((self.slots, word));
                self.slots += 1;
                self.slots - 1
            }),
        };
        if !self.published.contains(&slot) {
            self.published.push(slot);
        }
        slot
    }

    /// An input that reaches an output without passing a register.
    pub fn combinational_input(&self) -> Option<&'a str> {
        let live = self.graph.live(next_values(&self.derived));
        let is_read = |slot: &usize| live.iter().any(|&id| self.graph[id].op == Op::Leaf(*slot));
        let mut inputs = self.module.nets.iter().zip(&self.ports).filter(|(net, _)| net.driver == Driver::Input);
        inputs.find(|(_, slots)| slots.iter().any(is_read)).map(|(net, _)| net.name.as_str())
    }

    /// Tells whether a compiled kernel is this very circuit.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.module.rust_type, self.graph.nodes(), &self.clocked, &self.memories, &self.derived, &self.ports)
            .hash(&mut hasher);
        hasher.finish()
    }
}
