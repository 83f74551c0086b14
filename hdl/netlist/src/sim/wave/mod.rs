//! Streams a simulation's ports and registers as VCD or FST, in constant memory.

mod formats;
mod tracer;

use std::fs::File;
use std::io::{BufWriter, Result, Write};

use formats::{Fst, Sink, Vcd};
use tracer::Tracer;
pub use tracer::WaveSignal;

use super::Simulator;

/// A VCD writer. A struct is a scope with a variable for each field.
pub struct Waveform<W: Write> {
    tracer: Tracer,
    sink: Vcd<W>,
    period_ps: u64,
}

impl<W: Write> Waveform<W> {
    /// Writes the header for the ports and registers whose dotted paths `wanted` accepts.
    pub fn new(
        out: W,
        simulator: &Simulator,
        top: &str,
        period_ps: u64,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let tracer = Tracer::new(simulator, wanted);
        Ok(Self { sink: Vcd::new(out, top, &tracer.signals)?, tracer, period_ps })
    }

    /// Records the present cycle. Call it with the inputs set, just before the next edge. Cycles that
    /// were not recorded show as unknown.
    pub fn sample(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.tracer.sample(simulator, &mut self.sink, |half_cycles| half_cycles * self.period_ps / 2)
    }

    /// Writes out what is buffered.
    pub fn flush(&mut self) -> Result<()> {
        self.sink.flush()
    }
}

/// How a [`WaveFile`] is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaveFormat {
    /// Text, which every viewer reads.
    Vcd,
    /// GTKWave's compressed format.
    Fst,
}

/// A [`Waveform`] in a file of either format, at a clock whose period need not be whole picoseconds.
pub struct WaveFile {
    tracer: Tracer,
    sink: Box<dyn Sink + Send>,
    /// A second handle, to measure it.
    file: File,
    mhz: f64,
}

impl WaveFile {
    /// See [`Waveform::new`].
    pub fn new(
        file: File,
        format: WaveFormat,
        simulator: &Simulator,
        top: &str,
        mhz: f64,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let (tracer, out) = (Tracer::new(simulator, wanted), BufWriter::new(file.try_clone()?));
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

    /// See [`Waveform::sample`].
    pub fn sample(&mut self, simulator: &mut Simulator) -> Result<()> {
        let picoseconds = |half_cycles| (half_cycles as f64 * 5e5 / self.mhz).round() as u64;
        self.tracer.sample(simulator, &mut *self.sink, picoseconds)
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
