//! What nearbank's hardware is, apart from its circuits: its sizes, its instruction set and its number formats.
//!
//! The circuits, the assembler, the driver and the golden models all take these from here. No circuit lives here, and
//! it uses only `nearbank-netlist`. Its enums and records derive rust-hdl's traits, because no other crate could
//! implement those for them, and a signal and a program then share one definition.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]

mod axi;
pub mod board;
mod command;
mod fabric;
mod fixed;
mod hardware;
pub mod isa;
mod memory;
mod number;
pub mod registers;
mod router_size;
mod shape;
mod size;
mod units;
mod widths;

pub use axi::*;
pub use command::Command;
pub use fabric::{DeviceCount, Fabric, Link, Topology};
pub use fixed::*;
pub use hardware::{Hardware, Parameter, Value};
pub use memory::MemoryKind;
pub use number::{Arithmetic, Bf16, Format, LANES, WORD_BYTES, Word};
pub use router_size::RouterSize;
pub use shape::Shape;
pub use size::{CoreWidth, DeviceSize, Dimension};
pub use units::Cycles;
pub use widths::*;

mod prelude {
    pub use nearbank_netlist::{choice, record};
    pub use rust_hdl_core::prelude::*;
}
