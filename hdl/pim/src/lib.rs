//! Processing in memory: a DRAM channel with a processing unit beside each of its sixteen banks, or shared by several.
//!
//! ```text
//! requests -+-> ChannelControl -- command --+-------------------+
//!           |                               v                   v
//!           +-> GlobalBuffer -- word --> 16 x (BankPort, Pu) -> ResultBus -> result
//!                                           ^ v
//!                                        the cells, outside
//! ```
//!
//! An [`AxiChannel`] has the same Global Buffer and one such PU, and its banks in any memory.
//!
//! It uses `nearbank-kit` and `nearbank-spec`, and no other family.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

mod axi_channel;
mod axis;
mod bank_port;
mod channel;
mod command;
mod control;
mod global_buffer;
mod pu;
mod read_buffer;
mod result_bus;
mod write_buffer;

pub use axi_channel::AxiChannel;
pub use axis::{AxisPu, PuCommand};
pub use bank_port::CellAccess;
pub use channel::{Channel, ChannelRequest};
pub use command::MicroOp;
pub use control::{ChannelControl, DramTime, Setting, Tag, Timing};
pub use nearbank_spec::{BANKS, COLUMNS, Command, Format, MAX_BEATS, REGISTERS};
pub use pu::{Column, Pu, PuKind, PuOp, table_segment};
