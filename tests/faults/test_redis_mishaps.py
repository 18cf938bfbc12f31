"""Redis empty, full or written to by a stranger, under a run that needs work units and weights."""

import dataclasses
import shutil
import signal

import numpy as np
import pytest

from sparring.runs.model_file import decode_model
from sparring.runtime.bus.experience import ExperienceStream
from sparring.runtime.bus.presence import live_replicas
from sparring.runtime.bus.weights import WeightStream
from sparring.runtime.bus.work import WorkStream
from sparring.v1 import learner_pb2 as pb
from sparring.v1.inference_pb2 import InferenceServiceGetStatusRequest
from sparring.v1.inference_pb2_grpc import InferenceServiceStub
from sparring.v1.selfplay_pb2_grpc import SelfplayServiceStub
from sparring.v1.streams_pb2 import WorkUnit
from tests.builders import tiny_model, tiny_settings
from tests.cluster import Cluster
from tests.commands import command
from tests.processes import any_port, eventually, is_healthy
from tests.services.stand_in import StandInLearner


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), "leduc", installed_redis=True) as cluster:
        yield cluster


@pytest.fixture
def cluster(running):
    running.advances()
    yield running
    running.advances()
    assert running.folder.checkpoints.verified_newest()


def paused(cluster):
    """With every open unit handed in and some unread. Returns the samples in those."""

    def unread():
        cluster.learner.stub.Pause(pb.PauseRequest())
        eventually(WorkStream(cluster.keys).is_empty)
        ledger = ExperienceStream(cluster.keys).ledger()
        if ledger.written == ledger.read:
            resume(cluster)
        return ledger.written - ledger.read

    return eventually(unread)


def resume(cluster):
    cluster.learner.stub.Resume(pb.ResumeRequest())


def test_redis_restarted_empty_gets_spec_weights_and_work_again(cluster):
    unread = paused(cluster)
    eventually(lambda: cluster.status().backlog == unread)  # it can report only what it has seen
    resume_from = cluster.status().metrics["iterations"]
    cluster.redis.kill()
    resume(cluster)
    assert "cannot use Redis" in eventually(
        lambda: (now := cluster.status()).bottleneck == "redis" and now.advice
    )
    shutil.rmtree(cluster.redis.folder)
    cluster.redis.start()
    assert eventually(lambda: cluster.status().lost_samples) == unread
    # It may have finished one iteration from what it had read, with no Redis.
    eventually(lambda: cluster.advances().metrics["iterations"] > resume_from + 1)


def test_out_of_memory_the_learner_makes_room_or_says_that_it_cannot(cluster):
    call, lost = cluster.redis.client.call_if_room, cluster.status().lost_samples
    used = int(call("INFO", "memory").split(b"used_memory:")[1].split()[0])
    call("CONFIG", "SET", "maxmemory", used + 500_000)
    eventually(lambda: b"errorstat_OOM" in call("INFO", "errorstats"))
    cluster.advances(versions=40)

    call("CONFIG", "SET", "maxmemory", 1)
    eventually(lambda: "out of memory" in cluster.status().advice)
    assert cluster.learner.stub.SaveCheckpoint(pb.SaveCheckpointRequest()).checkpoint.samples
    eventually(lambda: live_replicas(cluster.keys))
    call("CONFIG", "SET", "maxmemory", 0)
    assert cluster.advances().lost_samples == lost


@pytest.mark.parametrize("position", ["0", "9" * 18, "x"])
def test_a_malformed_chunk_is_refused_whatever_position_it_claims(cluster, position):
    before = cluster.status().refused["not a chunk"]
    paused(cluster)
    call, key = cluster.redis.client.call, cluster.keys.key
    call("XADD", key("experience"), "*", "chunk", b"\xff", "position", position)
    resume(cluster)
    eventually(lambda: cluster.status().refused["not a chunk"] == before + 1)


