//! Compiles the blocks of these designs.

use nearbank_cxl::{CxlCable, CxlController, CxlPort, CxlSwitch, Link, SwitchSize};
use nearbank_netlist::build::{also_whole, write_kernels};
use nearbank_netlist::{Design, lower_new};

fn main() -> std::io::Result<()> {
    let designs = || {
        let parts = [lower_new(CxlController::default), lower_new(CxlCable::default)];
        let switch = also_whole([lower_new(|| CxlSwitch::sized(SwitchSize::default(), Link::MAX_LANES))]);
        parts.into_iter().chain(switch).chain([lower_new(CxlPort::default).map(Design::whole)]).collect()
    };
    write_kernels(designs, |block| Some(block.style))
}
