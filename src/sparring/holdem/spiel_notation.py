"""Between OpenSpiel's hold'em and ours."""

from typing import Any

import numpy as np
import pyspiel

from sparring.algorithms.algorithm import Question
from sparring.games.entry import GameEntry
from sparring.holdem.cards.deck import format_cards
from sparring.holdem.entry import holdem_of
from sparring.holdem.rules.betting import CALL, FOLD
from sparring.holdem.rules.table import SEATS
from sparring.openspiel.agent_policy import SpielNotation


class HoldemNotation(SpielNotation):
    """`universal_poker` with no abstraction numbers its cards and its actions as we do."""

    def _load(self, entry: GameEntry) -> Any:
        table = holdem_of(entry).betting.table
        standard = pyspiel.load_game(pyspiel.hunl_game_string("fullgame")).get_parameters()
        ours = {
            "blind": f"{table.big_blind} {table.small_blind}",
            "stack": " ".join(map(str, table.stacks)),
            "firstPlayer": " ".join(str(SEATS.index(seat) + 1) for seat in table.first_to_act),
        }
        return pyspiel.load_game("universal_poker", standard | ours)

    def question(self, state: Any) -> Question:
        cards, moves, seat = [], [], state.current_player()
        for step in state.full_history():
            if step.player == pyspiel.PlayerId.CHANCE:
                cards.append(step.action)
            else:
                moves.append({FOLD: "fold", CALL: "call"}.get(step.action, f"r{step.action}"))
        hole, board = np.array(cards[2 * seat : 2 * seat + 2]), np.array(cards[4:])
        return Question("", moves, 1, format_cards(hole), format_cards(board))

    def action(self, state: Any, move: str) -> int:
        if move.startswith("r"):
            return int(move[1:])
        return FOLD if move == "fold" else CALL
