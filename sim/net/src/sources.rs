//! When each node makes a packet, and for whom.

use nearbank_circuits::torus::Reach;
use rand::{Rng, SeedableRng};

use super::scoreboard::{Cast, Packet};
use super::{Experiment, Pattern};
use crate::Random;

/// Each node makes a packet in each cycle with one chance, and queues it without limit.
///
/// Only the oldest packet of a queue is kept. The next is drawn when that one leaves, so overload costs no memory.
pub(super) struct Sources<'a> {
    experiment: &'a Experiment,
    random: Random,
    /// When each node's oldest unsent packet is made.
    pub due: Vec<u64>,
    /// How far ahead each node's last all-to-all packet went, less one.
    turns: Vec<usize>,
    log_of_no_packet: f64,
}

impl<'a> Sources<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        let (nodes, mut random) = (experiment.shape.nodes(), Random::seed_from_u64(experiment.seed));
        let turns = (0..nodes).map(|_| random.random_range(0..(nodes - 1).max(1))).collect();
        let log_of_no_packet = (-experiment.load / experiment.mean_packet()).ln_1p();
        let mut sources = Self { experiment, random, due: vec![], turns, log_of_no_packet };
        sources.due = (0..nodes).map(|_| sources.idle_cycles()).collect();
        sources
    }

    fn idle_cycles(&mut self) -> u64 {
        ((1.0 - self.random.random::<f64>()).ln() / self.log_of_no_packet) as u64
    }

    /// Takes a node's oldest packet.
    pub fn take(&mut self, source: usize) -> Packet {
        let (created, destination) = (self.due[source], self.destination(source));
        self.due[source] = (created + 1).saturating_add(self.idle_cycles());
        Packet {
            source,
            destination,
            address: self.experiment.shape.coordinates(destination),
            flits: self.length(),
            ordered: self.random.random_bool(self.experiment.ordered),
            created,
        }
    }

    /// Draws a packet's flits.
    pub fn length(&mut self) -> usize {
        self.random.random_range(self.experiment.packet.clone())
    }

    /// Draws whether a packet is a multicast, and how far. Along an axis, one in sixteen goes round the whole ring.
    pub fn cast(&mut self) -> Option<Cast> {
        let (share, random) = (self.experiment.multicast, &mut self.random);
        if share == 0.0 || !random.random_bool(share) {
            return None;
        }
        let reach = std::array::from_fn(|_| match random.random_range(0..16) {
            0 => Reach::ALL,
            any => Reach { hops: any % 4, up: random.random(), down: random.random() },
        });
        Some(if self.experiment.failures.is_empty() { Cast::Box(reach) } else { Cast::Tree })
    }

    fn destination(&mut self, source: usize) -> usize {
        let (&Experiment { shape, pattern, hot_share, .. }, nodes) = (self.experiment, self.due.len());
        match pattern {
            Pattern::AllToAll => {
                self.turns[source] = (self.turns[source] + 1) % (nodes - 1);
                (source + 1 + self.turns[source]) % nodes
            }
            Pattern::Hotspot if self.random.random_bool(hot_share) => 0,
            _ => pattern.partner(shape, source).unwrap_or_else(|| self.random.random_range(0..nodes)),
        }
    }

    /// How long these nodes' oldest packets have waited, on average.
    pub fn mean_wait(&self, nodes: &[usize], cycle: u64) -> f64 {
        nodes.iter().map(|&node| cycle.saturating_sub(self.due[node]) as f64).sum::<f64>() / nodes.len() as f64
    }
}
