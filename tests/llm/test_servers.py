import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.errors import InputError
from sparring.llm.checkpoints.checkpoint import Checkpoint
from tests.processes import any_port, eventually
from tests.sweeps import alive_with, endpoint, logged, read, sweep, write_bundle

RIGHT = {"": [call("write_file", path="answer.txt", content="SECRET-42"), answer()]}
WRONG = {"": [answer()]}


@pytest.fixture
def places(tmp_path):
    return write_bundle(tmp_path / "bundle", a={}, b={}), tmp_path / "out"


def scores(report):
    return {model["name"]: model["mean_score"] for model in report["models"]}


def test_weights_are_swapped_only_where_that_is_safe(tmp_path, places):
    log = str(tmp_path / "log")
    models = [
        write_checkpoint(tmp_path / "first", WRONG, log=log),
        write_checkpoint(tmp_path / "swapped", RIGHT, log=log),
        write_checkpoint(tmp_path / "wider", WRONG, log=log, hidden_size=16),
        write_checkpoint(tmp_path / "stubborn", RIGHT, log=log, hidden_size=16, refuse_swap=True),
        write_checkpoint(tmp_path / "ignored", WRONG, log=log, hidden_size=16, ignore_swap=True),
    ]
    report = sweep(*places, *models, vllm={"swap": "managed"})
    assert scores(report) == {"first": 0, "swapped": 1, "wider": 0, "stubborn": 1, "ignored": 0}
    started = [line["started"][0] for line in logged(tmp_path / "log", "started")]
    assert started == [str(models[index]) for index in (0, 2, 3, 4)]
    assert not alive_with(tmp_path)


def test_embeddings_that_are_tied_and_differ_rule_out_a_swap(tmp_path):
    def checkpoint(name, **tensors):
        folder = write_checkpoint(tmp_path / name, {})
        arrays = {key: np.full(4, value, np.float32) for key, value in tensors.items()}
        safetensors.numpy.save_file(arrays, folder / "model.safetensors")
        return Checkpoint(name, folder)

    tied = checkpoint("a", embed_tokens=0, mlp=0)
    assert checkpoint("b", embed_tokens=0, mlp=1).can_replace(tied)
    assert not checkpoint("c", embed_tokens=1, mlp=0).can_replace(tied)
    assert not checkpoint("d", embed_tokens=0).can_replace(tied)
    untied = checkpoint("e", embed_tokens=0, lm_head=0)
    assert checkpoint("f", embed_tokens=1, lm_head=1).can_replace(untied)


def test_replicas_are_pinned_and_an_episode_stays_on_one(tmp_path, places, monkeypatch):
    variables = {"ASCEND_RT_VISIBLE_DEVICES": "4,5,6,7,8", "NPUS_PER_NODE": "4", "INFER_TP": "2"}
    for name, value in (variables | {"CALCULATE_LOG_PROBS": "True"}).items():
        monkeypatch.setenv(name, value)
    sweep(*places, write_checkpoint(tmp_path / "m", RIGHT, log=str(tmp_path / "log"), seconds=0.3))
    pins = [line["pins"] for line in logged(tmp_path / "log", "started")]
    assert sorted(pin["ASCEND_RT_VISIBLE_DEVICES"] for pin in pins) == ["4,5", "6,7"]
    requests = logged(tmp_path / "log", "request")
    prompts = {}
    for line in requests:
        prompts.setdefault(line["port"], []).append(line["request"]["prompt"])
    assert [later[: len(first)] == first for first, later in prompts.values()] == [True, True]
    sent = {k: v for k, v in requests[0]["request"].items() if not isinstance(v, list | str)}
    assert sent == {
        **{"temperature": 1, "top_p": 0.95, "top_k": 20, "min_p": 0, "repetition_penalty": 1},
        **{"presence_penalty": 0, "frequency_penalty": 0},
        **{"max_tokens": 16384, "logprobs": 0, "return_token_ids": True},
    }
    trajectory = read(places[1] / "m/step_1/data_a_sample_0", "trajectory")
    assert trajectory["response_logprobs"] == [-0.5 * mask for mask in trajectory["response_mask"]]


@pytest.mark.parametrize("carry_on", [True, False])
def test_a_checkpoint_that_fails_shows_its_log(tmp_path, places, carry_on):
    (write_checkpoint(tmp_path / "unloadable", RIGHT) / "script.json").unlink()
    crashing = write_checkpoint(tmp_path / "crashing", RIGHT, crash_after=1)
    models = tmp_path / "unloadable", crashing, write_checkpoint(tmp_path / "sound", RIGHT)
    report = sweep(*places, *models, continue_on_error=carry_on)
    failures = report["failures"]
    assert "FileNotFoundError" in failures["unloadable"]
    assert (
        "status 3" in failures["crashing"] and "fatal error" in failures["crashing"]
    ) == carry_on
    assert scores(report) == {"unloadable": None, "crashing": None, "sound": carry_on or None}
    assert not alive_with(tmp_path)


def test_passing_errors_are_retried_and_a_refusal_costs_one_sample(tmp_path, places):
    report = sweep(*places, write_checkpoint(tmp_path / "m", RIGHT, statuses=[503, 429, 400]))
    assert "1 of its episodes failed" in report["failures"]["m"]
    assert report["models"][0]["unscored_by_cause"] == {"missing": 1}
    report = sweep(*places, write_checkpoint(tmp_path / "m", RIGHT))
    assert (report["failures"], report["models"][0]["scored"]) == ({}, 2)


