import re
import subprocess

import psutil
import pytest

from sparring.errors import AccessError, InputError, UnavailableError
from sparring.runtime.access import read_access
from sparring.runtime.bus.client import Client
from sparring.runtime.bus.embedded import server_command, server_input
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.runtime.rpc.listener import Listener
from tests.certificates import self_signed
from tests.commands import command
from tests.processes import SPARRING, any_port, eventually, program

PASSWORD = 'p@ss "w/ord\\'
ESCAPED = "p%40ss%20%22w%2Ford%5C"


@pytest.fixture
def secure_redis(tmp_path):
    """Its URL, less the password."""
    program("redis-server")
    (certificate, key), port = self_signed(tmp_path), any_port()
    tls = f"--tls-port {port} --tls-auth-clients no --tls-cert-file {certificate} --tls-key-file"
    command = [*server_command(tmp_path, 0)[:-1], *tls.split(), key, "-"]
    with subprocess.Popen(dying_with_parent(command), stdin=subprocess.PIPE) as server:
        server.stdin.write(server_input(PASSWORD))
        server.stdin.close()
        url = f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}"
        eventually(lambda: Client(url.replace("//", f"//:{ESCAPED}@")).call("PING"))
        yield url
        server.kill()


def test_redis_over_tls_checks_the_certificate_and_the_password(secure_redis, monkeypatch):
    with pytest.raises(AccessError):
        Client(secure_redis).call("PING")
    monkeypatch.setenv("SPARRING_REDIS_PASSWORD", PASSWORD)
    assert Client(secure_redis).call("PING") == b"PONG"
    with pytest.raises(UnavailableError, match="certificate verify failed"):
        Client(secure_redis.partition("?")[0]).call("PING")
    with pytest.raises(InputError, match="takes a URL"):
        Client(f"{secure_redis}&ssl_ca=x")


@pytest.mark.parametrize("form", ["--redis {0}:{1}@{2}", "--redis={0}{2}&password={1}"])
def test_a_password_in_the_flag_leaves_the_process_list_and_still_works(secure_redis, form):
    flags = form.format("rediss://", ESCAPED, secure_redis.removeprefix("rediss://")).split()
    command = dying_with_parent([*SPARRING, "serve", "selfplay", *flags])
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        said = service.stderr.readline() + service.stderr.readline()
        words = " ".join(service.cmdline())
        service.kill()
    assert "no learner has announced the run" in said
    assert "rediss://127.0.0.1" in words
    assert ESCAPED not in words + said


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
@pytest.mark.parametrize("words", [["serve", "inference"], ["serve", "selfplay"], ["ui", "."]])
def test_listening_beyond_loopback_without_a_token_is_refused(words, host):
    said = command(*words, "--host", host, status=2).stderr
    assert re.search("export SPARRING_TOKEN=.*SPARRING_ACCEPT=open-port", said)


@pytest.mark.parametrize(
    ("name", "value"), [("SPARRING_TOKEN", "t"), ("SPARRING_ACCEPT", "open-redis, open-port")]
)
def test_a_token_or_the_risks_name_allows_any_address(monkeypatch, name, value):
    with pytest.raises(InputError):
        Listener("0.0.0.0", 0).check_guarded(read_access())
    monkeypatch.setenv(name, value)
    Listener("0.0.0.0", 0).check_guarded(read_access())


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"TOKEN": "two words"}, "without spaces"),
        ({"TOKEN_FILE": "{empty}"}, "names an empty file"),
        ({"TOKEN_FILE": "the-secret-itself"}, "does not name a file"),
        ({"TOKEN_FILE": "{key}", "TOKEN": "t"}, "not both"),
        ({"TLS_CERT": "{cert}"}, "set both"),
        ({"TLS_CERT": "{key}", "TLS_KEY": "{key}"}, "not a PEM certificate"),
        ({"TLS_CERT": "{cert}", "TLS_KEY": "{cert}"}, "its unencrypted key"),
        ({"TLS_CERT": "{cert}", "TLS_KEY": "{key}"}, "set SPARRING_TLS_NAME"),
    ],
)
def test_access_that_could_not_work_is_refused_at_once(tmp_path, monkeypatch, variables, cause):
    cert, key = self_signed(tmp_path, "DNS:sparring")
    (empty := tmp_path / "empty").write_text("\n")
    for name, value in variables.items():
        monkeypatch.setenv(f"SPARRING_{name}", value.format(cert=cert, key=key, empty=empty))
    with pytest.raises(InputError, match=cause) as refused:
        read_access().check_reachable_as("127.0.0.1")
    assert "secret-itself" not in str(refused.value)
