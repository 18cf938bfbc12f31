import os

import pytest

from sparring.errors import InputError, UnavailableError
from sparring.runtime.bus.client import Client, RunKeys
from sparring.runtime.bus.experience import ExperienceStream
from sparring.runtime.bus.weights import WeightStream
from sparring.v1.streams_pb2 import Chunk
from tests.processes import RedisServer

CHUNK = Chunk(producer="p", samples=60)


def test_nothing_is_accepted_before_the_learner_opens_the_stream_or_past_the_backlog(redis):
    stream = ExperienceStream(RunKeys(redis.client, "a"))
    assert not stream.offer(CHUNK, 100)
    assert stream.open() == stream.open()
    assert [stream.offer(CHUNK, 100) for _ in range(3)] == [True, True, False]
    first, second = stream.read("0-0", count=9, block_ms=0)
    assert (first.position, second.position, first.data) == (60, 120, CHUNK.SerializeToString())
    stream.mark_read(first.position)
    assert stream.offer(CHUNK, 100)
    assert all(key.startswith("sparring:a:") for key in redis.client.keys("*"))


@pytest.mark.parametrize("installed", [True, False], ids=["as installed", "from the wheel"])
def test_what_the_embedded_server_accepted_survives_kill_9(tmp_path, monkeypatch, installed):
    if not installed:
        monkeypatch.setenv("PATH", "")
    server = RedisServer(tmp_path)
    try:
        stream = ExperienceStream(RunKeys(server.client, "a"))
        epoch = stream.open()
        assert all(stream.offer(CHUNK, 0) for _ in range(200))
        server.kill()
        with pytest.raises(UnavailableError):
            stream.ledger()
        server.start()
        assert (stream.ledger().epoch, stream.ledger().written) == (epoch, 12_000)
        assert len(stream.read("0-0", count=999, block_ms=0)) == 200
    finally:
        server.kill()


def test_weights_travel_in_parts_and_only_the_newest_versions_stay(redis):
    stream, data = WeightStream(RunKeys(redis.client, "a")), os.urandom(9_000_000)
    assert stream.wait_for_newer(0, 10) is None
    for version in (1, 2, 5, 9):
        stream.publish(version, data)
    assert (stream.versions(), stream.wait_for_newer(1, 10)) == ([2, 5, 9], 9)
    assert stream.wait_for_newer(9, 10) is None
    assert stream.fetch(9) == data
    assert len(redis.client.keys("sparring:a:part:*")) == 3 * 3
    with pytest.raises(UnavailableError, match="replaced"):
        stream.fetch(1)
    redis.client.call("SETRANGE", "sparring:a:part:9:1", 0, "spoiled")
    with pytest.raises(InputError, match="does not match its hash"):
        stream.fetch(9)


def test_a_server_that_may_evict_is_refused_and_one_that_may_forget_is_warned_of(redis):
    assert redis.client.check_server() == []
    redis.client.call("CONFIG", "SET", "appendonly", "no")
    assert "appendonly off" in redis.client.check_server()[0]
    redis.client.call("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(InputError, match="noeviction"):
        redis.client.check_server()


def test_a_url_that_is_not_one_is_refused():
    with pytest.raises(InputError, match="takes a URL"):
        Client("localhost:6379")
