//! The benches of one `router`, and of a whole `network` of them.

#[cfg(test)]
pub(super) mod deep;
pub(super) mod network;
pub(super) mod router;
pub(super) mod serial;
pub(super) mod wiring;
