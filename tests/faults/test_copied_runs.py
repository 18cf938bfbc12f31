"""A copy of a run folder keeps apart from the original, and a moved one carries on."""

import shutil

import pytest

from sparring.errors import InputError
from sparring.runs.folder import RunFolder
from sparring.runs.ownership import check_owner, note_publisher
from sparring.runs.sources import read_overrides
from sparring.runtime.bus.client import RunKeys
from sparring.v1.learner_pb2 import SaveCheckpointRequest
from tests.commands import command
from tests.processes import LearnerProcess, RedisServer, contents, sparring


def test_a_copy_is_refused_unchanged_on_the_originals_redis_and_a_moved_run_is_not(redis, tmp_path):
    run, copy, shared = tmp_path / "run", tmp_path / "copy", ["--redis", redis.url, "--port", 0]
    train = ["train", "xiangqi", "--run", copy, "--samples", 1, "--set", "seed=5", *shared]
    with LearnerProcess(redis, run) as original:
        (run / "evaluator/jobs").mkdir(parents=True)
        shutil.copytree(run, copy)
        before = contents(copy)
        assert f"by another learner, in {run}" in command(*train, status=2).stderr
        sparring(
            "serve", "evaluator", "--folder", copy / "evaluator", *shared, status=2, timeout=60
        )
        original.send(1)
        original.reaches(50)
        original.stub.SaveCheckpoint(SaveCheckpointRequest())
        original.send(2)
        version = original.status().version
    moved = run.rename(tmp_path / "moved")
    assert f"version {version} that {copy} did not make" in command(*train, status=2).stderr
    sparring("serve", "learner", "--run", copy, "--set", "seed=5", *shared, status=2, timeout=60)
    assert contents(copy) == before
    with LearnerProcess(redis, moved) as resumed:
        resumed.reaches(100)


@pytest.fixture
def folder(tmp_path):
    folder = RunFolder(tmp_path / "run")
    with folder.hold():
        folder.adopt(folder.plan(read_overrides("kuhn"), None))
    folder.note_announced(10, 0, "shared")
    return folder


def test_a_copy_that_has_outrun_the_original_elsewhere_is_still_a_copy(redis, folder):
    keys = RunKeys(redis.client, folder.stored()[0])
    folder.note_announced(500, 0, "its own")
    note_publisher(keys, folder, "shared", 10)
    check_owner(keys, folder)
    note_publisher(keys, folder, "shared", 11)
    with pytest.raises(InputError, match="version 11"):
        check_owner(keys, folder)


def test_the_redis_inside_a_folder_is_its_own_though_it_was_copied_a_moment_later(folder):
    server = RedisServer(folder.redis)
    try:
        keys = RunKeys(server.client, folder.stored()[0])
        note_publisher(keys, folder, "shared", 11)
        assert check_owner(keys, folder) is None
    finally:
        server.kill()
