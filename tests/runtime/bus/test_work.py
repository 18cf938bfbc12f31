import time

import pytest

from sparring.runtime.bus import work
from sparring.runtime.bus.client import RunKeys
from sparring.v1.streams_pb2 import WorkUnit


@pytest.fixture
def stream(redis):
    stream = work.WorkStream(RunKeys(redis.client, "test"))
    assert stream.claim(1) is None
    stream.replace([WorkUnit(key=[1, 0, chunk], version=7) for chunk in range(2)])
    return stream


def test_each_unit_goes_to_one_lane_until_it_is_abandoned(stream):
    first, second = stream.claim(1), stream.claim(1)
    assert ([*first.unit.key], [*second.unit.key], stream.claim(1)) == ([1, 0, 0], [1, 0, 1], None)
    stream.finish(first)
    stream.abandon(second)
    assert not stream.is_empty()
    assert stream.claim(1) == second
    stream.finish(second)
    assert stream.is_empty()


def test_a_claim_that_is_not_renewed_lapses(stream, monkeypatch):
    monkeypatch.setattr(work, "ABANDONED_MS", 1500)
    kept, dropped = stream.claim(1), stream.claim(1)
    time.sleep(1.6)
    stream.renew(kept)
    assert (stream.claim(1), stream.claim(1)) == (dropped, None)


def test_replaced_units_are_never_handed_out_again(stream):
    old = stream.claim(1)
    stream.replace([WorkUnit(key=[1, 0, 0], version=8)])
    stream.abandon(old)
    stream.finish(old)
    assert (stream.claim(1).unit.version, stream.claim(1)) == (8, None)
