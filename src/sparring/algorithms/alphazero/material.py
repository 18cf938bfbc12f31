"""The one piece of given knowledge: more material is better. It fades as a run goes on."""

import numpy as np

from sparring.algorithms.alphazero.samples import Samples
from sparring.algorithms.alphazero.settings import Selfplay
from sparring.games.game import Encoding
from sparring.kernels.arrays import Array, Floats


def material_value(encoding: Encoding, observations: Array) -> Floats:
    return np.float32(0.8) * np.tanh(encoding.material(observations))


def with_material(
    samples: Samples, encoding: Encoding, settings: Selfplay, ingested: int
) -> Samples:
    """Mixes it into the value targets."""
    weight = settings.material_weight
    if settings.material_samples:
        weight *= max(1 - ingested / settings.material_samples, 0)
    if not weight:
        return samples
    material = material_value(encoding, samples.observations)
    return samples._replace(values=samples.values + weight * (material - samples.values))
