//! Writes the chosen signals and cycles of one simulation to a file.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nearbank_netlist::{Simulator, WaveFile, WaveFormat};

use super::view::{lies_in, overlaps};
use super::{Dump, View, WaveOptions, cannot_write, gtkwave};

/// Cycles between two looks at a file's size.
const SIZE_CHECK_CYCLES: u64 = 16;

pub(super) struct Dumper {
    path: PathBuf,
    options: WaveOptions,
    view: View,
    mhz: f64,
    file: Option<WaveFile>,
    dump: Dump,
    pub in_focus: bool,
    /// No later cycle will be written.
    pub is_over: bool,
}

/// A port of the top block that is not a later element of an array.
fn is_first_port(path: &str) -> bool {
    !path.contains('.') && path.split('_').all(|part| part.parse().unwrap_or(0) == 0)
}

impl Dumper {
    pub fn new(path: &Path, view: View, mhz: f64, options: &WaveOptions) -> Self {
        let (mut options, top) = (options.clone(), format!("{}.", view.top()));
        for scope in &mut options.scopes {
            *scope = scope.to_lowercase().trim().trim_start_matches(&top).into();
        }
        let dump = Dump { view: None, cycles: 0..0, full: false };
        Self { path: path.into(), options, view, mhz, file: None, dump, in_focus: true, is_over: false }
    }

    pub fn patterns(&self) -> Vec<&str> {
        match &self.options.scopes[..] {
            [] => self.view.patterns().collect(),
            scopes => scopes.iter().map(String::as_str).collect(),
        }
    }

    pub fn open(&mut self, simulator: &Simulator) -> Result<()> {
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

    pub fn sample(&mut self, simulator: &mut Simulator) -> Result<()> {
        self.write_cycle(simulator).with_context(|| cannot_write(&self.path))
    }

    fn write_cycle(&mut self, simulator: &mut Simulator) -> std::io::Result<()> {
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

    pub fn finish(self, opens_at_end: bool) -> Result<Option<Dump>> {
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
