//! Runs a block's graph node by node. Unlike a kernel, it keeps every register, so a waveform can show them.

use num_traits::ToPrimitive;

use crate::compile::{Machine, Update};
use crate::design::graph::{Binary, NodeId, Op, WORD_BITS};
use crate::sim::{Instances, Outcome, unequal};
use crate::simd::scalar;
use crate::{LANES, Lanes};

/// A [`Machine`] that has no delay lines, and the values of its nodes.
pub(crate) struct LaneInterpreter {
    machine: Machine,
    /// The nodes that the registers and the derived outputs need, constants aside.
    for_edge: Vec<NodeId>,
    for_outputs: Vec<NodeId>,
    values: Vec<Lanes>,
}

#[inline(always)]
fn each(lane: impl Fn(usize) -> u32) -> Lanes {
    Lanes(std::array::from_fn(lane))
}

impl LaneInterpreter {
    pub fn new(machine: Machine) -> Self {
        let graph = &machine.graph;
        let needed = |updates: &[Update]| {
            let uses = graph.use_counts(updates.iter().map(|update| update.1));
            (0..uses.len()).filter(|&id| uses[id] > 0 && graph.value(NodeId(id)).is_none()).map(NodeId).collect()
        };
        let constant = |id| Lanes([graph.value(NodeId(id)).and_then(ToPrimitive::to_u32).unwrap_or(0); LANES]);
        let values = (0..graph.nodes().len()).map(constant).collect();
        Self { for_edge: needed(&machine.clocked), for_outputs: needed(&machine.derived), values, machine }
    }

    /// Does what a kernel does, and skips nothing.
    pub fn tick(&mut self, instances: &mut Instances, slots: &mut [Lanes], is_edge: bool) -> Outcome {
        let mut outcome = Outcome::default();
        if is_edge {
            outcome = self.update(instances, slots, true);
            for (memory, ram) in self.machine.memories.iter().zip(&mut instances.rams) {
                outcome.stirred |= u64::from(ram.tick_apart(slots, memory.slots(), memory.words));
            }
        }
        outcome.published |= self.update(instances, slots, false).published;
        outcome
    }

    fn update(&mut self, instances: &mut Instances, slots: &mut [Lanes], is_edge: bool) -> Outcome {
        let Self { machine, for_edge, for_outputs, values } = self;
        let (nodes, updates) = if is_edge { (for_edge, &machine.clocked) } else { (for_outputs, &machine.derived) };
        for &id in nodes.iter() {
            values[id.0] = evaluate(machine, id, values, slots);
        }
        let mut outcome = Outcome::default();
        for &(slot, next) in updates {
            let (old, new) = (std::mem::replace(&mut slots[slot], values[next.0]), &values[next.0]);
            let lanes = unequal(&old.0, &new.0) & u16::MAX >> (LANES - instances.count);
            outcome.stirred |= u64::from(lanes != 0);
            if let Some(bundle) = machine.slots[slot].bundle.filter(|_| lanes != 0) {
                instances.changed[bundle] |= lanes;
                outcome.published |= 1 << bundle;
            }
        }
        outcome
    }
}

fn evaluate(machine: &Machine, id: NodeId, values: &[Lanes], slots: &[Lanes]) -> Lanes {
    let (graph, of) = (&machine.graph, |id: NodeId| &values[id.0].0);
    let mask = u32::MAX >> (WORD_BITS - graph[id].width);
    match graph[id].op {
        Op::Leaf(slot) => slots[slot],
        Op::Slice { of: a, offset } => each(|lane| of(a)[lane] >> offset & mask),
        Op::Concat(ref parts) => parts
            .iter()
            .rev()
            .fold(Lanes::default(), |high, &part| each(|lane| high.0[lane] << graph[part].width | of(part)[lane])),
        Op::Not(a) => each(|lane| of(a)[lane] ^ mask),
        Op::Parity(a) => each(|lane| of(a)[lane].count_ones() & 1),
        Op::Mux { select, then, otherwise } => {
            let (select, then, otherwise) = (of(select), of(then), of(otherwise));
            each(|lane| scalar::select(select[lane], then[lane], otherwise[lane]))
        }
        Op::Table { index, ref entries } => each(|lane| entries[of(index)[lane] as usize]),
        Op::Binary(op, a, b) => {
            let (a, b) = (of(a), of(b));
            macro_rules! apply {
                ($($op:ident: $function:ident),*) => {
                    match op { $(Binary::$op => each(|lane| scalar::$function(a[lane], b[lane]) & mask),)* }
                };
            }
            apply!(And: and, Or: or, Xor: xor, Add: add, Sub: sub, Mul: mul, Shl: shl, Shr: shr, Eq: eq, Lt: lt)
        }
        Op::Const(_) | Op::Unassigned(_) => unreachable!("constants are set once, and the lowering refuses latches"),
    }
}
