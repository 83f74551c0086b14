//! What can go wrong between a circuit and its back ends.

/// A circuit that cannot be translated or simulated faithfully.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct Error {
    place: String,
    problem: String,
}

impl Error {
    pub(crate) fn new(place: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { place: place.into(), problem: problem.into() }
    }

    pub(crate) fn in_block(block: &str, problem: impl Into<String>) -> Self {
        Self::new(format!("block `{block}`"), problem)
    }

    pub(crate) fn at_signal(block: &str, signal: &str, problem: impl Into<String>) -> Self {
        Self::new(format!("block `{block}`, signal `{}`", signal.replace('$', ".")), problem)
    }
}
