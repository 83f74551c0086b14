//! The blocks of `hdl/pcie` and `hdl/nic` as code, which the build script generates.

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
