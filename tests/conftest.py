import gc
import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ["HF_HUB_OFFLINE"] = "1"
gc.set_threshold(100_000)

import pytest

from tests.builders import tiny_model
from tests.processes import RedisServer

# They start first, so that the run does not end with one worker on a long file and the others idle.
# A name that is no file does no harm.
LONGEST_FILES = [
    "end_to_end/test_learning.py",
    "faults/test_random_faults.py",
    "end_to_end/test_live_xiangqi.py",
    "sweep/test_results.py",
    "api/test_documented_code.py",
    "faults/test_redis_mishaps.py",
    "end_to_end/test_stopping.py",
    "sweep/test_nodes.py",
    "end_to_end/test_guarded_run.py",
    "end_to_end/test_plugins.py",
    "faults/test_learner_mishaps.py",
    "end_to_end/test_launcher.py",
    "faults/test_random_requests.py",
    "web/test_stored_runs.py",
    "end_to_end/test_live_holdem.py",
    "end_to_end/test_live_endings.py",
    "experiments/test_experiment.py",
    "services/test_evaluator.py",
    "end_to_end/test_added_game.py",
    "algorithms/deepcfr/test_trainer.py",
    "holdem/exploit/test_best_responses.py",
    "matches/test_one_path.py",
    "sweep/test_scoring.py",
    "sweep/test_servers.py",
    "sweep/test_sandbox.py",
]


def pytest_configure(config):
    # Linux shares the cores between sessions, and each service of `sparring train` has its own. In
    # one session together the workers would crawl, while the runs that wait for them train on.
    if hasattr(config, "workerinput"):
        os.setsid()


def pytest_collection_modifyitems(items):
    places = {f"tests/{name}": place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.nodeid.partition("::")[0], len(places)))


@pytest.fixture
def redis(tmp_path):
    server = RedisServer(tmp_path / "redis")
    yield server
    server.kill()


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A Xiangqi model file with fresh weights."""
    path = tmp_path_factory.mktemp("models") / "untrained.safetensors"
    path.write_bytes(tiny_model().encode())
    return path
