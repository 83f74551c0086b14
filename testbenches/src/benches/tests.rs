use nearbank_circuits::pim::Timing;

use super::*;

fn assert_all_pass(options: &BenchOptions) {
    for bench in all() {
        let report = bench.run(options).unwrap();
        assert!(report.passed, "{}: {}", report.name, report.failure.unwrap_or_default());
    }
}

#[test]
fn every_bench_passes_at_the_slowest_clock() {
    assert_all_pass(&BenchOptions { seed: 2, mhz: *Timing::MHZ.start(), ..BenchOptions::default() });
}

#[test]
fn every_bench_passes_at_the_fastest_clock() {
    assert_all_pass(&BenchOptions { seed: 3, mhz: *Timing::MHZ.end(), ..BenchOptions::default() });
}

#[test]
fn a_failure_is_dumped_up_to_its_cycle_in_the_simulation_that_failed() {
    fn fail_late(options: &BenchOptions) -> Result<Figures> {
        Rig::new(Circuit::Pu, options)?.tick()?;
        let mut rig = Rig::new(Circuit::Reducer, options)?;
        (1..5000).try_for_each(|_| rig.tick())?;
        rig.expect_flag("result_valid", true).map(|()| Figures::default())
    }
    let folder = tempfile::tempdir().unwrap();
    let options = BenchOptions { wave: Some(folder.path().join("late.vcd")), ..BenchOptions::default() };
    let report = Bench { body: fail_late, ..pnm::reducer::BENCH }.run(&options).unwrap();
    assert_eq!(report.failure.unwrap(), "cycle 5000, result_valid: expected true, got false");
    assert_eq!(report.dump.unwrap().cycles, 4000..5001);
    assert!(std::fs::read_to_string(report.wave.unwrap()).unwrap().contains("block_sum"));
}
