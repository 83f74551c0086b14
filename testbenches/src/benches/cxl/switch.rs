//! The switch's bench.

use anyhow::Result;
use nearbank_circuits::cxl::{Class, Fabric, HOST_LINKS, MAX_DEVICES};

use super::patterns::{all_to_all, busy_with_resets};
use super::testbed::{LINE, Message, Testbed, cycles_of, payload_rate, plugged, topology};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::Rig;
use crate::wave::view;

pub(crate) const BENCH: Bench = Bench {
    name: "cxl-switch",
    view: view!("cxl-switch"),
    about: "all-to-all through the CXL switch, its round trip, its rate to devices and to the host, and fair shares",
    body: run,
};

const DEVICES: usize = 6;
const TRAFFIC_CYCLES: u64 = 4000;
/// From a write of two words to its response, without the four cables.
const ROUND_TRIP: u64 = 151;
/// A line in three cycles.
const PAYLOAD_BYTES: f64 = 64.0 / 3.0;
const STREAM: usize = 900;

pub(crate) fn traffic(rig: &mut Rig, devices: usize) -> Result<()> {
    let mut bed = Testbed::around(rig, devices, Fabric::Switch)?;
    busy_with_resets(rig, &mut bed, TRAFFIC_CYCLES)
}

/// The payload bytes a cycle of each stream, when all run at once.
fn rates(rig: &mut Rig, bed: &mut Testbed, streams: &[(usize, usize)]) -> Result<Vec<f64>> {
    streams.iter().for_each(|&(source, destination)| bed.stream(rig, source, destination, LINE, STREAM));
    let arrivals = bed.finish(rig)?;
    Ok(streams.iter().map(|stream| payload_rate(&cycles_of(&arrivals[stream.1], Class::RwD))).collect())
}

/// While every other port writes to one, none may get two lines ahead of another.
fn check_fairness(rig: &mut Rig, bed: &mut Testbed) -> Result<()> {
    let senders = bed.ids().split_off(1);
    senders.iter().for_each(|&source| bed.stream(rig, source, 0, LINE, 100));
    let mut served = [0usize; MAX_DEVICES + HOST_LINKS];
    for arrival in &bed.finish(rig)?[0] {
        served[arrival.source] += 1;
        let least = senders.iter().map(|&source| served[source]).min().unwrap_or(0);
        let is_ahead = served[arrival.source] > least + 1;
        rig.expect(&format!("port {} more than a line ahead", arrival.source), false, is_ahead)?;
    }
    Ok(())
}

/// Messages for ports that the switch lacks must not hold up the next one.
fn check_strays_are_dropped(rig: &mut Rig, bed: &mut Testbed) -> Result<()> {
    for destination in [DEVICES, MAX_DEVICES + HOST_LINKS] {
        let stray = Message::request(&mut rig.random, 0, destination, LINE);
        bed.endpoint(0).send_stray(&stray);
    }
    bed.time_one(rig, 0, 1, LINE).map(drop)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let (mut rig, mut bed) = plugged(options, DEVICES, Fabric::Switch)?;
    let (rig, bed) = (&mut rig, &mut bed);
    all_to_all(rig, bed, 20)?;
    let cable = topology(options, DEVICES, Fabric::Switch)?.cable_cycles() as u64;
    let round_trip = bed.time_one(rig, 0, 1, LINE)?.there_and_back;
    rig.expect("a write's round trip", ROUND_TRIP + 4 * cable, round_trip)?;

    let ring: Vec<_> = (0..DEVICES).map(|device| (device, (device + 1) % DEVICES)).collect();
    let from_host: Vec<_> = (0..HOST_LINKS).map(|link| (MAX_DEVICES + link, link)).collect();
    let (between_devices, host) = (rates(rig, bed, &ring)?, rates(rig, bed, &from_host)?);
    for &rate in between_devices.iter().chain(&host) {
        rig.expect_near("payload bytes a cycle", PAYLOAD_BYTES, 0.1, rate)?;
    }
    check_fairness(rig, bed)?;
    check_strays_are_dropped(rig, bed)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("write round trip {}", rig.duration(round_trip)),
        throughput: format!(
            "{:.1} payload bytes a cycle a device, {:.1} from the host",
            between_devices.iter().sum::<f64>() / DEVICES as f64,
            host.iter().sum::<f64>()
        ),
    })
}
