//! The testbenches. docs/testbenches.md says what each one checks.

mod accumulator;
mod activation;
mod axis;
mod channel;
mod channel_control;
mod controller;
mod cxl;
mod device;
mod exponent;
mod layer;
mod micro_ops;
mod model;
mod pins;
mod pipeline;
mod pu;
mod reducer;
mod rig;
mod riscv;
mod router;
mod shared_buffer;
#[cfg(test)]
mod tests;
mod torus;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use nearbank_circuits::Circuit;
use nearbank_circuits::pim::Timing;
use serde::Serialize;

use crate::recording::Recording;
use crate::wave::{Dump, DumpComplete, Tap, View, WaveOptions};
#[cfg(test)]
pub(crate) use cxl::torus_stimulus;
pub(crate) use layer::layer_stimulus;
pub(crate) use pins::noise_stimulus;
use rig::Rig;
pub use rig::{DramWatch, Failure};

/// By default a dump holds so many cycles from the start, or so many up to a failure.
const OPENING_CYCLES: u64 = 2000;
const CYCLES_BEFORE_FAILURE: u64 = 1000;

const BENCHES: &[Bench] = &[
    pu::BENCH,
    activation::BENCH,
    channel_control::BENCH,
    channel::BENCH,
    accumulator::BENCH,
    reducer::BENCH,
    exponent::BENCH,
    shared_buffer::BENCH,
    riscv::BENCH,
    device::BENCH,
    model::BENCH,
    router::DETERMINISTIC,
    router::ADAPTIVE,
    torus::OVERLOAD,
    torus::DEADLOCK,
    torus::PLANES,
    cxl::port::BENCH,
    cxl::port::ERRORS,
    cxl::switch::BENCH,
    cxl::FULL,
    cxl::BROADCAST,
    cxl::TORUS,
    cxl::system::BENCH,
    axis::pu::BENCH,
    axis::router::DETERMINISTIC,
    axis::router::ADAPTIVE,
    device::on_chip::BENCH,
];

/// Every bench.
pub fn all() -> &'static [Bench] {
    BENCHES
}

/// How to run a bench.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BenchOptions {
    /// Seeds the traffic; by default 1.
    pub seed: u64,
    /// The clock, within [`Timing::MHZ`]; by default 250.
    pub mhz: f64,
    /// Where to write a dump, with its view beside it; by default nowhere.
    pub wave: Option<PathBuf>,
    /// What that dump holds.
    pub wave_options: WaveOptions,
    /// What every simulation of the bench attaches to.
    tap: Tap,
}

impl Default for BenchOptions {
    fn default() -> Self {
        Self { seed: 1, mhz: 250.0, wave: None, wave_options: WaveOptions::default(), tap: Tap::default() }
    }
}

impl BenchOptions {
    fn timing(&self) -> Result<Timing> {
        let (least, most) = Timing::MHZ.into_inner();
        Timing::gddr6(self.mhz).with_context(|| format!("the clock must be {least} to {most} MHz, not {}", self.mhz))
    }
}

/// What a bench found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BenchReport {
    /// The bench.
    pub name: &'static str,
    /// Every check held.
    pub passed: bool,
    /// Cycles simulated, or the first bad cycle.
    pub cycles: u64,
    /// The dump that was written.
    pub wave: Option<PathBuf>,
    /// Its view and its cycles.
    pub dump: Option<Dump>,
    /// The measured latency; empty after a failure.
    pub latency: String,
    /// The measured throughput at the chosen clock; empty after a failure.
    pub throughput: String,
    /// The first bad cycle, the signal, and its expected and actual values.
    pub failure: Option<String>,
}

/// What a bench that passed has measured.
#[derive(Default)]
struct Figures {
    cycles: u64,
    latency: String,
    throughput: String,
}

/// A self-checking simulation.
#[derive(Debug)]
pub struct Bench {
    name: &'static str,
    about: &'static str,
    view: View,
    /// A failed check is an error that holds a [`Failure`].
    body: fn(&BenchOptions) -> Result<Figures>,
}

