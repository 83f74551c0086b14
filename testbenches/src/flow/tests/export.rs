//! What `export` writes.

use std::collections::BTreeMap;
use std::path::Path;

use nearbank_circuits::Circuit;
use nearbank_circuits::torus::{Router, RouterSize, Routing, SHALLOW_QUEUE_FLITS};

use super::{SEED, small_device};
use crate::benches::stimulus;
use crate::flow::{ExportOptions, export, export_design, export_with};

/// Every file by its path from `folder`, but for the record of them.
fn contents(folder: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".nearbank") {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            files.extend(contents(&path).into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)));
        } else {
            files.insert(name, std::fs::read_to_string(path).unwrap());
        }
    }
    files
}

fn named(prefix: &str, top: Option<&str>) -> ExportOptions {
    let mut options = ExportOptions::default();
    (options.prefix, options.top, options.vectors) = (prefix.into(), top.map(Into::into), 0);
    options
}

#[test]
fn every_block_exports_a_file_for_each_module_and_the_same_bytes_each_time() {
    for circuit in Circuit::all(small_device()) {
        let root = tempfile::tempdir().unwrap();
        let (first, second) = (root.path().join("first"), root.path().join("it's a new/$folder; too"));
        let report = export(circuit, &first).unwrap();
        export(circuit, &second).unwrap();
        let written = contents(&first);
        assert!(written == contents(&second), "two exports of {} differ", circuit.name());

        assert_eq!(report.top, circuit.name().replace('-', "_"));
        assert_eq!(written.len(), report.files.len() + 7 + usize::from(report.header.is_some()));
        let (testbench, vectors) = (report.testbench.as_ref().unwrap(), report.vectors.as_ref().unwrap());
        for file in [&report.xdc, &report.waivers, &report.core, testbench, vectors] {
            assert!(!written[file].is_empty(), "{file}");
        }
        assert_eq!(written[&report.file_list].lines().collect::<Vec<_>>(), report.files);
        assert_eq!(written[&report.constraints], written[&report.xdc]);
        for file in &report.files {
            let modules: Vec<_> = written[file].lines().filter(|line| line.starts_with("module ")).collect();
            assert_eq!(modules, [format!("module {} (", file.strip_suffix(".v").unwrap())]);
        }
    }
}

#[test]
fn the_constraint_is_a_clock_that_the_block_meets_or_says_that_it_is_unmeasured() {
    let router = Circuit::Router(Routing::Deterministic).router().unwrap();
    for (circuit, mhz, period, is_measured) in [
        (Circuit::Exponent, 250, "4.000", true),
        (Circuit::Pu, 240, "4.167", true),
        (Circuit::AxisRouter(Routing::Deterministic), 240, "4.167", true),
        (Circuit::ChannelControl, 235, "4.256", true),
        (Circuit::Channel, 100, "10.000", false),
        (Circuit::of_router(router.resized(128, 32).unwrap()), 100, "10.000", false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let report = export_with(circuit, folder.path(), &named("", None)).unwrap();
        let written = contents(folder.path());
        let (comment, command) = written[&report.constraints].split_once('\n').unwrap();
        assert_eq!(command, format!("create_clock -name clock -period {period} [get_ports clock]\n"));
        assert_eq!((report.clock_mhz, report.clock_is_measured), (mhz, is_measured));
        assert_eq!(comment.contains("meets"), is_measured);
    }
}

#[test]
fn a_router_of_any_size_exports_with_random_vectors() {
    let design = nearbank_netlist::lower(&Router::<1, 96, 7>::default()).unwrap();
    let report = export_design(&design, tempfile::tempdir().unwrap().path(), &ExportOptions::default()).unwrap();
    assert_eq!((report.top.as_str(), report.vector_cycles), ("router_1_96_7", 1500));
}

#[test]
fn a_file_in_place_of_the_folder_is_one_clear_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = export(Circuit::Exponent, file.path()).unwrap_err().to_string();
    assert!(error.starts_with("cannot make the folder") && error.ends_with("name a writable folder"), "{error}");
}

#[test]
fn a_prefix_goes_before_every_module_but_a_top_that_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let report = export_with(Circuit::Reducer, folder.path(), &named("acme_", None)).unwrap();
    assert!(report.top == "acme_reducer" && report.files.iter().all(|file| file.starts_with("acme_")));
    let renamed = export_with(Circuit::Reducer, folder.path(), &named("acme_", Some("Sum16"))).unwrap();
    assert_eq!(renamed.files.split_last().unwrap(), (&"Sum16.v".into(), report.files.split_last().unwrap().1));
}

#[test]
fn a_name_that_verilog_would_not_take_is_refused_before_anything_is_written() {
    let (root, long) = (tempfile::tempdir().unwrap(), "n".repeat(101));
    for (prefix, top, words) in [
        ("9", None, "not start with a digit"),
        ("../", Some("top"), "must be letters"),
        ("", Some("a; endmodule"), "must be letters"),
        ("", Some(""), "must be letters"),
        ("", Some("module"), "keyword"),
        ("", Some("Multiplier"), "another module"),
        (&long, None, "at most 100"),
    ] {
        let error = export_with(Circuit::Pu, &root.path().join("out"), &named(prefix, top)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(contents(root.path()).is_empty());
}

/// Making the stimulus checks every beat.
#[test]
fn routers_of_every_size_deliver_their_traffic() {
    let mut routings = Routing::ALL.iter().copied().cycle();
    for flit_bits in RouterSize::FLIT_BITS {
        for (queue_flits, routing) in
            RouterSize::QUEUE_FLITS.into_iter().take_while(|&flits| flits <= SHALLOW_QUEUE_FLITS).zip(&mut routings)
        {
            for standard in [Circuit::Router(routing), Circuit::AxisRouter(routing)] {
                let Ok(build) = standard.router().unwrap().resized(flit_bits, queue_flits) else {
                    assert_eq!((standard, flit_bits), (Circuit::AxisRouter(routing), 32));
                    continue;
                };
                let ports = stimulus(Circuit::of_router(build), SEED).unwrap().outputs.ports;
                assert_eq!(ports.iter().find(|port| port.name == "outgoing_0_data").unwrap().width, flit_bits);
            }
        }
    }
}
