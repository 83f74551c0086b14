//! The nodes' receiving side.

use rand::{Rng, SeedableRng};

use super::{Experiment, Nodes};
use crate::Random;

/// Takes the packets that arrive, and gives their credits back unless it stalls.
pub(super) struct Sinks {
    /// A port for each credit that is owed, in order of port.
    owed: Vec<usize>,
    stall: f64,
    random: Random,
}

impl Sinks {
    pub fn new(experiment: &Experiment) -> Self {
        Self { owed: vec![], stall: experiment.stall, random: Random::seed_from_u64(!experiment.seed) }
    }

    pub fn serve(&mut self, nodes: &mut Nodes) {
        self.owed.extend(nodes.network.received().iter().filter(|(_, flit)| flit.head).map(|(port, _)| port));
        self.owed.sort_unstable();
        let mut previous = None;
        self.owed.retain(|&port| {
            let waits = previous.replace(port) == Some(port) || self.stall > 0.0 && self.random.random_bool(self.stall);
            if !waits {
                nodes.network.return_credit(port);
            }
            waits
        });
    }
}
