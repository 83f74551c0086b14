//! The testbenches.

use anyhow::Result;
use nearbank_circuits::Circuit;

use crate::recording::Recording;

/// The busy part of a block's bench, for replay on other back ends.
pub(crate) fn stimulus(circuit: Circuit, seed: u64) -> Result<Recording> {
    anyhow::bail!("{circuit:?} {seed}")
}
