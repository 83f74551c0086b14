//! Makes up the nodes' contributions to reductions, and the sums that must come back.

use nearbank_circuits::torus::{LOCAL, Summands};
use rand::{Rng, SeedableRng};

use super::{Atlas, Cast, Nodes, Packet};
use crate::Random;

struct Reduction {
    head: u64,
    followers: usize,
    summands: Summands,
}

/// A series of reductions over the tree of the torus's largest part. Each node contributes as soon as it can.
pub(super) struct Reductions {
    seed: u64,
    /// The root first.
    members: Vec<usize>,
    opened: Vec<Reduction>,
    /// How many each member has contributed to.
    contributed: Vec<usize>,
}

impl Reductions {
    pub fn new(atlas: &Atlas, seed: u64) -> Self {
        let members = atlas.subtree(atlas.main_root());
        Self { seed, contributed: vec![0; members.len()], members, opened: vec![] }
    }

    /// How many have been opened.
    pub fn count(&self) -> usize {
        self.opened.len()
    }

    /// Whether some node has contributed to them all.
    pub fn is_caught_up(&self) -> bool {
        self.contributed.contains(&self.opened.len())
    }

    /// One node's words. The floats span sixteen binades and both signs, so the order of a sum shows in its bits.
    fn terms(&self, index: usize, node: usize, followers: usize, summands: Summands) -> Vec<u32> {
        let mut random = Random::seed_from_u64(self.seed);
        random.set_stream((index as u64 + 1) << 32 | node as u64);
        let word = |bits: u32| if summands == Summands::Floats { bits & 0x87ff_ffff | 0x3800_0000 } else { bits };
        (0..2 * followers).map(|_| word(random.random())).collect()
    }

    /// Starts one more, and tells the scoreboard what its result must be.
    pub fn open(&mut self, nodes: &mut Nodes, flits: usize, summands: Summands) {
        let add = |a: u32, b: u32| match summands {
            Summands::Floats => (f32::from_bits(a) + f32::from_bits(b)).to_bits(),
            _ => a.wrapping_add(b),
        };
        let mut sums = vec![vec![]; nodes.shape().nodes()];
        for &node in self.members.iter().rev() {
            let mut sum = self.terms(self.opened.len(), node, flits - 1, summands);
            for (index, word) in sum.iter_mut().enumerate() {
                let mut by_port = [0; 8];
                by_port[LOCAL] = *word;
                nodes.atlas.children(node).for_each(|(link, child)| by_port[link] = sums[child][index]);
                let pair = |first: usize| add(by_port[first], by_port[first + 1]);
                *word = add(add(pair(0), pair(2)), add(pair(4), pair(6)));
            }
            sums[node] = sum;
        }
        let (root, created) = (self.members[0], nodes.cycle);
        let packet = Packet { source: root, destination: root, address: [0; 3], flits, ordered: true, created };
        let entry = nodes.expect(packet, Cast::Sum(summands, flits_of(&sums[root]).collect()));
        let head = nodes.scoreboard.flit(entry, 0).expect("a packet has a head").data;
        self.opened.push(Reduction { head, followers: flits - 1, summands });
    }

    /// Starts the next contribution of every node that owes one and can send it.
    pub fn contribute(&mut self, nodes: &mut Nodes) {
        for member in 0..self.members.len() {
            let (node, index) = (self.members[member], self.contributed[member]);
            if let Some(&Reduction { head, followers, summands }) = self.opened.get(index)
                && nodes.can_contribute(node)
            {
                let terms = self.terms(index, node, followers, summands);
                nodes.contribute(node, std::iter::once(head).chain(flits_of(&terms)).collect());
                self.contributed[member] += 1;
            }
        }
    }
}

fn flits_of(words: &[u32]) -> impl Iterator<Item = u64> {
    words.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32)
}
