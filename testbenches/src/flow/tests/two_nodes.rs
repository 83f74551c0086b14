//! Exports that are wired to each other: two boards on serial links, and two nodes with their hosts.

use std::path::{Path, PathBuf};

use nearbank_circuits::Circuit;
use nearbank_circuits::torus::Routing;
use nearbank_flow::Tool;

use crate::flow::{ExportOptions, export_with};

fn export(circuit: Circuit, prefix: &str, folder: &Path) -> String {
    let mut options = ExportOptions::default();
    (options.prefix, options.vectors) = (prefix.into(), 0);
    export_with(circuit, folder, &options).unwrap().file_list
}

fn example(path: &str) -> String {
    PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "../examples", path]).to_str().unwrap().into()
}

#[test]
#[ignore = "needs Verilator"]
fn two_boards_lose_nothing_to_bit_errors_or_their_clocks() {
    let folder = tempfile::tempdir().unwrap();
    let link = export(Circuit::SerialLink, "link_", folder.path());
    let router = export(Circuit::AxisRouter(Routing::Deterministic), "", folder.path());
    let [boards, end] = ["serial/two_boards.v", "serial/serial_end.v"].map(example);
    let options = "--binary --top-module two_boards -MAKEFLAGS OPT_FAST=-O0 -o boards".split(' ');
    let arguments: Vec<_> = options.chain([&boards, &end, "-f", &link, "-f", &router]).collect();
    Tool { program: "verilator", install: "apt-get install verilator" }.run(folder.path(), &arguments).unwrap();

    let program = folder.path().join("obj_dir/boards");
    let boards = Tool { program: program.to_str().unwrap(), install: "" };
    for (bit_errors, words) in [("1e-6", 8000), ("1e-4", 2000)] {
        for ppm in [300, 200_000] {
            let settings = [format!("+BIT_ERRORS={bit_errors}"), format!("+PPM={ppm}"), format!("+WORDS={words}")];
            let printed = boards.run(folder.path(), &settings.each_ref().map(String::as_str)).unwrap();
            println!("{settings:?}: {printed}");
            assert!(printed.contains("PASS") && !printed.contains(" 0 retries"), "{printed}");
        }
    }
}

#[test]
#[ignore = "needs cocotb, cocotbext-pcie and Icarus"]
fn two_hosts_put_and_get_each_others_memory() {
    let folder = tempfile::tempdir().unwrap();
    export(Circuit::PcieNode, "", folder.path());
    let python = Tool { program: "python3", install: "pip install -r examples/cocotb/requirements.txt" };
    let printed = python.run(folder.path(), &["-B", &example("cocotb/run_nodes.py"), "."]).unwrap();
    assert!(printed.contains("TESTS=1 PASS=1 FAIL=0"), "{printed}");
}
