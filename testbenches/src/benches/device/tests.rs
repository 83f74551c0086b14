use nearbank_circuits::isa::Instruction;
use nearbank_engine::{Machine, Routines};
use nearbank_spec::Dimension::{self, *};
use rand::SeedableRng;

use super::driver::host_for;
use super::*;
use crate::benches::pim::micro_ops::random_cells;
use crate::benches::pnm::exponent::checked_results;
use crate::golden::device::DeviceModel;
use crate::golden::number::value;
use crate::rig::{BUFFER_WORDS, Blend, Random, Throttle};

fn size(channels: usize, slices: usize) -> DeviceSize {
    DeviceSize::new(channels, slices).unwrap()
}

#[test]
fn channels_and_slices_may_differ_widely() {
    for size in [size(1, 32), size(32, 1)] {
        run_case(Case { size, batches: 4, with_faults: false }, &BenchOptions::default()).unwrap();
    }
}

fn with(size: DeviceSize, changes: &[(Dimension, usize)]) -> DeviceSize {
    changes.iter().fold(size, |size, &(dimension, value)| size.with(dimension, value).unwrap())
}

fn smallest() -> DeviceSize {
    with(device_size(1, 1, 1), &[(Pus, 1), (SharedBufferKb, 16), (Instructions, 1024)])
}

fn assert_passes(size: DeviceSize, with_faults: bool) {
    if let Err(error) = run_case(Case { size, batches: 12, with_faults }, &BenchOptions::default()) {
        panic!("{error:#}, for {size:?}");
    }
}

#[test]
fn the_smallest_device_passes_and_refuses_rows_that_it_lacks() {
    assert_passes(smallest(), false);
    assert_passes(with(smallest(), &[(DramRows, 1), (Instructions, 16)]), true);
}

#[test]
fn the_widest_buffers_and_rows_pass() {
    let widest = with(DeviceSize::WIDEST, &[(Channels, 2), (PnmUnits, 3), (Cores, 2)]);
    assert_passes(widest, true);
}

#[test]
fn sizes_between_the_corners_pass() {
    let changes = [(Pus, 4), (SharedBufferKb, 128), (GlobalBufferKb, 4), (DramRows, 20_000), (Instructions, 64)];
    assert_passes(with(device_size(3, 1, 2), &changes), true);
}

#[test]
fn one_wide_cores_share_the_buffer_too() {
    assert_passes(device_size(1, 1, 3).with_core_width(nearbank_spec::CoreWidth::One), true);
}

#[test]
fn narrow_pnm_slices_give_the_same_words() {
    for (slices, lanes) in [(1, 1), (3, 4), (2, 8)] {
        let rig = &mut Rig::new(Circuit::Device(with(size(2, slices), &[(PnmLanes, lanes)])), &BenchOptions::default())
            .unwrap();
        let mut driver = start_program(rig, CROWDED_WORDS, 12).unwrap();
        driver.drain(rig).unwrap_or_else(|error| panic!("{error:#}, with {slices} slices of {lanes} lanes"));
    }
}

#[test]
#[ignore = "needs Verilator"]
fn the_smallest_device_matches_in_verilator() {
    let mut options = nearbank_flow::CosimOptions::default();
    (options.with, options.quick) = (nearbank_flow::VerilogSimulator::Verilator, true);
    let report = crate::flow::cosim(Circuit::Device(smallest()), crate::flow::Workload::Traffic, 1, &options).unwrap();
    assert!(report.matches, "{:?}", report.mismatch);
}

#[test]
fn a_device_runs_with_no_timing_registers_loaded() {
    for mhz in [100.0, 1000.0] {
        let options = BenchOptions { mhz, ..BenchOptions::default() };
        let rig = &mut Rig::unconfigured(Circuit::Device(size(2, 1)), &options).unwrap();
        let mut driver = start_program(rig, CROWDED_WORDS, 4).unwrap();
        driver.drain(rig).unwrap();
        driver.check_cells(rig).unwrap();
    }
}

