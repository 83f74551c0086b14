//! Writes the chosen signals and cycles of one simulation to a file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nearbank_netlist::{Simulator, WaveFile, WaveSignal};

use super::activity::Activity;
use super::files::Files;
use super::gtkwave::{self, Filter};
use super::view::{lies_in, overlaps};
use super::{Dump, View, WaveOptions};

/// Cycles between two looks at a file's size.
const SIZE_CHECK_CYCLES: u64 = 16;

pub(super) struct Dumper {
    path: PathBuf,
    options: WaveOptions,
    view: View,
    mhz: f64,
    files: Option<Files>,
    file: Option<WaveFile>,
    /// What the file held before, if the dump is appended to it.
    earlier_bytes: u64,
    dump: Dump,
    activity: Activity,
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
        Self {
            path: path.into(),
            options,
            view,
            mhz,
            files: None,
            file: None,
            earlier_bytes: 0,
            dump,
            activity: Activity::default(),
            in_focus: true,
            is_over: false,
        }
    }

    pub fn patterns(&self) -> Vec<&str> {
        match &self.options.scopes[..] {
            [] => self.view.patterns().collect(),
            scopes => scopes.iter().map(String::as_str).collect(),
        }
    }

    pub fn claim(&mut self) -> Result<()> {
        if self.files.is_none() {
            self.files = Some(Files::claim(&self.path)?);
        }
        Ok(())
    }

    pub fn open(&mut self, simulator: &Simulator) -> Result<()> {
        self.claim()?;
        let Self { options, view, mhz, .. } = &*self;
        let (files, patterns) = (self.files.as_ref().expect("they are claimed"), self.patterns());
        let wanted = |path: &str| {
            options.scopes.is_empty() && is_first_port(path) || patterns.iter().any(|pattern| overlaps(path, pattern))
        };
        let out = files.dump.file()?;
        let earlier_bytes = files.dump.explain(out.metadata())?.len();
        let file = files.dump.explain(WaveFile::new(out, files.format, simulator, &view.top(), *mhz, wanted))?;
        for scope in &options.scopes {
            ensure!(
                file.signals().iter().any(|signal| lies_in(&signal.path(), scope)),
                "no port or register lies in {scope:?}; a scope is a path of the source's field names, as in {}",
                view.example()
            );
        }
        files.check_filters(&self.spell_view(files, file.signals(), 0)?.1)?;
        (self.file, self.earlier_bytes) = (Some(file), earlier_bytes);
        Ok(())
    }

    /// The view's text and its filters, which are empty if there is to be none.
    fn spell_view(&self, files: &Files, signals: &[WaveSignal], first_cycle: u64) -> Result<(String, Vec<Filter>)> {
        let Some(view_path) = &files.view_path else { return Ok(Default::default()) };
        let (top, groups) = (self.view.top(), self.view.groups(signals, &self.options.scopes));
        let start_ps = (first_cycle as f64 * 1e6 / self.mhz) as u64;
        let file = gtkwave::save_file(&self.path, view_path, &top, &groups, start_ps, 1e6 / self.mhz);
        Ok((file.text, file.filters))
    }

    pub fn sample(&mut self, simulator: &mut Simulator) -> Result<()> {
        let written = self.write_cycle(simulator);
        self.files.as_ref().map_or(Ok(()), |files| files.dump.explain(written))
    }

    fn write_cycle(&mut self, simulator: &mut Simulator) -> std::io::Result<()> {
        let (cycle, window) = (simulator.cycle(), self.options.cycles.clone().unwrap_or(0..u64::MAX));
        let is_wanted = self.in_focus && window.contains(&cycle) && cycle >= self.dump.cycles.end && !self.is_over;
        if let Some(file) = self.file.as_mut().filter(|_| is_wanted) {
            file.sample(simulator)?;
            self.activity.add(cycle, file.changes());
            self.dump.cycles = if self.dump.cycles.is_empty() { cycle } else { self.dump.cycles.start }..cycle + 1;
            let limit = self.options.max_bytes.saturating_add(self.earlier_bytes);
            self.dump.full = cycle.is_multiple_of(SIZE_CHECK_CYCLES) && file.bytes()? >= limit;
        }
        self.is_over |= self.dump.full || cycle + 1 >= window.end;
        Ok(())
    }

    pub fn finish(mut self, opens_at_end: bool) -> Result<Option<Dump>> {
        let Some((files, file)) = self.files.take().zip(self.file.take()) else { return Ok(None) };
        let cycles = &self.dump.cycles;
        let last_cycles = cycles.end.saturating_sub(gtkwave::CYCLES_SHOWN).max(cycles.start);
        let first_cycle = if opens_at_end { last_cycles } else { self.activity.busiest.unwrap_or(cycles.start) };
        let (text, filters) = self.spell_view(&files, file.signals(), first_cycle)?;
        files.dump.explain(file.finish())?;
        let view = files.view_path.clone();
        files.finish(&text, &filters)?;
        Ok(Some(Dump { view, ..self.dump }))
    }
}
