//! The bench of a router's AXI4-Stream port, on links that loop back, so that every frame returns to its sender.
//!
//! It also serves the sizes of router that only the interpreter runs, with either kind of local port.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use nearbank_circuits::axis::{Address, AxisRouterStatus};
use nearbank_circuits::torus::{AXES, Header, LINKS, LOCAL, LinkControl, RESET_CYCLES, Routing, SLOTS};
use nearbank_circuits::{Circuit, RouterBuild};
use nearbank_netlist::Pack;
use rand::Rng;
use rust_hdl_core::prelude::ToBits;

use super::{Beat, drive_beats, raise_reset, take_beat};
use crate::benches::torus::wiring::{looped_back, place};
use crate::benches::{Bench, BenchOptions, Failure, Figures};
use crate::rig::{
    FIRST_RESET, Interpreted, Pins, Receiver, Rig, Sender, TRAFFIC_CYCLES, Throttle, expect, expect_bits, pick, span,
};
use crate::wave::view;
use nearbank_flow::Recording;

pub(crate) const DETERMINISTIC: Bench = Bench {
    name: "router-axis",
    view: view!("router-axis"),
    about: "frames of any length through the router's AXI4-Stream port, with gaps and stalls",
    body: |options| run(Routing::Deterministic, options),
};
pub(crate) const ADAPTIVE: Bench = Bench {
    name: "router-adaptive-axis",
    view: view!("router-axis"),
    about: "the same on the adaptive router, where unordered frames may pass others",
    body: |options| run(Routing::Adaptive, options),
};

/// Along each axis.
const NODES: usize = 4;
const EPISODE_CYCLES: u64 = 600;
const INTERPRETED_CYCLES: u64 = 3000;
/// Cycles without a beat after which the router counts as hung.
const PATIENCE: u64 = 2000;
/// The first word of a beat names its flow from this bit up, and its place in its frame below.
const FLOW_BIT: u32 = 16;
/// Cycles in which the last frame that is taken gets to the router, and raises its flag.
const FLAG_CYCLES: usize = 60;
/// Bytes in a frame, and the cycles that each such frame takes in a stream of them.
const FRAME_CYCLES: [(usize, u64); 11] =
    [(8, 4), (1, 4), (16, 4), (24, 4), (32, 5), (56, 8), (57, 12), (64, 12), (128, 20), (512, 76), (1500, 215)];

type Coordinates = [usize; AXES];

pub(super) fn address([x, y, z]: Coordinates, unordered: bool) -> u32 {
    Address { x: x.to_bits(), y: y.to_bits(), z: z.to_bits(), unordered }.to_words()[0]
}

/// What plays the node.
enum LocalPort {
    Axis(Sender<Beat>, Receiver<Beat>),
    /// With the flits still to send, and whether each is a head.
    Credits {
        credits: usize,
        waiting: VecDeque<(Vec<u32>, bool)>,
    },
}

struct Node {
    port: LocalPort,
    build: RouterBuild,
    position: Coordinates,
    /// Of a packet.
    most_beats: usize,
    /// The beats that must come in order: those of the ordered frames to one node, or of one unordered frame.
    flows: HashMap<u32, VecDeque<Beat>>,
    unordered_frames: u32,
    last_beat: u64,
    /// What the flags must come to show.
    has_dropped: bool,
    has_changed_tdest: bool,
}

impl Node {
    /// Moves the router to a random place, and drops all that it holds.
    fn reset(pins: &mut dyn Pins, build: RouterBuild, slots: usize, throttle: Throttle) -> Result<Self> {
        let position = std::array::from_fn(|_| pins.random().random_range(0..NODES));
        place(pins, position, [NODES; AXES], slots);
        let (port, cycles) = if build.is_axis() {
            (LocalPort::Axis(Sender::new(throttle), Receiver::new("m_axis", throttle)), 1)
        } else {
            pins.set(&format!("incoming_{LOCAL}_control"), LinkControl::default());
            (LocalPort::Credits { credits: slots, waiting: VecDeque::new() }, 1 + RESET_CYCLES)
        };
        let (most_beats, last_beat) = (build.longest_packet(slots) - 1, pins.cycle());
        let node = Self {
            port,
            build,
            position,
            most_beats,
            flows: HashMap::new(),
            unordered_frames: 0,
            last_beat,
            has_dropped: false,
            has_changed_tdest: false,
        };
        raise_reset(pins, build.is_axis().then_some("m_axis").as_slice())?;
        for _ in 0..cycles {
            node.loop_back(pins);
            pins.tick()?;
        }
        Ok(node)
    }

