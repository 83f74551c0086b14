//! Finds logic that matters only when a field is all ones, such as that for infinities and NaNs.
//!
//! A kernel tests the fields, and while none is all ones it takes the logic's results as constants.

use std::collections::{BTreeMap, BTreeSet};

use super::machine::Machine;
use crate::design::flatten::rebuild;
use crate::design::graph::{Binary, Graph, NodeId, Op};
use crate::design::layout::next_values;

/// A narrower field is too often all ones.
const NARROWEST: usize = 8;
/// A test must save this many operations for each field.
const LEAST_SAVING: usize = 5;

pub(super) struct Rare {
    /// The comparisons of the fields.
    pub tests: Vec<NodeId>,
    /// The nodes that other logic reads, and their values while every test fails.
    pub results: Vec<(NodeId, u32)>,
}

fn is_test(graph: &Graph, id: NodeId) -> bool {
    let Op::Binary(Binary::Eq, _, other) = graph[id].op else { return false };
    graph[other].width >= NARROWEST && graph.is_ones(other)
}

impl Machine {
    /// The nodes that are constant while tests fail, with their values, by those tests.
    fn constant_without(&self, live: &BTreeSet<NodeId>) -> BTreeMap<BTreeSet<NodeId>, BTreeMap<NodeId, u32>> {
        let (mut usual, mut copies) = (self.graph.clone(), BTreeMap::new());
        let mut found: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for &id in live {
            if is_test(&self.graph, id) {
                copies.insert(id, (usual.constant(0u32, 1), BTreeSet::from([id])));
                continue;
            }
            let (node, mut tests) = (&self.graph[id], BTreeSet::new());
            let mut operands = node.op.operands();
            for operand in &mut operands {
                if let Some((copy, its_tests)) = copies.get(operand) {
                    tests.extend(its_tests);
                    *operand = *copy;
                }
            }
            if !tests.is_empty() {
                let copy = rebuild(&mut usual, &node.op, node.width, &operands);
                if let Some(value) = usual.word(copy) {
                    found.entry(tests.clone()).or_default().insert(id, value);
                }
                copies.insert(id, (copy, tests));
            }
        }
        found
    }

    pub(super) fn rare_logic(&self) -> Vec<Rare> {
        let roots = || next_values(&self.clocked);
        let (live, uses) = (self.cone(roots()).operations, self.graph.use_counts(roots()));
        let rare = |(tests, constants): (BTreeSet<NodeId>, BTreeMap<NodeId, u32>)| {
            // Takes away the uses of each node that is skipped, which may leave its operands with none.
            let (mut uses, mut saved) = (uses.clone(), 0);
            for id in self.cone(constants.keys().copied()).operations.into_iter().rev() {
                if constants.contains_key(&id) || uses[id.0] == 0 && !tests.contains(&id) {
                    self.graph[id].op.operands().iter().for_each(|operand| uses[operand.0] -= 1);
                    saved += 1;
                }
            }
            let results = constants.into_iter().filter(|(id, _)| uses[id.0] > 0).collect();
            (saved >= LEAST_SAVING * tests.len()).then(|| Rare { tests: tests.into_iter().collect(), results })
        };
        self.constant_without(&live).into_iter().filter_map(rare).collect()
    }
}
