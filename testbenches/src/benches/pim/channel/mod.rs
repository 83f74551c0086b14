//! The channel's bench.

mod driver;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::Command::*;
use nearbank_circuits::pim::{BANKS, COLUMNS, REGISTERS};

pub(super) use driver::ChannelDriver;

use super::controller::RequestDriver;
use super::micro_ops::{Mix, Request, global_buffer_parts, random_cells, used_rows};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Driver, FIRST_RESET, Rig, TRAFFIC_CYCLES, span};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "channel",
    view: view!("channel"),
    about: "every micro-operation against a model of the banks, Global Buffer and PUs",
    body: run,
};

/// Rows in the matrix-vector product that measures the channel.
const MEASURED_ROWS: usize = 64;

fn load(rig: &mut Rig, mix: Mix) -> ChannelDriver {
    let cells = random_cells(&mut rig.random, rig.size, mix.blend());
    ChannelDriver::new(rig, cells)
}

/// Random traffic on new cells that a reset cuts off at cycle `end`.
fn interrupted_round(rig: &mut Rig, end: u64) -> Result<()> {
    let mut driver = load(rig, Mix::Hazards);
    driver.run_mix(rig, Mix::Hazards, end)?;
    driver.reset(rig)
}

/// Random traffic on new cells until cycle `end`, and then a check of all the channel's state.
fn complete_round(rig: &mut Rig, mix: Mix, end: u64) -> Result<()> {
    let mut driver = load(rig, mix);
    driver.run_mix(rig, mix, end)?;
    driver.controller().requests.waiting.truncate(1);
    let registers = Request::new(Rdmac16, 0, REGISTERS).beat_by_beat();
    let copies = global_buffer_parts(rig.size).map(|(cell, slot)| {
        let mut copy = Request::new(Wrcp, 0, COLUMNS);
        (copy.first.cell, copy.first.slot) = (cell, slot);
        copy
    });
    driver.run_requests(rig, copies.chain(registers))?;
    driver.check_cells(rig)
}

