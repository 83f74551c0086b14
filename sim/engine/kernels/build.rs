//! Lowers the circuits and writes their compiled simulator.

use std::path::Path;

use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::torus::{Routing, TorusConfig};

/// Blocks that only wire others together. Their children are compiled apart, so that identical
/// ones share SIMD lanes and each can sleep while it is idle.
const WIRING: &[&str] = &["Device", "Channel", "Pu", "PnmSlice", "SharedBuffer", "Network", "Torus<1>"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // Only a torus with link delay holds the cable's kernel.
    let mut torus = TorusConfig::new("1x1x1".parse()?, Routing::Deterministic);
    torus.link_delay = 1;
    let blocks = Circuit::all(DeviceSize::default()).into_iter().map(Circuit::design);
    let designs: Result<Vec<_>, _> = blocks.chain([torus.design()]).collect();
    let (is_kernel, is_router) = (|block: &str| !WIRING.contains(&block), |block: &str| block.starts_with("Router<"));
    match designs.and_then(|designs| nearbank_netlist::compile_compact(&designs, is_kernel, is_router)) {
        Ok(source) => std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("kernels.rs"), source)?,
        Err(error) => println!("cargo::error={error}"),
    }
    Ok(())
}
