import json
import os

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.v1 import evaluator_pb2 as pb
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from tests.processes import Service, eventually, is_healthy, refusal
from tests.sweeps import LAUNCH, alive_with, read, write_bundle

SOLVE = {"": [call("write_file", path="answer.txt", content="SECRET-42"), answer()]}


@pytest.fixture
def evaluator(tmp_path, redis):
    """With no Redis and no run."""
    redis.kill()
    write_bundle(tmp_path / "open/bundle", a={}, b={})
    (config := tmp_path / "sweep.toml").write_text(f"vllm.command = {json.dumps(LAUNCH)}")
    flags = ["--folder", tmp_path / "own", "--sweep-folder", tmp_path / "open"]
    with Service(
        "evaluator", EvaluatorServiceStub, redis, *flags, "--sweep-config", config
    ) as found:
        eventually(lambda: is_healthy(found.address))
        yield found


def request(**changes):
    usual = {"tasks": "bundle", "output": "out", "models": [{"path": "m"}]}
    return pb.StartSweepRequest(**usual | changes)


def test_a_sweep_resumes_after_kill_9_and_gives_its_scores(tmp_path, evaluator):
    write_checkpoint(tmp_path / "open/m", SOLVE, seconds=0.1)
    job = evaluator.stub.StartSweep(request(samples=10, set=["workers=1", "batch_size=1"])).job
    (first, *_) = eventually(lambda: list(tmp_path.glob("open/out/m/step_1/*")))
    evaluator.kill()
    before = read(first, "trajectory")
    evaluator.start()
    eventually(lambda: evaluator.stub.GetJob(pb.GetJobRequest(id=job.id)))
    *_, last = evaluator.stub.WatchJob(pb.WatchJobRequest(id=job.id))
    assert last.job.state == pb.JOB_STATE_DONE, last.job.error
    (score,) = last.job.sweep_result.models
    assert (score.name, score.mean_score, score.scored, score.unscored) == ("m", 1, 20, 0)
    assert read(first, "trajectory") == before


def test_cancelling_leaves_no_process(tmp_path, evaluator):
    mark = f"98.{os.getpid()}"
    model = write_checkpoint(tmp_path / "open/m", {"": [call("bash", command=f"sleep {mark}")]})
    job = evaluator.stub.StartSweep(request()).job
    eventually(lambda: ["sleep", mark] in alive_with(mark))
    cancelled = evaluator.stub.CancelJob(pb.CancelJobRequest(id=job.id)).job
    assert cancelled.state == pb.JOB_STATE_CANCELLED
    eventually(lambda: not alive_with(mark) and not alive_with(model), 10)


def test_a_request_names_no_program_and_no_path_outside(tmp_path, evaluator):
    write_checkpoint(tmp_path / "open/m", SOLVE)
    (tmp_path / "open/link").symlink_to(tmp_path)
    cases = [
        ({"output": "../out"}, "output needs a path inside"),
        ({"output": "link/out"}, "output needs a path inside"),
        ({"tasks": str(tmp_path)}, "tasks needs a path inside"),
        ({"models": [{"name": "a|/b", "path": "m"}]}, "a model's name"),
        ({"models": [{"path": "bundle"}]}, "no config.json"),
        ({"models": []}, "needs models"),
        ({"set": ["vllm.command=true"]}, "is for the operator"),
        ({"set": ["sandbox.kind=off"]}, "is for the operator"),
        ({"set": ["sampling.top_p=2"]}, "sampling.top_p should be"),
    ]
    for change, cause in cases:
        code, details = refusal(evaluator.stub.StartSweep, request(**change))
        assert (code, cause in details) == ("INVALID_ARGUMENT", True), details
    assert not evaluator.stub.ListJobs(pb.ListJobsRequest()).jobs
