//! What no shortest-path router can beat.

use std::cmp::Ordering;

use nearbank_circuits::torus::{AXES, FRAME_FLITS, FRAME_WORDS};

use super::{Experiment, Pattern};

/// For each coordinate along an axis, the share of all traffic that goes from it to each coordinate.
fn flows(experiment: &Experiment, axis: usize) -> Vec<Vec<f64>> {
    let Experiment { shape, pattern, .. } = *experiment;
    let (size, nodes, hot) = (shape.sizes()[axis], shape.nodes() as f64, experiment.share_to_hotspot());
    let mut flows = vec![vec![0.0; size]; size];
    for source in 0..shape.nodes() {
        let from = shape.coordinates(source)[axis];
        match pattern.partner(shape, source) {
            Some(partner) => flows[from][shape.coordinates(partner)[axis]] += 1.0 / nodes,
            None => flows[from].iter_mut().enumerate().for_each(|(to, flow)| {
                let share = match pattern {
                    Pattern::AllToAll => (nodes / size as f64 - f64::from(to == from)) / (nodes - 1.0),
                    _ => (1.0 - hot) / size as f64 + hot * f64::from(to == 0),
                };
                *flow += share / nodes;
            }),
        }
    }
    flows
}

/// The share of all traffic that crosses each cut across an axis, upwards and downwards, with ties split evenly.
fn crossings(experiment: &Experiment, axis: usize) -> Vec<f64> {
    let size = experiment.shape.sizes()[axis];
    let (mut up, mut down) = (vec![0.0; size], vec![0.0; size]);
    for (from, flows) in flows(experiment, axis).into_iter().enumerate() {
        for (to, flow) in flows.into_iter().enumerate() {
            let hops = (to + size - from) % size;
            let upwards = match (2 * hops).cmp(&size) {
                Ordering::Less => 1.0,
                Ordering::Equal => 0.5,
                Ordering::Greater => 0.0,
            };
            (0..hops).for_each(|hop| up[(from + hop) % size] += flow * upwards);
            (0..size - hops).for_each(|hop| down[(to + hop) % size] += flow * (1.0 - upwards));
        }
    }
    [up, down].concat()
}

/// The load at which a cut's links, or a node's own port, are full.
pub(super) fn load(experiment: &Experiment) -> f64 {
    let words_for_a_flit = if experiment.bit_errors.is_some() { FRAME_WORDS as f64 / FRAME_FLITS as f64 } else { 1.0 };
    let cut_use = |axis| {
        let size = experiment.shape.sizes()[axis] as f64;
        crossings(experiment, axis).into_iter().map(move |share| share * size * words_for_a_flit)
    };
    let hottest_port = 1.0 + experiment.share_to_hotspot() * (experiment.shape.nodes() - 1) as f64;
    let fullest = (0..AXES).flat_map(cut_use).fold(hottest_port, f64::max);
    // Rounding error must not put a load just under a bound that it equals.
    1.0 / (fullest * 1e9).round() * 1e9
}

/// The mean length of a route.
pub(super) fn hops(experiment: &Experiment) -> f64 {
    (0..AXES).flat_map(|axis| crossings(experiment, axis)).sum()
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    /// The hops are the means that BookSim 2 measures. Uniform traffic fills a k-ring at 8 / k.
    #[test]
    fn bounds_and_hops_are_the_known_ones() {
        for (shape, pattern, bound, mean_hops) in [
            ("4x4x4", Pattern::Uniform, 1.0, 3.0),
            ("8x8x8", Pattern::Uniform, 1.0, 6.0),
            ("8x8x8", Pattern::Tornado, 1.0 / 3.0, 9.0),
            ("8x8x8", Pattern::Bitcomp, 0.5, 6.0),
            ("8x8", Pattern::Neighbor, 1.0, 2.0),
            ("16x16x16", Pattern::Uniform, 0.5, 12.0),
            ("32", Pattern::AllToAll, 31.0 / 128.0, 256.0 / 31.0),
            ("4x4x4", Pattern::Hotspot, 1.0 / 7.3, 3.0),
        ] {
            let experiment = Experiment::new(shape.parse().unwrap(), pattern, 0.1);
            assert_relative_eq!(load(&experiment), bound, max_relative = 1e-8);
            assert_relative_eq!(hops(&experiment), mean_hops, max_relative = 1e-8);
        }
    }
}
