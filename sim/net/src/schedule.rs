//! The order of an all-to-all's packets.

use std::cmp::Ordering;

use nearbank_circuits::torus::{LINKS, Shape};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::Random;

/// The offsets among which each next one is chosen.
const CANDIDATES: usize = 128;

/// The hops in each direction that lead to a node at this offset, with ties split evenly.
fn hops(shape: Shape, offset: usize) -> [f64; LINKS] {
    std::array::from_fn(|link| {
        let (size, upwards) = (shape.sizes()[link / 2], shape.coordinates(offset)[link / 2]);
        let hops = if link.is_multiple_of(2) { upwards } else { size - upwards };
        match (2 * hops).cmp(&size) {
            Ordering::Less => hops as f64,
            Ordering::Equal => hops as f64 / 2.0,
            Ordering::Greater => 0.0,
        }
    })
}

/// Every node but the first, as offsets that all nodes send to in turn.
///
/// So each node receives as fast as it sends. Each offset is the one that keeps the six directions' loads nearest to their
/// means, so no link waits for work while another has a backlog.
pub(super) fn offsets(shape: Shape, seed: u64) -> Vec<usize> {
    let mut order: Vec<_> = (1..shape.nodes()).map(|offset| (offset, hops(shape, offset))).collect();
    order.shuffle(&mut Random::seed_from_u64(seed));
    let mean: [f64; LINKS] =
        std::array::from_fn(|link| order.iter().map(|(_, hops)| hops[link]).sum::<f64>() / order.len() as f64);
    let mut excess = [0.0; LINKS];
    for next in 0..order.len() {
        let after = |index: usize| std::array::from_fn(|link| excess[link] + order[index].1[link] - mean[link]);
        let imbalance = |index: usize| after(index).map(|excess: f64| excess * excess).iter().sum::<f64>();
        let candidates = next..order.len().min(next + CANDIDATES);
        let best = candidates.min_by(|&one, &other| imbalance(one).total_cmp(&imbalance(other))).expect("one is left");
        excess = after(best);
        order.swap(next, best);
    }
    order.into_iter().map(|(offset, _)| offset).collect()
}
