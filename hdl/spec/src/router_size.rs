//! The sizes that a torus's routers are built in.

/// A router's flit width and queue depth. Every value of this type can be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouterSize {
    flit_bits: usize,
    queue_flits: usize,
}

impl RouterSize {
    /// The default.
    pub const STANDARD: Self = Self { flit_bits: 64, queue_flits: 32 };
    /// The widths.
    pub const FLIT_BITS: [usize; 4] = [32, 64, 128, 256];
    /// The depths.
    pub const QUEUE_FLITS: [usize; 5] = [16, 32, 64, 128, 256];
    /// The greatest of them.
    pub const MAX_QUEUE_FLITS: usize = 256;

    /// That size, or why there is none.
    pub fn new(flit_bits: usize, queue_flits: usize) -> Result<Self, String> {
        if !Self::FLIT_BITS.contains(&flit_bits) {
            Err(format!("a flit has 32, 64, 128 or 256 bits, not {flit_bits}; the library builds other widths"))
        } else if !Self::QUEUE_FLITS.contains(&queue_flits) {
            Err(format!("a queue holds 16, 32, 64, 128 or 256 flits, not {queue_flits}"))
        } else {
            Ok(Self { flit_bits, queue_flits })
        }
    }

    /// With the same flits, and the deepest queues. A deep router that uses only part of those behaves as one that has no
    /// more, so this is the one depth that is simulated.
    pub const fn deepest(self) -> Self {
        Self { queue_flits: Self::MAX_QUEUE_FLITS, ..self }
    }

    /// Bits in a flit.
    pub const fn flit_bits(self) -> usize {
        self.flit_bits
    }

    /// Flits in a queue.
    pub const fn queue_flits(self) -> usize {
        self.queue_flits
    }
}

impl Default for RouterSize {
    fn default() -> Self {
        Self::STANDARD
    }
}
