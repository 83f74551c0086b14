//! Waveform dumps, each with a GTKWave view beside it. waveforms/README.md is their manual.

mod gtkwave;
#[cfg(test)]
mod tests;
mod view;

use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use nearbank_engine::Observer;
use nearbank_netlist::{Options, Simulator, WaveFile, WaveFormat};
use serde::Serialize;
pub use view::View;
pub(crate) use view::view;
use view::{lies_in, overlaps};

/// Cycles between two looks at a file's size.
const SIZE_CHECK_CYCLES: u64 = 16;

/// What a dump holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaveOptions {
    /// Dotted paths of blocks or signals, in place of the view's. One `*` stands for any part of a name.
    pub scopes: Vec<String>,
    /// Cycles, counted from power-on. By default a bench dumps its first 2,000 or, if it fails, the last
    /// 1,000, and any other run all of them.
    pub cycles: Option<Range<u64>>,
    /// It stops once the file has passed this size; by default 256 MiB.
    pub max_bytes: u64,
    /// Where to write the dump, for a caller who then moves it to its path.
    pub staging: Option<PathBuf>,
}

impl Default for WaveOptions {
    fn default() -> Self {
        Self { scopes: vec![], cycles: None, max_bytes: 256 << 20, staging: None }
    }
}

/// A finished dump.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dump {
    /// The GTKWave view beside it. A pipe has none.
    pub view: Option<PathBuf>,
    /// From its first cycle to its last; empty if the run had none of those asked for.
    pub cycles: Range<u64>,
    /// It stopped at [`WaveOptions::max_bytes`].
    pub full: bool,
}

/// Ends a run that was only for its dump.
#[derive(Debug)]
pub(crate) struct DumpComplete;

impl fmt::Display for DumpComplete {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the dump is complete")
    }
}

impl std::error::Error for DumpComplete {}

struct Recording {
    path: PathBuf,
    options: WaveOptions,
    view: View,
    mhz: f64,
    file: Option<WaveFile>,
    dump: Dump,
    in_focus: bool,
    is_over: bool,
}

#[derive(Default)]
struct Shared {
    recording: Option<Recording>,
    /// Simulations attached so far, and which of them is recorded.
    attached: usize,
    chosen: usize,
    ends_run: bool,
}

/// An [`Observer`] that dumps one simulation; by default it dumps nothing. Clones share the dump, so
/// whoever made it can finish it however the run ends.
#[derive(Clone, Default)]
pub struct Tap(Option<Arc<Mutex<Shared>>>);

impl PartialEq for Tap {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl fmt::Debug for Tap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Tap")
    }
}

impl Tap {
    /// For FST if `path` ends in `.fst`, and otherwise VCD.
    pub fn new(path: &Path, view: View, mhz: f64, options: &WaveOptions) -> Self {
        let (mut options, top) = (options.clone(), format!("{}.", view.top()));
        options
            .scopes
            .iter_mut()
            .for_each(|scope| *scope = scope.to_lowercase().trim().trim_start_matches(&top).into());
        let dump = Dump { view: None, cycles: 0..0, full: false };
        let recording =
            Recording { path: path.into(), options, view, mhz, file: None, dump, in_focus: true, is_over: false };
        Self::sharing(Shared { recording: Some(recording), ..Shared::default() })
    }

    /// Dumps nothing, and counts the simulations.
    pub(crate) fn counting() -> Self {
        Self::sharing(Shared::default())
    }

    fn sharing(shared: Shared) -> Self {
        Self(Some(Arc::new(Mutex::new(shared))))
    }

    /// Records simulation number `chosen`, and ends it with [`DumpComplete`].
    pub(crate) fn replaying(self, chosen: usize) -> Self {
        self.shared().into_iter().for_each(|mut shared| (shared.chosen, shared.ends_run) = (chosen, true));
        self
    }

    pub(crate) fn attached(&self) -> usize {
        self.shared().map_or(0, |shared| shared.attached)
    }

