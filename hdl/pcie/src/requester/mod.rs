//! Turns AXI4 bursts into reads and writes of the host's memory.

mod acceptor;
mod burst;
mod reader;
mod returner;
mod slot;
mod writer;

pub(crate) use burst::{Burst, BurstCheck, MemoryHeader};
pub(crate) use reader::Reader;
use returner::ReadBeat;
pub(crate) use writer::Writer;
