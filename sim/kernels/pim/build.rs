//! Compiles the blocks of these designs.

use nearbank_netlist::build::write_kernels;
use nearbank_netlist::{Design, lower_new};
use nearbank_pim::{AxiChannel, AxisPu, Channel, ChannelControl, Pu};
use nearbank_spec::{DeviceSize, Dimension};

fn main() -> std::io::Result<()> {
    let channel = |pus| Channel::design(DeviceSize::CENT.with(Dimension::Pus, pus).expect("it is one of the values"));
    let on_axi = || AxiChannel::design(DeviceSize::ECPIX5);
    let blocks = || [lower_new(Pu::default), lower_new(AxisPu::default), lower_new(ChannelControl::default)];
    let whole = || blocks().map(|design| design.map(Design::whole));
    let designs = || Dimension::Pus.values().map(channel).chain([on_axi()]).chain(whole()).collect();
    write_kernels(designs, |block| Some(block.style))
}
