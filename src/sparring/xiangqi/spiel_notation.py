"""Between OpenSpiel's Xiangqi and ours."""

from typing import Any

from sparring.algorithms.algorithm import Question
from sparring.openspiel.agent_policy import AGENTS_OWN, SpielNotation

# OpenSpiel's squares count from Black's back rank.
SQUARES = [f"{file}{rank}" for rank in reversed(range(10)) for file in "abcdefghi"]


class XiangqiNotation(SpielNotation):
    """OpenSpiel's action is 90 * source + target."""

    def question(self, state: Any) -> Question:
        pairs = (divmod(action, len(SQUARES)) for action in state.history())
        moves = [SQUARES[source] + SQUARES[target] for source, target in pairs]
        return Question("", moves, AGENTS_OWN)

    def action(self, state: Any, move: str) -> int:
        return len(SQUARES) * SQUARES.index(move[:2]) + SQUARES.index(move[2:])
