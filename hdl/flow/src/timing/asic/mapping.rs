//! Yosys's mapping of modules to standard cells.

use std::path::Path;

use anyhow::Result;
use nearbank_netlist::Design;
use serde::Deserialize;

use crate::sources::write_design;
use crate::timing::pinned::YOSYS;
use crate::timing::yosys::read_json;
use crate::tool::write;

/// Balances the logic twice as sums of products, maps for speed, gives no gate more than ten loads, and then picks each
/// one's strength.
const ABC_SCRIPT: &str = "+strash;&get,-n;&st;&dch;&if,-g,-K,6;&st;&dch;&if,-g,-K,6;&st;&put;\
                          dch;map;topo;buffer,-p,-N,10;upsize;dnsize";

pub(super) struct Size {
    pub area_um2: f64,
    pub memory_bits: u64,
}

#[derive(Deserialize)]
struct Statistics {
    design: Totals,
}

#[derive(Deserialize)]
struct Totals {
    num_memory_bits: u64,
    #[serde(default)]
    area: f64,
}

/// Leaves each module, flat and without its memories, in `MODULE.cells.v`. A memory's ports become the module's.
pub(super) fn map(
    design: &Design,
    modules: &[&str],
    libraries: &[String],
    driver: &str,
    folder: &Path,
) -> Result<Vec<Size>> {
    let files = write_design(design, folder)?.files.join(" ");
    let liberty: String = libraries.iter().map(|library| format!(" -liberty {library}")).collect();
    // A chip's registers and memories have no first value, and a table is logic.
    let mut script = format!(
        "libcache -enable -all\nread_verilog -DSYNTHESIS {files}\ndelete t:$meminit*\nproc -norom\n\
         setattr -unset init\ndesign -save source\n"
    );
    for module in modules {
        script += &format!(
            "design -load source\nhierarchy -top {module}\nflatten\nopt_clean\n\
             tee -q -o {module}.source.json stat -json\n\
             synth -run coarse:fine -top {module} -nofsm -noshare\nexpose -evert t:$mem_v2\n\
             opt -fast -full\ntechmap\nopt -fast\nrename -wire t:$_*DFF*\n\
             dfflibmap{liberty}\nabc{liberty} -constr abc.constraints -script {ABC_SCRIPT}\n\
             splitnets\nopt_clean -purge\ntee -q -o {module}.cells.json stat -json{liberty}\n\
             write_verilog -noattr -noexpr -simple-lhs {module}.cells.v\n"
        );
    }
    write(folder, "abc.constraints", format!("set_driving_cell {driver}\nset_load 1\n"))?;
    write(folder, "map.ys", script)?;
    YOSYS.tool.run(folder, &["-q", "-s", "map.ys"])?;

    let size = |module: &&str| {
        let totals = |stage| read_json::<Statistics>(folder, &format!("{module}.{stage}.json")).map(|read| read.design);
        Ok(Size { area_um2: totals("cells")?.area, memory_bits: totals("source")?.num_memory_bits })
    };
    modules.iter().map(size).collect()
}
