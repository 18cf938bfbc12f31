import contextlib
import http.server
import json
import shutil
import socket
import threading
import types

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.sweep.output import OutputFolder
from sparring_web.sweeps import _report
from tests.commands import command, command_json
from tests.sweeps import EXAMPLES, SANDBOXES, read, sweep, usable, write_bundle

WRITE = "import json; json.dump({}, open({}, 'w'))"
HERE = "'workplace_score.json'"
ASKS_JUDGE = """
import json, os, socket, openai
try:
    socket.create_connection(("127.0.0.1", {port}), timeout=1)
    raise SystemExit("reached a port that is not the relay's")
except OSError:
    assert os.environ["MOCK_API_KEY"] != "real-key"
twin = ("127.0.0.2", int(os.environ["MOCK_API_BASE"].split(":")[2].split("/")[0]))
for reach in (lambda s: s.connect(twin), lambda s: s.sendto(b".", socket.MSG_FASTOPEN, twin)):
    try:
        reach(socket.socket())
        raise SystemExit("reached the relay's port on another host")
    except OSError:
        pass
client = openai.OpenAI(base_url=os.environ["MOCK_API_BASE"], api_key=os.environ["MOCK_API_KEY"])
try:
    messages = [{{"role": "user", "content": "{question}"}}]
    reply = client.chat.completions.create(model=os.environ["MOCK_MODEL_NAME"], messages=messages)
    yes = reply.choices[0].message.content == "yes"
except Exception:
    yes = False
json.dump({{"total_score": 100 * yes}}, open("workplace_score.json", "w"))
"""
GIVES_UP_ON_JUDGE = """
import http.client, json, os
_, _, host, path = os.environ["MOCK_API_BASE"].split("/", 3)
asking = http.client.HTTPConnection(host, timeout=2)
asking.request("POST", f"/{path}/responses", json.dumps({"model": "judge", "ask": "busy"}))
try:
    asking.getresponse()
except OSError:
    pass
json.dump({"total_score": 0}, open("workplace_score.json", "w"))
"""
SOLUTIONS = {
    "greeting.txt": "echo hello > greeting.txt",
    "service.ini": "sed -i 2s/8080/9090/ service.ini",
    "count.txt": "cat logs/* | awk '$2 == \"ERROR\"' | wc -l > count.txt",
    "totals.json": """echo '{"北京": 150, "上海": 100, "成都": 48}' > totals.json""",
    "inbox/": "mkdir notes; mv inbox/*.txt notes",
    "stats.py": "echo 'from statistics import median' > stats.py",
    "owner.txt": "grep -rh -A1 'ticket: 4417' archive | sed -n 's/owner: //p' > owner.txt",
    "addresses.txt": "tr A-Z a-z < addresses.txt | sort -u > b; mv b addresses.txt",
}


def test_every_example_can_be_solved_and_only_one_pays_for_nothing(tmp_path):
    replies = {cue: [call("bash", command=line), answer()] for cue, line in SOLUTIONS.items()}
    report = sweep(EXAMPLES, tmp_path / "out", write_checkpoint(tmp_path / "m", replies))
    assert list(report["models"][0]["task_scores"].values()) == [1] * 8
    assert {k: v for k, v in report["floor"]["task_scores"].items() if v} == {"data_port": 0.2}


