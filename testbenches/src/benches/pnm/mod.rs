//! The benches of the Shared Buffer and the three near-memory units. `pipeline` is what those three have in common.

pub(super) mod accumulator;
pub(super) mod exponent;
mod pipeline;
pub(super) mod reducer;
pub(super) mod shared_buffer;
