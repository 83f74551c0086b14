//! A layer described as data: the choices by which decoder-only transformers differ.

use crate::operators::activation::Activation;

/// Where the norms of a layer stand, around its two blocks: attention, and the feed-forward network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResidualOrder {
    /// `x += block(norm(x))`.
    PreNorm,
    /// `x += norm(block(norm(x)))`, as in Gemma 2.
    Sandwich,
    /// `x += attention(norm(x)) + network(norm(x))`, as in GPT-NeoX.
    Parallel,
    /// `x = norm(x + block(x))`, as in OPT-350M.
    PostNorm,
}

impl ResidualOrder {
    pub(crate) fn has_norm_before(self) -> bool {
        self != Self::PostNorm
    }

    pub(crate) fn has_norm_after(self) -> bool {
        matches!(self, Self::Sandwich | Self::PostNorm)
    }
}

/// What a model's layers are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Architecture {
    /// Norms subtract the mean and add a bias: LayerNorm, in place of RMSNorm.
    pub layer_norm: bool,
    /// A norm multiplies by one more than its weights.
    pub offset_gains: bool,
    /// Where a layer's norms stand.
    pub order: ResidualOrder,
    /// There is a norm before the head.
    pub final_norm: bool,
    /// Each head's query and key go through an RMSNorm before RoPE.
    pub head_norms: bool,
    /// The embedding is multiplied by the root of the residual stream's width.
    pub scaled_embedding: bool,
    /// A learned vector for each position is added to the embedding, in place of RoPE.
    pub learned_positions: bool,
    /// The feed-forward network's activation.
    pub activation: Activation,
    /// The activation applies to a gate that multiplies the up projection, not to that projection.
    pub gated: bool,
    /// The query, key and value projections have biases.
    pub query_key_value_bias: bool,
    /// The projection after attention has a bias.
    pub output_bias: bool,
    /// The feed-forward projections have biases.
    pub ffn_bias: bool,
}

impl Architecture {
    /// RMSNorm, RoPE, gated SiLU and no biases.
    pub const LLAMA: Self = Self {
        layer_norm: false,
        offset_gains: false,
        order: ResidualOrder::PreNorm,
        final_norm: true,
        head_norms: false,
        scaled_embedding: false,
        learned_positions: false,
        activation: Activation::Silu,
        gated: true,
        query_key_value_bias: false,
        output_bias: false,
        ffn_bias: false,
    };

    /// LayerNorm, learned positions, GELU and biases throughout.
    pub const GPT2: Self = Self {
        layer_norm: true,
        learned_positions: true,
        activation: Activation::Gelu,
        gated: false,
        query_key_value_bias: true,
        output_bias: true,
        ffn_bias: true,
        ..Self::LLAMA
    };
}

/// How far back a model's layers attend, if not all to the start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlidingWindow {
    /// The tokens that one sees, itself included.
    pub tokens: usize,
    /// The layers that see all tokens nonetheless.
    pub full_layers: Vec<usize>,
}

impl SlidingWindow {
    /// In every layer.
    pub fn new(tokens: usize) -> Self {
        Self { tokens, full_layers: vec![] }
    }
}

/// A mixture of experts: gated networks without biases, of which a router chooses some for each token.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Experts {
    /// In each layer.
    pub count: usize,
    /// For each token.
    pub chosen: usize,
    /// The inner width of each.
    pub ffn: usize,
    /// The softmax that weighs them is over the chosen ones, and not over all.
    pub renormalised: bool,
    /// The layers that have one plain network instead.
    pub dense_layers: Vec<usize>,
}

impl Experts {
    /// In every layer, and renormalised, as Mixtral has them.
    pub fn new(count: usize, chosen: usize, ffn: usize) -> Self {
        Self { count, chosen, ffn, renormalised: true, dense_layers: vec![] }
    }

    /// How many different ones so many tokens choose on average, if each chooses evenly and on its own.
    pub fn expected_in_use(&self, tokens: usize) -> f64 {
        let count = self.count as f64;
        count * (1.0 - (1.0 - self.chosen as f64 / count).powi(tokens as i32))
    }
}
