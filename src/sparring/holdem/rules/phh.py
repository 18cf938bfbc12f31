"""Hands in the Poker Hand History format (Kim, 2024), where p1 is the big blind."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.holdem.cards.deck import BOARD_SIZES, RIVER, format_cards
from sparring.holdem.rules.betting import (
    ACTOR,
    CALL,
    FOLD,
    SHOWDOWN,
    STATUS,
    STREET,
    Betting,
    top,
)
from sparring.holdem.rules.table import Table
from sparring.kernels.arrays import Array

USUAL_ORDER = Table().first_to_act


class PlayedHand(NamedTuple):
    players: Sequence[str]  # by seat
    cards: Array  # [9]
    actions: Sequence[int]
    winnings: int  # seat 0's, as the cards fell


def is_writable(table: Table) -> bool:
    return table.first_to_act == USUAL_ORDER


def check_writable(table: Table) -> None:
    if not is_writable(table):
        raise InputError("PHH cannot describe a table with another holdem.first_to_act")


def format_hand(betting: Betting, hand: PlayedHand, number: int) -> str:
    table = betting.table
    fields = {
        "variant": "NT",
        "antes": [0, 0],
        "blinds_or_straddles": [table.small_blind, table.big_blind],
        "min_bet": table.big_blind,
        "starting_stacks": table.stacks,
        "actions": list(_actions(betting, hand)),
        "hand": number,
        "players": ["".join(filter(str.isprintable, name)) for name in hand.players],
        "finishing_stacks": [table.stacks[0] + hand.winnings, table.stacks[1] - hand.winnings],
    }
    return "".join(f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in fields.items())


def _actions(betting: Betting, hand: PlayedHand) -> Iterator[str]:
    holes, board = [format_cards(hand.cards[:2]), format_cards(hand.cards[2:4])], hand.cards[4:]

    def dealt(street: int) -> str:
        return f"d db {format_cards(board[BOARD_SIZES[street - 1] : BOARD_SIZES[street]])}"

    yield from (f"d dh p{seat + 1} {hole}" for seat, hole in enumerate(holes))
    state, street, earlier, shows_first = betting.begin(1), 0, 0, 0
    for action in hand.actions:
        actor = int(state[0, ACTOR])
        # PHH gives an amount as the total for the street.
        verb = {FOLD: "f", CALL: "cc"}.get(action, f"cbr {action - earlier}")
        yield f"p{actor + 1} {verb}"
        shows_first = actor if action > CALL else shows_first
        state = betting.after(state, np.array([action]))
        if state[0, STREET] > street:
            street, earlier, shows_first = street + 1, int(top(state)[0]), 0
            yield dealt(street)
    if state[0, STATUS] == SHOWDOWN:
        yield from (f"p{seat + 1} sm {holes[seat]}" for seat in (shows_first, 1 - shows_first))
        yield from (dealt(later) for later in range(street + 1, RIVER + 1))
