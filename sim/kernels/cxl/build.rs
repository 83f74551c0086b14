//! Compiles the blocks of these designs.

use nearbank_cxl::{CxlCable, CxlController, CxlPort, CxlSwitch, DeviceCount, Link, SwitchSize};
use nearbank_netlist::build::write_kernels;
use nearbank_netlist::{Design, lower_new};

fn main() -> std::io::Result<()> {
    let designs = || {
        let size = SwitchSize::of(DeviceCount::new(2).expect("two are allowed"));
        let switch = lower_new(|| CxlSwitch::sized(size, Link::MAX_LANES));
        let whole = [lower_new(CxlPort::default), switch.clone()].map(|design| design.map(Design::whole));
        [lower_new(CxlController::default), lower_new(CxlCable::default), switch].into_iter().chain(whole).collect()
    };
    write_kernels(designs, |block| Some(block.style))
}