#[test]
fn a_machine_gives_the_same_words_and_cycles_however_it_is_simulated() {
    let (size, random) = (size(5, 3), &mut Random::seed_from_u64(7));
    let cells: Vec<_> = (0..size.channels()).map(|_| random_cells(random, size, Blend::SEASONED)).collect();
    let ((mut entries, code), mut routines) = (random_routines(random), Routines::default());
    code.into_iter().for_each(|(address, word)| routines.add(address, &word.to_le_bytes()).unwrap());
    entries.extend([Routines::RECIPROCAL, Routines::INVERSE_ROOT]);
    let program = Programs::new(random, size, CROWDED_WORDS, &entries).program(8);
    let host = host_for(&program, random);

    let (mut model, mut model_host) = (DeviceModel::new(size, cells.clone(), checked_results().unwrap()), host.clone());
    model.core.load(routines.words());
    program.iter().for_each(|instruction| model.execute(instruction, &mut model_host));
    let values = model_host.received.as_flattened();
    let ordinary = values.iter().filter(|&&x| value(x).is_normal()).count();
    assert!(ordinary > values.len() / 2, "only {ordinary} of {} values could show a fault", values.len());

    let mut first_starts = None;
    for (threads, skip_idle) in [1, 2, 3].into_iter().flat_map(|threads| [(threads, true), (threads, false)]) {
        let mut options = BenchOptions::default().machine(size).unwrap();
        (options.threads, options.simulator.skip_idle, options.routines) = (threads, skip_idle, routines.clone());
        let (mut machine, mut host) = (Machine::new(&options).unwrap(), host.clone());
        cells.iter().enumerate().for_each(|(channel, cells)| *machine.cells(channel) = cells.clone());
        let starts = machine.run(&program, &mut host, None).unwrap();

        let case = format!("{threads} threads, skip_idle {skip_idle}");
        assert!(host.received == model_host.received, "words differ with {case}");
        assert!(starts == *first_starts.get_or_insert_with(|| starts.clone()), "start cycles differ with {case}");
        let same_cells =
            model.channels.iter().enumerate().all(|(index, channel)| *machine.cells(index) == channel.cells);
        assert!(same_cells, "cells differ with {case}");
    }
}

#[test]
fn every_instruction_survives_its_text_and_its_encoding() {
    let (random, routines) = (&mut Random::seed_from_u64(8), Routines::default());
    let entries = [Routines::RECIPROCAL, Routines::INVERSE_ROOT, 0xfffc];
    for instruction in Programs::new(random, DeviceSize::CENT, BUFFER_WORDS, &entries).looped_back().program(200) {
        let text = instruction.to_text(routines.symbols());
        assert_eq!(Instruction::parse(&text, routines.symbols()), Ok(instruction), "{text}");
        assert_eq!(instruction.to_string().to_lowercase().replace(' ', ",\t").parse(), Ok(instruction), "{text}");
        assert_eq!(Instruction::decode(instruction.encode()), Ok(instruction), "{text}");
    }
}

#[test]
fn a_reserved_code_does_not_decode() {
    let error = Instruction::decode(Instruction::rd_host(1, 0).encode() | 31 << 32).unwrap_err();
    assert_eq!(error.fault(), nearbank_circuits::isa::Fault::Operation);
}

#[test]
fn a_full_instruction_buffer_loses_nothing() {
    const MORE_THAN_FIT: usize = (1 << 17) + 200;
    let rig = &mut Rig::new(Circuit::Device(size(1, 1)), &BenchOptions::default()).unwrap();
    let mut driver = DeviceDriver::new(rig).unwrap();
    driver.run(rig, &[Instruction::wr_host(BUFFER_WORDS, 0)]).unwrap();

    // A period that is prime to the buffer's size shows an instruction that overwrote another.
    let program: Vec<_> = (0..MORE_THAN_FIT).map(|index| Instruction::rd_host(1, index % (BUFFER_WORDS - 1))).collect();
    driver.to_host.throttle = Throttle::shut_for(MORE_THAN_FIT as u32);
    driver.run(rig, &program).unwrap();
    assert!(driver.instructions.refusals > 0, "the buffer never filled");
}
