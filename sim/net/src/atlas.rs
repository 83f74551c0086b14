//! What a host works out for deep routers: their routing tables, and their places in the tree.

use nearbank_circuits::torus::{AXES, LINKS, LOCAL, Reach, Shape, TreeLinks, Way};

use super::Failures;

const FAR: usize = usize::MAX;

/// The links that a torus has left, and the ways through them.
///
/// Each part that still hangs together has its lowest node as its root. Its nodes are ranked by their distance from that,
/// and a link leads *up* to the lower rank. Escape routes go up and then down, never down and then up, so no packets can
/// wait for each other in a circle. That is Autonet's up*/down* rule.
pub struct Atlas {
    shape: Shape,
    is_whole: bool,
    /// The node at the far end of each link that works.
    neighbours: Vec<[Option<usize>; LINKS]>,
    /// The nodes that work, by rank.
    ranked: Vec<usize>,
    ranks: Vec<usize>,
    /// Of each node that works.
    roots: Vec<Option<usize>>,
    /// The link to each node's parent.
    parents: Vec<Option<usize>>,
}

impl Atlas {
    /// # Panics
    /// If `failures` does not pass its [`Failures::check`].
    pub fn new(shape: Shape, failures: &Failures) -> Self {
        let nodes = shape.nodes();
        let mut neighbours: Vec<[_; LINKS]> =
            (0..nodes).map(|node| std::array::from_fn(|link| Some(shape.neighbour(node, link)))).collect();
        let of_nodes = failures.nodes.iter().flat_map(|&node| (0..LINKS).map(move |link| (node, link)));
        for (node, link) in failures.links.iter().copied().chain(of_nodes) {
            neighbours[node][link] = None;
            neighbours[shape.neighbour(node, link)][link ^ 1] = None;
        }
        let mut atlas = Self {
            shape,
            is_whole: failures.is_empty(),
            neighbours,
            ranked: vec![],
            ranks: vec![FAR; nodes],
            roots: vec![None; nodes],
            parents: vec![None; nodes],
        };
        for root in (0..nodes).filter(|node| !failures.nodes.contains(node)) {
            if atlas.roots[root].is_none() {
                for node in atlas.search(root).0 {
                    (atlas.roots[node], atlas.ranks[node]) = (Some(root), atlas.ranked.len());
                    atlas.ranked.push(node);
                }
            }
        }
        atlas.parents = (0..nodes).map(|node| atlas.parent_link(node)).collect();
        atlas
    }

    /// The links of a node that work, each with its far end.
    fn links(&self, node: usize) -> impl Iterator<Item = (usize, usize)> {
        self.neighbours[node].into_iter().enumerate().filter_map(|(link, far)| Some((link, far?)))
    }

    /// The nodes that one can reach, nearest first, and every node's distance.
    fn search(&self, start: usize) -> (Vec<usize>, Vec<usize>) {
        let (mut found, mut distances, mut next) = (vec![start], vec![FAR; self.shape.nodes()], 0);
        distances[start] = 0;
        while let Some(&node) = found.get(next) {
            for (_, far) in self.links(node) {
                if distances[far] == FAR {
                    distances[far] = distances[node] + 1;
                    found.push(far);
                }
            }
            next += 1;
        }
        (found, distances)
    }

    /// The tree's paths must suit the escape channel: dimension order in a whole torus, and otherwise only down.
    fn parent_link(&self, node: usize) -> Option<usize> {
        if self.is_whole {
            let coordinates = self.shape.coordinates(node);
            let axis = (0..AXES).rfind(|&axis| coordinates[axis] != 0)?;
            return Some(2 * axis + usize::from(Reach::between(0, coordinates[axis], self.shape.sizes()[axis]).up));
        }
        let upwards = self.links(node).filter(|&(_, far)| self.ranks[far] < self.ranks[node]);
        upwards.min_by_key(|&(_, far)| self.ranks[far]).map(|(link, _)| link)
    }

    /// Whether a node works.
    pub fn is_alive(&self, node: usize) -> bool {
        self.roots[node].is_some()
    }

    /// Whether two nodes work, and have a path between them.
    pub fn connects(&self, source: usize, destination: usize) -> bool {
        self.is_alive(source) && self.roots[source] == self.roots[destination]
    }

    /// Whether a node's link works.
    pub fn is_up(&self, node: usize, link: usize) -> bool {
        self.neighbours[node][link].is_some()
    }

    /// The root of the part with the most nodes.
    pub fn main_root(&self) -> usize {
        let parts = self.ranked.chunk_by(|&one, &other| self.roots[one] == self.roots[other]);
        parts.rev().max_by_key(|part| part.len()).expect("a node works")[0]
    }

    /// The hops from a node to the farthest that it can reach.
    pub fn eccentricity(&self, node: usize) -> usize {
        self.search(node).1.into_iter().filter(|&distance| distance != FAR).max().unwrap_or(0)
    }

