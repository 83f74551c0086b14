//! Lowers the circuits and writes their compiled simulator.

use std::path::Path;

use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;

/// Blocks that only wire others together. Their children are compiled apart, so that identical
/// ones share SIMD lanes and each can sleep while it is idle.
const WIRING: &[&str] = &["Device", "Channel", "Pu", "PnmSlice", "SharedBuffer", "Network"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let designs: Result<Vec<_>, _> = Circuit::all(DeviceSize::default()).into_iter().map(Circuit::design).collect();
    match designs.and_then(|designs| nearbank_netlist::compile(&designs, |block| !WIRING.contains(&block))) {
        Ok(source) => std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("kernels.rs"), source)?,
        Err(error) => println!("cargo::error={error}"),
    }
    Ok(())
}
