"""`Analyze`: the search's evaluation of every legal move in a typed position."""

import math
from collections.abc import Sequence

from sparring.algorithms.algorithm import Analysis, RankedMove
from sparring.algorithms.alphazero.player import full_strength
from sparring.algorithms.alphazero.search.summary import Summary
from sparring.algorithms.alphazero.search.tree import DRAW, LOSS, WIN
from sparring.games.game import ROW, Game
from sparring.runtime.predictor import Predictor

PROOF_NAMES = {WIN: "win", DRAW: "draw", LOSS: "loss"}


def analyse(
    game: Game, predictor: Predictor, fen: str, moves: Sequence[str], simulations: int
) -> Analysis:
    env = game.env(1)
    env.set_up(0, fen, moves)
    root = env.observe(ROW)
    ending = game.endings[root.endings[0]]
    if not root.counts[0]:
        return Analysis([], float(root.results[0]), ending)
    summary = full_strength(game, predictor, simulations).search(env, ROW, root)
    ranked = [
        RankedMove(
            env.move_text(0, int(summary.moves[edge])),
            int(summary.visits[edge]),
            float(summary.priors[edge]),
            None if math.isnan(summary.values[edge]) else float(summary.values[edge]),
            PROOF_NAMES.get(summary.proofs[edge], ""),
        )
        for edge in _best_first(summary)
    ]
    return Analysis(ranked, float(summary.root_values()[0]), ending)


def _best_first(summary: Summary) -> list[int]:
    def rank(edge: int) -> tuple[float, ...]:
        proof = summary.proofs[edge] if summary.proofs[edge] in (WIN, LOSS) else 0
        return edge == summary.best[0], proof, summary.visits[edge], summary.priors[edge]

    return sorted(range(len(summary.moves)), key=rank, reverse=True)
