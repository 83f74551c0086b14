//! The commands. Each has its `Arguments` and a `run`.

mod board;
mod completions;
mod cosim;
mod exec;
mod export;
mod generate;
mod image;
mod listing;
mod net;
mod perf;
mod place;
mod prove;
mod score;
mod sweep;
mod tb;
mod timing;
mod trace;

use anyhow::Result;
use clap::Subcommand;
use nearbank_spec::Hardware;

use crate::options::smallest_by_default;
use crate::output::interrupt::with_scratch_folder;
use crate::output::{Outcome, Printer};

#[derive(Subcommand)]
pub enum Command {
    /// Run a language model on the circuits
    #[command(after_help = "Example: nearbank generate --prompt \"Water boils at a temperature of\" --tokens 12")]
    Generate(generate::Arguments),
    /// Measure a model's perplexity on a text, on the circuits
    #[command(after_help = "Example: nearbank score examples/prose.txt --first 16 --log-probs")]
    Score(score::Arguments),
    /// Time a model from its shapes alone, and show where the time and energy go
    #[command(after_help = "Example: nearbank perf --model llama2-7b --devices 8 --pp 32 --seq 4096")]
    Perf(perf::Arguments),
    /// Run `perf` for every combination of some settings, to CSV and SVG; run it again to resume
    #[command(after_help = "Example: nearbank sweep --model llama2-7b --devices 8 --pp 32,8 --seq 128,4096 --out 7b")]
    Sweep(sweep::Arguments),
    /// Show where a model would lie, by device, channel and bank, from its config.json alone
    #[command(after_help = "Example: nearbank place --devices 4 --pp 2 --tp 2")]
    Place(place::Arguments),
    /// Save one layer of a model as assembly, with its data, to edit and run with `exec`
    #[command(after_help = "Example: nearbank listing --model tiny --layer 1 --out layer.asm")]
    Listing(listing::Arguments),
    /// Write what a host loads into a device to run a model: its memory, its routines and a manifest
    #[command(after_help = "Example: nearbank image --model tiny --hardware ecpix5 --out build/tiny")]
    Image(image::Arguments),
    /// Run testbenches, dump their waveforms, and print each block's latency and throughput
    #[command(after_help = "Example: nearbank tb pu channel")]
    Tb(tb::Arguments),
    /// Assemble and run a program in CENT assembly
    #[command(after_help = "Example: nearbank exec examples/softmax.asm --steps")]
    Exec(exec::Arguments),
    /// Replay an aim_simulator trace on the circuits
    #[command(after_help = "Example: nearbank trace gemv.trace --commands gemv.csv")]
    #[command(mut_arg("mhz", |mhz| mhz.default_value("1000")))]
    Trace(trace::Arguments),
    /// Load a torus of routers with synthetic traffic, and check every packet
    #[command(after_help = "Example: nearbank net --dims 8x8x8 --traffic tornado --load 0.2")]
    Net(net::Arguments),
    /// Write a block's Verilog, with a file list, clock constraints, a FuseSoC core and a testbench
    #[command(after_help = "Example: nearbank export pu --out build/pu")]
    Export(export::Arguments),
    /// Compare a block's Verilog with the compiled simulator, for values and speed
    #[command(after_help = "Example: nearbank cosim channel")]
    #[command(mut_args(smallest_by_default))]
    Cosim(cosim::Arguments),
    /// Prove properties of the queues, credits, arbiter and bubble rule on their Verilog
    #[command(after_help = "Example: nearbank prove bubble --keep build/proofs")]
    Prove(prove::Arguments),
    /// Place and route a block on an ECP5 FPGA
    #[command(after_help = "Example: nearbank timing pu")]
    Timing(timing::Arguments),
    /// Build a whole device into a bitstream for an FPGA board
    #[command(after_help = "Example: nearbank board build --board ecpix5")]
    Board(board::Arguments),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example: source <(nearbank completions bash)")]
    Completions(completions::Arguments),
}

impl Command {
    /// The one machine that it is about. `perf` and `sweep` report theirs among their settings.
    pub fn hardware(&self) -> Result<Option<Hardware>> {
        match self {
            Self::Generate(generate::Arguments { run, .. })
            | Self::Score(score::Arguments { run, .. })
            | Self::Exec(exec::Arguments { run, .. })
            | Self::Trace(trace::Arguments { run, .. }) => run.hardware.resolve().map(Some),
            Self::Place(place::Arguments { hardware, .. })
            | Self::Image(image::Arguments { hardware, .. })
            | Self::Listing(listing::Arguments { hardware, .. }) => hardware.resolve().map(Some),
            Self::Export(export::Arguments { block, .. })
            | Self::Cosim(cosim::Arguments { block, .. })
            | Self::Timing(timing::Arguments { block, .. }) => block.hardware(),
            Self::Net(arguments) => arguments.hardware().map(Some),
            Self::Board(arguments) => Ok(Some(arguments.hardware())),
            _ => Ok(None),
        }
    }

    pub fn run(&self, printer: &Printer) -> Result<Outcome> {
        match self {
            Self::Generate(arguments) => generate::run(arguments, printer),
            Self::Score(arguments) => score::run(arguments, printer),
            Self::Perf(arguments) => perf::run(arguments, printer),
            Self::Sweep(arguments) => sweep::run(arguments, printer),
            Self::Place(arguments) => place::run(arguments, printer),
            Self::Listing(arguments) => listing::run(arguments, printer),
            Self::Image(arguments) => image::run(arguments, printer),
            Self::Tb(arguments) => tb::run(arguments, printer),
            Self::Exec(arguments) => exec::run(arguments, printer),
            Self::Trace(arguments) => trace::run(arguments, printer),
            Self::Net(arguments) => net::run(arguments, printer),
            Self::Export(arguments) => export::run(arguments, printer),
            Self::Cosim(arguments) => with_scratch_folder(|| cosim::run(arguments, printer)),
            Self::Prove(arguments) => with_scratch_folder(|| prove::run(arguments, printer)),
            Self::Timing(arguments) => with_scratch_folder(|| timing::run(arguments, printer)),
            Self::Board(arguments) => with_scratch_folder(|| board::run(arguments, printer)),
            Self::Completions(arguments) => completions::run(arguments, printer),
        }
    }
}
