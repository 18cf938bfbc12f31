"""A plug-in's search, in self-play. Every action that it names is checked, since compiled rules
trust the moves that they are given."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparring.algorithms.alphazero.plugins.actions import dense_cells, policy_size
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.algorithms.alphazero.trajectories import Ply
from sparring.errors import InputError
from sparring.games.game import MAX_PATH, BatchedEnv, Encoding, Positions
from sparring.kernels.arrays import Array, Floats, Ints, offsets, row_sums
from sparring.networks.policies import ILLEGAL_LOGIT, are_distributions
from sparring.plugins import Nodes, SearchPlugin, SearchResult
from sparring.runtime.predictor import MAX_REQUEST_BYTES, MAX_ROWS, Predictor


class PluginSearch:
    def __init__(
        self,
        plugin: SearchPlugin,
        encoding: Encoding,
        predictor: Predictor,
        rng: np.random.Generator,
    ) -> None:
        self._plugin = plugin
        self._encoding = encoding
        self._predictor = predictor
        self._rng = rng

    def set_simulations(self, simulations: int) -> None:
        """A plug-in decides its own effort."""

    def choose(self, env: BatchedEnv, rows: Ints, roots: Positions) -> Ply:
        tree = _Tree(self._encoding, self._predictor, env)
        nodes = tree.add(roots, rows.tolist(), [()] * len(rows))
        result = self._plugin.search(nodes, tree.expand, self._rng)
        _check_shapes(result, len(rows), policy_size(self._encoding))
        policy = result.policy[dense_cells(self._encoding, roots.counts, roots.moves)]
        sums = row_sums(policy, roots.counts)
        if not (policy.min() >= 0 and are_distributions(sums)):
            raise InputError("each row of the search's policy must sum to 1 over its legal actions")
        if not (np.abs(result.values) <= 1 + 1e-4).all():  # allows for rounding
            raise InputError("the search's values must be between -1 and 1")
        played = [tree.move(node, action) for node, action in enumerate(result.actions.tolist())]
        policy = policy / np.repeat(sums, roots.counts)
        return Ply(roots.moves, policy, np.array(played, np.uint16), result.values)


class _Node(NamedTuple):
    row: int  # of its game, in the environment
    path: tuple[int, ...]  # the moves from the root
    moves: dict[int, int]  # each legal action's move


class _Tree:
    """The nodes of one call of the search. A node's id is its place in the list."""

    def __init__(self, encoding: Encoding, predictor: Predictor, env: BatchedEnv) -> None:
        self._encoding = encoding
        self._predictor = predictor
        self._env = env
        self._nodes: list[_Node] = []

    def move(self, node: int, action: int) -> int:
        if node not in range(len(self._nodes)):
            raise InputError(f"there is no node {node} in this search")
        if (move := self._nodes[node].moves.get(action)) is None:
            raise InputError(f"the search chose action {action}, which is not legal at node {node}")
        return move

    def expand(self, ids: ArrayLike, actions: ArrayLike) -> Nodes:
        ids, actions = np.asarray(ids), np.asarray(actions)
        if ids.ndim != 1 or ids.shape != actions.shape or not len(ids):
            raise InputError("expand takes one or more ids, and an action for each")
        rows, paths = [], []
        for node, action in zip(ids.tolist(), actions.tolist(), strict=True):
            move = self.move(node, action)
            rows.append(self._nodes[node].row)
            paths.append((*self._nodes[node].path, move))
        depths = np.array([len(path) for path in paths], np.int32)
        if depths.max() > MAX_PATH:
            raise InputError(f"a search may look at most {MAX_PATH} plies ahead")
        padded = np.zeros((len(paths), MAX_PATH), np.uint16)
        padded[np.arange(MAX_PATH) < depths[:, None]] = [move for path in paths for move in path]
        children = self._env.observe_after(np.array(rows, np.int32), padded, depths)
        return self.add(children, rows, paths)

    def add(self, positions: Positions, rows: list[int], paths: list[tuple[int, ...]]) -> Nodes:
        logits, values = self._evaluate(positions)
        ended, first = positions.endings != 0, len(self._nodes)
        cells = dense_cells(self._encoding, positions.counts, positions.moves)
        legal = np.zeros((len(rows), policy_size(self._encoding)), np.bool_)
        legal[cells] = ~ended[cells[0]]
        dense = np.full(legal.shape, ILLEGAL_LOGIT, np.float32)
        dense[cells] = logits
        weights = np.exp(dense - dense.max(axis=1, keepdims=True))

        actions, moves = cells[1].tolist(), positions.moves.tolist()
        starts = offsets(positions.counts).tolist()
        for index, (row, path) in enumerate(zip(rows, paths, strict=True)):
            span = slice(0) if ended[index] else slice(starts[index], starts[index + 1])
            self._nodes.append(_Node(row, path, dict(zip(actions[span], moves[span], strict=True))))
        return Nodes(
            ids=np.arange(first, len(self._nodes)),
            players=positions.players.copy(),
            ended=ended,
            legal=legal,
            priors=legal * weights / weights.sum(axis=1, keepdims=True),
            values=np.where(ended, positions.results, values).astype(np.float32),
        )

    def _evaluate(self, positions: Positions) -> tuple[Floats, Floats]:
        most = min(MAX_ROWS, max(MAX_REQUEST_BYTES // positions.observations[0].nbytes, 1))
        outputs, count = [], len(positions.counts)
        for start in range(0, count, most):
            part = positions.select(np.arange(start, min(start + most, count)))
            inputs = {"observations": part.observations, "counts": part.counts, "moves": part.moves}
            outputs.append(self._predictor.predict(MODEL, inputs).outputs)
        logits, values = (
            np.concatenate([o[name] for o in outputs]) for name in ("logits", "values")
        )
        return logits, values


def _check_shapes(result: object, roots: int, actions: int) -> None:
    if not isinstance(result, SearchResult):
        raise InputError(f"search must return a SearchResult, not {type(result).__name__}")
    for name, shape in (("actions", [roots]), ("policy", [roots, actions]), ("values", [roots])):
        array: Array = getattr(result, name)
        found = list(array.shape) if isinstance(array, np.ndarray) else type(array).__name__
        if found != shape:
            raise InputError(f"the search's {name} must be an array of shape {shape}, not {found}")
