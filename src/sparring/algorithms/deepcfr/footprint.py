"""Roughly how much memory Deep CFR's settings take. It errs low."""

from sparring.algorithms.algorithm import Footprint, MemoryNeed
from sparring.algorithms.deepcfr.samples import no_samples
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.games.hidden import HiddenEncoding

FLOAT, NETWORKS = 4, 3
SHAPE = ("network.width", "network.depth")


def footprint(settings: DeepCfrSettings, encoding: HiddenEncoding) -> Footprint:
    training, width, depth = settings.training, settings.network.width, settings.network.depth
    parameters = width * (encoding.num_features + (depth - 1) * width + encoding.num_actions)
    sample = sum(array.nbytes for array in no_samples(encoding, 1))
    reservoirs = NETWORKS if training.variant == "reservoir" else 1
    backward = FLOAT * training.batch_size * (encoding.num_features + depth * width)
    return Footprint(
        weights=MemoryNeed(SHAPE, FLOAT * NETWORKS * parameters),
        training=MemoryNeed(("training.batch_size", *SHAPE), backward),
        inference=MemoryNeed(SHAPE, 0),  # it takes a few hundred rows at a time
        replay=MemoryNeed(("training.memory",), reservoirs * training.memory * sample),
        lane=MemoryNeed(("traversal.unit",), settings.traversal.unit_size(0) * sample),
        replay_is_on_device=True,
    )
