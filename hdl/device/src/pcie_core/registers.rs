//! The registers that a core gains behind a BAR.

use std::fmt::Write;

use nearbank_kit::prelude::*;
use nearbank_spec::registers::{self, PIECE_BYTES};

choice! {
    /// A register of the interrupt. Its code is its offset in pieces from [`InterruptRegister::BASE`].
    pub enum InterruptRegister {
        /// What has happened, a bit for each MSI vector. Writing 1 to a bit clears it.
        Causes,
        /// The `TO_HOST_POSITION` at the program's end.
        EndPosition,
        /// The `STARTED` at the program's end. Writing it asks for one interrupt there.
        EndStarted,
    }
}

choice! {
    /// Why the core interrupts. The code is the MSI vector.
    pub enum Cause {
        /// The program has ended.
        Done,
        /// The device has stopped at a fault.
        Fault,
    }
}

impl InterruptRegister {
    /// They lie in a gap of the core's own map.
    pub const BASE: u32 = 0x200;

    /// Its byte address.
    pub const fn offset(self) -> u32 {
        Self::BASE + self as u32 * PIECE_BYTES
    }

    /// Its name in the manual, and after `NEARBANK_` in C.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Causes => "INTERRUPT_CAUSES",
            Self::EndPosition => "END_POSITION",
            Self::EndStarted => "END_STARTED",
        }
    }
}

/// The core's C header, and then these registers and the vectors.
pub fn c_header() -> String {
    let mut text =
        registers::c_header() + "\n/* Behind a PCI Express BAR. A vector is also its bit in the causes. */\n";
    let offsets = InterruptRegister::ALL.iter().map(|register| (register.name(), register.offset()));
    for (name, value) in offsets.chain([("VECTOR_DONE", Cause::Done as u32), ("VECTOR_FAULT", Cause::Fault as u32)]) {
        writeln!(text, "#define NEARBANK_{name} {value:#x}u").expect("a string takes any text");
    }
    text
}
