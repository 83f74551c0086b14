//! Computes each stall-free pipeline in one go, and delays its result.
//!
//! A register that does not feed itself is a function of what its sources were a cycle earlier. If those are
//! known `n` cycles ahead of time, it is known `n + 1` cycles ahead: its *lead*. A register's logic runs at the
//! least lead of its sources, and takes a source of just that lead straight from that source's logic. So a
//! register remains only where a reader needs it later than it is known.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::machine::{Machine, Slot};
use crate::Lanes;
use crate::design::flatten::rebuild;
use crate::design::graph::{Graph, NodeId, Op};
use crate::design::layout::next_values;
use crate::interpret::lane_interpreter;
use crate::sim::{Cursor, Instances};

/// A shorter delay is cheaper as registers than as a line.
const SHORTEST_LINE: usize = 3;

/// A slot of the source, as it will be some cycles from now.
type Tap = (usize, usize);

struct Retimer<'a> {
    old: &'a Machine,
    next_of: BTreeMap<usize, NodeId>,
    /// By slot; zero for inputs, memories and registers that feed themselves.
    leads: Vec<usize>,
    /// The slot that holds each tap of less than its full lead.
    homes: BTreeMap<Tap, usize>,
    graph: Graph,
    copies: HashMap<(NodeId, usize), NodeId>,
}

impl Machine {
    /// `self` must have no delay lines, and start at zero.
    pub(super) fn retimed(&self) -> Self {
        let sources = self.clocked.iter().map(|&(slot, next)| (slot, self.cone([next]).slots)).collect();
        let leads = leads(self.slots.len(), &sources);
        let taps = self.taps(&sources, &leads);
        let history = self.first_cycles(leads.iter().copied().max().unwrap_or(0));

        let mut slots = self.slots.clone();
        let mut homes = BTreeMap::new();
        let mut stages = vec![];
        for &(slot, ahead) in taps.iter().filter(|&&(slot, ahead)| ahead < leads[slot]) {
            let earlier = taps.range((slot, ahead + 1)..=(slot, leads[slot])).next().map_or(leads[slot], |tap| tap.1);
            let start = history[ahead..earlier].iter().map(|values| values[slot].0[0]).collect();
            if ahead > 0 {
                slots.push(Slot { bundle: None, ..slots[slot].clone() });
            }
            let home = if ahead > 0 { slots.len() - 1 } else { slot };
            slots[home].start = start;
            homes.insert((slot, ahead), home);
            stages.push((home, (slot, earlier)));
        }

        let next_of = self.clocked.iter().copied().collect();
        let mut retimer = Retimer { old: self, next_of, leads, homes, graph: Graph::default(), copies: HashMap::new() };
        let mut clocked: Vec<_> = stages.into_iter().map(|(home, tap)| (home, retimer.tap(tap))).collect();
        for &(slot, next) in &self.clocked {
            if retimer.leads[slot] == 0 {
                clocked.push((slot, retimer.copy(next, 0)));
            }
        }
        let derived = self.derived.iter().map(|&(slot, value)| (slot, retimer.copy(value, 0))).collect();
        Self { graph: retimer.graph, slots, clocked, derived, ..self.clone() }
    }

    /// The taps that need a slot, and those that readers take from the logic.
    fn taps(&self, sources: &BTreeMap<usize, BTreeSet<usize>>, leads: &[usize]) -> BTreeSet<Tap> {
        let mut taps = BTreeSet::new();
        for (&reader, sources) in sources {
            taps.extend(sources.iter().map(|&source| (source, leads[reader].saturating_sub(1))));
        }
        taps.extend(self.cone(next_values(&self.derived)).slots.into_iter().map(|source| (source, 0)));
        // What is read from outside is a register, since a line moves through its ring.
        taps.extend(self.pinned().into_iter().flat_map(|slot| [(slot, 0), (slot, leads[slot].min(1))]));
        for (slot, ahead) in taps.clone() {
            let earlier = taps.range((slot, ahead + 1)..(slot + 1, 0)).next().map_or(leads[slot], |tap| tap.1);
            if earlier - ahead < SHORTEST_LINE {
                taps.extend((ahead..earlier).map(|ahead| (slot, ahead)));
            }
        }
        taps
    }

    /// The slots in each of the first cycles. No input reaches a register within its lead.
    fn first_cycles(&self, cycles: usize) -> Vec<Vec<Lanes>> {
        let mut interpreter = lane_interpreter(Self { memories: vec![], ..self.clone() }, 1);
        let mut instances = Instances::new(1, vec![], vec![]);
        let mut slots = vec![Lanes::default(); self.slots.len()];
        let cycle = |_| {
            let before = slots.clone();
            interpreter.tick(&mut instances, &mut slots, true);
            before
        };
        (0..cycles).map(cycle).collect()
    }
}

/// Each register's distance from the nearest input, memory, constant or register that feeds itself.
fn leads(slots: usize, sources: &BTreeMap<usize, BTreeSet<usize>>) -> Vec<usize> {
    let may_lead = |slot| sources.get(&slot).is_some_and(|sources| !sources.contains(&slot));
    let mut leads = Vec::from_iter((0..slots).map(|slot| if may_lead(slot) { Cursor::MAX_LATENCY } else { 0 }));
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (&slot, sources) in sources {
            let lead = sources.iter().map(|&source| leads[source]).min().unwrap_or(0) + 1;
            if lead < leads[slot] {
                (leads[slot], is_settled) = (lead, false);
            }
        }
    }
    leads
}

impl Retimer<'_> {
    fn tap(&mut self, (slot, ahead): Tap) -> NodeId {
        let next = self.next_of[&slot];
        match self.homes.get(&(slot, ahead)) {
            Some(&home) => self.graph.add(Op::Leaf(home), self.old.graph[next].width),
            None => self.copy(next, ahead - 1),
        }
    }

    /// The value that a node will have `ahead` cycles from now.
    fn copy(&mut self, id: NodeId, ahead: usize) -> NodeId {
        if let Some(&copy) = self.copies.get(&(id, ahead)) {
            return copy;
        }
        let node = &self.old.graph[id];
        let operands: Vec<_> = node.op.operands().into_iter().map(|operand| self.copy(operand, ahead)).collect();
        let copy = match node.op {
            Op::Leaf(slot) if self.leads[slot] > 0 => self.tap((slot, ahead)),
            Op::Leaf(_) => self.graph.add(node.op.clone(), node.width),
            ref op => rebuild(&mut self.graph, op, node.width, &operands),
        };
        self.copies.insert((id, ahead), copy);
        copy
    }
}
