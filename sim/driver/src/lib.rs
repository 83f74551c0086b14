//! Maps language models onto nearbank devices: checkpoint, placement, operators, instructions.
//!
//! ```
//! use nearbank_circuits::{device::DeviceSize, pim::Timing};
//! use nearbank_driver::{Plan, Runner, model::Source, sampling::Sampler};
//! use nearbank_engine::MachineOptions;
//!
//! let model = Source::find("tiny")?.load()?;
//! let options = MachineOptions::new(DeviceSize::default(), Timing::gddr6(250.0).unwrap());
//! let mut runner = Runner::new(&model, &options, &Plan::new(2))?;
//! runner.prefill(u32::from(b'H'), None)?;
//! let logits = runner.decode(u32::from(b'i'), None)?;
//! assert!(Sampler::greedy().pick(&logits)? < 256);
//! # anyhow::Ok(())
//! ```

pub mod activation;
mod focus;
mod generation;
mod memory;
pub mod model;
mod operators;
pub mod perf;
mod plan;
mod program;
mod readout;
mod runner;
pub mod sampling;
pub mod trace;
mod transformer;
mod usage;

pub use focus::Focus;
pub use generation::{Generation, NewToken};
pub use memory::Region;
pub use plan::Plan;
pub use program::Operator;
pub use readout::LayerOutput;
pub use runner::Runner;
pub use transformer::{SavedLayer, Share};
pub use usage::Usage;
