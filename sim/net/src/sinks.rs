//! The nodes' receiving side.

use fixedbitset::FixedBitSet;
use rand::{Rng, SeedableRng};

use super::{Experiment, Nodes};
use crate::Random;

/// Takes the packets that arrive, and gives their credits back unless it stalls.
pub(super) struct Sinks {
    /// The credits that each port owes, and the ports that owe any, in order.
    owed: Vec<usize>,
    owing: FixedBitSet,
    stall: f64,
    random: Random,
}

impl Sinks {
    pub fn new(experiment: &Experiment) -> Self {
        let (ports, random) = (experiment.shape.nodes(), Random::seed_from_u64(!experiment.seed));
        Self { owed: vec![0; ports], owing: FixedBitSet::with_capacity(ports), stall: experiment.stall, random }
    }

    pub fn serve(&mut self, nodes: &mut Nodes) {
        for &(port, _) in nodes.network.received().iter().filter(|(_, flit)| flit.head) {
            self.owed[port] += 1;
            self.owing.insert(port);
        }
        for port in self.owing.clone().ones() {
            if self.stall == 0.0 || !self.random.random_bool(self.stall) {
                nodes.network.return_credit(port);
                self.owed[port] -= 1;
                self.owing.set(port, self.owed[port] > 0);
            }
        }
    }
}
