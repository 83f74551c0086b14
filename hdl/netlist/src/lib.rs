//! Lowers rust-hdl circuits to a word-level netlist, and from it to Verilog and to a compiled
//! simulator whose SIMD lanes are the identical instances of a block.
//!
//! ```text
//! circuit --lower--> Design --+-- Design::verilog
//!                             +-- Interpreter
//!                             +-- compile (in build.rs) --> Kernel --> Simulator
//! ```
//!
//! A construct that cannot be translated faithfully is an [`Error`] that names the block and the
//! signal. Some faults are lost before rust-hdl builds its syntax tree; [`check_source`] finds those.

mod compile;
mod design;
mod error;
mod flatten;
mod graph;
mod interpret;
mod lower;
mod pack;
mod replicas;
mod sim;
#[doc(hidden)]
pub mod simd;
mod source_check;
mod verilog;

pub use compile::{Style, compile, compile_compact, compile_styled};
pub use design::{Design, Direction, PortInfo};
pub use error::Error;
pub use interpret::Interpreter;
pub use lower::lower;
pub use pack::{BitReader, BitWriter, Pack};
pub use replicas::Replicas;
pub use sim::{
    Io, Kernel, Model, Options, Port, PortLanes, Simd, Simulator, WaveFile, WaveFormat, WaveSignal, Waveform,
};
pub use simd::{LANES, Lanes};
pub use source_check::check_source;
pub use verilog::VerilogFile;

#[doc(hidden)]
pub mod private {
    pub use crate::lower::name_tag;
    pub use crate::sim::{Cursor, Instances, Outcome, Ram, Variant};
}

/// Gives a block's Verilog module the name of its Rust type. Write it inside `impl Logic`.
///
/// rust-hdl does not expose type names, so a block without this line is named after its field.
#[macro_export]
macro_rules! named_block {
    () => {
        fn timing(&self) -> Vec<TimingInfo> {
            $crate::private::name_tag::<Self>()
        }
    };
}
