//! The stream convention, and the queues and delay lines that everything else is built from.
//!
//! A word moves in each cycle in which `valid` and `ready` are both high. A source that has raised
//! `valid` holds it and its data until then, and never waits for `ready` before raising it.
//! Fixed-latency pipelines cannot stall, so they carry `valid` alone, and whoever feeds them first
//! makes sure that there is room at the far end.
//!
//! [`Queue`] stands at that far end. `Skid` cuts the paths between two stream stages, `SkidQueue` is both, and `DeepQueue`
//! is that for block RAM. The queues of CXL messages and of a router's packets have rules of their own, and live with
//! their users.

mod deep_queue;
mod delay;
mod memory;
mod occupancy;
mod queue;
mod skid;
mod skid_queue;

pub use deep_queue::{Backlog, DeepQueue};
pub use delay::{ControlDelay, Delay};
pub use memory::{BlockMemory, Memory};
pub use queue::Queue;
pub use skid::Skid;
pub use skid_queue::SkidQueue;

use crate::prelude::*;

/// The sending end of a stream.
#[derive(LogicInterface, Default)]
#[join = "Sink"]
pub struct Source<T: Synth> {
    /// `data` holds a word.
    pub valid: Signal<Out, bool>,
    /// The word.
    pub data: Signal<Out, T>,
    /// The receiver takes it.
    pub ready: Signal<In, bool>,
}

/// The receiving end of a stream.
#[derive(LogicInterface, Default)]
pub struct Sink<T: Synth> {
    /// `data` holds a word.
    pub valid: Signal<In, bool>,
    /// The word.
    pub data: Signal<In, T>,
    /// The receiver takes it.
    pub ready: Signal<Out, bool>,
}

record! {
    /// A word that may be absent.
    pub struct Packet {
        /// The word. It keeps its last value while absent.
        word: Word,
        /// It is present.
        valid: bool,
    }
}