    fn shared(&self) -> Option<MutexGuard<'_, Shared>> {
        self.0.as_ref().map(|shared| shared.lock().expect("nothing panics while it writes a dump"))
    }

    /// Makes the next simulator keep the registers that are wanted.
    pub fn probe(&self, options: &mut Options) {
        let shared = self.shared().filter(|shared| shared.attached == shared.chosen);
        let Some(recording) = shared.as_ref().and_then(|shared| shared.recording.as_ref()) else { return };
        let start = |pattern: &str| pattern.split('*').next().unwrap_or(pattern).to_owned();
        options.probe_scopes = recording.patterns().into_iter().map(start).collect();
    }

    /// Opens the file. The result is what must observe this simulator.
    pub fn attach(&self, simulator: &Simulator) -> Result<Self> {
        let Some(mut shared) = self.shared() else { return Ok(Self::default()) };
        shared.attached += 1;
        let is_chosen = shared.attached == shared.chosen + 1;
        let Some(recording) = shared.recording.as_mut().filter(|_| is_chosen) else { return Ok(Self::default()) };
        recording.open(simulator)?;
        Ok(self.clone())
    }

    /// Whether it may still record a cycle.
    pub fn is_open(&self) -> bool {
        self.shared().is_some_and(|shared| shared.recording.as_ref().is_some_and(|recording| !recording.is_over))
    }

    /// Completes the dump and writes its view. `None` if there was nothing to dump.
    pub fn finish(&self) -> Result<Option<Dump>> {
        self.finish_at(false)
    }

    /// The same. With `opens_at_end`, the view starts on the last cycles.
    pub(crate) fn finish_at(&self, opens_at_end: bool) -> Result<Option<Dump>> {
        let recording = self.shared().and_then(|mut shared| shared.recording.take());
        recording.map_or(Ok(None), |recording| recording.finish(opens_at_end))
    }
}

impl Observer for Tap {
    fn observe(&mut self, simulator: &mut Simulator) -> Result<()> {
        let Some(mut shared) = self.shared() else { return Ok(()) };
        let Shared { recording: Some(recording), ends_run, .. } = &mut *shared else { return Ok(()) };
        recording.sample(simulator).with_context(|| cannot_write(&recording.path))?;
        ensure!(!(recording.is_over && *ends_run), DumpComplete);
        Ok(())
    }

    fn set_focus(&mut self, in_focus: bool) {
        if let Some(Shared { recording: Some(recording), .. }) = self.shared().as_deref_mut() {
            recording.in_focus = in_focus;
        }
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A port of the top block that is not a later element of an array.
fn is_first_port(path: &str) -> bool {
    !path.contains('.') && path.split('_').all(|part| part.parse().unwrap_or(0) == 0)
}

impl Recording {
    fn patterns(&self) -> Vec<&str> {
        match &self.options.scopes[..] {
            [] => self.view.patterns().collect(),
            scopes => scopes.iter().map(String::as_str).collect(),
        }
    }

    fn open(&mut self, simulator: &Simulator) -> Result<()> {
        let Self { path, options, view, mhz, .. } = &*self;
        let is_fst = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst"));
        let (format, patterns) = (if is_fst { WaveFormat::Fst } else { WaveFormat::Vcd }, self.patterns());
        let wanted = |path: &str| {
            options.scopes.is_empty() && is_first_port(path) || patterns.iter().any(|pattern| overlaps(path, pattern))
        };
        let file = File::create(options.staging.as_ref().unwrap_or(path))
            .and_then(|file| WaveFile::new(file, format, simulator, &view.top(), *mhz, wanted))
            .with_context(|| cannot_write(path))?;
        for scope in &options.scopes {
            ensure!(
                file.signals().iter().any(|signal| lies_in(&signal.path(), scope)),
                "no port or register lies in {scope:?}; a scope is a path of the source's field names, as in {}",
                view.example()
            );
        }
        self.file = Some(file);
        Ok(())
    }

    fn sample(&mut self, simulator: &mut Simulator) -> std::io::Result<()> {
        let (cycle, window) = (simulator.cycle(), self.options.cycles.clone().unwrap_or(0..u64::MAX));
        let is_wanted = self.in_focus && window.contains(&cycle) && cycle >= self.dump.cycles.end && !self.is_over;
        if let Some(file) = self.file.as_mut().filter(|_| is_wanted) {
            file.sample(simulator)?;
            self.dump.cycles = if self.dump.cycles.is_empty() { cycle } else { self.dump.cycles.start }..cycle + 1;
            self.dump.full = cycle.is_multiple_of(SIZE_CHECK_CYCLES) && file.bytes()? >= self.options.max_bytes;
        }
        self.is_over |= self.dump.full || cycle + 1 >= window.end;
        Ok(())
    }

    fn finish(self, opens_at_end: bool) -> Result<Option<Dump>> {
        let Self { path, options, view, mhz, file: Some(file), mut dump, .. } = self else { return Ok(None) };
        let signals = file.signals().to_vec();
        file.finish().with_context(|| cannot_write(&path))?;
        if !path.exists() || path.is_file() {
            let last_cycles = dump.cycles.end.saturating_sub(gtkwave::CYCLES_SHOWN).max(dump.cycles.start);
            let start_ps = (if opens_at_end { last_cycles } else { dump.cycles.start } as f64 * 1e6 / mhz) as u64;
            let groups = view.groups(&signals, &options.scopes);
            dump.view = Some(gtkwave::save(&path, &view.top(), &groups, start_ps, 1e6 / mhz)?);
        }
        Ok(Some(dump))
    }
}
