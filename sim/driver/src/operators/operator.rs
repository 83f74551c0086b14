//! The operators' names, and the phases that they make up.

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
    /// Scoring the experts, choosing and weighing some, and telling the host which.
    Router,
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

/// A part of a layer, or the head. A pipeline stage is a run of them, and may start or end inside a matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// A norm, and the queries, keys and values.
    Projections,
    Attention,
    /// The attention's output projection, and its addition to the residual stream.
    Output,
    /// A norm, and the feed-forward network's inner vector, or the choice of experts and theirs.
    Inward,
    /// The down projection, and its addition.
    Down,
    /// The last norm, and the logits.
    Head,
}

impl Phase {
    pub const LAYER: [Self; 5] = [Self::Projections, Self::Attention, Self::Output, Self::Inward, Self::Down];

    pub fn starts_with_norm(self) -> bool {
        matches!(self, Self::Projections | Self::Inward | Self::Head)
    }

    pub fn ends_with_addition(self) -> bool {
        matches!(self, Self::Output | Self::Down)
    }

    /// The one that does most of its work.
    pub fn operator(self) -> Operator {
        match self {
            Self::Projections => Operator::QueryKeyValue,
            Self::Attention => Operator::Scores,
            Self::Output => Operator::AttentionOutput,
            Self::Inward => Operator::GateUp,
            Self::Down => Operator::Down,
            Self::Head => Operator::Head,
        }
    }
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
            Router,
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
            Operator::Router => "router",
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
