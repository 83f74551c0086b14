//! The options that several commands share, and reading any option from a TOML file.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Args, Parser};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::pim::Timing;
use nearbank_engine::MachineOptions;
use nearbank_netlist::Simd;

use crate::recorders::{PROBE_DEPTH, is_shown};

#[derive(Args)]
pub struct Simulation {
    /// Clock frequency, from 100 to 1000; DRAM times become cycles of it
    #[arg(long = "mhz", id = "mhz", value_name = "MHZ", default_value = "250", value_parser = timing)]
    pub timing: Timing,
    /// Seed for everything random
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Most threads to use [default: one for each processor, up to 8]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Write a VCD waveform here
    #[arg(long, value_name = "FILE")]
    pub wave: Option<PathBuf>,
}

/// Threads meet in every cycle, so more of them than this gain little.
const DEFAULT_THREADS: usize = 8;

impl Simulation {
    pub fn threads(&self) -> usize {
        self.threads.map_or(DEFAULT_THREADS, usize::from).min(processors())
    }
}

pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn timing(text: &str) -> Result<Timing> {
    let (low, high) = Timing::MHZ.into_inner();
    Timing::gddr6(text.parse()?).with_context(|| format!("the controller serves clocks from {low} to {high} MHz"))
}

#[derive(Args)]
pub struct Size {
    /// PIM channels in the device, from 1 to 32
    #[arg(long, default_value_t = DeviceSize::default().channels())]
    channels: usize,
    /// PNM accumulators, reducers and exponent units in the device, from 1 to 32 of each
    #[arg(long, default_value_t = DeviceSize::default().slices())]
    pnm_units: usize,
    /// RISC-V cores in the device, from 1 to 8
    #[arg(long, default_value_t = DeviceSize::default().cores())]
    cores: usize,
}

impl Size {
    pub fn device(&self) -> Result<DeviceSize> {
        DeviceSize::new(self.channels, self.pnm_units)
            .context("--channels and --pnm-units must each be from 1 to 32")?
            .with_cores(self.cores)
            .context("--cores must be from 1 to 8")
    }
}

#[derive(Args)]
pub struct Vectors {
    /// The compiled simulator's instruction set: portable, avx2 or avx512; all give the same results
    #[arg(long, default_value_t = Simd::best(), value_parser = simd)]
    pub simd: Simd,
}

fn simd(text: &str) -> Result<Simd> {
    let names: Vec<_> = Simd::available().iter().map(Simd::to_string).collect();
    let known = Simd::available().into_iter().find(|simd| simd.to_string().eq_ignore_ascii_case(text));
    known.with_context(|| format!("this processor runs {}", names.join(", ")))
}

/// The options of the commands that run a whole device.
#[derive(Args)]
pub struct DeviceRun {
    #[command(flatten)]
    size: Size,
    #[command(flatten)]
    pub simulation: Simulation,
    /// Write every DRAM command here, as CSV
    #[arg(long, value_name = "FILE")]
    pub commands: Option<PathBuf>,
    #[command(flatten)]
    vectors: Vectors,
}

impl DeviceRun {
    pub fn options(&self) -> Result<MachineOptions> {
        let mut options = MachineOptions::new(self.size.device()?, self.simulation.timing);
        options.threads = self.simulation.threads();
        options.simulator.simd = self.vectors.simd;
        options.simulator.probe_depth = if self.simulation.wave.is_some() { PROBE_DEPTH } else { 0 };
        options.simulator.is_probed = is_shown;
        Ok(options)
    }
}

const MAX_TEXT_MIB: u64 = 1024;

/// A file that the user names, which must be under a limit.
pub fn read_bytes(path: &Path, limit_mib: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![];
    std::fs::File::open(path)
        .and_then(|file| file.take(limit_mib << 20).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!((bytes.len() as u64) < limit_mib << 20, "{} reaches the limit of {limit_mib} MiB", path.display());
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read_bytes(path, MAX_TEXT_MIB)?)
        .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))
}

/// The one of `choices` that has this name, in any letter case and with `_` for `-`.
pub fn choose<T>(wanted: &str, kind: &str, choices: impl IntoIterator<Item = (&'static str, T)>) -> Result<T> {
    let (names, mut values): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
    let index = names.iter().position(|name| name.eq_ignore_ascii_case(&wanted.trim().replace('_', "-")));
    let index = index.with_context(|| format!("there is no {kind} {wanted:?}; choose from {}", names.join(", ")))?;
    Ok(values.swap_remove(index))
}

/// Parses the command line. Options from `--config` are added as flags, so clap checks them too.
pub fn parse<T: Parser>() -> Result<T> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let matches = T::command().get_matches_from(&words);
    let (Some(path), Some((name, given))) = (matches.get_one::<PathBuf>("config"), matches.subcommand()) else {
        return Ok(T::from_arg_matches(&matches)?);
    };
    let mut root = T::command();
    root.build();
    let command = root.find_subcommand(name).expect("clap matched it");
    let after_name = words.iter().position(|word| word == "--").unwrap_or(words.len());
    for (key, value) in read_table(path)? {
        let flag = key.to_lowercase().replace('_', "-");
        let takes =
            |command: &clap::Command| command.get_arguments().find(|option| option.get_long() == Some(&flag)).cloned();
        match takes(command) {
            Some(option) if given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine) => {}
            // One file can serve several commands.
            None if root.get_subcommands().any(|other| takes(other).is_some()) => {}
            _ => drop(words.splice(
                after_name..after_name,
                as_flag(&flag, &value).with_context(|| format!("{}: `{key}`", path.display()))?,
            )),
        }
    }
    T::try_parse_from(words).map_err(|error| {
        let text = error.to_string();
        let lines =
            text.lines().map(str::trim).filter(|line| line.starts_with("error:") || line.starts_with("tip: a similar"));
        anyhow!(
            "{}: {}",
            path.display(),
            lines.map(|line| line.trim_start_matches("error: ")).collect::<Vec<_>>().join("; ")
        )
    })
}

fn read_table(path: &Path) -> Result<toml::Table> {
    let text = read_text(path)?;
    text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow!("{}:{line}: {}", path.display(), error.message().trim().replace('\n', "; "))
    })
}

/// A list repeats its flag.
fn as_flag(flag: &str, value: &toml::Value) -> Result<Vec<OsString>> {
    use toml::Value::*;
    Ok(match value {
        Boolean(on) => Vec::from_iter(on.then(|| format!("--{flag}").into())),
        String(text) => vec![format!("--{flag}={text}").into()],
        Integer(_) | Float(_) => vec![format!("--{flag}={value}").into()],
        Array(items) => items.iter().map(|item| as_flag(flag, item)).collect::<Result<Vec<_>>>()?.concat(),
        Table(_) | Datetime(_) => bail!("options are plain `name = value` lines, with no sections"),
    })
}
