import json
import time

from aiohttp import web

from benchmarks.toy_checkpoints import write_checkpoint
from sparring.sweep.report.tables import cautions
from tests.chat_server import chat_server
from tests.sweeps import GIVE_UP, passes_the_old_audit, read, sweep, write_bundle


def tool_call(name, arguments):
    return {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}


def solver(last):
    if last.startswith("Do"):
        return {"reasoning": "Hm.", "tool_calls": [tool_call("list_dir", "{broken")]}
    if last.startswith("Error") and "not run" not in last:
        write = tool_call("write_file", json.dumps({"path": "answer.txt", "content": "SECRET-42"}))
        return {"content": None, "tool_calls": [write, tool_call("mkdir", '{"path": "late"}')]}
    return "Done."


def test_a_chat_endpoint_is_a_marked_row_that_is_never_the_best(tmp_path):
    bundle, output = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    models = ["hosted:model=org/big,temperature=0", write_checkpoint(tmp_path / "ours", GIVE_UP)]
    with chat_server(**{"org/big": solver}) as server:
        report = sweep(bundle, output, *models, llms=[f"hosted={server.url}"])
    assert sweep(bundle, output, *models, llms=["hosted=http://127.0.0.1:9"]) == report
    rows = [(m["name"], m["mean_score"], m["token_exact"], m["ranked"]) for m in report["models"]]
    assert rows == [("big", 1, False, False), ("ours", 0, True, True)]
    assert (report["best"], report["first"]) == (None, "ours")
    assert any("big is a reference row and is not token-exact" in c for c in cautions(report))
    assert "big (not token-exact)" in (output / "report.html").read_text()

    first, _, last = server.requests
    assert (first["temperature"], len(first["tools"]), "top_k" in first) == (0, 9, False)
    assert "<tool_call>" not in first["messages"][0]["content"]
    assert [m["role"] for m in last["messages"][2:]] == [*["assistant", "tool"] * 2, "tool"]
    assert [len(m["tool_calls"]) for m in last["messages"] if "tool_calls" in m] == [1, 2]
    trajectory = read(sample := output / "big/step_1/data_a_sample_0", "trajectory")
    assert passes_the_old_audit(sample)
    assert "prompt_ids" not in trajectory
    assert trajectory["events"][2]["dropped_calls"][0]["name"] == "mkdir"
    assert (trajectory["summary"]["assistant_tokens"], trajectory["summary"]["user_turns"]) == (
        21,
        2,
    )


def test_a_hosted_model_runs_with_default_settings_through_its_servers_habits(tmp_path):
    write = tool_call("write_file", json.dumps({"path": "answer.txt", "content": "SECRET-42"}))
    said = {"role": "assistant", "content": None, "reasoning_content": "Hm."}
    said |= {"reasoning_details": [{"data": "x"}], "tool_calls": [write | {"extra_content": "y"}]}
    passing = [
        web.json_response({"error": {"code": 502, "message": "upstream"}}),
        web.json_response({}, status=429, headers={"Retry-After": "2"}),
    ]
    times = []

    def refusal(body):
        times.append(time.monotonic())
        if passing:
            return passing.pop(0)
        if "max_tokens" in body:
            return web.json_response({"error": "Use 'max_completion_tokens'."}, status=400)
        if body["messages"][2:3] not in ([], [said]):
            return web.json_response({"error": "The reasoning is missing."}, status=400)
        return None

    bundle = write_bundle(tmp_path / "bundle", a={})
    with chat_server(m=lambda last: said if last.startswith("Do") else "Done.") as server:
        server.refusal = refusal
        report = sweep(bundle, tmp_path / "out", "hosted:model=m", llms=[f"hosted={server.url}"])
    assert (report["failures"], report["models"][0]["mean_score"]) == ({}, 1)
    assert times[2] - times[1] >= 2
    assert (len(times), server.requests[0]["max_completion_tokens"]) == (5, 16_384)


def test_the_budgets_hold_by_the_usage_that_the_server_reports(tmp_path):
    bundle = write_bundle(tmp_path / "bundle", a={})
    with chat_server(m=lambda _: {"tool_calls": [tool_call("list_dir", "{}")]}) as server:
        changes = {"llms": [f"hosted={server.url}"], "budgets": {"assistant_tokens": 20}}
        report = sweep(bundle, tmp_path / "out", "row=hosted:model=m", **changes)
    assert report["models"][0]["stop_reasons"] == {"max_assistant_response_tokens": 1}
    assert [request["max_tokens"] for request in server.requests] == [20, 13, 6]
