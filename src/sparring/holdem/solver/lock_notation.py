"""Locks as people write them: `check,r1000=raise:KK; call:QQ+,AKs:0.5; fold`."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import HOLES, format_cards
from sparring.holdem.cards.range_notation import parse_range
from sparring.holdem.cards.ranges import possible_holes
from sparring.holdem.rules.notation import parse_share
from sparring.holdem.solver.lines import ORDINALS, Lines, Place, split_moves
from sparring.holdem.solver.solver import Lock
from sparring.kernels.arrays import Array

MAX_LOCKS, MAX_CHARACTERS = 100, 200_000
ROUNDING = 0.011  # by which a hole's shares may miss 1, as three times 33% does
ACTION = r"fold|check|call|all[ -]?in|[fkxca]|(?:raise(?: ?to)?|bet|[rb])(?: ?[0-9.]{1,12}%?)?"
CLAUSE = re.compile(rf"(?<![^\s,;])({ACTION}) ?(?::|(?=[,;\n]|$))", re.IGNORECASE)
FREE = "free"
EXAMPLE = "'check,r1000=call:QQ+,AK; fold'"


def parse_locks(texts: Sequence[str], lines: Lines, ranges: Array) -> list[Lock]:
    """A later lock of a decision replaces an earlier one for the holes that it holds, and `free`
    lifts it."""
    if len(texts) > MAX_LOCKS:
        raise InputError(f"a spot may have {MAX_LOCKS} locks, not {len(texts)}")
    locks: dict[tuple[tuple[int, ...], int], Lock] = {}
    for text in texts:
        try:
            lock = _lock(text, lines, ranges)
        except InputError as error:
            raise InputError(f"the lock {quoted(text)}: {error}") from None
        earlier = locks.pop((lock.dealt, lock.node), lock)
        if lock.chances.any():
            chances = np.where(lock.chances.any(axis=0), lock.chances, earlier.chances)
            locks[lock.dealt, lock.node] = lock._replace(chances=chances)
    return [locks[place] for place in sorted(locks)]


def _lock(text: str, lines: Lines, ranges: Array) -> Lock:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"it may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
    moves, equals, strategy = unicodedata.normalize("NFKC", text).partition("=")
    if not equals:
        raise InputError(f"write the moves, then = and the strategy, as in {EXAMPLE}")
    place = lines.to_decision(split_moves(moves))[-1]
    if strategy.strip().lower() == FREE:
        return Lock(place.dealt, place.node, np.zeros((len(place.actions), len(HOLES))))
    is_held = (ranges[place.actor] > 0) & possible_holes(lines.board(place))
    chances = _chances(_clauses(strategy), lines, place, is_held) * is_held
    totals = chances.sum(axis=0)
    if not totals.any():
        raise InputError("it gives no hole any action")
    if (wrong := np.flatnonzero((totals > 0) & (abs(totals - 1) > ROUNDING))).size:
        hole, total = format_cards(HOLES[wrong[-1]]), totals[wrong[-1]]
        advice = "add an action alone, to take the rest" if total < 1 else "name it less often"
        raise InputError(f"the shares of {hole} add up to {total:.0%}; {advice}")
    return Lock(place.dealt, place.node, chances / np.where(totals > 0, totals, 1))


def _clauses(strategy: str) -> list[tuple[str, str]]:
    """Each action, and what follows it."""
    before, *parts = CLAUSE.split(strategy.strip())
    if before.strip(",; ") or not parts:
        raise InputError(f"a strategy begins with an action, as in {EXAMPLE}")
    bodies = (body.strip(",; \t\r\n") for body in parts[1::2])
    return [*zip(parts[::2], bodies, strict=True)]


def _chances(
    clauses: Sequence[tuple[str, str]], lines: Lines, place: Place, is_held: Array
) -> Array:
    """Ranges come first. Plain shares divide what is left, and an action alone takes the rest."""
    by_range = np.zeros((len(place.actions), len(HOLES)))
    shares, alone = np.zeros(len(place.actions)), set()
    has_ranges = any(body and np.isnan(parse_share(body)) for _, body in clauses)
    for action, body in clauses:
        choice, share = lines.choice(place, action), parse_share(body)
        is_pair = re.fullmatch(r"([2-9])\1", body)
        if not body:
            alone.add(choice)
        elif np.isnan(share) or (is_pair and has_ranges):
            by_range[choice] += (named := parse_range(body))
            if not named[is_held].any():
                player = ORDINALS[place.actor]
                raise InputError(f"the {player} player acts there, and never holds {quoted(body)}")
        elif 0 <= share <= 1:
            shares[choice] += share
        else:
            hand = f", or {body}:1 for that hand" if is_pair else ""
            raise InputError(f"{quoted(body)} is no share from 0 to 1; write it with %{hand}")
    if len(alone) > 1:
        raise InputError("only one action can take the rest; give the others a share or a range")
    shares[[*alone]] += max(1 - shares.sum(), 0)
    left = 1 - by_range.sum(axis=0)
    return np.asarray(by_range + np.outer(shares, np.where(left > 1e-9, left, 0)))
