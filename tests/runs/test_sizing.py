import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sparring.errors import InputError
from sparring.runs import sizing
from sparring.runs.sources import read_overrides
from sparring.training.inference.batcher import Batcher
from tests.builders import BY_TREE
from tests.launcher import Launcher
from tests.processes import eventually


@pytest.fixture(autouse=True)
def _ample_memory(monkeypatch):
    monkeypatch.setattr(sizing, "memory_limit", lambda: 2**40)


def planned(preset, cores, *changes, gpus=0):
    settings = read_overrides(preset, [f"services.cores={cores}", *changes]).fresh()
    return sizing.size_run(settings, gpus)


@pytest.mark.parametrize("preset", ["xiangqi", "leduc", "holdem", "holdem-blueprint"])
def test_a_plan_fills_the_cores_and_little_more(preset):
    assert planned(preset, 2)[2:] == (1, 1, 1, 1 + (preset == "holdem-blueprint"))
    for cores in (4, 8, 16, 64):
        plan = planned(preset, cores)
        # Where the engine teaches, each of a replica's two lanes fills a core, and inference idles.
        busy = 2 * plan.selfplay if preset == "xiangqi" else plan.selfplay + plan.inference
        assert 0.85 * cores <= busy + plan.threads <= cores + 2


def test_given_numbers_stand_and_settings_without_a_preset_fill_the_machine():
    assert planned("xiangqi", 16, "services.replicas=2", "services.threads=5")[2::3] == (2, 5)
    assert planned(None, 64) == planned("xiangqi", 64)
    with pytest.raises(
        InputError, match=r'services\.threads: should be 1 to 256, or "auto", not 0'
    ):
        planned("xiangqi", 2, "services.threads=0")


def test_little_memory_means_fewer_replicas(monkeypatch):
    monkeypatch.setattr(sizing, "memory_limit", lambda: 8 * 2**30)
    plan = planned("xiangqi", 64)
    assert 4 <= plan.selfplay + plan.inference <= 12


def test_gpus_go_to_the_ranks_and_then_one_to_each_inference_replica():
    plan = planned("xiangqi-gpu", 128, gpus=8)
    assert (plan.learners, plan.inference, plan.selfplay) == (2, 6, 24)
    assert [plan.inference_gpu(replica) for replica in range(6)] == [2, 3, 4, 5, 6, 7]
    assert planned("xiangqi-gpu", 16, gpus=1)[2:5] == (4, 1, 1)


def test_with_one_gpu_self_play_gets_the_cores_that_the_networks_leave():
    assert planned("holdem-gpu", 16, gpus=1)[2:] == (10, 4, 1, 1)
    assert planned("xiangqi-sparse-gpu", 16, gpus=1)[2:] == (7, 1, 1, 1)
    assert sizing.concurrent_batches(read_overrides("xiangqi-gpu").fresh()) == 2


def test_a_batcher_evaluates_as_many_at_once_as_it_may():
    running, peaks, lock = [], [], threading.Lock()

    class Slow:
        def evaluate(self, batches):
            with lock:
                running.append(1)
                peaks.append(len(running))
            time.sleep(0.05)
            running.pop()
            return batches

    batcher, model = Batcher(max_rows=2, at_once=3), Slow()
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda n: batcher.evaluate(model, {"n": n}, 1), range(40)))
    assert [reply["n"] for reply in replies] == list(range(40))
    assert (max(peaks), batcher.requests) == (3, 40)
    assert batcher.batches < 40


def test_train_prints_its_plan_and_starts_it(tmp_path):
    with Launcher(tmp_path / "run", "services.cores=4", "evaluation.share=0", BY_TREE) as launcher:
        eventually(lambda: (s := launcher.status()).replicas == len(s.inference_addresses) == 2)
        launcher.interrupt()
    line = (
        "plan for 4 cores: 2 selfplay replicas, 2 inference replicas, and a learner with 1 thread"
    )
    assert line in launcher.log.read_text()
    assert "first request" in (tmp_path / "run/logs/inference.log").read_text()
