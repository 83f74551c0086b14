//! `nearbank net`.

mod collective;
mod links;
mod plot;
mod soak;
mod summary;
mod sweep;

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Error, Result, anyhow, ensure};
use nearbank_circuits::torus::{RouterSize, Routing, SHALLOW_QUEUE_FLITS, SLOTS};
use nearbank_net::{Collective, Experiment, Failures, NetReport, Pattern};
use nearbank_spec::{Hardware, Parameter};

use crate::options::{HardwareFlags, Simulation, Vectors, choose, refuse_typed, refuse_typed_except};
use crate::output::{Draft, Outcome, Printer, Wave, bar, share_bar};
use links::Links;

/// Runs at once hold no more routers than the largest torus, to bound the memory.
const MAX_ROUTERS: usize = 32 * 32 * 32;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The torus, 1 to 32 nodes a side
    #[arg(long, value_name = "XxYxZ", default_value = "4x4x4")]
    dims: String,
    /// uniform, tornado, neighbor, bitcomp, bitrev, shuffle, transpose, hotspot or all-to-all
    #[arg(long, value_name = "NAME", default_value = "uniform")]
    traffic: String,
    /// Offered flits/node/cycle, up to 1
    #[arg(long, default_value_t = 0.2, value_parser = number::<f64>)]
    load: f64,
    /// deterministic or adaptive
    #[arg(long, default_value = "adaptive")]
    routing: String,
    /// shallow or deep [default: deep where the run needs it, or to fill long links or with short packets]
    #[arg(long, value_name = "KIND")]
    router: Option<String>,
    /// Flits in a packet, up to half the buffer; a range such as 1-8 mixes lengths [default: 8; in a collective, 33]
    #[arg(long, value_name = "FLITS")]
    packet: Option<String>,
    /// Flits of buffer for each channel of a port; it holds two whole packets or more [default: the whole queue]
    #[arg(long, value_name = "FLITS", value_parser = number::<usize>)]
    buffer: Option<usize>,
    /// Cycles that each link adds, up to 64
    #[arg(long, value_name = "CYCLES", default_value_t = 0, value_parser = number::<usize>)]
    link_delay: usize,
    /// Make the links serial ones, with CRC and retry, and flip each bit with this chance, up to 1e-3
    #[arg(long, value_name = "RATE", value_parser = number::<f64>)]
    bit_errors: Option<f64>,
    /// The share of packets that ask for in-order delivery; all of them if given alone
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, num_args = 0..=1, default_missing_value = "1")]
    ordered: f64,
    /// The share of hotspot's packets that go to node 0
    #[arg(long, value_name = "SHARE", default_value_t = 0.1)]
    hot_share: f64,
    /// The chance that a receiver withholds its credits in a cycle, up to 0.95
    #[arg(long, value_name = "CHANCE", default_value_t = 0.0)]
    stall: f64,
    /// The share of packets that go to a random box of nodes round their source
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    multicast: f64,
    /// Beside the traffic, all-reduce a packet every so many cycles
    #[arg(long, value_name = "CYCLES", value_parser = number::<u64>)]
    reduce_every: Option<u64>,
    /// Cut so many links, chosen by the seed, and route round them
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = number::<usize>)]
    fail_links: usize,
    /// Likewise, so many nodes with all their links
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = number::<usize>)]
    fail_nodes: usize,
    /// Time one broadcast, all-reduce or all-to-all instead
    #[arg(long, value_name = "NAME")]
    collective: Option<String>,
    /// The collective's message; in an all-to-all, that of each pair of nodes
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = number::<usize>)]
    bytes: usize,
    /// Switch the bubble rule off, which lets the torus deadlock
    #[arg(long)]
    no_bubble: bool,
    /// Cycles before the measurement
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = number::<u64>)]
    warmup: u64,
    /// Cycles to measure
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = number::<u64>)]
    cycles: u64,
    /// Write every link's use here, as CSV, or as a picture if the name ends in .svg
    #[arg(long, value_name = "FILE")]
    links: Option<PathBuf>,
    /// Run a series of loads instead, and write sweep.csv and sweep.svg in this folder
    #[arg(long, value_name = "DIR")]
    sweep: Option<PathBuf>,
    /// The sweep's loads [default: twelve, up to a tenth past the bound]
    #[arg(long, value_delimiter = ',', value_parser = number::<f64>)]
    loads: Vec<f64>,
    /// Overload random tori with random traffic instead, for this many router-cycles, as in 1e9
    #[arg(long, value_name = "N", value_parser = number::<f64>)]
    soak: Option<f64>,
    #[command(flatten)]
    hardware: HardwareFlags<false, false>,
    #[command(flatten)]
    simulation: Simulation,
    #[command(flatten)]
    vectors: Vectors,
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, T::Err> {
    text.trim().replace('_', "").parse()
}

