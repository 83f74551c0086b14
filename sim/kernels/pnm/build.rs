//! Compiles the blocks of these designs.

use nearbank_netlist::build::write_kernels;
use nearbank_netlist::{Design, lower_new};
use nearbank_pnm::{Accumulator, Exponent, NarrowSlice, PnmSlice, Reducer, SharedBuffer};
use nearbank_spec::DeviceSize;

fn main() -> std::io::Result<()> {
    let buffers = || [DeviceSize::CENT, DeviceSize::ECPIX5].map(|size| lower_new(|| SharedBuffer::new(size)));
    let slices = || [lower_new(PnmSlice::default), NarrowSlice::design(DeviceSize::ECPIX5)];
    let units = || [lower_new(Accumulator::default), lower_new(Reducer::default), lower_new(Exponent::default)];
    let whole = || units().map(|design| design.map(Design::whole));
    let designs = || buffers().into_iter().chain(slices()).chain(whole()).collect();
    write_kernels(designs, |block| Some(block.style))
}
