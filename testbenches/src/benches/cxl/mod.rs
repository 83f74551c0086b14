//! The benches of the CXL port, the two fabrics, and devices that talk through them.

mod endpoint;
mod fabric;
mod flows;
mod noise;
pub(super) mod port;
pub(super) mod switch;
pub(super) mod system;
mod testbed;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod torus_stimulus;

pub(super) use fabric::{BROADCAST, FULL, TORUS};
#[cfg(test)]
pub(crate) use torus_stimulus::torus_stimulus;
