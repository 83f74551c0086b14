//! Comparisons, and the failure that ends a bench.

use std::collections::VecDeque;
use std::fmt::{self, Arguments, Debug, Display};

use anyhow::Result;
use nearbank_wave::DumpComplete;

use super::Rig;

/// A check that did not hold.
#[derive(Debug)]
pub struct Failure {
    pub(crate) cycle: u64,
    message: String,
}

impl Failure {
    pub(crate) fn error(cycle: u64, signal: &str, expected: impl Display, actual: impl Display) -> anyhow::Error {
        Self { cycle, message: format!("{signal}: expected {expected}, got {actual}") }.into()
    }

    /// Makes a failure of a device's fault or hang, so that the bench's report has a waveform of it.
    pub(crate) fn of_system<T>(outcome: Result<T>, cycle: u64) -> Result<T> {
        outcome.map_err(|error| {
            let is_other = error.is::<Self>() || error.is::<DumpComplete>() || error.is::<std::io::Error>();
            if is_other { error } else { Self { cycle, message: format!("{error:#}") }.into() }
        })
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "cycle {}, {}", self.cycle, self.message)
    }
}

impl std::error::Error for Failure {}

fn check(holds: bool, cycle: u64, signal: &dyn Display, expected: Arguments<'_>, actual: Arguments<'_>) -> Result<()> {
    if holds { Ok(()) } else { Err(Failure::error(cycle, &signal.to_string(), expected, actual)) }
}

/// Compares counts, flags or commands.
pub(crate) fn expect<T: PartialEq + Debug>(cycle: u64, signal: &str, expected: T, actual: T) -> Result<()> {
    check(expected == actual, cycle, &signal, format_args!("{expected:?}"), format_args!("{actual:?}"))
}

/// Compares bit patterns, and shows them in hexadecimal.
pub(crate) fn expect_bits<T: PartialEq + Debug>(cycle: u64, signal: &str, expected: T, actual: T) -> Result<()> {
    check(expected == actual, cycle, &signal, format_args!("{expected:04x?}"), format_args!("{actual:04x?}"))
}

/// Checks that a number lies within `bound` of its float64 reference.
pub(crate) fn expect_near(cycle: u64, signal: &dyn Display, reference: f64, bound: f64, actual: f64) -> Result<()> {
    let is_near = (actual - reference).abs() <= bound;
    check(is_near, cycle, signal, format_args!("{reference:e} ± {bound:e}"), format_args!("{actual:e}"))
}

/// The same checks, in the rig's cycle.
impl Rig {
    /// A failure in this cycle.
    pub fn failure(&self, signal: &str, expected: impl Display, actual: impl Display) -> anyhow::Error {
        Failure::error(self.cycle(), signal, expected, actual)
    }

    /// Compares counts, flags or commands.
    pub fn expect<T: PartialEq + Debug>(&self, signal: &str, expected: T, actual: T) -> Result<()> {
        expect(self.cycle(), signal, expected, actual)
    }

    /// Compares bit patterns, and shows them in hexadecimal.
    pub fn expect_bits<T: PartialEq + Debug>(&self, signal: &str, expected: T, actual: T) -> Result<()> {
        expect_bits(self.cycle(), signal, expected, actual)
    }

    /// Checks that a number lies within `bound` of its float64 reference.
    pub fn expect_near(&self, signal: impl Display, reference: f64, bound: f64, actual: f64) -> Result<()> {
        expect_near(self.cycle(), &signal, reference, bound, actual)
    }

    /// Checks a one-bit output.
    pub fn expect_flag(&mut self, port: &str, expected: bool) -> Result<()> {
        let actual = self.get(port);
        self.expect(port, expected, actual)
    }
}

/// The cycles from the first of some events to the last, both included.
pub(crate) fn span(cycles: &[u64]) -> u64 {
    cycles.first().zip(cycles.last()).map_or(0, |(first, last)| last - first + 1)
}

/// Things that must happen in given cycles, in order.
pub struct Schedule<T>(VecDeque<(u64, T)>);

impl<T> Default for Schedule<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Schedule<T> {
    /// Makes `item` due `latency` cycles from now.
    pub fn add(&mut self, rig: &Rig, latency: usize, item: T) {
        let due = rig.cycle() + latency as u64;
        self.0.insert(self.0.partition_point(|&(earlier, _)| earlier <= due), (due, item));
    }

    /// What is due in this cycle. A reset drops whatever is due later.
    pub fn take(&mut self, rig: &Rig) -> Option<T> {
        let is_due = self.0.front().is_some_and(|(cycle, _)| *cycle == rig.cycle());
        let due = is_due.then(|| self.0.pop_front()).flatten();
        if rig.is_resetting() {
            self.0.clear();
        }
        due.map(|(_, item)| item)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}