impl Arguments {
    /// With the queues that the run has.
    pub fn hardware(&self) -> Result<Hardware> {
        let queue_flits = self.experiment()?.router.queue_flits();
        self.hardware.resolve()?.with(Parameter::QueueFlits, &queue_flits.to_string()).map_err(Error::msg)
    }

    fn collective(&self) -> Result<Option<Collective>> {
        let kinds = || Collective::ALL.iter().map(|&kind| (kind.name(), kind));
        let spelt =
            |name: &String| name.to_lowercase().replace("allreduce", "all-reduce").replace("alltoall", "all-to-all");
        self.collective.as_ref().map(|name| choose(&spelt(name), "collective", kinds())).transpose()
    }

    /// Picks the routers, their queues and a collective's packets, as far as the flags leave them open.
    fn fit_routers(&self, experiment: &mut Experiment) -> Result<()> {
        let given = self.hardware.resolve()?.router();
        let is_needed =
            experiment.needs_deep() || self.collective.is_some() || given.queue_flits() > SHALLOW_QUEUE_FLITS;
        experiment.deep = match &self.router {
            Some(name) => choose(name, "router", summary::ROUTERS)?,
            None => is_needed || experiment.wants_deep() && self.buffer.is_none() && !self.no_bubble,
        };
        let fixed_queue =
            (!experiment.deep || self.hardware.sets(Parameter::QueueFlits)).then_some(given.queue_flits());
        if self.collective.is_some() && self.packet.is_none() {
            let room = self.buffer.or(fixed_queue).unwrap_or(RouterSize::MAX_QUEUE_FLITS);
            let flits = (room / SLOTS).clamp(2, Collective::PACKET_FLITS);
            experiment.packet = flits..=flits;
        }
        let holding =
            |buffer: usize| buffer.clamp(given.queue_flits(), RouterSize::MAX_QUEUE_FLITS).next_power_of_two();
        let queue = fixed_queue.or(self.buffer.map(holding)).unwrap_or_else(|| experiment.fitting_queue());
        experiment.router = RouterSize::new(given.flit_bits(), queue).map_err(Error::msg)?;
        experiment.buffer = self.buffer.unwrap_or(queue);
        Ok(())
    }

    fn experiment(&self) -> Result<Experiment> {
        let shape = self.dims.parse().map_err(|problem| anyhow!("--dims {:?}: {problem}", self.dims))?;
        let traffic = self.traffic.to_lowercase().replace("neighbour", "neighbor").replace("alltoall", "all-to-all");
        let pattern = choose(&traffic, "pattern", Pattern::ALL.iter().map(|&pattern| (pattern.name(), pattern)))?;

        let mut experiment = Experiment::new(shape, pattern, self.load);
        experiment.routing = choose(&self.routing, "routing", Routing::ALL.iter().map(|&way| (way.name(), way)))?;
        if let Some(packet) = &self.packet {
            let (shortest, longest) = packet.split_once('-').unwrap_or((packet, packet));
            let flits =
                |text| number(text).ok().with_context(|| format!("--packet {packet:?}: give flits, as in 8 or 1-8"));
            experiment.packet = flits(shortest)?..=flits(longest)?;
        }
        (experiment.multicast, experiment.reduce_every) = (self.multicast, self.reduce_every);
        experiment.failures = Failures::random(shape, self.fail_links, self.fail_nodes, self.simulation.seed)?;
        (experiment.link_delay, experiment.bubble) = (self.link_delay, !self.no_bubble);
        (experiment.ordered, experiment.hot_share, experiment.stall) = (self.ordered, self.hot_share, self.stall);
        (experiment.warmup, experiment.cycles) = (self.warmup, self.cycles);
        (experiment.seed, experiment.mhz) = (self.simulation.seed, self.simulation.timing(&Default::default())?.mhz());
        experiment.bit_errors = self.bit_errors;
        experiment.simd = self.vectors.simd;
        self.fit_routers(&mut experiment)?;
        experiment.check()?;
        Ok(experiment)
    }

    fn refuse_idle_flags(&self, experiment: &Experiment) -> Result<()> {
        if self.soak.is_some() {
            let reason = "has no effect on --soak, which draws its own tori and traffic, and counts only cycles";
            return refuse_typed_except(&["soak", "seed", "no-bubble", "threads", "simd"], reason);
        }
        if self.collective.is_some() {
            ensure!(self.bit_errors.is_none(), "--collective runs on parallel links; leave out --bit-errors");
            let traffic = ["traffic", "load", "ordered", "multicast", "reduce-every", "warmup", "cycles"];
            refuse_typed(
                &traffic,
                "has no effect on --collective, which sends its own packets until they have arrived",
            )?;
        } else {
            refuse_typed(&["bytes"], "is for --collective")?;
        }
        if !experiment.failures.is_empty() {
            refuse_typed(&["no-bubble"], "has no effect after failures, as the routes round them need no bubble")?;
        }
        if self.sweep.is_some() {
            refuse_typed(&["load"], "is for one run; give a sweep's with --loads")?;
            refuse_typed(&["mhz"], "is for one run; a sweep counts only cycles")?;
        }
        if experiment.pattern != Pattern::Hotspot {
            refuse_typed(&["hot-share"], "is for --traffic hotspot")?;
        }
        if experiment.shape.nodes() == 1 {
            refuse_typed(&["link-delay", "no-bubble", "bit-errors"], "is for links, and a torus of one node has none")?;
        }
        self.simulation.wave.refuse_idle_flags()
    }
}

