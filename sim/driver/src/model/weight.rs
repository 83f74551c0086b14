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
    /// The gain of the norm on each head's query, `[1, head_dim]`.
    QueryNorm(usize),
    /// The same for its key.
    KeyNorm(usize),
    /// The norm's gain after attention, `[1, hidden]`.
    AfterAttentionNorm(usize),
    /// The norm's gain after the feed-forward network, `[1, hidden]`.
    AfterFfnNorm(usize),
    /// Gives each expert a score, `[experts, hidden]`.
    Router(usize),
    /// [`Weight::Gate`] of the expert that the second number names.
    ExpertGate(usize, usize),
    /// Its [`Weight::Up`].
    ExpertUp(usize, usize),
    /// Its [`Weight::Down`].
    ExpertDown(usize, usize),
    /// From an embedding of another width to the residual stream, `[hidden, embedding_width]`.
    ProjectIn,
    /// From that back to the head, `[embedding_width, hidden]`.
    ProjectOut,
}

impl Weight {
    /// Rows and columns.
    pub(crate) fn shape(self, config: &Config) -> [usize; 2] {
        use Weight::*;
        let embedding = config.embedding_width.unwrap_or(config.hidden);
        let [experts, expert_ffn] = config.experts.as_ref().map_or([0; 2], |experts| [experts.count, experts.ffn]);
        match self {
            Embedding | Head => [config.vocabulary, embedding],
            Positions => [config.context, config.hidden],
            FinalNorm | AttentionNorm(_) | FfnNorm(_) | AfterAttentionNorm(_) | AfterFfnNorm(_) => [1, config.hidden],
            QueryNorm(_) | KeyNorm(_) => [1, config.head_dim],
            Router(_) => [experts, config.hidden],
            ExpertGate(..) | ExpertUp(..) => [expert_ffn, config.hidden],
            ExpertDown(..) => [config.hidden, expert_ffn],
            ProjectIn => [config.hidden, embedding],
            ProjectOut => [embedding, config.hidden],
            Query(_) => [config.heads * config.head_dim, config.hidden],
            Key(_) | Value(_) => [config.kv_heads * config.head_dim, config.hidden],
            Output(_) => [config.hidden, config.heads * config.head_dim],
            Gate(_) | Up(_) => [config.ffn, config.hidden],
            Down(_) => [config.hidden, config.ffn],
        }
    }

    pub(super) fn is_norm(self) -> bool {
        use Weight::*;
        matches!(
            self,
            FinalNorm
                | AttentionNorm(_)
                | FfnNorm(_)
                | AfterAttentionNorm(_)
                | AfterFfnNorm(_)
                | QueryNorm(_)
                | KeyNorm(_)
        )
    }

    /// Whether it has values of its own, as a tied head does not.
    fn is_stored(self, config: &Config) -> bool {
        use Weight::*;
        let architecture = &config.architecture;
        match self {
            Positions => architecture.learned_positions,
            Head => !config.tied,
            FinalNorm => architecture.final_norm,
            AttentionNorm(_) | FfnNorm(_) => architecture.order.has_norm_before(),
            AfterAttentionNorm(_) | AfterFfnNorm(_) => architecture.order.has_norm_after(),
            QueryNorm(_) | KeyNorm(_) => architecture.head_norms,
            Gate(layer) => architecture.gated && config.experts_of(layer).is_none(),
            Up(layer) | Down(layer) => config.experts_of(layer).is_none(),
            Router(layer) => config.experts_of(layer).is_some(),
            ProjectIn | ProjectOut => config.embedding_width.is_some(),
            _ => true,
        }
    }

    fn has_bias(self, architecture: &Architecture) -> bool {
        use Weight::*;
        match self {
            Embedding | Positions | Head | ProjectIn | ProjectOut | QueryNorm(_) | KeyNorm(_) => false,
            Router(_) | ExpertGate(..) | ExpertUp(..) | ExpertDown(..) => false,
            FinalNorm | AttentionNorm(_) | FfnNorm(_) | AfterAttentionNorm(_) | AfterFfnNorm(_) => {
                architecture.layer_norm
            }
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
    pub fn stored(config: &Config) -> impl Iterator<Item = Parameter> {
        use Weight::*;
        const ATTENTION: [fn(usize) -> Weight; 8] =
            [AttentionNorm, Query, Key, Value, QueryNorm, KeyNorm, Output, AfterAttentionNorm];
        const NETWORK: [fn(usize) -> Weight; 6] = [FfnNorm, Gate, Up, Down, AfterFfnNorm, Router];
        let layers = (0..config.layers).flat_map(|layer| {
            let experts = 0..config.experts_of(layer).map_or(0, |experts| experts.count);
            let experts =
                experts.flat_map(move |expert| [ExpertGate, ExpertUp, ExpertDown].map(|of| of(layer, expert)));
            ATTENTION.into_iter().chain(NETWORK).map(move |weight| weight(layer)).chain(experts)
        });
        let weights = [Embedding, Positions, ProjectIn].into_iter().chain(layers).chain([FinalNorm, ProjectOut, Head]);
        weights.filter(|weight| weight.is_stored(config)).flat_map(|weight| {
            let bias = weight.has_bias(&config.architecture).then_some(Self::Bias(weight));
            [Self::Weight(weight)].into_iter().chain(bias)
        })
    }

    /// One row, whose columns are its module's outputs.
    pub fn is_vector(self) -> bool {
        !matches!(self, Self::Weight(weight) if !weight.is_norm())
    }

    /// Rows and columns.
    pub fn shape(self, config: &Config) -> [usize; 2] {
        match self {
            Self::Bias(weight) if !weight.is_norm() => [1, weight.shape(config)[0]],
            Self::Weight(weight) | Self::Bias(weight) => weight.shape(config),
        }
    }
}
