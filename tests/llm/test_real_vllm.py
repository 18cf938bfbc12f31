"""Opt-in. SPARRING_TEST_VLLM is the launch command, and SPARRING_TEST_MODEL a small checkpoint."""

import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.processes import set_flags, sparring
from tests.sweeps import alive_with, passes_the_old_audit, read, write_bundle

LAUNCH, MODEL = (os.environ.get(f"SPARRING_TEST_{name}") for name in ("VLLM", "MODEL"))
GREEDY = ["logprobs=true", "sampling.temperature=0", "budgets.assistant_tokens=16", "workers=1"]
SHORT = ["budgets.prompt_tokens=2000", "budgets.response_tokens=48"]

pytestmark = [
    pytest.mark.skipif(not LAUNCH or not MODEL, reason="SPARRING_TEST_VLLM and _MODEL are not set"),
    pytest.mark.timeout(1800),
]


def run(folder, *models, status=0):
    bundle = write_bundle(folder / "bundle", a={"prompt": "Write hello to greeting.txt."})
    flags = ["--tasks", bundle, "--output", folder / "out", "--launch", LAUNCH, "--swap"]
    flags += [word for model in models for word in ("--model", model)]
    messages = sparring("eval", "run", *flags, *set_flags(GREEDY + SHORT), status=status).stderr
    assert not alive_with(folder) and not alive_with("VLLM::")
    return messages


def test_after_a_swap_log_probabilities_are_those_of_a_fresh_start(tmp_path):
    first, second = (shutil.copytree(MODEL, tmp_path / name) for name in ("first", "second"))
    torch.manual_seed(0)
    weights = load_file(first / "model.safetensors")
    # With an output layer of its own: tied ones are not swapped.
    weights.setdefault("lm_head.weight", weights["model.embed_tokens.weight"].clone())
    config = json.loads((first / "config.json").read_text()) | {"tie_word_embeddings": False}
    noisy = {name: w * (1 + 0.1 * torch.randn_like(w)) for name, w in weights.items()}
    for folder, tensors in ((first, weights), (second, noisy)):
        save_file(tensors, folder / "model.safetensors", {"format": "pt"})
        (folder / "config.json").write_text(json.dumps(config))
    assert "second: swapped its weights in" in run(tmp_path, first, second)
    assert "fresh: starting vLLM" in run(tmp_path, f"fresh={second}")
    samples = [tmp_path / f"out/{n}/step_1/data_a_sample_0" for n in ("first", "second", "fresh")]
    assert all(map(passes_the_old_audit, samples))
    before, swapped, fresh = (read(sample, "trajectory") for sample in samples)
    assert swapped["response_ids"] == fresh["response_ids"]
    assert swapped["response_logprobs"] == pytest.approx(fresh["response_logprobs"], abs=1e-3)
    assert swapped["response_logprobs"] != pytest.approx(before["response_logprobs"], abs=1e-2)


def test_a_lora_adapter_gives_the_log_probabilities_of_the_merged_model_or_fails(tmp_path):
    names = ("adapted", "merged", "misnamed")
    adapted, merged, misnamed = (shutil.copytree(MODEL, tmp_path / name) for name in names)
    torch.manual_seed(0)
    weights, tensors, rank = load_file(merged / "model.safetensors"), {}, 24
    for name in [name for name in weights if name.endswith("v_proj.weight")]:
        rows, columns = weights[name].shape
        a, b = 0.05 * torch.randn(rank, columns), 0.05 * torch.randn(rows, rank)
        weights[name] = weights[name].float() + 2 * b @ a
        layer = name.removesuffix(".weight")
        tensors |= {f"{layer}.lora_A.weight": a, f"{layer}.lora_B.weight": b}
    save_file(weights, merged / "model.safetensors", {"format": "pt"})
    config = {"r": rank, "lora_alpha": 2 * rank, "target_modules": ["v_proj"]}
    for folder, prefix in ((adapted, "base_model.model."), (misnamed, "base_model.model.other.")):
        (adapter := folder / "lora_adapter").mkdir()
        (adapter / "adapter_config.json").write_text(json.dumps(config))
        named = {prefix + name: tensor for name, tensor in tensors.items()}
        save_file(named, adapter / "adapter_model.safetensors")

    messages = run(tmp_path, adapted, merged, misnamed, status=1)
    assert "misnamed failed: vLLM gives the same probabilities" in messages
    ours, right = (
        read(tmp_path / f"out/{n}/step_1/data_a_sample_0", "trajectory") for n in names[:2]
    )
    assert ours["response_ids"] == right["response_ids"]
    assert ours["response_logprobs"] == pytest.approx(right["response_logprobs"], abs=1e-2)
