//! A network interface with one-sided put and get, between a host's memory on AXI4 and a router's AXI4-Streams.
//!
//! ```text
//! s_axil -> Registers -+-> Issuer -> Chunker -+-> Sender -> m_axis
//! m_axi  -> Fetcher ---+     |       Chunker -+
//!                          Ledger       ^ replies
//!                            |  ^-- Settler
//!                            v          ^
//! m_axi  <---------------- Depositor <-----  Parser <- s_axis
//! ```
//!
//! It uses `nearbank-kit`, and no other family.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

mod chunker;
mod depositor;
mod fetcher;
mod frame;
mod host;
mod interface;
mod issuer;
mod ledger;
mod parser;
mod registers;
mod sender;
mod settler;
mod windows;

pub use host::{Completion, Descriptor, IDENTITY, Mishaps, Operation, Register, Rights, Troubles, c_header};
pub use interface::NetworkInterface;

/// Of a byte address in the registers.
pub const REGISTER_BITS: usize = 12;
/// The windows that a host can register.
pub const WINDOWS: usize = 16;
/// The most operations of a host's that are under way, and the descriptors that can wait on the short path.
pub const OPERATIONS: usize = 16;
/// The other nodes' operations that can wait for their replies.
pub const REPLIES: usize = 512;
/// The most words of data in a frame, and in a burst.
pub const CHUNK_WORDS: usize = 16;
/// The descriptors of the ring, which fill a page.
pub const DESCRIPTORS: usize = 256;
/// The completions of the ring, which fill a page.
pub const COMPLETIONS: usize = 512;
