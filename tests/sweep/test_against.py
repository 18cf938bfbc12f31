import json

import pytest
import yaml
from transformers import AutoTokenizer

from benchmarks.toy_checkpoints import call, write_checkpoint
from sparring.errors import InputError
from sparring.sweep.against import compare_with_training
from sparring.sweep.agent.tool_config import DEFAULT_TOOLS, read_tool_config
from sparring.sweep.plan import plan_preflight
from sparring.sweep.sources import read_settings
from tests.commands import command
from tests.sweeps import write_bundle

MESSAGES = [
    {"role": "system", "content": "You work in a sandbox."},
    {"role": "user", "content": [{"type": "text", "text": "Do 乙."}]},
    {"role": "assistant", "content": call("list_dir")},
    {"role": "tool", "content": "[]"},
]


@pytest.fixture
def saved(tmp_path):
    """An episode as training makes it, by transformers alone."""
    write_bundle(tmp_path / "bundle", a={}, b={"prompt": "Do 乙."})
    (tmp_path / "system.txt").write_text(MESSAGES[0]["content"])
    tokenizer = AutoTokenizer.from_pretrained(write_checkpoint(tmp_path / "model", {}))
    options = {"tools": read_tool_config("").schemas, "add_generation_prompt": True}
    prompt, whole = (
        tokenizer.apply_chat_template(part, tokenize=False, enable_thinking=True, **options)
        for part in (MESSAGES[:2], MESSAGES)
    )
    said, seen = map(
        tokenizer.encode,
        (f"{call('list_dir')}<|im_end|>", whole.split("</tool_call><|im_end|>")[-1]),
    )
    turns = [(0, len(said)), (len(said + seen), len(said + seen) + 5)]
    return {
        "messages": MESSAGES,
        "events": [{"type": "assistant", "response_start": a, "response_end": b} for a, b in turns],
        "prompt_ids": tokenizer.encode(prompt),
        "response_ids": said + seen,
        "response_mask": [1] * len(said) + [0] * len(seen),
        "input": tokenizer.decode(tokenizer.encode(prompt), skip_special_tokens=True),
    }


def compare(folder, record, *keys, own_prompt=True, **agent):
    (file := folder / "trajectory.json").write_text(
        json.dumps({k: record[k] for k in keys or record})
    )
    agent |= {"system_prompt": str(folder / "system.txt")} if own_prompt else {}
    given = {"tasks": str(folder / "bundle"), "models": [str(folder / "model")], "agent": agent}
    return compare_with_training(plan_preflight(read_settings({}, None, [given])), file)


@pytest.mark.parametrize("keys", [(), ("messages", "events"), ("input",), ("prompt_ids",)])
def test_our_own_system_prompt_is_the_first_difference_until_trainings_is_given(
    tmp_path, saved, keys
):
    found = compare(tmp_path, saved, *keys, own_prompt=False)["difference"]
    assert (found["part"], found["before"].endswith("You work in a")) == ("the prompt", True)
    assert found["training"]["text"].startswith(" sandbox.")
    assert found["sweep"]["text"].startswith(" folder")
    same = compare(tmp_path, saved, *keys)
    assert (same["matches"], same["task_id"]) == (True, "data_b")
    assert any("tool descriptions" in part for part in same["not_compared"]) == ("events" in keys)


def test_a_tool_file_is_rendered_with_the_keys_that_verl_keeps_in_verls_order(tmp_path, saved):
    tools = yaml.safe_load(DEFAULT_TOOLS.read_text())
    for tool in tools["tools"]:
        parameters = tool["tool_schema"]["function"]["parameters"]
        parameters["additionalProperties"] = False
        parameters["properties"] = {
            name: {"default": 1, "enum": None, **dict(reversed(about.items()))}
            for name, about in parameters["properties"].items()
        }
        tool["tool_schema"] = dict(reversed(tool["tool_schema"].items()))
    (file := tmp_path / "tools.yaml").write_text(json.dumps(tools))
    assert compare(tmp_path, saved, tool_config=str(file))["matches"]


def test_an_observation_that_training_framed_otherwise_is_found(tmp_path, saved):
    first = saved["response_mask"].index(0)
    del saved["response_ids"][first], saved["response_mask"][first]  # the newline after the turn
    saved["events"][1]["response_start"] -= 1
    found = compare(tmp_path, saved)["difference"]
    assert (found["part"], found["position"], found["sweep"]["text"][0]) == (
        "observation 1",
        0,
        "\n",
    )
    found = compare(tmp_path, saved, "messages", "events")["difference"]
    assert found["sweep"]["tokens"] == found["training"]["tokens"] + 1
    words = ["--tasks", tmp_path / "bundle", "--model", tmp_path / "model", "--against", tmp_path]
    assert "The prompt first differs at token" in command("eval", "check", *words, status=1).stdout


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": [1]}, "is not a trajectory"),
        ({"prompt_ids": [-1]}, "is not a trajectory"),
        ({"task_id": "data_z", "input": "?"}, "task 'data_z' is not in"),
    ],
)
def test_a_file_that_cannot_be_compared_is_refused(tmp_path, saved, record, cause):
    with pytest.raises(InputError, match=cause):
        compare(tmp_path, record)
