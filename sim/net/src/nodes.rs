//! The nodes' side of the local ports: whole packets in and out, on credits.

use anyhow::{Result, ensure};
use nearbank_circuits::torus::{AXES, LINKS, Reach, Shape, TorusConfig, table_address};
use nearbank_engine::{Flit, Network, Observer};
use nearbank_netlist::Options;

use super::scoreboard::{Cast, Delivery, Packet, Scoreboard};
use super::{Atlas, Failures, LINK_NAMES, LinkUse};
use nearbank_wave::Tap;

/// Longer than any packet stays unseen in an empty router.
const SETTLING_CYCLES: u64 = 16;

/// A serial link may be silent for several of its time-outs.
const RETRY_CYCLES: usize = 1000;

/// For how long a link may keep a flit.
fn link_cycles(torus: &TorusConfig) -> usize {
    torus.link_delay + if torus.deep.is_some_and(|deep| deep.serial) { RETRY_CYCLES } else { 0 }
}

/// Cycles without a moving flit after which none will ever move. It outlasts a survey's two laps of a ring.
fn patience(torus: &TorusConfig) -> u64 {
    let longest_ring = torus.shape.sizes().into_iter().max().unwrap_or(1);
    (1000 + 4 * longest_ring * (link_cycles(torus) + 1)) as u64
}

/// A torus with a sender and a checking receiver at each local port. Cycles count from the end of its reset.
pub struct Nodes {
    /// The torus.
    pub network: Network,
    /// The packets in flight.
    pub scoreboard: Scoreboard,
    /// What is left of the torus.
    pub atlas: Atlas,
    /// Steps so far.
    pub cycle: u64,
    wave: Tap,
    /// The packets that the last step completed.
    pub delivered: Vec<Delivery>,
    torus: TorusConfig,
    credits: Vec<usize>,
    contribution_credits: Vec<usize>,
    /// The first cycle after each port's last packet.
    free_from: Vec<u64>,
    /// The port, scoreboard entry and next flit of each packet that is going in.
    sending: Vec<(usize, usize, usize)>,
    /// Likewise the port, flits and next flit of each contribution.
    contributing: Vec<(usize, Vec<u64>, usize)>,
    last_sent: u64,
    patience: u64,
}

impl Nodes {
    /// Builds the torus and resets it.
    pub fn new(torus: &TorusConfig, options: &Options, tap: &Tap) -> Result<Self> {
        Self::with_failures(torus, &Failures::default(), options, tap)
    }

    /// The same without some links and nodes, on every plane. That needs deep routers with tables.
    pub fn with_failures(torus: &TorusConfig, failures: &Failures, options: &Options, tap: &Tap) -> Result<Self> {
        let (shape, has_tables) = (torus.shape, torus.deep.is_some_and(|deep| deep.tables));
        failures.check(shape)?;
        ensure!(has_tables || failures.is_empty(), "only deep routers with tables route round failures");
        let mut options = options.clone();
        tap.probe(&mut options);
        let (mut network, atlas) = (Network::new(torus, &options)?, Atlas::new(shape, failures));
        if torus.deep.is_some() {
            network.set_tree(|router| atlas.tree_links(router % shape.nodes()))?;
        }
        if has_tables {
            let entries = (0..shape.nodes()).map(|node| (table_address(shape, node), atlas.ways_to(node)));
            network.load_tables(|router, link| atlas.is_up(router % shape.nodes(), link), entries)?;
        }
        Ok(Self {
            wave: tap.attach(network.simulator())?,
            network,
            scoreboard: Scoreboard::new(torus.routers()),
            atlas,
            cycle: 0,
            torus: *torus,
            contribution_credits: vec![torus.slots; torus.routers()],
            contributing: vec![],
            delivered: vec![],
            credits: vec![torus.slots; torus.routers()],
            free_from: vec![0; torus.routers()],
            sending: vec![],
            last_sent: 0,
            patience: patience(torus),
        })
    }

    /// The torus's.
    pub fn shape(&self) -> Shape {
        self.torus.shape
    }

    /// Whether a port has a credit, and its last packet has gone in.
    pub fn can_send(&self, port: usize) -> bool {
        self.credits[port] > 0 && self.free_from[port] <= self.cycle
    }

    /// Starts a packet, at a port that [`Nodes::can_send`].
    pub fn send(&mut self, packet: Packet) {
        if !self.reaches(&packet) {
            return self.cast(packet, Cast::Returned);
        }
        let entry = self.scoreboard.open(packet, self.cycle);
        self.start(packet, entry);
    }

    /// Whether a packet has a path. If not, it must come back to its source.
    pub fn reaches(&self, packet: &Packet) -> bool {
        let nodes = self.shape().nodes();
        self.atlas.connects(packet.source % nodes, packet.destination % nodes)
    }

    /// Starts a packet that travels in another way, whatever its destination.
    pub fn cast(&mut self, packet: Packet, cast: Cast) {
        let entry = self.expect(packet, cast);
        self.start(packet, entry);
    }

