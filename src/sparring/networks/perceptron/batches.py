"""Draws a fit's batches, and builds their features, on the device."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sparring.networks.perceptron.device_samples import DeviceSamples
from sparring.networks.transfers import sent

# Several batches are prepared at once: on a CPU as many rows as stay in its cache, and on a GPU
# enough that the host starts few operations.
CPU_ROWS, GPU_ROWS = 2048, 262_144

Features = Callable[[Tensor], Tensor]
"""From observations to float32 inputs [B, F]."""


class Batch(NamedTuple):
    inputs: Tensor  # [B, F]
    targets: Tensor  # [B, A], 0 where illegal
    legal: Tensor  # [B, A]
    shares: Tensor  # [B, 1], which sum to 1 over all ranks


def rows_at_once(device: torch.device) -> int:
    return CPU_ROWS if device.type == "cpu" else GPU_ROWS


def drawn_rows(samples: DeviceSamples, steps: int, size: int, rng: np.random.Generator) -> Tensor:
    """[steps, size], or one batch of them all if they are no more than that."""
    count = len(samples.weights)
    if count <= size:
        return torch.arange(count, device=samples.weights.device)[None]
    return sent(rng.integers(count, size=(steps, size), dtype=np.int32), samples.weights.device)


def drawn(samples: DeviceSamples, rows: Tensor) -> DeviceSamples:
    """The batches of rows [N, B], end to end. The weights of each sum to 1."""
    taken = samples.take(rows.flatten())
    weights = taken.weights.view(rows.shape)
    return taken._replace(weights=(weights / weights.sum(dim=1, keepdim=True)).flatten())


def prepared(samples: DeviceSamples, features: Features) -> Batch:
    targets = samples.targets.float()
    inputs = features(samples.observations)
    return Batch(inputs, targets.nan_to_num(), ~targets.isnan(), samples.weights[:, None])


def batches(
    samples: DeviceSamples, rows: Tensor, features: Features, threads: int
) -> Iterator[Batch]:
    """One for each of the rows [N, B]."""
    size = rows.shape[1]
    blocks = torch.split(rows, max(rows_at_once(rows.device) // size, 1))
    for block in _ahead(lambda some: prepared(drawn(samples, some), features), blocks, threads):
        yield from map(Batch, *(torch.split(tensor, size) for tensor in block))


def _ahead(
    prepare: Callable[[Tensor], Batch], blocks: tuple[Tensor, ...], threads: int
) -> Iterator[Batch]:
    """Spare threads each prepare a block while an earlier one is trained on."""
    if threads == 1:
        yield from map(prepare, blocks)
        return
    with ThreadPoolExecutor(threads - 1, "batches") as pool:
        jobs = [pool.submit(prepare, block) for block in blocks[: threads - 1]]
        for block in blocks[threads - 1 :]:
            jobs.append(pool.submit(prepare, block))
            yield jobs.pop(0).result()
        yield from (job.result() for job in jobs)
