//! The testbenches, a folder for each family of circuits. docs/testbenches.md says what each one checks.

mod axis;
mod blocks;
mod cxl;
mod device;
mod nic;
mod pcie;
mod pim;
mod pnm;
#[cfg(test)]
mod queue_tests;
mod riscv;
#[cfg(test)]
mod tests;
mod torus;
#[cfg(test)]
mod wave_tests;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use nearbank_circuits::Circuit;
use serde::Serialize;

use crate::rig::Rig;
pub use crate::rig::{BenchOptions, DramWatch, Failure};
use crate::wave::{Dump, DumpComplete, Tap, View};
pub(crate) use blocks::Descriptor;
use nearbank_flow::Recording;
#[cfg(test)]
pub(crate) use {cxl::torus_stimulus, torus::deep::deep_stimulus};

/// By default a dump holds so many cycles from the start, or so many up to a failure.
const OPENING_CYCLES: u64 = 2000;
const CYCLES_BEFORE_FAILURE: u64 = 1000;

/// Every bench, block by block.
pub fn all() -> &'static [Bench] {
    static ALL: LazyLock<Vec<Bench>> = LazyLock::new(|| {
        let blocks = Circuit::all(Default::default()).into_iter();
        blocks.flat_map(|circuit| Descriptor::of(circuit).benches).copied().collect()
    });
    &ALL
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
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// Cycles simulated.
    pub cycles: u64,
    /// As [`Rig::duration`] words it.
    pub latency: String,
    /// With its unit.
    pub throughput: String,
}

/// A self-checking simulation.
#[derive(Clone, Copy, Debug)]
pub struct Bench {
    name: &'static str,
    about: &'static str,
    view: View,
    /// A failed check is an error that holds a [`Failure`].
    body: fn(&BenchOptions) -> Result<Figures>,
}

impl Bench {
    /// One of your own. `body` builds a [`Rig`] from the options, and is run a second time for a dump.
    pub const fn new(
        name: &'static str,
        about: &'static str,
        view: View,
        body: fn(&BenchOptions) -> Result<Figures>,
    ) -> Self {
        Self { name, about, view, body }
    }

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
/// Its first 1,500 cycles hold every operation, special values and, but for a large device, a reset in mid-traffic.
pub(crate) fn stimulus(circuit: Circuit, seed: u64) -> Result<Recording> {
    if let Circuit::ResizedRouter(build) = circuit {
        return axis::router::interpreted_stimulus(build, seed);
    }
    let traffic = Descriptor::of(circuit).traffic.with_context(|| format!("{} has no bench", circuit.name()))?;
    let mut rig = Rig::new(circuit, &BenchOptions::recorded(seed))?;
    traffic(&mut rig)?;
    Ok(rig.into_recording())
}
