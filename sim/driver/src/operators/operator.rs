//! The operators' names.

use std::fmt;

/// A part of a model, for reporting where the cycles go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Operator {
    /// Fetching the token's embedding and its position's constants.
    Embedding,
    /// RMSNorm or LayerNorm.
    Norm,
    /// The query, key and value projections.
    QueryKeyValue,
    /// Rotary position embedding, and scaling the queries.
    Rope,
    /// Appending to the KV cache.
    CacheAppend,
    /// Queries times keys.
    Scores,
    /// Maximum, subtraction and exponential, and the division after the values.
    Softmax,
    /// Attention weights times values.
    Values,
    /// The attention's output projection.
    AttentionOutput,
    /// The up projection and the activation, with the gate if there is one.
    GateUp,
    /// The down projection.
    Down,
    /// Residual additions.
    Residual,
    /// The output head, and sending the logits to the host.
    Head,
    /// Moving vectors between devices or stages, and waiting for them.
    Transfer,
}

impl Operator {
    /// Every operator.
    pub const ALL: &[Operator] = {
        use Operator::*;
        &[
            Embedding,
            Norm,
            QueryKeyValue,
            Rope,
            CacheAppend,
            Scores,
            Softmax,
            Values,
            AttentionOutput,
            GateUp,
            Down,
            Residual,
            Head,
            Transfer,
        ]
    };

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Operator::Embedding => "embedding",
            Operator::Norm => "norm",
            Operator::QueryKeyValue => "qkv",
            Operator::Rope => "rope",
            Operator::CacheAppend => "kv-append",
            Operator::Scores => "scores",
            Operator::Softmax => "softmax",
            Operator::Values => "values",
            Operator::AttentionOutput => "attention-out",
            Operator::GateUp => "gate-up",
            Operator::Down => "down",
            Operator::Residual => "residual",
            Operator::Head => "head",
            Operator::Transfer => "transfer",
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
