//! The CENT near-memory accelerator and a router for a 3D torus, as synchronous rust-hdl circuits.
//!
//! | Module | Holds |
//! |---|---|
//! | [`device`] | A whole device, which runs the instructions of [`isa`] on the next four |
//! | [`pim`] | A DRAM channel: its controller, its Global Buffer, and a processing unit beside each bank |
//! | [`pnm`] | The Shared Buffer, and the accumulators, reducers and exponent units on its ports |
//! | [`riscv`] | The cores, for rare scalar work |
//! | [`cxl`] | A device's port, and the switch or the adapters that join devices into a [`Cluster`] |
//! | [`torus`] | The router, and a torus of them |
//! | [`axis`], [`on_chip`] | For FPGA projects: the PU and the router on AXI4-Streams, and a device with no DRAM |
//! | [`float`], [`stream`] | The arithmetic, queues and memories that the rest is built from |
//!
//! [`Circuit`] names the blocks that can be simulated and exported alone, and gives their netlists.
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
