//! Streams a simulation's ports and registers as VCD or FST, in constant memory.

mod formats;
mod tracer;

use std::fs::File;
use std::io::{BufWriter, Result};

use formats::{Fst, Sink, Vcd};
use tracer::Tracer;
pub use tracer::WaveSignal;

use super::Simulator;

/// How a [`WaveFile`] is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaveFormat {
    /// Text, which every viewer reads.
    Vcd,
    /// GTKWave's compressed format.
    Fst,
}

/// A waveform that is written to its file as it is made. A struct is a scope with a variable for each field.
pub struct WaveFile {
    tracer: Tracer,
    sink: Box<dyn Sink + Send>,
    /// A second handle, to measure it.
    file: File,
    mhz: f64,
}

impl WaveFile {
    /// Writes the header for the ports and registers whose dotted paths `wanted` accepts, in a scope named `top`.
    pub fn new(
        file: File,
        format: WaveFormat,
        simulator: &Simulator,
        top: &str,
        mhz: f64,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let (tracer, out) = (Tracer::new(simulator, &wanted), BufWriter::new(file.try_clone()?));
        let sink: Box<dyn Sink + Send> = match format {
            WaveFormat::Vcd => Box::new(Vcd::new(out, top, &tracer.signals)?),
            WaveFormat::Fst => Box::new(Fst::new(out, top, &tracer.signals)?),
        };
        Ok(Self { tracer, sink, file, mhz })
    }

    /// Its variables, the clock first.
    pub fn signals(&self) -> &[WaveSignal] {
        &self.tracer.signals
    }

    /// Records the present cycle. Call it with the inputs set, just before the next edge. Cycles that
    /// were not recorded show as unknown.
    pub fn sample(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.tracer.sample(simulator, &mut *self.sink, self.mhz)
    }

    /// How many signals the last sample found changed since the cycle before it.
    pub fn changes(&self) -> usize {
        self.tracer.changes
    }

    /// How much has reached the file.
    pub fn bytes(&self) -> Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    /// Completes the file.
    pub fn finish(self) -> Result<()> {
        self.sink.finish()
    }
}
