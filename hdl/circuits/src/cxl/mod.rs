//! What joins devices: the CXL port, the switch, the torus adapter and the inter-device controller.
//!
//! ```text
//! CxlController - CxlPort = cable =+= CxlSwitch            =+= cable = CxlPort - CxlController
//!                                  += TorusAdapter - Torus =+
//! ```
//!
//! Messages travel as [`Beat`]s on two planes that share no queue, one for requests and one for
//! responses. docs/cxl.md has the formats, and says where they differ from the specification.

/// Lets `.into()` read a record out of plain bits.
macro_rules! from_bits {
    ($($name:ident),+) => {$(
        impl From<Bits<{ $name::BITS }>> for $name {
            fn from(bits: Bits<{ $name::BITS }>) -> Self {
                nearbank_netlist::Pack::from_words(&nearbank_netlist::Pack::to_words(bits))
            }
        }
    )+};
}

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

/// An array port of a length chosen at run time.
pub(crate) fn ports<P: Default>(count: usize) -> Vec<P> {
    (0..count).map(|_| P::default()).collect()
}
