//! Plain models that only check the circuits. None takes part in a run.

pub mod activation;
pub mod channel;
pub mod device;
pub mod dram_checker;
pub mod layer_errors;
pub mod number;
pub mod pcie;
pub mod register;
pub mod riscv;
pub mod transformer;
