"""Records the ids and text that transformers gives for two small tokenizers under many settings."""

import json
import random
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer

Json = dict[str, Any]

PROMPTS = [
    "Hello world",
    " it'S 2024, HelloWorld e\u0301\n\n",
    "<s>Hello</s> world<|endoftext|>it <old>a",
    "a <new> b<new>c<more> <pad><|padding|> ▁<PRE>§",
]
CORPUS = ["Hello world, it'S 2024 HelloWorld a b c <|/>\n\n é 2024"]
CLASSES = ["TokenizersBackend", "LlamaTokenizerFast", "CodeLlamaTokenizer"]
CLASSES += ["GPT2Tokenizer", "GPTNeoXTokenizer", "Qwen2Tokenizer", "GemmaTokenizer", "UnheardOfTokenizer"]
FAMILIES = ["llama", "mistral", "qwen2", "gpt2", "mixtral", "qwen3", "gemma", "gemma3_text", "phi3", "opt", "gpt_neox"]


def pieces() -> Json:
    """A tokenizer built as Llama 2's is."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    trainer = trainers.BpeTrainer(special_tokens=["<unk>", "<s>", "</s>", "<0xCC>", "<0x81>"], show_progress=False)
    tokenizer.train_from_iterator(CORPUS[0].split(" "), trainer)
    tokenizer.add_tokens(["<old>"])
    file: Json = json.loads(tokenizer.to_str())
    file["added_tokens"] = [token for token in file["added_tokens"] if not token["content"].startswith("<0x")]
    return file


def byte_level() -> Json:
    """A tokenizer that splits digits as SmolLM2's does, with merges across words to show where others split."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    letters = tokenizer.pre_tokenizer.pre_tokenize_str("".join(PROMPTS))[0][0]
    special = ["<|endoftext|>", "<unk>"]
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=list(letters), show_progress=False)
    tokenizer.train_from_iterator(CORPUS + ["HelloWorld", "'S"] * 9, trainer)
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.add_tokens(["<old>"])
    file: Json = json.loads(tokenizer.to_str())
    return file


TOKENIZERS = {"pieces": pieces(), "bytes": byte_level()}


def token(content: str, **options: bool) -> Json:
    return {"content": content, "normalized": False, "special": False, **options}


def legacy_token(content: str) -> Json:
    return {"content": content, "lstrip": True, "rstrip": False, "normalized": True, "single_word": False}


# It uses what published templates do: trimmed blocks, Python's methods, namespaces, slices and transformers' additions.
TEMPLATE = """{{ bos_token }}
{% set state = namespace(last=-1) %}
{% for message in messages[::-1] %}
    {% if message.role == 'user' and not message['content'].startswith('<tool>') %}
        {% set state.last = loop.revindex0 %}
        {% break %}
    {% endif %}
{% endfor %}
{% if tools is iterable or strftime_now('%Y') | length != 4 %}{{ raise_exception('No tools') }}{% endif %}
{% for message in messages %}
    {{- message.role.title() + ' ' ~ state.last }}
    {% generation %}{{ message.content.split(',')[-1].strip() | trim }}{% endgeneration %}
    {{- eos_token if not loop.last }}{{ sep_token }}
{% endfor %}
{% if add_generation_prompt %}a{% endif %}
"""
SYSTEM, USER = "Hello world", "it'S 2024,  a b "

# What to put in tokenizer_config.json, or in the file that a key names.
SETTINGS: dict[str, Json] = {
    "prefix space": {"add_prefix_space": True},
    "no prefix space": {"add_prefix_space": False},
    "legacy": {"legacy": True},
    "not legacy": {"legacy": False},
    "bos and eos": {"add_bos_token": True, "add_eos_token": True, "bos_token": "<s>", "eos_token": "</s>"},
    "no bos": {"add_bos_token": False},
    "split special": {"split_special_tokens": True},
    "added": {"added_tokens_decoder": {"900": token("<more>", special=True), "800": token("<new>", lstrip=True)}},
    "added again": {"added_tokens_decoder": {"1": token("<s>", rstrip=True), "7": token("<old>", single_word=True)}},
    "added normalized": {"added_tokens_decoder": {"800": {"content": "<new>"}, "801": token("</s>", rstrip=True)}},
    "roles": {"pad_token": "<pad>", "mask_token": {"__type": "AddedToken", **legacy_token("<new>")}},
    "old role": {"sep_token": "<old>"},
    "no roles": {"bos_token": None, "eos_token": None, "pad_token": None},
    "own roles": {"video_token": "<new>", "image_token": "<more>"},
    "additional": {"additional_special_tokens": ["<more>", "<old>", "<new>"]},
    "extra": {"extra_special_tokens": ["<new>"]},
    "extra roles": {"extra_special_tokens": {"tool_token": "<more>", "audio_token": "<pad>"}},
    "own code": {"auto_map": {"AutoTokenizer": [None, "own.Tokenizer"]}},
    "map file": {"special_tokens_map.json": {"pad_token": legacy_token("<pad>"), "cls_token": "<more>"}},
    "map file list": {"special_tokens_map.json": {"additional_special_tokens": ["<new>"]}},
    "added file": {"added_tokens.json": {"<more>": 901, "<new>": 900}},
    "chat": {"chat_template": TEMPLATE.replace("\n", "\r\n")},
    "named chats": {"chat_template": [{"name": "rag", "template": "b"}, {"name": "default", "template": TEMPLATE}]},
}


