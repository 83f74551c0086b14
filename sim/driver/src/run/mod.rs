//! The host's side of a run: sending each group its programs, reading the logits back, and sampling from them.

mod devices;
mod focus;
mod generation;
mod pipeline;
pub(crate) mod readout;
mod runner;
pub mod sampling;
mod scoring;
pub(crate) mod usage;

pub use devices::Devices;
pub use focus::Focus;
pub use generation::{Generation, NewToken, StopReason};
pub use readout::LayerOutput;
pub use runner::Runner;
pub use scoring::Scoring;
pub use usage::Usage;
