//! Which weights and biases a model has, and their shapes.

use super::{Architecture, Config};

/// Names one weight. The number is the layer, from 0; shapes are `[rows, columns]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Weight {
    /// Token embeddings, `[vocabulary, hidden]`.
    Embedding,
    /// Learned position embeddings, `[context, hidden]`.
    Positions,
    /// Output projection to the logits, `[vocabulary, hidden]`.
    Head,
    /// The norm's gain before the head, `[1, hidden]`.
    FinalNorm,
    /// The norm's gain before attention, `[1, hidden]`.
    AttentionNorm(usize),
    /// Query projection, `[heads * head_dim, hidden]`.
    Query(usize),
    /// Key projection, `[kv_heads * head_dim, hidden]`.
    Key(usize),
    /// Value projection, `[kv_heads * head_dim, hidden]`.
    Value(usize),
    /// Projection after attention, `[hidden, heads * head_dim]`.
    Output(usize),
    /// The norm's gain before the feed-forward network, `[1, hidden]`.
    FfnNorm(usize),
    /// In a gated network, the projection that is activated, `[ffn, hidden]`.
    Gate(usize),
    /// Feed-forward projection to the inner width, `[ffn, hidden]`.
    Up(usize),
    /// Feed-forward projection back to the residual stream, `[hidden, ffn]`.
    Down(usize),
}

impl Weight {
    /// Rows and columns.
    pub(crate) fn shape(self, config: &Config) -> [usize; 2] {
        use Weight::*;
        match self {
            Embedding | Head => [config.vocabulary, config.hidden],
            Positions => [config.context, config.hidden],
            FinalNorm | AttentionNorm(_) | FfnNorm(_) => [1, config.hidden],
            Query(_) => [config.heads * config.head_dim, config.hidden],
            Key(_) | Value(_) => [config.kv_heads * config.head_dim, config.hidden],
            Output(_) => [config.hidden, config.heads * config.head_dim],
            Gate(_) | Up(_) => [config.ffn, config.hidden],
            Down(_) => [config.hidden, config.ffn],
        }
    }

    pub(super) fn is_norm(self) -> bool {
        matches!(self, Self::FinalNorm | Self::AttentionNorm(_) | Self::FfnNorm(_))
    }

    fn has_bias(self, architecture: &Architecture) -> bool {
        use Weight::*;
        match self {
            Embedding | Positions | Head => false,
            FinalNorm | AttentionNorm(_) | FfnNorm(_) => architecture.layer_norm,
            Query(_) | Key(_) | Value(_) => architecture.query_key_value_bias,
            Output(_) => architecture.output_bias,
            Gate(_) | Up(_) | Down(_) => architecture.ffn_bias,
        }
    }
}

/// A weight, or the bias that goes with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Parameter {
    Weight(Weight),
    Bias(Weight),
}

impl Parameter {
    /// Every parameter with values of its own, so not a tied head.
    pub fn stored(config: &Config) -> impl Iterator<Item = Parameter> + use<> {
        use Weight::*;
        const PER_LAYER: [fn(usize) -> Weight; 9] = [AttentionNorm, Query, Key, Value, Output, FfnNorm, Gate, Up, Down];
        let Config { architecture, tied, .. } = *config;
        let layers = (0..config.layers).flat_map(|layer| PER_LAYER.map(|weight| weight(layer)));
        let weights = [Embedding, Positions].into_iter().chain(layers).chain([FinalNorm, Head]);
        let present = weights.filter(move |weight| match weight {
            Positions => architecture.learned_positions,
            Gate(_) => architecture.gated,
            Head => !tied,
            _ => true,
        });
        present.flat_map(move |weight| {
            [Self::Weight(weight)].into_iter().chain(weight.has_bias(&architecture).then_some(Self::Bias(weight)))
        })
    }

    /// Rows and columns.
    pub fn shape(self, config: &Config) -> [usize; 2] {
        match self {
            Self::Bias(weight) if !weight.is_norm() => [1, weight.shape(config)[0]],
            Self::Weight(weight) | Self::Bias(weight) => weight.shape(config),
        }
    }
}
