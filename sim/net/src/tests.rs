use nearbank_circuits::torus::Routing;
use nearbank_netlist::Simd;

use super::*;

fn experiment(shape: &str, pattern: Pattern, load: f64) -> Experiment {
    Experiment { warmup: 1000, cycles: 2000, ..Experiment::new(shape.parse().unwrap(), pattern, load) }
}

#[track_caller]
fn run(experiment: &Experiment) -> NetReport {
    let report = experiment.run().unwrap();
    let NetReport { deadlock, lost, faults, .. } = report;
    assert!(report.passed() && report.packets > 0, "{experiment:?}: deadlock {deadlock}, lost {lost}, {faults:?}");
    report
}

#[test]
fn a_short_soak_delivers_everything_and_starves_no_source() {
    for experiment in soak_experiments(11).take(20) {
        let report = run(&Experiment { cycles: 1500, ..experiment.clone() });
        // A node that is cut off has nobody to send to, and contributions go before its other packets.
        let may_be_silent = !experiment.failures.is_empty() || experiment.reduce_every.is_some();
        assert!(report.saturated && (report.sent_min_node > 0.0 || may_be_silent), "{experiment:?}");
    }
}

#[test]
#[ignore = "long"]
fn a_longer_soak_delivers_everything() {
    soak_experiments(12).take(25).for_each(|experiment| drop(run(&experiment)));
}

#[test]
fn every_source_keeps_sending_on_the_longest_ring() {
    for &routing in Routing::ALL {
        for (buffer, packet) in [(16, 8..=8), (32, 1..=8)] {
            let flood =
                Experiment { routing, buffer, packet, cycles: 10_000, ..experiment("32", Pattern::Tornado, 1.0) };
            let report = run(&flood);
            assert!(report.sent_min_node > report.accepted / 4.0, "{flood:?}: {}", report.sent_min_node);
        }
    }
}

#[test]
fn light_traffic_takes_the_unloaded_latency_on_any_shape() {
    for (shape, routing, link_delay, hop_cycles) in [
        ("1x1x1", Routing::Adaptive, 0, 6),
        ("2x2x2", Routing::Deterministic, 1, 5),
        ("3x5x1", Routing::Adaptive, 2, 8),
        ("1x2x32", Routing::Deterministic, 64, 68),
    ] {
        let report = run(&Experiment { routing, link_delay, ..experiment(shape, Pattern::Neighbor, 0.05) });
        assert_eq!((report.hop_cycles, report.saturated), (hop_cycles, false));
        assert_eq!(report.latency_percentiles.unwrap().p50 as f64, report.zero_load_latency.round(), "{shape}");
    }
}

#[test]
fn the_links_carry_each_flit_along_a_shortest_route_with_ties_split_evenly() {
    for ordered in [0.0, 1.0] {
        let report = run(&Experiment { ordered, cycles: 10_000, ..experiment("4x4x2", Pattern::Uniform, 0.3) });
        let flit_hops = |direction| -> f64 {
            report.links.iter().filter(|link| link.direction == direction).map(|link| link.busy / 32.0).sum()
        };
        // Each way round a ring of an even size k takes k / 8 hops for each flit.
        for (direction, size) in LINK_NAMES.into_iter().zip([4.0, 4.0, 4.0, 4.0, 2.0, 2.0]) {
            approx::assert_relative_eq!(flit_hops(direction), report.accepted * size / 8.0, max_relative = 0.05);
        }
    }
}

#[test]
fn saturation_has_no_latency() {
    let at = |load| run(&Experiment { routing: Routing::Deterministic, ..experiment("8x8", Pattern::Uniform, load) });
    let (light, heavy) = (at(0.3), at(0.8));
    assert!(!light.saturated && light.latency.unwrap() > light.zero_load_latency);
    assert!(heavy.saturated && heavy.offered < heavy.bound && heavy.latency.is_none());
}

#[test]
fn a_run_that_has_not_settled_has_no_latency() {
    for (shape, load, warmup, cycles, cause) in [
        ("4x4x4", 0.3, 0, 100, Unsteady::TooShort),
        ("4x4x4", 0.3, 2000, 20, Unsteady::TooShort),
        ("2", 0.001, 50_000, 200, Unsteady::TooShort),
        ("4x4x4", 0.3, 0, 400, Unsteady::Filling),
        ("8x8", 0.8, 2000, 200, Unsteady::TooShort),
        ("8x8", 1.0, 0, 400, Unsteady::Filling),
        ("4x4x4", 0.9, 200, 1000, Unsteady::Filling),
        ("4x4x4", 0.85, 2000, 5000, Unsteady::Queueing),
    ] {
        let report = run(&Experiment { warmup, cycles, ..experiment(shape, Pattern::Uniform, load) });
        assert_eq!((report.unsteady, report.latency), (Some(cause), None), "{shape} {load} {warmup} {cycles}");
    }
}

