import threading
import time

import pytest

from sparring.runtime.load import Load
from sparring.training.learner.bottleneck import RunSnapshot, judge
from sparring.v1.streams_pb2 import Replica


@pytest.mark.parametrize(
    ("selfplay", "inference", "learner", "named"),
    [
        ({"predicting": 0.3}, {"busy": 0.4}, 0.3, "selfplay"),
        ({"predicting": 0.3}, {"busy": 0.4}, 1, "selfplay"),  # with the rate limit off
        ({"predicting": 0.8}, {"busy": 0.9}, 0.3, "inference"),
        ({"predicting": 0.8}, {"busy": 0.3, "cpu": 1}, 0.3, "inference"),  # gRPC, not the network
        ({"predicting": 0.8, "starved": 0.6}, {"busy": 1}, 0.3, "cores"),
        ({"held": 0.6, "starved": 0.6}, {"busy": 0.2}, 1, "learner"),
        ({"idle": 0.7}, {"busy": 0.1}, 0.8, "learner"),
        ({"idle": 0.9}, {"busy": 0.1}, 0.2, "units"),
        ({"held": 0.7}, {"busy": 0.1}, 0.2, "redis"),
        ({}, {}, 0, ""),
        (None, {}, 0, "selfplay"),
        ({"predicting": 1}, None, 0, "inference"),
    ],
)
def test_the_bottleneck_follows_from_who_waits_for_whom(selfplay, inference, learner, named):
    players, servers = ([] if s is None else [Replica(load=s)] for s in (selfplay, inference))
    snapshot = RunSnapshot(learner={"busy": learner}, selfplay=players, inference=servers)
    assert judge(snapshot).bottleneck == named


def test_a_wait_that_has_not_ended_counts_for_its_threads_share():
    load, waiting, over = Load(threads=2), threading.Event(), threading.Event()

    def wait():
        with load.doing("held"):
            waiting.set()
            over.wait()

    threading.Thread(target=wait).start()
    waiting.wait()
    load.shares()
    time.sleep(0.05)
    assert load.shares()["held"] == pytest.approx(0.5)
    over.set()


def test_spending_the_surplus_is_advised_only_where_that_could_be_turned_on():
    replicas = [Replica(load={"held": 0.6})]
    snapshot = RunSnapshot(learner={"busy": 1}, selfplay=replicas, inference=replicas)
    assert "spend_surplus" in judge(snapshot, could_spend_surplus=True).advice
    assert "spend_surplus" not in judge(snapshot).advice
