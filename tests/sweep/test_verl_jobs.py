"""Sweeps of verl's rows, with a job's own reward and tools in the sandbox."""

import json
import shutil

import pytest

from benchmarks.toy_checkpoints import toy_tokenizer, write_checkpoint
from sparring.errors import InputError, SparringError
from tests.chat_server import chat_server
from tests.commands import command, command_json
from tests.manual import DOCS, shown_commands
from tests.rows import (
    JOB,
    hermes,
    planned,
    row,
    shop_row,
    sweep_rows,
    web_server,
    write_job,
    write_rows,
)
from tests.sweeps import LAUNCH, SANDBOXES, alive_with, logged, read, usable

TEMPERAMENTAL = """
import re
from helpers.marks import RIGHT

def compute_score(data_source, solution_str, ground_truth, extra_info):
    print("it may print")
    if solution_str == "hang":
        re.match("(a+)+$", "a" * 60 + "b")
    if solution_str == "raise":
        raise ValueError("no number")
    if solution_str == "import":
        import not_installed
    if solution_str == "nothing":
        return None
    return {"score": 9, "acc": RIGHT if solution_str == ground_truth else -1}
"""
ASKS_A_SERVER = """
import urllib.request

def compute_score(data_source, solution_str, ground_truth, extra_info):
    try:
        with urllib.request.urlopen(f"http://{extra_info['server']}/{solution_str}") as reply:
            return reply.read().decode() == ground_truth
    except OSError:
        return 0
"""


def echoing(folder, *words, **script):
    return write_checkpoint(folder, {f"say {word}": [word] for word in words}, **script)


def test_each_way_that_a_reward_ends_has_its_result_and_a_changed_one_needs_no_episode(tmp_path):
    words = ["yes", "wrong", "hang", "raise", "import", "nothing"]
    job = write_job(tmp_path, [row(f"say {word}") for word in words], TEMPERAMENTAL)
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers/marks.py").write_text("RIGHT = 5")
    model = echoing(tmp_path / "model", *words, log=str(log := tmp_path / "log"))
    report = sweep_rows(job, model, verl={"timeout": 0.5})
    (found,) = report["models"]
    assert found["task_scores"] == {
        "quiz-0": 5,
        "quiz-1": -1,
        "quiz-2": 0,
        "quiz-3": 0,
        "quiz-5": 0,
    }
    assert found["zeroed_by_cause"] == {
        "verifier_stopped": 1,
        "verifier_crashed": 1,
        "bad_score": 1,
    }
    assert "timed out after 0.5s" in found["zeroed_examples"]["verifier_stopped"]
    assert "no number (reward.py, line 10)" in found["zeroed_examples"]["verifier_crashed"]
    assert "--python" in found["unscored_examples"]["verifier_broken"]
    assert (report["scale"], report["floor"]["mean_score"]) == ([-1, 5], -1)
    assert found["categories"] == {"quiz": 0.8}
    wrong = read(tmp_path / "out/model/step_1/quiz-1_sample_0", "sparring_score")
    assert wrong["ground_truth"] == "yes"
    assert {line["request"]["temperature"] for line in logged(log, "request")} == {0}

    (tmp_path / "helpers/marks.py").write_text("RIGHT = 1")
    again = sweep_rows(job, model, verl={"timeout": 0.5})
    assert again["models"][0]["task_scores"]["quiz-0"] == 1
    assert len(logged(log, "request")) == 6
    assert not alive_with(tmp_path)

    write_rows(tmp_path / "rows.jsonl", [row("say yes, please")])
    with pytest.raises(InputError, match="made with other task"):
        sweep_rows(job, model)


@pytest.mark.parametrize(
    ("reward", "said"),
    [
        ("def other(): pass", "no function compute_score"),
        ("def compute_score(solution_str, ground_truth): pass", "should take data_source"),
        ("import not_installed", "No module named 'not_installed'.*--python"),
        ("def compute_score(**_):\n  while True: pass", "cannot score quiz-0: it timed out"),
        ("def compute_score(**_): return {'acc': 1}", "without `score`"),
        ("def compute_score(extra_info, **_): extra_info['answr']", "every answer.*KeyError"),
        ("def compute_score(**_): pass", "every answer.*returned None"),
        ("", "verl's own reward.*--python"),
    ],
)
def test_a_reward_that_could_score_nothing_is_refused_before_a_server_starts(
    tmp_path, reward, said
):
    job = write_job(tmp_path, [row("say yes")], reward) | ({} if reward else {"reward": ""})
    model = echoing(tmp_path / "model", "yes", log=str(tmp_path / "log"))
    with pytest.raises(InputError, match=said):
        sweep_rows(job, model, verl={"timeout": 0.2})
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize("kind", SANDBOXES)
def test_a_reward_reaches_only_named_servers_and_their_failures_are_unscored(tmp_path, kind):
    statuses = {"busy": 503}
    with web_server(statuses) as named, web_server({}) as other:
        asked = [("yes", named), ("busy", named), ("yes", other)]
        rows = [row(f"say {w}", w, extra_info={"server": server.address}) for w, server in asked]
        job = write_job(tmp_path, rows, ASKS_A_SERVER) | {"sandbox": {"kind": usable(kind)}}
        model, allowed = echoing(tmp_path / "model", "yes", "busy"), {"servers": [named.address]}
        (found,) = sweep_rows(job, model, verl=allowed)["models"]
        assert found["task_scores"] == {"quiz-0": 1}
        assert found["unscored_by_cause"] == {"server_failed": 2}
        refused = read(tmp_path / "out/model/step_1/quiz-2_sample_0", "sparring_score")
        assert f"--allow-server 127.0.0.1:{other.server_port}" in refused["detail"]
        assert other.paths == []
        statuses.clear()
        (found,) = sweep_rows(job, model, verl=allowed)["models"]
        assert found["task_scores"] == {"quiz-0": 1, "quiz-1": 1}
    with pytest.raises(SparringError, match="cannot reach"):
        sweep_rows(job, model, verl=allowed)


