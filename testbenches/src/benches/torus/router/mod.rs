//! The benches of one router whose links loop back to it, so that it makes every hop of a route.

mod itinerary;
mod loopback;
#[cfg(test)]
mod tests;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::torus::{Routing, SLOTS, Shape};
use rand::Rng;

use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{FIRST_RESET, Random, Rig, TRAFFIC_CYCLES, pick, span};
use crate::wave::view;
use loopback::{Loopback, Setup};

pub(crate) const DETERMINISTIC: Bench = Bench {
    name: "router",
    view: view!("router"),
    about: "shortest routes in dimension order, credits and the bubble rule, on links that loop back",
    body: |options| run(Routing::Deterministic, options),
};
pub(crate) const ADAPTIVE: Bench = Bench {
    name: "router-adaptive",
    view: view!("router"),
    about: "the same with the adaptive channel, which ordered packets must not take",
    body: |options| run(Routing::Adaptive, options),
};

const EPISODE_CYCLES: u64 = 500;
/// Four credits of 8-flit packets cover this delay each way.
const TOLERATED_DELAY: usize = 6;

fn random_setup(random: &mut Random) -> Setup {
    let sizes = std::array::from_fn(|_| pick(random, &[1, 2, 3, 4, 4, 5, 8, 8, 31, 32]));
    let shape = Shape::new(sizes).expect("sizes in range");
    Setup {
        shape,
        node: random.random_range(0..shape.nodes()),
        slots: pick(random, &[2, 3, SLOTS, SLOTS]),
        delay: pick(random, &[0, 0, 1, 6]),
    }
}

/// Random packets in a random place of a random torus, until a cycle.
fn episode(rig: &mut Rig, until: u64) -> Result<Loopback> {
    let setup = random_setup(&mut rig.random);
    let mut router = Loopback::reset(rig, setup)?;
    let (eagerness, ordered) = (pick(&mut rig.random, &[0.05, 1.0, 1.0]), pick(&mut rig.random, &[0.0, 0.3, 1.0]));
    router.stall = pick(&mut rig.random, &[0.0, 0.0, 0.9]);
    while rig.cycle() < until {
        if router.can_send() && rig.random.random_bool(eagerness) {
            let destination = rig.random.random_range(0..setup.shape.nodes());
            let flits = rig.random.random_range(1..=setup.longest_packet());
            router.send(destination, flits, rig.random.random_bool(ordered));
        }
        router.step(rig)?;
    }
    Ok(router)
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    episode(rig, FIRST_RESET)?;
    while rig.cycle() < TRAFFIC_CYCLES {
        episode(rig, rig.cycle() + EPISODE_CYCLES)?.drain(rig)?;
    }
    Ok(())
}

/// A router at the origin of 8x8x8, after it has sent packets to one node as fast as it can.
fn stream(rig: &mut Rig, delay: usize, address: [usize; 3], packets: usize, flits: usize) -> Result<Loopback> {
    let shape = Shape::new([8; 3]).expect("sizes in range");
    let mut router = Loopback::reset(rig, Setup { shape, node: 0, slots: SLOTS, delay })?;
    for _ in 0..packets {
        while !router.can_send() {
            router.step(rig)?;
        }
        router.send(shape.node(address), flits, false);
    }
    router.drain(rig)?;
    Ok(router)
}

fn run(routing: Routing, options: &BenchOptions) -> Result<Figures> {
    let mut rig = Rig::new(Circuit::Router(routing), options)?;
    traffic(&mut rig)?;

    // The long packet turns twice, and its head must not wait for its tail. The short one goes straight on.
    let hop = if routing == Routing::Adaptive { 6 } else { 4 };
    for (address, flits) in [([1, 7, 1], 8), ([3, 0, 0], 1)] {
        let heads = stream(&mut rig, 0, address, 1, flits)?.head_cycles;
        rig.expect("cycles of each hop", vec![hop; 3], heads.windows(2).map(|pair| pair[1] - pair[0]).collect())?;
    }
    for delay in [0, TOLERATED_DELAY] {
        let flits = stream(&mut rig, delay, [1, 1, 0], 100, 8)?.delivery_cycles;
        rig.expect("cycles that 800 flits take over two links", 800, span(&flits))?;
    }
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("{} a hop", rig.duration(hop)),
        throughput: format!(
            "{:.1} Gbit/s a link, no gap between packets, with up to {TOLERATED_DELAY} cycles of link delay",
            rig.giga_rate(800 * 64, 800)
        ),
    })
}
