use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::Class;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::fabric::Interconnect;
use nearbank_circuits::isa::Instruction;
use nearbank_engine::{CommandPorts, Machine, Observer, ScriptedHost, System};
use nearbank_netlist::{Design, Simulator, lower};
use rand::SeedableRng;

use super::patterns::{all_to_all, soak};
use super::port::write_with_error;
use super::script::Script;
use super::system::{Interference, small_devices};
use super::testbed::{FLIT_BYTES, LINE, Message, Testbed, soak_length};
use super::testbed::{cycles_of, payload_rate, plugged, topology};
use crate::rig::BUFFER_WORDS;
use crate::rig::{BenchOptions, Random, Rig};
use nearbank_flow::Recording;

const FABRICS: [&str; 2] = ["switch", "torus:2x2x1"];

/// Traffic through the torus adapters, which no block of the catalogue holds: two ports write to and read from each
/// other, with messages of every length, to the last response.
pub(crate) fn torus_stimulus(seed: u64) -> anyhow::Result<(Design, Recording)> {
    let (options, fabric) = (BenchOptions::recorded(seed), "torus:2x1x1".parse().unwrap());
    let (mut rig, mut bed) = plugged(&options, 2, fabric)?;
    all_to_all(&mut rig, &mut bed, 3)?;
    Ok((lower(&Interconnect::new(topology(&options, 2, fabric)?))?, rig.into_recording()))
}

fn system(devices: usize, fabric: &str) -> System {
    System::new(&small_devices(&BenchOptions::default()).unwrap(), devices, fabric.parse().unwrap()).unwrap()
}

/// Runs a test on four devices on each fabric.
fn on_each_fabric(test: impl Fn(&mut System, &mut Script, &mut Random)) {
    for fabric in FABRICS {
        println!("on the {fabric}");
        test(&mut system(4, fabric), &mut Script::new(4), &mut Random::seed_from_u64(1));
    }
}

/// Whether a device's outbox still holds words after a long wait.
fn keeps_sending(system: &mut System, device: usize) -> bool {
    struct Watch(usize, bool);
    impl Observer for Watch {
        fn observe(&mut self, simulator: &mut Simulator) -> anyhow::Result<()> {
            let port = simulator.port(&format!("sending_{}", self.0))?;
            self.1 = simulator.io().is_high(&port);
            Ok(())
        }
    }
    let mut watch = Watch(device, false);
    (0..3000).for_each(|_| system.wait(Some(&mut watch)).unwrap());
    watch.1
}

fn error_of(system: &mut System, programs: &[&[Instruction]]) -> String {
    let mut hosts = vec![ScriptedHost::default(); programs.len()];
    system.run(programs, &mut hosts, None).unwrap_err().to_string()
}

#[test]
fn a_beat_that_nobody_sent_fails_the_bench() {
    let rig = &mut Rig::new(Circuit::CxlPort, &BenchOptions::default()).unwrap();
    let (mut bed, stray) = (Testbed::loopback(rig, 2).unwrap(), Message::request(&mut rig.random, 0, 0, 1));
    bed.endpoint(0).send_stray(&stray);
    assert!(bed.finish(rig).err().unwrap().to_string().contains("r2l_requests of port 0: expected no such beat"));
}

#[test]
fn an_error_in_any_bit_of_a_flit_is_found_and_repaired() {
    let rig = &mut Rig::new(Circuit::CxlPort, &BenchOptions::default()).unwrap();
    let mut bed = Testbed::loopback(rig, 2).unwrap();
    for bit in 0..8 * FLIT_BYTES {
        write_with_error(rig, &mut bed, bit).unwrap();
    }
}

#[test]
fn the_credits_cover_a_cable_of_50_cycles() {
    let rig = &mut Rig::new(Circuit::CxlPort, &BenchOptions::default()).unwrap();
    let mut bed = Testbed::loopback(rig, 50).unwrap();
    bed.stream(rig, 0, 0, LINE, 3000);
    let rate = payload_rate(&cycles_of(&bed.finish(rig).unwrap()[0], Class::RwD));
    assert!(rate > 23.9, "{rate}");
}

#[test]
fn all_32_devices_reach_each_other_on_either_fabric() {
    for fabric in ["switch", "torus:4x4x2"] {
        let (mut rig, mut bed) = plugged(&BenchOptions::default(), 32, fabric.parse().unwrap()).unwrap();
        all_to_all(&mut rig, &mut bed, 3).unwrap();
    }
}

fn soak_on(devices: usize, fabric: &str, transactions: usize) {
    let options = BenchOptions { seed: 5, mhz: 1000.0, ..BenchOptions::default() };
    let (mut rig, mut bed) = plugged(&options, devices, fabric.parse().unwrap()).unwrap();
    soak(&mut rig, &mut bed, transactions).unwrap();
    let (transactions, cycles, damaged) = (bed.transactions, rig.cycle(), bed.damaged_flits());
    println!("{fabric}: {transactions} transactions in {cycles} cycles, {damaged} flits damaged on the way to a port");
}

