//! The circuits as vector code, which the build script generates from their rust-hdl source.
//!
//! It is a crate of its own so that it is compiled again only when a circuit changes.

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
