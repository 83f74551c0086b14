//! The files of one dump: itself, its view, and the view's filters.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nearbank_files::{Draft, check_free, checksum, make_folder};
use nearbank_netlist::WaveFormat;

use super::gtkwave::{Filter, filter_folder};

/// A view that starts otherwise was saved by GTKWave.
const FIRST_LINE: &str = "[*] Written by nearbank. Save it from GTKWave to keep your changes.\n";
/// The second line, which shows whether an editor has changed the rest.
const CHECKSUM: &str = "[*] Checksum ";
/// Other simulators start with the date or their name.
const VCD_START: &[u8] = b"$timescale 1 ps $end\n$scope module ";

/// Fails if a dump could not be written to `path` now. It changes nothing, and opens no pipe.
pub fn check_path(path: &Path) -> Result<()> {
    if Draft::writes_through(path)? {
        stream_format(path).and_then(|_| check_free(path))
    } else {
        Files::claim(path).map(drop)
    }
}

/// Whether a file starts as our VCDs do.
pub fn is_our_vcd(path: &Path) -> bool {
    let mut start = [0; VCD_START.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == VCD_START
}

fn format(path: &Path) -> WaveFormat {
    let is_fst = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fst"));
    if is_fst { WaveFormat::Fst } else { WaveFormat::Vcd }
}

fn stream_format(path: &Path) -> Result<WaveFormat> {
    ensure!(
        matches!(format(path), WaveFormat::Vcd),
        "cannot write {}: FST is not written in order, so it needs a file of its own; use VCD for a stream",
        path.display()
    );
    Ok(WaveFormat::Vcd)
}

fn is_unchanged_view(path: &Path) -> bool {
    let text = if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    // The first release's views have no checksum.
    let matches = |rest: &str| rest.split_once('\n').is_some_and(|(stated, body)| stated == checksum(body));
    text.strip_prefix(FIRST_LINE).is_some_and(|rest| rest.strip_prefix(CHECKSUM).is_none_or(matches))
}

pub(super) struct Files {
    pub dump: Draft,
    pub format: WaveFormat,
    /// A dump that is written through has none.
    pub view_path: Option<PathBuf>,
    /// `None` too if the view is the user's.
    view: Option<Draft>,
}

impl Files {
    pub fn claim(path: &Path) -> Result<Self> {
        if Draft::writes_through(path)? {
            let format = stream_format(path)?;
            return Ok(Self { dump: Draft::create(path)?, format, view_path: None, view: None });
        }
        // A save file has no way to quote one.
        let has_line_break = path.file_name().is_some_and(|name| name.to_string_lossy().contains(['\n', '\r']));
        ensure!(!has_line_break, "a view cannot name a path with a line break");
        let (dump, view_path) = (Draft::create(path)?, path.with_extension("gtkw"));
        check_free(&view_path)?;
        let view = (!view_path.exists() || is_unchanged_view(&view_path)).then(|| Draft::create(&view_path));
        Ok(Self { dump, format: format(path), view: view.transpose()?, view_path: Some(view_path) })
    }

    /// Those that must be written. A filter's name fixes its contents, so one that is there stays, edited or not.
    fn missing<'a>(&self, filters: &'a [Filter]) -> Vec<(PathBuf, &'a str)> {
        let Some(view) = self.view_path.as_ref().filter(|_| self.view.is_some()) else { return vec![] };
        let placed = filters.iter().map(|filter| (filter_folder(view).join(&filter.name), filter.text.as_str()));
        placed.filter(|(path, _)| !path.is_file()).collect()
    }

    /// Fails now if [`finish`](Self::finish) would find a filter's place taken.
    pub fn check_filters(&self, filters: &[Filter]) -> Result<()> {
        self.missing(filters).iter().try_for_each(|(path, _)| check_free(path))
    }

    /// The dump takes its name first, so that no trouble with its view can lose it.
    pub fn finish(self, view_text: &str, filters: &[Filter]) -> Result<()> {
        let missing = self.missing(filters);
        self.dump.finish()?;
        let Some(view) = self.view else { return Ok(()) };
        for (path, text) in missing {
            make_folder(path.parent().expect("filters have a folder"))?;
            Draft::save(&path, text)?;
        }
        view.write(format_args!("{FIRST_LINE}{CHECKSUM}{}\n{view_text}", checksum(view_text)))?;
        view.finish()
    }
}
