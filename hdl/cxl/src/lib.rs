//! What joins devices: the CXL port, the switch and the inter-device controller.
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
//! system's fabric. `nearbank-circuits` builds it, and has the adapter.
//!
//! It uses `nearbank-kit` and `nearbank-spec`, and no other family.

// rust-hdl's derives add public methods that cannot be documented.
#![allow(missing_docs)]
// `#[hdl_gen]` takes no iterators, compound assignment or match guards.
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, clippy::collapsible_match)]

mod cable;
mod controller;
mod link;
mod merge;
mod message;
mod port;
mod queue;
mod switch;

pub use cable::CxlCable;
pub use controller::{CxlController, ReceiveRequest, SendRequest, WANTED_ADDRESS_BITS};
pub use link::{CxlLink, PLANES};
pub use message::{Beat, Class, Header, Wire};
pub use nearbank_spec::{DeviceCount, Fabric, Link, MAX_DEVICES, Topology};
pub use port::CxlPort;
pub use queue::MessageQueue;
pub use switch::{CxlSwitch, SwitchSize};

/// The x4 links that make up the host's x16. Link `h` has port ID `MAX_DEVICES + h`.
pub const HOST_LINKS: usize = 4;
