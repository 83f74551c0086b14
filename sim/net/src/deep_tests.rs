//! Tori of deep routers.

use nearbank_circuits::torus::{DeepOptions, Header, Reach, RouterSize, Routing, Summands, Summer, TorusConfig};
use nearbank_engine::{Flit, KERNELS, Network, Observer};
use nearbank_netlist::{Options, Simulator, lower_new};
use nearbank_wave::Tap;
use rand::{Rng, SeedableRng};

use super::*;

/// At load 1, with the queues that `net` would choose.
fn flood(shape: &str, pattern: Pattern, change: impl FnOnce(&mut Experiment)) -> Experiment {
    let mut experiment = Experiment::new(shape.parse().unwrap(), pattern, 1.0);
    (experiment.deep, experiment.warmup, experiment.cycles) = (true, 500, 1500);
    change(&mut experiment);
    experiment.buffer = experiment.fitting_queue();
    experiment.router = RouterSize::new(experiment.router.flit_bits(), experiment.buffer).unwrap();
    experiment
}

#[track_caller]
fn run(experiment: &Experiment) -> NetReport {
    let report = experiment.run().unwrap();
    let NetReport { deadlock, lost, faults, .. } = report;
    assert!(report.passed() && report.packets > 0, "{experiment:?}: deadlock {deadlock}, lost {lost}, {faults:?}");
    report
}

#[track_caller]
fn collective(experiment: &Experiment, collective: Collective, bytes: usize) -> (CollectiveReport, f64) {
    let report = experiment.run_collective(collective, bytes, |_| ()).unwrap();
    assert!(
        report.passed(),
        "{collective:?} on {}: {:?}",
        experiment.shape,
        CollectiveReport { links: vec![], ..report }
    );
    let share = report.bound_cycles as f64 / report.collective_cycles.unwrap() as f64;
    assert!(share <= 1.0, "{collective:?} on {} beats its bound", experiment.shape);
    (report, share)
}

fn long_packets(experiment: &mut Experiment) {
    experiment.packet = Collective::PACKET_FLITS..=Collective::PACKET_FLITS;
}

#[test]
fn long_links_and_short_packets_are_filled() {
    for &routing in Routing::ALL {
        for (link_delay, packet, queue) in [(32, 8, 128), (64, 8, 256), (0, 1, 32), (32, 1, 128)] {
            let experiment = flood("4x2", Pattern::Neighbor, |experiment| {
                (experiment.routing, experiment.link_delay) = (routing, link_delay);
                (experiment.packet, experiment.warmup) = (packet..=packet, 2500);
            });
            let report = run(&experiment);
            assert!(experiment.wants_deep() && report.accepted > 0.95, "{experiment:?}: {}", report.accepted);
            assert_eq!((experiment.buffer, report.hop_cycles), (queue, 4 + link_delay as u64));
        }
    }
}

#[test]
fn a_ring_deadlocks_only_without_the_bubble_rule_and_starves_no_source() {
    let mut ring = flood("16", Pattern::Tornado, |experiment| experiment.routing = Routing::Deterministic);
    (ring.packet, ring.buffer, ring.cycles) = (1..=8, 16, 6000);
    let report = run(&ring);
    assert!(report.sent_min_node > report.accepted / 4.0, "{}", report.sent_min_node);
    assert_eq!(Experiment { bubble: false, ..ring }.run().unwrap().deadlock_cycle.len(), 16);
}

#[test]
fn multicasts_and_reductions_share_an_overloaded_torus_with_ordered_flows() {
    for (shape, links) in [("4x3x2", 0), ("7x2", 0), ("4x3x2", 20)] {
        let report = run(&flood(shape, Pattern::Uniform, |experiment| {
            (experiment.packet, experiment.ordered, experiment.multicast) = (1..=6, 0.5, 0.1);
            (experiment.reduce_every, experiment.warmup, experiment.cycles) = (Some(50), 0, 800);
            experiment.failures = Failures::random(experiment.shape, links, 0, 1).unwrap();
        }));
        assert!(report.reductions >= 8, "{shape}: {}", report.reductions);
    }
}

