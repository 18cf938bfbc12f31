import socket

import psutil
import pytest

from sparring.runtime.rpc.listener import Listener, free_port


@pytest.mark.skipif(not psutil.LINUX, reason="it is Linux's choice of ports that is known")
def test_a_port_chosen_for_a_server_that_has_yet_to_start_goes_to_nobody_else():
    ports = [free_port(Listener("127.0.0.1", 0)) for _ in range(400)]
    assert len(set(ports)) == len(ports)
    with socket.create_server(("127.0.0.1", ports[0])):
        assert free_port(Listener("127.0.0.1", ports[1])) == ports[1]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can shut a listening socket down")
def test_a_chosen_port_is_free_though_another_thread_or_process_still_holds_the_probe(monkeypatch):
    def create_server(*address, real=socket.create_server, **options):
        held.append((probe := real(*address, **options)).dup())
        return probe

    held = []
    with monkeypatch.context() as patch:
        patch.setattr(socket, "create_server", create_server)
        port = free_port(Listener("127.0.0.1", 0))
    with held[0], socket.create_server(("127.0.0.1", port)) as server:
        assert server.getsockname()[1] == port
