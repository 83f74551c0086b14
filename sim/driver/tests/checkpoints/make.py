"""Saves small random checkpoints with transformers, each with the logits that transformers gives for it.

Run it once under each of the two versions that README.md pins: they spell config.json differently.
"""

import shutil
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
]


def randomize(model: torch.nn.Module) -> None:
    """transformers starts with zero biases, unit gains and flat attention, in which few mistakes would show."""
    for name, parameter in model.named_parameters():
        if parameter.dim() == 2:
            parameter.normal_(std=0.2)
        elif name.endswith("bias"):
            parameter.normal_(std=0.5)
        else:
            parameter.uniform_(0.5, 1.5)


def logits(folder: Path, tokens: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, attn_implementation="eager")
    result: torch.Tensor = model(tokens[None]).logits[0].float()
    return result


def save(case: Case) -> None:
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(case.model_type, **TOKENS, **case.settings))
    randomize(model)
    folder = Path(__file__).parent / case.name
    shutil.rmtree(folder, ignore_errors=True)
    (model.base_model if case.bare else model).to(case.dtype).save_pretrained(folder, max_shard_size=case.shard_size)

    tokens = torch.randint(VOCABULARY, [POSITIONS])
    exact = logits(folder, tokens, torch.float32)
    bf16_error = (logits(folder, tokens, torch.bfloat16) - exact).abs().mean()
    save_file({"tokens": tokens.float(), "logits": exact, "bf16_error": bf16_error}, folder / "expected.safetensors")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for case in CASES:
        if transformers.__version__.startswith(f"{case.transformers_major}."):
            save(case)