    /// A node's children in the tree, each after the link that leads to it.
    pub fn children(&self, node: usize) -> impl Iterator<Item = (usize, usize)> {
        self.links(node).filter(|&(link, far)| self.parents[far] == Some(link ^ 1))
    }

    /// A node and all below it in the tree, each before its children.
    pub fn subtree(&self, top: usize) -> Vec<usize> {
        let (mut found, mut next) = (vec![top], 0);
        while let Some(&node) = found.get(next) {
            found.extend(self.children(node).map(|(_, child)| child));
            next += 1;
        }
        found
    }

    /// A router's `tree` input.
    pub fn tree_links(&self, node: usize) -> TreeLinks {
        let children = self.children(node).fold(0, |links, (link, _)| links | 1 << link);
        TreeLinks { parent: self.parents[node].map_or(0_u64, |link| 1 << link).into(), children: u64::into(children) }
    }

    /// Every router's table entry for one destination.
    pub fn ways_to(&self, destination: usize) -> Vec<Way> {
        if !self.is_alive(destination) {
            return vec![Way::default(); self.shape.nodes()];
        }
        let (distances, escapes) = (self.search(destination).1, self.escapes_to(destination));
        let way = |node: usize| {
            let nearer = self.links(node).filter(|&(_, far)| distances[far] < distances[node]);
            Way {
                nearer: nearer.fold(0_u64, |links, (link, _)| links | 1 << link).into(),
                escape: escapes[node].map_or(0_u64, |port| 1 << port).into(),
            }
        };
        (0..self.shape.nodes()).map(way).collect()
    }

    /// Each node's escape port: down if links that lead only down get there, and otherwise up. Equally good links take
    /// turns by destination.
    fn escapes_to(&self, destination: usize) -> Vec<Option<usize>> {
        let (mut hops, mut ports) = (vec![FAR; self.shape.nodes()], vec![None; self.shape.nodes()]);
        (hops[destination], ports[destination]) = (0, Some(LOCAL));
        let downwards = self.ranked.iter().rev().map(|&node| (node, true));
        for (node, goes_down) in downwards.chain(self.ranked.iter().map(|&node| (node, false))) {
            let leads_on =
                |&(_, far): &(usize, usize)| hops[far] != FAR && (self.ranks[far] > self.ranks[node]) == goes_down;
            let best =
                self.links(node).filter(leads_on).min_by_key(|&(link, far)| (hops[far], (link + destination) % LINKS));
            if let (Some((link, far)), None) = (best, ports[node]) {
                (hops[node], ports[node]) = (hops[far] + 1, Some(link));
            }
        }
        ports
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::*;

    /// Dally and Seitz's condition, checked by taking away the links that wait for no other.
    #[test]
    fn escape_routes_reach_every_node_that_has_a_path_and_form_no_cycle() {
        for (seed, (shape, links, nodes)) in (0..).zip([
            ("4x4x4", 2, 0),
            ("4x4x4", 120, 3),
            ("5x3x2", 30, 4),
            ("8", 2, 0),
            ("2x2", 3, 0),
            ("7x6", 25, 2),
        ]) {
            let shape: Shape = shape.parse().unwrap();
            let atlas = Atlas::new(shape, &Failures::random(shape, links, nodes, seed).unwrap());
            let mut waits: HashMap<_, HashSet<_>> = HashMap::new();
            for destination in 0..shape.nodes() {
                let (ports, distances) = (atlas.escapes_to(destination), atlas.search(destination).1);
                for source in (0..shape.nodes()).filter(|&source| source != destination) {
                    assert_eq!(ports[source].is_some(), distances[source] != FAR);
                    assert_eq!(ports[source].is_some(), atlas.connects(source, destination));
                    let Some(link) = ports[source] else { continue };
                    let next = atlas.neighbours[source][link].expect("the link works");
                    let onward = ports[next].expect("the route goes on");
                    waits.entry((source, link)).or_default().insert((next, onward));
                }
            }
            while !waits.is_empty() {
                let waiting: HashSet<_> = waits.keys().copied().collect();
                waits.retain(|_, awaited| !awaited.is_disjoint(&waiting));
                assert!(waits.len() < waiting.len(), "{shape}: a cycle among {waiting:?}");
            }
        }
    }

    #[test]
    fn the_tree_spans_the_largest_part() {
        let ring: Shape = "8".parse().unwrap();
        let atlas = Atlas::new(ring, &Failures { links: vec![(1, 0)], nodes: vec![7] });
        assert_eq!((atlas.subtree(atlas.main_root()), atlas.subtree(0)), (vec![2, 3, 4, 5, 6], vec![0, 1]));
        let whole = Atlas::new("4x3x2".parse().unwrap(), &Failures::default());
        assert_eq!((whole.subtree(0).len(), whole.eccentricity(0)), (24, 4));
    }
}
