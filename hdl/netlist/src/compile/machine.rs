//! A block as the passes of the compiler see it: slots, and each one's value after an edge.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::design::flatten::rebuild;
use crate::design::graph::{Graph, NodeId, Op};
use crate::design::layout::{Layout, Memory, Register, Update, next_values};
use crate::design::{Direction, Driver};
use crate::sim::BUNDLES;

/// A memory's write port keeps its old data between writes if a word is this many slots or more.
const HELD_WORDS: usize = 3;
/// The instructions that a register costs beside its logic: a load, a store and a comparison.
pub(super) const REGISTER_COST: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    /// Slots of one class tend to change together: they are one port, or one register of the source in all
    /// the instances that the block has of it.
    pub class: usize,
    /// For an output: a kernel reports changes by bundle.
    pub bundle: Option<usize>,
    /// Its values in the first cycles, until the first edge's update shows. A register has one; a slot with
    /// more is a delay line.
    pub start: Vec<u32>,
}

/// `Op::Leaf` numbers are slots. A pass leaves the slots that it has no more use for where they are.
#[derive(Clone)]
pub(crate) struct Machine {
    pub graph: Graph,
    pub slots: Vec<Slot>,
    /// The slot of each word of each port.
    pub ports: Vec<usize>,
    /// For waveforms: the slot of each word of each of the source's registers, and its lowest bit there.
    pub registers: Vec<(usize, usize)>,
    /// Written at the clock edge: registers, delay lines and what the memories are asked.
    pub clocked: Vec<Update>,
    pub memories: Vec<Memory>,
    /// Outputs that are computed from the state after the edge.
    pub derived: Vec<Update>,
}

/// What some nodes are computed from.
#[derive(Default)]
pub(super) struct Cone {
    pub slots: BTreeSet<usize>,
    pub operations: BTreeSet<NodeId>,
}