#[test]
fn packets_arrive_if_they_have_a_path_and_otherwise_come_back() {
    // Node 5 has failed, and node 10 has lost its four links.
    let failures = Failures { links: (0..4).map(|link| (10, link)).collect(), nodes: vec![5] };
    let report = run(&flood("4x4", Pattern::AllToAll, |experiment| experiment.failures = failures));
    assert_eq!((report.hop_cycles, report.links.len()), (5, 64 - 16));
    assert!(report.unreachable > 0 && report.sent_min_node == 0.0);

    let failures = Failures { links: vec![(1, 0), (4, 0)], nodes: vec![] };
    let parted = flood("8", Pattern::Uniform, |experiment| experiment.failures = failures);
    let (report, _) = collective(&parted, Collective::AllToAll, 8);
    assert_eq!((report.packets, report.unreachable), (3 * 2 + 5 * 4, 2 * 3 * 5));
    assert_eq!(collective(&parted, Collective::AllReduce, 100).0.unreachable, 3);
    assert_eq!(collective(&parted, Collective::Broadcast, 100).0.unreachable, 3);
}

#[test]
fn collectives_of_any_size_arrive_on_any_shape() {
    for (shape, bits, bytes) in [("1", 64, 1), ("2x2x2", 64, 257), ("5x3", 64, 700), ("32", 64, 8), ("3x2", 256, 2000)]
    {
        let experiment = flood(shape, Pattern::Uniform, |experiment| {
            long_packets(experiment);
            (experiment.router, experiment.stall) = (RouterSize::new(bits, 32).unwrap(), 0.5);
        });
        for &kind in Collective::ALL.iter().filter(|&&kind| experiment.check_collective(kind, bytes).is_ok()) {
            let pairs = if kind == Collective::AllToAll {
                experiment.shape.nodes() * (experiment.shape.nodes() - 1)
            } else {
                1
            };
            assert_eq!(collective(&experiment, kind, bytes).0.packets as usize, pairs * bytes.div_ceil(4 * bits));
        }
    }
}

#[test]
fn collectives_on_a_large_torus_come_near_their_bounds() {
    for (shape, kind, bytes, least) in [
        ("8x8x8", Collective::Broadcast, 8192, 0.9),
        ("8x8x8", Collective::AllReduce, 8192, 0.6),
        ("8x8", Collective::AllToAll, 2048, 0.8),
    ] {
        let (_, share) = collective(&flood(shape, Pattern::Uniform, long_packets), kind, bytes);
        assert!(share > least, "{kind:?}: {share}");
    }
}

#[test]
fn the_large_torus_keeps_its_throughput_without_one_link_in_a_hundred() {
    let report = run(&flood("8x8x8", Pattern::Uniform, |experiment| {
        (experiment.failures, experiment.warmup) = (Failures::random(experiment.shape, 15, 0, 1).unwrap(), 1000);
    }));
    assert!(report.accepted > 0.7 && report.unreachable == 0, "{}", report.accepted);
}

fn small_torus(queue_flits: usize, tables: bool) -> TorusConfig {
    let (mut torus, mut deep) = (TorusConfig::new("3x2".parse().unwrap(), Routing::Adaptive), DeepOptions::new(4));
    deep.tables = tables;
    (torus.router, torus.deep) = (RouterSize::new(64, queue_flits).unwrap(), Some(deep));
    torus
}

/// `net` simulates the deepest queues, of which it uses a part.
#[test]
fn a_queue_that_is_used_in_full_behaves_as_part_of_a_deeper_one() {
    let arrivals = |queue_flits| {
        let torus = small_torus(queue_flits, false);
        let experiment = Experiment { stall: 0.8, ..Experiment::new(torus.shape, Pattern::Uniform, 1.0) };
        let mut nodes = Nodes::new(&torus, &Options::default(), &Tap::default()).unwrap();
        let (mut sinks, mut random, mut arrivals) = (sinks::Sinks::new(&experiment), Random::seed_from_u64(1), vec![]);
        for created in 0..1500 {
            let (source, destination, flits) =
                (created as usize % 6, random.random_range(0..3), random.random_range(1..=4));
            let packet = Packet { source, destination, address: [destination, 0, 0], flits, ordered: false, created };
            match (nodes.can_send(source), random.random_ratio(1, 4)) {
                (true, true) => nodes.cast(packet, Cast::Box([Reach::ALL; 3])),
                (true, false) => nodes.send(packet),
                _ => {}
            }
            nodes.step().unwrap();
            sinks.serve(&mut nodes);
            arrivals.extend(nodes.delivered.iter().map(|delivery| (delivery.sent, nodes.cycle)));
        }
        assert_eq!(nodes.scoreboard.faults, Faults::default());
        arrivals
    };
    let exact = arrivals(16);
    assert!(exact.len() > 200 && exact == arrivals(256), "{}", exact.len());
}

