//! Operators as instruction sequences, each for all the tokens of a microbatch.
//!
//! Each adds its instructions to a [`program::Program`], takes and gives [`vectors`], and finds its weights at the
//! addresses of [`memory`].

pub mod activation;
mod attention;
mod elementwise;
mod experts;
mod gemv;
mod head_norm;
mod heads;
mod kv_cache;
mod matrix;
pub(crate) mod memory;
mod norm;
mod operator;
pub(crate) mod program;
mod residual;
mod rope;
mod softmax;
mod span;
mod tensor_group;
mod vectors;

pub(crate) use attention::{Attendee, Attention};
pub(crate) use elementwise::{Factor, Product};
pub(crate) use experts::Routing;
pub(crate) use gemv::Output;
pub(crate) use head_norm::HeadNorm;
pub(crate) use heads::{CacheLayout, HeadLayout, Offsets};
pub(crate) use kv_cache::{KvCache, KvCaches};
pub(crate) use matrix::{Matrix, Shape};
pub(crate) use norm::{Centring, Norm, NormWeights};
pub use operator::Operator;
pub(crate) use operator::Phase;
pub(crate) use residual::{Residual, Start};
pub(crate) use rope::Rope;
pub(crate) use softmax::Tiling;
pub(crate) use span::Span;
pub(crate) use tensor_group::{Split, TensorGroup};
pub(crate) use vectors::{Home, Scratch, Vectors, View, Window};
