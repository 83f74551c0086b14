//! The exported Verilog gives what the compiled simulator gives.

use nearbank_circuits::Circuit;
use nearbank_engine::KERNELS;
use nearbank_flow::{CosimOptions, Stimulus, VerilogSimulator, cosim_design};

use super::{SEED, assert_busy, result_port, small_device, smallest_device};
use crate::benches::{deep_stimulus, stimulus, torus_stimulus};
use crate::flow::{Workload, cosim, layer_stimulus};

fn options(with: VerilogSimulator) -> CosimOptions {
    let mut options = CosimOptions::default();
    options.with = with;
    options
}

fn assert_matches(circuit: Circuit, with: VerilogSimulator) {
    let report = cosim(circuit, Workload::Traffic, SEED, &options(with)).unwrap();
    println!("{}: {report:?}", circuit.name());
    assert!(report.matches, "{}: {:?}", circuit.name(), report.mismatch);
    assert_busy(&Stimulus::prefix(&stimulus(circuit, SEED).unwrap(), report.cycles), result_port(circuit));
}

#[test]
#[ignore = "needs Icarus"]
fn every_block_matches_in_icarus() {
    Circuit::all(small_device()).into_iter().for_each(|circuit| assert_matches(circuit, VerilogSimulator::Icarus));
}

#[test]
#[ignore = "needs Verilator"]
fn the_channel_matches_in_verilator() {
    assert_matches(Circuit::Channel, VerilogSimulator::Verilator);
}

#[test]
#[ignore = "needs Verilator"]
fn a_whole_device_matches_through_a_layer_of_the_tiny_model() {
    let mut options = options(VerilogSimulator::Verilator);
    options.quick = true;
    let report = cosim(Circuit::Device(smallest_device()), Workload::Layer, SEED, &options).unwrap();
    println!("{report:?}");
    assert_eq!(report.mismatch, None);
    assert_eq!(report.cycles, layer_stimulus(smallest_device(), SEED).unwrap().cycles());
}

#[test]
#[ignore = "needs Icarus"]
fn the_deep_routers_tables_and_adders_match_in_icarus() {
    let (design, recording) = deep_stimulus(SEED).unwrap();
    let report = cosim_design(&design, &KERNELS, &recording, &options(VerilogSimulator::Icarus)).unwrap();
    assert_eq!(report.mismatch, None);
}

#[test]
#[ignore = "needs Icarus"]
fn the_torus_adapter_matches_in_icarus() {
    let ((design, recording), mut options) = (torus_stimulus(SEED).unwrap(), options(VerilogSimulator::Icarus));
    assert!(design.verilog().iter().any(|file| file.module.starts_with("torus_adapter")));
    options.cycles = Some(usize::MAX);
    let report = cosim_design(&design, &KERNELS, &recording, &options).unwrap();
    println!("{report:?}");
    assert_eq!(report.mismatch, None);
}
