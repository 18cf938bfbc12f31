import pytest

from tests.processes import RedisServer


@pytest.fixture(params=["embedded", "redis-server"])
def redis(request, tmp_path):
    server = RedisServer(tmp_path / "redis", installed=request.param != "embedded")
    yield server
    server.kill()
