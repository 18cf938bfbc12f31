"""`Analyze`: the search's evaluation of every legal move in a typed position."""

import math
from collections.abc import Sequence

import numpy as np

from sparring.algorithms.algorithm import Analysis, Question, RankedMove
from sparring.algorithms.alphazero.player import full_strength
from sparring.algorithms.alphazero.search.summary import Summary
from sparring.algorithms.alphazero.search.tree import DRAW, LOSS, WIN
from sparring.errors import InputError
from sparring.games.game import ROW, BatchedEnv, Game
from sparring.runtime.predictor import Predictor

PROOF_NAMES = {WIN: "win", DRAW: "draw", LOSS: "loss"}


def analyse(game: Game, predictor: Predictor, question: Question) -> Analysis:
    env = set_up(game, question)
    root = env.observe(ROW)
    ending = game.endings[root.endings[0]]
    if not root.counts[0]:
        return Analysis([], float(root.results[0]), ending)
    searcher = full_strength(game, predictor, question.simulations)
    summary = searcher.search(env, ROW, root)
    ranked = []
    for place, edge in enumerate(_best_first(summary)):
        action, value = int(summary.moves[edge]), float(summary.values[edge])
        line = []
        if place < question.lines:
            line = _texts(set_up(game, question), searcher.line(0, action))
        ranked.append(
            RankedMove(
                env.move_text(0, action),
                visits=int(summary.visits[edge]),
                prior=float(summary.priors[edge]),
                value=None if math.isnan(value) else value,
                proof=PROOF_NAMES.get(summary.proofs[edge], ""),
                line=line,
            )
        )
    return Analysis(ranked, float(summary.root_values()[0]), ending)


def set_up(game: Game, question: Question) -> BatchedEnv:
    if question.hole or question.board:
        raise InputError(f"{game.name} has no cards; give a fen and moves")
    env = game.env(1)
    env.set_up(0, question.fen, question.moves)
    return env


def _texts(env: BatchedEnv, actions: Sequence[int]) -> list[str]:
    """It plays them."""
    texts = []
    for action in actions:
        texts.append(env.move_text(0, action))
        env.play(ROW, np.array([action], np.uint16))
    return texts


def _best_first(summary: Summary) -> list[int]:
    def rank(edge: int) -> tuple[float, ...]:
        proof = summary.proofs[edge] if summary.proofs[edge] in (WIN, LOSS) else 0
        return edge == summary.best[0], proof, summary.visits[edge], summary.priors[edge]

    return sorted(range(len(summary.moves)), key=rank, reverse=True)
