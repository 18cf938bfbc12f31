"""Each GPU preset from end to end, and against its CPU preset after equal time on the same cores.

It takes under ten minutes. Without CUDA it is a rehearsal with small networks, whose figures mean
nothing.
"""

import contextlib
import subprocess
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from benchmarks import holdem_strength
from benchmarks.scaling import METRICS_PORT, metric
from benchmarks.stack import ServiceStack, set_flags, sparring_json, title
from benchmarks.table import Row
from sparring.kernels.arrays import Arrays
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel
from sparring.runtime.predictor import Prediction, Predictor
from sparring.training.launcher.train import WIND_DOWN_SECONDS

HAS_GPU = torch.cuda.is_available()
SECONDS, REHEARSAL_SECONDS, COMPILING_SECONDS = 70, 25, 12
MOVETIME, GAMES = 50, 60 if HAS_GPU else 2
CPU_PRESETS = {"xiangqi-gpu": "xiangqi", "xiangqi-sparse-gpu": "xiangqi", "holdem-gpu": "holdem"}
SMALL_XIANGQI = (
    "network.width=8 selfplay.games=16 training.batch_size=32 search.simulations=4 "
    "training.min_samples=64 training.steps_per_version=2"
)
SMALL_HOLDEM = (
    "network.width=16 traversal.traversals=46 training.batch_size=64 cards.steps=20 "
    "cards.labels=1000"
)
# The largest difference allowed in any output. The ResNet's tower runs in bfloat16 on a GPU.
TOLERANCE = {"xiangqi-gpu": 0.25, "holdem-gpu": 0.001}
LEAST_OF_BARE = 0.85
UTILISATION = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]


def rows(folder: Path) -> Iterator[Row]:
    device = torch.cuda.get_device_name() if HAS_GPU else "none, so this is a rehearsal"
    yield Row("GPU", device, f"torch {torch.__version__}", "", True)
    compiled(folder, set(CPU_PRESETS.values()))
    for preset, peer in CPU_PRESETS.items():
        run = folder / preset
        served = yield from _train(preset, run)
        if preset in TOLERANCE:
            yield from _bare_network(preset, find_model(str(run)), served)
        if not (folder / peer).exists():
            with ServiceStack(peer, folder / peer, *train_flags(peer, SECONDS)) as stack:
                stack.wait()
        yield head_to_head(preset, run, folder / peer, "on the same cores", target=False)


def train_flags(preset: str, seconds: int) -> list[str]:
    """No time goes into ratings."""
    changes = ["evaluation.share=0"]
    if not HAS_GPU:
        seconds = min(seconds, REHEARSAL_SECONDS)
        changes += (SMALL_HOLDEM if "holdem" in preset else SMALL_XIANGQI).split()
        changes += ["network.blocks=1"] if preset == "xiangqi-gpu" else []
    return [f"--minutes={seconds / 60}", *set_flags(*changes)]


def compiled(folder: Path, presets: set[str]) -> None:
    """So that no timed run waits for the game's kernels."""
    with contextlib.ExitStack() as runs:
        stacks = [
            ServiceStack(
                preset, folder / f"first-{preset}", *train_flags(preset, COMPILING_SECONDS)
            )
            for preset in presets
        ]
        for stack in map(runs.enter_context, stacks):
            stack.wait()


def head_to_head(preset: str, ours: Path, theirs: Path, where: str, *, target: bool) -> Row:
    what = f"{preset} against {CPU_PRESETS[preset]} {where}"
    if "holdem" in preset:
        return holdem_strength.head_to_head(what, ours, theirs, target)
    players = (f"{run}:movetime={MOVETIME}" for run in (ours, theirs))
    found = sparring_json("match", *players, "--games", GAMES)
    figure = "{:.0%} [{:.0%}, {:.0%}]".format(found["score"], *found["score_interval"])
    won = found["score_interval"][0] > 0.5
    return Row(f"{what}, at {MOVETIME} ms a move", figure, "", "over 50%" if target else "", won)


def _train(preset: str, run: Path) -> Generator[Row, None, float]:
    """Returns the rows a second through inference. Rates count from the first trained version."""
    began, length = time.monotonic(), SECONDS if HAS_GPU else REHEARSAL_SECONDS
    flags = [*train_flags(preset, SECONDS), f"--metrics-port={METRICS_PORT}"]
    with ServiceStack(preset, run, *flags) as stack:
        while not stack.status().metrics:
            time.sleep(0.2)
        ready, before, busy = time.monotonic(), _totals(stack), list[float]()
        while time.monotonic() < began + length - WIND_DOWN_SECONDS - 2 or not busy:
            time.sleep(0.5)
            busy += [float(subprocess.check_output(UTILISATION).split()[0]) if HAS_GPU else 0]
        seconds, status = time.monotonic() - ready, stack.status()
        rate = {name: (total - before[name]) / seconds for name, total in _totals(stack).items()}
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
    mishaps = sum(status.refused.values()) + int(status.metrics.get("rollbacks", 0))
    yield Row(f"{preset}: refused chunks and rollbacks", str(mishaps), "", "0", not mishaps)
    yield Row(f"{preset}: peak resident memory", f"{stack.peak_memory / 1e9:.1f} GB", "", "", True)
    return rate["rows"]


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


def _bare_network(preset: str, model: StoredModel, served: float) -> Iterator[Row]:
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
        if preset == "xiangqi-gpu":
            share, target = served / on_gpu, f"{LEAST_OF_BARE:.0%}" if HAS_GPU else ""
            what = f"{preset}: inference in the run, as a share of that"
            yield Row(what, f"{share:.0%}", "", target, share >= LEAST_OF_BARE)


def _timed(predictor: Predictor, model: str, inputs: Arrays) -> tuple[Arrays, float]:
    """The outputs, and the rows a second."""
    began, rows = time.monotonic(), 0
    while not rows or time.monotonic() < began + 1:
        outputs = predictor.predict(model, inputs).outputs
        rows += _rows(inputs)
    return outputs, rows / (time.monotonic() - began)
