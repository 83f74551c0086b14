//! What the types without a family would need.

use crate::model::json::Object;

const READER: &str = "a reader for its config.json and its tensors' names";
const LATENT: &str = "latent attention";
const SHARED: &str = "shared experts";
const ALIBI: &str = "ALiBi positions";
const STATE: &str = "state-space or linear-attention layers";
const CROSS: &str = "an encoder and cross-attention";
const IMAGES: &str = "a reader that finds the language model beside its image encoder";

/// Each need, with the types that have it between spaces.
const BY_TYPE: [(&str, &str); 22] = [
    (LATENT, "deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 minicpm3"),
    (SHARED, "deepseek deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 qwen2_moe qwen3_next glm4_moe llama4 llama4_text"),
    ("a router with a sigmoid", "deepseek_v3 deepseek_v32 kimi_k2 glm4_moe llama4 llama4_text minimax_m2"),
    ("a router that masks and samples", "phimoe"),
    (ALIBI, "bloom mpt"),
    (STATE, "mamba mamba2 falcon_mamba jamba rwkv recurrent_gemma nemotron_h qwen3_next qwen3_5 qwen3_5_moe zamba2"),
    ("convolution layers", "lfm2"),
    (CROSS, "t5 mt5 bart mbart marian pegasus whisper mllama"),
    ("attention to later tokens too", "bert roberta xlm-roberta distilbert albert electra deberta-v2 modernbert"),
    ("RoPE on neighbouring elements", "gptj codegen cohere cohere2 glm glm4 chatglm llama4 llama4_text"),
    ("one norm for both blocks of a layer", "gptj codegen cohere cohere2 falcon phi"),
    ("a bias on the logits", "gptj codegen phi phimoe"),
    ("LayerNorm without a bias", "cohere cohere2 dbrx mpt olmo"),
    ("a norm after the embedding", "bloom"),
    ("a norm across all heads' queries and keys", "olmo2 olmo3 olmoe minimax_m2"),
    ("norms only on the blocks' outputs", "olmo2 olmo3 exaone4"),
    ("scales on the blocks' outputs and the logits", "granite granitemoe minicpm minicpm3"),
    ("layers without positions", "smollm3 llama4 llama4_text"),
    ("attention in chunks", "llama4 llama4_text"),
    ("attention sinks, clamped gates and experts with biases", "gpt_oss"),
    ("embeddings for each layer, and layers that share a KV cache", "gemma3n gemma3n_text"),
    ("squared ReLU", "nemotron nemotron_h persimmon arcee"),
];

/// The same for any other type, by the keys that give it away.
const BY_KEY: [(&str, &str); 6] = [
    (LATENT, "kv_lora_rank"),
    (SHARED, "n_shared_experts num_shared_experts shared_expert_intermediate_size"),
    (ALIBI, "alibi"),
    (STATE, "state_size mamba_d_state ssm_state_size linear_conv_kernel_dim"),
    (CROSS, "is_encoder_decoder"),
    (IMAGES, "vision_config"),
];

/// As in `latent attention and shared experts`.
pub(super) fn needs(model_type: &str, file: &Object) -> String {
    let is_set = |key: &str| {
        let value = file.get(key).or_else(|| file.get("text_config")?.get(key));
        value.is_some_and(|value| !value.is_null() && *value != false && *value != 0)
    };
    let by_type =
        BY_TYPE.iter().filter(|(_, types)| types.split(' ').any(|name| name.eq_ignore_ascii_case(model_type)));
    let mut needs = Vec::from_iter(by_type.map(|&(need, _)| need));
    let hedge = if needs.is_empty() { "at least " } else { "" };
    for (need, _) in BY_KEY.into_iter().filter(|(_, keys)| keys.split(' ').any(is_set)) {
        if !needs.contains(&need) {
            needs.push(need);
        }
    }
    match needs.split_last() {
        None => format!("{hedge}{READER}"),
        Some((only, [])) => format!("{hedge}{only}"),
        Some((last, others)) => format!("{hedge}{} and {last}", others.join(", ")),
    }
}