@dataclass
class Case:
    tokenizer: str
    family: str
    tokenizer_class: str | None
    settings: list[str] = field(default_factory=list)
    mends_mistral: bool = False

    def files(self) -> Json:
        merged: Json = {"tokenizer_class": self.tokenizer_class} if self.tokenizer_class else {}
        for name in self.settings:
            merged |= SETTINGS[name]
        if self.mends_mistral:
            merged["fix_mistral_regex"] = True
        files = {key: merged.pop(key) for key in list(merged) if key.endswith(".json")}
        return files | ({"tokenizer_config.json": merged} if merged else {})

    def record(self) -> Json:
        config = {"model_type": self.family, "vocab_size": 200_000, "num_key_value_heads": 2}
        filled_to = 100_001 if self.mends_mistral else 0
        file = json.loads(json.dumps(TOKENIZERS[self.tokenizer]))
        vocabulary = file["model"]["vocab"]
        vocabulary |= {f"unused{id}": id for id in range(len(vocabulary), filled_to)}
        with tempfile.TemporaryDirectory() as folder:
            for name, contents in {"config.json": config, "tokenizer.json": file, **self.files()}.items():
                Path(folder, name).write_text(json.dumps(contents))
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        encoded = [tokenizer(prompt)["input_ids"] for prompt in PROMPTS]
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": USER}]
        chats = [messages, messages[1:]] if tokenizer.chat_template else []
        return {
            "name": ", ".join([self.tokenizer, self.family, self.tokenizer_class or "no class", *self.settings]),
            "tokenizer": self.tokenizer,
            "filled_to": filled_to,
            "config": config,
            "files": {name: json.dumps(contents) for name, contents in self.files().items()},
            "expected": [(ids, tokenizer.decode(ids, skip_special_tokens=True)) for ids in encoded],
            "chats": [tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"] for chat in chats],
        }


def chosen_cases() -> list[Case]:
    cases = [Case("bytes", family, None) for family in FAMILIES]
    cases += [Case("pieces", family, "LlamaTokenizer", ["legacy"]) for family in FAMILIES]
    cases += [Case("bytes", "llama", name, ["prefix space"]) for name in CLASSES]
    cases += [Case("pieces", "llama", name) for name in [None, "CodeLlamaTokenizer", "GPTNeoXTokenizer"]]
    cases += [Case("pieces", "llama", "LlamaTokenizer", [name]) for name in SETTINGS]
    cases += [Case("bytes", "qwen2", None, [name]) for name in ["added", "roles", "additional", "bos and eos"]]
    cases += [Case("bytes", "llama", None, [name]) for name in ["added", "added again", "old role", "map file"]]
    cases += [Case("pieces", "llama", None, ["added file", name]) for name in ["roles", "map file list", "extra"]]
    cases += [Case("pieces", "llama", None, ["added normalized", "own roles"])]
    cases += [Case("pieces", "llama", None, ["added file", "additional", "extra roles"])]
    cases += [Case("pieces", "gemma2", "GemmaTokenizer", [name]) for name in ["prefix space", "added", "bos and eos"]]
    cases += [Case("pieces", "qwen2", "LlamaTokenizer", ["own code"])]
    return [*cases, Case("bytes", "mistral", None, mends_mistral=True)]


def random_cases(count: int) -> list[Case]:
    draw = random.Random(0)
    return [
        Case(
            draw.choice(list(TOKENIZERS)),
            draw.choice(FAMILIES),
            draw.choice([None, *CLASSES]),
            draw.sample(list(SETTINGS), draw.randint(0, 4)),
        )
        for _ in range(count)
    ]


def main() -> None:
    records = [case.record() for case in chosen_cases()]
    for case in random_cases(int(sys.argv[1]) if len(sys.argv) > 1 else 0):
        try:
            records.append(case.record())
        except (TypeError, ValueError, AttributeError) as error:
            print(f"transformers refuses {case}: {error}")
    lines = ",\n".join(json.dumps(record, separators=(",", ":")) for record in records)
    start = f'"prompts": {json.dumps(PROMPTS)}, "messages": {json.dumps([SYSTEM, USER])}'
    text = f'{{{start},\n"tokenizers": {json.dumps(TOKENIZERS)},\n"cases": [\n{lines}\n]}}\n'
    Path(__file__).with_name("cases.json").write_text(text)


if __name__ == "__main__":
    main()