    fn loop_back(&self, pins: &mut dyn Pins) {
        for link in 0..LINKS {
            let data = pins.pieces(&format!("outgoing_{link}_data"));
            let control = looped_back(pins.get(&format!("outgoing_{link}_control")), self.position, link);
            pins.set_pieces(&format!("incoming_{}_data", link ^ 1), &data);
            pins.set(&format!("incoming_{}_control", link ^ 1), control);
        }
    }

    fn is_sending(&self) -> bool {
        match &self.port {
            LocalPort::Axis(sender, _) => !sender.waiting.is_empty(),
            LocalPort::Credits { waiting, .. } => !waiting.is_empty(),
        }
    }

    /// The `tkeep` of a beat with no null byte.
    fn whole(&self) -> u32 {
        u32::MAX >> (32 - self.build.flit_bits() / 8)
    }

    /// Queues a frame of so many bytes, in order.
    fn send_bytes(&mut self, pins: &mut dyn Pins, destination: Coordinates, bytes: usize) {
        let each = self.build.flit_bits() / 8;
        let keeps = (0..bytes).step_by(each).map(|first| self.whole() >> (first + each).saturating_sub(bytes));
        self.send(pins, destination, &keeps.collect::<Vec<_>>(), false);
    }

    /// Queues a frame whose beats have these `tkeep`s.
    fn send(&mut self, pins: &mut dyn Pins, destination: Coordinates, keeps: &[u32], asks_unordered: bool) {
        let beats = keeps.len();
        let is_cut = self.build.is_axis() && keeps[..beats - 1].iter().any(|&keep| keep != self.whole());
        let unordered = asks_unordered && beats <= self.most_beats && !is_cut;
        self.unordered_frames += u32::from(unordered);
        let flow = if unordered { 1 << 15 | self.unordered_frames } else { address(destination, false) };
        let mut flit = |first: u32| -> Vec<u32> {
            let rest = (1..self.build.flit_bits() / 32).map(|_| pins.random().random());
            std::iter::once(first).chain(rest).collect()
        };
        if let LocalPort::Credits { waiting, .. } = &mut self.port {
            waiting.push_back((flit(Header::new(destination, 1 + beats, !unordered).to_bits()), true));
        }
        for (index, keep) in keeps.iter().copied().map(Some).enumerate() {
            let (data, last) = (flit(flow << FLOW_BIT | index as u32), index + 1 == beats);
            let expected = match &mut self.port {
                LocalPort::Axis(sender, _) => {
                    let side = address(destination, asks_unordered);
                    sender.waiting.push_back(Beat { data: data.clone(), last, side, keep });
                    Beat { data, last, side: address(self.position, unordered), keep }
                }
                LocalPort::Credits { waiting, .. } => {
                    waiting.push_back((data.clone(), false));
                    Beat { data, ..Beat::default() }
                }
            };
            self.flows.entry(flow).or_default().push_back(expected);
        }
    }

    /// Queues a frame that must come out nowhere: one for a node outside the torus, or a packet that is too long.
    fn send_refused(&mut self, pins: &mut dyn Pins, mut destination: Coordinates, beats: usize) {
        let (random, is_axis) = (pins.random(), self.build.is_axis());
        let is_too_long = !is_axis && random.random_ratio(1, 3);
        let beats = if is_too_long { self.most_beats + beats } else { beats };
        if !is_too_long {
            let any = random.random_range(NODES..if is_axis { 32 } else { 256 });
            destination[random.random_range(0..AXES)] = pick(random, &[NODES, any]);
        }
        let keep = Some(self.whole());
        let mut flit = vec![u32::MAX; self.build.flit_bits() / 32];
        match &mut self.port {
            LocalPort::Axis(sender, _) => {
                let side = address(destination, random.random());
                sender.waiting.extend((1..=beats).map(|place| Beat {
                    data: flit.clone(),
                    last: place == beats,
                    side,
                    keep,
                }));
            }
            LocalPort::Credits { waiting, .. } => {
                let followers = vec![(flit.clone(), false); beats];
                flit[0] = Header::new(destination, 1 + beats, random.random()).to_bits();
                waiting.extend(std::iter::once((flit, true)).chain(followers));
            }
        }
        self.has_dropped = true;
    }

    /// Flips a bit of `tdest` in a later beat of the one frame that is waiting, if it has such a beat.
    fn change_tdest(&mut self, pins: &mut dyn Pins) {
        if let LocalPort::Axis(sender, _) = &mut self.port
            && let beats @ 2.. = sender.waiting.len()
        {
            sender.waiting[pins.random().random_range(1..beats)].side ^= 1 << pins.random().random_range(0..16);
            self.has_changed_tdest = true;
        }
    }

