//! Places and routes a block on an ECP5, to find its clock and its size.

mod nextpnr;
mod yosys;

use std::num::NonZero;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Error, Result, anyhow, ensure};
use nearbank_circuits::Circuit;
use serde::Serialize;

use super::export::DESIGN_MHZ;
use super::tool::scratch_folder;
use nextpnr::{BLOCK_RAM, FAST_PART, FLIP_FLOP, FLIP_FLOPS, LUT, PLAIN_PART, Part};

const INSTALL: &str = "pip install -r synth-notes/requirements.txt";

/// How to place and route.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimingOptions {
    /// The clock to reach; by default 250.
    pub mhz: f64,
    /// The placer's seeds, a run each; by default 1, 2 and 3.
    pub seeds: Vec<u64>,
    /// How many runs go at once; by default one for each processor.
    pub jobs: usize,
}

impl Default for TimingOptions {
    fn default() -> Self {
        Self {
            mhz: DESIGN_MHZ,
            seeds: vec![1, 2, 3],
            jobs: std::thread::available_parallelism().map_or(1, NonZero::get),
        }
    }
}

/// The ends of the slowest path, named as Yosys names the registers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CriticalPath {
    /// Where it starts.
    pub from: String,
    /// Where it ends.
    pub to: String,
}

/// The outcome of [`timing`]. Lists have an entry for each seed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TimingReport {
    /// The clock after routing.
    pub fmax_mhz: Vec<f64>,
    /// Whether some seed reaches the target, and does so in `plain_fmax_mhz` too if that is given.
    pub met: bool,
    /// LUT sites, those of carry chains and LUT RAM included, with the harness.
    pub luts: u64,
    /// Flip-flops, with the harness.
    pub ffs: u64,
    /// 18 kbit block RAMs.
    pub block_rams: u64,
    /// The block's port bits. The harness adds about one LUT and one flip-flop for each.
    pub harness_bits: usize,
    /// The FPGA.
    pub part: String,
    /// The clock that was asked for.
    pub target_mhz: f64,
    /// The placer's seeds.
    pub seeds: Vec<u64>,
    /// What limits the clock.
    pub critical_paths: Vec<CriticalPath>,
    /// For a block with block RAM, the clock on the LFE5U-85F-8, whose RAM delays are the believable ones.
    pub plain_fmax_mhz: Option<Vec<f64>>,
}

/// Synthesizes a block in a harness of three pins, and places and routes it once for each seed.
/// Progress goes to standard error.
///
/// A block that does not fit, or that uses cells that nextpnr does not time, is an error.
pub fn timing(circuit: Circuit, options: &TimingOptions) -> Result<TimingReport> {
    options.check()?;
    let (block, design, scratch) = (circuit.name(), circuit.design()?, scratch_folder()?);
    let folder = scratch.path();
    let sources = yosys::Sources::write(&design, folder)?;
    eprintln!("sizing {block}; the first run of a YoWASP tool also compiles it, for a minute or two");
    let register_bits = sources.register_bits()?;
    if register_bits > FLIP_FLOPS {
        return Err(too_large(block, &format!("about {register_bits} flip-flops"), FLIP_FLOPS));
    }
    eprintln!("synthesizing {block}");
    sources.synthesize()?;
    let packed = FAST_PART.pack(folder)?;
    packed.check_cells(block)?;

    let (fmax_mhz, critical_paths): (Vec<_>, _) = route_seeds(FAST_PART, folder, options)?.into_iter().unzip();
    let block_rams = packed.used(BLOCK_RAM);
    let plain = (block_rams > 0).then(|| route_seeds(PLAIN_PART, folder, options)).transpose()?;
    let plain_fmax_mhz = plain.map(|runs| runs.into_iter().map(|run| run.0).collect::<Vec<_>>());
    Ok(TimingReport {
        met: some_seed_reaches(options.mhz, &fmax_mhz, plain_fmax_mhz.as_deref()),
        fmax_mhz,
        luts: packed.used(LUT),
        ffs: packed.used(FLIP_FLOP),
        block_rams,
        harness_bits: design.ports().iter().map(|port| port.width).sum(),
        part: FAST_PART.name.into(),
        target_mhz: options.mhz,
        seeds: options.seeds.clone(),
        critical_paths,
        plain_fmax_mhz,
    })
}

