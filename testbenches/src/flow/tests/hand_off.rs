//! An export in the tools of someone who has no Rust: Verilator's lint, Yosys, Icarus, FuseSoC and cocotb.

use std::path::Path;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::torus::Routing;
use nearbank_flow::Tool;
use tempfile::TempDir;

use super::{on_chip_device, smallest_device};
use crate::flow::{ExportOptions, ExportReport, export_with};

const APT: &str = "apt-get install verilator iverilog yosys";
const PIP: &str = "pip install -r examples/cocotb/requirements.txt";
const TIMED_MODULE: &str = "`timescale 1ns / 1ps\nmodule user;\nendmodule\n";

fn options(prefix: &str, top: Option<&str>, vectors: usize) -> ExportOptions {
    let mut options = ExportOptions::default();
    (options.prefix, options.top, options.vectors) = (prefix.into(), top.map(Into::into), vectors);
    options
}

struct Export {
    folder: TempDir,
    report: ExportReport,
}

impl Export {
    fn new(circuit: Circuit, vectors: usize) -> Self {
        Self::with(circuit, &options("", None, vectors))
    }

    fn with(circuit: Circuit, options: &ExportOptions) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { report: export_with(circuit, folder.path(), options).unwrap(), folder }
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let install = if ["fusesoc", "python3"].contains(&program) { PIP } else { APT };
        Tool { program, install }.run(self.folder.path(), arguments)
    }

    fn edit(&self, file: &str, change: impl FnOnce(String) -> String) {
        let path = self.folder.path().join(file);
        std::fs::write(&path, change(std::fs::read_to_string(&path).unwrap())).unwrap();
    }

    fn edit_top(&self, sound: &str, faulty: &str) {
        self.edit(self.report.files.last().unwrap(), |text| text.replace(sound, faulty));
    }

    /// Ties these inputs of every instance of a module to zero.
    fn tie_to_zero(&self, module: &str, ports: &[&str]) {
        for file in &self.report.files {
            self.edit(file, |text| {
                let mut within = false;
                let tie = |line: &str| {
                    within = line.starts_with(&format!("  {module} ")) || within && line != "  );";
                    match ports.iter().find(|port| within && line.starts_with(&format!("    .{port}("))) {
                        Some(port) => format!("    .{port}(0){}\n", if line.ends_with(',') { "," } else { "" }),
                        None => format!("{line}\n"),
                    }
                };
                text.lines().map(tie).collect()
            });
        }
    }

    fn lint(&self) -> Result<String> {
        self.run("verilator", &["--lint-only", "-Wall", &self.report.waivers, "-f", &self.report.file_list])
    }

    /// Beside a module of the user's, which comes before the export's files or after them.
    fn lint_beside(&self, user_text: &str, is_first: bool) -> Result<String> {
        std::fs::write(self.folder.path().join("user.v"), user_text).unwrap();
        let ExportReport { top, waivers, file_list, .. } = &self.report;
        let files = if is_first { ["user.v", "-f", file_list] } else { ["-f", file_list, "user.v"] };
        self.run("verilator", &[["--lint-only", "-Wall", "--top-module", top, waivers].as_slice(), &files].concat())
    }

    /// `check` also finds undriven wires and doubly driven ones.
    fn refuse_latches(&self) -> Result<String> {
        // The loops that clear the large memories take most of the time, and they are not logic.
        let is_logic = |line: &&str| !line.trim_start().starts_with("initial for ");
        for file in &self.report.files {
            self.edit(file, |text| text.split_inclusive('\n').filter(is_logic).collect());
        }
        let (files, top) = (self.report.files.join(" "), &self.report.top);
        let checks = "proc; select -assert-none t:$*latch* t:$sr; check -assert";
        self.run("yosys", &["-q", "-p", &format!("read_verilog {files}; hierarchy -check -top {top}; {checks}")])
    }

    fn run_testbench(&self) -> Result<String> {
        let testbench = self.report.testbench.as_ref().unwrap();
        self.run("iverilog", &["-g2005", "-o", "tb.vvp", "-f", &self.report.file_list, testbench])?;
        self.run("vvp", &["-n", "tb.vvp"])
    }

    fn fusesoc(&self, target: &str) -> Result<String> {
        self.run("fusesoc", &["--cores-root", ".", "run", "--clean", "--target", target, &self.report.core_name])
    }

    #[track_caller]
    fn assert_passes(&self, output: Result<String>) {
        let ExportReport { top, vector_cycles, .. } = &self.report;
        assert!(output.unwrap().contains(&format!("PASS: every output of {top} matches in {vector_cycles} cycles")));
    }
}