def test_malformed_work_units_are_dropped(cluster):
    paused(cluster)
    version, call = cluster.status().version, cluster.redis.client.call
    units = [WorkUnit(key=key, version=version) for key in ([1], [1, 2, 0], [1, 0, 2**32 - 1])]
    for data in (b"\xff", *(unit.SerializeToString() for unit in units)):
        call("XADD", cluster.keys.key("work"), "*", "unit", data)
    eventually(lambda: cluster.selfplay.log.read_text().count("dropped an entry") == 4)
    resume(cluster)


def test_malformed_announcements_are_passed_over(cluster):
    call, key = cluster.redis.client.call, cluster.keys.key
    for name in ("replica:stranger", "inference:stranger", "rating", "spec"):
        call("SET", key(name), b"\xff")
    call("XADD", key("weights"), "*", "version", b"\xff")
    cluster.advances(versions=4)
    eventually(lambda: cluster.status().replica_addresses == [cluster.selfplay.address])


def test_weights_that_are_not_finite_are_never_served(cluster):
    paused(cluster)
    stream = WeightStream(cluster.keys)
    good = decode_model(stream.fetch(stream.versions()[-1]), "")
    status = InferenceServiceGetStatusRequest()
    eventually(lambda: cluster.inference.stub.GetStatus(status).version == good.version)
    weights = {name: array * np.nan for name, array in good.weights.items()}
    bad = dataclasses.replace(good, version=good.version + 1, weights=weights)
    stream.publish(bad.version, bad.encode())
    eventually(lambda: "weights that are not finite" in cluster.inference.log.read_text())
    assert cluster.inference.stub.GetStatus(status).version == good.version
    resume(cluster)


def test_weights_that_arrive_damaged_are_published_again(cluster):
    paused(cluster)
    cluster.inference.kill()
    version = cluster.status().version
    cluster.redis.client.call("SETRANGE", cluster.keys.key(f"part:{version}:0"), 99, "spoiled")
    cluster.inference.start()
    status = InferenceServiceGetStatusRequest()
    assert eventually(lambda: cluster.inference.stub.GetStatus(status).version) == version + 1
    assert "does not match its hash" in cluster.inference.log.read_text()
    resume(cluster)


def test_status_names_a_replica_that_cannot_reach_inference_and_a_learner_that_hangs(cluster):
    astray = cluster.add_replica("selfplay-astray", wrong := f"127.0.0.1:{any_port()}")
    cluster.selfplay.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: f"{astray.address} says: {wrong}" in cluster.status().advice)
    finally:
        cluster.selfplay.process.send_signal(signal.SIGCONT)
    cluster.services.pop("selfplay-astray").stop()
    cluster.learner.process.send_signal(signal.SIGSTOP)
    try:
        assert "does not answer" in command("status", cluster.folder.path, status=1).stderr
    finally:
        cluster.learner.process.send_signal(signal.SIGCONT)


def test_replicas_of_another_run_that_share_the_name_or_the_redis_do_no_harm(cluster):
    old = StandInLearner(cluster.redis, tiny_settings(), "old")
    old.publish(tiny_model(run_id="old"))
    stale = cluster.add("inference-old", InferenceServiceStub, "--run-id", "old")
    eventually(lambda: is_healthy(stale.address))
    flags = ["--run-id", "old", "--inference", cluster.inference.address]
    lost = cluster.add("selfplay-old", SelfplayServiceStub, *flags)
    eventually(lambda: f"serves run {cluster.keys.run_id}, not 'old'" in lost.log.read_text())
    cluster.redis.client.call("DEL", old.keys.key("learner"))

    both = f"ipv4:{stale.address},{cluster.inference.address}"
    refused, first = dict(cluster.status().refused), cluster.services.pop("selfplay")
    cluster.services["selfplay"] = cluster.add_replica("selfplay-2", both)
    first.stop()
    assert cluster.advances(versions=10).refused.keys() <= {
        *refused,
        "a work unit that is not open",
    }
    assert old.experience.ledger().written == 0
    for name in ("inference-old", "selfplay-old"):
        cluster.services.pop(name).stop()
    cluster.selfplay = cluster.services["selfplay"]
