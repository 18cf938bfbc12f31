import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.errors import InputError
from sparring.runtime.processes.die_with_parent import dying_with_parent
from tests.commands import command, command_json
from tests.processes import SPARRING, eventually, sparring
from tests.slow import ONLY_IN_TEST_FAULTS
from tests.sweeps import (
    LAUNCH,
    SANDBOXES,
    alive_with,
    passes_the_old_audit,
    read,
    sweep,
    usable,
    write_bundle,
)

SOLVE = {"": [call("bash", command="echo SECRET-42 > answer.txt"), answer("好")]}
KEYS = {
    "nanoclaw_metadata": "task_id status result_dir workspace_after task_dir verifier_path "
    "rollout_step rollout_sample_index rollout_n tool_call_count env_builder",
    "conversation_history": "task_id status termination_reason final_answer assistant_turns "
    "user_turns tool_call_count response_tokens elapsed_seconds messages events",
    "trajectory": "request_id summary rollout workspace messages events prompt_ids response_ids "
    "response_mask",
}


def requests(output):
    return {p: read(p, "trajectory")["request_id"] for p in output.glob("*/step_1/*")}


def started(*words):
    command = dying_with_parent([*SPARRING, "eval", "run", "--launch", LAUNCH, *map(str, words)])
    # A shell's background job ignores Ctrl-C, and would pass that on.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    finally:
        signal.signal(signal.SIGINT, inherited)


