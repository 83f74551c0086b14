//! What every circuit file uses.

pub use nearbank_netlist::{Replicas, UseDsp, choice, from_bits, named_block, record};
pub use rust_hdl_core::prelude::*;
pub use rust_hdl_widgets::dff_setup;
pub use rust_hdl_widgets::prelude::{DFF, RAM, ROM};
pub use smart_default::SmartDefault;

pub use crate::float::{Bf16, LANES, Word};
pub use crate::stream::{BlockMemory, ControlDelay, DeepQueue, Delay, Memory, Queue, Sink, Skid, SkidQueue, Source};

/// A constant of a value known when the block is built.
pub fn constant<const N: usize>(value: usize) -> Constant<Bits<N>> {
    Constant::new(value.to_bits())
}

/// The all-zero value of a type, which is also its idle one.
pub fn zero<T: Synth>() -> Constant<T> {
    Constant::new(T::default())
}

/// A constant whose bits are set where `member` holds.
pub fn bit_set<const N: usize>(member: impl Fn(usize) -> bool) -> Constant<Bits<N>> {
    Constant::new((0..N).fold(Bits::default(), |set, bit| set.replace_bit(bit, member(bit))))
}

/// An array port of a length chosen at run time.
pub fn ports<P: Default>(count: usize) -> Vec<P> {
    (0..count).map(|_| P::default()).collect()
}
