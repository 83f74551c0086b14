//! Turns the multiplexers in front of registers back into branches, for scalar code.
//!
//! A processor then computes only the arm that is chosen, and leaves alone a register that keeps its value.

use std::collections::{BTreeMap, BTreeSet};

use super::machine::{Machine, REGISTER_COST};
use crate::design::graph::{Binary, NodeId, Op};
use crate::design::layout::{Update, next_values};

/// The instructions that a branch must save on average to make up for its mispredictions.
const LEAST_SAVING: usize = 12;

/// Updates that depend on one condition.
pub(super) struct Branch {
    pub condition: NodeId,
    /// What they come to while it holds, and while it does not.
    pub arms: [Vec<Update>; 2],
    /// Their slots.
    pub slots: BTreeSet<usize>,
}

impl Machine {
    /// What `flag` is sure to be while `condition` has a value.
    fn implied(&self, flag: NodeId, condition: NodeId, value: bool) -> Option<bool> {
        let of = |operand| self.implied(operand, condition, value);
        match self.graph[flag].op {
            _ if flag == condition => Some(value),
            Op::Not(inverse) if inverse == condition => Some(!value),
            Op::Binary(Binary::And, a, b) => [of(a), of(b)].contains(&Some(false)).then_some(false),
            _ => None,
        }
    }

    /// A node without the multiplexers on top of it that a condition decides.
    fn given(&self, mut id: NodeId, condition: NodeId, value: bool) -> NodeId {
        while let Op::Mux { select, then, otherwise } = self.graph[id].op
            && let Some(is_chosen) = self.implied(select, condition, value)
        {
            id = if is_chosen { then } else { otherwise };
        }
        id
    }

    /// A flag, and those of which it is the conjunction.
    fn factors(&self, flag: NodeId) -> Vec<NodeId> {
        match self.graph[flag].op {
            Op::Binary(Binary::And, a, b) => [vec![flag], self.factors(a), self.factors(b)].concat(),
            Op::Not(inverse) => vec![inverse],
            _ => vec![flag],
        }
    }

    /// The branch that saves most of the work of some updates, if any saves enough. The branches round them have
    /// `decided` some conditions, and the nodes that are `known` cost nothing.
    pub(super) fn best_branch(&self, updates: &[Update], decided: &[NodeId], known: &[bool]) -> Option<Branch> {
        let mut users: BTreeMap<NodeId, BTreeSet<Update>> = BTreeMap::new();
        for &(slot, next) in updates.iter().filter(|update| self.slots[update.0].start.len() == 1) {
            if let Op::Mux { select, .. } = self.graph[next].op {
                for flag in self.factors(select).into_iter().filter(|flag| !decided.contains(flag)) {
                    users.entry(flag).or_default().insert((slot, next));
                }
            }
        }
        let rate = |(condition, users): (NodeId, BTreeSet<Update>)| {
            let (within, others): (Vec<Update>, Vec<_>) = updates.iter().partition(|update| users.contains(update));
            let shared = self.cone(next_values(&others).chain([condition])).operations;
            let cost = |updates: &[Update]| {
                let operations = self.cone(next_values(updates)).operations;
                operations.difference(&shared).filter(|id| !known[id.0]).count() + REGISTER_COST * updates.len()
            };
            let arms = [true, false].map(|value| {
                let arm = within.iter().map(|&(slot, next)| (slot, self.given(next, condition, value)));
                Vec::from_iter(arm.filter(|&(slot, next)| self.graph[next].op != Op::Leaf(slot)))
            });
            let saving = cost(&within) - (cost(&arms[0]) + cost(&arms[1])) / 2;
            (saving, Branch { condition, arms, slots: within.iter().map(|update| update.0).collect() })
        };
        let (saving, branch) = users.into_iter().map(rate).max_by_key(|rated| rated.0)?;
        (saving >= LEAST_SAVING).then_some(branch)
    }
}
