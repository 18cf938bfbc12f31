"""A spot as somebody typed it, and the game that it stands for."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import BOARD_SIZES, FLOP, check_distinct, parse_cards
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import facing, possible_holes
from sparring.holdem.rules.betting import ACTOR, PUT, STREET, Betting
from sparring.holdem.rules.notation import parse_chips, parse_share
from sparring.holdem.rules.table import MAX_CHIPS, Table
from sparring.holdem.solver.lines import ORDINALS, Chips, Lines
from sparring.holdem.solver.lock_notation import parse_locks
from sparring.holdem.solver.payoffs import Pot
from sparring.holdem.solver.runouts import Runouts
from sparring.holdem.solver.size_notation import USUAL_BETS, USUAL_RAISES, parse_tree
from sparring.holdem.solver.solver import Game
from sparring.holdem.solver.suits import alike_suits
from sparring.holdem.solver.tree import Subgame, grow_subgame
from sparring.kernels.arrays import Array

LEAST_WHOLE_POT, HUNDREDTHS = 100, 100  # a smaller pot is counted in hundredths of a chip
LEAST_MEETING = 1e-3  # the share of deals without a clash of cards that float32 can resolve
MOST_RAKE = 0.5
DIGEST_DIGITS = 13  # enough for the least weight, and few enough that 5% is 0.05


@dataclass(frozen=True)
class Spot:
    """The start of a street. The first player also acts first on each later one."""

    board: str
    pot: float
    stack: float  # what each player has left
    bets: str = USUAL_BETS
    raises: str = USUAL_RAISES
    ranges: Sequence[str] = ()  # none, for every hole
    allin_threshold: float | None = None  # in pots
    rake: str = ""
    locks: Sequence[str] = ()


class CheckedSpot:
    """It takes no memory for the solver's tables."""

    def __init__(self, spot: Spot) -> None:
        board, chips = _board(spot.board), _chips(spot)
        ranges = _ranges(spot.ranges, board)
        pot = Pot(chips.pot % 2, *_rake(spot.rake, chips))
        subgame = _subgame(spot, len(board), chips, pot)
        self.spot, self.lines = spot, Lines(subgame, board, ranges, chips)
        locks = parse_locks(spot.locks, self.lines, ranges)
        named = [board.tolist(), *([card] for lock in locks for card in lock.dealt)]
        alike = alike_suits(named, [ranges, *(lock.chances for lock in locks)])
        self.game = Game(subgame, Runouts(board, ranges, alike), ranges, locks)
        self.digest = _digest(self.game, chips, pot)  # equal for two ways to type one game


def _board(text: str) -> Array:
    board = parse_cards(re.sub(r"[][]", "", text))
    if len(board) not in BOARD_SIZES[FLOP:]:
        raise InputError(
            "the board must have 3 cards for a flop, 4 for a turn or 5 for a river, "
            f"not {len(board)}"
        )
    check_distinct(board)
    return np.array(board, np.uint8)


def _chips(spot: Spot) -> Chips:
    is_coarse = spot.pot < LEAST_WHOLE_POT or spot.pot % 1 or spot.stack % 1
    scale = HUNDREDTHS if is_coarse else 1
    return Chips(_units("pot", spot.pot, scale), _units("stack", spot.stack, scale), scale)


def _units(name: str, chips: float, scale: int) -> int:
    """The betting is in whole units, of which a chip has `scale`."""
    least, most = 2 / scale, MAX_CHIPS // 2 // scale
    if not least <= chips <= most:
        why = ", since a small or fractional spot is counted in hundredths" if scale > 1 else ""
        raise InputError(f"{name} must be from {least:g} to {most:,} chips, not {chips:,.10g}{why}")
    units = round(chips * scale)
    if not math.isclose(units, chips * scale):
        raise InputError(f"{name} may have two decimals, not {chips}")
    return units


def _ranges(texts: Sequence[str], board: Array) -> Array:
    if len(texts) not in (0, 2):
        raise InputError(f"give two ranges, the first player's and the second's, not {len(texts)}")
    if not all(text.strip() for text in texts):
        raise InputError("a range is empty; for every hole, write any")
    ranges = np.array([parse_range(text) for text in texts or ("any", "any")])
    ranges *= possible_holes(board)
    for ordinal, weights in zip(ORDINALS, ranges, strict=True):
        if not weights.any():
            raise InputError(f"the {ordinal} range has no hole that the board leaves possible")
    if not (ranges[0] > 0) @ facing(ranges[1] > 0):
        raise InputError("every hole of the first range shares a card with all of the second's")
    first, second = ranges / ranges.sum(axis=1, keepdims=True)
    if first @ facing(second) < LEAST_MEETING:
        raise InputError(
            "nearly all the weight of one range is on holes that share a card with the other's, "
            "and the rest is too little to solve for; leave those holes out"
        )
    return ranges


def _rake(text: str, chips: Chips) -> tuple[float, float]:
    """Its share of the pot, and its cap in units."""
    share_text, _, cap_text = text.replace("\uff0c", ",").strip().partition(",")
    share = parse_share(share_text or "0")
    cap = parse_chips("the rake's cap", cap_text) if cap_text else math.inf
    if "bb" in cap_text.lower() and chips.of(chips.pot) >= LEAST_WHOLE_POT:
        raise InputError("the rake's cap is in the same unit as the pot; leave out its bb")
    # "0,05" may be a share with a decimal comma.
    if not (0 <= share <= MOST_RAKE and cap >= 0) or (share == 0 and 0 < cap < math.inf):
        raise InputError(
            f"rake is a share of the pot up to {MOST_RAKE:.0%}, and then its cap in chips, "
            f"as in 5%,60 or 0.05,60; not {quoted(text)}"
        )
    return (share, cap * chips.scale) if share and cap else (0, math.inf)


def _subgame(spot: Spot, board_size: int, chips: Chips, pot: Pot) -> Subgame:
    sizes, half = parse_tree(spot.bets, spot.raises, spot.allin_threshold), chips.pot // 2
    betting = Betting(Table(small_blind=1, big_blind=2, stacks=[half + chips.stack] * 2))
    state = betting.begin(1)
    state[0, [PUT, PUT + 1, ACTOR, STREET]] = half, half, 0, BOARD_SIZES.index(board_size)
    return grow_subgame(betting, state, sizes, pot)


def _digest(game: Game, chips: Chips, pot: Pot) -> str:
    parts: list[ArrayLike] = [np.sort(game.runouts.board), chips, pot, game.ranges]
    for tree in game.subgame:
        parts += [tree.parents, tree.actions]
    for lock in game.locks:
        parts += [lock.dealt, lock.node, lock.chances]
    rounded = (np.asarray(part, "<f8").round(DIGEST_DIGITS) for part in parts)
    return hashlib.sha256(b"".join(part.tobytes() for part in rounded)).hexdigest()
