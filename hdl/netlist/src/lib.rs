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

pub mod build;
mod circuit;
mod compile;
mod design;
mod error;
mod interpret;
mod lower;
mod sim;
mod verilog;

pub use circuit::{BitReader, BitWriter, Pack, Replicas, UseDsp, check_source};
pub use compile::{BlockType, Style, compile};
pub use design::{Design, Direction, PortInfo, Terminal};
pub use error::Error;
pub use interpret::Interpreter;
pub use lower::{lower, lower_new};
#[doc(hidden)]
pub use sim::simd;
pub use sim::simd::{LANES, Lanes};
pub use sim::{
    Frame, Io, Kernel, Model, Observer, Options, Port, PortLanes, Simd, Simulator, WaveFile, WaveFormat, WaveSignal,
    reborrow,
};
pub use verilog::{NO_DSP_MACRO, VerilogFile};

/// For the code that [`named_block!`] and [`compile()`] write.
#[doc(hidden)]
pub mod private {
    pub use crate::lower::name_tag;
    pub use crate::sim::{Cursor, Instances, Outcome, Ram, Variant};
}
