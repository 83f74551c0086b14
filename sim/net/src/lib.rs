//! Loads a torus of routers with synthetic traffic, checks every packet, and measures it.
//!
//! It drives the engine's `Network` and dumps with `nearbank-wave`. It prints nothing, and knows no device or bench.
//!
//! ```
//! use nearbank_net::{Experiment, Pattern};
//!
//! let experiment = Experiment::new("4x4x2".parse().unwrap(), Pattern::Uniform, 0.2);
//! let report = experiment.run()?;
//! assert!(report.passed() && !report.saturated && report.unsteady.is_none());
//! # anyhow::Ok(())
//! ```

mod atlas;
mod bound;
mod collective;
mod deadlock;
#[cfg(test)]
mod deep_tests;
mod experiment;
mod failures;
mod latency;
mod nodes;
mod noise;
mod pattern;
mod reductions;
mod report;
mod run;
mod schedule;
mod scoreboard;
mod sinks;
mod soak;
mod sources;
mod steady;
#[cfg(test)]
mod tests;

pub use atlas::Atlas;
pub use collective::{Collective, CollectiveReport};
pub use deadlock::BlockedQueue;
pub use experiment::Experiment;
pub use failures::Failures;
pub use latency::Percentiles;
pub use nodes::Nodes;
pub use pattern::Pattern;
pub use report::{LinkUse, NetReport};
pub use scoreboard::{Cast, Delivery, Faults, Packet, Scoreboard};
pub use soak::soak_experiments;
pub use steady::Unsteady;

type Random = rand_chacha::ChaCha8Rng;

/// The names of a router's links, in port order.
pub const LINK_NAMES: [&str; nearbank_circuits::torus::LINKS] = ["x+", "x-", "y+", "y-", "z+", "z-"];
