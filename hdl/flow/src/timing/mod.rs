//! Places and routes a block on an ECP5, to find its clock and its size.
//!
//! `yosys` maps it, `block_ram` mends the netlist, `nextpnr` routes it, and `names` and `delays` read the result.
//! `resources` stops after the first step, and `asic` maps to standard cells instead.

mod asic;
mod block_ram;
mod delays;
mod names;
mod nextpnr;
mod pinned;
mod resources;
mod throughput;
mod yosys;

use std::num::NonZero;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Error, Result, anyhow, ensure};
use nearbank_netlist::Design;
use serde::Serialize;
use serde_json::Value;

use super::DESIGN_MHZ;
use super::clocks::median_seed;
use super::tool::{scratch_folder, write};
pub use asic::{AsicPart, AsicReport, time_on_cells};
use names::Names;
use nextpnr::{BLOCK_RAM, FAST_PART, FLIP_FLOP, FLIP_FLOPS, LUT, LUT_RAM, PLAIN_PART, Part};
pub use pinned::{NEXTPNR, Pinned, YOSYS};
pub use resources::{Family, Resources, design_resources};
pub use throughput::{Rate, Throughput};
pub use yosys::NO_BYPASS;
use yosys::{HARNESS, NETLIST, Synthesis, read_json};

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

/// The slowest path. Its ends are registers, memories or ports, named by their fields in the Rust source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CriticalPath {
    /// Where it starts.
    pub from: String,
    /// Where it ends.
    pub to: String,
    /// Its picoseconds in cells, the two registers' included.
    pub logic_ps: u32,
    /// Its picoseconds in wires.
    pub routing_ps: u32,
}

/// The outcome of [`time_design`]. Lists have an entry for each seed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TimingReport {
    /// The clock after routing.
    pub fmax_mhz: Vec<f64>,
    /// Whether `achieved_mhz` reaches the target.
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
    /// On that part, the clock that the paths to and from block RAM allow.
    pub plain_ram_mhz: Option<Vec<f64>>,
    /// The median seed's clock, where a seed counts for the lower of `fmax_mhz` and `plain_ram_mhz`.
    pub achieved_mhz: f64,
    /// The block's peak rate at the target and at that clock, if it has one rate.
    pub throughput: Option<Throughput>,
    /// LUT RAMs of 16 x 4 bits, each six of the `luts`.
    pub lut_rams: u64,
    /// The programs, with their versions.
    pub tools: Vec<String>,
}

/// Synthesizes a block in a harness of three pins, and places and routes it once for each seed.
/// Progress goes to standard error. With a `rate`, the report has the block's throughput.
///
/// A block that does not fit, or that uses cells that nextpnr does not time, is an error.
pub fn time_design(design: &Design, rate: Option<Rate>, options: &TimingOptions) -> Result<TimingReport> {
    options.check()?;
    let (block, design, scratch) = (design.name(), design.exported(), scratch_folder()?);
    let folder = scratch.path();
    eprintln!("sizing {block}; the first run of a YoWASP tool also compiles it, for a minute or two");
    let tools = vec![YOSYS.identify(folder)?, NEXTPNR.identify(folder)?];
    let names = synthesize(block, &design, folder)?;
    let packed = FAST_PART.pack(folder)?;
    packed.check_cells(block)?;

    let route = |part: Part, seed: u64| {
        eprintln!("placing and routing on the {}, seed {seed}", part.name);
        let (mhz, path) = part.route(folder, &packed, options.mhz, seed)?.limit(&names)?;
        eprintln!("seed {seed}: {mhz:.1} MHz, from {} to {}", path.from, path.to);
        Ok((mhz, path))
    };
    let route_plain = |seed: u64| {
        let (mhz, _) = route(PLAIN_PART, seed)?;
        Ok((mhz, PLAIN_PART.block_ram_mhz(folder, seed, mhz)?))
    };
    let (fmax_mhz, critical_paths): (Vec<_>, _) = options.each_seed(|seed| route(FAST_PART, seed))?.into_iter().unzip();
    let block_rams = packed.used(BLOCK_RAM);
    let plain = (block_rams > 0).then(|| options.each_seed(route_plain)).transpose()?;
    let (plain_fmax_mhz, plain_ram_mhz) = plain.map(|runs| runs.into_iter().collect::<(Vec<_>, Vec<_>)>()).unzip();
    let achieved_mhz = median_seed(counted_mhz(&fmax_mhz, plain_ram_mhz.as_deref()));
    Ok(TimingReport {
        fmax_mhz,
        met: achieved_mhz >= options.mhz,
        luts: packed.used(LUT),
        ffs: packed.used(FLIP_FLOP),
        block_rams,
        harness_bits: design.ports().iter().map(|port| port.width).sum(),
        part: FAST_PART.name.into(),
        target_mhz: options.mhz,
        seeds: options.seeds.clone(),
        critical_paths,
        plain_fmax_mhz,
        plain_ram_mhz,
        achieved_mhz,
        throughput: rate.map(|rate| Throughput::of(rate, options.mhz, achieved_mhz)),
        lut_rams: packed.used(LUT_RAM),
        tools,
    })
}