#[test]
fn narrow_links_and_wide_flits_survive_stalls_and_bit_errors() {
    fn soak_with<const W: usize>(fabric: &str, queue_flits: usize, lanes: usize, ns: f64) {
        let (options, fabric) = (BenchOptions { mhz: 1000.0, ..BenchOptions::default() }, fabric.parse().unwrap());
        let router = nearbank_spec::RouterSize::new(W, queue_flits).unwrap();
        let link = nearbank_spec::Link { lanes, ns };
        let topology = nearbank_spec::Topology::with_parts(3, fabric, options.mhz, link, router).unwrap();
        let design = nearbank_netlist::lower_new(|| Interconnect::<W>::sized(topology)).unwrap();
        let mut rig = Rig::of_design(&design, &options).unwrap();
        let mut bed = super::testbed::Testbed::around(&mut rig, 3, fabric).unwrap();
        soak(&mut rig, &mut bed, 1000).unwrap_or_else(|error| panic!("{error}, on {topology:?}"));
    }
    soak_with::<64>("switch", 32, 1, 40.0);
    soak_with::<128>("torus:3", 16, 2, 15.0);
    soak_with::<256>("torus:3", 64, 4, 15.0);
}

#[test]
#[ignore = "long: a million transactions"]
fn a_million_transactions_survive_stalls_and_bit_errors_on_the_switch() {
    soak_on(32, "switch", soak_length(1_000_000));
}

#[test]
#[ignore = "long: a hundred thousand transactions"]
fn transactions_survive_stalls_and_bit_errors_on_a_torus() {
    soak_on(32, "torus:4x4x2", 100_000);
}

#[test]
fn a_ring_can_send_whole_buffers_twice_before_it_receives() {
    on_each_fabric(|system, script, random| {
        let mut sent = vec![];
        for device in [0, 1, 2, 3, 0, 1, 2, 3] {
            script.fill(random, device, 0..BUFFER_WORDS);
            sent.push(((device + 1) % 4, script.send(device, (device + 1) % 4, 0, 0..BUFFER_WORDS)));
        }
        sent.iter().for_each(|(device, words)| script.receive(*device, 0, words));
        script.run(system, None).unwrap();
    });
}

#[test]
fn a_whole_buffer_can_be_asked_for_before_it_is_sent() {
    on_each_fabric(|system, script, random| {
        script.fill(random, 0, 0..BUFFER_WORDS);
        let words = script.send(0, 1, 0, 0..BUFFER_WORDS);
        script.receive(1, 0, &words);
        script.run(system, None).unwrap();
    });
}

#[test]
fn early_messages_neither_land_nor_hold_up_a_gather() {
    on_each_fabric(|system, script, random| {
        script.fill(random, 1, 0..100);
        let mut early = vec![];
        for _ in 0..4 {
            script.fill(random, 0, 0..100);
            early.push(script.send(0, 1, 0, 0..100));
        }
        script.run(system, None).unwrap();
        assert!(keeps_sending(system, 0), "the second message should have been refused");

        let shares = [3, 2].map(|worker| {
            script.fill(random, worker, 0..41);
            script.send(worker, 1, 100 + 41 * (3 - worker), 0..41)
        });
        script.receive(1, 100, &shares.concat());
        script.read(1, 0..100);
        early.iter().for_each(|words| script.receive(1, 0, words));
        script.run(system, None).unwrap();
        assert!(!keeps_sending(system, 0));
    });
}

#[test]
fn a_broadcast_is_complete_only_when_every_target_has_accepted_it() {
    on_each_fabric(|system, script, random| {
        script.fill(random, 0, 0..71);
        let obstacle = script.send(0, 2, 45, 70..71);
        let words = script.broadcast(0, 3, 0, 0..70);
        [1, 3].into_iter().for_each(|device| script.receive(device, 0, &words));
        script.run(system, None).unwrap();
        assert!(keeps_sending(system, 0));

        script.receive(2, 45, &obstacle);
        script.receive(2, 0, &words);
        script.run(system, None).unwrap();
        assert!(!keeps_sending(system, 0));

        // A retry that also went to the other targets would have left words with them.
        script.fill(random, 0, 0..70);
        let words = script.broadcast(0, 3, 0, 0..70);
        (1..4).for_each(|device| script.receive(device, 0, &words));
        script.run(system, None).unwrap();
    });
}