    fn start(&mut self, packet: Packet, entry: usize) {
        self.credits[packet.source] -= 1;
        self.sending.push((packet.source, entry, 0));
        self.occupy(packet.source, packet.flits);
    }

    fn occupy(&mut self, port: usize, flits: usize) {
        (self.free_from[port], self.last_sent) = (self.cycle + flits as u64, self.cycle);
    }

    /// Enters a packet in the scoreboard, for all the ports that its cast must bring it to.
    pub(super) fn expect(&mut self, packet: Packet, cast: Cast) -> usize {
        let (shape, source) = (self.shape(), packet.source % self.shape().nodes());
        let nodes = match cast {
            Cast::Box(reach) => nodes_within(shape, source, reach),
            Cast::Tree | Cast::Sum(..) => self.atlas.subtree(source),
            Cast::Returned => vec![source],
        };
        let ports = nodes.into_iter().map(|node| (packet.source - source + node, shape.coordinates(node)));
        self.scoreboard.open_cast(packet, cast, ports.collect(), self.cycle)
    }

    pub(super) fn can_contribute(&self, port: usize) -> bool {
        self.contribution_credits[port] > 0 && self.free_from[port] <= self.cycle
    }

    /// Starts a contribution to a reduction, given its head and its followers.
    pub(super) fn contribute(&mut self, port: usize, flits: Vec<u64>) {
        self.contribution_credits[port] -= 1;
        self.occupy(port, flits.len());
        self.contributing.push((port, flits, 0));
    }

    /// One cycle. Returning the credits of the packets that arrive is left to the caller.
    pub fn step(&mut self) -> Result<()> {
        self.sending.retain_mut(|(port, entry, next)| {
            let flit = self.scoreboard.flit(*entry, *next);
            *next += 1;
            flit.inspect(|&flit| self.network.send(*port, flit)).is_some()
        });
        self.contributing.retain_mut(|(port, flits, next)| {
            self.network.send(*port, Flit { data: flits[*next], head: *next == 0 });
            *next += 1;
            *next < flits.len()
        });
        self.network.tick(&mut self.wave as &mut dyn Observer)?;
        self.cycle += 1;
        self.network.credited().iter().for_each(|&port| self.credits[port] += 1);
        self.network.contributions_credited().iter().for_each(|&port| self.contribution_credits[port] += 1);
        self.delivered.clear();
        for &(port, flit) in self.network.received() {
            self.delivered.extend(self.scoreboard.receive(port, flit, self.cycle));
        }
        Ok(())
    }

    /// Whether packets are out and nothing moves any more.
    pub fn is_stuck(&self) -> bool {
        self.scoreboard.in_flight() > 0 && self.network.quiet_cycles().min(self.cycle - self.last_sent) > self.patience
    }

    /// Whether a copy of a packet would have shown itself by now.
    pub(super) fn is_silent(&self) -> bool {
        self.network.quiet_cycles() >= SETTLING_CYCLES + link_cycles(&self.torus) as u64
    }

    /// For a torus that has stopped: whether the packets that are out are still in its queues.
    pub(super) fn is_deadlocked(&mut self) -> bool {
        self.scoreboard.in_flight() > 0 && (0..self.torus.routers()).any(|router| self.network.status(router).occupied)
    }

    /// The first plane's counts, for [`Nodes::link_use`].
    pub(super) fn link_flits(&self) -> Vec<[u32; LINKS]> {
        (0..self.shape().nodes()).map(|node| self.network.link_flits(node)).collect()
    }

    /// The use of every link that works, in the cycles since those counts.
    pub(super) fn link_use(&self, before: &[[u32; LINKS]], cycles: u64) -> Vec<LinkUse> {
        let (shape, mut links) = (self.shape(), vec![]);
        for (node, after) in self.link_flits().into_iter().enumerate() {
            let works = |&link: &usize| shape.sizes()[link / 2] > 1 && self.atlas.is_up(node, link);
            links.extend((0..LINKS).filter(works).map(|link| LinkUse {
                node: shape.coordinates(node),
                direction: LINK_NAMES[link],
                busy: f64::from(after[link].wrapping_sub(before[node][link])) / cycles as f64,
            }));
        }
        links
    }
}

/// The nodes that a multicast reaches.
fn nodes_within(shape: Shape, source: usize, reach: [Reach; AXES]) -> Vec<usize> {
    let [xs, ys, zs]: [Vec<_>; AXES] = std::array::from_fn(|axis| {
        let (from, size) = (shape.coordinates(source)[axis], shape.sizes()[axis]);
        (0..size).filter(|&to| reach[axis].covers(Reach::between(from, to, size))).collect()
    });
    let mut nodes = vec![];
    for &z in &zs {
        for &y in &ys {
            nodes.extend(xs.iter().map(|&x| shape.node([x, y, z])));
        }
    }
    nodes
}
