//! A router for a 3D torus with virtual cut-through and the bubble rule, and a torus of them.
//!
//! ```text
//! incoming -> InputPort -> PacketQueue -> CrossbarColumn -> outgoing
//!                             |   ^             ^
//!                        Chooser -+- OutputPort: Arbiter, Credits, BubbleRule, StarvationGuard
//! ```
//!
//! The parts' data sheets count from cycle `t`, in which a request is at an arbiter. The grant shows
//! in `t + 1`, and the head flit leaves its queue in `t + 2`.
//!
//! That is [`Router`]. A [`DeepRouter`] gives up clock and area for long links, short packets, multicast, reductions and
//! routes round failed links.
//!
//! It uses `nearbank-kit` and `nearbank-spec`, and no other family.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

mod allocator;
mod arbiter;
mod axis;
mod bubble;
mod buffers;
mod cable;
mod chooser;
mod credits;
mod crossbar;
mod deep;
mod input;
mod link;
mod network;
mod output;
mod planner;
mod queue;
mod ring;
mod route;
mod router;
mod router_build;
mod screen;
mod serial;
mod starvation;
mod turns;

pub use axis::{Address, AxisRouter, AxisRouterStatus};
pub use deep::{DeepFlow, DeepOptions, DeepRouter, DeepTorus, Reach, Summands, Summer, TreeLinks};
pub use deep::{TABLE_ENTRIES, TableWrite, Way, table_address};
pub use link::longest_packet;
pub use link::{FlowControl, Header, Inlet, LinkControl, Outlet};
pub use nearbank_spec::{AXES, RouterSize, Shape};
pub use network::{Torus, TorusConfig};
pub use router::{AdaptiveRouter, DeterministicRouter, Router, RouterStatus, Routing};
pub use router_build::RouterBuild;
pub use screen::PacketLimit;
pub use serial::{Caught, SerialCatcher, SerialCore, SerialLink, SerialStatus, Taken};
pub use serial::{FRAME_FLITS, FRAME_WORDS, scrambling};

/// A router's links. Port `2 * axis` faces the next node along an axis, and the port after it the one before.
pub const LINKS: usize = 2 * AXES;
/// The port that follows the links, for the node's own traffic.
pub const LOCAL: usize = LINKS;
/// The links and the local port.
pub const PORTS: usize = LINKS + 1;
/// The most packets that a [`Router`]'s queue holds.
pub const SLOTS: usize = 4;
/// The most flits in one of the [`Router`]s' queues that are chosen at run time.
pub const SHALLOW_QUEUE_FLITS: usize = 64;
/// Cycles after a reset in which a router takes no flits.
pub const RESET_CYCLES: usize = 17;

/// An escape queue for each port, in port order, and then an adaptive one for each link.
const QUEUES: usize = PORTS + LINKS;
/// One bit for each port.
type Ports = nearbank_kit::prelude::Bits<PORTS>;
/// One bit for each queue.
type Queues = nearbank_kit::prelude::Bits<QUEUES>;

/// How many of the [`QUEUES`] a router with this many channels has.
fn queue_count(channels: usize) -> usize {
    PORTS + (channels - 1) * LINKS
}
