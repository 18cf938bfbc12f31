"""AlphaZero behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.algorithms.algorithm import Actor, Analysis, Footprint, Question
from sparring.algorithms.alphazero.actor import SelfplayActor
from sparring.algorithms.alphazero.analysis import analyse
from sparring.algorithms.alphazero.footprint import footprint
from sparring.algorithms.alphazero.model import PolicyValueForward, PolicyValueModel
from sparring.algorithms.alphazero.player import SearchPlayer
from sparring.algorithms.alphazero.plugins.trial import try_plugins
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.algorithms.alphazero.settings import AlphaZeroSettings
from sparring.algorithms.trainer import CheckpointableTrainer, Unit
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind, Player
from sparring.games.turn import Turn
from sparring.kernels.arrays import Arrays, column
from sparring.networks.compute import ALONE, Compute
from sparring.networks.sparse.forward import SparseForward
from sparring.runtime.predictor import Model, Predictor


class AlphaZero:
    actor_class = SelfplayActor

    def __init__(self, settings: AlphaZeroSettings, entry: GameEntry) -> None:
        self._entry = entry
        self.game = self._entry.board_game()
        self._settings = settings

    def footprint(self) -> Footprint:
        return footprint(self._settings, self.game)

    def try_plugins(self) -> None:
        try_plugins(self._settings, self.game)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        forward: PolicyValueForward
        shape = self._settings.network
        if shape.kind == "sparse":
            forward = SparseForward(shape.sparse_inputs(self.game.encoding), shape.width, weights)
        else:
            from sparring.algorithms.alphazero.network import build_network
            from sparring.algorithms.alphazero.plugins.network import PluginForward, PluginNet
            from sparring.networks.resnet.forward import ResNetForward
            from sparring.networks.resnet.module import ResNet

            network = build_network(self._settings, self.game.encoding, weights, device)
            assert isinstance(network, ResNet | PluginNet)
            forward = (
                ResNetForward(network) if isinstance(network, ResNet) else PluginForward(network)
            )
        return {MODEL: PolicyValueModel(self.game, forward)}

    def analyse(self, predictor: Predictor, question: Question) -> Analysis:
        if question.hole or question.board:
            raise InputError(f"{self.game.name} has no cards; give a fen and moves")
        return analyse(self.game, predictor, question)

    def record(self, experience: Arrays, tags: Mapping[str, str]) -> str:
        return self._entry.format_game(column(experience, "game", np.uint16, None).tolist(), tags)

    def actor(
        self,
        predictor: Predictor,
        seed: Sequence[int],
        take_unit: Callable[[], Unit | None] | None = None,
    ) -> Actor:
        return self.actor_class(self._settings, self.game, predictor, seed)

    def trainer(
        self, weights: Arrays | None, device: str, seed: int, compute: Compute = ALONE
    ) -> CheckpointableTrainer:
        from sparring.algorithms.alphazero.trainer import AlphaZeroTrainer

        return AlphaZeroTrainer(self._settings, self.game, weights, device, seed, compute)

    def batch_size(self) -> int:
        return self._settings.training.batch_size

    def follower(self, device: str, compute: Compute) -> Callable[[str, Arrays], None]:
        from sparring.algorithms.alphazero.network import build_network, prepare_to_train
        from sparring.networks.sharded import ShardedNetwork

        assert compute.ranks
        prepare_to_train(self._settings, compute.threads)
        network = build_network(self._settings, self.game.encoding, None, device)
        return ShardedNetwork(network, compute.ranks).follow

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> Player[Turn]:
        return SearchPlayer(self.game, predictor, simulations)
