//! The channel controller's bench.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::pim::Command::{self, *};
use nearbank_circuits::pim::{COLUMNS, ChannelControl};
use nearbank_netlist::Pack;

use super::controller::{Controller, RequestDriver, STREAMING, cas_latency, least_distance};
use super::micro_ops::{Mix, Request};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Driver, FIRST_RESET, Rig, Schedule, TRAFFIC_CYCLES, span};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "channel-control",
    view: view!("channel-control"),
    about: "micro-operations become DRAM commands under GDDR6 timing and with refresh, and plain accesses are reordered",
    body: run,
};

/// Longer than any timing rule binds.
const SETTLING_CYCLES: u64 = 120;

struct ControlDriver {
    controller: Controller,
    /// Whether each request with data was a `Wr`.
    data_accepted: Schedule<bool>,
    reads_due: Schedule<()>,
}

impl ControlDriver {
    fn new() -> Self {
        let controller = Controller::new(|request| request.micro_op().to_words());
        Self { controller, data_accepted: Schedule::default(), reads_due: Schedule::default() }
    }
}

impl Driver for ControlDriver {
    fn step(&mut self, rig: &mut Rig) -> Result<()> {
        let released = rig.get::<bool>("read_released");
        if released {
            self.controller.pending.release(rig, rig.cycle())?;
        }
        let (accepted, command) = self.controller.step(rig)?;
        if let Some(request) = accepted.filter(|request| Command::WITH_DATA.contains(&request.first.command)) {
            self.data_accepted.add(rig, 1, request.first.command == Wr);
        }
        if released || command == Rd && !self.controller.reordered {
            self.reads_due.add(rig, cas_latency(rig) - 1, ());
        }
        let data = self.data_accepted.take(rig);
        rig.expect_flag("data_accepted", data.is_some())?;
        rig.expect_flag("write_accepted", data == Some(true))?;
        rig.expect_flag("read_due", self.reads_due.take(rig).is_some())?;
        rig.tick()
    }

    fn outstanding(&self) -> usize {
        self.controller.outstanding() + self.reads_due.len()
    }
}

impl RequestDriver for ControlDriver {
    fn controller(&mut self) -> &mut Controller {
        &mut self.controller
    }
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    let mut driver = ControlDriver::new();
    for (mix, end) in [(Mix::Hazards, FIRST_RESET), (Mix::Plain, 3500), (Mix::LongBursts, 6000)] {
        driver.run_mix(rig, mix, end)?;
        driver.reset(rig)?;
    }
    driver.run_mix(rig, Mix::Hazards, TRAFFIC_CYCLES)?;
    driver.drain(rig)
}

/// Checks the time from a request to its first command, with and without a stream to continue.
fn latency(rig: &mut Rig, driver: &mut ControlDriver) -> Result<u64> {
    driver.reset(rig)?;
    for _ in 0..2 {
        driver.run_requests(rig, [Request::new(Mac16, 0, 1)])?;
        driver.run_for(rig, SETTLING_CYCLES)?;
    }
    let controller = &driver.controller;
    let latency = controller.cycles_of(Act16)[0] - controller.requests.taken[0];
    rig.expect("cycles from a request to its first command", ChannelControl::LATENCY as u64, latency)?;
    let continued = controller.cycles_of(Mac16)[1] - controller.requests.taken[1];
    rig.expect("cycles from a request to a command that continues a stream", latency - 2, continued)?;
    Ok(latency)
}

/// One-beat requests come out in consecutive cycles, though the first had to wait for its row or mode.
fn streams(rig: &mut Rig, driver: &mut ControlDriver) -> Result<()> {
    for command in STREAMING {
        driver.reset(rig)?;
        driver.run_requests(rig, [Request::new(command, 0, 1); COLUMNS])?;
        let cycles = span(&driver.controller.cycles_of(command));
        rig.expect(&format!("cycles for {COLUMNS} requests of {command:?}"), COLUMNS as u64, cycles)?;
    }
    driver.reset(rig)?;
    driver.run_requests(rig, [Request::new(Mac16, 0, COLUMNS), Request::new(Rdmac16, 0, 1)])?;
    let switch = driver.controller.cycles_of(Tmod)[0] - driver.controller.cycles_of(Mac16)[COLUMNS - 1];
    rig.expect("cycles from a stream to its mode switch", 1, switch)
}