/// Flows to neighbours share no link, so each source is a Geo/D/1 queue, whose mean wait is known.
#[test]
fn a_latency_that_is_reported_is_that_of_queueing_theory() {
    for (load, settles) in [(0.5, true), (0.9, true), (0.97, false), (0.99, false)] {
        let report = run(&Experiment::new("8x8".parse().unwrap(), Pattern::Neighbor, load));
        assert_eq!(report.latency.is_some(), settles, "{load}");
        if let Some(latency) = report.latency {
            let wait = load * (8.0 - 1.0) / (2.0 * (1.0 - load));
            approx::assert_relative_eq!(latency, report.zero_load_latency + wait, max_relative = 0.08);
        }
    }
}

#[test]
fn a_torus_that_is_filling_is_not_called_saturated() {
    let report = run(&Experiment { warmup: 0, cycles: 1500, ..experiment("4x4x4", Pattern::Uniform, 0.8) });
    assert!(!report.saturated && report.unsteady.is_some());
}

#[test]
fn the_default_lengths_reach_a_steady_state_away_from_saturation() {
    for (shape, load) in [("1", 0.02), ("2", 0.5), ("8", 0.01), ("4x4", 0.5), ("4x4", 1.0)] {
        for seed in 1..=3 {
            let report = run(&Experiment { seed, ..Experiment::new(shape.parse().unwrap(), Pattern::Uniform, load) });
            assert_eq!(report.unsteady, None, "{shape} at {load}, seed {seed}");
        }
    }
}

#[test]
fn the_buffer_used_is_the_smallest_that_gives_the_same_run() {
    for (buffer, packet, used) in [(31, 8..=8, 24), (32, 1..=4, 16), (32, 10..=10, 30)] {
        let asked = Experiment { buffer, packet, cycles: 200, ..experiment("4x2", Pattern::Uniform, 1.0) };
        assert_eq!(asked.buffer_used(), used);
        assert_eq!(run(&Experiment { buffer: used, ..asked.clone() }), run(&asked));
        assert_ne!(run(&Experiment { buffer: used - 1, ..asked.clone() }), run(&asked));
    }
}

#[test]
fn results_do_not_depend_on_the_instruction_set() {
    let base = Experiment { packet: 1..=8, link_delay: 3, cycles: 300, ..experiment("5x4x2", Pattern::AllToAll, 0.9) };
    let reports: Vec<_> = Simd::available().into_iter().map(|simd| run(&Experiment { simd, ..base.clone() })).collect();
    assert!(reports.iter().all(|report| *report == reports[0]));
    assert_ne!(run(&Experiment { seed: 2, ..base }), reports[0]);
}

#[test]
fn the_adaptive_torus_keeps_its_throughput_in_overload() {
    for (shape, pattern, least) in [
        ("8x8x8", Pattern::Uniform, 0.60),
        ("8x8x8", Pattern::Tornado, 0.20),
        ("8x8x8", Pattern::Bitcomp, 0.38),
        ("4x4x4", Pattern::Uniform, 0.80),
    ] {
        let report = run(&Experiment { warmup: 2000, ..experiment(shape, pattern, 1.0) });
        assert_eq!(report.unsteady, None, "{shape} {pattern:?}");
        assert!((least..=report.bound).contains(&report.accepted), "{shape} {pattern:?}: {}", report.accepted);
        assert!(pattern != Pattern::Tornado || report.accepted_min_node >= report.accepted / 2.0);
    }
}

/// The figures are the best of three routing functions in BookSim 2, as docs/network.md describes.
#[test]
fn other_patterns_keep_up_with_booksim() {
    let cases = [
        ("4x4x4", Pattern::Bitcomp, 0.977),
        ("4x4x4", Pattern::Tornado, 0.977),
        ("8x8", Pattern::Bitcomp, 0.370),
        ("8x8", Pattern::Neighbor, 0.977),
        ("8x8", Pattern::Tornado, 0.089),
        ("8x8", Pattern::Uniform, 0.531),
    ];
    for (shape, pattern, booksim) in cases {
        let accepted = run(&experiment(shape, pattern, 1.0)).accepted;
        assert!(accepted >= 0.9 * booksim, "{shape} {pattern:?}: {accepted}");
    }
}

#[test]
#[ignore = "long, and takes 2 GB"]
fn the_largest_torus_delivers() {
    let report = run(&Experiment { warmup: 0, cycles: 20, ..experiment("32x32x32", Pattern::Uniform, 0.02) });
    approx::assert_relative_eq!(report.network_latency.unwrap(), report.zero_load_latency, max_relative = 0.03);
}

#[test]
fn the_waveform_shows_a_register_that_shares_its_word() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("torus.vcd");
    let flood = Experiment { routing: Routing::Deterministic, ..experiment("8", Pattern::Tornado, 1.0) };
    run(&Experiment { wave: Some(path.clone()), ..flood });

    let mut parser = vcd::Parser::new(std::io::BufReader::new(std::fs::File::open(path).unwrap()));
    let path = ["torus", "routers_0", "allocator", "outputs_0", "escape_credits", "free"];
    let credits = parser.parse_header().unwrap().find_var(&path).unwrap().code;
    let value = |command| match command {
        Ok(vcd::Command::ChangeVector(code, bits)) if code == credits => Some(bits.to_string()),
        _ => None,
    };
    let values: std::collections::BTreeSet<_> = parser.filter_map(value).collect();
    assert_eq!(Vec::from_iter(values), ["0000", "0001", "0011", "0111", "1111"]);
}
