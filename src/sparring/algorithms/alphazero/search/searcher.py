"""The search loop: compiled steps, with one call to the game and one to the network between."""

import numpy as np

from sparring.algorithms.alphazero.search.descent import Rule, descend
from sparring.algorithms.alphazero.search.gumbel import halving_schedule
from sparring.algorithms.alphazero.search.summary import Summary, summarise
from sparring.algorithms.alphazero.search.tree import (
    LEAST_PRIOR,
    NODE,
    NONE,
    Evaluated,
    Leaves,
    Tree,
    attach,
)
from sparring.algorithms.alphazero.settings import Search
from sparring.games.game import MAX_PATH, BatchedEnv, Game, Positions
from sparring.kernels.arrays import Array, Floats, Ints, column, offsets, row_sums
from sparring.runtime.predictor import MAX_REQUEST_BYTES, Predictor

MODEL = "policy_value"
MOST_LEAVES = 8192  # in one wave, unless there are more games than that

STRAGGLERS = 0.25
"""Positions with few moves have narrow rounds, and so more of them. Self-play does not call the
network for this share of its games alone."""


class Searcher:
    """Searches many games at once. With an `rng` it adds noise at the roots, as self-play needs."""

    def __init__(
        self,
        game: Game,
        predictor: Predictor,
        settings: Search,
        rng: np.random.Generator | None = None,
    ) -> None:
        self._game = game
        self._predictor = predictor
        self._settings = settings
        self._rng = rng
        gumbel = settings.method == "gumbel"
        self._rule = Rule(
            gumbel,
            float(settings.value_scale if gumbel else settings.exploration),
            halving_schedule(settings.root_moves, settings.simulations if gumbel else 0),
        )
        self._tree = Tree(*(np.empty(0, dtype) for dtype in (NODE, "u2", "f4", "f4", "i4")))
        self._nodes = self._edges = 0

    def search(self, env: BatchedEnv, rows: Ints, roots: Positions) -> Summary:
        """`roots` is `env.observe(rows)`, and each has a legal move."""
        self._set_root(roots)
        left = np.full(len(rows), self._settings.simulations, np.int32)
        leaves = self._new_leaves(len(rows) * self._wave_width(roots))
        stragglers = len(rows) * STRAGGLERS if self._rng and self._rule.gumbel else 0
        self._simulate(env, rows, left, leaves)
        while np.count_nonzero(left) > stragglers:
            self._simulate(env, rows, left, leaves)
        return summarise(self._tree, self._rule, len(rows), len(roots.moves))

    def _set_root(self, roots: Positions) -> None:
        moves, self._nodes, self._edges = len(roots.moves), 0, 0
        wins = self._grow(roots, np.full(len(roots.counts), NONE, np.int32))
        self._weigh_roots(roots.counts, self._tree.keys[:moves], self._tree.priors[:moves])
        self._tree.keys[np.flatnonzero(wins)] = np.inf  # tried first, which ends that search

    def _wave_width(self, roots: Positions) -> int:
        most = min(MOST_LEAVES // len(roots.counts), MAX_REQUEST_BYTES // roots.observations.nbytes)
        return min(max(most, 1), self._settings.root_moves) if self._rule.gumbel else 1

    @staticmethod
    def _new_leaves(count: int) -> Leaves:
        games, parents, depths = np.empty((3, count), np.int32)
        return Leaves(games, parents, np.empty((count, MAX_PATH), np.uint16), depths)

    def _simulate(self, env: BatchedEnv, rows: Ints, left: Ints, leaves: Leaves) -> None:
        if found := descend(self._tree, self._rule, left, leaves):
            games, parents, paths, depths = (array[:found] for array in leaves)
            self._grow(env.observe_after(rows[games], paths, depths), parents)

    def _grow(self, positions: Positions, parents: Ints) -> Array:
        """Evaluate and attach the positions; returns which of their moves win at once."""
        inputs = {
            "observations": positions.observations,
            "counts": positions.counts,
            "moves": positions.moves,
        }
        prediction = self._predictor.predict(MODEL, inputs)
        logits = column(prediction.outputs, "logits", np.float32, len(positions.moves))
        values = column(prediction.outputs, "values", np.float32, len(parents))

        nodes, edges = self._nodes + len(parents), self._edges + len(logits)
        self._make_room(nodes, edges)
        self._tree.actions[self._edges : edges] = positions.moves
        self._tree.keys[self._edges : edges] = logits
        foresee = self._settings.foresee_wins
        wins = self._game.winning_moves(positions) if foresee else np.zeros(0, np.bool_)
        leaves = Evaluated(
            positions.counts, positions.players, positions.endings, positions.results, values, wins
        )
        attach(self._tree, parents, leaves, self._nodes, self._edges)
        self._nodes, self._edges = nodes, edges
        return wins

    def _make_room(self, nodes: int, edges: int) -> None:
        if nodes <= len(self._tree.nodes) and edges <= len(self._tree.actions):
            return
        grown = []
        for array, needed in zip(self._tree, (nodes, edges, edges, edges, edges), strict=True):
            grown.append(np.empty(max(len(array), needed * 3 // 2), array.dtype))
            grown[-1][: len(array)] = array
        self._tree = Tree(*grown)

    def _weigh_roots(self, counts: Ints, keys: Floats, priors: Floats) -> None:
        keys -= np.repeat(np.maximum.reduceat(keys, offsets(counts)[:-1]), counts)
        priors[:] = _normalised(np.exp(keys), counts)
        if self._rng is None:
            return
        if self._rule.gumbel:
            exponential = self._rng.standard_exponential(len(keys), np.float32)
            keys -= np.log(exponential + LEAST_PRIOR)
        else:
            gammas = self._rng.standard_gamma(self._settings.noise_alpha, len(keys))
            dirichlet = _normalised(gammas.astype(np.float32) + LEAST_PRIOR, counts)
            priors += self._settings.noise_share * (dirichlet - priors)
            keys[:] = priors


def _normalised(weights: Floats, counts: Ints) -> Floats:
    probs: Floats = np.maximum(weights / np.repeat(row_sums(weights, counts), counts), LEAST_PRIOR)
    return probs