/// Mostly MAC bursts, since it also serves to measure a simulator's speed.
pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    interrupted_round(rig, FIRST_RESET)?;
    complete_round(rig, Mix::Compute, TRAFFIC_CYCLES)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::Channel, options)?;
    traffic(rig)?;
    for _ in 0..4 {
        interrupted_round(rig, rig.cycle() + FIRST_RESET)?;
        complete_round(rig, Mix::Hazards, rig.cycle() + 10_000)?;
        complete_round(rig, Mix::Plain, rig.cycle() + 5_000)?;
    }

    let mut driver = load(rig, Mix::Compute);
    let rows = used_rows(rig.size).into_iter().cycle().take(MEASURED_ROWS).map(|row| Request::new(Mac16, row, COLUMNS));
    let prologue = Mix::Compute.prologue(&mut rig.random, rig.size);
    driver.run_requests(rig, prologue.into_iter().chain(rows).chain([Request::new(Rdmac16, 0, 1)]))?;
    let (beats, read) = (driver.controller().cycles_of(Mac16), driver.controller().cycles_of(Rdmac16)[0]);
    let rate = |beats: &[u64]| rig.giga_rate(beats.len() * BANKS * LANES, span(beats));
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("RDMAC16 to result {}", rig.duration(driver.results[0].0 - read)),
        throughput: format!("{:.1} GMAC/s in a row, {:.1} across rows", rate(&beats[..COLUMNS]), rate(&beats)),
    })
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::pim::{DramTime, Timing};
    use nearbank_spec::{DeviceSize, Dimension, MemoryKind};

    use super::*;

    fn rig_of(size: DeviceSize, mhz: f64) -> Rig {
        Rig::new(Circuit::Channel.in_device(size), &BenchOptions { mhz, ..BenchOptions::default() }).unwrap()
    }

    /// Each number of PUs that banks can share, with one Global Buffer or another.
    fn shared_sizes() -> impl Iterator<Item = DeviceSize> {
        let with = |(pus, kb)| DeviceSize::CENT.with(Dimension::Pus, pus)?.with(Dimension::GlobalBufferKb, kb);
        [(1, 2), (2, 8), (4, 2), (8, 4)].into_iter().map(move |size| with(size).unwrap())
    }

    #[test]
    fn shared_pus_give_the_same_words_and_keep_the_dram_s_times_at_any_clock() {
        for (size, mhz) in shared_sizes().flat_map(|size| [100.0, 250.0, 1000.0].map(|mhz| (size, mhz))) {
            let rig = &mut rig_of(size, mhz);
            for mix in [Mix::Hazards, Mix::Compute, Mix::LongBursts, Mix::Plain] {
                interrupted_round(rig, rig.cycle() + 2 * FIRST_RESET)
                    .and_then(|()| complete_round(rig, mix, rig.cycle() + 20_000))
                    .unwrap_or_else(|error| panic!("{error}, with {mix:?} on {} PUs at {mhz} MHz", size.pus()));
            }
        }
    }

    #[test]
    fn shared_pus_work_at_the_column_rate_of_each_memory() {
        for (size, memory) in shared_sizes().flat_map(|size| MemoryKind::PIM.map(|memory| (size, memory))) {
            for mhz in [600.0, 1000.0] {
                let rig = &mut rig_of(size, mhz);
                rig.set_timing(Timing::new(memory, mhz).unwrap()).unwrap();
                let mut driver = load(rig, Mix::Hazards);
                driver.run_for(rig, 100).and_then(|()| driver.reset(rig)).unwrap();
                complete_round(rig, Mix::Hazards, 20_000)
                    .unwrap_or_else(|error| panic!("{error}, with {memory:?} on {} PUs at {mhz} MHz", size.pus()));
            }
        }
    }

    #[test]
    fn short_bursts_on_shared_pus_do_not_starve_refresh() {
        for size in shared_sizes() {
            let rig = &mut rig_of(size, 100.0);
            let (mut driver, rows) = (load(rig, Mix::Compute), used_rows(size).repeat(16));
            let prologue = Mix::Compute.prologue(&mut rig.random, size);
            driver.run_requests(rig, prologue).unwrap();
            for (command, beats) in [Mac16, EwMul16, Af16].into_iter().flat_map(|kind| [1, 4, 8].map(|n| (kind, n))) {
                driver.run_requests(rig, rows.iter().map(|&row| Request::new(command, row, beats))).unwrap();
            }
        }
    }

    #[test]
    fn a_shared_pu_multiplies_in_every_cycle_of_a_row_and_activates_every_register() {
        for size in shared_sizes() {
            let rig = &mut rig_of(size, BenchOptions::default().mhz);
            let mut driver = load(rig, Mix::Compute);
            rig.set_refresh(false);
            driver.reset(rig).unwrap();
            let mut requests = Mix::Compute.prologue(&mut rig.random, size);
            requests.extend([Request::new(Mac16, 0, COLUMNS), Request::new(Af16, 0, REGISTERS)]);
            driver
                .run_requests(rig, requests.into_iter().chain(Request::new(Rdmac16, 0, REGISTERS).beat_by_beat()))
                .unwrap();
            for (command, count) in [(Mac16, COLUMNS), (Wrmac16, REGISTERS), (Rdmac16, REGISTERS)] {
                let cycles = driver.controller().cycles_of(command);
                let gaps: Vec<_> = cycles.windows(2).map(|pair| (pair[1] - pair[0]) as usize).collect();
                assert_eq!(gaps, vec![BANKS / size.pus(); count - 1], "{command:?}");
            }
        }
    }

    #[test]
    fn it_computes_the_same_at_every_column_rate() {
        for cycles in 2..=15 {
            let rig = &mut Rig::new(Circuit::Channel, &BenchOptions { mhz: 1000.0, ..Default::default() }).unwrap();
            let times = [(DramTime::Ccd, f64::from(cycles)), (DramTime::Refi, 4000.0)];
            rig.set_timing(Timing::gddr6(1000.0).unwrap().with_times(&times).unwrap()).unwrap();
            load(rig, Mix::Hazards).reset(rig).unwrap();
            complete_round(rig, Mix::Hazards, 20_000).unwrap();

            let mut driver = load(rig, Mix::Hazards);
            let reads = Request::new(Rdmac16, 0, REGISTERS).beat_by_beat();
            let activations = [Request::new(Af16, 0, REGISTERS)].into_iter().chain(reads);
            let prologue = Mix::Hazards.prologue(&mut rig.random, rig.size);
            driver.run_requests(rig, prologue.into_iter().chain(activations)).unwrap();
        }
    }

    #[test]
    fn reordered_accesses_give_the_words_of_program_order_in_every_memory() {
        for (memory, mhz) in
            MemoryKind::PIM.into_iter().flat_map(|memory| [150.0, 250.0, 1000.0].map(|mhz| (memory, mhz)))
        {
            let rig = &mut Rig::new(Circuit::Channel, &BenchOptions { mhz, ..BenchOptions::default() }).unwrap();
            rig.set_timing(Timing::new(memory, mhz).unwrap()).unwrap();
            load(rig, Mix::Plain).reset(rig).unwrap();
            for _ in 0..3 {
                let mut driver = load(rig, Mix::Plain);
                driver.run_mix(rig, Mix::Plain, rig.cycle() + FIRST_RESET).and_then(|()| driver.reset(rig)).unwrap();
            }
            complete_round(rig, Mix::Plain, 15_000).unwrap_or_else(|error| panic!("{error}, {memory:?} at {mhz} MHz"));
        }
    }

    #[test]
    fn it_runs_with_no_timing_registers_loaded() {
        let rig = &mut Rig::unconfigured(Circuit::Channel, &BenchOptions::default()).unwrap();
        complete_round(rig, Mix::Hazards, 10_000).unwrap();
    }
}
