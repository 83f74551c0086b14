//! The parts that every family of circuits is built from: [`stream`]s with their queues and memories, [`float`]ing-point
//! pipelines, the parts of a [`link`] layer, and [`axi`], [`axis`] and [`dma`] ports.
//! A circuit's file starts with `use nearbank_kit::prelude::*`.
//!
//! It uses `nearbank-spec` and `nearbank-netlist`, and no family.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

pub mod axi;
pub mod axi_lite;
pub mod axis;
pub mod dma;
pub mod float;
pub mod link;
pub mod prelude;
pub mod stream;
