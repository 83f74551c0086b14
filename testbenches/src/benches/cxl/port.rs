//! The port's benches. It is looped back, so it is both ends of its link.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::{Class, Fabric, MAX_DEVICES};

use super::patterns::busy_with_resets;
use super::testbed::{FLIT_BYTES, LINE, READ, Testbed, cycles_of, payload_rate, topology};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Rig, TRAFFIC_CYCLES};
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "cxl-port",
    view: view!("cxl-port"),
    about: "each transaction through a looped-back CXL port, its rate, and random traffic with stalls and resets",
    body: run,
};

pub(crate) const ERRORS: Bench = Bench {
    name: "cxl-errors",
    view: view!("cxl-port"),
    about: "link-level replay: an error in each byte of a flit, and random errors in up to half of all flits",
    body: run_errors,
};

/// From a request's only beat to the far port, without the cable.
const LATENCY: u64 = 34;
/// What three lines in eight cycles come to.
const PAYLOAD_BYTES: f64 = 24.0;
const STREAM: usize = 3000;

/// With its cable's delay.
fn looped_back(options: &BenchOptions) -> Result<(Rig, Testbed, u64)> {
    let cable = topology(options, 1, Fabric::Switch)?.cable_cycles();
    let mut rig = Rig::new(Circuit::CxlPort, options)?;
    let bed = Testbed::loopback(&mut rig, cable)?;
    Ok((rig, bed, cable as u64))
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    let mut bed = Testbed::loopback(rig, 4)?;
    busy_with_resets(rig, &mut bed, TRAFFIC_CYCLES)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let (mut rig, mut bed, cable) = looped_back(options)?;
    let rig = &mut rig;
    // A write and a read, from a device and then from the host.
    for (source, words) in [(0, LINE), (0, READ), (MAX_DEVICES, 1), (MAX_DEVICES, READ)] {
        let one_way = bed.time_one(rig, source, 0, words)?.one_way;
        // A second word holds the first up in three queues, and then follows it.
        rig.expect("a request's latency", LATENCY + cable + if words == LINE { 4 } else { 0 }, one_way)?;
    }

    // The responses share the flits, as they do when both ends of a link write at once.
    bed.stream(rig, 0, 0, LINE, STREAM);
    let rate = payload_rate(&cycles_of(&bed.finish(rig)?[0], Class::RwD));
    rig.expect_near("payload bytes a cycle", PAYLOAD_BYTES, 0.05, rate)?;
    busy_with_resets(rig, &mut bed, TRAFFIC_CYCLES)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("port to port {} with the cable", rig.duration(LATENCY + cable)),
        throughput: format!("{rate:.1} payload bytes a cycle, {:.1} GB/s", rate * options.mhz / 1000.0),
    })
}

/// Flips one bit of a write's flit, and returns how long the write then takes.
pub(super) fn write_with_error(rig: &mut Rig, bed: &mut Testbed, bit: usize) -> Result<u64> {
    let damaged = bed.damaged_flits();
    bed.errors.planted = Some(bit);
    let one_way = bed.time_one(rig, 0, 0, LINE)?.one_way;
    rig.expect(&format!("damaged flits after an error in bit {bit}"), damaged + 1, bed.damaged_flits())?;
    Ok(one_way)
}

fn run_errors(options: &BenchOptions) -> Result<Figures> {
    let (mut rig, mut bed, _) = looped_back(options)?;
    let (rig, mut slowest) = (&mut rig, 0);
    for byte in 0..FLIT_BYTES {
        slowest = slowest.max(write_with_error(rig, &mut bed, 8 * byte + byte % 8)?);
    }

    let mut rates = vec![];
    for (share_of_flits, writes) in [(0.01f64, STREAM), (0.1, STREAM / 10), (0.5, STREAM / 10)] {
        bed.errors.chance = 1.0 - (1.0 - share_of_flits).powf(1.0 / 8.0);
        bed.stream(rig, 0, 0, LINE, writes);
        rates.push(payload_rate(&cycles_of(&bed.finish(rig)?[0], Class::RwD)));
    }
    // An error costs a round trip of the link, and must leave no lasting backlog.
    rig.expect_near("payload bytes a cycle with 1% of flits damaged", PAYLOAD_BYTES, 4.0, rates[0])?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("a replayed write {}", rig.duration(slowest)),
        throughput: format!("{:.1} payload bytes a cycle with 1% of flits damaged", rates[0]),
    })
}
