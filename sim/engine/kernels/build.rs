//! Lowers the circuits and writes their compiled simulator.

use std::path::Path;

use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::{Fabric, Interconnect, Topology};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::on_chip::BankRows;
use nearbank_netlist::Style;

/// Blocks that only wire others together. Their children are compiled apart, so that identical
/// ones share SIMD lanes and each can sleep while it is idle.
const WIRING: &[&str] = &[
    "Device",
    "Channel",
    "Pu",
    "PnmSlice",
    "SharedBuffer",
    "Network",
    "Torus<1>",
    "CxlController",
    "CxlPort",
    "CxlLink",
    "CxlSwitch",
    "SwitchPlane",
    "Interconnect",
    "AdaptedTorus",
    "TorusAdapter",
    "AxisPu",
    "AxisRouter<1, 64, 5>",
    "AxisRouter<2, 64, 5>",
];
/// Beside the routers, the blocks whose instances seldom work in step, and so gain from the compact layout.
const COMPACT: &[&str] = &["Transmitter", "Receiver", "PortQueues", "Outbox", "Inbox", "CxlCable", "PlaneAdapter"];
/// The blocks that a device has one of.
const LONE: &[&str] = &["Dispatcher", "WriteBack", "HostPort", "CoreArbiter", "CoreWatch", "ParcelWrapper"];
/// The blocks that a channel has one of.
const LANES_OR_LONE: &[&str] = &["ChannelControl", "GlobalBuffer", "ResultBus"];

fn style_of(block: &str) -> Option<Style> {
    match block {
        _ if WIRING.contains(&block) => None,
        _ if block.starts_with("Router<") || COMPACT.contains(&block) => Some(Style::Compact),
        _ if LONE.contains(&block) => Some(Style::Lone),
        _ if LANES_OR_LONE.contains(&block) => Some(Style::LanesOrLone),
        _ => Some(Style::Lanes),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // No block of the catalogue holds the cables, the adapter or the on-chip banks.
    let fabric = Interconnect::new(Topology::new(1, Fabric::Torus("1x1x1".parse()?), 250.0)?);
    let blocks = Circuit::all(DeviceSize::default()).into_iter().map(Circuit::design);
    let banks = BankRows::ALL.iter().map(|rows| rows.bank());
    let designs: Result<Vec<_>, _> = blocks.chain([nearbank_netlist::lower(&fabric)]).chain(banks).collect();
    match designs.and_then(|designs| nearbank_netlist::compile(&designs, style_of)) {
        Ok(source) => std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("kernels.rs"), source)?,
        Err(error) => println!("cargo::error={error}"),
    }
    Ok(())
}
