//! Writes kernels as explicit vector operations, once for each instruction set.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::ToPrimitive;

use super::Layout;
use super::regions::{FIRST_EDGE, Schedule, Update};
use crate::graph::{Binary, NodeId, Op, WORD_BITS};
use crate::{LANES, Lanes};

/// Each path's module in [`crate::simd`], and the x86 feature that it needs.
const PATHS: [(&str, Option<&str>); 3] = [("portable", None), ("avx2", Some("avx2")), ("avx512", Some("avx512f"))];
/// A compact kernel breaks its straight line after this many updates.
const STRETCH: usize = 12;
const X86: &str = "#[cfg(target_arch = \"x86_64\")]";

pub(super) fn source(layouts: &[Layout<'_>]) -> String {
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
    for (index, layout) in layouts.iter().enumerate() {
        for (path, feature) in PATHS {
            let (gate, enable) =
                feature.map_or(("", String::new()), |name| (X86, format!("#[target_feature(enable = \"{name}\")]")));
            text += &format!(
                "{gate} #[allow(unused, clippy::all)] mod {path}_{index} {{\n\
                 use nearbank_netlist::simd::{{Instances, {path}::*}};\n{}}}\n",
                function(layout, &enable)
            );
        }
    }
    text
}

/// A vector holds `WIDTH` of a slot's lanes, so `edge` and `outputs` are called for each part `p` in use. Given a
/// window that starts at that part, they need one base address; inlined, LLVM would spill one for each slot.
fn function(layout: &Layout<'_>, enable: &str) -> String {
    let mut outputs = Section::new(layout, BTreeMap::new());
    outputs.write(&layout.derived);
    let memory = |(index, memory): (usize, &super::layout::Memory)| {
        let (ports, read_data, words) = (memory.ports, memory.read_data, memory.words);
        let tick = if layout.is_compact { "tick_apart" } else { "tick" };
        format!(
            "active |= rams[{index}].{tick}(s, [{}, {}, {}, {}, {read_data}], {words});\n",
            ports.read_address, ports.write_address, ports.write_enable, ports.write_data
        )
    };
    let memories: String = layout.memories.iter().enumerate().map(memory).collect();
    let (slots, published) = (layout.slots, layout.published.len());
    let parameters =
        format!("s: &mut [V; {} * PARTS + 1], changed: &mut [u16; {published}], p: usize, in_use: u16", slots - 1);
    format!(
        "#[inline(never)] {enable} fn edge({parameters}, mut stirred: u64) -> u64 {{\n{}now\n}}\n\
         #[inline] {enable} fn outputs({parameters}) -> u64 {{\n{}0\n}}\n\
         {enable} pub fn tick(instances: Instances<'_>, is_edge: bool) -> bool {{\n\
         let Instances {{ slots, rams, changed, count, stirred }} = instances;\n\
         let (s, changed) = (&mut slots[..{slots}], changed.first_chunk_mut::<{published}>().unwrap());\n\
         let (parts, in_use) = (count.div_ceil(WIDTH).min(PARTS), !0 >> (16 - count));\n\
         changed.fill(0);\nlet mut active = false;\nif is_edge {{\nlet before = std::mem::take(stirred);\n\
         for p in 0..parts {{ *stirred |= edge(window(s, p), changed, p, in_use, before); }}\n\
         active = *stirred != 0;\n{memories}}}\n\
         for p in 0..parts {{ outputs(window(s, p), changed, p, in_use); }}\nactive\n}}\n",
        edge(layout),
        outputs.text,
    )
}

/// Code that applies an edge, given in `stirred` the flags of the last one, and leaves its own in `now`.
fn edge(layout: &Layout<'_>) -> String {
    let Schedule { always, regions, flags } = Schedule::of(layout);
    let mut section = Section::new(layout, flags);
    for (&input, shadow) in &layout.shadows {
        if let Some(&flag) = section.flags.get(&input) {
            let value = section.load(input);
            section.text += &format!(
                "stirred |= u64::from(differing(s[{shadow} * PARTS], {value}, p) != 0) << {flag};\n\
                 s[{shadow} * PARTS] = {value};\n"
            );
        }
    }
    section.write(&always);
    for region in regions {
        // What is still in memory is read again there, which is cheaper than keeping it.
        section.computed.fill(false);
        section.loaded.fill(false);
        always.iter().for_each(|&(slot, _)| section.loaded[slot] = true);
        section.text += &format!("if stirred & {:#x} != 0 {{\n", region.stirred_by | 1 << FIRST_EDGE);
        section.write(&region.updates);
        section.text += "}\n";
    }
    section.text
}

/// Straight-line code that updates slots from the values that all slots had at its start.
struct Section<'a> {
    layout: &'a Layout<'a>,
    flags: BTreeMap<usize, u32>,
    text: String,
    computed: Vec<bool>,
    loaded: Vec<bool>,
}

impl<'a> Section<'a> {
    fn new(layout: &'a Layout<'a>, flags: BTreeMap<usize, u32>) -> Self {
        let (computed, loaded) = (vec![false; layout.graph.nodes().len()], vec![false; layout.slots]);
        Self { layout, flags, text: "let mut now = 0u64;\n".into(), computed, loaded }
    }

    fn write(&mut self, updates: &[Update]) {
        let mut raised = BTreeSet::new();
        for (done, &(slot, next)) in updates.iter().enumerate() {
            if self.layout.is_compact && done % STRETCH == STRETCH - 1 {
                self.end_stretch(&updates[done..]);
            }
            let (new, old, flag) = (self.value(next), self.load(slot), self.flags.get(&slot).copied().unwrap_or(0));
            let diff = if raised.insert(flag) { "splat(0)".into() } else { format!("diff{flag}") };
            self.text += &format!("s[{slot} * PARTS] = {new}; let diff{flag} = note({diff}, {old}, {new});\n");
            if let Some(index) = self.layout.published.iter().position(|&published| published == slot) {
                self.text += &format!("changed[{index}] |= differing({old}, {new}, p);\n");
            }
        }
        for flag in raised {
            self.text += &format!("now |= u64::from(differing(diff{flag}, splat(0), p) & in_use != 0) << {flag};\n");
        }
    }

    /// A branch that is never taken, since LLVM's time grows with the square of a straight line's length. It
    /// reads `diff0`, which would otherwise be computed at the very end. Slots that still hold their old values
    /// are loaded again after it, which is cheaper than spilling them.
    fn end_stretch(&mut self, to_come: &[Update]) {
        self.text += "if std::hint::black_box(false) { std::hint::black_box(diff0); return 0; }\n";
        to_come.iter().for_each(|&(slot, _)| self.loaded[slot] = false);
    }

    fn load(&mut self, slot: usize) -> String {
        if !std::mem::replace(&mut self.loaded[slot], true) {
            self.text += &format!("let s{slot} = s[{slot} * PARTS];\n");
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
            Op::Table { index, entries } if entries.len() <= 2 * LANES => {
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
