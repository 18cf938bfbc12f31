"""`make test-compose`: the real Compose file, in real containers. It needs the usual ports free.

It builds the images, unless SPARRING_TEST_PREBUILT says that they are there.
"""

import json
import os
import shutil
import time
from datetime import datetime

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.runtime.rpc.channel import open_channel
from sparring.v1 import evaluator_pb2 as pb
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from tests.deploy.compose import ROOT, Compose, advances, status
from tests.manual import grpcurl, grpcurl_examples
from tests.processes import call_page, eventually, is_healthy
from tests.sweeps import write_bundle

pytestmark = [pytest.mark.compose, pytest.mark.timeout(3600)]

CONTAINERS = ("selfplay", "inference", "gateway", "evaluator", "ui", "learner", "redis")


@pytest.fixture(scope="module", autouse=True)
def images():
    if not os.environ.get("SPARRING_TEST_PREBUILT"):
        Compose()("build")


def check_exposure(compose):
    eventually(lambda: all(c["Health"] == "healthy" for c in compose.containers()), 300)
    ports = (port for c in compose.containers() for port in c["Publishers"] or ())
    published = {(port["URL"], port["PublishedPort"]) for port in ports if port["PublishedPort"]}
    assert published == {("127.0.0.1", port) for port in (50051, 50052, 50053, 8080)}
    (listed,) = call_page("http://127.0.0.1:8080", "run/index")["runs"]
    assert listed["state"] in ("training", "waiting")
    assert "NOAUTH" in compose("exec -T redis redis-cli ping", check=False)
    assert compose("exec -T evaluator stat -c %a /access/redis-password").strip() == "400"
    assert compose("exec -T evaluator id -u").strip() == "1000"
    assert "CapEff:\t0000000000000000" in compose("exec -T evaluator cat /proc/self/status")


def check_scaling(compose):
    for count in (3, 1):
        compose(f"up --detach --no-deps --no-recreate --scale selfplay={count} selfplay")
        eventually(lambda count=count: status().replicas == count, 300)
        advances()

    compose("up --detach --no-deps --no-recreate --scale inference=2 inference")
    eventually(lambda: compose.metric("inference", "sparring_batch_rows_count", 2), 300)
    logs = compose("logs --no-log-prefix --index 2 inference").splitlines()
    times = {line["message"].split(" version")[0]: line["time"] for line in map(json.loads, logs)}
    ready, used = (datetime.fromisoformat(times[what]) for what in ("ready with", "first request"))
    print(f"a new inference replica waited {(used - ready).total_seconds():.1f} s for traffic")
    eventually(lambda: len(status().inference_addresses) == 2)
    assert is_healthy("127.0.0.1:50051")
    compose("up --detach --no-deps --no-recreate --scale inference=1 inference")
    advances()


def check_kills(compose):
    for name in CONTAINERS:
        before = status()
        compose(f"kill {name}")
        compose("up --detach --no-recreate")
        eventually(lambda before=before: advances().samples > before.samples, 600)
        print(f"after kill {name}: version {status().version}, {status().samples:,} samples")
    eventually(lambda: is_healthy("127.0.0.1:50051") and is_healthy("127.0.0.1:50053"), 300)

    # Docker takes `kill` for a stop by hand. A crash is the restart policy's to mend.
    def starts():
        return compose("logs learner").count("listening on")

    before = starts()
    compose("exec -T learner sh -c 'kill -9 $(cat /proc/1/task/1/children)'", check=False)
    eventually(lambda: starts() > before, 300)
    advances()


def check_down_and_up(compose, preset):
    before = status()
    compose("stop")
    codes = {c["Service"]: c["ExitCode"] for c in compose.containers() if c["Service"] != "gateway"}
    assert not any(codes.values()), codes
    compose("down")
    saved = json.loads(compose(f"run --rm --no-deps -T learner status /runs/{preset} --json"))
    assert saved["samples"] >= before.samples
    compose("up --detach")
    after = advances()
    assert f"with {saved['samples']} samples" in compose("logs learner")
    assert (after.run_id, after.lost_samples) == (before.run_id, 0)
    assert after.version > saved["version"] > before.version
    print(f"down at {saved['samples']:,} samples; after up, {after.samples:,}")


