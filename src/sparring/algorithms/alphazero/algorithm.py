"""AlphaZero behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparring.algorithms.algorithm import Actor, Analysis, EncodedPosition, Footprint, Question
from sparring.algorithms.alphazero.actor import SelfplayActor
from sparring.algorithms.alphazero.analysis import analyse, set_up
from sparring.algorithms.alphazero.dense import network_inputs, newest_samples
from sparring.algorithms.alphazero.footprint import footprint
from sparring.algorithms.alphazero.model import PolicyValueForward, PolicyValueModel
from sparring.algorithms.alphazero.player import SearchPlayer
from sparring.algorithms.alphazero.plugins.trial import try_plugins
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.algorithms.alphazero.settings import AlphaZeroSettings
from sparring.algorithms.trainer import CheckpointableTrainer, TrainerState, Unit
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.game import ROW
from sparring.games.player import MatchKind, Player
from sparring.games.turn import Turn
from sparring.kernels.arrays import Arrays, column
from sparring.networks.compute import ALONE, Compute
from sparring.networks.sparse.forward import SparseForward
from sparring.runtime.predictor import Model, Predictor

if TYPE_CHECKING:
    from sparring.networks.portable import PortableModule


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
            from sparring.algorithms.alphazero.network import served_network

            forward = served_network(self._settings, self.game.encoding, weights, device)
        return {MODEL: PolicyValueModel(self.game, forward)}

    def analyse(self, predictor: Predictor, question: Question) -> Analysis:
        return analyse(self.game, predictor, question)

    def module(self, weights: Arrays) -> "PortableModule":
        from sparring.algorithms.alphazero.network import portable_network

        starts = self.game.env(2).observe(np.arange(2, dtype=np.int32))
        example = network_inputs(self._settings.network, self.game, starts)
        return portable_network(self._settings, self.game.encoding, weights, example)

    def encode(self, predictor: Predictor, question: Question) -> EncodedPosition:
        env = set_up(self.game, question)
        position, slots = env.observe(ROW), self.game.encoding.policy_slots
        if ending := self.game.endings[position.endings[0]]:
            raise InputError(f"the game is over after these moves ({ending}), so nobody is to move")
        columns = {env.move_text(0, move): int(slots[move]) for move in position.moves.tolist()}
        inputs = network_inputs(self._settings.network, self.game, position)
        return EncodedPosition(dict(inputs), columns)

    def samples(self, state: TrainerState, segments: Iterable[Arrays], count: int) -> Arrays:
        count = min(count, self._settings.training.window)
        return newest_samples(self._settings.network, self.game, segments, count)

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
        prepare_to_train(self._settings, device, compute.threads)
        network = build_network(self._settings, self.game.encoding, None, device)
        return ShardedNetwork(network, compute.ranks).follow

    def player(self, kind: MatchKind, predictor: Predictor, simulations: int) -> Player[Turn]:
        return SearchPlayer(self.game, predictor, simulations)
