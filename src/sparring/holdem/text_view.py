"""A hand of hold'em in words."""

from collections.abc import Sequence

import numpy as np

from sparring.errors import InputError
from sparring.games.situation import Situation, named_moves
from sparring.holdem.cards.deck import BOARD_SIZES, STREETS, format_cards
from sparring.holdem.rules.betting import ACTOR, ILLEGAL, PUT, STREET, Betting, owed
from sparring.holdem.rules.notation import format_action, parse_action
from sparring.kernels.arrays import Array

RULES = """\
You are playing one hand of heads-up no-limit Texas hold'em, with blinds of {small} and {big}. \
Win as many chips as you can.
A bet or a raise is written rN, where N is all that you will then have put in over the whole \
hand: r300 brings your total to 300."""
BLINDS = ("big blind", "small blind")


def situation(betting: Betting, actions: Sequence[int], visible_cards: Array) -> Situation:
    states = [betting.begin(1)]
    for action in actions:
        states.append(betting.after(states[-1], np.array([action])))
    now, table = states[-1], betting.table
    seat, street = int(now[0, ACTOR]), int(now[0, STREET])
    history = [
        f"{'you' if state[0, ACTOR] == seat else 'opponent'} {format_action(state, action)} "
        f"({STREETS[state[0, STREET]]})"
        for state, action in zip(states, actions, strict=False)
    ]
    own, other = (
        f"put in {now[0, PUT + who]} of {table.stacks[who]} chips" for who in (seat, 1 - seat)
    )
    lines = [
        f"You are the {BLINDS[seat]}. Street: {STREETS[street]}.",
        f"Your cards: {format_cards(visible_cards[:2])}",
        f"Board: {format_cards(visible_cards[2 : 2 + BOARD_SIZES[street]]) or 'none yet'}",
        f"You have {own}, and your opponent has {other}. To call: {owed(now)[0]}.",
    ]
    least, most = (int(bound[0]) for bound in betting.raise_ranges(now))
    if least < most:
        lines.append(f"Any amount from r{least} to r{most}, which is all-in, is legal.")

    def unlisted(text: str) -> int | None:
        try:
            return int(parse_action(betting, now, text)[0])
        except InputError:
            return None

    choices = (action for action in betting.choices(now)[0].tolist() if action != ILLEGAL)
    moves = named_moves((format_action(now, action), action) for action in choices)
    rules = RULES.format(small=table.small_blind, big=table.big_blind)
    return Situation(rules, "\n".join(lines), history, moves, unlisted)