impl TimingOptions {
    fn check(&self) -> Result<()> {
        let Self { mhz, seeds, jobs } = self;
        ensure!(mhz.is_finite() && *mhz > 0.0, "{mhz} MHz is not a clock; give a positive number");
        ensure!(*jobs > 0, "zero jobs would route nothing; allow one or more");
        ensure!(!seeds.is_empty(), "there is no seed to route with; give one or more");
        for (index, seed) in seeds.iter().enumerate() {
            ensure!(!seeds[..index].contains(seed), "seed {seed} is given twice; give each once");
        }
        Ok(())
    }
}

fn too_large(block: &str, need: &str, available: u64) -> Error {
    let part = FAST_PART.name;
    anyhow!("`{block}` needs {need} and the {part} has {available}; time its parts, or export it for a larger FPGA")
}

fn some_seed_reaches(target_mhz: f64, fast: &[f64], plain: Option<&[f64]>) -> bool {
    fast.iter().zip(plain.unwrap_or(fast)).any(|(fast, plain)| fast.min(*plain) >= target_mhz)
}

/// Each seed's clock and critical path, `options.jobs` runs at a time.
fn route_seeds(part: Part, folder: &Path, options: &TimingOptions) -> Result<Vec<(f64, CriticalPath)>> {
    let runs: Vec<_> = options.seeds.iter().map(|&seed| (seed, OnceLock::new())).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((seed, result)) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
            eprintln!("placing and routing on the {}, seed {seed}", part.name);
            if let Ok((mhz, _)) = result.get_or_init(|| part.route(folder, options.mhz, *seed)?.limit()) {
                eprintln!("seed {seed}: {mhz:.1} MHz");
            }
        }
    };
    std::thread::scope(|scope| (0..options.jobs.min(runs.len())).for_each(|_| drop(scope.spawn(work))));
    runs.into_iter().map(|(_, result)| result.into_inner().expect("every seed ran")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_seed_is_enough() {
        assert!(some_seed_reaches(250.0, &[240.0, 250.0], None));
        assert!(!some_seed_reaches(250.0, &[240.0, 249.9], None));
    }

    #[test]
    fn block_ram_must_close_on_the_plain_part_with_the_same_seed() {
        assert!(some_seed_reaches(250.0, &[240.0, 300.0], Some(&[200.0, 251.0])));
        assert!(!some_seed_reaches(250.0, &[240.0, 300.0], Some(&[251.0, 200.0])));
    }

    #[test]
    fn bad_options_are_refused_before_any_tool_runs() {
        let good = TimingOptions::default;
        for (options, cause) in [
            (TimingOptions { mhz: f64::NAN, ..good() }, "NaN MHz is not a clock"),
            (TimingOptions { mhz: 0.0, ..good() }, "0 MHz is not a clock"),
            (TimingOptions { jobs: 0, ..good() }, "zero jobs"),
            (TimingOptions { seeds: vec![], ..good() }, "there is no seed"),
            (TimingOptions { seeds: vec![4, 5, 4], ..good() }, "seed 4 is given twice"),
        ] {
            let error = timing(Circuit::ChannelControl, &options).unwrap_err().to_string();
            assert!(error.starts_with(cause), "{error}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_block_larger_than_the_part_is_refused_before_synthesis() {
        let error = timing(Circuit::Channel, &TimingOptions::default()).unwrap_err().to_string();
        assert!(error.starts_with("`channel` needs about") && error.contains("has 83640"), "{error}");
    }

    #[test]
    #[ignore = "needs Yosys and nextpnr"]
    fn a_clock_out_of_reach_is_a_miss() {
        let options = TimingOptions { mhz: 1000.0, seeds: vec![1], jobs: 1 };
        let report = timing(Circuit::ChannelControl, &options).unwrap();
        println!("{report:?}");
        assert!(!report.met && (100.0..1000.0).contains(&report.fmax_mhz[0]));
        assert!(report.luts.min(report.ffs) > 2 * report.harness_bits as u64, "the block was optimised away");
    }
}
