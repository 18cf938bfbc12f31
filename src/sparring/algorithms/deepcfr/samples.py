"""Training samples, as they travel and as they are stored."""

import numpy as np

from sparring.errors import InputError
from sparring.games.hidden import HiddenEncoding, checked_observations
from sparring.kernels.arrays import Array, Arrays, Floats, column
from sparring.kernels.compiled import kernel
from sparring.networks.perceptron.samples import WeightedSamples
from sparring.networks.policies import are_distributions

FEW_SAMPLES = 1000  # in a unit. So few mean a small game, whose units meet the same situations

# Each float16 by its bits, since Numba has no such type and NumPy is slow with it.
HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
MAGNITUDE, INFINITY = 0x7FFF, 0x7C00


def no_samples(encoding: HiddenEncoding, count: int = 0) -> WeightedSamples:
    return WeightedSamples(
        np.zeros((count, encoding.observation_size), encoding.observation_dtype),
        np.zeros((count, encoding.num_actions), np.float16),
        np.zeros(count, np.float32),
    )


def merged(samples: WeightedSamples) -> WeightedSamples:
    """One sample for each information set, with its visits summed and its targets averaged."""
    keys = np.hstack([samples.observations.view(np.uint8), np.isnan(samples.targets)])
    _, first, places = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), True, True)
    weights = np.bincount(places, samples.weights).astype(np.float32)
    sums = np.zeros((len(first), samples.targets.shape[1]), np.float32)
    np.add.at(sums, places, samples.targets * samples.weights[:, None])
    targets = (sums / weights[:, None]).astype(np.float16)
    return WeightedSamples(samples.observations[first], targets, weights)


def checked_samples(
    encoding: HiddenEncoding, arrays: Arrays, prefix: str, player: int
) -> WeightedSamples:
    """One player's samples from outside, or `InputError` with one of a few fixed reasons."""
    observations = checked_observations(encoding, arrays, f"{prefix}.observations")
    count = len(observations)
    targets = column(arrays, f"{prefix}.targets", np.float16, count, encoding.num_actions)
    weights = column(arrays, f"{prefix}.weights", np.float32, count)
    if (encoding.players(observations) != player).any():
        raise InputError("a sample is of the wrong player")
    if not _are_finite(targets.view(np.uint16)):
        raise InputError("a target is not finite")
    if not ((weights >= 1) & (weights < 2**31)).all():
        raise InputError("a sample's weight is not a number of visits")
    return WeightedSamples(observations, targets, weights)


def check_probs(samples: WeightedSamples) -> None:
    sums = np.empty(len(samples.weights), np.float32)
    _add_up_probs(samples.targets.view(np.uint16), HALVES, sums)
    if not are_distributions(sums):
        raise InputError("a strategy does not sum to 1")


@kernel
def _are_finite(targets: Array) -> bool:
    """Whether none is infinite, and each row has one that is a number."""
    faults = 0
    for row in targets:
        numbers = 0
        for bits in row:
            numbers += bits & MAGNITUDE < INFINITY
            faults += bits & MAGNITUDE == INFINITY
        faults += numbers == 0
    return faults == 0


@kernel
def _add_up_probs(targets: Array, halves: Floats, sums: Floats) -> None:
    """Of the legal actions. A row with a negative one gets a sum that is refused."""
    for row in range(len(targets)):
        total, negatives = np.float32(0), 0
        for bits in targets[row]:
            prob = halves[bits]
            total += prob if prob > 0 else np.float32(0)
            negatives += prob < 0
        sums[row] = -1 if negatives else total
