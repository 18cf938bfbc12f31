"""The agent at full strength: in matches, as an engine, and for `Analyze`."""

import math
from collections.abc import Sequence

import numpy as np

from sparring.algorithm import Analysis, RankedMove
from sparring.alphazero.search.searcher import Searcher
from sparring.alphazero.search.summary import Summary
from sparring.alphazero.search.tree import DRAW, LOSS, WIN
from sparring.alphazero.settings import Search
from sparring.arrays import Actions
from sparring.games.game import Game
from sparring.games.player import Turn
from sparring.predictor import Predictor

SIMULATIONS_A_ROOT_MOVE = 8
PLAY_VALUE_SCALE = 0.3
PROOF_NAMES = {WIN: "win", DRAW: "draw", LOSS: "loss"}
MOST_NODES_AT_ONCE = 400_000  # about 250 MB of tree


def _searcher(game: Game, predictor: Predictor, simulations: int) -> Searcher:
    settings = Search(
        simulations=simulations,
        root_moves=min(max(simulations // SIMULATIONS_A_ROOT_MOVE, 8), 256),
        value_scale=PLAY_VALUE_SCALE,
        foresee_wins=True,
    )
    return Searcher(game, predictor, settings)


class SearchPlayer:
    def __init__(self, game: Game, predictor: Predictor, simulations: int) -> None:
        self._searcher = _searcher(game, predictor, simulations)
        self._games_at_once = max(1, MOST_NODES_AT_ONCE // simulations)

    def choose(self, turn: Turn) -> Actions:
        moves = []
        for start in range(0, len(turn.rows), self._games_at_once):
            part = np.arange(start, min(start + self._games_at_once, len(turn.rows)))
            roots = turn.positions.select(part)
            summary = self._searcher.search(turn.tables, turn.rows[part], roots)
            moves.append(summary.moves[summary.best])
        return np.concatenate(moves)


def analyse(
    game: Game, predictor: Predictor, fen: str, moves: Sequence[str], simulations: int
) -> Analysis:
    tables, rows = game.tables(1), np.zeros(1, np.int32)
    tables.set_up(0, fen, moves)
    root = tables.look(rows)
    ending = game.endings[root.endings[0]]
    if not root.counts[0]:
        return Analysis([], float(root.results[0]), ending)
    summary = _searcher(game, predictor, simulations).search(tables, rows, root)
    ranked = [
        RankedMove(
            tables.move_text(0, int(summary.moves[edge])),
            int(summary.visits[edge]),
            float(summary.priors[edge]),
            None if math.isnan(summary.values[edge]) else float(summary.values[edge]),
            PROOF_NAMES.get(summary.proofs[edge], ""),
        )
        for edge in _best_first(summary)
    ]
    value = ranked[0].value if ranked[0].value is not None else -1.0  # all that was tried loses
    return Analysis(ranked, value, ending)


def _best_first(summary: Summary) -> list[int]:
    def rank(edge: int) -> tuple[float, ...]:
        proof = summary.proofs[edge] if summary.proofs[edge] in (WIN, LOSS) else 0
        return edge == summary.best[0], proof, summary.visits[edge], summary.priors[edge]

    return sorted(range(len(summary.moves)), key=rank, reverse=True)
