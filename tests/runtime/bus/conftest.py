import pytest

from tests.processes import RedisServer, program


@pytest.fixture(params=["embedded", "redis-server"])
def redis(request, tmp_path):
    installed = request.param != "embedded" and bool(program(request.param))
    server = RedisServer(tmp_path / "redis", installed=installed)
    yield server
    server.kill()
