"""Opt-in: a sweep against verl's own dataset, loops, parsers, rewards and metrics.

SPARRING_TEST_VERL is a Python that has verl 0.9.1, and SPARRING_TEST_GSM8K is GSM8K's test.parquet
in verl's form. With SPARRING_TEST_MODEL, that checkpoint's tokenizer is tried too.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet
import pytest
from omegaconf import OmegaConf

from benchmarks.toy_checkpoints import call, write_checkpoint
from tests.commands import command_json
from tests.rows import JOB, hermes, shop_row, write_rows
from tests.sweeps import endpoint, read

PYTHON, GSM8K, MODEL = (os.environ.get(f"SPARRING_TEST_{n}") for n in ("VERL", "GSM8K", "MODEL"))
TURNS = "actor_rollout_ref.rollout.multi_turn"
DEFAULTS = "import importlib.util as u; print(u.find_spec('verl').submodule_search_locations[0])"

pytestmark = pytest.mark.skipif(not PYTHON, reason="SPARRING_TEST_VERL is not set")


def checkpoint(folder, replies, model_type):
    write_checkpoint(folder, replies, config={"model_type": model_type}, hidden_size=4096)
    if model_type == "llama" and MODEL:
        (folder / "chat_template.jinja").unlink()
        for file in Path(MODEL).glob("tokenizer*.json"):
            shutil.copy(file, folder)
    return folder


def assert_same_as_verl(folder, model, changes):
    """From verl's own defaults with those changes, saved unresolved as Hydra saves them."""
    package = Path(subprocess.check_output([PYTHON, "-c", DEFAULTS], text=True).strip())
    config = OmegaConf.load(package / "trainer/config/_generated_ppo_trainer.yaml")
    for key, value in changes.items():
        OmegaConf.update(config, key, value, force_add=True)
    OmegaConf.save(config, file := folder / "config.yaml")
    with endpoint(model, "model") as url:
        words = [PYTHON, JOB / "oracle.py", file, model, url, folder / "verl.json"]
        subprocess.run(words, check=True, env=os.environ | {"HF_HOME": str(folder / "hub")})
        given = ["--job-config", file, "--python", PYTHON, "--model", model, "--endpoint", url]
        report = command_json("eval", "run", *given, "--output", folder / "out", cwd=JOB)
    theirs, (ours,) = json.loads((folder / "verl.json").read_text()), report["models"]
    for (task, score), episode in zip(ours["task_scores"].items(), theirs["episodes"], strict=True):
        trajectory = read(folder / f"out/model/step_1/{task}_sample_0", "trajectory")
        for key in ("prompt_ids", "response_ids", "response_mask"):
            assert trajectory[key] == episode[key], (task, key)
        assert score == episode["acc"], task
    assert ours["categories"] == pytest.approx(theirs["means"], abs=1e-12)
    print(f"{ours['scored']} rows; means {ours['categories']} here, {theirs['means']} in verl")
    return ours


@pytest.mark.skipif(not GSM8K, reason="SPARRING_TEST_GSM8K is not set")
@pytest.mark.parametrize("model_type", ["qwen3", "llama"])
def test_200_rows_of_gsm8k_get_verls_tokens_and_scores(tmp_path, model_type):
    table = pyarrow.parquet.read_table(GSM8K).slice(0, 200)
    pyarrow.parquet.write_table(table, tmp_path / "test.parquet")
    forms = ["So:\n#### {}", "It is {}.", "#### 1{}", "#### {}\nDone.", "Hm. " * 200 + "#### {}"]
    replies = {
        row["extra_info"]["question"][-50:]: [
            forms[n % 5].format(row["reward_model"]["ground_truth"])
        ]
        for n, row in enumerate(table.to_pylist())
    }
    model = checkpoint(tmp_path / "model", replies | {"": ["#### 0"]}, model_type)
    changes = {"data.val_files": str(tmp_path / "test.parquet"), "data.max_response_length": 128}
    changes["data.max_prompt_length"] = 300  # which cuts the longest
    found = assert_same_as_verl(tmp_path, model, changes)
    assert (found["scored"], found["mean_score"]) == (200, pytest.approx(0.4, abs=0.02))


@pytest.mark.parametrize(
    ("model_type", "form", "side"),
    [("qwen3", "hermes", "middle"), ("qwen3", "qwen3_coder", "left"), ("llama", "hermes", "right")],
)
def test_a_tool_task_gets_verls_tokens_and_scores(tmp_path, model_type, form, side):
    use = hermes if form == "hermes" else call
    tea = use("price", item="tea")
    replies = {
        "Once": [tea, "7"],
        "Both kinds": [tea, use("multiply", a=6, b=7), "42"],
        "Three at once": [tea + use("multiply", a=1, b=2) + tea, "7"],
        "Unknown": [use("cost", item="tea"), "7"],
        "Raises": [use("price"), use("multiply", a=1), "7"],
        "Unreadable": ["<tool_call>{oops</tool_call>"],
        "Long": [use("price", item="茶 " * 60), "7"],
        "Controls": [use("price", item="<think>"), "7"],
        "Endless": [tea],
        "Wordy": [tea, "word " * 900],
        "Selected": [use("multiply", a=6, b=7), tea, "7"],
    }
    rows = [shop_row(f"{cue}?") for cue in replies]
    rows[-1]["extra_info"]["tool_selection"] = ["price"]
    rows.append(shop_row("Once, alone?") | {"agent_name": "single_turn_agent"})
    changes = {
        "data.val_files": [str(write_rows(tmp_path / "rows.jsonl", rows))],
        "data.max_prompt_length": 2000,
        "data.max_response_length": 900,
        "data.apply_chat_template_kwargs": {"enable_thinking": form == "hermes"},
        "reward.custom_reward_function.path": str(JOB / "shop_reward.py"),
        "reward.custom_reward_function.reward_kwargs": {"bonus": -0.5},
        f"{TURNS}.tool_config_path": str(JOB / "tools.yaml"),
        f"{TURNS}.function_tool_path": str(JOB / "shop_functions.py"),
        f"{TURNS}.format": form,
        f"{TURNS}.max_parallel_calls": 2,
        f"{TURNS}.max_assistant_turns": 4,
        f"{TURNS}.max_tool_response_length": 100,
        f"{TURNS}.tool_response_truncate_side": side,
    }
    model = checkpoint(tmp_path / "model", replies, model_type)
    found = assert_same_as_verl(tmp_path, model, changes)
    assert len(set(found["task_scores"].values())) > 4
