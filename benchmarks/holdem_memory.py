"""What ten million hold'em samples add to a process's resident memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import torch

from benchmarks.table import Row
from sparring.algorithms.deepcfr.memory import Reservoir
from sparring.holdem.entry import holdem_of
from sparring.kernels.arrays import concatenate
from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.perceptron.samples import samples_in
from sparring.runs.sources import read_overrides
from sparring.runtime.predictor import LocalPredictor

CPU = torch.device("cpu")
SAMPLES, TARGET = 10_000_000, 200


def rows(_: Path) -> Iterator[Row]:
    settings = read_overrides("holdem", ["cards.labels=1000", "cards.steps=1"]).fresh()
    algorithm = settings.build_algorithm()
    models = algorithm.models(algorithm.trainer(None, "cpu", 0).weights(), "cpu")
    unit = algorithm.actor(LocalPredictor(models, 1), [0], lambda: (1, 0, 0)).step()
    assert unit
    real = concatenate([samples_in(unit.arrays, kind) for kind in ("advantages", "strategies")])
    encoding = holdem_of(settings.game_entry()).encoding
    rng, process = np.random.default_rng(0), psutil.Process()
    before = process.memory_info().rss
    memory = Reservoir("samples", encoding, SAMPLES, CPU)
    while len(memory) < SAMPLES:
        memory.add(DeviceSamples.of(real, CPU), rng)
    each = (process.memory_info().rss - before) / SAMPLES
    beside = f"the arrays alone {memory.nbytes() / SAMPLES:.0f}"
    yield Row("Bytes a hold'em sample, at 10 million", f"{each:.0f}", beside, "200", each <= TARGET)
