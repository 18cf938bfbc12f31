"""Servers that cannot carry a run are refused at once."""

import subprocess

import pytest

from sparring.errors import InputError
from sparring.runtime.bus.client import Client
from sparring.runtime.bus.embedded import server_command
from tests.processes import RedisServer, any_port


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--cluster-enabled yes --cluster-port {}", "in cluster mode"),
        ("--replicaof 127.0.0.1 {}", "is a replica"),
    ],
)
def test_a_cluster_or_a_replica_is_refused(tmp_path, flags, cause):
    server = RedisServer(tmp_path / "redis", *flags.format(any_port()).split())
    try:
        with pytest.raises(InputError, match=cause):
            server.client.check_server()
    finally:
        server.kill()


def test_redis_before_7_is_refused(monkeypatch):
    monkeypatch.setattr(Client, "call", lambda *_: b"# Server\r\nredis_version:6.2.14\r\n")
    with pytest.raises(InputError, match=r"version 6\.2\.14; use Redis 7"):
        Client("redis://127.0.0.1").check_server()


@pytest.mark.parametrize(("version", "used"), [("6.0.16", False), ("7.0.15", True), ("", False)])
def test_a_server_on_the_path_is_used_only_if_it_is_new_enough(
    tmp_path, monkeypatch, version, used
):
    (program := tmp_path / "redis-server").write_text(f"#!/bin/sh\necho Redis server v={version}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    chosen = server_command(tmp_path, 1)[0]
    assert (chosen == str(program)) == used
    assert b" v=" in subprocess.check_output([chosen, "--version"])
