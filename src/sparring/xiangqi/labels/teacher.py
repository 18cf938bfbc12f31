"""Self-play's search, when it is the engine's: the value and the best move of each position."""

import os
import numpy as np

from sparring.algorithms.alphazero.settings import Search
from sparring.algorithms.alphazero.trajectories import Ply
from sparring.games.game import BatchedEnv, Positions
from sparring.kernels.arrays import Ints
from sparring.runtime.predictor import Predictor
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.margins import Margins
from sparring.xiangqi.engine.alpha_beta.network import Network
from sparring.xiangqi.engine.alpha_beta.stack import new_stack
from sparring.xiangqi.engine.alpha_beta.table import AGES, new_table
from sparring.xiangqi.labels.short_searches import Roots, Verdicts, search_each
from sparring.xiangqi.labels.weights import NewestNetwork
from sparring.xiangqi.rules.game import XiangqiEnv

NODES_A_SIMULATION = 4
TABLE_MEGABYTES = 2
MARGINS = Margins(history_key=0.0, follow_up_key=0.0, killer_key=0.0, history_rate=0.0, correction=0.0)
FIRST_DEPTH = 1


class Teacher:
    def __init__(self, settings: Search, predictor: Predictor, rng: np.random.Generator) -> None:
        self._settings = settings
        self._simulations = settings.simulations
        self._newest = NewestNetwork(predictor)
        self._rng = rng
        self._context: Context | None = None
        self.nodes = 0

    def set_simulations(self, simulations: int) -> None:
        self._simulations = simulations

    def choose(self, env: BatchedEnv, rows: Ints, roots: Positions) -> Ply:
        assert isinstance(env, XiangqiEnv)
        context = self._with(self._newest.get())
        context.stack.state["age"] = (context.stack.state["age"] + 1) % AGES
        exponential = self._rng.standard_exponential(len(roots.moves), np.float32)
        noise = -np.log(exponential + 1e-30)
        best, sampled = np.empty((2, len(rows)), np.uint16)
        found = Verdicts(best, np.empty(len(rows), np.float32), sampled)
        limits = self._settings.root_moves, NODES_A_SIMULATION * self._simulations, FIRST_DEPTH
        search_each(context, env.games, Roots(rows, roots.counts, roots.moves, noise), limits, found)

        policy = (roots.moves == best.repeat(roots.counts)).astype(np.float32)
        values = np.tanh(found.scores / context.network.score_scale)
        explores = self._rng.random(len(rows)) < self._settings.random_moves
        played = np.where(explores, sampled, best)
        return Ply(roots.moves, policy, played, values, strayed=played != best)

    def _with(self, network: Network) -> Context:
        if self._context is None:
            stack, table = new_stack(len(network.bias)), new_table(TABLE_MEGABYTES)
            self._context = Context(stack, network, table, MARGINS)
        elif self._context.network is not network:
            self._context.table[:] = 0  # its scores are the last network's
            self._context = self._context._replace(network=network)
        return self._context