/// The tool must fail, and its full output must hold `words`.
#[track_caller]
fn assert_fails(output: Result<String>, words: &str) {
    let error = output.unwrap_err().to_string();
    let log = error.rsplit('"').nth(1).unwrap_or_else(|| panic!("{error}"));
    let printed = std::fs::read_to_string(log).unwrap();
    std::fs::remove_file(log).unwrap();
    assert!(printed.contains(words), "{words:?} is not in: {printed}");
}

fn resized(circuit: Circuit, flit_bits: usize, queue_flits: usize) -> Circuit {
    Circuit::of_router(circuit.router().unwrap().resized(flit_bits, queue_flits).unwrap())
}

/// The catalogue, with the device on its own banks, and routers of the least and the greatest size.
fn blocks() -> impl Iterator<Item = Circuit> {
    let catalogue = Circuit::all(smallest_device()).into_iter().filter(|block| !matches!(block, Circuit::Device(_)));
    let least = resized(Circuit::Router(Routing::Deterministic), 32, 16);
    catalogue.chain([on_chip_device(), least, resized(Circuit::AxisRouter(Routing::Adaptive), 128, 64)])
}

#[test]
#[ignore = "needs Verilator"]
fn lint_is_clean_for_every_export_under_all_of_verilators_warnings() {
    for circuit in blocks() {
        let export = Export::new(circuit, 0);
        export.lint_beside(TIMED_MODULE, false).unwrap();
    }
}

#[test]
#[ignore = "needs Verilator and Icarus"]
fn lint_and_the_testbench_pass_for_the_blocks_behind_a_bar() {
    for circuit in [Circuit::PcieCore(nearbank_spec::DeviceSize::ECPIX5), Circuit::PcieNode] {
        let export = Export::new(circuit, 700);
        export.lint().unwrap();
        export.assert_passes(export.run_testbench());
    }
}

#[test]
#[ignore = "needs Verilator"]
fn lint_is_clean_with_or_without_a_timescale_before_or_after() {
    let export = Export::new(Circuit::AxisRouter(Routing::Deterministic), 0);
    export.lint().unwrap();
    for is_first in [false, true] {
        export.lint_beside(TIMED_MODULE, is_first).unwrap();
        export.lint_beside(TIMED_MODULE.split_once('\n').unwrap().1, is_first).unwrap();
    }
    export.edit_top("lint_off TIMESCALEMOD", "lint_on TIMESCALEMOD");
    assert_fails(export.lint_beside(TIMED_MODULE, false), "TIMESCALEMOD");
}

#[test]
#[ignore = "needs Verilator"]
fn lint_waivers_hide_no_other_unused_signal() {
    let export = Export::new(Circuit::Exponent, 0);
    export.edit_top("endmodule", "wire forgotten = valid;\nendmodule");
    assert_fails(export.lint(), "Signal is not used: 'forgotten'");
}

#[test]
#[ignore = "needs Yosys"]
fn no_export_has_a_latch() {
    blocks().for_each(|circuit| drop(Export::new(circuit, 0).refuse_latches().unwrap()));
    let export = Export::new(Circuit::Exponent, 0);
    export.edit_top("endmodule", "reg held;\nalways @* if (valid) held = reset;\nendmodule");
    assert_fails(export.refuse_latches(), "selection is not empty");
}

/// `every_block_matches_in_icarus` runs the catalogue for longer.
#[test]
#[ignore = "needs Icarus"]
fn every_exports_testbench_passes_with_no_unknown_output() {
    for circuit in blocks() {
        let is_in_catalogue = Circuit::all(smallest_device()).contains(&circuit);
        let export = Export::new(circuit, if is_in_catalogue { 60 } else { 500 });
        export.assert_passes(export.run_testbench());
    }
}

#[test]
#[ignore = "needs Icarus"]
fn a_testbench_fails_on_a_wrong_design_an_unknown_bit_and_damaged_vectors() {
    let fresh = || Export::new(Circuit::Exponent, 100);
    for (term, got) in [("(result[7:0] == 8'h80)", "FAIL: cycle"), ("1'bx", "port result_valid: expected 0, got x")] {
        let export = fresh();
        export.edit_top("assign result_valid = ", &format!("assign result_valid = {term} ^ "));
        assert_fails(export.run_testbench(), got);
    }
    let export = fresh();
    let vectors = export.report.vectors.as_ref().unwrap();
    export.edit(vectors, |_| String::new());
    assert_fails(export.run_testbench(), "FAIL");
    std::fs::remove_file(export.folder.path().join(vectors)).unwrap();
    assert_fails(export.run_testbench(), "FAIL: cannot open");
}

