//! Processing in memory: a DRAM channel with a processing unit beside each of its sixteen banks.
//!
//! ```text
//! requests -+-> ChannelControl -- command --+-------------------+
//!           |                               v                   v
//!           +-> GlobalBuffer -- word --> 16 x (BankPort, Pu) -> ResultBus -> result
//!                                           ^ v
//!                                        the cells, outside
//! ```

mod bank_port;
mod channel;
mod command;
mod control;
mod global_buffer;
mod pu;
mod result_bus;

pub use bank_port::CellAccess;
pub use channel::{Channel, ChannelRequest};
pub use command::{Command, MicroOp};
pub use control::{ChannelControl, DramTime, Setting, Timing};
pub use pu::{Column, Format, MAX_BEATS, Pu, PuKind, PuOp, REGISTERS, table_segment};

/// Banks in a channel, in groups of four.
pub const BANKS: usize = 16;
/// Rows in a bank.
pub const ROWS: usize = 16_384;
/// Words in a row, and in the Global Buffer.
pub const COLUMNS: usize = 64;
