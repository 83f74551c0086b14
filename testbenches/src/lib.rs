//! A testbench for each nearbank block, the golden models that check them, and the flows that take
//! a block to Verilog simulators and to place and route.

pub mod benches;
mod files;
pub mod flow;
mod golden;
pub mod net;
mod recording;
pub mod wave;

pub use golden::layer_errors::{LayerError, LayerErrors};
