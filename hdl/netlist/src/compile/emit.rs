//! Writes kernels as explicit vector operations, once for each instruction set.

use std::collections::BTreeSet;

use super::Style;
use super::schedule::Schedule;
use super::section::Section;
use crate::sim::{BUNDLES, OUTPUTS, Variant};

/// An instruction set that a kernel is written for.
#[derive(Clone, Copy, PartialEq)]
struct Path {
    /// In [`crate::simd`].
    module: &'static str,
    x86_features: Option<&'static str>,
}

const SCALAR: Path = Path { module: "scalar", x86_features: None };
const PORTABLE: Path = Path { module: "portable", x86_features: None };
const AVX2: Path = Path { module: "avx2", x86_features: Some("avx2") };
const AVX512: Path = Path { module: "avx512", x86_features: Some("avx512f,avx512bw,avx512dq,avx512vl") };
/// In the order of [`crate::Simd`].
const VECTOR_PATHS: [Path; 3] = [PORTABLE, AVX2, AVX512];
const X86: &str = "#[cfg(target_arch = \"x86_64\")]";

/// A kernel that is ready to be written.
pub(super) struct Source {
    pub name: String,
    pub fingerprint: u64,
    pub style: Style,
    pub schedule: Schedule,
}

pub(super) fn source(kernels: &[Source]) -> String {
    let (mut table, mut modules) = (String::new(), String::new());
    for (index, kernel) in kernels.iter().enumerate() {
        // A module for each function lets the compiler work on them in parallel.
        let mut add = |path: Path| {
            let (gate, name) = (if path.x86_features.is_some() { X86 } else { "" }, path.module);
            modules += &format!(
                "{gate} #[allow(unused, clippy::all)] mod {name}_{index} {{\n\
                 use nearbank_netlist::{{private::*, simd::{{align_stack, flags_if, seldom, {name}::*}}}};\n{}}}\n",
                kernel.functions(path)
            );
            format!("{gate} {name}_{index}::tick, ")
        };
        let (has_lanes, has_scalar) = match kernel.style {
            Style::Lanes | Style::Compact => (true, false),
            Style::LanesOrLone => (true, true),
            Style::Lone | Style::Whole => (false, true),
        };
        let paths: String = VECTOR_PATHS.into_iter().filter(|_| has_lanes).map(&mut add).collect();
        let lone = if has_scalar { format!("Some({})", add(SCALAR)) } else { "None".into() };
        let whole = (kernel.style == Style::Whole).then_some(&kernel.name);
        table += &format!(
            "nearbank_netlist::Kernel {{ fingerprint: {:#x}, paths: &[{paths}], lone: {lone}, whole: {whole:?},\n\
             variant: nearbank_netlist::private::{} }},\n",
            kernel.fingerprint,
            kernel.variant()
        );
    }
    format!("/// The compiled blocks.\npub static KERNELS: &[nearbank_netlist::Kernel] = &[\n{table}];\n{modules}")
}

impl Source {
    fn variant(&self) -> String {
        let Schedule { machine, homes, rings, places, .. } = &self.schedule;
        let ports: Vec<_> = machine.ports.iter().map(|&slot| (homes[slot].place, homes[slot].dirties)).collect();
        let shown = |&(slot, shift): &(usize, usize)| homes[slot].is_fixed.then_some((homes[slot].place, shift));
        let registers: Vec<_> = machine.registers.iter().map(shown).collect();
        let lines: Vec<_> = rings.iter().map(|ring| ring.latency as u8).collect();
        let variant = Variant {
            slots: *places,
            ports: &ports,
            registers: &registers,
            initial: &self.schedule.initial(),
            lines: &lines,
        };
        format!("{variant:?}").replace('[', "&[")
    }

