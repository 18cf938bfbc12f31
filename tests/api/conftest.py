import pytest

from tests.known import unpacked


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """A folder with the small runs that the first release stored."""
    folder = tmp_path_factory.mktemp("runs")
    for name in ("xiangqi", "holdem", "kuhn", "connect_four"):
        unpacked(name, folder)
    return folder
