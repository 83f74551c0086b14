//! What each block does in a cycle.

use nearbank_circuits::Circuit;
use nearbank_circuits::float::LANES;
use nearbank_circuits::pim::BANKS;
use serde::Serialize;

/// A block's peak rate. The rate a cycle is its data sheet's, which its testbench asserts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Throughput {
    /// What is counted.
    pub unit: &'static str,
    /// How many in a cycle.
    pub per_cycle: f64,
    /// How many in a second at the target clock.
    pub at_target: f64,
    /// How many in a second at the achieved clock.
    pub at_achieved: f64,
}

impl Throughput {
    /// `None` for a block with no single rate.
    pub(super) fn of(circuit: Circuit, target_mhz: f64, achieved_mhz: f64) -> Option<Self> {
        let lanes = LANES as f64;
        let (per_cycle, unit) = match circuit {
            Circuit::Pu | Circuit::AxisPu => (lanes, "MACs"),
            Circuit::Channel => (lanes * BANKS as f64, "MACs"),
            Circuit::ChannelControl => (1.0, "column commands"),
            Circuit::Accumulator => (lanes, "additions"),
            Circuit::Reducer => (lanes, "values"),
            Circuit::Exponent => (lanes, "exponentials"),
            Circuit::SharedBuffer => (32.0 * 32.0, "bytes each way"),
            Circuit::Riscv => (1.0, "instructions"),
            Circuit::Router(_) | Circuit::AxisRouter(_) => (64.0, "bits on each link"),
            Circuit::CxlPort => (3.0 * 64.0 / 8.0, "payload bytes each way"),
            Circuit::CxlSwitch(_) => (64.0 / 3.0, "payload bytes at each port"),
            _ => return None,
        };
        let at = |mhz: f64| per_cycle * mhz * 1e6;
        Some(Self { unit, per_cycle, at_target: at(target_mhz), at_achieved: at(achieved_mhz) })
    }
}
