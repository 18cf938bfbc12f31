"""What a perceptron is fitted to."""

from typing import NamedTuple

from sparring.kernels.arrays import Array, Arrays, Floats


class Samples(NamedTuple):
    """In Deep CFR, N information sets. One that a unit met several times has the mean target."""

    observations: Array  # [N, observation_size]
    targets: Array  # [N, actions] float16; NaN marks an illegal action
    weights: Floats  # [N], visits, times the iteration's weight once in memory

    def take(self, rows: Array) -> "Samples":
        return Samples(*(array.take(rows, axis=0) for array in self))

    def named(self, prefix: str) -> Arrays:
        return {f"{prefix}.{name}": array for name, array in self._asdict().items()}


def samples_in(arrays: Arrays, prefix: str) -> Samples:
    return Samples(*(arrays[f"{prefix}.{name}"] for name in Samples._fields))
