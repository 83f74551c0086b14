//! The nearbank circuits, compiled, with the two things around them that are models and not
//! circuits: the DRAM cell arrays and the host.

mod activity;
mod cells;
mod commands;
mod host;
mod listing;
mod machine;
mod memory_port;
mod network;
mod routines;
mod session;
mod system;
#[doc(hidden)]
pub mod text;

pub use activity::Activity;
pub use cells::Cells;
pub use commands::{CommandLog, CommandPorts, command_name};
pub use host::{Host, ScriptedHost};
pub use listing::{Execution, Listing};
pub use machine::{Machine, MachineOptions, Observer, reborrow};
pub use memory_port::MemoryPort;
pub use nearbank_circuits::cxl::Fabric;
pub use nearbank_kernels::KERNELS;
pub use network::{Flit, Network};
pub use routines::Routines;
pub use system::System;

/// Sixteen BF16 bit patterns: one word of a bank or a buffer.
pub type Word = [u16; nearbank_circuits::float::LANES];

/// A word as the 32-bit pieces that a port carries.
pub fn to_port_words(word: &Word) -> [u32; 8] {
    std::array::from_fn(|pair| u32::from(word[2 * pair]) | u32::from(word[2 * pair + 1]) << 16)
}

/// The inverse of [`to_port_words`].
pub fn from_port_words(pieces: impl IntoIterator<Item = u32>) -> Word {
    let mut word = Word::default();
    for (pair, piece) in word.chunks_exact_mut(2).zip(pieces) {
        pair.copy_from_slice(&[piece as u16, (piece >> 16) as u16]);
    }
    word
}
