use super::*;

fn assert_all_pass(options: &BenchOptions) {
    for bench in all() {
        let report = bench.run(options).unwrap();
        assert!(report.passed, "{}: {}", report.name, report.failure.unwrap_or_default());
    }
}

#[test]
fn every_bench_passes_at_the_slowest_clock() {
    assert_all_pass(&BenchOptions { seed: 2, mhz: *Timing::MHZ.start(), wave: None });
}

#[test]
fn every_bench_passes_at_the_fastest_clock() {
    assert_all_pass(&BenchOptions { seed: 3, mhz: *Timing::MHZ.end(), wave: None });
}
