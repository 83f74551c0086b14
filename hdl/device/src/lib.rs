//! The CENT near-memory accelerator and a router for a 3D torus, as synchronous rust-hdl circuits.
//!
//! This crate wires the families together, and is the only one that uses them all. Each is a crate of its own, and a
//! module here.
//!
//! | Module | Holds |
//! |---|---|
//! | [`device`] | A whole device, which runs the instructions of [`isa`] on the next four |
//! | [`pim`] | A DRAM channel: its controller, its Global Buffer, and a processing unit beside each bank |
//! | [`pnm`] | The Shared Buffer, and the accumulators, reducers and exponent units on its ports |
//! | [`riscv`] | The cores, for rare scalar work |
//! | [`cxl`] | A device's port, and the switch |
//! | [`torus`] | The router, and a torus of them |
//! | [`fabric`] | The switch or the torus, with the cables and adapters that join devices into a [`Cluster`] |
//! | [`host`] | The registers through which a host drives a device over AXI4-Lite |
//! | [`pcie`], [`pcie_core`] | A PCI Express endpoint, and those registers behind its BAR |
//! | [`nic`] | A network interface, which a [`PcieNode`] puts between an endpoint and a router |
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

pub mod axis;
mod catalogue;
mod cluster;
pub mod device;
mod device_core;
pub mod fabric;
pub mod host;
mod node;
pub mod on_chip;
pub mod pcie_core;

pub use catalogue::Circuit;
pub use cluster::Cluster;
pub use device_core::DeviceCore;
pub use nearbank_cxl as cxl;
pub use nearbank_kit::{float, stream};
pub use nearbank_nic as nic;
pub use nearbank_pcie as pcie;
pub use nearbank_pim as pim;
pub use nearbank_pnm as pnm;
pub use nearbank_riscv as riscv;
pub use nearbank_spec::isa;
pub use nearbank_torus as torus;
pub use nearbank_torus::RouterBuild;
pub use node::PcieNode;
