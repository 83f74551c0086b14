//! Compiles the blocks of these designs.

use nearbank_netlist::build::{also_whole, write_kernels};
use nearbank_nic::NetworkInterface;
use nearbank_pcie::PlainEndpoint;

fn main() -> std::io::Result<()> {
    let designs = || also_whole([PlainEndpoint::design(), NetworkInterface::design()]);
    write_kernels(designs, |block| Some(block.style))
}
