"""Hold'em actions as people type them. An amount is the total for the hand, as in ACPC."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from sparring.errors import InputError, quoted
from sparring.games.game import MAX_HISTORY
from sparring.holdem.rules.betting import CALL, FOLD, GOING, ILLEGAL, STATUS, Betting, owed
from sparring.holdem.rules.table import MAX_POTS
from sparring.kernels.arrays import Ints

WORDS = {"f": FOLD, "fold": FOLD, "c": CALL, "call": CALL, "k": CALL, "x": CALL, "check": CALL}
ALL_IN = ("a", "allin", "all-in")  # in a list of sizes
MOST_BARE_POTS = 5  # that a size without a % may be
GROUPED_DIGITS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")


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
        if most != ILLEGAL:
            legal.append(f"r{least} to r{most}" if least < most else f"r{least}")
        raise InputError(
            f"{quoted(text)} is not legal; choose from {', '.join(legal)} "
            "(an amount is the total for the hand)"
        )
    return actions


def parse_actions(betting: Betting, texts: Sequence[str]) -> tuple[list[int], Ints]:
    """Those of one hand from its deal, and the state that they lead to."""
    if len(texts) > MAX_HISTORY:
        raise InputError(f"{len(texts)} moves are over the limit of {MAX_HISTORY}")
    state, actions = betting.begin(1), []
    for number, text in enumerate(texts, start=1):
        try:
            action = parse_action(betting, state, text)
        except InputError as error:
            raise InputError(f"move {number}: {error}") from None
        state = betting.after(state, action)
        actions.append(int(action[0]))
    return actions, state


def parse_share(text: str) -> float:
    """As "0.5", "50%" or "1/2"; NaN for anything else."""
    above, slash, below = text.replace("%", "/100").partition("/")
    try:
        return float(above) / float(below if slash else 1)
    except (ValueError, ZeroDivisionError):
        return math.nan


def parse_sizes(name: str, text: str, most: int) -> list[float]:
    """Shares of the pot, from the smallest up. All-in is always a choice, so it adds none."""
    items = [item for item in size_items(text) if item not in (*ALL_IN, "none")]
    sizes = sorted({parse_size(name, item) for item in items})
    if len(sizes) > most:
        raise InputError(f"{name} may have at most {most} sizes, not {len(sizes)}")
    return sizes


def size_items(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u00d7", "x")
    return re.findall(r"[^\s,]+", re.sub(r" (?=[%x])", "", plain))


def parse_size(name: str, item: str) -> float:
    size = 1.0 if item == "pot" else parse_share(item)
    if not 0 < size <= MAX_POTS:
        raise InputError(
            f"{name} are shares of the pot above 0 and up to {MAX_POTS}, as in 0.5,1 or 75%, "
            f"or else allin; not {quoted(item)}"
        )
    if size > MOST_BARE_POTS and not item.endswith("%"):  # other solvers take it for a percentage
        raise InputError(
            f"in {name}, {size:g} would mean {size:g} pots; write {size:g}% or {size / 100:g} for "
            f"a share of the pot, or {100 * size:g}% if you mean that many pots"
        )
    return size


def format_action(state: Ints, action: int) -> str:
    if action == CALL:
        return "call" if owed(state)[0] else "check"
    return "fold" if action == FOLD else f"r{action}"


def parse_chips(name: str, text: str) -> float:
    """As in 2000, 2,000 or 6.5bb. A comma that may be a decimal point is refused."""
    plain = unicodedata.normalize("NFKC", text).strip().lower().removesuffix("bb").strip()
    if GROUPED_DIGITS.fullmatch(plain):
        plain = plain.replace(",", "")
    try:
        return float(plain)
    except ValueError:
        wanted = "a number such as 2000, 2,000 or 6.5"
        raise InputError(f"{name} must be {wanted}, not {quoted(text)}") from None
