//! The links and nodes that have failed.

use anyhow::{Result, ensure};
use nearbank_circuits::torus::{LINKS, Shape};
use rand::SeedableRng;
use rand::seq::IndexedRandom;

use crate::Random;

/// Keeps the draw apart from the traffic of the same seed.
const STREAM: u64 = 1;

/// What a torus has lost. A link fails in both directions, and a node with all of its links.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failures {
    /// Each as a node and its port, at either end.
    pub links: Vec<(usize, usize)>,
    /// By number.
    pub nodes: Vec<usize>,
}

impl Failures {
    /// So many different links and nodes, at random. A ring of two nodes has two links.
    pub fn random(shape: Shape, links: usize, nodes: usize, seed: u64) -> Result<Self> {
        let all_nodes: Vec<_> = (0..shape.nodes()).collect();
        let upward = (0..LINKS).step_by(2).filter(|link| shape.sizes()[link / 2] > 1);
        let all_links: Vec<_> = upward.flat_map(|link| all_nodes.iter().map(move |&node| (node, link))).collect();
        ensure!(links <= all_links.len(), "{shape} has {} links, so {links} cannot fail", all_links.len());
        ensure!(nodes < shape.nodes(), "{shape} has {} nodes and must keep one, so {nodes} cannot fail", shape.nodes());
        let mut random = Random::seed_from_u64(seed);
        random.set_stream(STREAM);
        Ok(Self {
            links: all_links.choose_multiple(&mut random, links).copied().collect(),
            nodes: all_nodes.choose_multiple(&mut random, nodes).copied().collect(),
        })
    }

    /// Whether the torus is whole.
    pub fn is_empty(&self) -> bool {
        self.links.is_empty() && self.nodes.is_empty()
    }

    /// Refuses failures that the torus cannot have.
    pub fn check(&self, shape: Shape) -> Result<()> {
        for &(node, link) in &self.links {
            ensure!(node < shape.nodes() && link < LINKS, "{shape} has no link {link} at node {node}");
        }
        ensure!(self.nodes.iter().all(|&node| node < shape.nodes()), "a failed node lies outside {shape}");
        ensure!((0..shape.nodes()).any(|node| !self.nodes.contains(&node)), "every node has failed");
        Ok(())
    }
}
