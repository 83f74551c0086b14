//! Compiles the blocks of these designs.

use nearbank_netlist::Design;
use nearbank_netlist::build::write_kernels;
use nearbank_nic::NetworkInterface;
use nearbank_pcie::PlainEndpoint;

fn main() -> std::io::Result<()> {
    let designs = || {
        let designs = [PlainEndpoint::design(), NetworkInterface::design()];
        designs.clone().into_iter().chain(designs.map(|design| design.map(Design::whole))).collect()
    };
    write_kernels(designs, |block| Some(block.style))
}
