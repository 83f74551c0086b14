//! Maps language models onto nearbank devices: checkpoint, placement, operators, instructions.
//!
//! [`model`] reads a checkpoint. A [`Plan`] gives its layers their places, and each becomes the programs of its
//! [`Operator`]s, which a [`Runner`] runs on the circuits. [`perf`] times a part of that, and [`trace`] replays
//! aim_simulator's traces. An [`Image`] is a placed model for a board, where a runner can work too.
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

mod image;
pub mod model;
mod operators;
pub mod perf;
mod run;
pub mod trace;
mod transformer;

pub use image::Image;
pub use operators::memory::Region;
pub use operators::{Operator, activation};
pub use run::{Devices, Focus, Generation, LayerOutput, NewToken, Runner, Scoring, StopReason, Usage, sampling};
pub use transformer::plan::Plan;
pub use transformer::planner::{Goal, PlanRequest};
pub use transformer::{SavedLayer, Share};
