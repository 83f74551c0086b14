//! What a run found.

use nearbank_circuits::torus::AXES;
use serde::Serialize;

use super::{BlockedQueue, Faults, Percentiles, Unsteady};

/// How busy one link was during the measurement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LinkUse {
    /// The node that it leaves.
    pub node: [usize; AXES],
    /// The way it leads, as in `x+`.
    pub direction: &'static str,
    /// The share of the cycles in which it carried a flit.
    pub busy: f64,
}

impl LinkUse {
    /// Of `busy`; zeros if there are no links.
    pub(super) fn mean_and_max(links: &[Self]) -> (f64, f64) {
        let busy = || links.iter().map(|link| link.busy);
        (busy().fold(0.0, |sum, busy| sum + busy) / links.len().max(1) as f64, busy().fold(0.0, f64::max))
    }
}

/// The outcome of [`super::Experiment::run`]. Loads are in flits/node/cycle, and times in cycles.
///
/// If it is `unsteady`, the loads and the links' use tell only of the measured cycles, and not of the torus.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NetReport {
    /// The load that was asked for.
    pub offered: f64,
    /// What arrived during the measurement.
    pub accepted: f64,
    /// At the node that received least.
    pub accepted_min_node: f64,
    /// From the node that got least into the torus.
    pub sent_min_node: f64,
    /// [`super::Experiment::bound`].
    pub bound: f64,
    /// The torus does not keep up with the load, so the latency grows for as long as a run lasts.
    pub saturated: bool,
    /// Why the run reached no steady state, if it did not. In saturation, that is a steady throughput.
    pub unsteady: Option<Unsteady>,
    /// The mean, from a packet's making to its tail's arrival. `None` if saturated or unsteady.
    pub latency: Option<f64>,
    /// Of the same packets.
    pub latency_percentiles: Option<Percentiles>,
    /// The mean from a head's entry instead, which has a meaning in saturation too.
    pub network_latency: Option<f64>,
    /// The mean that the pattern's packets would take in an empty torus.
    pub zero_load_latency: f64,
    /// From one router's input to the next one's, unloaded.
    pub hop_cycles: u64,
    /// The mean length of the pattern's routes.
    pub mean_hops: f64,
    /// Packets delivered and checked, warm-up and drain included.
    pub packets: u64,
    /// Packets that had no path, and came back to their senders marked so. No other figure counts them.
    pub unreachable: u64,
    /// Reductions whose sums reached every node, and were checked.
    pub reductions: u64,
    /// How often a serial link went back to send frames again, warm-up and drain included.
    pub retries: u64,
    /// Packets that went in and are nowhere.
    pub lost: u64,
    /// Packets that arrived wrongly.
    #[serde(flatten)]
    pub faults: Faults,
    /// The torus stopped with packets in its queues.
    pub deadlock: bool,
    /// How many.
    pub stuck: u64,
    /// Queues of which each waits for the next, and the last for the first.
    pub deadlock_cycle: Vec<BlockedQueue>,
    /// The mean of `links`.
    pub link_use_mean: f64,
    /// Their maximum.
    pub link_use_max: f64,
    /// Every link that works, along an axis of two nodes or more.
    #[serde(skip)]
    pub links: Vec<LinkUse>,
    /// Warm-up, measurement and drain.
    pub simulated_cycles: u64,
}

impl NetReport {
    /// Whether every packet that went in came out, once, whole, and at the right node.
    pub fn passed(&self) -> bool {
        !self.deadlock && self.lost == 0 && self.faults == Faults::default()
    }
}
