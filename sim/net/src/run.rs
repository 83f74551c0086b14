//! Warm-up, measurement and drain.

use std::ops::Range;

use anyhow::Result;
use nearbank_circuits::torus::{Header, Summands};
use nearbank_netlist::Options;

use super::deadlock::blocked_cycle;
use super::latency::{Histogram, Unloaded};
use super::nodes::Nodes;
use super::noise::Noise;
use super::reductions::Reductions;
use super::sinks::Sinks;
use super::sources::Sources;
use super::steady::{Evidence, Trend, relaxation_cycles};
use super::{Experiment, LinkUse, NetReport, Unsteady, bound};

/// A torus is saturated if it falls behind by this share of the measurement, besides two unloaded latencies,
/// and keeps that pace in the later half, as one that was only filling does not.
const SATURATING_LAG: f64 = 0.02;
/// Or if the measured packets outlast the measurement by as long again, besides this many unloaded latencies.
const STRAGGLER_LATENCIES: f64 = 100.0;
/// With so many reductions unfinished, the next is left out.
const OPEN_REDUCTIONS: u64 = 8;
/// Longer than the longest route takes. Packets that each need more, one after another, are going in circles.
const DRAIN_CYCLES: u64 = 5000;
/// From a latency of this many unloaded ones, chance alone may congest a torus.
const CROWDED_LATENCIES: f64 = 2.0;
/// A torus is overloaded for this many unloaded latencies, and then as many again while it is measured.
const OVERLOAD_LATENCIES: f64 = 150.0;
const PROGRESS_CYCLES: u64 = 64;

/// What the window showed.
struct Measurement {
    /// The cycles' worth of load by which the torus fell behind: in all of it, and in its later half.
    lag: f64,
    late_lag: f64,
    /// Packets in the torus at its start and at its end.
    in_flight: [usize; 2],
    delivered: u64,
    links: Vec<LinkUse>,
}

struct Run<'a> {
    experiment: &'a Experiment,
    nodes: Nodes,
    sources: Sources<'a>,
    sinks: Sinks,
    noise: Noise,
    reductions: Reductions,
    /// The nodes that work.
    alive: Vec<usize>,
    /// The packet that is leaving each port is one that has come back.
    returning: Vec<bool>,
    window: Range<u64>,
    /// Flits during the window, by node.
    sent: Vec<u64>,
    accepted: Vec<u64>,
    /// Of the packets made during the window.
    latencies: Histogram,
    measured_sent: u64,
    /// Their cycles in the sources' queues, in all.
    measured_wait: u64,
    /// Of the packets sent during it.
    network_latencies: Histogram,
    /// Of the packets' latencies by when they were made, and of the flits that arrive in each cycle.
    latency_trend: Trend,
    throughput_trend: Trend,
    packets: u64,
    unreachable: u64,
    sums: u64,
    progress: &'a dyn Fn(f64),
}

