//! Writes one region: as a straight line of vector operations, or as scalar code with branches.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::ToPrimitive;

use super::branches::Branch;
use super::rare::Rare;
use super::schedule::{Home, Ring, Schedule};
use crate::design::graph::{Binary, NodeId, Op, WORD_BITS, word_mask};
use crate::design::layout::{Update, next_values};
use crate::{LANES, Lanes};

/// The straight line breaks after about this many operations and stores.
const STRETCH: usize = 160;

/// What follows from a change of a slot. Slots with the same effect are compared together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// The flags that it raises, and the bundle of outputs that it is in.
    Dirties(u64, Option<usize>),
    /// A new value enters a ring.
    Pushes(usize),
}

/// Code that updates slots from the values that all slots had at its start.
pub(super) struct Section<'a> {
    schedule: &'a Schedule,
    is_lone: bool,
    pub text: String,
    computed: Vec<bool>,
    /// The slots whose old values are in variables, and those of them that were before the section.
    loaded: BTreeSet<usize>,
    kept: &'a BTreeSet<usize>,
    /// Operations and stores since the last break.
    stretch: usize,
    is_in_rare_logic: bool,
}

impl<'a> Section<'a> {
    pub fn new(schedule: &'a Schedule, is_lone: bool, kept: &'a BTreeSet<usize>) -> Self {
        let computed = vec![false; schedule.machine.graph.nodes().len()];
        let (text, loaded) = Default::default();
        Self { schedule, is_lone, text, computed, loaded, kept, stretch: 0, is_in_rare_logic: false }
    }

    /// The updates, which are skipped while `enable` is zero in every lane.
    pub fn write(&mut self, updates: &[Update], enable: Option<NodeId>) {
        let condition = enable.map(|enable| format!("if differing({}, splat(0), p) & in_use != 0", self.value(enable)));
        self.text += &format!("{} {{\n", condition.unwrap_or_default());
        match self.is_lone {
            true => self.write_branches(updates, &[]),
            false => self.write_line(updates),
        }
        self.text += "}\n";
    }

    fn write_branches(&mut self, updates: &[Update], decided: &[NodeId]) {
        let machine = &self.schedule.machine;
        let Some(Branch { condition, arms, slots }) = machine.best_branch(updates, decided, &self.computed) else {
            return self.write_line(updates);
        };
        // What the other updates need too must outlast the branch.
        let rest = Vec::from_iter(updates.iter().copied().filter(|update| !slots.contains(&update.0)));
        let [inside, outside] = [&arms.concat(), &rest].map(|updates| machine.cone(next_values(updates)));
        inside.operations.intersection(&outside.operations).for_each(|&id| drop(self.value(id)));
        slots.intersection(&outside.slots).for_each(|&slot| drop(self.load(slot)));

        let test = format!("if {} != 0", self.value(condition));
        for (opening, arm) in [&test, "else"].into_iter().zip(&arms) {
            self.text += &format!("{opening} {{\n");
            let before = (self.computed.clone(), self.loaded.clone());
            self.write_branches(arm, &[decided, &[condition]].concat());
            (self.computed, self.loaded) = before;
            self.text += "}\n";
        }
        self.write_branches(&rest, decided);
    }

    fn write_line(&mut self, updates: &[Update]) {
        let mut effects: BTreeMap<Effect, Vec<usize>> = BTreeMap::new();
        updates.iter().for_each(|update| effects.entry(self.effect(update.0)).or_default().push(update.0));
        let mut open = BTreeSet::new();
        for (done, &(slot, next)) in updates.iter().enumerate() {
            if self.stretch >= STRETCH {
                self.end_stretch(&open, &updates[done..]);
            }
            let (new, effect) = (self.value(next), self.effect(slot));
            let old = match effect {
                Effect::Pushes(_) => self.place(slot, "newest"),
                Effect::Dirties(..) => self.load(slot),
            };
            let (first, last) = (effects[&effect][0], effects[&effect].last() == Some(&slot));
            if (first, last) == (slot, true) {
                self.report(effect, &format!("{old}, {new}"));
            } else {
                let diff = if open.insert(first) { "splat(0)".into() } else { format!("diff{first}") };
                self.text += &format!("let diff{first} = note({diff}, {old}, {new});\n");
                if last && open.remove(&first) {
                    self.report(effect, &format!("diff{first}, splat(0)"));
                }
            }
            self.text += &format!("{} = {new};\n", self.place(slot, "spare"));
            self.stretch += 1;
        }
    }

    fn effect(&self, slot: usize) -> Effect {
        let Home { ring, dirties, .. } = self.schedule.homes[slot];
        ring.map_or(Effect::Dirties(dirties, self.schedule.machine.slots[slot].bundle), Effect::Pushes)
    }

    /// Brings about an effect if two values differ.
    fn report(&mut self, effect: Effect, values: &str) {
        self.text += &format!("let lanes = differing({values}, p) & in_use;\n");
        match effect {
            Effect::Pushes(ring) => self.text += &format!("cursors[{ring}].pushed |= lanes;\n"),
            Effect::Dirties(flags, bundle) => {
                self.text += &format!("now |= flags_if(lanes, {flags:#x});\n");
                if let Some(bundle) = bundle {
                    self.text += &format!("changed[{bundle}] |= lanes; published |= flags_if(lanes, 1 << {bundle});\n");
                }
            }
        }
    }

