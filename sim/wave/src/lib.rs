//! Waveform dumps, each with a GTKWave view beside it. waveforms/README.md is their manual.
//!
//! A [`Tap`] watches a simulation, its `dumper` writes the signals that a [`View`] names, and `gtkwave` spells the view.
//! `files` puts both in their places.
//!
//! It uses only `nearbank-netlist` and `nearbank-files`, so it dumps any design. Of ours it has three views.

mod activity;
mod dumper;
mod files;
mod gtkwave;
mod tap;
mod view;

use std::ops::Range;
use std::path::PathBuf;

pub use files::{check_path, is_our_vcd};
use serde::Serialize;
pub use tap::{DumpComplete, Tap};
pub use view::{View, lies_in};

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
}

impl Default for WaveOptions {
    fn default() -> Self {
        Self { scopes: vec![], cycles: None, max_bytes: 256 << 20 }
    }
}

/// A finished dump.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dump {
    /// The GTKWave view beside it. A dump that is written through, as to a pipe, has none.
    pub view: Option<PathBuf>,
    /// From its first cycle to its last; empty if the run had none of those asked for.
    pub cycles: Range<u64>,
    /// It stopped at [`WaveOptions::max_bytes`].
    pub full: bool,
}
