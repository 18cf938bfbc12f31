"""Deep CFR behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.algorithms.algorithm import Actor, EncodedPosition, Footprint
from sparring.algorithms.average_policy import POLICY
from sparring.algorithms.deepcfr.actor import TraversalActor
from sparring.algorithms.deepcfr.footprint import footprint
from sparring.algorithms.deepcfr.model import (
    ADVANTAGE_NETWORKS,
    ADVANTAGES,
    AdvantageModel,
    Forward,
    PolicyModel,
)
from sparring.algorithms.deepcfr.settings import NETWORK_SLOT, PLUGIN_SLOTS, DeepCfrSettings
from sparring.algorithms.trainer import CheckpointableTrainer, Metrics, TrainerState, Unit
from sparring.games.hidden import HiddenGame
from sparring.kernels.arrays import Array, Arrays
from sparring.networks.compute import ALONE, Compute
from sparring.networks.perceptron.forward import PerceptronForward
from sparring.runtime.predictor import Model, Predictor

if TYPE_CHECKING:
    from sparring.networks.portable import PortableModule


class DeepCfr:
    """What is the same in every game. A game's own subclass plays and analyses."""

    def __init__(self, settings: DeepCfrSettings, game: HiddenGame) -> None:
        self.game = game
        self._settings = settings

    def footprint(self) -> Footprint:
        return footprint(self._settings, self.game.encoding)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        advantages = (self._forward(weights, name, device) for name in ADVANTAGE_NETWORKS)
        return {
            ADVANTAGES: AdvantageModel(self.game.encoding, *advantages),
            POLICY: PolicyModel(self.game.encoding, self._forward(weights, POLICY, device)),
        }

    def try_plugins(self) -> None:
        if any(slot.chosen(self._settings) for slot in PLUGIN_SLOTS):
            from sparring.algorithms.deepcfr.plugin_trial import try_plugins

            try_plugins(self._settings, self.game.encoding)

    def record(self, experience: Arrays, tags: Mapping[str, str]) -> str:
        return ""  # a traversal is many hands at once

    def actor(
        self, predictor: Predictor, seed: Sequence[int], take_unit: Callable[[], Unit | None]
    ) -> Actor:
        return TraversalActor(self._settings.traversal, self.game, predictor, seed[0], take_unit)

    def trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute = ALONE
    ) -> CheckpointableTrainer:
        from sparring.algorithms.deepcfr.trainer import DeepCfrTrainer
        from sparring.networks.devices import choose_device, seed_torch

        seed_torch(seed)
        weights = weights or self._fit_fixed_weights(device, seed)
        return DeepCfrTrainer(
            self._settings,
            self.game.encoding,
            weights,
            choose_device(device),
            seed,
            compute,
            self._fixed_metrics(weights),
        )

    def module(self, weights: Arrays) -> "PortableModule":
        from sparring.algorithms.deepcfr.networks import trained_module
        from sparring.networks.portable import PortablePolicy

        encoding = self.game.encoding
        layers = trained_module(self._settings, encoding, weights, POLICY)
        features = np.zeros((2, encoding.num_features), np.float32)
        legal = np.ones((2, encoding.num_actions), np.bool_)
        return PortablePolicy(layers, {"features": features, "legal": legal})

    def samples(self, state: TrainerState, segments: Iterable[Arrays], count: int) -> Arrays:
        """Of the average policy's reservoir."""
        import torch

        from sparring.algorithms.deepcfr.memory import Reservoir, ReservoirNotes

        encoding = self.game.encoding
        memory = Reservoir(POLICY, encoding, self._settings.training.memory, torch.device("cpu"))
        notes: Any = state.notes
        memory.restore_notes(ReservoirNotes.model_validate(notes["memories"][POLICY]))
        for segment in segments:
            memory.restore_segment(segment)
        rows = np.random.default_rng(0).choice(len(memory), min(count, len(memory)), replace=False)
        observations, targets, weights = memory.samples().on_host().take(rows)
        return {
            "features": encoding.features(observations),
            "legal": ~np.isnan(targets),
            "policy": np.nan_to_num(targets.astype(np.float32)),
            "weight": weights,
            "player": encoding.players(observations).astype(np.int8),
        }

    def _encoded(self, observations: Array, columns: Mapping[str, int]) -> EncodedPosition:
        legal = np.isin(np.arange(self.game.encoding.num_actions), [*columns.values()])[None]
        features = self.game.encoding.features(observations)
        return EncodedPosition({"features": features, "legal": legal}, dict(columns))

    def batch_size(self) -> int:
        return self._settings.training.batch_size

    def follower(self, device: str, compute: Compute) -> Callable[[str, Arrays], None]:
        from sparring.algorithms.deepcfr.networks import build_networks
        from sparring.networks.devices import choose_device

        networks = build_networks(
            self._settings, self.game.encoding, choose_device(device), compute
        )
        return lambda name, batch: networks[name].follow(batch)

    def _forward(self, weights: Arrays, name: str, device: str) -> Forward:
        """The built-in network needs no torch on the CPU, and is faster without it."""
        encoding = self.game.encoding
        if not NETWORK_SLOT.chosen(self._settings) and _is_cpu(device):
            shape = (encoding.num_features, encoding.num_actions)
            return PerceptronForward(weights, name, shape, encoding.parts)
        from sparring.algorithms.deepcfr.networks import trained_module
        from sparring.networks.devices import choose_device
        from sparring.networks.perceptron.torch_forward import TorchForward

        chosen = choose_device(device)
        module = trained_module(self._settings, encoding, weights, name)
        return TorchForward(module, encoding.device_features(chosen), chosen)

    def _fit_fixed_weights(self, device: str, seed: int) -> Arrays:
        """Those that a new run fits once, before its first iteration."""
        return {}

    def _fixed_metrics(self, weights: Arrays) -> Metrics:
        """How well they were fitted."""
        return {}


def _is_cpu(device: str) -> bool:
    if device == "cpu":
        return True
    from sparring.networks.devices import choose_device

    return choose_device(device).type == "cpu"