/// Checks that one whole row of MACs follows another as early as it may, and returns that period.
fn row_period(rig: &mut Rig, driver: &mut ControlDriver) -> Result<u64> {
    driver.reset(rig)?;
    driver.run_requests(rig, [0, 1].map(|row| Request::new(Mac16, row, COLUMNS)))?;
    let row_change = [(Mac16, PreA), (PreA, Act16), (Act16, Mac16)].map(|(from, to)| least_distance(rig, from, to));
    let beats = driver.controller.cycles_of(Mac16);
    let period = beats[COLUMNS] - beats[0];
    rig.expect("cycles for a row of Mac16", COLUMNS as u64 - 1 + row_change.iter().sum::<u64>(), period)?;
    Ok(period)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let (rig, driver) = (&mut Rig::new(Circuit::ChannelControl, options)?, &mut ControlDriver::new());
    traffic(rig)?;
    rig.set_refresh(false);
    let latency = latency(rig, driver)?;
    streams(rig, driver)?;
    let period = row_period(rig, driver)?;
    let rate = rig.giga_rate(COLUMNS, period);
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("request to command {}", rig.duration(latency)),
        throughput: format!("a 64-word row in {}, {:.0} M commands/s", rig.duration(period), rate * 1000.0),
    })
}

#[cfg(test)]
mod tests {
    use nearbank_circuits::pim::{DramTime, Setting, Timing};
    use rand::Rng;
    use rust_hdl_core::prelude::ToBits;

    use super::*;
    use crate::rig::Failure;

    /// Runs hazards at 1,000 MHz, where a cycle is a nanosecond, after changing the registers that hold `cycles`.
    fn failure_with(cycles: usize, changed: usize) -> String {
        let options = BenchOptions { mhz: 1000.0, ..BenchOptions::default() };
        let (rig, mut driver) = (&mut Rig::new(Circuit::ChannelControl, &options).unwrap(), ControlDriver::new());
        for setting in rig.settings.iter_mut().filter(|setting| setting.cycles.index() == cycles) {
            setting.cycles = changed.to_bits();
        }
        driver.run_for(rig, 100).and_then(|()| driver.reset(rig)).unwrap();
        let error = driver.run_mix(rig, Mix::Hazards, 100_000).expect_err("the checker objects");
        error.downcast::<Failure>().unwrap().to_string()
    }

    #[test]
    fn the_checker_catches_a_timing_register_that_is_one_cycle_short() {
        for (ns, from) in [(18, "Act"), (33, "Act"), (43, "Act"), (16, ""), (105, "Refresh")] {
            let failure = failure_with(ns, ns - 1);
            assert!(failure.contains(&format!("channel 0: expected {ns} ns or more from {from}")), "{failure}");
            assert!(failure.ends_with(&format!("got {}.0 ns", ns - 1)), "{failure}");
        }
    }

    #[test]
    fn the_checker_catches_a_row_cycle_that_is_one_cycle_short() {
        let failure = failure_with(29, 28);
        assert!(failure.contains("expected 44.5 ns or more from Act") && failure.ends_with("got 44.0 ns"), "{failure}");
    }

    #[test]
    fn an_all_bank_command_keeps_the_trc_of_a_bank_that_is_open_on_its_row() {
        let options = BenchOptions { mhz: 1000.0, ..BenchOptions::default() };
        let (rig, mut driver) = (&mut Rig::new(Circuit::ChannelControl, &options).unwrap(), ControlDriver::new());
        driver.run_requests(rig, [Request::new(Rd, 3, 1), Request::new(Mac16, 3, 1)]).unwrap();
        assert_eq!(driver.controller.cycles_of(Act16)[0] - driver.controller.cycles_of(Act)[0], 45);
    }

