"""Deep CFR behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

from collections.abc import Callable, Mapping, Sequence

from sparring.algorithms.algorithm import Actor, Footprint
from sparring.algorithms.average_policy import POLICY
from sparring.algorithms.deepcfr.actor import TraversalActor
from sparring.algorithms.deepcfr.footprint import footprint
from sparring.algorithms.deepcfr.model import ADVANTAGES, AdvantageModel, PolicyModel
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.algorithms.trainer import CheckpointableTrainer, Metrics, Unit
from sparring.games.hidden import HiddenGame
from sparring.kernels.arrays import Arrays
from sparring.networks.compute import ALONE, Compute
from sparring.runtime.predictor import Model, Predictor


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
