//! What a deep router is built with, and what it is told.

use super::queue::Errand;
use super::{Flits, QUEUES};
use crate::{FRAME_WORDS, SerialLink};
use crate::{LINKS, RouterSize};
use nearbank_kit::prelude::*;

record! {
    /// How a [`super::DeepRouter`] spends credits, in flits. All routers of a torus need the same.
    pub struct DeepFlow {
        /// What may be used of each queue: from two of the longest packets to the whole queue.
        buffer: Flits,
        /// The longest packet, head included, up to 128.
        longest: Flits,
        /// The node's packets wait for a channel with so much room, from `longest` up, until they grow impatient.
        reserve: Flits,
        /// What the node has room for: `longest` for each of the router's credits.
        node_buffer: Flits,
        /// Treats every packet as ordered.
        in_order: bool,
        /// Lets a packet enter a ring on one credit. A torus without tables can then deadlock.
        without_bubble: bool,
    }
}

record! {
    /// A router's place in the tree that reductions climb and their results descend. A bit for each link.
    pub struct TreeLinks {
        /// One-hot; zero at the root.
        parent: Bits<LINKS>,
        /// Those whose far ends have this router as their parent.
        children: Bits<LINKS>,
    }
}

record! {
    /// The optional blocks that stand round a switch.
    pub(super) struct Fittings {
        tables: bool,
        reduction: bool,
    }
}

/// What a torus of [`super::DeepRouter`]s has beyond a [`crate::TorusConfig`]'s other fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeepOptions {
    /// In flits, head included.
    pub longest_packet: usize,
    /// The packets that a node has room for; by default as many as a queue.
    pub node_slots: Option<usize>,
    /// Whether routes come from tables, which can lead round failed links; by default not.
    pub tables: bool,
    /// Whether the routers have adders; by default not.
    pub reduction: bool,
    /// Whether each link has a [`SerialLink`] at both ends, and a cable of a cycle at least; by default not. That needs
    /// flits of 64 bits.
    pub serial: bool,
}

impl DeepOptions {
    /// The defaults.
    pub fn new(longest_packet: usize) -> Self {
        Self { longest_packet, node_slots: None, tables: false, reduction: false, serial: false }
    }

    /// The cycles from spending a credit to having it back, if nothing waits.
    pub fn round_trip(&self, link_delay: usize) -> usize {
        let link_layer = if self.serial { SerialLink::LATENCY + FRAME_WORDS + self.longest_packet } else { 0 };
        6 + 2 * (link_delay + link_layer + usize::from(self.tables))
    }

    /// The bits in the memories of one router's queues: the flits, and room for a route beside each.
    pub fn queue_bits(size: RouterSize) -> usize {
        QUEUES * size.queue_flits() * (size.flit_bits() + Errand::BITS)
    }
}
