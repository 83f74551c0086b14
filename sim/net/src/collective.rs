//! Operations in which all nodes take part, timed from the first flit to the last.

use anyhow::{Result, ensure};
use nearbank_circuits::torus::{AXES, Reach, Summands};
use serde::Serialize;

use super::latency::Unloaded;
use super::reductions::Reductions;
use super::sinks::Sinks;
use super::{Cast, Experiment, Faults, LinkUse, Nodes, Packet, Pattern, bound, schedule};

const MAX_BYTES: usize = 1 << 30;
const PROGRESS_CYCLES: u64 = 64;

/// What the nodes do with so many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Collective {
    /// One sends them to all, and the routers make the copies.
    Broadcast,
    /// Each has them, as FP32 numbers. The routers add them up, and all get the sums.
    AllReduce,
    /// Each sends so many to each other.
    AllToAll,
}

impl Collective {
    /// All three.
    pub const ALL: &[Self] = &[Self::Broadcast, Self::AllReduce, Self::AllToAll];
    /// The packet that suits them: a head and 32 flits of payload.
    pub const PACKET_FLITS: usize = 33;

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Broadcast => "broadcast",
            Self::AllReduce => "all-reduce",
            Self::AllToAll => "all-to-all",
        }
    }
}

/// The outcome of [`Experiment::run_collective`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CollectiveReport {
    /// From the first head's entry to the last tail's arrival. `None` if that never came.
    pub collective_cycles: Option<u64>,
    /// What the payload alone would take. For an all-to-all, that is across the fullest cut of a whole torus, or through a
    /// node's port if that is slower. For the others it is through one port, and then unloaded to the farthest node.
    pub bound_cycles: u64,
    /// From one router's input to the next one's, unloaded.
    pub hop_cycles: u64,
    /// Packets delivered and checked. One with many copies counts once.
    pub packets: u64,
    /// In an all-to-all, the packets that came back to their senders. In the others, the working nodes that are cut off
    /// from the largest part, and so take no part.
    pub unreachable: u64,
    /// Packets that went in and are nowhere.
    pub lost: u64,
    /// Packets that arrived wrongly, or with a sum that is wrong in any bit.
    #[serde(flatten)]
    pub faults: Faults,
    /// The torus stopped with packets in its queues.
    pub deadlock: bool,
    /// The mean of `links`.
    pub link_use_mean: f64,
    /// Their maximum.
    pub link_use_max: f64,
    /// Every link that works, along an axis of two nodes or more.
    #[serde(skip)]
    pub links: Vec<LinkUse>,
    /// With the wait for any stray copy.
    pub simulated_cycles: u64,
}

impl CollectiveReport {
    /// Whether every node had all that was meant for it, once and whole.
    pub fn passed(&self) -> bool {
        !self.deadlock && self.lost == 0 && self.faults == Faults::default()
    }
}

/// A message cut into packets.
#[derive(Clone, Copy)]
struct Message {
    payload_flits: usize,
    /// Of each packet but the last.
    followers: usize,
}

impl Message {
    fn packets(self) -> usize {
        self.payload_flits.div_ceil(self.followers)
    }

    fn flits(self, packet: usize) -> usize {
        1 + self.followers.min(self.payload_flits - packet * self.followers)
    }
}

/// What the nodes have yet to send.
enum Senders {
    Broadcast {
        root: usize,
        cast: Cast,
        sent: usize,
    },
    AllReduce(Reductions),
    /// A round has a packet for each offset.
    AllToAll {
        offsets: Vec<usize>,
        sent: Vec<usize>,
    },
}

impl Senders {
    fn new(collective: Collective, experiment: &Experiment, nodes: &Nodes) -> Self {
        let Experiment { shape, seed, .. } = *experiment;
        let cast = if experiment.failures.is_empty() { Cast::Box([Reach::ALL; AXES]) } else { Cast::Tree };
        match collective {
            Collective::Broadcast => Self::Broadcast { root: nodes.atlas.main_root(), cast, sent: 0 },
            Collective::AllReduce => Self::AllReduce(Reductions::new(&nodes.atlas, seed)),
            Collective::AllToAll => {
                Self::AllToAll { offsets: schedule::offsets(shape, seed), sent: vec![0; shape.nodes()] }
            }
        }
    }

