"""Hold'em actions as people type them. An amount is the total for the hand, as in ACPC."""

import re

import numpy as np

from sparring.core.arrays import Ints
from sparring.errors import InputError, quoted
from sparring.games.poker.betting import CALL, FOLD, GOING, ILLEGAL, STATUS, Betting, owed

WORDS = {"f": FOLD, "fold": FOLD, "c": CALL, "call": CALL, "k": CALL, "x": CALL, "check": CALL}


def parse_action(betting: Betting, state: Ints, text: str) -> Ints:
    """One legal action in one hand, or `InputError`."""
    if state[0, STATUS] != GOING:
        raise InputError(f"{quoted(text)} comes after the end of the betting")
    word = re.sub(r"[\s,_-]", "", text[:100].lower())
    least, most = (int(bound[0]) for bound in betting.raise_ranges(state))
    if word in WORDS:
        checks_a_bet = word in ("k", "x", "check") and owed(state)[0] > 0
        action = ILLEGAL if checks_a_bet else WORDS[word]
    elif word in ("a", "allin"):
        action = max(most, CALL)
    elif (bet := re.fullmatch("(?:r|raise|raiseto)([0-9]{1,9})", word)) and "-" not in text:
        action = int(bet[1]) if int(bet[1]) > CALL else ILLEGAL
    else:
        raise InputError(f"{quoted(text)} is no action; write fold, check, call, allin or r300")
    actions = np.array([action], np.int32)
    if not betting.are_legal(state, actions)[0]:
        legal = ["fold", "call"] if owed(state)[0] else ["check"]
        legal += [] if most == ILLEGAL else [f"r{least}" + f" to r{most}" * (least < most)]
        raise InputError(
            f"{quoted(text)} is not legal; choose from {', '.join(legal)} "
            "(an amount is the total for the hand)"
        )
    return actions


def format_action(state: Ints, action: int) -> str:
    if action == CALL:
        return "call" if owed(state)[0] else "check"
    return "fold" if action == FOLD else f"r{action}"
