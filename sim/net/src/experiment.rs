//! The settings of one run, and their limits.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use nearbank_circuits::torus::{DeepOptions, RouterSize, Routing, SLOTS, Shape, TorusConfig, longest_packet};
use nearbank_netlist::{Options, Simd};

use super::{Failures, NetReport, Pattern, bound, run};
use nearbank_wave::{Tap, View, WaveOptions};

/// The bubble rule lets a packet enter a ring only where two fit.
const LEAST_SLOTS: usize = 2;
/// A shallow router's packet holds its output for so many cycles at least,
const SHALLOW_PACKET_CYCLES: usize = 4;
/// and its four credits cover so much delay each way.
const SHALLOW_LINK_DELAY: usize = 6;
/// The slots that a deep router's queue needs beyond those that are on their way: the bubble, and some to wait in.
const SPARE_SLOTS: usize = 4;
const MAX_CYCLES: u64 = 1_000_000_000;

/// A torus, and the traffic to load it with.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Experiment {
    /// The torus.
    pub shape: Shape,
    /// Who sends to whom.
    pub pattern: Pattern,
    /// Flits that each node offers in a cycle, above 0 and up to 1.
    pub load: f64,
    /// By default adaptive.
    pub routing: Routing,
    /// Whether the routers are deep ones; by default not. See [`Experiment::wants_deep`].
    pub deep: bool,
    /// By default 64-bit flits and queues of 32. Other widths are interpreted, and so are a shallow router's other depths.
    pub router: RouterSize,
    /// Packet lengths in flits, each as likely as the others; by default 8, and at most half of `buffer`.
    pub packet: RangeInclusive<usize>,
    /// The flits of each queue that may be used; by default 32. See [`Experiment::buffer_used`].
    pub buffer: usize,
    /// Cycles that each link adds; by default none.
    pub link_delay: usize,
    /// Whether to keep the bubble rule; by default yes.
    pub bubble: bool,
    /// The share of packets that ask for in-order delivery; by default none.
    pub ordered: f64,
    /// The share of packets that [`Pattern::Hotspot`] aims at node 0; by default 0.1.
    pub hot_share: f64,
    /// The chance that a node withholds its credits in a cycle, up to 0.95; by default none.
    pub stall: f64,
    /// By default none. The deep routers then have tables.
    pub failures: Failures,
    /// The share of packets that go to a random box round their source, or after failures to all below it in the tree;
    /// by default none.
    pub multicast: f64,
    /// The cycles between all-reduces of one packet, beside the traffic; by default there are none.
    pub reduce_every: Option<u64>,
    /// Makes the links serial ones, which flip each bit with this chance, up to 0.001; by default they are parallel.
    pub bit_errors: Option<f64>,
    /// Cycles before the measurement; by default 2,000.
    pub warmup: u64,
    /// Cycles measured; by default 5,000.
    pub cycles: u64,
    /// By default 1.
    pub seed: u64,
    /// The simulator's instruction set; by default the fastest.
    pub simd: Simd,
    /// Where to write a dump, with its view beside it; by default nowhere.
    pub wave: Option<PathBuf>,
    /// In place of `wave`: a dump that the caller narrows and finishes.
    pub tap: Tap,
    /// The clock of `wave`; by default 250.
    pub mhz: f64,
}

impl Experiment {
    /// The defaults.
    pub fn new(shape: Shape, pattern: Pattern, load: f64) -> Self {
        Self {
            shape,
            pattern,
            load,
            routing: Routing::Adaptive,
            deep: false,
            packet: 8..=8,
            router: RouterSize::STANDARD,
            buffer: RouterSize::STANDARD.queue_flits(),
            link_delay: 0,
            bubble: true,
            ordered: 0.0,
            hot_share: 0.1,
            stall: 0.0,
            failures: Failures::default(),
            multicast: 0.0,
            reduce_every: None,
            bit_errors: None,
            warmup: 2000,
            cycles: 5000,
            seed: 1,
            simd: Simd::best(),
            wave: None,
            tap: Tap::default(),
            mhz: 250.0,
        }
    }

    /// Whether it asks for something that only deep routers do.
    pub fn needs_deep(&self) -> bool {
        !self.failures.is_empty() || self.multicast != 0.0 || self.reduce_every.is_some() || self.bit_errors.is_some()
    }

    /// Whether it does, or has packets so short or links so long that shallow routers would not fill them.
    pub fn wants_deep(&self) -> bool {
        self.needs_deep() || *self.packet.start() < SHALLOW_PACKET_CYCLES || self.link_delay > SHALLOW_LINK_DELAY
    }

    /// The least queue, from the standard one up, with which deep routers fill these links with these packets; or the
    /// deepest, if none is enough.
    pub fn fitting_queue(&self) -> usize {
        let under_way = self.deep_options().round_trip(self.link_delay.min(RouterSize::MAX_QUEUE_FLITS)) as f64;
        let flits = ((under_way / self.mean_packet()).ceil() + SPARE_SLOTS as f64) * *self.packet.end() as f64;
        (flits as usize).clamp(RouterSize::STANDARD.queue_flits(), RouterSize::MAX_QUEUE_FLITS).next_power_of_two()
    }

    /// The bits in the memories of one router's queues.
    pub fn queue_bits(&self) -> usize {
        let mut torus = self.torus();
        torus.router = self.router;
        torus.queue_bits()
    }

