//! The weights of a Llama: which exist, their shapes and their names in a checkpoint.

use super::Config;

/// Names one weight. The number is the layer, from 0; shapes are `[rows, columns]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weight {
    /// Token embeddings, `[vocabulary, hidden]`.
    Embedding,
    /// Output projection to the logits, `[vocabulary, hidden]`.
    Head,
    /// RMSNorm gain before the head, `[1, hidden]`.
    FinalNorm,
    /// RMSNorm gain before attention, `[1, hidden]`.
    AttentionNorm(usize),
    /// Query projection, `[heads * head_dim, hidden]`.
    Query(usize),
    /// Key projection, `[kv_heads * head_dim, hidden]`.
    Key(usize),
    /// Value projection, `[kv_heads * head_dim, hidden]`.
    Value(usize),
    /// Projection after attention, `[hidden, heads * head_dim]`.
    Output(usize),
    /// RMSNorm gain before the feed-forward network, `[1, hidden]`.
    FfnNorm(usize),
    /// Feed-forward projection that passes through SiLU, `[ffn, hidden]`.
    Gate(usize),
    /// Feed-forward projection that the gate multiplies, `[ffn, hidden]`.
    Up(usize),
    /// Feed-forward projection back to the residual stream, `[hidden, ffn]`.
    Down(usize),
}

impl Weight {
    /// Every weight with values of its own, so not a tied head.
    pub(crate) fn stored(config: &Config) -> impl Iterator<Item = Weight> + use<> {
        use Weight::*;
        const PER_LAYER: [fn(usize) -> Weight; 9] = [AttentionNorm, Query, Key, Value, Output, FfnNorm, Gate, Up, Down];
        let layers = (0..config.layers).flat_map(|layer| PER_LAYER.map(|weight| weight(layer)));
        let head = (!config.tied).then_some(Head);
        [Embedding].into_iter().chain(layers).chain([FinalNorm]).chain(head)
    }

    /// Rows and columns.
    pub(crate) fn shape(self, config: &Config) -> [usize; 2] {
        use Weight::*;
        match self {
            Embedding | Head => [config.vocabulary, config.hidden],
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

    /// The name that transformers gives it, without the `model.` prefix.
    pub(super) fn name(self) -> String {
        use Weight::*;
        let in_layer = |layer: usize, module: &str| format!("layers.{layer}.{module}.weight");
        match self {
            Embedding => "embed_tokens.weight".into(),
            Head => "lm_head.weight".into(),
            FinalNorm => "norm.weight".into(),
            AttentionNorm(layer) => in_layer(layer, "input_layernorm"),
            Query(layer) => in_layer(layer, "self_attn.q_proj"),
            Key(layer) => in_layer(layer, "self_attn.k_proj"),
            Value(layer) => in_layer(layer, "self_attn.v_proj"),
            Output(layer) => in_layer(layer, "self_attn.o_proj"),
            FfnNorm(layer) => in_layer(layer, "post_attention_layernorm"),
            Gate(layer) => in_layer(layer, "mlp.gate_proj"),
            Up(layer) => in_layer(layer, "mlp.up_proj"),
            Down(layer) => in_layer(layer, "mlp.down_proj"),
        }
    }
}
