"""The page's server and /metrics as a client sees them, with no browser."""

import contextlib
import json
import logging
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from sparring.errors import InputError
from sparring.runtime import http_server
from sparring.runtime.access import read_access
from sparring.runtime.metrics_server import serving_metrics
from sparring.runtime.rpc.listener import Listener
from sparring_web.api import Api
from sparring_web.site import HEADERS, serving_page
from tests.certificates import self_signed
from tests.processes import call_page, eventually

ANY_PORT = Listener("127.0.0.1", 0)
HALF_A_BODY = b"POST /api/x HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"


@pytest.fixture
def url(tmp_path):
    with serving_page([tmp_path], ANY_PORT, ["Lab.test"]) as served:
        yield served


def fetch(url, body=None, context=None, **headers):
    """The response, whatever its status, with its body as `text`."""
    request = urllib.request.Request(url, body, headers)
    try:
        response = urllib.request.urlopen(request, timeout=60, context=context)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        response.text = response.read().decode()
    return response


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20)


def is_dropped(connection):
    with contextlib.suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def answer_with(monkeypatch, method):
    def call(_self, _name, _body):
        return method()

    monkeypatch.setattr(Api, "_call", call)


def test_every_response_has_the_security_headers_and_none_is_logged(url, caplog):
    caplog.set_level(logging.INFO)
    responses = [
        fetch(url),
        fetch(f"{url}/app.js"),
        fetch(f"{url}/../site.py"),
        fetch(url, Host="other.test"),
        fetch(f"{url}/api/page/watch", b"not json"),
    ]
    assert [response.status for response in responses] == [200, 200, 404, 403, 400]
    for response in responses:
        assert [(name, response.headers[name]) for name, _ in HEADERS] == list(HEADERS)
    assert responses[1].headers["Content-Type"] == "text/javascript; charset=utf-8"
    assert "--allow-host" in responses[3].text
    assert not caplog.records


def test_an_allowed_name_is_served_and_another_site_may_only_link_to_the_page(url):
    assert fetch(url, Host="lab.TEST:80").status == 200
    linked = {"Sec-Fetch-Site": "cross-site"}
    assert [fetch(f"{url}/{path}", **linked).status for path in ("", "app.js")] == [200, 403]


def test_a_body_over_the_limit_is_refused_with_or_without_a_length(url):
    fits = b'{"id": "a"}'.ljust(http_server.MAX_BODY_BYTES)
    assert fetch(f"{url}/api/page/leave", fits).status == 200
    assert fetch(f"{url}/api/page/leave", b"", **{"Content-Length": len(fits) + 1}).status == 413
    with connect(url) as client:
        client.sendall(b"POST /api/x HTTP/1.1\r\nHost: localhost\r\n")
        client.sendall(b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s " % (len(fits) + 1, fits))
        assert client.recv(12) == b"HTTP/1.1 413"


def test_a_connection_over_the_limit_is_dropped_and_the_others_are_served(url, monkeypatch):
    monkeypatch.setattr(http_server, "MAX_CONNECTIONS", 2)
    with connect(url) as first, connect(url), connect(url) as third:
        assert is_dropped(third)
        first.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert first.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("sent", [b"", b"GET / HT", HALF_A_BODY])
def test_a_client_that_stalls_is_dropped_quietly(tmp_path, monkeypatch, caplog, sent):
    monkeypatch.setattr(http_server, "IDLE_SECONDS", 0.2)
    with serving_page([tmp_path], ANY_PORT) as url, connect(url) as client:
        client.sendall(sent)
        assert is_dropped(client)
    assert not caplog.records


def test_a_slow_answer_is_not_idleness_and_a_bug_is_logged_once(url, monkeypatch, caplog):
    monkeypatch.setattr(http_server, "IDLE_SECONDS", 1)
    answer_with(monkeypatch, lambda: time.sleep(1.5) or 1 / 0)
    response = fetch(f"{url}/api/x", b"{}")
    assert response.status == 500
    assert "ZeroDivisionError" in json.loads(response.text)["error"]
    (record,) = eventually(lambda: caplog.records)
    assert record.exc_info[0] is ZeroDivisionError


def test_it_leaves_signals_logging_and_threads_as_it_found_them(tmp_path):
    def process_state():
        root = logging.getLogger()
        return [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)), root.level, *root.handlers]

    before, threads = process_state(), set(threading.enumerate())
    with serving_page([tmp_path], ANY_PORT) as url:
        assert fetch(url).status == 200
        assert process_state() == before
    eventually(lambda: set(threading.enumerate()) <= threads)
    with pytest.raises(ConnectionRefusedError):
        connect(url)


def test_a_long_search_does_not_delay_stopping(tmp_path, monkeypatch, caplog):
    begun, released = threading.Event(), threading.Event()
    answer_with(monkeypatch, lambda: begun.set() or released.wait(120))
    others = set(threading.enumerate())
    with ThreadPoolExecutor(1) as pool:
        with serving_page([tmp_path], ANY_PORT) as url:
            (server,) = (t for t in set(threading.enumerate()) - others if t.name == "http")
            pool.submit(fetch, f"{url}/api/x", b"{}")
            assert begun.wait(60)
        server.join(60)  # on a busy machine it may outlast the five seconds that stopping waits
        stopped = not server.is_alive()
        released.set()
    assert stopped
    assert not caplog.records


def test_closing_waits_for_an_open_tab_to_see_the_end(tmp_path):
    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as stack:
        url = stack.enter_context(serving_page([tmp_path], ANY_PORT))
        assert not call_page(url, "page/watch", id="tab")["closing"]
        closed = pool.submit(stack.close)
        eventually(lambda: call_page(url, "page/watch", id="tab")["closing"])
        assert not closed.done()
        call_page(url, "page/leave", id="tab")
        closed.result()


def test_a_port_in_use_names_its_flag(tmp_path, url):
    taken = Listener("127.0.0.1", urlsplit(url).port)
    refused = pytest.raises(InputError, match="Address already in use; choose another --ui-port")
    with refused, serving_page([tmp_path], taken, flag="--ui-port"):
        pass


def test_metrics_need_the_token_and_speak_tls(tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path)
    for name, value in {"TOKEN": "secret", "TLS_CERT": certificate, "TLS_KEY": key}.items():
        monkeypatch.setenv(f"SPARRING_{name}", value)
    tls = ssl.create_default_context(cafile=certificate)
    with serving_metrics(ANY_PORT, read_access()) as url:
        assert "python_info" in fetch(url, context=tls, Authorization="Bearer secret").text
        refused = fetch(url, context=tls)
        assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
        lost = fetch(url.removesuffix("metrics"), context=tls)
        assert (lost.status, lost.text) == (404, "the metrics are at /metrics\n")


def test_only_what_serves_http_imports_uvicorn_and_metrics_import_no_torch():
    code = (
        "import sys, sparring_cli.main, sparring_selfplay.service\n"
        "assert not {'uvicorn', 'starlette'} & {*sys.modules}\n"
        "import sparring.runtime.metrics_server\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