    /// Refuses, with the reason, what [`Experiment::run`] would.
    pub fn check(&self) -> Result<()> {
        let Self { load, warmup, cycles, mhz, .. } = *self;
        self.pattern.check(self.shape)?;
        ensure!(load > 0.0 && load <= 1.0, "a load must be above 0 and at most 1 flit/node/cycle, not {load}");
        self.check_packets()?;
        self.failures.check(self.shape)?;
        self.check_deep(self.needs_deep(), "a multicast, a reduction, a serial link or a way round a failure")?;
        ensure!(self.reduce_every != Some(0), "reductions are a cycle apart or more");
        for (name, share, most) in [
            ("ordered share", self.ordered, 1.0),
            ("hot share", self.hot_share, 1.0),
            ("multicast share", self.multicast, 1.0),
            ("stall", self.stall, 0.95),
            ("rate of bit errors", self.bit_errors.unwrap_or(0.0), 0.001),
        ] {
            ensure!((0.0..=most).contains(&share), "the {name} must be from 0 to {most}, not {share}");
        }
        ensure!((1..=MAX_CYCLES).contains(&cycles), "a measurement takes 1 to {MAX_CYCLES} cycles, not {cycles}");
        ensure!(warmup <= MAX_CYCLES, "a warm-up takes at most {MAX_CYCLES} cycles, not {warmup}");
        ensure!((1.0..=10_000.0).contains(&mhz), "the clock must be 1 to 10000 MHz, not {mhz}");
        match self.torus().problem() {
            Some(problem) => bail!(problem),
            None => Ok(()),
        }
    }

    pub(super) fn check_deep(&self, is_needed: bool, what: &str) -> Result<()> {
        ensure!(self.deep || !is_needed, "{what} needs the deep router");
        Ok(())
    }

    fn check_packets(&self) -> Result<()> {
        let ((shortest, longest), buffer) = (self.packet.clone().into_inner(), self.buffer);
        ensure!(shortest > 0, "a packet has at least one flit, its head");
        ensure!(shortest <= longest, "packets of {shortest} to {longest} flits: give the shorter length first");
        let queue = self.router.queue_flits();
        ensure!(
            buffer <= queue,
            "the routers are built with buffers of {queue} flits, not {buffer}; raise --queue-flits"
        );
        ensure!(
            buffer / longest >= LEAST_SLOTS,
            "a buffer of {buffer} flits is too small for the bubble rule, which needs room for two packets \
             of {longest}; buffers go up to {queue} flits, and packets to half the buffer"
        );
        Ok(())
    }

    /// The flits of `buffer` that hold packets: a whole number of the longest, and in a shallow router at most four.
    pub fn buffer_used(&self) -> usize {
        self.slots() * self.packet.end()
    }

    /// The load at which a link or a port must be full, whichever shortest routes the packets take.
    pub fn bound(&self) -> Result<f64> {
        self.check()?;
        Ok(bound::load(self))
    }

    /// Warms the torus up, measures it, and drains it. A deadlock or a bad packet is a report, not an error.
    pub fn run(&self) -> Result<NetReport> {
        self.run_with_progress(|_| ())
    }

    /// The same, telling `progress` now and then what share of the warm-up and measurement is done.
    pub fn run_with_progress(&self, progress: impl Fn(f64)) -> Result<NetReport> {
        self.check()?;
        let Some(path) = &self.wave else { return run::run(self, &progress) };
        let tap = Tap::new(path, self.view(), self.mhz, &WaveOptions::default());
        let report = run::run(&Self { tap: tap.clone(), ..self.clone() }, &progress)?;
        tap.finish().map(|_| report)
    }

    /// What its dump shows.
    pub fn view(&self) -> View {
        if self.deep { View::DEEP_TORUS } else { View::TORUS }
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.simd = self.simd;
        options
    }

    pub(super) fn torus(&self) -> TorusConfig {
        let mut torus = TorusConfig::new(self.shape, self.routing);
        (torus.router, torus.slots) = (self.router, self.slots());
        (torus.link_delay, torus.bubble) = (self.link_delay, self.bubble);
        if self.deep {
            (torus.router, torus.deep) = (self.router.deepest(), Some(self.deep_options()));
        }
        torus
    }

    fn deep_options(&self) -> DeepOptions {
        let mut deep = DeepOptions::new(*self.packet.end());
        (deep.tables, deep.reduction) = (!self.failures.is_empty(), self.reduce_every.is_some());
        deep.serial = self.bit_errors.is_some();
        deep
    }

    fn slots(&self) -> usize {
        let longest = *self.packet.end();
        if self.deep {
            return self.buffer / longest.max(1);
        }
        let fit = |&slots: &usize| {
            slots * longest <= self.buffer && longest <= longest_packet(self.router.queue_flits(), slots)
        };
        (1..=SLOTS).rev().find(fit).unwrap_or(0)
    }

    pub(super) fn mean_packet(&self) -> f64 {
        (*self.packet.start() as f64 + *self.packet.end() as f64) / 2.0
    }

    pub(super) fn share_to_hotspot(&self) -> f64 {
        if self.pattern == Pattern::Hotspot { self.hot_share } else { 0.0 }
    }
}
