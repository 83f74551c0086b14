//! A library whose times hardly depend on load, so that a result can be worked out on paper.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use nearbank_kit::prelude::{Bits, Delay, Queue};
use nearbank_netlist::lower;

use super::*;

const CLOCK_TO_OUTPUT_NS: f64 = 0.3;
const SETUP_NS: f64 = 0.1;
const GATE_NS: f64 = 0.05;
const FLIP_FLOP_AREA: f64 = 20.0;

/// A time that doubles at a load of a thousand pins. ABC needs some rise, and five loads or more.
fn tables(names: &[&str], ns: f64) -> String {
    let row = format!("{:?}", [1.0, 1.25, 1.5, 1.75, 2.0].map(|factor| (factor * ns).to_string()).join(", "));
    names.iter().map(|name| format!("{name} (flat) {{ values ({row}, {row}); }}\n")).collect()
}

fn arc(from: &str, kind: &str, ns: f64) -> String {
    let (delays, slews) =
        (tables(&["cell_rise", "cell_fall"], ns), tables(&["rise_transition", "fall_transition"], 0.01));
    format!("timing () {{ related_pin : \"{from}\"; {kind};\n{delays}{slews}}}\n")
}

fn gate(name: &str, inputs: &[&str], function: &str) -> String {
    let sense =
        if function.starts_with('!') { "timing_sense : negative_unate" } else { "timing_sense : positive_unate" };
    let pins: String =
        inputs.iter().map(|pin| format!("pin ({pin}) {{ direction : input; capacitance : 0.001; }}\n")).collect();
    let arcs: String = inputs.iter().map(|pin| arc(pin, sense, GATE_NS)).collect();
    format!(
        "cell ({name}) {{ area : 1;\n{pins}pin (Y) {{ direction : output; function : \"{function}\";\n{arcs}}} }}\n"
    )
}

fn flip_flop() -> String {
    format!(
        "cell (FF) {{ area : {FLIP_FLOP_AREA}; ff (IQ, IQN) {{ clocked_on : \"CK\"; next_state : \"D\"; }}\n\
         pin (CK) {{ direction : input; clock : true; capacitance : 0.001; }}\n\
         pin (D) {{ direction : input; capacitance : 0.001; timing () {{ related_pin : \"CK\"; timing_type : setup_rising;\n\
         rise_constraint (scalar) {{ values (\"{SETUP_NS}\"); }} fall_constraint (scalar) {{ values (\"{SETUP_NS}\"); }} }} }}\n\
         pin (Q) {{ direction : output; function : \"IQ\";\n{}}} }}\n",
        arc("CK", "timing_type : rising_edge", CLOCK_TO_OUTPUT_NS)
    )
}

fn library(name: &str, cells: &[String]) -> String {
    let thresholds = |edge| {
        format!(
            "input_threshold_pct_{edge} : 50; output_threshold_pct_{edge} : 50; \
             slew_lower_threshold_pct_{edge} : 10; slew_upper_threshold_pct_{edge} : 90;\n"
        )
    };
    format!(
        "library ({name}) {{ delay_model : table_lookup; time_unit : \"1ns\"; capacitive_load_unit (1, pf);\n{}\
         lu_table_template (flat) {{ variable_1 : input_net_transition; variable_2 : total_output_net_capacitance;\n\
         index_1 (\"0.01, 1\"); index_2 (\"0.001, 0.25, 0.5, 0.75, 1\"); }}\n{}}}\n",
        ["rise", "fall"].map(thresholds).concat(),
        cells.concat()
    )
}

/// The gates in one file, and the flip-flop in a gzipped one whose name needs quoting.
fn libraries(folder: &Path) -> [PathBuf; 2] {
    let (one, two) = (&["A"][..], &["A", "B"][..]);
    let gates =
        [gate("BUF", one, "A"), gate("INV", one, "!A"), gate("NAND", two, "!(A*B)"), gate("NOR", two, "!(A+B)")];
    let paths = ["gates.lib", "flip; flop [1].lib.GZ"].map(|name| folder.join(name));
    std::fs::write(&paths[0], library("gates", &gates)).unwrap();
    let mut gzip = GzEncoder::new(File::create(&paths[1]).unwrap(), Compression::fast());
    gzip.write_all(library("state", &[flip_flop()]).as_bytes()).unwrap();
    gzip.finish().map(|_| paths).unwrap()
}

#[test]
#[ignore = "needs Yosys and OpenSTA"]
fn a_row_of_registers_has_their_clock_and_their_area() {
    let (folder, design) = (scratch_folder().unwrap(), lower(&Delay::<Bits<5>, 3>::default()).unwrap());
    let report = time_on_cells(&design, &libraries(folder.path()), 3000.0).unwrap();
    assert_eq!((report.area_um2, report.memory_bits, report.met), (15.0 * FLIP_FLOP_AREA, 0, false));
    assert_eq!(report.asic_mhz.round(), (1e3 / (CLOCK_TO_OUTPUT_NS + SETUP_NS)).round());
}

#[test]
#[ignore = "needs Yosys and OpenSTA"]
fn a_memory_is_counted_apart() {
    let (folder, design) = (scratch_folder().unwrap(), lower(&Queue::<Bits<64>, 4, 8>::default()).unwrap());
    let report = time_on_cells(&design, &libraries(folder.path()), 500.0).unwrap();
    assert!(report.memory_bits == 16 * 64 && report.area_um2 < 64.0 * FLIP_FLOP_AREA, "{report:?}");
    assert!(report.met && report.asic_mhz < 1e3 / (CLOCK_TO_OUTPUT_NS + 2.0 * GATE_NS + SETUP_NS), "{report:?}");
}

#[test]
#[ignore = "needs Yosys and OpenSTA"]
fn a_library_that_cannot_serve_is_refused() {
    let (folder, design) = (scratch_folder().unwrap(), lower(&Delay::<bool, 2>::default()).unwrap());
    let ([gates, state], text) = (libraries(folder.path()), folder.path().join("notes.lib"));
    std::fs::write(&text, "Not a library.\n").unwrap();
    let missing = folder.path().join("missing.lib");
    for (library, cause) in [
        (state, "no buffer"),
        (gates, "cannot be legalized"),
        (text, "cannot use the libraries"),
        (missing, "cannot read"),
    ] {
        let error = format!("{:#}", time_on_cells(&design, &[library], 1.0).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
