"""Deep CFR behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.algorithms.algorithm import Actor, EncodedPosition, Footprint
from sparring.algorithms.average_policy import POLICY
from sparring.algorithms.deepcfr.actor import TraversalActor
from sparring.algorithms.deepcfr.footprint import footprint
from sparring.algorithms.deepcfr.memory import Reservoir, ReservoirNotes
from sparring.algorithms.deepcfr.model import ADVANTAGES, AdvantageModel, PolicyModel
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.algorithms.trainer import CheckpointableTrainer, Metrics, TrainerState, Unit
from sparring.games.hidden import HiddenGame
from sparring.kernels.arrays import Array, Arrays, under
from sparring.networks.compute import ALONE, Compute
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
        return {
            ADVANTAGES: AdvantageModel(self.game.encoding, weights, device),
            POLICY: PolicyModel(self.game.encoding, weights, device),
        }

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
        import torch

        from sparring.networks.perceptron.network import new_layers
        from sparring.networks.portable import PortablePolicy

        encoding, shape = self.game.encoding, self._settings.network
        with torch.device("meta"):
            layers = new_layers(
                encoding.num_features, encoding.num_actions, shape.width, shape.depth
            )
        own = {name: torch.tensor(array) for name, array in under(f"{POLICY}.", weights).items()}
        layers.load_state_dict(own, assign=True)
        features = np.zeros((2, encoding.num_features), np.float32)
        legal = np.ones((2, encoding.num_actions), np.bool_)
        return PortablePolicy(layers, {"features": features, "legal": legal})

    def samples(self, state: TrainerState, segments: Iterable[Arrays], count: int) -> Arrays:
        """Of the average policy's reservoir."""
        encoding = self.game.encoding
        memory = Reservoir(POLICY, encoding, self._settings.training.memory)
        notes: Any = state.notes
        memory.restore_notes(ReservoirNotes.model_validate(notes["memories"][POLICY]))
        for segment in segments:
            memory.restore_segment(segment)
        rows = np.random.default_rng(0).choice(len(memory), min(count, len(memory)), replace=False)
        observations, targets, weights = memory.samples().take(rows)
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
        from sparring.algorithms.deepcfr.trainer import build_networks
        from sparring.networks.devices import choose_device

        networks = build_networks(
            self._settings, self.game.encoding, choose_device(device), compute
        )
        return lambda name, batch: networks[name].follow(batch)

    def _fit_fixed_weights(self, device: str, seed: int) -> Arrays:
        """Those that a new run fits once, before its first iteration."""
        return {}

    def _fixed_metrics(self, weights: Arrays) -> Metrics:
        """How well they were fitted."""
        return {}
