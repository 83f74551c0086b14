//! Maps language models onto the nearbank device.

pub mod model;
pub mod sampling;
