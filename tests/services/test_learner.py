import shutil
import time

import numpy as np
import pytest

from sparring.runs.folder import find_model
from sparring.runs.model_file import read_model
from sparring.runtime.bus.presence import live_runs
from sparring.v1 import learner_pb2 as pb
from tests.builders import chunk_of
from tests.processes import LearnerProcess, eventually, is_healthy, refusal, sparring


@pytest.fixture
def learner(redis, tmp_path):
    with LearnerProcess(redis, tmp_path / "run") as process:
        yield process


def test_each_chunk_is_ingested_once_or_refused_with_its_reason_across_kill_9(learner, redis):
    learner.send(1, 2, 2)
    redis.client.call("XADD", learner.keys.key("experience"), "*", "chunk", b"\xff\xff")
    learner.stream.offer(chunk_of("another run", 3), 0)
    learner.send(3, values=np.full(50, np.nan, np.float32))
    learner.send(4)
    learner.reaches(150)
    learner.stub.SaveCheckpoint(pb.SaveCheckpointRequest())
    learner.send(*range(5, 21))
    learner.reaches(950)
    eventually(lambda: learner.status().metrics)

    learner.kill()
    announced = learner.weights.versions()[-1]
    learner.send(4, 21)
    learner.start()
    learner.reaches(1000)
    assert learner.status().chunks == 20
    assert dict(learner.status().refused) == {
        "a repeat": 2,
        "not a chunk": 1,
        "from another run": 1,
        "a value target is not between -1 and 1": 1,
    }
    assert learner.status().version > announced


def test_pause_resume_watch_and_checkpoints(learner):
    learner.stub.Pause(pb.PauseRequest())
    learner.send(*range(1, 11))
    eventually(lambda: learner.status().backlog == 500)
    saved = learner.stub.SaveCheckpoint(pb.SaveCheckpointRequest()).checkpoint
    assert (learner.status().state, saved.samples) == ("paused", 0)
    assert find_model(saved.path).version == saved.version == learner.status().version
    assert learner.stub.ListCheckpoints(pb.ListCheckpointsRequest()).checkpoints[-1] == saved

    watchers = [learner.stub.WatchMetrics(pb.WatchMetricsRequest(), timeout=120) for _ in range(8)]
    assert [next(watcher).version for watcher in watchers] == [saved.version] * 8
    ninth = refusal(lambda r, timeout: next(learner.stub.WatchMetrics(r)), pb.WatchMetricsRequest())
    assert ninth[0] == "RESOURCE_EXHAUSTED"
    assert is_healthy(learner.address)
    learner.stub.Resume(pb.ResumeRequest())
    assert next(watchers[0]).metrics["policy_loss"] > 0
    learner.reaches(500)


def test_stopping_saves_everything_that_redis_accepted(learner, redis):
    learner.stub.Pause(pb.PauseRequest())
    learner.send(*range(1, 41))
    learner.stop()
    assert learner.folder.checkpoints.verified_newest()[1].progress.samples == 2000
    assert live_runs(redis.client) == []


def test_when_redis_comes_back_empty_the_run_is_announced_again_and_the_loss_reported(
    learner, redis
):
    learner.send(1, 2)
    learner.reaches(100)
    learner.stub.Pause(pb.PauseRequest())
    learner.send(3)
    eventually(lambda: learner.status().backlog == 50)
    before = learner.status().version
    redis.kill()
    shutil.rmtree(redis.folder)
    redis.start()
    assert eventually(learner.weights.versions)[0] > before
    assert eventually(lambda: live_runs(redis.client)) == [learner.keys.run_id]
    learner.stub.Resume(pb.ResumeRequest())
    learner.send(2, 4)
    learner.reaches(150)
    assert learner.status().lost_samples == 50


def test_the_stream_is_trimmed_only_behind_the_older_of_two_checkpoints(redis, tmp_path):
    changes = ["checkpoints.max_untrimmed_mb=1", "training.samples_per_insert=0.001"]
    with LearnerProcess(redis, tmp_path / "run", *changes) as learner:
        learner.send(*range(1, 41), count=500)  # about 5 MB, and no pass ever ends
        learner.reaches(20_000)
        learner.stub.Pause(pb.PauseRequest())
        entries, store = (
            learner.stream.read("0-0", count=99, block_ms=0),
            learner.folder.checkpoints,
        )
    assert sum(len(entry.data) for entry in entries) < 1.5 * 2**20
    assert entries[0].id == store.manifest(store.paths()[-2]).progress.cursor
    assert len(store.paths()) == 3


def test_a_run_starts_from_the_model_given_and_admits_no_second_learner(redis, tmp_path, untrained):
    run, flags = tmp_path / "run", ["--model", untrained, "--seed", "7"]
    with LearnerProcess(redis, run, flags=flags) as learner:
        for name, array in read_model(untrained).weights.items():
            assert np.array_equal(find_model(str(run)).weights[name], array)
        second = ["serve", "learner", "--run", run, "--redis", redis.url, "--port", 0]
        assert "trained by another process" in sparring(*second, status=2).stderr
        time.sleep(1)
        assert live_runs(redis.client) == [learner.keys.run_id]


def test_a_setting_changed_on_resuming_is_logged(learner, redis, capfd):
    learner.stop()
    with LearnerProcess(redis, learner.folder.path, "training.batch_size=32"):
        assert "training.batch_size changes from 64 to 32" in capfd.readouterr().err
