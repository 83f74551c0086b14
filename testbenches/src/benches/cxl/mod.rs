//! The benches of the CXL `port`, the `switch`, either `fabric` under stress, a `system` of devices, and its `host`.
//!
//! The first three put a `testbed` round their block and load it from `patterns`. The others run a `script`.

pub(super) mod fabric;
pub(super) mod host;
mod patterns;
pub(super) mod port;
mod script;
pub(super) mod switch;
pub(super) mod system;
mod testbed;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub(crate) use tests::torus_stimulus;