/// A name without the index of an array's element.
fn stem(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

/// Numbers keys in the order in which they first come.
fn number<K: Ord>(known: &mut BTreeMap<K, usize>, key: K) -> usize {
    let next = known.len();
    *known.entry(key).or_insert(next)
}

impl Machine {
    pub fn of(layout: &Layout<'_>) -> Self {
        let mut slots = vec![Slot { class: 0, bundle: None, start: vec![0] }; layout.slots];
        let (mut classes, mut bundles) = (BTreeMap::new(), BTreeMap::new());
        for (net, words) in layout.module.nets.iter().zip(&layout.ports) {
            let name = if words.len() == 1 { stem(&net.name) } else { &net.name };
            for &word in words {
                slots[word].class = number(&mut classes, ("port", vec![stem(&net.name)]));
                if net.direction() == Some(Direction::Output) {
                    slots[word].bundle.get_or_insert_with(|| number(&mut bundles, name) % BUNDLES);
                }
            }
        }
        for register in &layout.registers {
            let path: Vec<_> = register.path.iter().map(|name| stem(name)).collect();
            let mut name = |kind, words: &mut dyn Iterator<Item = usize>| {
                let class = number(&mut classes, (kind, path.clone()));
                words.for_each(|word| slots[word].class = class);
            };
            name("register", &mut (register.slot..).take(register.net.shape.words()));
            if let Driver::Memory(_) = register.net.driver {
                let memory = layout.memories.iter().find(|memory| memory.read_data == register.slot).expect("a memory");
                name("write", &mut memory.request());
                name("read address", &mut [memory.ports.read_address].into_iter());
                name("write enable", &mut [memory.ports.write_enable].into_iter());
            }
        }
        Self {
            graph: layout.graph.clone(),
            slots,
            ports: layout.ports.concat(),
            registers: layout.registers.iter().flat_map(Register::words).collect(),
            clocked: layout.clocked.clone(),
            memories: layout.memories.clone(),
            derived: layout.derived.clone(),
        }
    }

    pub(super) fn cone(&self, roots: impl IntoIterator<Item = NodeId>) -> Cone {
        let (mut pending, mut cone) = (Vec::from_iter(roots), Cone::default());
        while let Some(id) = pending.pop() {
            match &self.graph[id].op {
                Op::Leaf(slot) => drop(cone.slots.insert(*slot)),
                Op::Const(_) => {}
                op if cone.operations.insert(id) => pending.extend(op.operands()),
                _ => {}
            }
        }
        cone
    }

    /// The slots that something other than the logic reads, which must stay as they are.
    pub fn pinned(&self) -> BTreeSet<usize> {
        self.ports.iter().copied().chain(self.memories.iter().flat_map(Memory::request)).collect()
    }

    fn roots(&self) -> impl Iterator<Item = NodeId> {
        next_values(&self.clocked).chain(next_values(&self.derived))
    }

    /// Roughly the instructions in an edge that skips nothing.
    pub fn cost(&self) -> usize {
        self.cone(self.roots()).operations.len() + REGISTER_COST * self.clocked.len()
    }

    /// Copies the live nodes to a new graph. `build` makes each from the old one and its new operands.
    pub fn rewrite(&mut self, mut build: impl FnMut(&mut Graph, &Op, usize, &[NodeId]) -> NodeId) {
        let old = std::mem::take(&mut self.graph);
        let mut copies = vec![NodeId(usize::MAX); old.nodes().len()];
        for id in old.live(self.roots()) {
            let node = &old[id];
            let operands: Vec<_> = node.op.operands().iter().map(|operand| copies[operand.0]).collect();
            copies[id.0] = build(&mut self.graph, &node.op, node.width, &operands);
        }
        self.clocked.iter_mut().chain(&mut self.derived).for_each(|update| update.1 = copies[update.1.0]);
    }

    /// The same block with fewer registers and operations.
    pub fn simplified(mut self) -> Self {
        while self.merge_twins() {}
        self.rewrite(super::algebra::build);
        self.drop_unread();
        self
    }

    /// Keeps one of the registers that start alike and take the same value, and none that stays zero.
    /// Tells whether any went.
    fn merge_twins(&mut self) -> bool {
        let (pinned, mut kept, mut twins) = (self.pinned(), HashMap::new(), BTreeMap::new());
        for &(slot, next) in &self.clocked {
            let start = &self.slots[slot].start;
            let stays_zero = self.graph.is_zero(next) && start == &[0];
            if !pinned.contains(&slot) {
                let twin = (!stays_zero).then(|| *kept.entry((next, start)).or_insert(slot));
                twins.extend((twin != Some(slot)).then_some((slot, twin)));
            }
        }
        for (slot, _) in &mut self.registers {
            *slot = twins.get(slot).copied().flatten().unwrap_or(*slot);
        }
        self.clocked.retain(|update| !twins.contains_key(&update.0));
        self.rewrite(|graph, op, width, operands| match *op {
            Op::Leaf(slot) => match twins.get(&slot).copied().unwrap_or(Some(slot)) {
                Some(slot) => graph.add(Op::Leaf(slot), width),
                None => graph.constant(0u32, width),
            },
            _ => rebuild(graph, op, width, operands),
        });
        !twins.is_empty()
    }

    fn drop_unread(&mut self) {
        let (next_of, mut live) = (BTreeMap::from_iter(self.clocked.iter().copied()), self.pinned());
        let pinned = live.iter().filter_map(|slot| next_of.get(slot).copied());
        let mut pending: Vec<_> = pinned.chain(next_values(&self.derived)).collect();
        while !pending.is_empty() {
            let found = self.cone(pending).slots.into_iter().filter(|&slot| live.insert(slot));
            pending = found.filter_map(|slot| next_of.get(&slot).copied()).collect();
        }
        self.clocked.retain(|update| live.contains(&update.0));
    }

    /// Lets the wide memories' write ports keep their old address and data in cycles with no write,
    /// so that these cause no work.
    pub fn with_held_writes(mut self) -> Self {
        for memory in self.memories.iter().filter(|memory| memory.words >= HELD_WORDS) {
            let (enable, ports) =
                (self.clocked.iter().find(|update| update.0 == memory.ports.write_enable), memory.ports);
            let enable = enable.expect("a memory's ports are clocked").1;
            let is_held =
                |slot| memory.request().contains(&slot) && ![ports.read_address, ports.write_enable].contains(&slot);
            for (slot, next) in self.clocked.iter_mut().filter(|update| is_held(update.0)) {
                let old = self.graph.add(Op::Leaf(*slot), self.graph[*next].width);
                *next = self.graph.mux(enable, *next, old);
            }
        }
        self
    }
}
