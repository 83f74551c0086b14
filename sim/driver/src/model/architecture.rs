//! The choices by which decoder-only transformers differ.

use crate::operators::activation::Activation;

/// What a model's layers are made of. The driver runs any combination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Architecture {
    /// Norms subtract the mean and add a bias: LayerNorm, in place of RMSNorm.
    pub layer_norm: bool,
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
    };
}
