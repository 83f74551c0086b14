//! Splits a kernel's registers into regions that an edge can skip.
//!
//! A *class* is one register of the source, in all the instances that the kernel has of it: a pipeline
//! stage, or the same counter in each of many timers. If nothing that a class reads has changed since
//! the edge before, this edge would give it the values that it already has.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use super::Layout;
use crate::design::Driver;
use crate::graph::{NodeId, Op};

/// A class with fewer operations than this is cheaper to run than to test.
const LEAST_OPERATIONS: usize = 40;

/// The flag that no change raises. It is up when every region must run, as at power-on.
pub(super) const FIRST_EDGE: u32 = u64::BITS - 1;

/// A slot and its value after the edge.
pub(super) type Update = (usize, NodeId);

#[derive(Default)]
pub(super) struct Region {
    pub updates: Vec<Update>,
    /// The flags of the slots that it reads.
    pub stirred_by: u64,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// What every edge does first.
    pub always: Vec<Update>,
    /// Each comes before those that it reads.
    pub regions: Vec<Region>,
    /// The flag that a slot's change raises, for the slots that have one of their own; the rest raise flag 0.
    pub flags: BTreeMap<usize, u32>,
}

/// The slots that a node is computed from, and the operations on the way.
fn cone(layout: &Layout<'_>, roots: impl IntoIterator<Item = NodeId>) -> (BTreeSet<usize>, usize) {
    let (mut pending, mut seen, mut slots) = (Vec::from_iter(roots), BTreeSet::new(), BTreeSet::new());
    while let Some(id) = pending.pop() {
        match &layout.graph[id].op {
            Op::Leaf(slot) => drop(slots.insert(*slot)),
            op if seen.insert(id.0) => pending.extend(op.operands()),
            _ => {}
        }
    }
    (slots, seen.len())
}

/// The updates with each pipeline stage before the one that feeds it, so that a register's
/// old value is dead soon after it is loaded.
fn consumers_first(layout: &Layout<'_>, updates: &[Update]) -> Vec<Update> {
    let sources_of = |&(slot, next): &Update| {
        let (mut sources, _) = cone(layout, [next]);
        sources.remove(&slot);
        (slot, (next, sources))
    };
    let mut waiting: BTreeMap<_, _> = updates.iter().map(sources_of).collect();
    let mut readers = vec![0usize; layout.slots];
    waiting.values().flat_map(|(_, sources)| sources).for_each(|&source| readers[source] += 1);

    let mut order = vec![];
    // A feedback loop has no free slot: enter it where the fewest readers remain.
    while let Some(start) = waiting.keys().copied().min_by_key(|&slot| readers[slot]) {
        let mut free = vec![start];
        while let Some(slot) = free.pop() {
            let Some((next, sources)) = waiting.remove(&slot) else { continue };
            order.push((slot, next));
            for source in sources.into_iter().rev() {
                readers[source] -= 1;
                if readers[source] == 0 {
                    free.push(source);
                }
            }
        }
    }
    order
}

/// The class of each slot whose changes can be seen: the registers, and the inputs that have a shadow.
fn classes(layout: &Layout<'_>) -> BTreeMap<usize, usize> {
    let mut names = BTreeMap::new();
    let mut classes = BTreeMap::new();
    for register in layout.registers.iter().filter(|register| matches!(register.net.driver, Driver::Register(_))) {
        let path = register.path.iter().map(|name| name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let next = names.len();
        let class = *names.entry(path.collect::<Vec<_>>()).or_insert(next);
        classes.extend((register.slot..).take(register.net.shape.words()).map(|slot| (slot, class)));
    }
    classes.extend(layout.shadows.keys().copied().zip(names.len()..));
    classes
}

impl Schedule {
    pub fn of(layout: &Layout<'_>) -> Self {
        if layout.is_compact {
            return Self { always: layout.clocked.clone(), ..Self::default() };
        }
        let class_of = classes(layout);
        let mut members: BTreeMap<usize, Vec<Update>> = BTreeMap::new();
        for update in &layout.clocked {
            class_of.get(&update.0).into_iter().for_each(|&class| members.entry(class).or_default().push(*update));
        }
        let mut sources = BTreeMap::new();
        for (&class, updates) in &members {
            let (slots, operations) = cone(layout, updates.iter().map(|update| update.1));
            let read: Option<BTreeSet<usize>> = slots.iter().map(|slot| class_of.get(slot).copied()).collect();
            // A register costs a load, a store and a comparison besides its logic.
            sources
                .extend(read.filter(|_| operations + 3 * updates.len() >= LEAST_OPERATIONS).map(|read| (class, read)));
        }

        let mut feeds = DiGraphMap::<usize, ()>::new();
        for (&class, read) in &sources {
            feeds.add_node(class);
            feeds.extend(read.iter().filter(|source| sources.contains_key(source)).map(|&source| (source, class)));
        }
        // Past 62 classes, some share a flag, which only makes a region run more often.
        let flagged: BTreeSet<usize> = sources.values().flatten().copied().collect();
        let flag_of: BTreeMap<usize, u32> = flagged.into_iter().zip((1..FIRST_EDGE).cycle()).collect();
        let region = |classes: Vec<usize>| Region {
            updates: consumers_first(
                layout,
                &Vec::from_iter(classes.iter().flat_map(|class| &members[class]).copied()),
            ),
            stirred_by: classes.iter().flat_map(|class| &sources[class]).fold(0, |set, read| set | 1 << flag_of[read]),
        };
        let is_skippable = |slot: usize| class_of.get(&slot).is_some_and(|class| sources.contains_key(class));
        let always: Vec<_> = layout.clocked.iter().copied().filter(|update| !is_skippable(update.0)).collect();
        Self {
            always: consumers_first(layout, &always),
            regions: tarjan_scc(&feeds).into_iter().map(region).collect(),
            flags: class_of.iter().filter_map(|(&slot, class)| Some((slot, *flag_of.get(class)?))).collect(),
        }
    }
}