    fn step(&mut self, pins: &mut dyn Pins) -> Result<()> {
        self.loop_back(pins);
        let received = match &mut self.port {
            LocalPort::Axis(sender, receiver) => {
                drive_beats(pins, sender, "s_axis_tdest");
                take_beat(pins, receiver, true)?
            }
            LocalPort::Credits { credits, waiting } => exchange_flits(pins, credits, waiting),
        };
        if let Some(beat) = received {
            let flow = beat.data[0] >> FLOW_BIT;
            let expected = self.flows.get_mut(&flow).and_then(VecDeque::pop_front);
            expect_bits(pins.cycle(), "the beat received", expected, Some(beat))?;
            self.flows.retain(|_, beats| !beats.is_empty());
            self.last_beat = pins.cycle();
        } else if pins.cycle() > self.last_beat + PATIENCE {
            return Err(Failure::error(self.last_beat, "progress", "a beat", "a hang"));
        }
        pins.tick()
    }

    fn drain(&mut self, pins: &mut dyn Pins) -> Result<()> {
        while !self.flows.is_empty() || self.is_sending() {
            self.step(pins)?;
        }
        (0..FLAG_CYCLES).try_for_each(|_| self.step(pins))?;
        // A plain router's status is the low bits of this one.
        let AxisRouterStatus { router, tdest_changed } = pins.get("status");
        expect(pins.cycle(), "status.dropped", self.has_dropped, router.dropped)?;
        expect(pins.cycle(), "status.tdest_changed", self.has_changed_tdest, tdest_changed)
    }
}

/// Plays a node that takes every flit at once, and returns the one that arrives unless it is a head.
fn exchange_flits(pins: &mut dyn Pins, credits: &mut usize, waiting: &mut VecDeque<(Vec<u32>, bool)>) -> Option<Beat> {
    let arriving: LinkControl = pins.get(&format!("outgoing_{LOCAL}_control"));
    let mut control = LinkControl { escape_credit: arriving.head, ..LinkControl::default() };
    if waiting.front().is_some_and(|(_, head)| !head || *credits > 0) {
        let (data, head) = waiting.pop_front()?;
        pins.set_pieces(&format!("incoming_{LOCAL}_data"), &data);
        (control.valid, control.head) = (true, head);
        *credits -= usize::from(head);
    }
    pins.set(&format!("incoming_{LOCAL}_control"), control);
    *credits += usize::from(arriving.escape_credit);
    let data = pins.pieces(&format!("outgoing_{LOCAL}_data"));
    (arriving.valid && !arriving.head).then(|| Beat { data, ..Beat::default() })
}

/// Random frames to random nodes, with a random number of slots, until a cycle. A frame breaks each rule by this chance.
fn episode(pins: &mut dyn Pins, build: RouterBuild, until: u64, misuse: f64) -> Result<Node> {
    let slots = pins.random().random_range(2..=SLOTS);
    let mut node = Node::reset(pins, build, slots, Throttle::RANDOM)?;
    let longest_frame = if build.is_axis() { 3 * node.most_beats } else { node.most_beats };
    while pins.cycle() < until {
        if !node.is_sending() {
            let random = pins.random();
            let destination = std::array::from_fn(|_| random.random_range(0..NODES));
            let (any, unordered) = (random.random_range(1..=longest_frame), random.random());
            let beats = pick(random, &[1, node.most_beats, any, any]);
            if random.random_bool(misuse) {
                node.send_refused(pins, destination, beats);
            } else {
                let keep = |index| {
                    let is_whole = !random.random_bool(if index + 1 == beats { 0.5 } else { 0.05 });
                    let any = random.random::<u32>() & node.whole();
                    if is_whole { node.whole() } else { pick(random, &[0, any, any]) }
                };
                let keeps: Vec<_> = (0..beats).map(keep).collect();
                node.send(pins, destination, &keeps, unordered);
            }
            if pins.random().random_bool(misuse) {
                node.change_tdest(pins);
            }
        }
        node.step(pins)?;
    }
    Ok(node)
}

fn episodes(pins: &mut dyn Pins, build: RouterBuild, cycles: u64) -> Result<()> {
    episode(pins, build, FIRST_RESET, 0.1)?;
    while pins.cycle() < cycles {
        let (until, misuse) = (pins.cycle() + EPISODE_CYCLES, pick(pins.random(), &[0.0, 0.02, 0.5]));
        episode(pins, build, until, misuse)?.drain(pins)?;
    }
    Ok(())
}

