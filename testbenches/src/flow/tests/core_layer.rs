//! The exported core runs programs between models of AXI and PCI Express that we did not write.

use std::path::Path;

use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::isa::Opcode;
use nearbank_engine::{Listing, Routines, Word};
use nearbank_flow::Tool;
use serde_json::json;

use crate::flow::layer::saved_layer;
use crate::flow::{ExportOptions, export_with};

const SIZE: DeviceSize = DeviceSize::ECPIX5;

fn pieces(words: &[Word]) -> Vec<u32> {
    words.as_flattened().as_chunks().0.iter().map(|&[low, high]| u32::from(low) | u32::from(high) << 16).collect()
}

/// Exports the core, and has the example run a listing on it. Returns what that printed.
fn run_example(circuit: Circuit, listing: &Listing, output: &[Word], flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut options = ExportOptions::default();
    options.vectors = 0;
    export_with(circuit, folder.path(), &options).unwrap();

    let memory = listing.stores().iter().map(|&(_, cell, word)| (cell.axi_address(), pieces(&[word])));
    let instructions = listing.instructions().iter().flat_map(|instruction| instruction.encode_for(SIZE));
    let mut code = vec![];
    let calls = listing.instructions().iter().any(|instruction| instruction.opcode == Opcode::Riscv);
    for (address, piece) in Routines::default().words().filter(|_| calls) {
        code.resize(address as usize / 4, 0);
        code.push(piece);
    }
    let job = json!({
        "memory": Vec::from_iter(memory),
        "code": code,
        "instructions": Vec::from_iter(instructions),
        "from_host": pieces(listing.inputs()),
        "to_host": pieces(output),
    });
    std::fs::write(folder.path().join("job.json"), job.to_string()).unwrap();

    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/cocotb/run_core.py");
    let python = Tool { program: "python3", install: "pip install -r examples/cocotb/requirements.txt" };
    python.run(folder.path(), &[&["-B", script.to_str().unwrap(), ".", "job.json"], flags].concat()).unwrap()
}

#[test]
#[ignore = "needs cocotb, cocotbext-axi and Icarus"]
fn cocotbs_axi_models_run_a_layer_on_the_core() {
    let layer = saved_layer(SIZE, super::SEED).unwrap();
    let printed = run_example(Circuit::Core(SIZE), &layer.listing, &layer.output, &[]);
    assert!(printed.contains("TESTS=2 PASS=2 FAIL=0"), "{printed}");
}

#[test]
#[ignore = "needs cocotb, cocotbext-pcie and Icarus"]
fn cocotbs_root_complex_runs_a_program_through_the_bar() {
    let listing: Listing = include_str!("../../../../examples/gemv.asm").parse().unwrap();
    // The listing's W x + b, rounded to BF16.
    let sums = [154.0_f32, 284.0, 60.0, 40.0].map(|sum| (sum.to_bits() >> 16) as u16);
    let output = std::array::from_fn(|lane| sums.get(lane).copied().unwrap_or(0));
    let printed = run_example(Circuit::PcieCore(SIZE), &listing, &[output], &["--pcie"]);
    assert!(printed.contains("TESTS=1 PASS=1 FAIL=0"), "{printed}");
}
