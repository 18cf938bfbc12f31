"""Self-play's search, when it is the engine's: the value and the best move of each position."""

import numpy as np

from sparring.algorithms.alphazero.settings import Search
from sparring.algorithms.alphazero.trajectories import Ply
from sparring.games.game import BatchedEnv, Positions
from sparring.kernels.arrays import Actions, Floats, Ints, concatenate
from sparring.runtime.predictor import Predictor
from sparring.xiangqi.engine.alpha_beta.context import Context
from sparring.xiangqi.engine.alpha_beta.margins import Margins
from sparring.xiangqi.engine.alpha_beta.stack import new_stack
from sparring.xiangqi.engine.alpha_beta.table import AGES, new_table
from sparring.xiangqi.labels.short_searches import Roots, Verdicts, search_each
from sparring.xiangqi.labels.weights import NewestNetwork
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.referee import CLOCK_ENTRY

NODES_A_SIMULATION = 4
NODES_A_CALL = 100_000  # between two, a replica takes new weights, or stops if it must
TABLE_MEGABYTES = 4
IDLE_PLIES = 64  # without a capture, after which a game counts as drawn
LEAST_EXPONENTIAL = 1e-30

MARGINS = Margins(
    # One stack serves many games in turn, so what it has learned is of other positions.
    history_key=0.0,
    killer_key=0.0,
    correction=0.0,
    # A search of so few nodes has to be narrow to see anything.
    reduction_base=1.0,
    pv_relief=1.0,
    capture_relief=0.0,
    futility=115.0,
    reverse_futility=95.0,
)


class Teacher:
    def __init__(self, settings: Search, predictor: Predictor, rng: np.random.Generator) -> None:
        self._settings = settings
        self._newest = NewestNetwork(predictor)
        self._rng = rng
        self._context: Context | None = None
        self.set_simulations(settings.simulations)

    def set_simulations(self, simulations: int) -> None:
        self._nodes = NODES_A_SIMULATION * simulations

    def choose(self, env: BatchedEnv, rows: Ints, roots: Positions) -> Ply:
        assert isinstance(env, XiangqiEnv)
        size = max(NODES_A_CALL // self._nodes, 1)
        parts = np.split(np.arange(len(rows)), range(size, len(rows), size))
        found = concatenate([self._search(env, rows[part], roots.select(part)) for part in parts])

        # A side with many moves always finds one that the network overrates. So a drawn ending
        # would keep its value for ever, if time without a capture did not count against it.
        idleness = np.minimum(roots.observations[:, CLOCK_ENTRY] / np.float32(IDLE_PLIES), 1)
        values: Floats = np.tanh(found.scores * (1 - idleness**2))
        policy = (roots.moves == found.best.repeat(roots.counts)).astype(np.float32)
        explores = self._rng.random(len(rows)) < self._settings.random_moves
        played: Actions = np.where(explores, found.sampled, found.best)
        return Ply(roots.moves, policy, played, values, strayed=played != found.best)

    def _search(self, env: XiangqiEnv, rows: Ints, roots: Positions) -> Verdicts:
        context = self._fresh_context()
        exponential = self._rng.standard_exponential(len(roots.moves), np.float32)
        asked = Roots(rows, roots.counts, roots.moves, -np.log(exponential + LEAST_EXPONENTIAL))
        best, sampled = np.empty((2, len(rows)), np.uint16)
        found = Verdicts(best, np.empty(len(rows), np.float32), sampled)
        search_each(context, env.games, asked, (self._settings.root_moves, self._nodes), found)
        return found

    def _fresh_context(self) -> Context:
        network = self._newest.get()
        if self._context is None:
            stack, table = new_stack(len(network.bias)), new_table(TABLE_MEGABYTES)
            self._context = Context(stack, network, table, MARGINS)
        elif self._context.network is not network:
            self._context.table[:] = 0  # its scores are the last network's
            self._context = self._context._replace(network=network)
        state = self._context.stack.state
        state["age"] = (state["age"] + 1) % AGES
        return self._context
