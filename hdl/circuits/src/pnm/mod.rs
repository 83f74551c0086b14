//! The units near the memory controllers, and the Shared Buffer that feeds them.
//!
//! A `PnmSlice` puts one [`Accumulator`], [`Reducer`] and [`Exponent`] on a port of the [`SharedBuffer`].

mod accumulator;
mod exponent;
mod reducer;
mod shared_buffer;
mod slice;

pub use accumulator::Accumulator;
pub use exponent::Exponent;
pub use reducer::Reducer;
pub use shared_buffer::{BufferAccess, Packet, SharedBuffer};
pub(crate) use slice::{PnmOrder, PnmSlice};

/// Ports of the Shared Buffer, and its banks. Port `k` serves channel `k` and PNM slice `k`.
pub const PORTS: usize = 32;
/// Words in the Shared Buffer: 64 KB.
pub const BUFFER_WORDS: usize = 2048;