def test_a_failed_verifier_scores_0_and_only_a_broken_task_is_unscored(tmp_path):
    listed = {"total_score": 5, "details": [{"item": "a", "score": 5, "max_score": 10}]}
    bundle = write_bundle(
        tmp_path / "bundle",
        partial={"verifier": WRITE.format(listed, f"__import__('sys').argv[1] + '/' + {HERE}")},
        failing={"verifier": WRITE.format("{'total_score': 15, 'a': null}", HERE) + "; exit(1)"},
        crash={"verifier": WRITE.format(listed, HERE) + "; 1 / 0"},
        slow={"verifier": "import time; time.sleep(60)"},
        words={"verifier": WRITE.format({"total_score": "full"}, HERE)},
        imports={"verifier": "import stats", "prompt": "请写stats.py。"},
        lacking={"verifier": "import no_such_library"},
        malformed={"verifier": "def ("},
        unbuilt={"builder": "def build_env(): raise KeyError('gone')"},
        long={"prompt": "汉" * 9000},
    )
    model, output = write_checkpoint(tmp_path / "m", {"": [answer()]}), tmp_path / "out"
    (found,) = sweep(bundle, output, model, sandbox={"verifier_timeout": 3})["models"]
    zeros = dict.fromkeys(["data_crash", "data_slow", "data_words", "data_imports"], 0)
    assert found["task_scores"] == {"data_partial": 0.05, "data_failing": 0.15, **zeros}
    assert (found["mean_score"], found["mean_score_of_listed"]) == pytest.approx((0.2 / 6, 0.1))
    assert found["zeroed_by_cause"] == {
        "verifier_crashed": 2,
        "verifier_stopped": 1,
        "bad_score": 1,
    }
    assert "ZeroDivisionError" in found["zeroed_examples"]["verifier_crashed"]
    causes = {"setup_failed": 2, "verifier_broken": 2}
    assert (found["scored"], found["unscored"], found["unscored_by_cause"]) == (6, 4, causes)
    metadata = read(output / "m/step_1/data_unbuilt_sample_0", "nanoclaw_metadata")
    assert (metadata["status"], metadata["setup_error"]) == (
        "setup_failed",
        "builder: KeyError: 'gone' (env_builder.py, line 1)",
    )
    assert command_json("eval", "audit", "--tasks", bundle, "--output", output)["complete"]
    flags = ["--tasks", bundle, "--set", "sandbox.verifier_timeout=2"]
    checked = command("eval", "check", *flags, status=1).stdout
    assert "7 of 10 tasks" in checked
    assert "data_crash: 0 for doing nothing, by verifier_crashed: ZeroDivisionError" in checked


def test_a_model_gains_nothing_by_crashing_the_verifier_where_it_would_score_little(tmp_path):
    verifier = WRITE.format("{'total_score': int(open('points').read())}", HERE)
    tasks = {name: {"verifier": verifier} for name in "abcd"}
    bundle, output = write_bundle(tmp_path / "bundle", **tasks), tmp_path / "out"
    points = {"steady": [60, 60, 60, 60], "erratic": [70, 70, "many", "many"]}
    models = []
    for name, written in points.items():
        calls = [call("bash", command=f"echo {n} > points") for n in written]
        replies = {f"Do {task}.": [made, answer()] for task, made in zip(tasks, calls, strict=True)}
        models.append(write_checkpoint(tmp_path / name, replies))
    report = sweep(bundle, output, *models)
    assert [model["mean_score"] for model in report["models"]] == [0.6, 0.35]
    assert report["best"] == "steady"

    # As format 1 stored the scores, and the report that it made of them.
    for file in output.glob("erratic/step_1/*/sparring_score.json"):
        record = json.loads(file.read_text()) | {"format": 1}
        file.write_text(json.dumps(record | {"score": None} if record["cause"] else record))
    stale = report | {"format": 1, "best": "erratic"}
    stale["models"][1]["unscored_by_cause"] = {"verifier_crashed": 2}
    (output / "report.json").write_text(json.dumps(stale))
    assert _report(OutputFolder(str(output)), running=False)["best"] == "steady"
    assert "Scored 0 (verifier_crashed)" in command("eval", "report", "--output", output).stdout
    assert json.loads((output / "report.json").read_text())["best"] == "steady"


def test_a_builder_runs_once_as_training_runs_it(tmp_path):
    builder = """
import csv, os, random
def build_env():
    assert os.environ["NANOCLAW_WORKSPACE"] == os.getcwd() != os.environ["HOME"]
    csv.DictWriter(open("a.csv", "w"), ["a"]).writerow({"a": random.random(), "extra": true})
if __name__ == "__main__":
    raise SystemExit("run as a script")
"""
    bundle, output = write_bundle(tmp_path / "bundle", a={"builder": builder}), tmp_path / "out"
    (bundle / "data_a/_skills_bundle").mkdir()
    (bundle / "data_a/_skills_bundle/how.md").write_text("so")
    for name in ("one", "two"):
        model = write_checkpoint(tmp_path / name, {"": [answer()]})
        sweep(bundle, output, model, samples=2, save_workspace_before=True)
    copies = [file.read_text() for file in output.glob("*/step_1/*/workspace_*/a.csv")]
    assert (len(copies), len(set(copies))) == (8, 1)
    assert len(list(output.glob("*/step_1/*/workspace_after/skills/how.md"))) == 4


