"""The learner's two threads, taken in turns, in the orders that real processes seldom show."""

import pytest

from sparring.runs.folder import RunFolder
from sparring.runs.sources import read_overrides
from sparring.runtime.bus.client import RunKeys
from sparring.runtime.bus.experience import ExperienceStream
from sparring.runtime.bus.presence import Lease
from sparring.training.learner.learner import Learner
from sparring.training.learner.monitor import RunMonitor
from sparring.v1.streams_pb2 import RunSpec
from tests.builders import TINY, chunk_of


@pytest.fixture
def learner(redis, tmp_path):
    folder = RunFolder(tmp_path / "run")
    run = folder.plan(read_overrides("xiangqi", TINY), None)
    with folder.hold():
        folder.adopt(run)
        lease = Lease(RunKeys(redis.client, run.id), RunSpec(run_id=run.id), b"test")
        learner = Learner(folder, run, RunMonitor(lease, lambda: None))
        learner.sync()
        yield learner


@pytest.mark.parametrize("first_to_see_the_new_stream", ["learner", "monitor"])
def test_unread_samples_are_reported_lost_once(learner, redis, first_to_see_the_new_stream):
    stream = ExperienceStream(keys := learner.monitor.lease.run)
    assert stream.offer(chunk_of(keys.run_id, 1), 0)
    learner.monitor.observe()
    redis.client.call("FLUSHALL")
    if first_to_see_the_new_stream == "monitor":
        stream.open()  # the learner's first step in joining
        learner.monitor.observe()
    for _ in range(2):
        learner.sync()
        learner.monitor.observe()
        assert learner.progress.lost_samples == 50
