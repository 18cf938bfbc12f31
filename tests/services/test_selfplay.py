from pathlib import Path

import psutil

from sparring.runtime.bus.presence import live_replicas
from sparring.v1 import selfplay_pb2 as pb
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from sparring.v1.selfplay_pb2_grpc import SelfplayServiceStub
from sparring.v1.streams_pb2 import Chunk
from tests.builders import tiny_model, tiny_settings
from tests.processes import Service, eventually
from tests.services.stand_in import StandInLearner


def test_a_replica_waits_for_the_backlog_follows_new_weights_and_drains(redis):
    learner = StandInLearner(redis, tiny_settings("services.max_backlog=500"))
    learner.publish(tiny_model())
    with (
        Service("inference", InferenceServiceStub, redis) as inference,
        Service(
            "selfplay",
            SelfplayServiceStub,
            redis,
            *("--inference", inference.address),
            new_interpreter=True,  # to see what it imports
        ) as replica,
    ):

        def status():
            return replica.stub.GetStatus(pb.SelfplayServiceGetStatusRequest())

        eventually(lambda: status().state == "waiting")
        assert 500 <= learner.experience.ledger().written < 1000
        assert [found.address for found in live_replicas(learner.keys)] == [replica.address]
        if psutil.LINUX:
            assert "libtorch" not in Path(f"/proc/{replica.process.pid}/maps").read_text()

        inference.kill()
        learner.publish(tiny_model(version=2))
        learner.experience.mark_read(learner.experience.ledger().written)
        inference.start()
        eventually(lambda: status().version == 2 and status().state == "waiting")

        full = learner.experience.ledger().written
        replica.stub.Drain(pb.DrainRequest())
        assert replica.process.wait(60) == 0
    assert learner.experience.ledger().written > full  # it handed in what it was holding
    assert live_replicas(learner.keys) == []
    sequences = {}
    for entry in learner.experience.read("0-0", count=10_000, block_ms=0):
        chunk = Chunk.FromString(entry.data)
        sequences.setdefault(chunk.producer, []).append(chunk.sequence)
    assert len(sequences) == 2
    assert all(numbers == list(range(1, len(numbers) + 1)) for numbers in sequences.values())


def test_a_replica_given_two_inference_addresses_outlives_either_and_logs_an_outage(
    redis, tmp_path
):
    learner, log = StandInLearner(redis, tiny_settings()), tmp_path / "log"
    learner.publish(tiny_model())

    def plays_on():
        learner.experience.mark_read(before := learner.experience.ledger().written)
        eventually(lambda: learner.experience.ledger().written > before + 1000)

    with (
        Service("inference", InferenceServiceStub, redis) as first,
        Service("inference", InferenceServiceStub, redis) as second,
    ):
        both = f"{first.address},{second.address}"
        with Service("selfplay", SelfplayServiceStub, redis, "--inference", both, log=log):
            plays_on()
            first.kill()
            plays_on()
            second.kill()
            eventually(lambda: "waiting: " in log.read_text())
            first.start()
            plays_on()
            eventually(lambda: "no longer waiting" in log.read_text())
