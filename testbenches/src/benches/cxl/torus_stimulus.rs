//! Traffic through the torus adapters, which no block of the catalogue holds, for replay on other back ends.

use anyhow::{Context, Error, Result};
use nearbank_circuits::cxl::{Fabric, Interconnect, Topology};
use nearbank_netlist::{Design, lower};

use super::fabric::all_to_all;
use super::testbed::Testbed;
use crate::benches::BenchOptions;
use crate::benches::rig::Rig;
use crate::recording::Recording;

/// A torus of two ports that write to and read from each other, with messages of every length, to the last response.
pub(crate) fn torus_stimulus(seed: u64) -> Result<(Design, Recording)> {
    let options = BenchOptions { seed, ..BenchOptions::default() };
    let fabric = Fabric::Torus("2x1x1".parse().map_err(Error::msg)?);
    let design = lower(&Interconnect::new(Topology::new(2, fabric, options.mhz).map_err(Error::msg)?))?;
    let mut rig = Rig::recorded_design(&design, &options)?;
    let mut bed = Testbed::around(&mut rig, 2, false)?;
    all_to_all(&mut rig, &mut bed, 3)?;
    Ok((design, rig.into_recording().context("the rig was recording")?))
}
