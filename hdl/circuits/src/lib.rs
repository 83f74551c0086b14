//! The CENT near-memory accelerator as synchronous rust-hdl circuits.
//!
//! Every block has one clock and, where it holds control state, one synchronous, active-high reset.
//! A block's documentation is its data sheet. Latency counts clock edges: an input in cycle `n`
//! shows at the output in cycle `n + LATENCY`.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

#[macro_use]
mod prelude;

pub mod axis;
mod catalogue;
mod cluster;
pub mod cxl;
pub mod device;
pub mod float;
pub mod isa;
pub mod on_chip;
pub mod pim;
pub mod pnm;
pub mod riscv;
pub mod stream;
pub mod torus;

pub use catalogue::{Circuit, RouterBuild};
pub use cluster::Cluster;