pub(super) fn run(experiment: &Experiment, progress: &dyn Fn(f64)) -> Result<NetReport> {
    let options = experiment.options();
    let unloaded = Unloaded::measure(&experiment.torus(), &options)?;
    let (bound, mean_hops) = (bound::load(experiment), bound::hops(experiment));
    let zero_load_latency = unloaded.base as f64 + unloaded.hop as f64 * mean_hops + experiment.mean_packet() - 1.0;
    let cycles = experiment.cycles as f64;

    let mut run = Run::new(experiment, options, progress)?;
    run.load_until(experiment.warmup, |_| false)?;
    let Measurement { lag, late_lag, in_flight, delivered, links } = run.measure()?;
    let saturated = experiment.load >= bound
        || lag > SATURATING_LAG * cycles + 2.0 * zero_load_latency && late_lag > SATURATING_LAG * cycles / 2.0
        || !run.await_measured((cycles + STRAGGLER_LATENCIES * zero_load_latency) as u64)?;
    let is_crowded = run.latencies.mean().is_some_and(|latency| latency >= CROWDED_LATENCIES * zero_load_latency);
    let is_bistable = !saturated
        && is_crowded
        && run.overloaded_throughput((OVERLOAD_LATENCIES * zero_load_latency) as u64)? < experiment.load;
    run.drain()?;

    let missing = run.nodes.scoreboard.in_flight() as u64;
    let deadlock = run.nodes.is_deadlocked();
    let (link_use_mean, link_use_max) = LinkUse::mean_and_max(&links);
    let latency = if saturated { Some(zero_load_latency) } else { run.latencies.mean() };
    let trend = if saturated { &run.throughput_trend } else { &run.latency_trend };
    let wait = if saturated { 0.0 } else { run.measured_wait as f64 / run.measured_sent.max(1) as f64 };
    let relaxation = relaxation_cycles(wait, experiment.mean_packet() / experiment.load);
    let evidence = Evidence { window: run.window.clone(), latency, relaxation, in_flight, delivered, trend };
    let unsteady = if missing > 0 {
        Some(Unsteady::Stopped)
    } else {
        evidence.unsteady().or(is_bistable.then_some(Unsteady::Bistable))
    };
    let latencies = Some(&run.latencies).filter(|_| !saturated && unsteady.is_none());
    let least =
        |flits: &[u64]| run.alive.iter().map(|&node| flits[node]).min().map_or(0.0, |least| least as f64 / cycles);
    Ok(NetReport {
        offered: experiment.load,
        accepted: run.mean(&run.accepted) / cycles,
        accepted_min_node: least(&run.accepted),
        sent_min_node: least(&run.sent),
        bound,
        saturated,
        unsteady,
        latency: latencies.and_then(Histogram::mean),
        latency_percentiles: latencies.and_then(Histogram::percentiles),
        network_latency: run.network_latencies.mean().filter(|_| missing == 0),
        zero_load_latency,
        hop_cycles: unloaded.hop,
        mean_hops,
        packets: run.packets,
        unreachable: run.unreachable,
        reductions: run.sums,
        retries: run.nodes.network.retries()?,
        lost: if deadlock { 0 } else { missing },
        faults: run.nodes.scoreboard.faults,
        deadlock,
        stuck: if deadlock { missing } else { 0 },
        deadlock_cycle: if deadlock { blocked_cycle(&mut run.nodes.network, experiment.shape) } else { vec![] },
        link_use_mean,
        link_use_max,
        links,
        simulated_cycles: run.nodes.cycle,
    })
}

impl<'a> Run<'a> {
    fn new(experiment: &'a Experiment, options: Options, progress: &'a dyn Fn(f64)) -> Result<Self> {
        let (count, window) = (experiment.shape.nodes(), experiment.warmup..experiment.warmup + experiment.cycles);
        let nodes = Nodes::with_failures(&experiment.torus(), &experiment.failures, &options, &experiment.tap)?;
        Ok(Self {
            experiment,
            reductions: Reductions::new(&nodes.atlas, experiment.seed),
            alive: (0..count).filter(|&node| nodes.atlas.is_alive(node)).collect(),
            returning: vec![false; count],
            nodes,
            sources: Sources::new(experiment),
            sinks: Sinks::new(experiment),
            noise: Noise::new(experiment.bit_errors.unwrap_or(0.0), experiment.seed),
            latency_trend: Trend::new(&window),
            throughput_trend: Trend::new(&window),
            window,
            sent: vec![0; count],
            accepted: vec![0; count],
            latencies: Histogram::default(),
            measured_sent: 0,
            measured_wait: 0,
            network_latencies: Histogram::default(),
            packets: 0,
            unreachable: 0,
            sums: 0,
            progress,
        })
    }

    fn mean(&self, flits: &[u64]) -> f64 {
        flits.iter().sum::<u64>() as f64 / self.alive.len() as f64
    }

    fn inject(&mut self) {
        let cycle = self.nodes.cycle;
        self.reduce();
        for &node in &self.alive {
            if self.sources.due[node] <= cycle && self.nodes.can_send(node) {
                let packet = self.sources.take(node);
                let cast = self.sources.cast();
                let counts = cast.is_some() || self.nodes.reaches(&packet);
                if counts && self.window.contains(&packet.created) {
                    self.measured_sent += 1;
                    self.measured_wait += cycle - packet.created;
                }
                self.sent[node] += if counts && self.window.contains(&cycle) { packet.flits as u64 } else { 0 };
                match cast {
                    Some(cast) => self.nodes.cast(packet, cast),
                    None => self.nodes.send(packet),
                }
            }
        }
    }

    /// Opens a reduction if one is due, of floats and of integers in turn. Contributions go before other packets.
    fn reduce(&mut self) {
        let Some(period) = self.experiment.reduce_every else { return };
        let opened = self.reductions.count();
        if self.nodes.cycle.is_multiple_of(period) && opened as u64 - self.sums < OPEN_REDUCTIONS {
            self.reductions.open(
                &mut self.nodes,
                self.sources.length(),
                [Summands::Floats, Summands::Integers][opened % 2],
            );
        }
        self.reductions.contribute(&mut self.nodes);
    }

