//! The device's bench: random `programs` beside the golden model, the data sheet's `promises`, and illegal
//! instructions (`faults`). `on_chip` runs such programs on on-chip banks, and `model` runs a whole transformer.

mod driver;
mod faults;
pub(super) mod model;
pub(super) mod on_chip;
mod programs;
mod promises;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::pnm::BUFFER_WORDS;

use super::{Bench, BenchOptions, Figures};
use crate::rig::{Driver, FIRST_RESET, Rig};
use crate::wave::View;
use driver::DeviceDriver;
use programs::{Programs, random_routines};
use promises::Promises;

pub(super) const BENCH: Bench = Bench {
    name: "device",
    view: View::DEVICE,
    about: "random programs of every opcode with hazards and stalls on three sizes of device, and illegal ones",
    body: run,
};

/// Channels, slices, cores, and batches of every opcode in a program. The first has the waveform.
const SIZES: [(usize, usize, usize, usize); 3] = [(3, 5, 3, 24), (1, 1, 1, 24), (32, 32, 8, 6)];
/// A device's opening traffic is short, since it is large.
const TRAFFIC_CYCLES: u64 = 3000;
/// The smallest part of the Shared Buffer that a program fits in.
const CROWDED_WORDS: usize = 64;

/// Loads new cells and submits a random program, with random stalls. Its routines load while its
/// first words come from the host.
fn start_program(rig: &mut Rig, words: usize, batches: usize) -> Result<DeviceDriver> {
    let (mut driver, channels) = (DeviceDriver::new(rig)?, rig.channels());
    let (routines, code) = random_routines(&mut rig.random);
    let program = Programs::new(&mut rig.random, channels, words, &routines).looped_back().program(batches);
    driver.load(&code);
    driver.stall_at_random();
    driver.submit(rig, &program);
    Ok(driver)
}

/// Two programs, each cut off by a reset.
pub(super) fn traffic(rig: &mut Rig) -> Result<()> {
    for end in [FIRST_RESET + 400, TRAFFIC_CYCLES] {
        let mut driver = start_program(rig, CROWDED_WORDS, 16)?;
        driver.run_for(rig, end - rig.cycle())?;
        driver.reset(rig)?;
    }
    Ok(())
}

fn run_size(size: DeviceSize, batches: usize, options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::Device(size), options)?;
    traffic(rig)?;
    for words in [CROWDED_WORDS, BUFFER_WORDS] {
        let mut driver = start_program(rig, words, batches)?;
        driver.drain(rig)?;
        driver.check_cells(rig)?;
    }

    let mut driver = DeviceDriver::new(rig)?;
    rig.set_refresh(false);
    driver.reset(rig)?;
    let pace = Promises { rig, driver, size }.check_all()?;
    if size.channels() == SIZES[0].0 {
        faults::check(rig)?;
    }
    let (instructions, cycles) = pace.instructions;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("instruction to start {}", rig.duration(pace.start_latency)),
        throughput: format!("{:.0} M instructions/s", rig.giga_rate(instructions, cycles) * 1000.0),
    })
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let mut figures = Figures::default();
    for (channels, slices, cores, batches) in SIZES {
        let size =
            DeviceSize::new(channels, slices).and_then(|size| size.with_cores(cores)).expect("the sizes are valid");
        let measured = run_size(size, batches, options)
            .with_context(|| format!("{channels} channels, {slices} slices, {cores} cores"))?;
        figures = Figures { cycles: figures.cycles + measured.cycles, ..measured };
    }
    Ok(figures)
}