#[test]
fn senders_that_race_for_one_word_are_each_received_once() {
    on_each_fabric(|system, _, _| {
        let (mut programs, mut hosts) = (vec![vec![]; 4], vec![ScriptedHost::default(); 4]);
        for (device, round) in (1..4).flat_map(|device| (0..5).map(move |round| (device, round))) {
            hosts[device].outgoing.push_back([10 * device as u16 + round; 16]);
            programs[device].extend([Instruction::wr_host(1, 0), Instruction::send_cxl(0, 1, 9, 0)]);
            programs[0].extend([Instruction::recv_cxl(1, 9), Instruction::rd_host(1, 9)]);
        }
        system.run(&programs, &mut hosts, None).unwrap();
        let mut received: Vec<_> = hosts[0].received.iter().map(|word| word[0]).collect();
        received.sort_by_key(|value| value / 10);
        assert_eq!(received, [10, 11, 12, 13, 14, 20, 21, 22, 23, 24, 30, 31, 32, 33, 34]);
    });
}

#[test]
fn an_unsatisfied_recv_names_its_device_and_instruction() {
    for fabric in FABRICS {
        let short = [Instruction::send_cxl(2, 3, 16, 0)];
        let waiting = [Instruction::exp(1, 0, 0), Instruction::recv_cxl(4, 16), Instruction::send_cxl(3, 1, 0, 0)];
        assert_eq!(
            error_of(&mut system(4, fabric), &[&short, &[], &waiting, &[Instruction::recv_cxl(1, 0)]]),
            "instruction 1 (`RECV_CXL count=4 target=16`) stopped device 2: no device sent all of its words \
             within 200000 idle cycles; device 3 waits at instruction 0"
        );
    }
}

#[test]
fn a_sender_that_nobody_listens_to_is_named() {
    let error = error_of(&mut system(2, "switch"), &[&[], &[Instruction::send_cxl(0, BUFFER_WORDS, 0, 0); 4]]);
    assert!(error.starts_with("instruction 2 (`SEND_CXL") && error.contains("device 1: its outbox is full"), "{error}");
}

#[test]
fn a_device_that_is_not_there_is_a_fault() {
    let cause = "it sends to no device, or to one that the system lacks";
    for instruction in [Instruction::send_cxl(3, 1, 0, 0), Instruction::bcast_cxl(2, 1, 0, 0)] {
        let error = error_of(&mut system(3, "switch"), &[&[Instruction::recv_cxl(1, 0)], &[instruction], &[]]);
        assert_eq!(error, format!("instruction 0 (`{instruction}`) stopped device 1: {cause}"));
    }
    let mut lone = Machine::new(&small_devices(&BenchOptions::default()).unwrap()).unwrap();
    let error = lone.run(&[Instruction::send_cxl(0, 1, 0, 0)], &mut ScriptedHost::default(), None).unwrap_err();
    assert!(error.to_string().ends_with(cause), "{error}");
    assert!(error_of(&mut system(2, "switch"), &[&[]]).starts_with("2 devices need a program and a host each"));
}

#[test]
fn a_system_gives_the_same_cycles_however_it_is_simulated() {
    for fabric in ["switch", "torus:3x2x1"] {
        let runs = [(1, true), (1, false), (2, true)].map(|(threads, skip_idle)| {
            let mut options = small_devices(&BenchOptions::default()).unwrap();
            (options.threads, options.simulator.skip_idle) = (threads, skip_idle);
            let (mut system, mut script) = (System::new(&options, 5, fabric.parse().unwrap()).unwrap(), Script::new(5));
            script.add_random(&mut Random::seed_from_u64(2), 30);
            script.run(&mut system, None).unwrap()
        });
        assert!(runs.iter().all(|starts| *starts == runs[0]), "on the {fabric}");
    }
}

#[test]
fn a_system_of_32_devices_runs_on_either_fabric() {
    for fabric in ["switch", "torus:4x4x2"] {
        let mut options = small_devices(&BenchOptions::default()).unwrap();
        options.size = DeviceSize::new(2, 2).unwrap();
        let (mut system, mut script) = (System::new(&options, 32, fabric.parse().unwrap()).unwrap(), Script::new(32));
        assert_eq!(CommandPorts::of(system.simulator()).channels(), 64);
        let random = &mut Random::seed_from_u64(3);
        script.fill(random, 0, 0..9);
        let words = script.broadcast(0, 31, 0, 0..9);
        (1..32).for_each(|device| script.receive(device, 0, &words));
        let shares: Vec<_> =
            (1..32).flat_map(|device| script.send(device, 0, 2 * device, device % 8..device % 8 + 2)).collect();
        script.receive(0, 2, &shares);
        script.run(&mut system, None).unwrap();
    }
}

#[test]
#[ignore = "long: random programs on 32 devices"]
fn random_programs_run_on_32_devices_with_bit_errors() {
    for fabric in ["switch", "torus:4x4x2"] {
        let (mut system, mut script) = (system(32, fabric), Script::new(32));
        script.add_random(&mut Random::seed_from_u64(4), 200);
        let mut interference = Interference::new(&system, 4).unwrap();
        script.run(&mut system, Some(&mut interference)).unwrap();
    }
}
