//! The DRAM behind a channel: its [`cells`], the [`memory_port`] that serves the circuit from them, and the
//! [`commands`] and [`activity`] that can be watched there.

mod activity;
mod cells;
mod commands;
mod memory_port;

pub use activity::Activity;
pub use cells::Cells;
pub use commands::{CommandLog, CommandPorts, command_name};
pub use memory_port::MemoryPort;
