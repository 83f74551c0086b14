//! [`DeepRouter`]: the router for long links, short packets, multicast, reductions and failed links.
//!
//! ```text
//! incoming -> [Lookup] -> DeepInput -> DeepQueue -> DeepColumn -> outgoing
//!                                       |  ^  |         ^
//!                                   Bidder-+--|--- DeepOutput: Precedence, FlitCredits, BubbleRule, StarvationGuard
//!                                             +-> Reduction -> [SumTree] -> the results' DeepQueue
//! ```
//!
//! A queue asks, wins and reads its head in one cycle, `t`. The head crosses to the output's register in `t + 1`.

mod allocator;
mod bidder;
mod config;
mod gate;
mod head;
mod input;
mod lookup;
mod network;
mod output;
mod precedence;
mod queue;
mod reduction;
mod route;
mod router;
mod sum;
mod switch;

pub use config::{DeepFlow, DeepOptions, TreeLinks};
pub use head::{Reach, Summands};
pub use lookup::{TABLE_ENTRIES, TableWrite, Way, table_address};
pub use network::DeepTorus;
pub use router::DeepRouter;
pub use sum::Summer;

use crate::{LOCAL, PORTS};
use nearbank_kit::prelude::Bits;

/// An escape queue for each port, then an adaptive one for each, and last the queue of the router's own sums.
const QUEUES: usize = 2 * PORTS + 1;
/// The local port's adaptive queue, which holds the node's contributions to reductions.
const CONTRIBUTIONS: usize = PORTS + LOCAL;
const RESULTS: usize = QUEUES - 1;
/// One bit for each queue.
type Queues = Bits<QUEUES>;
/// A number of flits, up to a whole queue of the greatest depth.
type Flits = Bits<9>;

/// Whether the crossbar joins a queue to an output. No escape route turns back, and a contribution leaves its queue
/// by the crossbar only to go back to the node.
fn is_joined(queue: usize, output: usize) -> bool {
    if queue == CONTRIBUTIONS { output == LOCAL } else { queue >= LOCAL || output != queue }
}
