"""`xiangqi-gpu` and `holdem-gpu` from end to end, in under nine minutes.

Without CUDA it is a rehearsal: small networks for a minute, whose figures mean nothing.
"""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import psutil
import torch

from benchmarks.scaling import METRICS_PORT, metric
from benchmarks.stack import ServiceStack, sparring_json, title
from benchmarks.table import Row
from sparring.kernels.arrays import Arrays
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel
from sparring.runtime.predictor import Prediction, Predictor
from sparring.training.launcher.train import WIND_DOWN_SECONDS

HAS_GPU = torch.cuda.is_available()
SECONDS = {"xiangqi-gpu": 180, "holdem-gpu": 150}
REHEARSAL_SECONDS = 60
CORES, SECONDS_A_COUNT = (1, 2, 4, 8, 16), 6
REHEARSAL = {
    "xiangqi-gpu": "network.width=8 network.blocks=1 selfplay.games=16 training.batch_size=32 "
    "search.simulations=4 training.min_samples=64 training.steps_per_version=2 evaluation.games=2",
    "holdem-gpu": "network.width=16 traversal.traversals=46 training.batch_size=64 cards.steps=20 "
    "training.min_samples=64 cards.labels=1000 evaluation.games=40 evaluation.lbr_hands=4",
}
# The largest difference allowed in any output. The ResNet's tower runs in bfloat16 on a GPU.
TOLERANCE = {"xiangqi-gpu": 0.25, "holdem-gpu": 0.001}
UTILISATION = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]


def rows(folder: Path) -> Iterator[Row]:
    device = torch.cuda.get_device_name() if HAS_GPU else "none, so this is a rehearsal"
    yield Row("GPU", device, f"torch {torch.__version__}", "", True)
    for preset in REHEARSAL:
        run = folder / preset
        yield from _train(preset, run)
        yield from _rating(preset, sparring_json("status", run))
        yield from _bare_network(preset, find_model(str(run)))


def _train(preset: str, run: Path) -> Iterator[Row]:
    """Rates are taken from the first trained version. The last seconds are on fewer cores."""
    allowed = sorted(os.sched_getaffinity(0))
    counts = [count for count in CORES if count <= len(allowed)]
    reserved = WIND_DOWN_SECONDS + 2 + SECONDS_A_COUNT * len(counts)
    small = [] if HAS_GPU else [*REHEARSAL[preset].split(), "services.replicas=1"]
    changes = (word for change in small for word in ("--set", change))
    began, length = time.monotonic(), SECONDS[preset] if HAS_GPU else REHEARSAL_SECONDS
    flags = ["--minutes", length / 60, "--metrics-port", METRICS_PORT, *changes]
    with ServiceStack(preset, run, *flags) as stack:
        while not stack.status().metrics:
            time.sleep(1)
        ready, before, busy = time.monotonic(), _totals(stack), list[float]()
        while time.monotonic() < began + length - reserved or not busy:
            time.sleep(0.5)
            busy += [float(subprocess.check_output(UTILISATION).split()[0]) if HAS_GPU else 0]
        seconds, status = time.monotonic() - ready, stack.status()
        rate = {name: (total - before[name]) / seconds for name, total in _totals(stack).items()}
        scaling = {count: _rows_on(stack, allowed[:count]) for count in counts}
        _pin(stack, allowed)
        stack.wait()
    yield Row(
        f"{preset}: seconds to its first trained version", f"{ready - began:.0f}", "", "", True
    )
    flow = (
        f"{rate['samples']:,.0f} samples, {rate['rows']:,.0f} rows, {rate['versions']:.2f} versions"
    )
    in_network = f"{rate['network']:.2f} seconds of it in the network, over all replicas"
    yield Row(f"{preset}: a second, for {seconds:.0f} s", flow, in_network, "", True)
    cores = ", ".join(f"{name} {rate[name]:.1f}" for name in ("selfplay", "inference", "learner"))
    verdict = f"cores: {cores}; bottleneck: {status.bottleneck}"
    yield Row(f"{preset}: the GPU is busy", f"{fmean(busy):.0f}%", verdict, "", True)
    by_cores = "; ".join(f"{count}: {found:,.0f}" for count, found in scaling.items())
    yield Row(f"{preset}: rows a second, by cores", by_cores, "", "", True)
    mishaps = sum(status.refused.values()) + int(status.metrics.get("rollbacks", 0))
    yield Row(f"{preset}: refused chunks and rollbacks", str(mishaps), "", "0", not mishaps)
    yield Row(f"{preset}: peak resident memory", f"{stack.peak_memory / 1e9:.1f} GB", "", "", True)