impl Bench {
    /// Its name on the command line.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it checks, in one line.
    pub fn about(&self) -> &'static str {
        self.about
    }

    #[cfg(test)]
    pub(crate) fn view(&self) -> View {
        self.view
    }

    /// Runs it. A failed check or a hang is a report; an error is other trouble, such as an
    /// unwritable wave file.
    pub fn run(&self, options: &BenchOptions) -> Result<BenchReport> {
        let counter = Tap::counting();
        let (Figures { cycles, latency, throughput }, failure) = match self.run_with(options, &counter) {
            Ok(figures) => (figures, None),
            Err(error) => match error.downcast_ref::<Failure>() {
                Some(failure) => (Figures { cycles: failure.cycle, ..Figures::default() }, Some(format!("{error:#}"))),
                None => return Err(error),
            },
        };
        let dump = match failure {
            None => self.dump(options, 0, 0..OPENING_CYCLES),
            Some(_) => {
                let window = cycles.saturating_sub(CYCLES_BEFORE_FAILURE)..u64::MAX;
                self.dump(options, counter.attached().saturating_sub(1), window)
            }
        }?;
        let wave = options.wave.clone().filter(|_| dump.is_some());
        Ok(BenchReport { name: self.name, passed: failure.is_none(), cycles, wave, dump, latency, throughput, failure })
    }

    fn run_with(&self, options: &BenchOptions, tap: &Tap) -> Result<Figures> {
        (self.body)(&BenchOptions { tap: tap.clone(), ..options.clone() })
    }

    /// Runs the bench again, as far as the dump of one of its simulations needs. Watched registers are slow to
    /// simulate, and only now is it known which cycles are of interest.
    pub(crate) fn dump(
        &self,
        options: &BenchOptions,
        simulation: usize,
        default_cycles: Range<u64>,
    ) -> Result<Option<Dump>> {
        let Some(path) = &options.wave else { return Ok(None) };
        let mut wave_options = options.wave_options.clone();
        wave_options.cycles.get_or_insert(default_cycles);
        let tap = Tap::new(path, self.view, options.mhz, &wave_options).replaying(simulation);
        match self.run_with(options, &tap) {
            Err(error) if !error.is::<DumpComplete>() && !error.is::<Failure>() => Err(error),
            outcome => tap.finish_at(outcome.is_err_and(|error| error.is::<Failure>())),
        }
    }
}

/// The random traffic that opens a block's bench, from power-on, for replay on other back ends.
///
/// Its first 1,500 cycles hold every operation, special values and a reset in mid-traffic.
pub(crate) fn stimulus(circuit: Circuit, seed: u64) -> Result<Recording> {
    if let Circuit::ResizedRouter(build) = circuit {
        return axis::router::interpreted_stimulus(build, seed);
    }
    let mut rig = Rig::recorded(circuit, &BenchOptions { seed, ..BenchOptions::default() })?;
    match circuit {
        Circuit::Pu => pu::traffic(&mut rig),
        Circuit::ChannelControl => channel_control::traffic(&mut rig),
        Circuit::Channel => channel::traffic(&mut rig),
        Circuit::Accumulator => pipeline::traffic::<accumulator::Combination>(&mut rig),
        Circuit::Reducer => pipeline::traffic::<reducer::Reduction>(&mut rig),
        Circuit::Exponent => pipeline::traffic::<exponent::Arguments>(&mut rig),
        Circuit::SharedBuffer => shared_buffer::traffic(&mut rig),
        Circuit::Riscv => riscv::traffic(&mut rig),
        Circuit::Router(_) => router::traffic(&mut rig),
        Circuit::CxlPort => cxl::port::traffic(&mut rig),
        Circuit::CxlSwitch(devices) => cxl::switch::traffic(&mut rig, devices.get()),
        Circuit::Device(_) => device::traffic(&mut rig),
        Circuit::AxisPu => axis::pu::traffic(&mut rig),
        Circuit::AxisRouter(routing) => axis::router::traffic(&mut rig, routing),
        Circuit::OnChipDevice(size, rows) => device::on_chip::traffic(&mut rig, size, rows),
        _ => bail!("{} has no bench", circuit.name()),
    }?;
    rig.into_recording().context("the rig was recording")
}
