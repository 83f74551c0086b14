"""Saves small random checkpoints with transformers, each with the logits that transformers gives for it.

Run it once under each of the two versions that README.md pins: they spell config.json differently. With names as
arguments, it saves only those.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM

POSITIONS = 20
VOCABULARY = 40
TOKENS = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2}
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
# With heads of 16, this keeps one pair's frequency, blends two and slows five.
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
LLAMA3 = {**SIZES, "head_dim": 16, "num_hidden_layers": 1, "tie_word_embeddings": True}
# No size fills a word of sixteen values.
AWKWARD = {**SIZES, "hidden_size": 36, "intermediate_size": 27, "pad_token_id": 0}
# Enough for the KV cache of a short window to start over.
LONG = 40
YARN = {"rope_type": "yarn", "rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 64}
GEMMA2 = {**AWKWARD, "head_dim": 10, "query_pre_attn_scalar": 6, "sliding_window": 7}
GEMMA3 = {**GEMMA2, "sliding_window_pattern": 2, "rope_scaling": {"rope_type": "linear", "factor": 8.0}}
SIGLIP = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0, 1.5, 2.0], "long_factor": [2.0, 5.0, 9.0]}
PHI3 = {**AWKWARD, "num_attention_heads": 3, "num_key_value_heads": 1, "partial_rotary_factor": 0.5}
OPT = {"hidden_size": 36, "ffn_dim": 27, "num_hidden_layers": 2, "num_attention_heads": 4}
NEOX = {"hidden_size": 36, "intermediate_size": 27, "num_hidden_layers": 2, "num_attention_heads": 2}
QWEN3_MOE = {**AWKWARD, "head_dim": 10, "moe_intermediate_size": 7, "num_experts_per_tok": 3}


@dataclass
class Case:
    name: str
    transformers_major: int
    model_type: str
    dtype: torch.dtype
    settings: dict[str, Any]
    shard_size: str = "1GB"
    # Saves the model without its head, so that the tensors' names have no prefix.
    bare: bool = False
    positions: int = POSITIONS


def long_case(name: str, transformers_major: int, model_type: str, **settings: Any) -> Case:
    return Case(name, transformers_major, model_type, torch.bfloat16, settings, positions=LONG)


CASES = [
    Case(
        "llama3-sharded",
        5,
        "llama",
        torch.bfloat16,
        {**LLAMA3, "rope_parameters": {**LLAMA3_ROPE, "rope_theta": 500.0}},
        shard_size="12KB",
    ),
    Case(
        "llama3-old-bare",
        4,
        "llama",
        torch.float32,
        {**LLAMA3, "rope_theta": 500.0, "rope_scaling": LLAMA3_ROPE},
        bare=True,
    ),
    Case(
        "llama-biases",
        4,
        "llama",
        torch.float16,
        {**SIZES, "attention_bias": True, "mlp_bias": True, "rope_scaling": {"type": "linear", "factor": 4.0}},
    ),
    Case(
        "qwen2",
        5,
        "qwen2",
        torch.bfloat16,
        {**SIZES, "tie_word_embeddings": True, "rope_parameters": {"rope_type": "default", "rope_theta": 1e6}},
    ),
    Case("mistral", 5, "mistral", torch.bfloat16, {**SIZES, "head_dim": 12, "sliding_window": POSITIONS}),
    Case(
        "gpt2",
        5,
        "gpt2",
        torch.float16,
        {"n_embd": 32, "n_inner": 40, "n_layer": 2, "n_head": 2, "n_positions": 24, "tie_word_embeddings": False},
    ),
    long_case("mistral-sliding", 5, "mistral", **AWKWARD, head_dim=10, sliding_window=17),
    long_case(
        "qwen3",
        5,
        "qwen3",
        **AWKWARD,
        head_dim=18,
        rope_parameters=YARN,
        max_position_embeddings=256,
        use_sliding_window=True,
        sliding_window=7,
        max_window_layers=1,
    ),
    long_case("gemma", 5, "gemma", **AWKWARD, head_dim=10),
    long_case("gemma2", 5, "gemma2", **GEMMA2, attn_logit_softcapping=2.5, final_logit_softcapping=3.0),
    long_case("gemma3", 5, "gemma3_text", **GEMMA3),
    long_case(
        "gemma3-vision",
        5,
        "gemma3",
        text_config={**TOKENS, **GEMMA3, "num_hidden_layers": 1},
        vision_config={**SIGLIP, "image_size": 4, "patch_size": 2},
        mm_tokens_per_image=4,
    ),
    long_case(
        "phi3",
        5,
        "phi3",
        **PHI3,
        sliding_window=19,
        rope_parameters=LONGROPE,
        original_max_position_embeddings=24,
        max_position_embeddings=96,
    ),
    long_case("opt", 5, "opt", **OPT, max_position_embeddings=LONG),
    long_case(
        "opt-post-norm",
        5,
        "opt",
        **OPT,
        max_position_embeddings=LONG,
        do_layer_norm_before=False,
        word_embed_proj_dim=21,
    ),
    long_case("gpt-neox", 5, "gpt_neox", **NEOX, rotary_pct=0.45),
    long_case("mixtral", 5, "mixtral", **AWKWARD, head_dim=10, num_local_experts=3, sliding_window=7),
    long_case("qwen3-moe", 5, "qwen3_moe", **QWEN3_MOE, num_experts=18, mlp_only_layers=[0]),
]


def randomize(model: torch.nn.Module) -> None:
    """transformers starts with zero biases, unit gains and flat attention, in which few mistakes would show."""
    for name, parameter in model.named_parameters():
        if parameter.dim() >= 2:
            parameter.normal_(std=0.2)
        elif name.endswith("bias"):
            parameter.normal_(std=0.5)
        else:
            # Gemma keeps its gains less one.
            parameter.uniform_(0.5, 1.5).sub_(float("Gemma" in type(model).__name__))


def logits(folder: Path, tokens: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, attn_implementation="eager", experts_implementation="eager"
    )
    result: torch.Tensor = model(tokens[None]).logits[0].float()
    return result


def save(case: Case) -> None:
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(case.model_type, **TOKENS, **case.settings))
    randomize(model)
    folder = Path(__file__).parent / case.name
    shutil.rmtree(folder, ignore_errors=True)
    (model.base_model if case.bare else model).to(case.dtype).save_pretrained(folder, max_shard_size=case.shard_size)

    tokens = torch.randint(VOCABULARY, [case.positions])
    exact = logits(folder, tokens, torch.float32)
    bf16_error = (logits(folder, tokens, torch.bfloat16) - exact).abs().mean()
    expected = {"tokens": tokens.float(), "logits": exact, "bf16_error": bf16_error}
    # LongRoPE gives a sequence that stays short other logits.
    if short := case.settings.get("original_max_position_embeddings"):
        expected["short_logits"] = logits(folder, tokens[:short], torch.float32)
    save_file(expected, folder / "expected.safetensors")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for case in CASES:
        is_wanted = case.name in sys.argv[1:] or len(sys.argv) == 1
        if is_wanted and transformers.__version__.startswith(f"{case.transformers_major}."):
            save(case)
