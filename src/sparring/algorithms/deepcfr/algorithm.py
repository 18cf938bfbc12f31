"""Deep CFR behind the `Algorithm` interface. Torch is imported only by the parts that need it."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sparring.algorithms.deepcfr.actor import TraversalActor
from sparring.algorithms.deepcfr.analysis import analyse_holdem, analyse_spiel
from sparring.algorithms.deepcfr.footprint import footprint
from sparring.algorithms.deepcfr.model import ADVANTAGES, POLICY, AdvantageModel, PolicyModel
from sparring.algorithms.deepcfr.networks.cards_forward import CardModel
from sparring.algorithms.deepcfr.player import AveragePolicy, HoldemAgent
from sparring.algorithms.deepcfr.settings import HOLDEM, DeepCfrSettings
from sparring.core.algorithm import Actor, Analysis, Footprint, Question, Trainer, Unit
from sparring.core.arrays import Arrays
from sparring.core.predictor import Model, Predictor
from sparring.errors import InputError
from sparring.evaluation.arena import Arena
from sparring.evaluation.holdem import HoldemArena
from sparring.evaluation.small_games import SpielArena
from sparring.games.openspiel.hidden import SpielGame
from sparring.games.poker.encoding import CARD_MODEL
from sparring.games.poker.game import Holdem
from sparring.games.poker.settings import Table

MAX_UNIT_NODES = 2_000_000


@functools.lru_cache(maxsize=4)
def _load_game(name: str, table: str) -> Holdem | SpielGame:
    return Holdem(Table.model_validate_json(table)) if name == HOLDEM else SpielGame(name)


class DeepCfr:
    def __init__(self, settings: DeepCfrSettings) -> None:
        self.game = _load_game(settings.game, settings.holdem.model_dump_json())
        self._settings = settings
        if isinstance(self.game, SpielGame):
            most = int(MAX_UNIT_NODES / max(self.game.size.traversal, 1))
            if settings.traversal.unit_size(0) > most:
                raise InputError(
                    f"a traversal of {settings.game} visits about {self.game.size.traversal:,.0f} "
                    f"decisions; set traversal.unit and traversal.traversals to {most} or less"
                )

    @property
    def arena(self) -> Arena:
        return HoldemArena(self.game) if isinstance(self.game, Holdem) else SpielArena(self.game)

    def footprint(self) -> Footprint:
        return footprint(self._settings, self.game.encoding)

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        models: dict[str, Model] = {
            ADVANTAGES: AdvantageModel(self.game.encoding, weights, device),
            POLICY: PolicyModel(self.game.encoding, weights, device),
        }
        if isinstance(self.game, Holdem):
            models[CARD_MODEL] = CardModel(weights, device)
        return models

    def analyse(self, predictor: Predictor, question: Question) -> Analysis:
        if isinstance(self.game, Holdem):
            return analyse_holdem(self.game, predictor, question)
        return analyse_spiel(self.game, predictor, question)

    def record(self, experience: Arrays, tags: Mapping[str, str]) -> str:
        return ""  # a traversal is many hands at once

    def actor(
        self, predictor: Predictor, seed: Sequence[int], take_unit: Callable[[], Unit | None]
    ) -> Actor:
        return TraversalActor(self._settings.traversal, self.game, predictor, seed[0], take_unit)

    def trainer(self, weights: Arrays | None, device: str, seed: int) -> Trainer:
        from sparring.algorithms.deepcfr.networks.cards import fit_card_model
        from sparring.algorithms.deepcfr.trainer import DeepCfrTrainer
        from sparring.algorithms.devices import choose_device, seed_torch

        seed_torch(seed)
        chosen = choose_device(device)
        if not weights and isinstance(self.game, Holdem):
            weights = fit_card_model(self._settings.cards, chosen, seed)
        return DeepCfrTrainer(self._settings, self.game.encoding, weights or {}, chosen, seed)

    def player(self, predictor: Predictor, simulations: int, rng: np.random.Generator) -> object:
        if isinstance(self.game, Holdem):
            return HoldemAgent(self.game, predictor, rng)
        return AveragePolicy(predictor)