    fn step(&mut self) -> Result<()> {
        let cycle = self.nodes.cycle;
        self.noise.disturb(&mut self.nodes.network);
        self.nodes.step()?;
        self.sinks.serve(&mut self.nodes);
        self.throughput_trend.add(cycle, self.nodes.network.received().len() as u64);
        for &(node, flit) in self.nodes.network.received() {
            if flit.head {
                self.returning[node] = Header::from_bits(flit.data as u32).is_returned();
            }
            self.accepted[node] += u64::from(self.window.contains(&cycle) && !self.returning[node]);
        }
        for delivery in &self.nodes.delivered {
            self.unreachable += u64::from(delivery.is_returned);
            self.sums += u64::from(delivery.is_sum);
            if delivery.is_returned || delivery.is_sum {
                continue;
            }
            self.packets += 1;
            self.latency_trend.add(delivery.packet.created, self.nodes.cycle - delivery.packet.created);
            if self.window.contains(&delivery.packet.created) {
                self.latencies.add(self.nodes.cycle - delivery.packet.created);
            }
            if self.window.contains(&delivery.sent) {
                self.network_latencies.add(self.nodes.cycle - delivery.sent);
            }
        }
        Ok(())
    }

    /// Runs with the sources on until a cycle, or until it is done or stuck.
    fn load_until(&mut self, cycle: u64, is_done: impl Fn(&Self) -> bool) -> Result<()> {
        while self.nodes.cycle < cycle && !self.nodes.is_stuck() && !is_done(self) {
            if self.nodes.cycle.is_multiple_of(PROGRESS_CYCLES) {
                (self.progress)((self.nodes.cycle as f64 / self.window.end as f64).min(1.0));
            }
            self.inject();
            self.step()?;
        }
        Ok(())
    }

    /// The cycles' worth of load that waits in the sources, or has gathered in the torus during the window.
    fn backlog(&self, cycle: u64) -> f64 {
        self.sources.mean_wait(&self.alive, cycle)
            + (self.mean(&self.sent) - self.mean(&self.accepted)) / self.experiment.load
    }

    /// Runs the window.
    fn measure(&mut self) -> Result<Measurement> {
        let (&Experiment { load, cycles, .. }, Range { start, end }) = (self.experiment, self.window.clone());
        let before = self.nodes.link_flits();
        let (in_flight, packets, at_start) = (self.nodes.scoreboard.in_flight(), self.packets, self.backlog(start));
        self.load_until(start.midpoint(end), |_| false)?;
        let halfway = self.backlog(start.midpoint(end));
        self.load_until(end, |_| false)?;

        let links = self.nodes.link_use(&before, cycles);
        // At a tiny load, one packet in flight is many cycles' worth.
        let one_packet_each = *self.experiment.packet.end() as f64 / load;
        Ok(Measurement {
            lag: self.backlog(end) - at_start - one_packet_each,
            late_lag: self.backlog(end) - halfway,
            in_flight: [in_flight, self.nodes.scoreboard.in_flight()],
            delivered: self.packets - packets,
            links,
        })
    }

    /// Keeps the load up until every packet made in the window has arrived. Tells whether that was in time.
    fn await_measured(&mut self, allowance: u64) -> Result<bool> {
        let is_done = |run: &Self| {
            run.alive.iter().all(|&node| run.sources.due[node] >= run.window.end)
                && run.latencies.count() == run.measured_sent
        };
        self.load_until(self.window.end + allowance, is_done)?;
        Ok(is_done(self))
    }

    /// Gives every source a packet whenever it can send one, and returns the flits/node/cycle that then arrive.
    fn overloaded_throughput(&mut self, cycles: u64) -> Result<f64> {
        let mut flits = 0;
        for cycle in 0..2 * cycles {
            self.sources.due.fill(self.nodes.cycle);
            self.inject();
            self.step()?;
            flits += if cycle < cycles { 0 } else { self.nodes.network.received().len() };
        }
        Ok(flits as f64 / cycles as f64 / self.alive.len() as f64)
    }

    /// Runs with the sources off until the torus is empty or stuck.
    fn drain(&mut self) -> Result<()> {
        let is_busy = |nodes: &Nodes| nodes.scoreboard.in_flight() > 0 || !nodes.is_silent();
        let deadline = self.nodes.cycle + DRAIN_CYCLES * (self.nodes.scoreboard.in_flight() as u64 + 1);
        while is_busy(&self.nodes) && !self.nodes.is_stuck() && self.nodes.cycle < deadline {
            if self.experiment.reduce_every.is_some() {
                self.reductions.contribute(&mut self.nodes);
            }
            self.step()?;
        }
        Ok(())
    }
}
