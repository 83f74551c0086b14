//! Maps language models onto the nearbank device: checkpoint, placement, operators, instructions.
//!
//! ```
//! use nearbank_circuits::{device::DeviceSize, pim::Timing};
//! use nearbank_driver::{Runner, model::Source, sampling::Sampler};
//! use nearbank_engine::MachineOptions;
//!
//! let model = Source::find("tiny")?.load()?;
//! let options = MachineOptions::new(DeviceSize::default(), Timing::gddr6(250.0).unwrap());
//! let mut runner = Runner::new(&model, &options, 2)?;
//! runner.prefill(u32::from(b'H'), None)?;
//! let logits = runner.decode(u32::from(b'i'), None)?;
//! assert!(Sampler::greedy().pick(&logits)? < 256);
//! # anyhow::Ok(())
//! ```

pub mod activation;
mod host;
mod memory;
pub mod model;
mod operators;
mod program;
mod runner;
pub mod sampling;
pub mod trace;
mod transformer;

pub use program::Operator;
pub use runner::{Runner, Usage};