    fn access(command: Command, bank: usize, row: usize) -> Request {
        let mut request = Request::new(command, row, 1);
        request.first.cell.bank = bank;
        request
    }

    /// Runs requests on GDDR6-AiM at 1,000 MHz, without refresh.
    fn after(requests: impl IntoIterator<Item = Request>) -> Controller {
        let options = BenchOptions { mhz: 1000.0, ..BenchOptions::default() };
        let (rig, mut driver) = (&mut Rig::new(Circuit::ChannelControl, &options).unwrap(), ControlDriver::new());
        rig.set_timing(Timing::gddr6(1000.0).unwrap().without_refresh()).unwrap();
        driver.reset(rig).and_then(|()| driver.run_requests(rig, requests)).unwrap();
        driver.controller
    }

    #[test]
    fn a_stream_of_hits_passes_a_miss_by_less_than_the_window() {
        let hits = |count| vec![access(Rd, 0, 0); count];
        let controller = after([hits(1), vec![access(Rd, 1, 0)], hits(15), vec![access(Rd, 0, 1)], hits(500)].concat());
        assert_eq!(controller.pending.most_passed_by, 63);
    }

    #[test]
    fn accesses_that_alternate_between_rows_share_their_openings() {
        let controller = after((0..640).map(|index| access(Wr, 3, index % 2)));
        assert!(controller.cycles_of(Act).len() <= 640 / 32, "{:?}", controller.cycles_of(Act));
    }

    #[test]
    fn banks_overlap_until_closing_them_is_the_limit() {
        for command in [Rd, Wr] {
            let closings = after((0..320).map(|index| access(command, index * 5 % 16, index))).cycles_of(Pre);
            let period = (span(&closings) - 1) as f64 / (closings.len() - 1) as f64;
            assert!(closings.len() == 320 - 16 && period < 16.5, "{command:?}: {period} cycles, where tRP is 16");
        }
    }

    #[test]
    fn hits_in_any_banks_stream_at_the_column_rate() {
        let reads = after((0..600).map(|index| access(Rd, index % 16, 0))).cycles_of(Rd);
        assert_eq!(span(&reads[300..]), 300);
    }

    #[test]
    fn no_access_takes_longer_than_the_refresh_s_budget_for_it() {
        for memory in nearbank_spec::MemoryKind::PIM {
            for mhz in [250.0, 1000.0] {
                let options = BenchOptions { mhz, ..BenchOptions::default() };
                let (rig, mut driver) =
                    (&mut Rig::new(Circuit::ChannelControl, &options).unwrap(), ControlDriver::new());
                let timing = Timing::new(memory, mhz).unwrap();
                assert!(timing.window() >= 48, "{memory:?} at {mhz} MHz");
                rig.set_timing(timing.without_refresh()).unwrap();
                driver.reset(rig).unwrap();
                driver.run_requests(rig, (0..100).map(|row| access([Rd, Wr, Wr][row % 3], 0, row))).unwrap();
                let longest = driver.controller.cycles_of(Act)[1..].windows(2).map(|pair| pair[1] - pair[0]).max();
                assert!(longest <= Some(timing.longest_access() as u64), "{longest:?}: {memory:?} at {mhz} MHz");
            }
        }
    }

    /// Each kind of traffic after a reset, under the checker.
    fn run_mixes(rig: &mut Rig, cycles: u64) -> Result<()> {
        let mut driver = ControlDriver::new();
        let for_the_window = if rig.window() > 0 { &[Mix::Plain, Mix::Conflicts][..] } else { &[] };
        for &mix in [Mix::LongBursts, Mix::Hazards, Mix::Compute].iter().chain(for_the_window) {
            driver.reset(rig)?;
            driver.run_mix(rig, mix, rig.cycle() + cycles)?;
        }
        driver.drain(rig)
    }

