//! Splits a kernel's registers into regions that an edge can skip.
//!
//! If nothing that a region reads has changed since the edge before, this edge would give its registers the
//! values that they already have. Regions start as classes, and two merge while that lowers the expected work.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::machine::{Cone, Machine, REGISTER_COST};
use crate::design::graph::{Binary, NodeId, Op};
use crate::design::layout::{Update, next_values};

/// Each region has a flag of its own.
pub(super) const MOST_REGIONS: usize = 48;
/// The instructions that it costs to test a region.
const OVERHEAD: f64 = 4.0;
/// The guessed chance that a class changes at an edge, and that one does which counts.
const CHANGES: f64 = 0.12;
const COUNTS: f64 = 0.5;
/// Fewer registers than this are cheaper to update than to test their enable.
const LEAST_ENABLED: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Region {
    pub updates: Vec<Update>,
    /// While this is zero, every register keeps its value.
    pub enable: Option<NodeId>,
}

/// A region, with what its cost is estimated from.
struct Candidate {
    region: Region,
    operations: FixedBitSet,
    /// The classes that it reads, and those of them that count.
    sources: FixedBitSet,
    counters: FixedBitSet,
}

impl Candidate {
    /// The expected instructions at an edge, if it were one region with `other`.
    fn cost_with(&self, other: &Self, registers: usize) -> f64 {
        let work = self.operations.union_count(&other.operations) + REGISTER_COST * registers;
        let quiet = (1.0 - CHANGES).powi(self.sources.union_count(&other.sources) as i32)
            * (1.0 - COUNTS).powi(self.counters.union_count(&other.counters) as i32);
        OVERHEAD + (1.0 - quiet) * work as f64
    }

    fn cost(&self) -> f64 {
        self.cost_with(self, self.region.updates.len())
    }

    fn absorb(&mut self, other: Self) {
        self.region.enable = self.region.enable.filter(|_| self.region.enable == other.region.enable);
        self.region.updates.extend(other.region.updates);
        self.operations.union_with(&other.operations);
        self.sources.union_with(&other.sources);
        self.counters.union_with(&other.counters);
    }
}

impl Machine {
    /// The condition under which `next` may be something other than what `slot` holds.
    fn enable(&mut self, slot: usize, next: NodeId) -> NodeId {
        match self.graph[next].op {
            Op::Leaf(source) if source == slot => self.graph.constant(0u32, 1),
            Op::Mux { select, then, otherwise } => {
                let (then, otherwise) = (self.enable(slot, then), self.enable(slot, otherwise));
                self.graph.mux(select, then, otherwise)
            }
            _ => self.graph.constant(1u32, 1),
        }
    }

    /// The updates of each class. Those that share an enable, if there are enough, are a region of their own.
    fn classes(&mut self) -> Vec<Region> {
        let mut enabled: BTreeMap<NodeId, Vec<Update>> = BTreeMap::new();
        for (slot, next) in self.clocked.clone() {
            enabled.entry(self.enable(slot, next)).or_default().push((slot, next));
        }
        let (mut regions, mut classes) = (vec![], BTreeMap::<usize, Region>::new());
        for (enable, updates) in enabled {
            if updates.len() >= LEAST_ENABLED && self.graph.value(enable).is_none() {
                regions.push(Region { updates, enable: Some(enable) });
                continue;
            }
            for update @ (slot, _) in updates {
                classes.entry(self.slots[slot].class).or_default().updates.push(update);
            }
        }
        regions.into_iter().chain(classes.into_values()).collect()
    }

    /// The classes with a register whose next value is a sum that it is part of.
    fn counters(&self) -> BTreeSet<usize> {
        let counts = |&&(slot, next): &&Update| {
            let is_sum = |id: &NodeId| matches!(self.graph[*id].op, Op::Binary(Binary::Add | Binary::Sub, ..));
            self.cone(self.cone([next]).operations.into_iter().filter(is_sum)).slots.contains(&slot)
        };
        self.clocked.iter().filter(counts).map(|update| self.slots[update.0].class).collect()
    }

    pub(super) fn regions(&mut self) -> Vec<Region> {
        let (classes, counters) = (self.classes(), self.counters());
        let candidate = |region: Region| {
            let Cone { slots, operations } = self.cone(next_values(&region.updates));
            let sources: FixedBitSet = slots.into_iter().map(|slot| self.slots[slot].class).collect();
            let counters = sources.ones().filter(|class| counters.contains(class)).collect();
            Some(Candidate { region, operations: operations.into_iter().map(|id| id.0).collect(), sources, counters })
        };
        let mut candidates: Vec<_> = classes.into_iter().map(candidate).collect();
        let saving = |candidates: &[Option<Candidate>], (a, b): (usize, usize)| {
            let (a, b) = (candidates[a].as_ref()?, candidates[b].as_ref()?);
            let saving = a.cost() + b.cost() - a.cost_with(b, a.region.updates.len() + b.region.updates.len());
            // An enable is given up only to stay within the number of flags.
            Some(if a.region.enable == b.region.enable { saving } else { f64::MIN })
        };
        let pairs = (0..candidates.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let mut savings: Vec<_> = pairs.filter_map(|pair| Some((pair, saving(&candidates, pair)?))).collect();
        for left in (2..=candidates.len()).rev() {
            let &((a, b), best) = savings.iter().max_by(|x, y| x.1.total_cmp(&y.1)).expect("two regions");
            if best <= 0.0 && left <= MOST_REGIONS {
                break;
            }
            let absorbed = candidates[b].take().expect("a region");
            candidates[a].as_mut().expect("a region").absorb(absorbed);
            savings.retain(|&((x, y), _)| x != b && y != b);
            for (pair, known) in savings.iter_mut().filter(|((x, y), _)| *x == a || *y == a) {
                *known = saving(&candidates, *pair).expect("two regions");
            }
        }
        candidates.into_iter().flatten().map(|candidate| candidate.region).collect()
    }
}
