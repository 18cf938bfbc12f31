"""Checkpoints for the scripted server: Qwen3.5's real chat template over a small tokenizer."""

import functools
import importlib.metadata
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers

from sparring.sweep.agent.prompts import SYSTEM
from sparring.sweep.agent.tool_config import DEFAULT_TOOLS

SCRIPTED_VLLM = [sys.executable, str(Path(__file__).with_name("scripted_vllm.py"))]
SPECIAL = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
ADDED = [f"<{end}{tag}>" for tag in ("think", "tool_call", "tool_response") for end in ("", "/")]


def qwen_template() -> str:
    file = importlib.metadata.distribution("trl").locate_file("trl/chat_templates")
    return Path(str(file), "qwen3_5_think.jinja").read_text()


@functools.cache
def toy_tokenizer() -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=1200, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([qwen_template(), SYSTEM, DEFAULT_TOOLS.read_text()], trainer)
    tokenizer.add_special_tokens(list(SPECIAL))
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ADDED])
    return tokenizer


def write_checkpoint(folder: Path, replies: dict[str, list[Any]], **script: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    toy_tokenizer().save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text(qwen_template())
    files = {
        "config.json": {"hidden_size": script.pop("hidden_size", 8), **script.pop("config", {})},
        "tokenizer_config.json": {"tokenizer_class": "TokenizersBackend", "eos_token": SPECIAL[2]},
        "script.json": {"replies": replies, **script},
        "pytorch_model.bin": replies,
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def write_adapter(checkpoint: Path, replies: dict[str, list[Any]] | None, **config: Any) -> Path:
    """As verl's merger leaves one. Without replies, it changes nothing that the server says."""
    folder = checkpoint / "lora_adapter"
    folder.mkdir(exist_ok=True)
    settings = {"r": 24, "lora_alpha": 48, "target_modules": ["q_proj"]} | config
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    tensors = {"lora_A": np.frombuffer(json.dumps(replies).encode(), np.uint8)}
    safetensors.numpy.save_file(tensors, folder / "adapter_model.safetensors")
    if replies:
        (folder / "script.json").write_text(json.dumps({"replies": replies}))
    return folder


def call(tool: str, **arguments: object) -> str:
    """A reply that thinks, then calls the tool."""
    given = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in arguments.items())
    return f"Next.\n</think>\n\n<tool_call>\n<function={tool}>\n{given}</function>\n</tool_call>"


def answer(text: str = "Done.") -> str:
    return f"That is all.\n</think>\n\n{text}"