@pytest.mark.parametrize("kind", SANDBOXES)
def test_a_reward_sees_only_the_files_and_variables_that_are_named(tmp_path, monkeypatch, kind):
    reward = (
        "import os\ndef compute_score(ground_truth, **_):\n"
        "  return os.environ.get(ground_truth) == '1' or open(ground_truth).read() == '1'"
    )
    for name in ("NAMED", "UNNAMED"):
        (tmp_path / f"{name}.txt").write_text("1")
        monkeypatch.setenv(name, "1")
    truths = ["NAMED", "NAMED.txt", "UNNAMED", str(tmp_path / "UNNAMED.txt")]
    job = write_job(tmp_path, [row("?", truth) for truth in truths], reward)
    monkeypatch.chdir(tmp_path)
    words = ["eval", "check", "--data", *job["data"], "--reward", job["reward"], "--json"]
    words += ["--set", "verl.readable=['NAMED.txt']", "--set", "verl.variables=['NAMED']"]
    tasks = json.loads(command(*words, "--sandbox", usable(kind), status=1).stdout)["tasks"]
    assert [task["floor"] for task in tasks] == [1, 1, None, None]
    assert "verl.readable" in tasks[3]["problem"]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(JOB / "stand_in"))
    folder = shutil.copytree(JOB, tmp_path / "job", ignore=shutil.ignore_patterns("stand_in"))
    return {
        "data": [str(tmp_path / "rows.jsonl")],
        "reward": str(folder / "shop_reward.py"),
        "output": str(tmp_path / "out"),
        "agent": {"tool_config": str(folder / "tools.yaml")},
        "verl": {"folder": str(folder), "timeout": 1},
    }


def observations(folder, task):
    history = read(folder / f"out/model/step_1/{task}_sample_0", "conversation_history")
    return [message["content"] for message in history["messages"] if message["role"] == "tool"]


def test_a_tool_that_raises_crashes_or_hangs_takes_no_other_episode_along(tmp_path, shop):
    fine = hermes("price", item="tea")
    replies = {
        "Buy twice": [fine, fine, "7"],
        "Buy badly": [hermes("price"), hermes("cost"), hermes("price", item="x" * 300), "7"],
        "Buy a crash": [hermes("price", item="crash"), fine, "7"],
        "Buy a hang": [hermes("price", item="hang"), "7"],
    }
    write_rows(tmp_path / "rows.jsonl", [*map(shop_row, replies), row("Buy twice", "7")])
    report = sweep_rows(shop, write_checkpoint(tmp_path / "model", replies, seconds=0.1))
    assert [observations(tmp_path, f"shop-{number}") for number in range(4)] == [
        ["tea costs 7 coins (call 1)", "tea costs 7 coins (call 2)"],
        [
            "Error executing tool 'price': 'item'",
            "Unknown function 'cost'. Available tools: ['price']",
            f"{'x' * 128}...(truncated)...{'x' * 105} costs 7 coins (call 1)",
        ],
        ["Error executing tool 'price': it crashed with signal 11", "tea costs 7 coins (call 1)"],
        ["Error executing tool 'price': it timed out after 1s"],
    ]
    assert observations(tmp_path, "quiz-0") == []  # it is not for tool_agent
    scores = report["models"][0]["task_scores"]
    assert (len(scores), scores["shop-0"]) == (5, pytest.approx(1 + (6 + 0.5 + 2) / 100))
    conduct = report["behaviour"]["model"]
    assert (conduct["tool_error"], conduct["malformed_call"]) == (3 / 5, 2 / 5)

    tools = tmp_path / "job/shop_tools.py"
    tools.write_text(tools.read_text().replace("costs", "is"))
    with pytest.raises(InputError, match="made with other tools"):
        sweep_rows(shop, tmp_path / "model")


