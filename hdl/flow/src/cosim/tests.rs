//! A co-simulation can fail.

use nearbank_kit::prelude::{Bits, ControlDelay};
use nearbank_netlist::lower;

use super::*;

fn delay<const WIDTH: usize>() -> Design {
    lower(&ControlDelay::<Bits<WIDTH>, 2>::default()).unwrap()
}

/// Co-simulates a delay line with a term XORed into its output.
fn with_planted_fault(with: VerilogSimulator, term: &str) -> CosimReport {
    let (design, folder) = (delay::<1>(), scratch_folder().unwrap());
    let exported = write_design(&design, folder.path()).unwrap();
    let top = folder.path().join(exported.files.last().unwrap());
    let faulty = std::fs::read_to_string(&top).unwrap().replace("assign q = ", &format!("assign q = {term} ^ "));
    std::fs::write(top, faulty).unwrap();
    let project = Project { design: &design, kernels: &[], exported: &exported, folder: folder.path() };
    let options = CosimOptions { with, quick: true, wave: true, ..CosimOptions::default() };
    compare(&Recording::random(&design, 100, 1).unwrap(), &project, &options).unwrap()
}

#[test]
#[ignore = "needs Verilator"]
fn a_planted_fault_is_a_mismatch() {
    let report = with_planted_fault(VerilogSimulator::Verilator, "1'b1");
    let expected = "cycle 0, port `q`: the compiled simulator gives 0x00000000, Verilator gives 0x00000001";
    assert_eq!((report.matches, report.mismatch.as_deref()), (false, Some(expected)));
}

#[test]
#[ignore = "needs Icarus"]
fn a_planted_unknown_is_a_mismatch() {
    let report = with_planted_fault(VerilogSimulator::Icarus, "1'bx");
    let expected = "cycle 0, port `q`: the compiled simulator gives 0x00000000, Icarus gives 0xXXXXXXXX";
    assert_eq!((report.matches, report.mismatch.as_deref()), (false, Some(expected)));

    let wave = report.wave.unwrap();
    let mut parser = vcd::Parser::new(wave.as_bytes());
    let (header, changes) = (parser.parse_header().unwrap(), Vec::from_iter(parser.map(Result::unwrap)));
    let first_value = |scope| {
        let code = header.find_var(&["cosim", scope, "q"]).unwrap().code;
        changes.iter().find_map(|change| match change {
            vcd::Command::ChangeVector(changed, value) if *changed == code => Some(value.to_string()),
            _ => None,
        })
    };
    assert_eq!(["simulator", "verilog", "differs"].map(|scope| first_value(scope).unwrap()), ["0", "x", "1"]);
}

#[test]
fn what_would_compare_nothing_is_refused() {
    for (recorded, cycles, limit, cause) in [
        (delay::<1>(), 10, Some(0), "zero cycles would compare nothing"),
        (delay::<1>(), 0, None, "the recording is empty"),
        (delay::<2>(), 10, None, "the recording has other ports"),
    ] {
        let recording = Recording::random(&recorded, cycles, 1).unwrap();
        let options = CosimOptions { cycles: limit, ..CosimOptions::default() };
        let error = cosim_design(&delay::<1>(), &[], &recording, &options).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
}
