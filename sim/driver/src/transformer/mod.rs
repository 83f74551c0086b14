//! A decoder-only transformer as programs.
//!
//! The [`planner`] makes a [`plan`]. Its [`shapes`] are divided into stages by [`cuts`], each a run of [`task`]s. A stage
//! has a [`partition`] of each device of its group, and on it a [`placement`] in DRAM and a [`frame`] in the Shared Buffer.
//! [`stage`] gives the instructions of one, and [`step`] joins them into the devices' programs.

mod cuts;
mod cycle_model;
mod frame;
mod listing;
mod load;
mod mapping;
mod partition;
mod placement;
pub(crate) mod plan;
pub(crate) mod planner;
mod remedy;
mod sample;
mod shapes;
mod shortage;
mod stage;
mod step;
mod task;
#[cfg(test)]
mod tests;

pub use listing::SavedLayer;
pub(crate) use mapping::Mapping;
pub use mapping::Share;
use placement::Placement;
pub(crate) use sample::{Sample, SamplePart};
pub(crate) use task::LayerKind;