def test_an_episode_whose_tool_cannot_reach_its_server_is_run_again_later(tmp_path, shop):
    statuses = {"tea": 503}
    with web_server(statuses) as server:
        replies = {"Ask": [hermes("price", item=f"http://{server.address}/tea"), "7"], "": ["7"]}
        write_rows(tmp_path / "rows.jsonl", [shop_row("Ask"), shop_row("Guess")])
        model, allowed = write_checkpoint(tmp_path / "model", replies), [server.address]
        report = sweep_rows(shop, model, verl={"servers": allowed})
        assert report["models"][0]["unscored_by_cause"] == {"missing": 1}
        assert "answered 503" in report["failures"]["model"]
        statuses.clear()
        assert sweep_rows(shop, model, verl={"servers": allowed})["models"][0]["scored"] == 2
    assert observations(tmp_path, "shop-0") == ["tea costs 7 coins (call 1)"]


def test_tools_that_cannot_be_made_are_refused_at_once(tmp_path, shop):
    broken = shop_row("?")
    broken["extra_info"]["tools_kwargs"]["price"]["create_kwargs"] = {"cost": 1}
    write_rows(tmp_path / "rows.jsonl", [broken])
    models = {"models": [str(write_checkpoint(tmp_path / "model", {"": ["7"]}))]}
    with pytest.raises(InputError, match="cannot create price for shop-0: KeyError: 'price'"):
        planned(shop, models)
    write_rows(tmp_path / "rows.jsonl", [row("?", source="shop", agent_name="tool_agent")])
    with pytest.raises(InputError, match="cannot create price for shop-0"):
        planned(shop, models)
    with pytest.raises(InputError, match="there are no tools"):
        planned(shop, models, {"agent": {"tool_config": ""}})


def test_a_jobs_config_alone_gives_a_sweep_that_can_be_audited_and_scored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_job(tmp_path, [row("long " * 50 + "<think> say yes")])
    write_rows(tmp_path / "more.jsonl", [row("say yes", source="more")])
    echoing(tmp_path / "saved/global_step_5/actor/huggingface", "yes")
    (tmp_path / "config.yaml").write_text(
        "data: {val_files: rows.jsonl, max_prompt_length: 40,\n"
        "  apply_chat_template_kwargs: {enable_thinking: false}}\n"
        "custom_reward_function: {path: reward.py}\ntrainer: {default_local_dir: saved}"
    )
    given = ["--job-config", "config.yaml", "--output", "out", "--data", "rows.jsonl", "more.jsonl"]
    report = command_json("eval", "run", *given, "--launch", LAUNCH, "--no-score")
    assert report["models"][0]["unscored_by_cause"] == {"not_scored": 2}
    ids = read(tmp_path / "out/global_step_5/step_1/quiz-0_sample_0", "trajectory")["prompt_ids"]
    assert len(ids) == 40
    assert toy_tokenizer().decode(ids).endswith("<think>\n\n</think>\n\n")
    assert ids.count(toy_tokenizer().token_to_id("<think>")) == 2
    assert command_json("eval", "audit", *given)["complete"]
    assert command_json("eval", "score", *given)["models"][0]["categories"] == {
        "more": 1,
        "quiz": 1,
    }


def test_rows_are_swept_on_a_watched_job_and_a_hosted_model(tmp_path):
    job = write_job(tmp_path, [row("say yes"), row("say no")])
    echoing(tmp_path / "saved/global_step_5/actor/huggingface", "yes", "no")
    watch = {"watch": True, "watch_settle": 0.05, "watch_timeout": 0.3}
    with chat_server(big=lambda _: "yes") as server:
        models, llms = ["hosted:model=big", tmp_path / "saved"], [f"hosted={server.url}"]
        report = sweep_rows(job, *models, llms=llms, **watch)
    scores = {model["name"]: model["mean_score"] for model in report["models"]}
    assert scores == {"big": 1, "global_step_5": 0.5}
    assert "tools" not in server.requests[0]


def test_the_manuals_first_command_picks_on_the_example_rows(tmp_path):
    words = shown_commands(DOCS / "sweeps.md")[0]
    replies = {"135M": {"": ["No idea."]}, "360M": {"France": ["It is Paris."], "": ["24"]}}
    for size, said in replies.items():
        write_checkpoint(tmp_path / f"HuggingFaceTB/SmolLM2-{size}-Instruct", said)
    (tmp_path / "examples").symlink_to(DOCS.parent / "examples")
    report = command_json(*words, "--launch", LAUNCH, cwd=tmp_path)
    assert (report["pick"]["name"], report["floor"]["mean_score"]) == ("large", 0)
    assert report["models"][1]["task_scores"]["capitals-0"] == 1
