//! What a signal can depend on, by Yosys's own search of the exported Verilog.

use nearbank_circuits::Circuit;
use nearbank_flow::Tool;

use crate::flow::{ExportOptions, export_with};

const YOSYS: Tool<'_> = Tool { program: "yosys", install: "apt-get install yosys" };

/// A cone runs back through every gate, register and memory, so this holds in all cycles and for all inputs.
#[test]
#[ignore = "needs Yosys"]
fn no_path_leads_from_the_taking_of_requests_to_arriving_responses() {
    let (folder, mut options) = (tempfile::tempdir().unwrap(), ExportOptions::default());
    options.vectors = 0;
    let files = export_with(Circuit::CxlPort, folder.path(), &options).unwrap().files.join(" ");
    let takers_behind = |outputs| format!("o:{outputs} %ci* i:h2l_ready i:r2l_requests_ready %u %i");
    let script = format!(
        "read_verilog {files}; hierarchy -top cxl_port; delete t:$meminit*; proc; memory_collect; flatten; opt_clean; \
         select -assert-count 2 {}; select -assert-any o:r2l_responses_* %ci* i:incoming %i; select -assert-none {}",
        takers_behind("h2l_valid"),
        takers_behind("r2l_responses_*"),
    );
    YOSYS.run(folder.path(), &["-q", "-p", &script]).unwrap();
}
