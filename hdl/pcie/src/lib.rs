//! The transaction layer of a PCI Express endpoint, which is also CXL.io's. The PHY and the data link are a vendor's.
//!
//! ```text
//! rx -> Receiver -+-> Completer <-> ConfigSpace, m_axil
//!                 |       +---------------+
//!                 +-> Reader <-> s_axi ---+
//!                     Writer <-> s_axi ---+-> Transmitter -> tx
//!  interrupts -> Interrupter, Messenger --+
//! ```
//!
//! It uses `nearbank-kit`, and no other family. It knows nothing of what lies behind its BAR.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

mod completer;
mod config_space;
mod endpoint;
mod errors;
mod function;
mod messenger;
mod receiver;
mod requester;
mod tlp;
mod transmitter;

pub use endpoint::{PcieEndpoint, PlainEndpoint};
pub use function::{Function, Identity, LinkControl, LinkStatus};
pub use tlp::{Header, TlpSink, TlpSource};

/// The interrupts, each with an MSI vector of its own if the host grants that many.
pub const VECTORS: usize = 2;
/// The most beats in a DMA burst: 128 bytes, which no setting of the payload or read request size forbids.
pub const BURST_BEATS: usize = 16;
/// The DMA reads that can be under way.
pub const READS: usize = 16;
