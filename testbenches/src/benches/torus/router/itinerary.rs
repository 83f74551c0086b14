//! The hops that a packet may make.

use nearbank_circuits::torus::{AXES, Shape};

/// The way out of a router.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Hop {
    pub port: usize,
    /// On the adaptive channel, and not the escape channel.
    pub adaptive: bool,
}

/// What is left of a packet's way.
#[derive(Clone, Copy)]
pub(super) struct Itinerary {
    /// Along each axis, the hops upwards and downwards that would get it there. A way that is too long is `None`.
    ways: [[Option<usize>; 2]; AXES],
    ordered: bool,
    last: Option<Hop>,
}

impl Itinerary {
    pub fn new(shape: Shape, from: usize, to: usize, ordered: bool) -> Self {
        let ways = std::array::from_fn(|axis| {
            let walk = |link| {
                let mut ring = std::iter::successors(Some(from), |&node| Some(shape.neighbour(node, link)));
                ring.position(|node| shape.coordinates(node)[axis] == shape.coordinates(to)[axis])
            };
            let ways = [walk(2 * axis), walk(2 * axis + 1)];
            ways.map(|way| way.filter(|_| way == ways[0].min(ways[1])))
        });
        Self { ways, ordered, last: None }
    }

    fn is_done(&self, axis: usize) -> bool {
        self.ways[axis].contains(&Some(0))
    }

    pub fn has_arrived(&self) -> bool {
        (0..AXES).all(|axis| self.is_done(axis))
    }

    /// Whether this hop settles a tie that the router is free to break either way.
    pub fn breaks_tie(&self, hop: Hop) -> bool {
        !self.ordered && self.ways[hop.port / 2].iter().all(Option::is_some)
    }

    /// The free slots that the bubble rule demands for a hop.
    pub fn slots_needed(&self, hop: Hop) -> usize {
        if hop.adaptive || self.last == Some(hop) { 1 } else { 2 }
    }

    /// Makes a hop, or tells which rule it breaks.
    pub fn take(&mut self, hop: Hop) -> Result<(), &'static str> {
        let (Hop { port: link, adaptive }, axis) = (hop, hop.port / 2);
        let left = self.ways[axis][link % 2].and_then(|hops| hops.checked_sub(1)).ok_or("a hop on a shortest route")?;
        if adaptive && self.ordered {
            return Err("the escape channel for an ordered packet");
        }
        if !adaptive && !(0..axis).all(|earlier| self.is_done(earlier)) {
            return Err("dimension order on the escape channel");
        }
        self.ways[axis] = std::array::from_fn(|way| (way == link % 2).then_some(left));
        self.last = Some(hop);
        Ok(())
    }
}
