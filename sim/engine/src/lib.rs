//! The nearbank circuits, compiled, with the two things around them that are models and not
//! circuits: the DRAM cell arrays and the host.
//!
//! A [`System`] is CENT devices on a fabric, and a [`Machine`] is one of them. They run instructions, which may come
//! from a [`Listing`] and call [`Routines`]. A [`Network`] is a torus of routers. An [`Observer`] can watch either.
//!
//! It uses the circuits, their kernels and `nearbank-asm`. It knows no model and runs no outside tool.

mod dram;
mod kernels;
mod listing;
mod network;
mod system;
#[doc(hidden)]
pub mod text;
mod word;

pub use dram::{Activity, AxiBehaviour, AxiStream, Cells, CommandLog, CommandPorts, MemoryPort, command_name};
pub use kernels::KERNELS;
pub use listing::{Execution, Listing};
pub use nearbank_asm::Routines;
pub use nearbank_circuits::cxl::Fabric;
pub use nearbank_netlist::{Observer, reborrow};
pub use network::{Flit, Network};
pub use system::{Host, HostPath, Job, Location, Machine, MachineOptions, Replacement, ScriptedHost, System};
pub use word::{Word, from_port_words, to_port_words};