#[test]
fn a_bad_packet_comes_back_marked_with_its_credit() {
    let everywhere = Header::multicast([Reach::ALL; 3], 2);
    for (header, tables, flits_back, is_contribution) in [
        (Header::new([3, 0, 0], 3, false), false, 3, false),
        (Header::new([0, 0, 64], 4, true), false, 4, false),
        (Header::new([1, 0, 0], 5, false), false, 1, false),
        (Header::new([1, 0, 0], 2, false), true, 2, false),
        (Header::contribution(Summands::Floats, 2), false, 2, true),
        (Header::from_bits(everywhere.to_bits() | Header::down_tree(2).to_bits()), false, 2, false),
        (everywhere, true, 2, false),
    ] {
        let mut network = Network::new(&small_torus(256, tables), &Options::default()).unwrap();
        let (mut arrived, mut credits) = (vec![], 0);
        for cycle in 0..40 {
            if cycle < header.flits() {
                network.send(0, Flit { data: (cycle as u64) << 32 | u64::from(header.to_bits()), head: cycle == 0 });
            }
            network.tick(&mut Tap::default() as &mut dyn Observer).unwrap();
            arrived.extend_from_slice(network.received());
            credits += network.credited().len();
        }
        let places: Vec<_> = arrived.iter().map(|(port, flit)| (*port, flit.data >> 32)).collect();
        assert_eq!(places, Vec::from_iter((0..flits_back).map(|place| (0, place))), "{header:x?}");
        let back = Header::from_bits(arrived[0].1.data as u32);
        assert!(back.is_returned() && back.flits() as u64 == flits_back, "{header:x?} came back as {back:x?}");
        assert_eq!((credits, network.status(0).dropped), (usize::from(!is_contribution), true));
    }
}

#[test]
fn the_adder_agrees_with_the_processor() {
    let mut adder = Simulator::new(&lower_new(Summer::default).unwrap(), &KERNELS, &Options::default()).unwrap();
    let [first, second, integers, sum] = ["first", "second", "integers", "sum"].map(|name| adder.port(name).unwrap());
    let (mut random, mut expected) = (Random::seed_from_u64(1), vec![]);
    for cycle in 0..60_000 {
        let near: u32 = [0, 1, 24, 127, 230, 254][random.random_range(0..6)];
        let [a, b] = [(); 2].map(|()| {
            let exponent = (near + [0, 0, 1, random.random_range(0..30)][random.random_range(0..4)]).min(255);
            let any: u32 = random.random();
            let fraction = [0, !0, any, any, any << 16, any >> 28][random.random_range(0..6)] & 0x7f_ffff;
            u32::from(random.random::<bool>()) << 31 | exponent << 23 | fraction
        });
        let (is_integer, float) = (random.random_ratio(1, 8), f32::from_bits(a) + f32::from_bits(b));
        let float = if float.is_nan() { 0x7fc0_0000 } else { float.to_bits() };
        expected.push((a, b, if is_integer { a.wrapping_add(b) } else { float }));
        let mut io = adder.io();
        for (port, word) in [(&first, a), (&second, b), (&integers, is_integer.into())] {
            io.set_words(port, &[word]);
        }
        if cycle >= Summer::LATENCY {
            let (a, b, wanted) = expected[cycle - Summer::LATENCY];
            assert_eq!(io.words(&sum).next(), Some(wanted), "{a:08x} + {b:08x}");
        }
        adder.tick();
    }
}
