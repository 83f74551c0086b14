//! The units near the memory controllers, and the Shared Buffer that feeds them.

mod accumulator;
mod exponent;
mod network;
mod reducer;
mod shared_buffer;
mod slice;

pub use accumulator::Accumulator;
pub use exponent::Exponent;
pub use network::{BufferAccess, Packet};
pub use reducer::Reducer;
pub use shared_buffer::SharedBuffer;
pub(crate) use slice::{PnmOrder, PnmSlice};

/// Ports of the Shared Buffer, and its banks. Port `k` serves channel `k` and PNM slice `k`.
pub const PORTS: usize = 32;
/// Words in the Shared Buffer: 64 KB.
pub const BUFFER_WORDS: usize = 2048;
