//! What `export` writes.

use std::collections::BTreeMap;
use std::path::Path;

use nearbank_circuits::Circuit;

use super::small_device;
use crate::flow::export;

fn contents(folder: &Path) -> BTreeMap<String, String> {
    let file = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    folder.read_dir().unwrap().map(Result::unwrap).map(file).collect()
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
        assert_eq!(written.len(), report.files.len() + 2);
        assert_eq!(written[&report.file_list].lines().collect::<Vec<_>>(), report.files);
        assert_eq!(written[&report.constraints], "create_clock -name clock -period 4.000 [get_ports clock]\n");
        for file in &report.files {
            let modules: Vec<_> = written[file].lines().filter(|line| line.starts_with("module ")).collect();
            assert_eq!(modules, [format!("module {} (", file.strip_suffix(".v").unwrap())]);
        }
    }
}

#[test]
fn a_file_in_place_of_the_folder_is_one_clear_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = export(Circuit::Exponent, file.path()).unwrap_err().to_string();
    assert!(error.starts_with("cannot make the folder") && error.ends_with("name a writable folder"), "{error}");
}
