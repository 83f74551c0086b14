//! Operators as instruction sequences. Vectors are runs of Shared Buffer words, named by their first.

mod attention;
mod elementwise;
mod gemv;
mod heads;
mod kv_cache;
mod norm;
mod residual;
mod rope;
mod team;

pub(crate) use attention::Attention;
pub(crate) use elementwise::{Factor, Product};
pub(crate) use heads::HeadLayout;
pub(crate) use kv_cache::KvCache;
pub(crate) use norm::{Centring, Norm, NormWeights};
pub(crate) use residual::Residual;
pub(crate) use rope::Rope;
pub(crate) use team::{Split, Team};