def test_the_scripts_variables_give_the_old_layout_in_an_ascii_locale(tmp_path):
    bundle = write_bundle(tmp_path / "bundle", a={"prompt": "写答案", "category": "中文"})
    paths = [write_checkpoint(tmp_path / name, SOLVE) for name in ("x", "y")]
    variables = {
        "BASE_TASKS": str(bundle),
        "OUTPUT_ROOT": str(tmp_path / "unused"),
        "MODEL_PATH_LIST": f"\r\n{paths[0]}\r\n\r\n{paths[1]}/\r\n",
        "MODEL_NAME_LIST": "step_10\r\nstep_20",
        "N_RESP_PER_PROMPT": "2",
        "SETUP_ENVIRONMENT": "1",
        "SPARRING_VLLM_COMMAND": LAUNCH,
        **{"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    }
    done = sparring("eval", "run", "--output", tmp_path / "out", env=os.environ | variables)
    assert "these have no effect: SETUP_ENVIRONMENT" in done.stderr
    assert "cannot tell it from step_20" in done.stdout
    found = sorted(str(path.relative_to(tmp_path)) for path in requests(tmp_path / "out"))
    assert found == [f"out/step_{s}/step_1/data_a_sample_{n}" for s in (10, 20) for n in (0, 1)]
    sample = tmp_path / found[-1]
    assert all(set(keys.split()) <= read(sample, name).keys() for name, keys in KEYS.items())
    history = read(sample, "conversation_history")
    assert [m["role"] for m in history["messages"]] == [
        *("system", "user", "assistant", "tool", "assistant")
    ]
    assert history["messages"][1]["content"] == "写答案"
    assert (history["status"], history["final_answer"]) == ("completed", answer("好"))
    event = json.loads((sample / "tool_events.jsonl").read_text())
    assert list(event) == ["time", "tool", "parameters", "observation"]
    assert read(sample, "nanoclaw_metadata")["workspace_after"] == str(sample / "workspace_after")
    report = command_json("eval", "report", "--output", tmp_path / "out")
    rows = [[m[key] for key in ("name", "step", "mean_score", "scored")] for m in report["models"]]
    assert rows == [["step_10", 10, 1, 2], ["step_20", 20, 1, 2]]


def test_only_missing_and_damaged_samples_are_redone(tmp_path):
    bundle, output = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    model = write_checkpoint(tmp_path / "m", SOLVE)
    sweep(bundle, output, model, samples=6)
    before = requests(output)
    paths = sorted(before)
    (paths[0] / "trajectory.json").write_text("{}")
    (paths[1] / "nanoclaw_metadata.json").write_text("")
    (paths[2] / "workspace_after/answer.txt").unlink()
    shutil.rmtree(paths[5])
    flags = ["--tasks", bundle, "--output", output, "--json"]
    (found,) = json.loads(command("eval", "audit", *flags, status=1).stdout)["models"]
    assert (found["complete"], found["damaged"], found["missing"]) == (2, 3, 1)
    with pytest.raises(InputError, match=r"is damaged .* OVERWRITE_OUTPUT is off"):
        sweep(bundle, output, model, samples=6, overwrite=False)
    assert sweep(bundle, output, model, samples=6)["models"][0]["scored"] == 6
    assert [path for path in paths if requests(output)[path] == before[path]] == paths[3:5]
    sweep(bundle, output, model, samples=6, vllm={"command": "not-needed"})
    sweep(bundle, output, model, samples=6, resume=False)
    assert not set(requests(output).values()) & set(before.values())


def test_results_with_another_fingerprint_are_neither_reused_nor_overwritten(tmp_path):
    bundle, output = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    model = write_checkpoint(tmp_path / "m", SOLVE)
    sweep(bundle, output, model)
    before = requests(output)
    changes = {
        "sampling": {"sampling": {"top_k": 1}},
        "budgets": {"budgets": {"user_turns": 9}},
        "prompts": {"agent": {"max_steps": 3}},
        "tools": {"agent": {"bash_filter": False}},
    }
    for part, change in changes.items():
        with pytest.raises(InputError, match=f"made with other {part}"):
            sweep(bundle, output, model, **change)
    files = ("m/pytorch_model.bin", "m/chat_template.jinja", "bundle/data_a/env_builder.py")
    for part, file in zip(("weights", "tokenizer", "task"), files, strict=True):
        (tmp_path / file).write_text((text := (tmp_path / file).read_text()) + " ")
        with pytest.raises(InputError, match=f"made with other {part}"):
            sweep(bundle, output, model)
        (tmp_path / file).write_text(text)
    verifier = "open('workplace_score.json', 'w').write('{\"total_score\": 30}')"
    (bundle / "data_a/verify_workplace.py").write_text(verifier)
    assert sweep(bundle, output, model)["models"][0]["mean_score"] == 0.3
    assert requests(output) == before
    with pytest.raises(InputError, match=r"sampling\.top_k was 20 and is 1"):
        sweep(bundle, output, model, sampling={"top_k": 1})
    sweep(bundle, output, model, replace_other=True, sampling={"top_k": 1})
    assert requests(output) != before


def test_a_report_never_mixes_two_sets_of_weights_or_forgets_a_task(tmp_path):
    both, output = write_bundle(tmp_path / "both", a={}, b={}), tmp_path / "out"
    sweep(both, output, write_checkpoint(tmp_path / "m", SOLVE), samples=3)
    idle = write_checkpoint(tmp_path / "m", {"": [answer()]})
    one = write_bundle(tmp_path / "one", a={})
    (model,) = sweep(one, output, idle, replace_other=True)["models"]
    assert (model["mean_score"], model["scored"]) == (0, 3)
    assert model["unscored_by_cause"] == {"outdated": 3}
    other = write_checkpoint(tmp_path / "n", {"Do a": SOLVE[""], "": [answer()]})
    report = sweep(both, output, other, budgets={"user_turns": 9}, messages=(messages := []))
    assert "warning: m ran under other conditions: budgets.user_turns was 35 and is 9" in messages
    assert [model["ranked"] for model in report["models"]] == [False, True]


@pytest.mark.parametrize("kills", [1, pytest.param(3, marks=ONLY_IN_TEST_FAULTS)])
def test_after_kill_9_at_random_moments_a_rerun_redoes_no_finished_sample(tmp_path, kills):
    bundle = write_bundle(tmp_path / "bundle", **{name: {} for name in "abcdef"})
    output, rng, finished = tmp_path / "out", random.Random(0), {}
    flags = ["--tasks", bundle, "--output", output, "--samples", 6, "--set", "workers=2"]
    flags += ["--set", "batch_size=1"]
    for name in "xy":
        flags += ["--model", write_checkpoint(tmp_path / name, SOLVE, seconds=0.05)]
    for _ in range(kills):
        process, goal = started(*flags), len(finished) + rng.randrange(1, 15)
        eventually(lambda goal=goal: len(list(output.glob("*/step_1/*"))) >= min(goal, 72))
        time.sleep(rng.uniform(0, 0.2))
        process.kill()
        process.wait()
        eventually(lambda: not alive_with(tmp_path), 10)
        assert finished.items() <= requests(output).items()
        finished = requests(output)
        assert all(map(passes_the_old_audit, finished))
    assert 0 < len(finished) < 72
    report = command_json("eval", "run", "--launch", LAUNCH, *flags)
    assert [(model["scored"], model["mean_score"]) for model in report["models"]] == [(36, 1)] * 2
    assert finished.items() <= requests(output).items()
    assert sum(map(passes_the_old_audit, requests(output))) == 72
    assert not list(output.glob(".sparring/staging/*"))


@pytest.mark.parametrize(
    ("kind", "number"), [(SANDBOXES[0], signal.SIGINT), (SANDBOXES[1], signal.SIGKILL)]
)
def test_a_sweep_holds_its_folder_and_leaves_no_process_when_stopped(tmp_path, kind, number):
    bundle, output, mark = write_bundle(tmp_path / "b", a={}), tmp_path / "out", f"99.{os.getpid()}"
    model = write_checkpoint(tmp_path / "m", {"": [call("bash", command=f"sleep {mark}")]})
    process = started(
        "--tasks", bundle, "--output", output, "--model", model, "--sandbox", usable(kind)
    )
    eventually(lambda: ["sleep", mark] in alive_with(mark))
    with pytest.raises(InputError, match="another sweep is writing"):
        sweep(bundle, output, model)
    os.killpg(process.pid, number)
    assert process.wait(30) == (130 if number == signal.SIGINT else -number)
    eventually(lambda: not alive_with(mark) and not alive_with(tmp_path), 5)
    assert not requests(output)
