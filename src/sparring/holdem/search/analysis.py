"""`Analyze` and `strategy` for an agent that searches."""

import dataclasses
from collections.abc import Callable

import numpy as np

from sparring.algorithms.algorithm import (
    Analysis,
    Question,
    RangeStrategy,
)
from sparring.algorithms.average_policy import ranked
from sparring.holdem.cards.deck import HOLES, parse_cards, visible_cards_of
from sparring.holdem.cards.ranges import HOLE_NUMBERS, possible_holes
from sparring.holdem.player import Options, StrategyPlayer, keeping_the_nuts
from sparring.holdem.rules.betting import STREET
from sparring.holdem.rules.notation import format_action, parse_actions
from sparring.holdem.search.resolver import Resolver
from sparring.kernels.arrays import Array


class SearchAnalyser:
    """Revises the blueprint's answers, which have checked the question. It keeps its last
    solutions, so that more questions about the same street are quick."""

    def __init__(
        self, player: StrategyPlayer, first_street: int, on_step: Callable[[], None]
    ) -> None:
        self._resolver = Resolver(player.betting, player.strategy, first_street, on_step)

    def revised(self, analysis: Analysis, question: Question) -> Analysis:
        if analysis.ending or not (found := self._policy(question)):
            return analysis
        names, probs = found
        row = probs[HOLE_NUMBERS[*parse_cards(question.hole)]]
        return dataclasses.replace(analysis, moves=ranked(dict(zip(names, row, strict=True))))

    def revised_range(self, strategy: RangeStrategy, question: Question) -> RangeStrategy:
        found = self._policy(question)
        return RangeStrategy(found[0], strategy.holes, found[1]) if found else strategy

    def _policy(self, question: Question) -> tuple[list[str], Array] | None:
        """None where the blueprint answers."""
        actions, state = parse_actions(self._resolver.betting, question.moves)
        if not self._resolver.solves(tuple(actions), state[0, STREET]):
            return None
        cards = parse_cards(question.board)
        board = (*sorted(cards[:3], reverse=True), *cards[3:])
        offered, probs = self._resolver.policy(tuple(actions), board)
        rows, kept = np.flatnonzero(possible_holes(np.array(board, np.intp))), np.zeros(probs.shape)
        visible = visible_cards_of(
            HOLES[rows], np.resize(np.array(board, np.intp), 5), int(state[0, STREET])
        )
        options = Options(np.tile(offered, (len(rows), 1)), probs[rows])
        kept[rows] = keeping_the_nuts(options, visible).probs
        return [format_action(state, action) for action in offered.tolist()], kept
