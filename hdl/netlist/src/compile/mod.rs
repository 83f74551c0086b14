//! Turns block types into Rust source, for a build script to write and a crate to include.
//!
//! A block's [`Layout`] becomes a [`Machine`] with the same ports that does less work, by [`algebra`] and [`retime`]
//! or else by [`packing`]. Its [`regions`] and [`rare`] logic are what an edge can skip. They are put in order by
//! [`schedule`](mod@schedule), and written out by [`emit`], a [`section`] at a time, with [`branches`] in scalar code.

mod algebra;
mod branches;
mod emit;
mod machine;
mod packing;
mod rare;
mod regions;
mod retime;
mod schedule;
mod section;
#[cfg(test)]
mod tests;

pub(crate) use machine::Machine;

use crate::design::layout::Layout;
use crate::{Design, Error};

/// The code that a block type is compiled to. It changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// Instances are the lanes of vectors.
    Lanes,
    /// The same, laid out for size: narrow registers share words, and each instance's memory lies in one piece.
    /// That is faster for control logic with hundreds of instances.
    Compact,
    /// Scalar code, which runs one instance at a time. It is the quickest to build.
    Lone,
    /// Both `Lanes` and `Lone`. A simulation picks by the number of instances.
    LanesOrLone,
    /// Scalar code for the top of a design with all its wiring, which [`Design::whole`] asks for. It reports no changes
    /// of its outputs, so it never runs as part of another design.
    Whole,
}

impl Style {
    pub(crate) const ALL: &[Self] = &[Self::Lanes, Self::Compact, Self::Lone, Self::LanesOrLone];

    fn covers(self, other: Self) -> bool {
        self == other || (self == Self::LanesOrLone && matches!(other, Self::Lanes | Self::Lone))
    }
}

/// A block type that lies directly in wiring, or is a design's top, and so can have a kernel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BlockType<'a> {
    /// Its Rust name, as in `Queue<Request, 5>`.
    pub name: &'a str,
    /// The crate that defines it, as in `nearbank_pim`.
    pub family: &'a str,
    /// What its [`crate::named_block!`] asks for.
    pub style: Style,
}

/// Source for a module that defines `KERNELS: &[Kernel]`, one for each block type in each style that `style_of` gives it.
/// A kernel takes in everything below it. A [`crate::Simulator`] interprets the types that have none.
pub fn compile(designs: &[Design], style_of: impl Fn(BlockType<'_>) -> Option<Style>) -> Result<String, Error> {
    let mut kernels: Vec<emit::Source> = vec![];
    for design in designs {
        let mut pending = vec![design.top_index()];
        let mut seen = vec![false; design.modules.len()];
        while let Some(index) = pending.pop() {
            let module = &design.modules[index];
            if std::mem::replace(&mut seen[index], true) {
                continue;
            }
            let Some(style) = module.style else {
                pending.extend(module.instances.iter().map(|instance| instance.module));
                continue;
            };
            let Some(style) = style_of(BlockType { name: &module.rust_type, family: &module.family, style }) else {
                continue;
            };
            let layout = Layout::new(design, index)?;
            let fingerprint = layout.fingerprint();
            if !kernels.iter().any(|known| known.fingerprint == fingerprint && known.style.covers(style)) {
                let schedule = schedule(layout, style);
                kernels.push(emit::Source { name: module.rust_type.clone(), fingerprint, style, schedule });
            }
        }
    }
    Ok(emit::source(&kernels))
}

fn schedule(mut layout: Layout<'_>, style: Style) -> schedule::Schedule {
    if style == Style::Compact {
        layout.pack();
        return schedule::Schedule::whole(Machine::of(&layout));
    }
    let mut plain = Machine::of(&layout).simplified();
    if style == Style::Whole {
        plain.slots.iter_mut().for_each(|slot| slot.bundle = None);
    }
    let retimed = plain.retimed().simplified();
    // Retiming makes regions larger, so a small gain is none.
    let machine = if 5 * retimed.cost() < 4 * plain.cost() { retimed } else { plain };
    schedule::Schedule::in_regions(machine.with_held_writes())
}