    /// Starts every packet that can go in now, and tells what share of all has been started.
    fn send(&mut self, message: Message, nodes: &mut Nodes) -> f64 {
        let (shape, created, packets) = (nodes.shape(), nodes.cycle, message.packets());
        let packet = |source, destination, index, ordered| {
            let address = shape.coordinates(destination);
            Packet { source, destination, address, flits: message.flits(index), ordered, created }
        };
        let (started, all) = match self {
            Self::Broadcast { root, cast, sent } => {
                if *sent < packets && nodes.can_send(*root) {
                    nodes.cast(packet(*root, *root, *sent, true), cast.clone());
                    *sent += 1;
                }
                (*sent, packets)
            }
            Self::AllReduce(reductions) => {
                if reductions.count() < packets && reductions.is_caught_up() {
                    reductions.open(nodes, message.flits(reductions.count()), Summands::Floats);
                }
                reductions.contribute(nodes);
                (reductions.count(), packets)
            }
            Self::AllToAll { offsets, sent } => {
                let each = packets * offsets.len();
                for (node, sent) in sent.iter_mut().enumerate() {
                    if !nodes.atlas.is_alive(node) {
                        *sent = each;
                    } else if *sent < each && nodes.can_send(node) {
                        let [here, offset] = [node, offsets[*sent % offsets.len()]].map(|node| shape.coordinates(node));
                        let destination = shape.node(std::array::from_fn(|axis| here[axis] + offset[axis]));
                        nodes.send(packet(node, destination, *sent / offsets.len(), false));
                        *sent += 1;
                    }
                }
                (sent.iter().copied().min().unwrap_or(each), each)
            }
        };
        started as f64 / all as f64
    }
}

impl Experiment {
    /// Refuses, with the reason, what [`Experiment::run_collective`] would.
    pub fn check_collective(&self, collective: Collective, bytes: usize) -> Result<()> {
        self.check()?;
        ensure!((1..=MAX_BYTES).contains(&bytes), "a collective takes 1 to {MAX_BYTES} bytes, not {bytes}");
        ensure!(*self.packet.end() > 1, "a collective's packets need two flits or more, as a head has no payload");
        match collective {
            Collective::AllToAll => Pattern::AllToAll.check(self.shape),
            _ => self.check_deep(true, &format!("a {} of the routers' making", collective.name())),
        }
    }

    /// Runs a collective on an empty torus, in packets of the greatest length, and checks every flit. The pattern, the load
    /// and the lengths of the run do not count. `progress` hears now and then what share has been sent.
    pub fn run_collective(
        &self,
        collective: Collective,
        bytes: usize,
        progress: impl Fn(f64),
    ) -> Result<CollectiveReport> {
        self.check_collective(collective, bytes)?;
        let (mut torus, options) = (self.torus(), self.options());
        let hop_cycles = Unloaded::measure(&torus, &options)?.hop;
        torus.deep.iter_mut().for_each(|deep| deep.reduction = collective == Collective::AllReduce);
        let mut nodes = Nodes::with_failures(&torus, &self.failures, &options, &self.tap)?;
        let payload_flits = (8 * bytes).div_ceil(self.router.flit_bits());
        let message = Message { payload_flits, followers: self.packet.end() - 1 };

        let (mut senders, mut sinks, at_start) =
            (Senders::new(collective, self, &nodes), Sinks::new(self), nodes.link_flits());
        let (mut packets, mut returned, mut last_arrival) = (0, 0, 0);
        loop {
            let share = senders.send(message, &mut nodes);
            if nodes.is_stuck() || share == 1.0 && nodes.scoreboard.in_flight() == 0 && nodes.is_silent() {
                break;
            }
            if nodes.cycle.is_multiple_of(PROGRESS_CYCLES) {
                progress(share);
            }
            nodes.step()?;
            sinks.serve(&mut nodes);
            for delivery in &nodes.delivered {
                *(if delivery.is_returned { &mut returned } else { &mut packets }) += 1;
                last_arrival = nodes.cycle;
            }
        }

        let root = nodes.atlas.main_root();
        let (bound_cycles, unreachable) = if collective == Collective::AllToAll {
            let load = bound::load(&Self { pattern: Pattern::AllToAll, ..self.clone() });
            (((payload_flits * (self.shape.nodes() - 1)) as f64 / load).round() as u64, returned)
        } else {
            let is_cut_off = |&node: &usize| nodes.atlas.is_alive(node) && !nodes.atlas.connects(root, node);
            let flight = hop_cycles * nodes.atlas.eccentricity(root) as u64;
            (payload_flits as u64 + flight, (0..self.shape.nodes()).filter(is_cut_off).count() as u64)
        };
        let (missing, deadlock) = (nodes.scoreboard.in_flight() as u64, nodes.is_deadlocked());
        let links = nodes.link_use(&at_start, last_arrival.max(1));
        let (link_use_mean, link_use_max) = LinkUse::mean_and_max(&links);
        Ok(CollectiveReport {
            collective_cycles: (missing == 0).then_some(last_arrival),
            bound_cycles,
            hop_cycles,
            packets,
            unreachable,
            lost: if deadlock { 0 } else { missing },
            faults: nodes.scoreboard.faults,
            deadlock,
            link_use_mean,
            link_use_max,
            links,
            simulated_cycles: nodes.cycle,
        })
    }
}