class Judge(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fine = self.headers["Authorization"] == "Bearer real-key" and question["model"] == "judge"
        if "busy" in str(question):
            self.send_response(429)
            self.send_header("Retry-After", "60")
            self.end_headers()
            return
        self.send_response(200 if fine and "easy" in str(question) else 400)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "yes"}}]}).encode())


@contextlib.contextmanager
def judge():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Judge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:  # even on a skip, or its thread would poll whichever socket next gets its number
            server.shutdown()


@pytest.fixture
def twins(monkeypatch):
    """Beside each relay, a server with its port's number at another address of loopback."""
    create_server = socket.create_server
    with contextlib.ExitStack() as stack:

        def with_twin(address):
            server = create_server(address)
            stack.enter_context(create_server(("127.0.0.2", server.getsockname()[1])))
            return server

        patched = types.SimpleNamespace(**vars(socket) | {"create_server": with_twin})
        monkeypatch.setattr("sparring.sweep.sandbox.doorway.socket", patched)
        yield


@pytest.mark.usefixtures("twins")
@pytest.mark.parametrize("kind", SANDBOXES)
def test_a_verifier_reaches_its_judge_alone_and_the_judges_error_is_no_zero(
    tmp_path, kind, monkeypatch
):
    monkeypatch.setenv("MOCK_API_KEY", "real-key")
    with judge() as port:
        tasks = {
            q: {"verifier": ASKS_JUDGE.format(port=port, question=q)} for q in ("easy", "hard")
        }
        tasks["busy"] = {"verifier": GIVES_UP_ON_JUDGE}
        model = write_checkpoint(tmp_path / "m", {"": [answer()]})
        places = write_bundle(tmp_path / "bundle", **tasks), tmp_path / "out", model
        monkeypatch.setenv("MOCK_MODEL_NAME", "judge")
        (without,) = sweep(*places, sandbox={"kind": usable(kind)})["models"]
        monkeypatch.setenv("MOCK_API_BASE", f"http://127.0.0.1:{port}/v1")
        (judged,) = sweep(*places, sandbox={"kind": kind})["models"]
    assert without["unscored_by_cause"] == {"no_judge": 3}
    assert judged["task_scores"] == {"data_easy": 1}
    assert judged["unscored_by_cause"] == {"judge_failed": 2}


def test_the_old_scripts_results_are_audited_scored_and_resumed(tmp_path):
    bundle, output = write_bundle(tmp_path / "bundle", a={}, b={}), tmp_path / "out"
    for name, text in (("step10", "SECRET-42"), ("step9", "wrong")):
        for task in "ab":
            sample = output / name / f"step_1/data_{task}_sample_0"
            (sample / "workspace_after").mkdir(parents=True)
            (sample / "workspace_after/answer.txt").write_text(text)
            (sample / "nanoclaw_metadata.json").write_text('{"status": "ready"}')
            (sample / "conversation_history.json").write_text('{"response_tokens": 7}')
            (sample / "trajectory.json").write_text("{}")
    flags = ["--tasks", bundle, "--output", output]
    assert command_json("eval", "audit", *flags)["models"][0]["without_fingerprint"] == 2
    report = command_json("eval", "score", *flags)
    assert [(m["name"], m["mean_score"]) for m in report["models"]] == [("step9", 0), ("step10", 1)]
    assert [path.name for path in sample.glob("workspace_after/*")] == ["answer.txt"]
    shutil.rmtree(sample)
    sweep(
        bundle,
        output,
        write_checkpoint(tmp_path / "step9", {"": [answer()]}),
        messages=(messages := []),
    )
    assert "step9: 1 sample finished, and 1 to do" in messages
    assert "step9: accepting 1 without a fingerprint" in messages
