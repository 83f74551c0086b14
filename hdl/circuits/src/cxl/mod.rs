//! What joins devices: the CXL port, the switch, the torus adapter and the inter-device controller.
//!
//! ```text
//! CxlController - CxlPort = cable =+= CxlSwitch            =+= cable = CxlPort - CxlController
//!                                  += TorusAdapter - Torus =+
//! ```
//!
//! Messages travel as [`Beat`]s on two planes that share no queue, one for requests and one for
//! responses. docs/cxl.md has the formats, and says where they differ from the specification.
//!
//! The port, the switch and the adapter each have a `link` layer at their end of a cable. [`Topology`] describes a
//! system's fabric, and [`Interconnect`] builds it.

mod adapter;
mod cable;
mod controller;
mod fabric;
mod interconnect;
mod link;
mod merge;
mod message;
mod port;
mod queue;
mod switch;

pub(crate) use controller::{CxlController, Errand, Want};
pub use fabric::{DeviceCount, Fabric, Topology};
pub use interconnect::Interconnect;
pub use message::{Beat, Class, Header, Wire};
pub use port::CxlPort;
pub use switch::CxlSwitch;

/// The most devices on a fabric. Device `d` has port ID `d`.
pub const MAX_DEVICES: usize = 32;
/// The x4 links that make up the host's x16. Link `h` has port ID `MAX_DEVICES + h`.
pub const HOST_LINKS: usize = 4;
