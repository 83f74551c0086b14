//! Compiles the blocks of these designs.

use nearbank_cxl::{CxlCable, CxlController, CxlPort, CxlSwitch, DeviceCount};
use nearbank_netlist::build::write_kernels;
use nearbank_netlist::{Design, lower_new};

fn main() -> std::io::Result<()> {
    let designs = || {
        vec![
            lower_new(CxlController::default),
            lower_new(CxlCable::default),
            lower_new(CxlPort::default).map(Design::alone),
            lower_new(|| CxlSwitch::new(DeviceCount::new(1).expect("one is allowed"))),
        ]
    };
    write_kernels(designs, |block| Some(block.style))
}
