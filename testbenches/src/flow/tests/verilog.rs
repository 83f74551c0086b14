//! The exported Verilog gives what the compiled simulator gives.

use nearbank_circuits::Circuit;

use super::{SEED, assert_busy, result_port, small_device, smallest_device};
use crate::benches::{stimulus, torus_stimulus};
use crate::flow::cosim::{Project, compare};
use crate::flow::sources::write_design;
use crate::flow::{CosimOptions, CosimReport, VerilogSimulator, Workload, cosim};
use crate::stimulus::{Stimulus, layer_stimulus};

fn options(with: VerilogSimulator) -> CosimOptions {
    CosimOptions { with, seed: SEED, ..CosimOptions::default() }
}

fn assert_matches(circuit: Circuit, with: VerilogSimulator) {
    let report = cosim(circuit, &options(with)).unwrap();
    println!("{}: {report:?}", circuit.name());
    assert!(report.matches, "{}: {:?}", circuit.name(), report.mismatch);
    assert_busy(&Stimulus::prefix(&stimulus(circuit, SEED).unwrap(), report.cycles), result_port(circuit));
}

/// Co-simulates the exponent unit with a term XORed into its `result_valid`.
fn with_planted_fault(with: VerilogSimulator, term: &str) -> CosimReport {
    let (design, folder) = (Circuit::Exponent.design().unwrap(), tempfile::tempdir().unwrap());
    let exported = write_design(&design, folder.path()).unwrap();
    let top = folder.path().join(exported.files.last().unwrap());
    let assignment = "assign result_valid = ";
    let faulty = std::fs::read_to_string(&top).unwrap().replace(assignment, &format!("{assignment}{term} ^ "));
    std::fs::write(top, faulty).unwrap();
    let project = Project { design: &design, exported: &exported, folder: folder.path() };
    compare(&stimulus(Circuit::Exponent, SEED).unwrap(), &project, &CosimOptions { cycles: Some(100), ..options(with) })
        .unwrap()
}

#[test]
fn zero_cycles_are_refused() {
    let error = cosim(Circuit::Exponent, &CosimOptions { cycles: Some(0), ..CosimOptions::default() }).unwrap_err();
    assert!(error.to_string().starts_with("zero cycles would compare nothing"));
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
    let options = CosimOptions { workload: Workload::Layer, quick: true, ..options(VerilogSimulator::Verilator) };
    let report = cosim(Circuit::Device(smallest_device()), &options).unwrap();
    println!("{report:?}");
    assert_eq!(report.mismatch, None);
    assert_eq!(report.cycles, layer_stimulus(smallest_device(), SEED).unwrap().cycles());
}

#[test]
#[ignore = "needs Icarus"]
fn the_torus_adapter_matches_in_icarus() {
    let ((design, recording), folder) = (torus_stimulus(SEED).unwrap(), tempfile::tempdir().unwrap());
    let exported = write_design(&design, folder.path()).unwrap();
    assert!(exported.files.contains(&"torus_adapter.v".into()));
    let project = Project { design: &design, exported: &exported, folder: folder.path() };
    let options = CosimOptions { cycles: Some(usize::MAX), ..options(VerilogSimulator::Icarus) };
    let report = compare(&recording, &project, &options).unwrap();
    println!("{report:?}");
    assert_eq!(report.mismatch, None);
}

#[test]
#[ignore = "needs Verilator"]
fn a_planted_fault_is_a_mismatch() {
    let report = with_planted_fault(VerilogSimulator::Verilator, "1'b1");
    let expected = "cycle 0, port `result_valid`: the compiled simulator gives 0x00000000, Verilator gives 0x00000001";
    assert_eq!((report.matches, report.mismatch.as_deref()), (false, Some(expected)));
}

#[test]
#[ignore = "needs Icarus"]
fn a_planted_unknown_is_a_mismatch() {
    let report = with_planted_fault(VerilogSimulator::Icarus, "1'bx");
    let expected = "cycle 0, port `result_valid`: the compiled simulator gives 0x00000000, Icarus gives 0xXXXXXXXX";
    assert_eq!((report.matches, report.mismatch.as_deref()), (false, Some(expected)));
}
