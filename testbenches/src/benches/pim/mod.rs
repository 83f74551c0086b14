//! The benches of the PU, the controller and the whole channel.
//!
//! `micro_ops` makes the random work for the last two, and `controller` drives the ports that they share.

pub(super) mod activation;
pub(super) mod channel;
pub(super) mod channel_control;
mod controller;
pub(super) mod micro_ops;
mod pending;
pub(super) mod pu;