#[test]
#[ignore = "needs Verilator"]
fn a_testbench_runs_in_verilator_too() {
    let export = Export::new(Circuit::Exponent, 100);
    let ExportReport { file_list, testbench, .. } = &export.report;
    export.run("verilator", &["--binary", "-o", "tb", "-f", file_list, testbench.as_ref().unwrap()]).unwrap();
    export.assert_passes(export.run(export.folder.path().join("obj_dir/tb").to_str().unwrap(), &[]));
}

/// The testbench is of the default length.
fn assert_notices(circuit: Circuit, module: &str, ports: &[&str]) {
    println!("{} with {ports:?} of {module} tied to zero", circuit.name());
    let export = Export::with(circuit, &ExportOptions::default());
    export.tie_to_zero(module, ports);
    assert_fails(export.run_testbench(), "FAIL: cycle");
}

#[test]
#[ignore = "needs Icarus"]
fn a_testbench_fails_with_the_pus_operands_tied_to_zero() {
    for circuit in
        [Circuit::Pu, Circuit::AxisPu, Circuit::Channel, Circuit::Device(smallest_device()), on_chip_device()]
    {
        assert_notices(circuit, "multiplier", &["a", "b"]);
    }
}

#[test]
#[ignore = "needs Icarus"]
fn every_other_testbench_fails_with_a_part_of_its_datapath_tied_to_zero() {
    for circuit in blocks() {
        let parts: &[_] = match circuit {
            Circuit::ChannelControl => &[("row_tracker", "op")],
            Circuit::Accumulator => &[("adder", "b")],
            Circuit::Reducer => &[("aligner", "term")],
            Circuit::Exponent => &[("exponential", "x")],
            Circuit::SharedBuffer => &[("buffer_bank", "write_data")],
            Circuit::Riscv => &[("integer_multiplier", "a"), ("divider", "a"), ("load_align", "local_data")],
            Circuit::RiscvTwoWide => &[("pipelined_multiplier", "accessing"), ("load_store_unit", "local_data")],
            Circuit::CxlPort | Circuit::CxlSwitch(_) => &[("unpacker", "word")],
            Circuit::Router(_) | Circuit::AxisRouter(_) => &[("flit_ring_64_5", "data")],
            Circuit::Nic => &[("window_check", "offset")],
            Circuit::SerialLink => &[("frame_unpacker", "cycle")],
            Circuit::PcieEndpoint => &[("responder", "dword"), ("returner", "store")],
            Circuit::ResizedRouter(_) => &[("leg_planner", "destination")],
            Circuit::Pu | Circuit::AxisPu | Circuit::Channel | Circuit::OnChipDevice(..) => &[],
            _ => panic!("name a part of {}", circuit.name()),
        };
        parts.iter().for_each(|(module, port)| assert_notices(circuit, module, &[port]));
    }
}

#[test]
#[ignore = "needs Icarus"]
fn two_prefixed_exports_share_a_project() {
    let named = |prefix: &str| options(prefix, None, 100);
    let export = Export::with(Circuit::Router(Routing::Deterministic), &named("a_"));
    let other = export_with(Circuit::Router(Routing::Adaptive), export.folder.path(), &named("b_")).unwrap();
    export.edit(&export.report.file_list, |list| list + &other.files.join("\n") + "\n");
    export.assert_passes(export.run_testbench());
}

#[test]
#[ignore = "needs FuseSoC, Verilator and Icarus"]
fn a_core_lints_and_simulates_under_fusesoc() {
    // YAML would read this name as a boolean.
    let options = options("", Some("on"), 200);
    let export = Export::with(Circuit::AxisRouter(Routing::Deterministic), &options);
    export.fusesoc("lint").unwrap();
    export.assert_passes(export.fusesoc("sim"));
    export.edit_top("assign status = ", "assign status = 1 ^ ");
    assert_fails(export.fusesoc("sim"), "FAIL: cycle 0, port status");

    Export::new(Circuit::Exponent, 0).fusesoc("lint").unwrap();
}

#[test]
#[ignore = "needs cocotb, cocotbext-axi and Icarus"]
fn the_cocotb_example_passes_and_fails_on_a_wrong_router() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/cocotb/run.py");
    let export = Export::new(Circuit::AxisRouter(Routing::Deterministic), 0);
    let run = || export.run("python3", &["-B", script.to_str().unwrap(), "."]);
    assert!(run().unwrap().contains("TESTS=2 PASS=2 FAIL=0"));
    export.edit_top("assign m_axis_tdata = ", "assign m_axis_tdata = 1 ^ ");
    assert_fails(run(), "TESTS=2 PASS=0 FAIL=2");
}
