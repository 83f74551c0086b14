//! Writes kernels as explicit vector operations, once for each instruction set.

use std::collections::{BTreeSet, HashMap};

use num_traits::ToPrimitive;

use super::Layout;
use crate::graph::{Binary, NodeId, Op, WORD_BITS};

/// Each path's module in [`crate::simd`], and the x86 feature that it needs.
const PATHS: [(&str, Option<&str>); 3] = [("portable", None), ("avx2", Some("avx2")), ("avx512", Some("avx512f"))];
/// Changes are noted in this many vectors in turn, so that no one chain of them sets the pace.
const CHAINS: usize = 4;
/// A compact kernel breaks its straight line after this many updates.
const STRETCH: usize = 12;
const X86: &str = "#[cfg(target_arch = \"x86_64\")]";

pub(super) fn source(layouts: &[Layout<'_>]) -> String {
    let functions: Vec<_> = layouts.iter().map(function).collect();
    let mut text = String::from("/// The compiled blocks.\npub static KERNELS: &[nearbank_netlist::Kernel] = &[\n");
    for (index, layout) in layouts.iter().enumerate() {
        let (name, fingerprint) = (&layout.module.rust_type, layout.fingerprint());
        text += &format!("nearbank_netlist::Kernel {{ rust_type: {name:?}, fingerprint: {fingerprint:#x}, ");
        text += &format!("is_compact: {}, paths: &[", layout.is_compact);
        for (path, feature) in PATHS {
            text += &format!("{} {path}_{index}::tick, ", if feature.is_some() { X86 } else { "" });
        }
        text += "] },\n";
    }
    text += "];\n";
    // A module for each function lets the compiler work on them in parallel.
    for (index, function) in functions.iter().enumerate() {
        for (path, feature) in PATHS {
            let (gate, enable) =
                feature.map_or(("", String::new()), |name| (X86, format!("#[target_feature(enable = \"{name}\")]")));
            text += &format!(
                "{gate} #[allow(unused, clippy::all)] mod {path}_{index} {{\n\
                 use nearbank_netlist::simd::{{Instances, {path}::*}};\n{enable}\n{function}}}\n"
            );
        }
    }
    text
}

fn function(layout: &Layout<'_>) -> String {
    let order = if layout.is_compact { layout.clocked.clone() } else { consumers_first(layout) };
    let clocked = Section::write(layout, &order);
    let derived = Section::write(layout, &layout.derived);
    let memory = |(index, memory): (usize, &super::layout::Memory)| {
        let (ports, read_data, words) = (memory.ports, memory.read_data, memory.words);
        let tick = if layout.is_compact { "tick_apart" } else { "tick" };
        format!(
            "active |= rams[{index}].{tick}(s, [{}, {}, {}, {}, {read_data}], {words});\n",
            ports.read_address, ports.write_address, ports.write_enable, ports.write_data
        )
    };
    let memories: String = layout.memories.iter().enumerate().map(memory).collect();
    let for_each_part =
        format!("for p in 0..count.div_ceil(WIDTH).min(PARTS) {{\nlet mut diff = [splat(0); {CHAINS}];");
    let any_diff = (1..CHAINS).fold("diff[0]".to_owned(), |any, chain| format!("or({any}, diff[{chain}])"));
    format!(
        "pub fn tick(Instances {{ slots, rams, changed, count }}: Instances<'_>, edge: bool) -> bool {{\n\
         let (s, changed) = (&mut slots[..{slots}], &mut changed[..{published}]);\n\
         changed.fill(0);\nlet mut active = false;\nif edge {{\n{for_each_part}\n{clocked}\
         active |= differing({any_diff}, splat(0), p) & (!0 >> (16 - count)) != 0;\n}}\n\
         {memories}}}\n{for_each_part}\n{derived}}}\nactive\n}}\n",
        slots = layout.slots,
        published = layout.published.len(),
    )
}

/// The clocked slots with each pipeline stage before the one that feeds it, so that a register's
/// old value is dead soon after it is loaded.
fn consumers_first(layout: &Layout<'_>) -> Vec<(usize, NodeId)> {
    let mut supports: Vec<BTreeSet<usize>> = vec![];
    for node in layout.graph.nodes() {
        supports.push(match node.op {
            Op::Leaf(slot) => BTreeSet::from([slot]),
            ref op => op.operands().iter().flat_map(|operand| &supports[operand.0]).copied().collect(),
        });
    }
    let mut waiting: HashMap<usize, NodeId> = layout.clocked.iter().copied().collect();
    let sources = |slot: usize, next: NodeId| supports[next.0].iter().copied().filter(move |&source| source != slot);
    let mut readers = vec![0usize; layout.slots];
    layout.clocked.iter().flat_map(|&(slot, next)| sources(slot, next)).for_each(|source| readers[source] += 1);

    let mut order = vec![];
    let slots = || layout.clocked.iter().map(|update| update.0);
    // A feedback loop has no free slot: enter it where the fewest readers remain.
    while let Some(start) = slots().filter(|slot| waiting.contains_key(slot)).min_by_key(|&slot| readers[slot]) {
        let mut free = vec![start];
        while let Some(slot) = free.pop() {
            let Some(next) = waiting.remove(&slot) else { continue };
            order.push((slot, next));
            for source in sources(slot, next).rev() {
                readers[source] -= 1;
                if readers[source] == 0 {
                    free.push(source);
                }
            }
        }
    }
    order
}

/// Straight-line code that updates slots from the values that all slots had at its start.
struct Section<'a> {
    layout: &'a Layout<'a>,
    text: String,
    computed: Vec<bool>,
    loaded: Vec<bool>,
}

