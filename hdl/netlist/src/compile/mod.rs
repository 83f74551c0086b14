//! Turns block types into Rust source, for a build script to write and a crate to include.

mod emit;
mod layout;
mod packing;
mod regions;

pub(crate) use layout::{Layout, Register};

use crate::{Design, Error};

/// Source for a module that defines `KERNELS: &[Kernel]`, one for each block type that `is_kernel`
/// picks by its Rust name, as in `Queue<Request, 5>`.
///
/// A kernel takes in everything below it. Whatever lies above the kernels may only be wiring.
pub fn compile(designs: &[Design], is_kernel: impl Fn(&str) -> bool) -> Result<String, Error> {
    compile_compact(designs, is_kernel, |_| false)
}

/// The same, with the kernels that `is_compact` picks laid out for size: narrow registers share words, and
/// each instance's memory lies in one piece. That is faster for control logic with hundreds of instances.
pub fn compile_compact(
    designs: &[Design],
    is_kernel: impl Fn(&str) -> bool,
    is_compact: impl Fn(&str) -> bool,
) -> Result<String, Error> {
    let mut layouts: Vec<Layout<'_>> = vec![];
    for design in designs {
        let mut pending = vec![design.top_index()];
        let mut seen = vec![false; design.modules.len()];
        while let Some(index) = pending.pop() {
            let module = &design.modules[index];
            if std::mem::replace(&mut seen[index], true) {
                continue;
            }
            if !is_kernel(&module.rust_type) {
                pending.extend(module.instances.iter().map(|instance| instance.module));
                continue;
            }
            let layout = Layout::new(design, index, is_compact(&module.rust_type))?;
            if layouts.iter().all(|known| known.fingerprint() != layout.fingerprint()) {
                layouts.push(layout);
            }
        }
    }
    Ok(emit::source(&layouts))
}
