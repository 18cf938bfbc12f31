import os
import subprocess

import pytest

from sparring.errors import InputError, UnavailableError
from sparring.runtime.bus.client import Client, RunKeys
from sparring.runtime.bus.embedded import server_command
from sparring.runtime.bus.experience import ExperienceStream
from sparring.runtime.bus.weights import WeightStream
from sparring.v1.streams_pb2 import Chunk
from tests.processes import RedisServer, eventually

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


def test_a_server_that_is_loading_its_log_is_waited_for_and_not_refused(redis):
    for number in range(5000):  # it answers once in 1,024 commands while it loads
        redis.client.call("SET", number, 1)
    redis.kill()
    command = [*server_command(redis.folder, redis.port)[:-1], "--key-load-delay", "300"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as slow:
        try:
            eventually(lambda: b"loading:1" in redis.client.call("INFO"))
            with pytest.raises(UnavailableError, match="loading"):
                redis.client.check_server()
            eventually(lambda: redis.client.check_server() is None)
        finally:
            slow.kill()


def test_a_server_that_may_forget_is_refused_unless_it_has_a_replica(redis, tmp_path, monkeypatch):
    redis.client.call("CONFIG", "SET", "appendonly", "no", "repl-diskless-sync-delay", 0)
    with pytest.raises(InputError, match="config set appendonly yes"):
        redis.client.check_server()
    with monkeypatch.context() as patch:
        patch.setenv("SPARRING_ACCEPT", "forgetful-redis")
        redis.client.check_server()
    replica = RedisServer(tmp_path / "replica", "--replicaof", "127.0.0.1", str(redis.port))
    try:
        eventually(lambda: b"connected_slaves:1" in redis.client.call("INFO"))
        redis.client.check_server()
    finally:
        replica.kill()


def test_a_server_without_a_password_is_refused_if_there_is_a_token(redis, monkeypatch):
    monkeypatch.setenv("SPARRING_TOKEN", "t")
    with pytest.raises(InputError, match="requirepass"):
        redis.client.check_server()


def test_a_server_that_may_evict_is_refused(redis):
    redis.client.check_server()
    redis.client.call("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(InputError, match="noeviction"):
        redis.client.check_server()


def test_a_url_that_is_not_one_is_refused():
    with pytest.raises(InputError, match="takes a URL"):
        Client("localhost:6379")