    #[test]
    fn with_no_timing_registers_loaded_it_keeps_the_times_at_any_clock() {
        for mhz in [100.0, 250.0, 1000.0] {
            let options = BenchOptions { mhz, ..BenchOptions::default() };
            run_mixes(&mut Rig::unconfigured(Circuit::ChannelControl, &options).unwrap(), 20_000).unwrap();
        }
    }

    #[test]
    fn it_keeps_any_times_that_are_accepted() {
        for seed in 0..24 {
            let mhz = [1000.0, 250.0, 100.0][seed as usize % 3];
            let options = BenchOptions { mhz, seed, ..BenchOptions::default() };
            let rig = &mut Rig::new(Circuit::ChannelControl, &options).unwrap();
            let mut timing = Timing::gddr6(mhz).unwrap().without_refresh();
            for &time in DramTime::ALL.iter().filter(|&&time| time != DramTime::Refi) {
                let cycles = rig.random.random_range(0.0..if seed % 2 == 0 { 127.0 } else { 12.0 });
                timing = timing.with_times(&[(time, cycles * 1000.0 / mhz)]).unwrap_or(timing);
            }
            // Without refresh the window is whole, and with the least interval there is none.
            rig.set_timing(timing).unwrap();
            let mut driver = ControlDriver::new();
            (driver.reset(rig).and_then(|()| driver.run_mix(rig, Mix::Plain, 20_000)).and_then(|()| driver.drain(rig)))
                .unwrap_or_else(|error| panic!("{error}, with {timing:?}"));
            let refreshing = (1..).find_map(|ns| timing.with_times(&[(DramTime::Refi, f64::from(ns))]).ok()).unwrap();
            rig.set_timing(refreshing).unwrap();
            run_mixes(rig, 8000).unwrap_or_else(|error| panic!("{error}, with {refreshing:?}"));
        }
    }

    /// Also that the beats of a burst are no further apart than tCCD.
    #[test]
    fn it_keeps_every_memory_s_times() {
        for memory in nearbank_spec::MemoryKind::PIM {
            for mhz in [100.0, 250.0, 600.0, 800.0, 1000.0] {
                let options = BenchOptions { mhz, ..BenchOptions::default() };
                let rig = &mut Rig::new(Circuit::ChannelControl, &options).unwrap();
                rig.set_timing(Timing::new(memory, mhz).unwrap()).unwrap();
                run_mixes(rig, 40_000).unwrap_or_else(|error| panic!("{error}, with {memory:?} at {mhz} MHz"));
            }
        }
    }

    #[test]
    fn the_data_sheet_has_the_settings() {
        let at = |mhz| Timing::gddr6(mhz).unwrap().settings();
        let columns = [at(250.0), at(1000.0), Timing::reset_settings()];
        let sheets = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/blocks.md")).unwrap();
        let stated = sheets.lines().filter_map(|line| {
            let numbers: Vec<usize> = line.split('|').filter_map(|cell| cell.trim().parse().ok()).collect();
            <[usize; 4]>::try_from(numbers).ok()
        });
        let actual = columns[0].iter().map(|setting| setting.index).map(|index| {
            let value = |column: &Vec<Setting>| column.iter().find(|setting| setting.index == index).unwrap().cycles;
            let ([slow, fast, reset], index) = (columns.each_ref().map(|column| value(column).index()), index.index());
            [index, slow, fast, reset]
        });
        assert_eq!(stated.collect::<Vec<_>>(), actual.collect::<Vec<_>>());
    }

    #[test]
    fn the_checker_catches_refreshes_that_come_too_seldom() {
        let failure = failure_with(1666, 2000);
        assert!(failure.contains("at most 8 refreshes postponed"), "{failure}");
    }
}
