"""`Analyze` with a time in place of simulations."""

from collections.abc import Callable

import numpy as np

from sparring.algorithms.algorithm import Analysis, Question, RankedMove
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.errors import InputError
from sparring.games.game import ROW
from sparring.runtime.predictor import LocalPredictor
from sparring.xiangqi.engine.limits import SearchLimits
from sparring.xiangqi.engine.search import EngineSearch
from sparring.xiangqi.engine.task import SearchTask
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.referee import ENDINGS

HASH_MEGABYTES = 16
PROOFS = {1: "win", 0: "", -1: "loss"}  # by the sign of the distance to mate


def analyse_for(
    predictor: LocalPredictor, question: Question, on_step: Callable[[], None]
) -> Analysis:
    """Only the moves that get a line have a value. The others follow by their priors."""
    if question.hole or question.board:
        raise InputError("xiangqi has no cards; give a fen and moves")
    env = XiangqiEnv(1)
    env.set_up(0, question.fen, question.moves)
    root = env.observe(ROW)
    ending = ENDINGS[root.endings[0]]
    if not root.counts[0]:
        return Analysis([], float(root.results[0]), ending, predictor.version)
    inputs = {"observations": root.observations, "counts": root.counts, "moves": root.moves}
    logits = predictor.predict(MODEL, inputs).outputs["logits"].astype(np.float64)
    weights = np.exp(logits - logits.max())
    texts = (env.move_text(0, action) for action in root.moves.tolist())
    priors = dict(zip(texts, (weights / weights.sum()).tolist(), strict=True))

    search = EngineSearch(predictor, HASH_MEGABYTES)
    limits = SearchLimits(seconds=question.movetime / 1000)
    search.warm_up(limits)
    thought = search.think(
        env, root.moves.tolist(), limits, SearchTask([], on_step), question.lines
    )
    ranked = []
    for line in thought.variations:
        move, proof = line.moves[0], PROOFS[int(np.sign(line.mate))]
        prior = priors.pop(move)
        ranked.append(RankedMove(move, prior=prior, value=line.value, proof=proof, line=line.moves))
    others = sorted(priors, key=lambda move: -priors[move])
    ranked += [RankedMove(move, prior=priors[move]) for move in others]
    return Analysis(ranked, ranked[0].value, ending, predictor.version)