fn standard(routing: Routing) -> RouterBuild {
    Circuit::AxisRouter(routing).router().expect("it is a router")
}

pub(crate) fn traffic(rig: &mut Rig, routing: Routing) -> Result<()> {
    episodes(rig, standard(routing), TRAFFIC_CYCLES)
}

/// The same traffic, checked in the same way, for a router of any size.
pub(crate) fn interpreted_stimulus(build: RouterBuild, seed: u64) -> Result<Recording> {
    let mut block = Interpreted::new(&Circuit::of_router(build).design()?, seed)?;
    episodes(&mut block, build, INTERPRETED_CYCLES)?;
    Ok(block.recording)
}

/// The cycles in which a frame's beats went in and came out, one hop away.
fn one_frame(rig: &mut Rig, routing: Routing, slots: usize, beats: usize, stall: u32) -> Result<[Vec<u64>; 2]> {
    let mut node = Node::reset(rig, standard(routing), slots, Throttle::default())?;
    let [x, y, z] = node.position;
    node.send_bytes(rig, [(x + 1) % NODES, y, z], 8 * beats);
    if let LocalPort::Axis(_, receiver) = &mut node.port {
        receiver.throttle = Throttle::shut_for(stall);
    }
    node.drain(rig)?;
    let LocalPort::Axis(sender, receiver) = node.port else { unreachable!("the standard build has that port") };
    Ok([sender.taken, receiver.taken])
}

/// The cycles that each frame of this length takes, in a stream of them to the next node.
fn cycles_a_frame(rig: &mut Rig, routing: Routing, bytes: usize) -> Result<f64> {
    const FRAMES: usize = 12;
    let beats = bytes.div_ceil(8);
    let mut node = Node::reset(rig, standard(routing), SLOTS, Throttle::default())?;
    let [x, y, z] = node.position;
    (0..3 * FRAMES).for_each(|_| node.send_bytes(rig, [(x + 1) % NODES, y, z], bytes));
    node.drain(rig)?;
    let LocalPort::Axis(_, receiver) = node.port else { unreachable!("the standard build has that port") };
    Ok((receiver.taken[2 * FRAMES * beats] - receiver.taken[FRAMES * beats]) as f64 / FRAMES as f64)
}

/// Resets the router while it offers a beat.
fn reset_under_offer(rig: &mut Rig, routing: Routing) -> Result<()> {
    const STALL: u32 = 100;
    let mut node = Node::reset(rig, standard(routing), SLOTS, Throttle::default())?;
    node.send_bytes(rig, node.position, 8);
    if let LocalPort::Axis(_, receiver) = &mut node.port {
        receiver.throttle = Throttle::shut_for(STALL);
    }
    (0..STALL).try_for_each(|_| node.step(rig))?;
    rig.expect_flag("m_axis_tvalid", true)?;
    Node::reset(rig, standard(routing), SLOTS, Throttle::default())?.drain(rig)
}

fn run(routing: Routing, options: &BenchOptions) -> Result<Figures> {
    const PACKETS: usize = 100;
    let rig = &mut Rig::new(Circuit::AxisRouter(routing), options)?;
    traffic(rig, routing)?;

    let [sent, received] = one_frame(rig, routing, SLOTS, 1, 0)?;
    let latency = received[0] - sent[0];
    rig.expect("a beat's latency over one hop", if routing == Routing::Adaptive { 23 } else { 19 }, latency)?;
    // A receiver that stops until every queue is full.
    for slots in 2..=SLOTS {
        one_frame(rig, routing, slots, 300, 500)?;
    }
    let [_, received] = one_frame(rig, routing, SLOTS, 7 * PACKETS, 0)?;
    rig.expect("cycles of a long frame", 8 * PACKETS as u64 - 1, span(&received))?;
    for (bytes, cycles) in FRAME_CYCLES {
        let measured = cycles_a_frame(rig, routing, bytes)?;
        rig.expect(&format!("cycles of a frame of {bytes} bytes"), cycles as f64, measured)?;
    }
    reset_under_offer(rig, routing)?;
    let (beat_bytes, its_cycles) = FRAME_CYCLES[0];
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("a beat to the next node {}", rig.duration(latency)),
        throughput: format!(
            "{:.1} Gbit/s of payload in long frames, {:.1} in frames of one beat",
            rig.giga_rate(64 * received.len(), span(&received)),
            rig.giga_rate(8 * beat_bytes, its_cycles)
        ),
    })
}
