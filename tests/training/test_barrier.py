"""A real learner, with the replicas' part played by the test."""

import itertools
import shutil

import pytest

from sparring.runtime.bus.work import WorkStream
from sparring.runtime.wire import pack
from sparring.v1 import learner_pb2 as pb
from sparring.v1.streams_pb2 import Chunk
from tests.builders import LocalDeepCfr
from tests.processes import LearnerProcess, eventually

CHANGES = ["traversal.traversals=300", "traversal.unit=100", "training.final_policy_steps=1"]


class Replica:
    def __init__(self, learner):
        self.learner, self.work = learner, WorkStream(learner.keys)
        self.local, self.sequences = LocalDeepCfr("kuhn", *CHANGES), itertools.count(1)

    def claim(self):
        return eventually(lambda: self.work.claim(50))

    def do(self, claim, version=None):
        experience = self.local.do(tuple(claim.unit.key))
        chunk = Chunk(
            run_id=self.learner.keys.run_id,
            producer="test",
            sequence=next(self.sequences),
            samples=experience.samples,
            version=version or claim.unit.version,
        )
        pack(experience.arrays, chunk.arrays)
        assert self.learner.stream.offer(chunk, 0)
        self.work.finish(claim)
        return [*claim.unit.key]

    def carry_on(self, units):
        return [self.do(self.claim()) for _ in range(units)]

    def learner_holds(self, chunks):
        eventually(lambda: self.learner.status().chunks == chunks)


@pytest.fixture
def replica(redis, tmp_path):
    with LearnerProcess(redis, tmp_path / "run", *CHANGES, preset="kuhn") as learner:
        yield Replica(learner)


def test_a_unit_made_with_old_weights_is_refused_and_issued_again(replica):
    assert replica.carry_on(3) == [[1, 0, 0], [1, 0, 1], [1, 0, 2]]
    claim = replica.claim()
    replica.do(claim, version=claim.unit.version - 1)
    assert replica.carry_on(4) == [[1, 1, 1], [1, 1, 2], [1, 1, 0], [2, 0, 0]]
    assert replica.learner.status().refused == {"made with the wrong weight version": 1}


def test_a_restarted_learner_replays_the_stream_and_issues_only_what_is_missing(replica):
    replica.carry_on(14)
    replica.learner_holds(14)
    before = replica.learner.status()
    replica.learner.kill()
    replica.work.replace([])
    replica.learner.start()
    claim = replica.claim()
    assert [*claim.unit.key] == [3, 0, 2]
    after = replica.learner.status()
    assert claim.unit.version == after.version > before.version
    assert (after.samples, after.refused) == (before.samples, {})
    assert after.metrics == before.metrics


def test_a_checkpoint_in_the_middle_of_an_iteration_keeps_its_units_even_if_redis_is_lost(
    replica, redis
):
    replica.carry_on(4)
    replica.learner_holds(4)
    under_way = replica.claim()
    replica.learner.stub.SaveCheckpoint(pb.SaveCheckpointRequest())
    replica.do(under_way)  # a new version, but the same weights
    replica.learner_holds(5)
    replica.learner.stop()
    redis.kill()
    shutil.rmtree(redis.folder)
    redis.start()
    replica.learner.start()
    assert replica.carry_on(2) == [[1, 1, 2], [2, 0, 0]]
    assert replica.learner.status().metrics["traversals"] == 600