    /// A branch that is never taken, since LLVM's time grows with the square of a straight line's length. It
    /// reads the `open` comparisons, which would otherwise be computed at the very end. Slots that still hold
    /// their old values are loaded again after it, which is cheaper than spilling them.
    fn end_stretch(&mut self, open: &BTreeSet<usize>, to_come: &[Update]) {
        let diffs: String = open.iter().map(|first| format!("diff{first}, ")).collect();
        self.text += &format!(
            "if std::hint::black_box(false) {{ std::hint::black_box(({diffs})); \
             return Outcome {{ dirty: now, published }}; }}\n"
        );
        self.loaded.retain(|&slot| to_come.iter().all(|update| update.0 != slot));
        self.stretch = 0;
    }

    /// A slot in the state; for a delay line, in the entry that a field of its cursor names.
    fn place(&self, slot: usize, entry: &str) -> String {
        let Home { place, ring, .. } = self.schedule.homes[slot];
        let Some(ring) = ring else { return format!("s[{place} * PARTS]") };
        let Ring { latency, slots } = &self.schedule.rings[ring];
        format!("s[({place} + (cursors[{ring}].{entry} as usize).min({latency}) * {}) * PARTS]", slots.len())
    }

    pub fn load(&mut self, slot: usize) -> String {
        if !self.kept.contains(&slot) && self.loaded.insert(slot) {
            self.text += &format!("let s{slot} = {};\n", self.place(slot, "oldest"));
        }
        format!("s{slot}")
    }

    /// A variable that holds the node. Bits above a node's width are always zero.
    fn value(&mut self, id: NodeId) -> String {
        if let Op::Leaf(slot) = self.schedule.machine.graph[id].op {
            return self.load(slot);
        }
        let rare = self.schedule.rare.iter().find(|rare| rare.results.iter().any(|result| result.0 == id));
        if let Some(rare) = rare.filter(|_| !self.computed[id.0] && !self.is_in_rare_logic) {
            self.write_rare(rare);
        }
        if !std::mem::replace(&mut self.computed[id.0], true) {
            let expression = self.expression(id);
            self.stretch += 1;
            self.text += &format!("let n{} = {expression};\n", id.0);
        }
        format!("n{}", id.0)
    }

    /// Computes all of the results, or takes them as constants.
    fn write_rare(&mut self, rare: &Rare) {
        let tests = rare.tests.iter().map(|&test| self.value(test));
        let any = tests.reduce(|others, test| format!("or({others}, {test})")).expect("a test");
        let (names, usual): (String, String) =
            rare.results.iter().map(|(id, value)| (format!("n{}, ", id.0), format!("splat({value:#x}), "))).unzip();
        self.text += &format!("let ({names}) = if differing({any}, splat(0), 0) != 0 {{ seldom();\n");
        let outside = (self.computed.clone(), self.loaded.clone());
        self.is_in_rare_logic = true;
        rare.results.iter().for_each(|result| drop(self.value(result.0)));
        self.text += &format!("({names}) }} else {{ ({usual}) }};\n");
        ((self.computed, self.loaded), self.is_in_rare_logic, self.stretch) = (outside, false, 0);
        rare.results.iter().for_each(|result| self.computed[result.0.0] = true);
    }

    fn expression(&mut self, id: NodeId) -> String {
        let graph = &self.schedule.machine.graph;
        let width = graph[id].width;
        let mask = format!("splat({:#x})", word_mask(width));
        let masked = |value: String| if width == WORD_BITS { value } else { format!("and({value}, {mask})") };
        match &graph[id].op {
            Op::Const(value) => format!("splat({:#x})", value.to_u32().expect("a word")),
            &Op::Slice { of, offset: 0 } => masked(self.value(of)),
            &Op::Slice { of, offset } => {
                let shifted = format!("shr_const({}, {offset})", self.value(of));
                if offset + width == graph[of].width { shifted } else { masked(shifted) }
            }
            Op::Concat(parts) => {
                let (mut offset, mut terms) = (0, vec![]);
                for &part in parts {
                    if !graph.is_zero(part) {
                        let value = self.value(part);
                        terms.push(if offset == 0 { value } else { format!("shl_const({value}, {offset})") });
                    }
                    offset += graph[part].width;
                }
                terms.into_iter().reduce(|low, high| format!("or({low}, {high})")).expect("constants are joined")
            }
            &Op::Not(a) => format!("xor({}, {mask})", self.value(a)),
            &Op::Parity(a) => {
                let folds = [16, 8, 4, 2, 1].map(|by| format!("let x = xor(x, shr_const(x, {by})); ")).concat();
                format!("{{ let x = {}; {folds}and(x, splat(1)) }}", self.value(a))
            }
            &Op::Mux { select, then, otherwise } => {
                format!("select({}, {}, {})", self.value(select), self.value(then), self.value(otherwise))
            }
            Op::Table { index, entries } if entries.len() <= 2 * LANES && !self.is_lone => {
                let half =
                    |first: usize| Lanes(std::array::from_fn(|lane| entries.get(first + lane).copied().unwrap_or(0)));
                format!("pick(&{:?}, &{:?}, {})", half(0), half(LANES), self.value(*index))
            }
            Op::Table { index, entries } => format!("lookup(&{entries:?}, {})", self.value(*index)),
            &Op::Binary(op, a, b) => {
                let call = format!("{}({}, {})", format!("{op:?}").to_lowercase(), self.value(a), self.value(b));
                if matches!(op, Binary::Add | Binary::Sub | Binary::Shl) { masked(call) } else { call }
            }
            Op::Leaf(_) | Op::Unassigned(_) => unreachable!("leaves are loaded, and the lowering refuses latches"),
        }
    }
}