/// Leaves the mapped netlist in `folder`.
fn synthesize(block: &str, design: &Design, folder: &Path) -> Result<Names> {
    let synthesis = Synthesis::write(design, folder)?;
    let register_bits = synthesis.register_bits()?;
    if register_bits > FLIP_FLOPS {
        return Err(too_large(block, &format!("about {register_bits} flip-flops"), FLIP_FLOPS));
    }
    eprintln!("synthesizing {block}");
    synthesis.synthesize()?;
    let mut netlist: Value = read_json(folder, NETLIST)?;
    let top = &mut netlist["modules"][HARNESS];
    let names = Names::new(design, folder, top)?;
    if top["cells"].as_object_mut().is_some_and(|cells| block_ram::absorb_output_registers(cells) > 0) {
        write(folder, NETLIST, netlist.to_string())?;
    }
    Ok(names)
}

impl TimingOptions {
    fn check(&self) -> Result<()> {
        let Self { mhz, seeds, jobs } = self;
        check_clock(*mhz)?;
        ensure!(*jobs > 0, "zero jobs would route nothing; allow one or more");
        ensure!(!seeds.is_empty(), "there is no seed to route with; give one or more");
        for (index, seed) in seeds.iter().enumerate() {
            ensure!(!seeds[..index].contains(seed), "seed {seed} is given twice; give each once");
        }
        Ok(())
    }

    /// Does `run` for each seed, `jobs` at a time.
    fn each_seed<T: Send + Sync>(&self, run: impl Fn(u64) -> Result<T> + Sync) -> Result<Vec<T>> {
        let runs: Vec<_> = self.seeds.iter().map(|&seed| (seed, OnceLock::new())).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some((seed, result)) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
                result.get_or_init(|| run(*seed));
            }
        };
        std::thread::scope(|scope| (0..self.jobs.min(runs.len())).for_each(|_| drop(scope.spawn(work))));
        runs.into_iter().map(|(_, result)| result.into_inner().expect("every seed ran")).collect()
    }
}

fn check_clock(mhz: f64) -> Result<()> {
    ensure!(mhz.is_finite() && mhz > 0.0, "{mhz} MHz is not a clock; give a positive number");
    Ok(())
}

fn too_large(block: &str, need: &str, available: u64) -> Error {
    let part = FAST_PART.name;
    anyhow!("`{block}` needs {need} and the {part} has {available}; time its parts, or export it for a larger FPGA")
}

/// What each seed counts for.
fn counted_mhz(fast: &[f64], plain_ram: Option<&[f64]>) -> Vec<f64> {
    fast.iter().zip(plain_ram.unwrap_or(fast)).map(|(fast, plain)| fast.min(*plain)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_ram_must_close_on_the_plain_part_with_the_same_seed() {
        assert_eq!(counted_mhz(&[240.0, 300.0], None), [240.0, 300.0]);
        assert_eq!(counted_mhz(&[240.0, 300.0], Some(&[251.0, 200.0])), [240.0, 200.0]);
    }

    #[test]
    fn bad_options_are_refused_before_any_tool_runs() {
        let design = nearbank_netlist::lower(&nearbank_kit::stream::Delay::<bool, 1>::default()).unwrap();
        let good = TimingOptions::default;
        for (options, cause) in [
            (TimingOptions { mhz: f64::NAN, ..good() }, "NaN MHz is not a clock"),
            (TimingOptions { mhz: 0.0, ..good() }, "0 MHz is not a clock"),
            (TimingOptions { jobs: 0, ..good() }, "zero jobs"),
            (TimingOptions { seeds: vec![], ..good() }, "there is no seed"),
            (TimingOptions { seeds: vec![4, 5, 4], ..good() }, "seed 4 is given twice"),
        ] {
            let error = time_design(&design, None, &options).unwrap_err().to_string();
            assert!(error.starts_with(cause), "{error}");
        }
    }
}