    /// A vector holds `WIDTH` of a slot's lanes, so `edge` and `outputs` are called for each part `p` in use. Given
    /// a window that starts at that part, they need one base address; inlined, LLVM would spill one for each slot.
    fn functions(&self, path: Path) -> String {
        let (schedule, is_lone) = (&self.schedule, path == SCALAR);
        let enable =
            path.x86_features.map_or(String::new(), |feature| format!("#[target_feature(enable = \"{feature}\")]"));
        let (places, rings, memories) = (schedule.places, schedule.rings.len(), schedule.memory_flags.len());
        let (slots, count, inline) = match path {
            SCALAR => (places.div_ceil(crate::LANES), "1usize", "#[inline]"),
            AVX512 => (places, "*count", "#[inline]"),
            _ => (places, "*count", "#[inline(never)]"),
        };
        let function = |name: &str, inline: &str, body: String| {
            format!(
                "{inline} {enable} fn {name}(s: &mut [V; {} * PARTS + 1], cursors: &mut [Cursor; {rings}], \
                 changed: &mut [u16; {BUNDLES}], p: usize, in_use: u16, dirty: u64) -> Outcome {{\n\
                 let (mut now, mut published) = (0u64, 0u64);\n{body}Outcome {{ dirty: now, published }}\n}}\n",
                places - 1
            )
        };
        let call = |name: &str| {
            format!(
                "for p in 0..parts {{ let outcome = {name}(window(s, p), cursors, changed, p, in_use, dirty);\n\
                 now |= outcome.dirty; published |= outcome.published; }}\n"
            )
        };
        let nothing = BTreeSet::new();
        let mut outputs = Section::new(schedule, is_lone, &nothing);
        outputs.write(&schedule.machine.derived, None);
        format!(
            "{}{}{enable} pub fn tick(instances: &mut Instances, s: &mut [Lanes], dirty: u64, is_edge: bool) \
             -> Outcome {{\nlet Instances {{ rams, cursors, count, changed }} = instances;\n\
             let (s, rams) = (&mut s[..{slots}], &mut rams[..{memories}]);\n\
             let cursors = cursors.first_chunk_mut().unwrap();\n\
             let (parts, in_use) = (if PARTS == 1 {{ 1 }} else {{ ({count}).div_ceil(WIDTH).min(PARTS) }}, \
             !0u16 >> (16 - {count}));\n\
             let (mut now, mut published) = (0u64, 0u64);\nif is_edge {{\n{}{}}}\n\
             if (now | dirty) & {OUTPUTS:#x} != 0 {{ {} }}\n\
             Outcome {{ dirty: now & !{OUTPUTS:#x}, published }}\n}}\n",
            function("edge", inline, self.edge(is_lone)),
            function("outputs", "#[inline]", outputs.text),
            call("edge"),
            self.lines_and_memories(),
            call("outputs"),
        )
    }

    /// Code that runs the regions whose flags are in `dirty`, and raises those for the next edge in `now`.
    fn edge(&self, is_lone: bool) -> String {
        let (kept, nothing) = (self.schedule.read_late(), BTreeSet::new());
        let mut start = Section::new(&self.schedule, is_lone, &nothing);
        kept.iter().for_each(|&slot| drop(start.load(slot)));
        let mut text = start.text + if is_lone { "" } else { "align_stack();\n" };
        for (flag, region) in self.schedule.regions.iter().enumerate() {
            let mut section = Section::new(&self.schedule, is_lone, &kept);
            section.write(&region.updates, region.enable);
            text += &format!("if dirty & 1 << {flag} != 0 {{\n{}}}\n", section.text);
        }
        text
    }

    /// A memory runs at the edge that changes what it is asked, and at the next, which sees that one's write.
    fn lines_and_memories(&self) -> String {
        let (schedule, mut text) = (&self.schedule, String::new());
        for (index, ring) in schedule.rings.iter().enumerate() {
            let readers = schedule.dirtied_by(ring.slots.iter().copied());
            text += &format!("now |= cursors[{index}].advance({}, {readers:#x});\n", ring.latency);
        }
        for (index, (memory, flag)) in schedule.machine.memories.iter().zip(&schedule.memory_flags).enumerate() {
            let (places, words) = (memory.slots().map(|slot| schedule.homes[slot].place), memory.words);
            let access = match self.style {
                Style::Compact => format!("rams[{index}].tick_apart(s, {places:?}, {words})"),
                _ => format!("access::<{}, {}, {words}>(&mut rams[{index}], s, parts, in_use)", places[0], places[4]),
            };
            let readers = schedule.dirtied_by(memory.reply());
            text +=
                &format!("if (now | dirty) & {flag:#x} != 0 {{ now |= flags_if({access}.into(), {readers:#x}); }}\n");
        }
        text
    }
}
