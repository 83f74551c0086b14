//! Random overloads, to look for a packet that goes wrong.

use nearbank_circuits::torus::{RouterSize, Routing, Shape};
use rand::{Rng, SeedableRng};

use super::{Experiment, Failures, Pattern};
use crate::Random;

const MAX_NODES: usize = 256;
/// Of the runs with deep routers. A router's six ends take several times as long to simulate as it does.
const SERIAL_SHARE: f64 = 0.05;

/// An endless series of experiments at load 1.0, each with a random shape, router, pattern, range of packet
/// lengths, buffer, link delay, share of ordered packets, stall and seed. Half have deep routers, and those may have
/// multicasts, reductions, serial links with bit errors, and failed links and nodes, which [`Failures::random`] draws from
/// the same seed. None has a warm-up.
pub fn soak_experiments(seed: u64) -> impl Iterator<Item = Experiment> {
    let mut random = Random::seed_from_u64(seed);
    let next = move || {
        let shallow = Some(draw(&mut random)).filter(|experiment| experiment.shape.nodes() <= MAX_NODES)?;
        if random.random() { deepen(shallow, &mut random) } else { Some(shallow) }
    };
    std::iter::repeat_with(next).flatten().filter(|experiment| experiment.check().is_ok())
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn draw(random: &mut Random) -> Experiment {
    let sizes = std::array::from_fn(|_| {
        let most = pick(random, &[4, 8, 8, Shape::MAX_SIZE]);
        random.random_range(1..=most)
    });
    let longest = pick(random, &[1, 2, 3, 4, 5, 6, 7, 8, 8, 8, 8, 8, 10, 16]);
    Experiment {
        routing: pick(random, Routing::ALL),
        packet: pick(random, &[1, 1, 1, longest])..=longest,
        buffer: pick(random, &[32, 32, 3 * longest, 2 * longest]),
        link_delay: pick(random, &[0, 0, 0, 0, 0, 0, 1, 2, 7, 25]),
        ordered: pick(random, &[0.0, 0.0, 0.3, 1.0]),
        hot_share: pick(random, &[0.02, 0.1]),
        stall: pick(random, &[0.0, 0.0, 0.0, 0.9]),
        warmup: 0,
        cycles: random.random_range(2000..20_000),
        seed: u64::from(random.random::<u32>()),
        ..Experiment::new(Shape::new(sizes).expect("sizes in range"), pick(random, Pattern::ALL), 1.0)
    }
}

/// `None` if the torus has too few links or nodes for the failures drawn.
fn deepen(shallow: Experiment, random: &mut Random) -> Option<Experiment> {
    let Experiment { shape, seed, .. } = shallow;
    let longest = pick(random, &[*shallow.packet.end(), *shallow.packet.end(), 1, 33]);
    let buffer = pick(random, &[2 * longest, 3 * longest, 5 * longest, 64, 256]).min(RouterSize::MAX_QUEUE_FLITS);
    let queue = buffer.next_power_of_two().max(RouterSize::STANDARD.queue_flits());
    let (links, nodes) = pick(random, &[(0, 0), (0, 0), (0, 0), (1, 0), (shape.nodes() / 8, 1), (shape.nodes(), 2)]);
    Some(Experiment {
        deep: true,
        router: RouterSize::new(RouterSize::STANDARD.flit_bits(), queue).ok()?,
        packet: pick(random, &[1, 1, longest])..=longest,
        buffer,
        link_delay: pick(random, &[0, 0, 0, shallow.link_delay, 32]),
        failures: Failures::random(shape, links, nodes, seed).ok()?,
        multicast: pick(random, &[0.0, 0.0, 0.02, 0.3]),
        reduce_every: pick(random, &[None, None, Some(1), Some(300)]),
        bit_errors: random.random_bool(SERIAL_SHARE).then(|| pick(random, &[1e-6, 1e-5, 1e-4])),
        ..shallow
    })
}