pub fn run(arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let Arguments { sweep, soak, loads, links, simulation, .. } = arguments;
    let experiment = arguments.experiment()?;
    ensure!(sweep.is_some() || loads.is_empty(), "--loads are those of a sweep; give --sweep DIR too, or use --load");
    ensure!(
        sweep.is_none() && soak.is_none() || links.is_none() && simulation.wave.path.is_none(),
        "--links and --wave record one run; leave out --sweep and --soak"
    );
    ensure!(sweep.is_none() || soak.is_none(), "choose --sweep or --soak, not both");
    ensure!(
        arguments.collective.is_none() || sweep.is_none() && soak.is_none(),
        "--collective is one run; leave out --sweep and --soak"
    );
    arguments.refuse_idle_flags(&experiment)?;
    match (sweep, soak) {
        (Some(folder), _) => sweep::run(&experiment, loads, folder, simulation.threads(), printer),
        (None, &Some(router_cycles)) => soak::run(router_cycles, &experiment, simulation.threads(), printer),
        (None, None) => run_once(experiment, arguments, printer),
    }
}

fn run_once(mut experiment: Experiment, arguments: &Arguments, printer: &Printer) -> Result<Outcome> {
    let (collective, bytes, shape) = (arguments.collective()?, arguments.bytes, experiment.shape);
    collective.map(|collective| experiment.check_collective(collective, bytes)).transpose()?;
    let file = arguments.links.as_deref().map(|name| anyhow::Ok((name, Draft::create(name)?))).transpose()?;
    let wave = arguments.simulation.wave.start(experiment.view(), experiment.mhz)?;
    experiment.tap = wave.as_ref().map(|wave| wave.tap.clone()).unwrap_or_default();
    let finish_files = |links: Links<'_>| {
        wave.map(Wave::finish).transpose()?;
        if let Some((name, file)) = file {
            file.explain(links.write(name, file.writer()?))?;
            file.finish()?;
        }
        anyhow::Ok(())
    };
    let passed = if let Some(collective) = collective {
        let report = experiment.run_collective(collective, bytes, share_bar("Simulating"))?;
        let title = collective::title(&experiment, collective, bytes);
        finish_files(Links { title, shape, links: &report.links, is_steady: report.collective_cycles.is_some() })?;
        collective::print(&experiment, collective, bytes, &report, printer)?;
        report.passed()
    } else {
        let report = experiment.run_with_progress(share_bar("Simulating"))?;
        let title = summary::title(&experiment);
        finish_files(Links { title, shape, links: &report.links, is_steady: report.unsteady.is_none() })?;
        summary::print(&experiment, &report, printer)?;
        report.passed()
    };
    Ok(Outcome::of(passed))
}

/// Those under load; the drain does not count.
fn router_cycles(experiment: &Experiment) -> u64 {
    experiment.shape.nodes() as u64 * experiment.cycles
}

/// The experiments' reports, in their order, without `links`. `done` hears of each as it ends.
fn run_all(experiments: &[Experiment], threads: usize, done: impl Fn(&NetReport) + Sync) -> Result<Vec<NetReport>> {
    let largest = experiments.iter().map(|experiment| experiment.shape.nodes()).max().unwrap_or(1);
    let runs: Vec<_> = experiments.iter().map(|experiment| (experiment, OnceLock::new())).collect();
    let next = AtomicUsize::new(0);
    let bar = bar("Simulating", experiments.iter().map(router_cycles).sum());
    let work = || {
        while let Some((experiment, result)) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
            let shown = Cell::new(0);
            let show = |share: f64| {
                let done = (share * router_cycles(experiment) as f64) as u64;
                bar.inc(done - shown.replace(done));
            };
            let report = result.get_or_init(|| {
                let mut report = experiment.run_with_progress(show)?;
                show(1.0);
                report.links = vec![];
                anyhow::Ok(report)
            });
            report.iter().for_each(&done);
        }
    };
    std::thread::scope(|scope| (0..threads.min(MAX_ROUTERS / largest)).for_each(|_| drop(scope.spawn(work))));
    runs.into_iter().map(|(_, result)| result.into_inner().expect("every experiment ran")).collect()
}
