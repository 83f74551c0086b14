//! A sweep's results, a file for each point, so that shards and later runs can share a folder.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::commands::perf::{Figures, Settings};
use crate::input::read_text;
use crate::output::{Draft, make_folder};

/// The version of a point's file.
const FORMAT: u32 = 1;
/// Far past any result, and within what a plot's axis can hold.
const MAX_FIGURE: f64 = 1e15;

/// One point's settings, with its figures or the reason that it has none.
#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub settings: Settings,
    pub figures: Option<Figures>,
    pub refused: Option<String>,
}

impl Record {
    pub fn new(settings: Settings, outcome: Result<Figures, String>) -> Self {
        Self { format: FORMAT, settings, refused: outcome.as_ref().err().cloned(), figures: outcome.ok() }
    }
}

pub struct Store(PathBuf);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let points = folder.join("points");
        make_folder(&points)?;
        Ok(Self(points))
    }

    /// Holds off the other shards until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let path = self.0.join(".lock");
        let locked = File::create(&path).and_then(|file| file.lock().map(|()| file));
        locked.with_context(|| format!("cannot lock {}", path.display()))
    }

    /// The checksum stands for the model's name, which may be any path, its shapes and the DRAM's times.
    /// The version is left out, so that a later release takes up a sweep where an earlier one left it.
    fn path(&self, settings: &Settings) -> PathBuf {
        let Settings { model, shapes, dram, devices, pp, tp, seq, mhz, seed, .. } = settings;
        let checksum = crc32fast::hash(format!("{model}{shapes:?}{dram}").as_bytes());
        let fabric = settings.fabric.replace(':', "");
        let device = format!("{}x{}x{}", settings.channels, settings.pnm_units, settings.cores);
        let name =
            format!("{checksum:08x}-d{devices}-pp{pp}-tp{tp}-seq{seq}-{fabric}-{mhz}mhz-{device}-seed{seed}.json");
        self.0.join(name)
    }

    /// `None` if the point has not been run.
    pub fn load(&self, settings: &Settings) -> Result<Option<Record>> {
        let path = self.path(settings);
        if !path.exists() {
            return Ok(None);
        }
        let remedy = format!("cannot use {}; delete it to run that point again", path.display());
        let text = read_text(&path)?;
        let record: Record = serde_json::from_str(&text).context(remedy.clone())?;
        ensure!(record.format <= FORMAT, "{remedy}: its format {} is from a later release", record.format);
        let asked = Settings { version: record.settings.version.clone(), ..settings.clone() };
        ensure!(record.settings == asked, "{remedy}: it holds other settings than its name says");
        let mut plotted = record.figures.iter().flat_map(|figures| [figures.token_ms, figures.tokens_per_s]);
        ensure!(plotted.all(|figure| (0.0..MAX_FIGURE).contains(&figure)), "{remedy}: no run gives its figures");
        Ok(Some(record))
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        Draft::save(&self.path(&record.settings), serde_json::to_string_pretty(record)? + "\n")
    }
}