def test_an_endpoint_must_list_the_name_unless_weights_are_swapped(tmp_path, places):
    served, other = write_checkpoint(tmp_path / "a", WRONG), write_checkpoint(tmp_path / "b", RIGHT)
    wider = write_checkpoint(tmp_path / "c", RIGHT, hidden_size=16)
    with endpoint(served, "a") as url:
        with pytest.raises(InputError, match="no endpoint serves b; they list a"):
            sweep(*places, served, other, vllm={"endpoints": [url]})
        assert not list(places[1].glob("*/step_1"))
        sweep(*places, served, vllm={"endpoints": [url]})
        with pytest.raises(InputError, match="c cannot be swapped"):
            sweep(*places, wider, vllm={"endpoints": [url], "swap": "always"})
        swapping = {"endpoints": [url], "swap": "always"}
        sweep(*places, other, vllm=swapping)
        # The server holds b: a swap of the same weights changes nothing, and nor does a lost one.
        ignored = write_checkpoint(tmp_path / "ignored", {"": [answer("No.")]}, ignore_swap=True)
        report = sweep(*places, f"again={other}", ignored, vllm=swapping)
    assert scores(report) == {"a": 0, "b": 1, "again": 1, "ignored": None}
    assert "same probabilities after the swap" in report["failures"]["ignored"]


def test_a_swap_that_loads_only_some_parameters_gives_no_score(tmp_path, places):
    served, norm = write_checkpoint(tmp_path / "a", WRONG), "model.norm.weight"
    partial = write_checkpoint(tmp_path / "partial", RIGHT, left_out=[norm])
    with endpoint(served, "a") as url:
        swapping = {"endpoints": [url], "swap": "always"}
        for _ in range(2):  # the second time, the server has that parameter at zero already
            report = sweep(*places, partial, vllm=swapping)
            assert f"did not load 1 parameter, such as {norm}" in report["failures"]["partial"]
    assert scores(report) == {"partial": None}


def test_a_parameter_that_is_zero_in_the_checkpoint_is_not_taken_for_left_out(tmp_path, places):
    norm = "model.norm.weight"
    models = [
        write_checkpoint(tmp_path / "a", WRONG),
        write_checkpoint(tmp_path / "b", RIGHT, left_out=[norm]),
    ]
    for folder in models:
        safetensors.numpy.save_file({norm: np.zeros(4)}, folder / "model.safetensors")
    sweep(*places, *models, messages=(messages := []), vllm={"swap": "managed"})
    assert any(line.startswith("b: swapped its weights") for line in messages)


def test_a_server_that_restarts_after_a_swap_gives_no_sample_under_the_wrong_name(tmp_path, places):
    served, port = write_checkpoint(tmp_path / "a", WRONG), any_port()
    other = write_checkpoint(tmp_path / "b", RIGHT, seconds=60, log=str(log := tmp_path / "log"))
    with ThreadPoolExecutor(1) as pool:
        with endpoint(served, "a", port) as url:
            report = pool.submit(sweep, *places, other, vllm={"endpoints": [url], "swap": "always"})
            eventually(lambda: logged(log, "request"))
        time.sleep(1)
        with endpoint(served, "a", port):
            assert "was down for a while" in report.result()["failures"]["b"]
    assert not list(places[1].glob("b/step_1/*"))


def test_a_slow_tool_holds_up_no_other_episode(tmp_path):
    bundle = write_bundle(tmp_path / "bundle", slow={}, **{f"quick{n}": {} for n in range(5)})
    replies = {"Do slow": [call("bash", command="sleep 5"), answer()], **RIGHT}
    sweep(bundle, tmp_path / "out", write_checkpoint(tmp_path / "m", replies), workers=1)
    histories = (read(path, "conversation_history") for path in tmp_path.glob("out/m/step_1/*"))
    assert max(histories, key=lambda found: found["events"][-1]["time"])["task_id"] == "data_slow"


def test_vllm_is_restarted_by_default_once_device_memory_is_free(tmp_path, places, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text(
        f'#!/bin/sh\n[ -d {places[1]}/a ] && used=9000 || used=3\necho "0, GPU-0, $used"\n'
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    log = tmp_path / "log"
    models = (write_checkpoint(tmp_path / name, WRONG, log=str(log)) for name in "ab")
    report = sweep(*places, *models, vllm={"release_timeout": 1})
    assert [line["development_routes"] for line in logged(log, "started")] == [False]
    assert report["failures"] == {
        "b": "device 0 still has 9,000 MB in use after 1 s; it had 3 before"
    }


def test_a_short_context_shrinks_the_response_budget_and_says_so(tmp_path, places):
    model = write_checkpoint(tmp_path / "m", {"": ["汉" * 3000]})
    (model / "config.json").write_text(json.dumps({"max_position_embeddings": 4000}))
    report = sweep(*places, model, messages=(messages := []))
    assert report["models"][0]["stop_reasons"] == {"max_response_tokens": 2}
    trajectory = read(places[1] / "m/step_1/data_a_sample_0", "trajectory")
    assert len(trajectory["prompt_ids"] + trajectory["response_ids"]) == 4000
    assert any("context is 4,000" in line for line in messages)