def _totals(stack: ServiceStack) -> dict[str, float]:
    status, cpu = stack.status(), dict[str, float]()
    for process in stack.launcher.children():
        cpu[title(process)] = cpu.get(title(process), 0) + sum(process.cpu_times()[:2])
    return cpu | {
        "samples": status.samples,
        "versions": status.version,
        "rows": _of_inference(stack, "sparring_batch_rows_sum"),
        "network": _of_inference(stack, "sparring_batch_seconds_sum"),
    }


def _of_inference(stack: ServiceStack, name: str) -> float:
    """A metric, summed over the replicas."""
    commands = (p.cmdline() for p in stack.launcher.children() if title(p) == "inference")
    ports = (int(words[words.index("--metrics-port") + 1]) for words in commands)
    return sum(metric(port - METRICS_PORT, name) for port in ports)


def _pin(stack: ServiceStack, cores: list[int]) -> None:
    for process in stack.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            for thread in process.threads():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, cores)


def _rows_on(stack: ServiceStack, cores: list[int]) -> float:
    """A second, with the whole run held to those cores."""
    _pin(stack, cores)
    began, before = time.monotonic(), _of_inference(stack, "sparring_batch_rows_sum")
    time.sleep(SECONDS_A_COUNT)
    return (_of_inference(stack, "sparring_batch_rows_sum") - before) / (time.monotonic() - began)


def _rating(preset: str, status: dict[str, Any]) -> Iterator[Row]:
    """The run's own last rating."""
    rating = status["rating"]
    what = f"{preset}: after {rating['samples']:,} samples, against"
    for match in rating["matches"]:
        if "score" in match:
            figure = "{:.0%} [{:.0%}, {:.0%}]".format(match["score"], *match["score_interval"])
        else:
            figure = _mbb(match["mbb_per_hand"], match["interval"])
        yield Row(f"{what} {match['b']}", figure, f"{match['games']:,} games", "", True)
    if found := rating.get("exploitation"):
        figure = _mbb(-found["lbr_mbb_per_hand"], [-end for end in found["interval"][::-1]])
        yield Row(f"{what} local best response", figure, f"{found['hands']:,} games", "", True)


def _mbb(mean: float, interval: list[float]) -> str:
    return "{:+,.0f} [{:+,.0f}, {:+,.0f}] mbb/hand".format(mean, *interval)


class _Recorder:
    """Keeps the largest request for each model."""

    def __init__(self, predictor: Predictor) -> None:
        self.requests: dict[str, Arrays] = {}
        self._predictor = predictor

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        self.requests[model] = max(inputs, self.requests.get(model, inputs), key=_rows)
        return self._predictor.predict(model, inputs)


def _rows(inputs: Arrays) -> int:
    return len(inputs["observations"])


def _bare_network(preset: str, model: StoredModel) -> Iterator[Row]:
    """On self-play's own requests, in this process."""
    gpu, cpu = model.predictor("auto"), model.predictor("cpu")
    recorder = _Recorder(gpu)
    model.settings.build_algorithm().actor(recorder, [0], lambda: (1, 0, 0)).step()
    for name, inputs in recorder.requests.items():
        ours, (theirs, on_cpu) = gpu.predict(name, inputs).outputs, _timed(cpu, name, inputs)
        error = max(float(np.abs(ours[key] - theirs[key]).max()) for key in ours)
        what, most = f"{preset}: {name}", TOLERANCE[preset]
        yield Row(f"{what}, most off the CPU's", f"{error:.2g}", "", f"{most}", error <= most)
        _, on_gpu = _timed(gpu, name, inputs)
        batches = f"{what} alone, rows a second in batches of {_rows(inputs):,}"
        yield Row(batches, f"{on_gpu:,.0f}", f"one core: {on_cpu:,.0f}", "", True)


def _timed(predictor: Predictor, model: str, inputs: Arrays) -> tuple[Arrays, float]:
    """The outputs, and the rows a second."""
    began, rows = time.monotonic(), 0
    while not rows or time.monotonic() < began + 1:
        outputs = predictor.predict(model, inputs).outputs
        rows += _rows(inputs)
    return outputs, rows / (time.monotonic() - began)
