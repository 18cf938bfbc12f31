"""One game's search that can be stopped at any moment, and carried on after a move.

It is PUCT, since sequential halving has to know its budget beforehand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparring.algorithms.alphazero.search.reroot import reroot
from sparring.algorithms.alphazero.search.searcher import Searcher
from sparring.algorithms.alphazero.search.summary import summarise
from sparring.algorithms.alphazero.search.tree import LOSS, NODE, UNPROVEN, WIN, Tree
from sparring.algorithms.alphazero.settings import Search
from sparring.games.game import MAX_PATH, ROW, BatchedEnv, Game, Positions
from sparring.kernels.arrays import Arrays
from sparring.runtime.predictor import Prediction, Predictor

# Gumbel's targets make sharp priors, and PUCT would never try what they overlook.
EXPLORATION, PRIOR_TEMPERATURE = 0.8, 4.5
WIDEST_WAVE, VISITS_A_WIDTH = 32, 16  # a small tree has too few lines for a wide wave
EDGE_BYTES, EDGES_A_NODE = 14, 40


class Line(NamedTuple):
    actions: list[int]
    value: float  # for the side to move
    visits: int
    mate: int  # plies to a proven win, or less than 0 to a loss; otherwise 0


@dataclass(frozen=True)
class _Softened:
    predictor: Predictor

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        found = self.predictor.predict(model, inputs)
        logits = found.outputs["logits"] / np.float32(PRIOR_TEMPERATURE)
        return Prediction({**found.outputs, "logits": logits}, found.version)


class OpenSearch(Searcher):
    def __init__(self, game: Game, predictor: Predictor, megabytes: int) -> None:
        settings = Search(method="puct", exploration=EXPLORATION, foresee_wins=True)
        super().__init__(game, _Softened(predictor), settings)
        # All at once, since growing would copy it on the clock. Untouched pages cost nothing.
        nodes = megabytes * 2**20 // (NODE.itemsize + EDGE_BYTES * EDGES_A_NODE)
        self._make_room(nodes * 2 // 3, nodes * EDGES_A_NODE * 2 // 3)
        self._leaves = self._new_leaves(WIDEST_WAVE)

    @property
    def visits(self) -> int:
        return int(self._tree.nodes[0]["visits"]) - 1

    def set_root(self, root: Positions) -> None:
        self._set_root(root)

    def paths_to(self, env: BatchedEnv, wanted: Positions) -> list[list[int]]:
        """Those of up to two plies from the root, which `env` holds, that look like `wanted`."""
        paths: list[list[int]] = [[]]
        for action, child in self._children(0).items():
            paths += [[action], *([action, reply] for reply in self._children(child))]
        padded = np.array([[*path, 0, 0][:2] for path in paths], np.uint16)
        depths = np.array([len(path) for path in paths], np.int32)
        seen = env.observe_after(ROW.repeat(len(paths)), padded, depths)
        alike = (seen.observations == wanted.observations).all(axis=1)
        return [paths[index] for index in np.flatnonzero(alike)]

    def advance(self, path: Sequence[int]) -> bool:
        """Keep the tree below that path, if it has anything to go on with."""
        index = 0
        for action in path:
            index = self._children(index)[action]
        if self._tree.nodes[index]["proof"] != UNPROVEN or not self._tree.nodes[index]["tried"]:
            return False
        self._nodes, self._edges = reroot(self._tree, index, np.empty(self._nodes, np.int32))
        return True

    def simulate(self, env: BatchedEnv, most: float) -> int:
        """One wave. Returns its simulations: none if there is nothing to find out, or no room."""
        tree, before = self._tree, self.visits
        room = (len(tree.actions) - self._edges) // self._game.max_moves
        width = min(1 + before // VISITS_A_WIDTH, most, room, len(tree.nodes) - self._nodes)
        self._simulate(env, ROW, np.array([width], np.int32), self._leaves)
        return self.visits - before

    def is_proven(self) -> bool:
        return bool(self._tree.nodes[0]["proof"] != UNPROVEN)

    def lines(self, env: BatchedEnv, count: int) -> list[Line]:
        """Best first; only the first may be of a move that was never tried."""
        root = self._tree.nodes[0]
        summary = summarise(self._tree, self._rule, 1, int(root["count"]))
        best, children = int(summary.best[0]), self._children(0)
        if best >= root["tried"]:
            return [Line([int(summary.moves[best])], float(root["raw_value"]), 0, 0)]
        order = sorted(children, key=lambda action: self._merit(children[action]), reverse=True)
        order.sort(key=lambda action: action != summary.moves[best])
        return [self._line(env, action, children[action]) for action in order[:count]]

    def _line(self, env: BatchedEnv, action: int, index: int) -> Line:
        node, actions = self._tree.nodes[index], [action]
        proof = int(node["proof"] * node["sign"]) if node["proof"] != UNPROVEN else UNPROVEN
        value = float(node["total"] / node["visits"] * node["sign"]) if proof == UNPROVEN else proof
        while len(actions) < MAX_PATH and (children := self._children(index)):
            action, index = max(children.items(), key=lambda child: self._merit(child[1]))
            actions.append(action)
        mate = proof * (int(node["distance"]) + 1) if proof in (WIN, LOSS) else 0
        if len(actions) == abs(mate) - 1:  # the last move was foreseen, and so never tried
            last = env.observe_after(
                ROW, np.array([actions], np.uint16), np.array([len(actions)], "i4")
            )
            actions += last.moves[self._game.winning_moves(last)][:1].tolist()
        return Line(actions, value, int(node["visits"]), mate)

    def _merit(self, index: int) -> tuple[int, int, int]:
        """Of a node to its parent's player: the quickest win, the most visits, the slowest loss."""
        node = self._tree.nodes[index]
        decided = int(node["proof"] * node["sign"]) if node["proof"] in (WIN, LOSS) else 0
        return decided, -decided * int(node["distance"]), int(node["visits"])

    def _children(self, index: int) -> dict[int, int]:
        tree: Tree = self._tree
        first, tried = int(tree.nodes[index]["first"]), int(tree.nodes[index]["tried"])
        edges = slice(first, first + tried)
        return dict(zip(tree.actions[edges].tolist(), tree.children[edges].tolist(), strict=True))
