//! The kinds of packet, as their headers spell them.

use crate::{AXES, Header};
use nearbank_kit::prelude::*;

record! {
    /// A [`Header`]. With none of the three kinds' bits, the packet is for one node; with all, it has been returned.
    pub(super) struct HeadFields {
        /// In a contribution, bit 0 asks for sums of integers.
        x: Bits<5>,
        /// Between routers with tables: the last one's escape link led no nearer.
        may_have_strayed: bool,
        /// The packet has taken such a link, and keeps to the escape channel from then on.
        has_strayed: bool,
        multicast: bool,
        y: Bits<7>,
        contribution: bool,
        z: Bits<7>,
        down_tree: bool,
        followers: Bits<7>,
        ordered: bool,
    }
}

from_bits!(HeadFields);

const MULTICAST: u32 = 1 << 7;
const CONTRIBUTION: u32 = 1 << 15;
const DOWN_TREE: u32 = 1 << 23;
const KIND: u32 = MULTICAST | CONTRIBUTION | DOWN_TREE;

/// How far a multicast goes from its source along one axis. It stops where ordered packets would go the other way
/// round, so no node has it twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Up to 31.
    pub hops: u8,
    /// Towards higher coordinates.
    pub up: bool,
    /// Towards lower ones.
    pub down: bool,
}

impl Reach {
    /// Round the whole ring.
    pub const ALL: Self = Self { hops: 31, up: true, down: true };

    /// The way that an ordered packet takes between two coordinates of a ring. A tie goes up from an even one.
    pub fn between(from: usize, to: usize, size: usize) -> Self {
        let upwards = (to + size - from) % size;
        let is_up = upwards <= (size - from % 2) / 2;
        Self { hops: if is_up { upwards } else { size - upwards } as u8, up: is_up && upwards > 0, down: !is_up }
    }

    /// Whether it takes in the coordinate at the end of that way.
    pub fn covers(self, way: Self) -> bool {
        way.hops <= self.hops && (self.up || !way.up) && (self.down || !way.down)
    }
}

/// What each 32 bits of a contribution's flits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Summands {
    /// IEEE 754 single precision.
    Floats,
    /// Their sum wraps.
    Integers,
}

/// Only a [`super::DeepRouter`] knows these. Each is for a packet of `flits` flits, the head included.
impl Header {
    /// For every node of a box round the source, which has a copy too. The bitwise OR of two such headers of one length
    /// reaches all that either does.
    ///
    /// # Panics
    /// If a field does not fit its bits.
    pub fn multicast(reach: [Reach; AXES], flits: usize) -> Self {
        assert!(reach.iter().all(|axis| axis.hops <= Reach::ALL.hops), "a multicast reaches up to 31 hops");
        let bytes = reach.map(|Reach { hops, up, down }| hops | u8::from(up) << 5 | u8::from(down) << 6);
        Self::from_bits(Self::new(bytes.map(usize::from), flits, true).to_bits() | MULTICAST)
    }

    /// For the source and every node below it in the tree.
    pub fn down_tree(flits: usize) -> Self {
        Self::from_bits(Self::new([0; AXES], flits, true).to_bits() | DOWN_TREE)
    }

    /// The node's next share of a reduction.
    pub fn contribution(summands: Summands, flits: usize) -> Self {
        let operation = usize::from(summands == Summands::Integers);
        Self::from_bits(Self::new([operation, 0, 0], flits, true).to_bits() | CONTRIBUTION)
    }

    /// Whether a packet that has arrived is the node's own, which the router could not deliver.
    pub fn is_returned(self) -> bool {
        self.to_bits() & KIND == KIND
    }
}
