//! Benches of ports on a whole fabric, cables included.

use anyhow::{Error, Result};
use nearbank_circuits::cxl::{Class, Fabric};

use super::patterns::{all_to_all, soak};
use super::testbed::{LINE, Message, READ, Testbed, cycles_of, payload_rate, plugged};
use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{Driver, Rig, Throttle};
use crate::wave::view;

pub(crate) const FULL: Bench = Bench {
    name: "cxl-full",
    view: view!("cxl-switch"),
    about: "a receiver that stops until every queue to it is full, while other traffic and responses go on",
    body: run_full,
};

pub(crate) const BROADCAST: Bench = Bench {
    name: "cxl-broadcast",
    view: view!("cxl-switch"),
    about: "every port broadcasts at once through the switch, and every target acknowledges",
    body: run_broadcast,
};

pub(crate) const TORUS: Bench = Bench {
    name: "cxl-torus",
    view: view!("cxl-torus"),
    about: "CXL ports on a torus: all-to-all, broadcasts, full queues, stalls and bit errors",
    body: run_torus,
};

/// Device 0 stops taking requests while device 1 floods it. Returns how many writes the queues took, and
/// the cycles until a read by device 0 is then answered.
fn fill_queues(rig: &mut Rig, bed: &mut Testbed, shut_cycles: u32) -> Result<(usize, u64)> {
    const FLOOD: usize = 400;
    const OTHERS: usize = 20;
    let (opening, refusals) = (rig.cycle() + u64::from(shut_cycles), bed.endpoint(1).refusals());
    bed.endpoint(0).shut_for(shut_cycles);
    bed.stream(rig, 1, 0, LINE, FLOOD);
    bed.run_for(rig, u64::from(shut_cycles) / 2)?;
    let backlog = bed.endpoint(1).backlog();
    rig.expect("the flood held up", true, backlog > 0 && bed.endpoint(1).refusals() > refusals)?;

    // These need only responses from device 1 and to device 0.
    let start = rig.cycle();
    bed.stream(rig, 0, 1, READ, OTHERS);
    bed.stream(rig, 2, 3, LINE, OTHERS);
    let arrivals = bed.finish(rig)?;
    for (device, class) in [(0, Class::Drs), (2, Class::Ndr)] {
        let in_time = cycles_of(&arrivals[device], class).into_iter().filter(|&cycle| cycle < opening).count();
        rig.expect(&format!("responses to device {device} while the queues were full"), OTHERS, in_time)?;
    }
    Ok((FLOOD - backlog / LINE, cycles_of(&arrivals[0], Class::Drs)[0] - start))
}

/// Every port broadcasts `count` lines to all devices at once.
fn broadcast_together(rig: &mut Rig, bed: &mut Testbed, count: usize) -> Result<f64> {
    let (ids, devices) = (bed.ids(), bed.devices());
    for &source in ids.iter().cycle().take(count * ids.len()) {
        bed.send(&Message::request(&mut rig.random, source, 0, LINE).broadcast(devices));
    }
    let arrivals = bed.finish(rig)?;
    for (id, arrivals) in ids.iter().zip(&arrivals) {
        let acknowledgements = cycles_of(arrivals, Class::Ndr).len();
        rig.expect(&format!("acknowledgements at port {id}"), count * devices.count_ones() as usize, acknowledgements)?;
    }
    Ok(payload_rate(&cycles_of(&arrivals[0], Class::RwD)))
}

fn run_full(options: &BenchOptions) -> Result<Figures> {
    let (mut rig, mut bed) = plugged(options, 4, Fabric::Switch)?;
    let (held, read) = fill_queues(&mut rig, &mut bed, 1400)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("a read past the full queues {}", rig.duration(read)),
        throughput: format!("{held} writes wait between two devices"),
    })
}

fn run_broadcast(options: &BenchOptions) -> Result<Figures> {
    let (mut rig, mut bed) = plugged(options, 6, Fabric::Switch)?;
    let (rig, bed) = (&mut rig, &mut bed);
    let (start, others) = (rig.cycle(), bed.devices() - 1);
    bed.send(&Message::request(&mut rig.random, 0, 0, LINE).broadcast(others));
    let mut deliveries = cycles_of(&bed.finish(rig)?.concat(), Class::RwD);
    deliveries.dedup();
    rig.expect("cycles in which a lone broadcast arrives", 1, deliveries.len())?;

    let rate = broadcast_together(rig, bed, 60)?;
    bed.throttle(Throttle::RANDOM);
    broadcast_together(rig, bed, 60)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("to five devices in {}", rig.duration(deliveries[0] - start)),
        throughput: format!("{rate:.1} payload bytes a cycle into each device"),
    })
}

fn run_torus(options: &BenchOptions) -> Result<Figures> {
    let (mut rig, mut bed) = plugged(options, 7, "torus:4x2x1".parse().map_err(Error::msg)?)?;
    let (rig, bed) = (&mut rig, &mut bed);
    let round_trip = bed.time_one(rig, 0, 1, LINE)?.there_and_back;
    all_to_all(rig, bed, 6)?;
    bed.stream(rig, 0, 1, LINE, 200);
    let rate = payload_rate(&cycles_of(&bed.finish(rig)?[1], Class::RwD));
    broadcast_together(rig, bed, 10)?;
    fill_queues(rig, bed, 8000)?;
    soak(rig, bed, 3000)?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("write round trip to a neighbour {}", rig.duration(round_trip)),
        throughput: format!("{rate:.1} payload bytes a cycle to a neighbour"),
    })
}
