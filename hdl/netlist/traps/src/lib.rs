//! A probe circuit for each way in which rust-hdl's simulation and its syntax tree can part.
//!
//! A probe in `translated` must behave alike in rust-hdl's simulator, the compiled simulator, the interpreter and
//! Icarus. One in `refused` must get an error that names the place. The crate holds only tests.

#![cfg(test)]

#[macro_use]
mod probe;

mod agreement;
mod links;
mod refused;
mod translated;
mod waveform;

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
