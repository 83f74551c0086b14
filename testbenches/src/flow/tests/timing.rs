//! Our blocks in Yosys and nextpnr.

use nearbank_circuits::Circuit;
use nearbank_flow::{CriticalPath, Family, Rate, TimingOptions, design_resources, time_design};
use nearbank_kit::float::{Exponential, Word};
use nearbank_kit::stream::SkidQueue;
use nearbank_netlist::lower_new;

use crate::flow::timing;

#[test]
#[ignore = "needs Yosys"]
fn a_block_larger_than_the_part_is_refused_before_synthesis() {
    let error = timing(Circuit::Channel, &TimingOptions::default()).unwrap_err().to_string();
    assert!(error.starts_with("`channel` needs about") && error.contains("has 83640"), "{error}");
}

#[test]
#[ignore = "needs Yosys and nextpnr"]
fn a_clock_out_of_reach_is_a_miss() {
    let mut options = TimingOptions::default();
    (options.mhz, options.seeds) = (1000.0, vec![1]);
    // One lane routes in seconds, and any whole block in minutes.
    let rate = Rate { per_cycle: 1.0, unit: "exponentials" };
    let report = time_design(&lower_new(Exponential::default).unwrap(), Some(rate), &options).unwrap();
    println!("{report:?}");
    assert!(!report.met && (100.0..1000.0).contains(&report.fmax_mhz[0]));
    assert!(report.luts.min(report.ffs) > 2 * report.harness_bits as u64, "the block was optimised away");

    let CriticalPath { from, to, logic_ps, routing_ps, .. } = &report.critical_paths[0];
    let period_ps = 1e6 / report.fmax_mhz[0];
    assert!((f64::from(logic_ps + routing_ps) - period_ps).abs() < 2.0);
    assert!(![from, to].iter().any(|name| name.contains(char::is_uppercase)), "a name is Yosys's own");
    let throughput = report.throughput.unwrap();
    assert_eq!((throughput.at_target, throughput.at_achieved), (1e9, 1e6 * report.fmax_mhz[0]));
}

#[test]
#[ignore = "needs Yosys"]
fn every_family_has_a_queue_s_logic_and_its_memory() {
    let queue = lower_new(SkidQueue::<Word, 5, 8>::default).unwrap();
    for &family in Family::ALL {
        let counts = design_resources(&queue, family).unwrap();
        assert!(counts.lut_rams + counts.block_rams > 0 && counts.luts.min(counts.ffs) > 250, "{counts:?}");
    }
}
