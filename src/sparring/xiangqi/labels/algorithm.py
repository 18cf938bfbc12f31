"""AlphaZero in Xiangqi, where the engine can teach and games can begin from endings."""

from collections.abc import Mapping

import numpy as np

from sparring.algorithms.alphazero.actor import SelfplayActor, SelfplaySearch
from sparring.algorithms.alphazero.algorithm import AlphaZero
from sparring.algorithms.alphazero.model import PolicyValueModel
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.algorithms.alphazero.settings import ALPHA_BETA
from sparring.kernels.arrays import Arrays, Ints
from sparring.networks.sparse.forward import SparseForward
from sparring.runtime.predictor import Model, Predictor
from sparring.xiangqi.labels.endings import set_up_endings
from sparring.xiangqi.labels.weights import ENGINE_NETWORK, EngineNetworkModel

ENDING_PLIES = 80  # at most, of a game that begins from an ending


class XiangqiActor(SelfplayActor):
    def _new_search(self, predictor: Predictor) -> SelfplaySearch:
        if self._settings.search.method != ALPHA_BETA:
            return super()._new_search(predictor)
        from sparring.xiangqi.labels.teacher import Teacher  # its kernels take time to load

        return Teacher(self._settings.search, predictor, self._rng)

    def _open(self, rows: Ints) -> None:
        is_ending = self._rng.random(len(rows)) < self._settings.selfplay.ending_share
        super()._open(rows[~is_ending])
        endings = rows[is_ending]
        self._lengths[endings], self._is_whole[endings] = 0, False
        self._caps[endings] = np.minimum(self._caps[endings], ENDING_PLIES)
        while len(endings):
            set_up_endings(self._env, endings, self._rng)
            endings = endings[self._env.observe(endings).endings != 0]


class XiangqiAlphaZero(AlphaZero):
    actor_class = XiangqiActor

    def models(self, weights: Arrays, device: str) -> Mapping[str, Model]:
        model = super().models(weights, device)[MODEL]
        assert isinstance(model, PolicyValueModel)
        if not isinstance(model.forward, SparseForward):
            return {MODEL: model}
        return {MODEL: model, ENGINE_NETWORK: EngineNetworkModel(model.forward)}