@pytest.mark.parametrize("preset", ["xiangqi", "leduc"])
def test_training_carries_on_through_scaling_kills_and_down(preset):
    secrets = {"SPARRING_REDIS_PASSWORD": "a-password-51d2", "SPARRING_LOG_FORMAT": "json"}
    brisk = "training.steps_per_version=5 selfplay.games=256" if preset == "xiangqi" else ""
    with Compose(PRESET=preset, SET=brisk, **secrets) as compose:
        compose("up --detach")
        assert advances().game.startswith(preset)
        check_exposure(compose)
        if preset == "xiangqi":
            examples = [line for line in grpcurl_examples("grpc") if "StartSweep" not in line]
            assert all(map(grpcurl, examples))
        check_scaling(compose)
        check_kills(compose)
        processes = compose("exec -T redis sh -c 'cat /proc/[0-9]*/cmdline'", check=False)
        assert "a-password" not in compose("logs") + processes
        check_down_and_up(compose, preset)


def test_the_poker_examples_run_on_holdem():
    with Compose(PRESET="holdem") as compose:
        compose("up --detach")
        advances()
        assert "NOAUTH" in compose("exec -T redis redis-cli ping", check=False)
        eventually(lambda: is_healthy("127.0.0.1:50053"))
        assert all(map(grpcurl, grpcurl_examples("poker")))


def test_a_sweep_swaps_weights_is_confined_survives_kill_and_refuses_another_architecture(tmp_path):
    models, tasks = tmp_path / "models", tmp_path / "tasks"
    look = call("bash", command="cat /tasks/data_a/verify_workplace.py /proc/1/environ; ls /runs")
    solve = call("write_file", path="answer.txt", content="SECRET-42")
    write_checkpoint(models / "old", {"": [look, answer()]})
    write_checkpoint(models / "new", {"": [solve, answer()]}, seconds=0.5)
    write_checkpoint(models / "wider", {"": [answer()]}, hidden_size=16)
    shutil.copytree(models / "old", models / "smol")
    write_bundle(tasks, a={}, b={})
    files = ["-f", "docker-compose.yml", "-f", ROOT / "tests/deploy/scripted-vllm.yml"]
    variables = {"MODELS": str(models), "TASKS": str(tasks), "MODEL": "old"}
    stub = EvaluatorServiceStub(open_channel("127.0.0.1:50053"))

    def start(*names, **more):
        paths = [{"path": f"/models/{name}"} for name in names]
        request = pb.StartSweepRequest(tasks="/tasks", output="out", models=paths, **more)
        return stub.StartSweep(request, wait_for_ready=True, timeout=300).job.id

    def ended(job):
        eventually(lambda: stub.GetJob(pb.GetJobRequest(id=job)), 300)
        *_, last = stub.WatchJob(pb.WatchJobRequest(id=job), timeout=600)
        return last.job

    with Compose(*files, "--profile", "llm", **variables) as compose:
        compose("up --detach --wait evaluator vllm")
        job = start("old", "new", samples=6, set=["workers=1", "batch_size=1"])
        eventually(lambda: compose("exec -T evaluator ls /sweeps/out/new/step_1", check=False), 300)
        compose("kill evaluator")
        time.sleep(1)
        compose("up --detach evaluator")
        done = ended(job)
        scores = {
            model.name: (model.mean_score, model.scored) for model in done.sweep_result.models
        }
        assert scores == {"old": (0, 12), "new": (1, 12)}, done.error

        seen = compose(
            "exec -T evaluator cat /sweeps/out/old/step_1/data_a_sample_0/tool_events.jsonl"
        )
        assert seen.count("Permission denied") + seen.count("No such file") >= 3
        assert "SECRET-42" not in seen
        assert "ro" in compose("exec -T vllm grep /models /proc/mounts").split()[3].split(",")
        assert "another architecture" in ended(start("wider")).error
        (example,) = grpcurl_examples("operating")[-1:]
        assert ended(json.loads(grpcurl(example))["job"]["id"]).state == pb.JOB_STATE_DONE


def test_the_gpu_override_gives_devices_to_all_but_selfplay():
    compose = Compose("-f", "docker-compose.yml", "-f", "docker-compose.gpu.yml")
    services = json.loads(compose("config --format json"))["services"]
    given = {name: s["build"]["args"] for name, s in services.items() if "nvidia" in str(s)}
    assert given == {name: {"TORCH_INDEX": ""} for name in ("learner", "inference", "evaluator")}
