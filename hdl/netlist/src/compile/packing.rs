//! Lets narrow registers share slots, so that a large block's state stays in the processor's caches.

use std::collections::BTreeMap;

use crate::design::flatten::rebuild;
use crate::design::graph::{Graph, NodeId, Op, WORD_BITS};
use crate::design::layout::Layout;
use crate::design::{Driver, MemoryPorts};

/// A register looks for room in this many of the latest slots, so that neighbours stay together.
const OPEN_SLOTS: usize = 2;

/// A register in a shared slot.
#[derive(Clone, Copy)]
struct Tenant {
    old_slot: usize,
    width: usize,
}

/// The registers of each shared slot, lowest first. Outputs keep slots of their own.
fn share(layout: &Layout<'_>) -> Vec<Vec<Tenant>> {
    let mut registers: Vec<_> = layout.registers.iter().collect();
    registers.sort_by_key(|register| &register.path);
    let mut shared: Vec<Vec<Tenant>> = vec![];
    for register in registers {
        let tenant = Tenant { old_slot: register.slot, width: register.net.shape.width };
        let is_private =
            matches!(register.net.driver, Driver::Register(_)) && !layout.published.contains(&register.slot);
        if is_private && tenant.width <= WORD_BITS / 2 {
            let has_room = |slot: &&mut Vec<Tenant>| {
                slot.iter().map(|other| other.width).sum::<usize>() + tenant.width <= WORD_BITS
            };
            match shared.iter_mut().rev().take(OPEN_SLOTS).find(has_room) {
                Some(slot) => slot.push(tenant),
                None => shared.push(vec![tenant]),
            }
        }
    }
    shared
}

/// The new slot and lowest bit of each old slot. Shared slots follow the others, which keep their order.
fn homes(old_slots: usize, shared: &[Vec<Tenant>]) -> Vec<(usize, usize)> {
    let first_shared = old_slots - shared.iter().map(Vec::len).sum::<usize>();
    let mut homes = vec![None; old_slots];
    for (tenants, slot) in shared.iter().zip(first_shared..) {
        let mut shift = 0;
        for tenant in tenants {
            homes[tenant.old_slot] = Some((slot, shift));
            shift += tenant.width;
        }
    }
    let mut own_slots = (0..).map(|slot| (slot, 0));
    homes.into_iter().filter_map(|home| home.or_else(|| own_slots.next())).collect()
}

impl Layout<'_> {
    pub(super) fn pack(&mut self) {
        let homes = homes(self.slots, &share(self));
        let nodes = self.move_leaves(&homes);
        let new = |slot: usize| homes[slot].0;

        let mut parts: BTreeMap<usize, BTreeMap<usize, NodeId>> = BTreeMap::new();
        for &(slot, next) in &self.clocked {
            parts.entry(new(slot)).or_default().insert(homes[slot].1, nodes[next.0]);
        }
        self.clocked = parts.into_iter().map(|(slot, parts)| (slot, self.graph.concat(parts.into_values()))).collect();
        // Updating one block after another keeps few values alive.
        let mut paths: BTreeMap<_, _> = self.registers.iter().map(|known| (new(known.slot), &known.path)).collect();
        for memory in &self.memories {
            paths.insert(new(memory.ports.read_address), paths[&new(memory.read_data)]);
        }
        self.clocked
            .sort_by_key(|update| std::cmp::Reverse(paths.range(..=update.0).next_back().map(|known| *known.1)));
        self.derived.iter_mut().for_each(|output| *output = (new(output.0), nodes[output.1.0]));
        self.ports.iter_mut().flatten().chain(&mut self.published).for_each(|slot| *slot = new(*slot));
        self.registers.iter_mut().for_each(|register| (register.slot, register.shift) = homes[register.slot]);
        for memory in &mut self.memories {
            let MemoryPorts { read_address, write_address, write_enable, write_data } = &mut memory.ports;
            for slot in [read_address, write_address, write_enable, write_data, &mut memory.read_data] {
                *slot = new(*slot);
            }
        }
        self.slots = homes.iter().map(|home| home.0 + 1).max().unwrap_or(0);
    }

    /// Copies the graph with its leaves in their new homes, and gives the copy of each node.
    fn move_leaves(&mut self, homes: &[(usize, usize)]) -> Vec<NodeId> {
        let old = std::mem::take(&mut self.graph);
        let mut widths = BTreeMap::new();
        for node in old.nodes() {
            if let Op::Leaf(slot) = node.op {
                *widths.entry(homes[slot].0).or_default() += node.width;
            }
        }
        let (graph, mut copies): (&mut Graph, Vec<NodeId>) = (&mut self.graph, vec![]);
        for node in old.nodes() {
            let operands: Vec<_> = node.op.operands().iter().map(|operand| copies[operand.0]).collect();
            copies.push(match node.op {
                Op::Leaf(slot) => {
                    let (slot, shift) = homes[slot];
                    let whole = graph.add(Op::Leaf(slot), widths[&slot]);
                    graph.slice(whole, shift, node.width)
                }
                ref op => rebuild(graph, op, node.width, &operands),
            });
        }
        copies
    }
}