impl<'a> Section<'a> {
    fn write(layout: &'a Layout<'a>, updates: &[(usize, NodeId)]) -> String {
        let (computed, loaded) = (vec![false; layout.graph.nodes().len()], vec![false; layout.slots]);
        let mut section = Self { layout, text: String::new(), computed, loaded };
        for (done, &(slot, next)) in updates.iter().enumerate() {
            if layout.is_compact && done % STRETCH == STRETCH - 1 {
                section.end_stretch(&updates[done..]);
            }
            let chain = done % CHAINS;
            let (new, old) = (section.value(next), section.load(slot));
            section.text +=
                &format!("store(&mut s[{slot}], p, {new}); diff[{chain}] = note(diff[{chain}], {old}, {new});\n");
            if let Some(index) = layout.published.iter().position(|&published| published == slot) {
                section.text += &format!("changed[{index}] |= differing({old}, {new}, p);\n");
            }
        }
        section.text
    }

    /// A branch that is never taken, since LLVM's time grows with the square of a straight line's length. It
    /// reads `diff`, which would otherwise be computed at the very end. Slots that still hold their old values
    /// are loaded again after it, which is cheaper than spilling them.
    fn end_stretch(&mut self, to_come: &[(usize, NodeId)]) {
        self.text += "if std::hint::black_box(false) { std::hint::black_box(diff); return true; }\n";
        to_come.iter().for_each(|&(slot, _)| self.loaded[slot] = false);
    }

    fn load(&mut self, slot: usize) -> String {
        if !std::mem::replace(&mut self.loaded[slot], true) {
            self.text += &format!("let s{slot} = load(&s[{slot}], p);\n");
        }
        format!("s{slot}")
    }

    /// A variable that holds the node. Bits above a node's width are always zero.
    fn value(&mut self, id: NodeId) -> String {
        if let Op::Leaf(slot) = self.layout.graph[id].op {
            return self.load(slot);
        }
        if !std::mem::replace(&mut self.computed[id.0], true) {
            let expression = self.expression(id);
            self.text += &format!("let n{} = {expression};\n", id.0);
        }
        format!("n{}", id.0)
    }

    fn expression(&mut self, id: NodeId) -> String {
        let graph = &self.layout.graph;
        let width = graph[id].width;
        let mask = format!("splat({:#x})", u32::MAX >> (WORD_BITS - width));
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
                    if graph.value(part).is_none_or(|value| value.bits() > 0) {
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
            Op::Table { index, entries } => format!("lookup(&{entries:?}, {})", self.value(*index)),
            &Op::Binary(op, a, b) => {
                let call = format!("{}({}, {})", format!("{op:?}").to_lowercase(), self.value(a), self.value(b));
                if matches!(op, Binary::Add | Binary::Sub | Binary::Shl) { masked(call) } else { call }
            }
            Op::Leaf(_) | Op::Unassigned(_) => unreachable!("leaves are loaded, and the lowering refuses latches"),
        }
    }
}
