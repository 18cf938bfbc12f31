"""Bet sizes as people write them: `0.5,1; flop=33%; second river=75%,e; donk=none`."""

import itertools
import math
import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import FLOP, RIVER, STREETS
from sparring.holdem.rules.notation import ALL_IN, parse_share, parse_size, size_items
from sparring.holdem.rules.table import MAX_POTS
from sparring.holdem.solver.sizes import NEVER, Geometric, Sizes, StreetSizes

USUAL_BETS, USUAL_RAISES = "0.5,1", "1"
MAX_SIZES, MAX_CHARACTERS = 12, 2000
FIRST, SECOND, DONK = "first", "second", "donk"
BETTORS = {FIRST: FIRST, "oop": FIRST, SECOND: SECOND, "ip": SECOND, DONK: DONK}
SCOPE_WORD = "|".join([*STREETS[FLOP:], *BETTORS])
SCOPE = re.compile(rf"\b((?:(?:{SCOPE_WORD})[\s,_./+-]*)+)[=:]")
GEOMETRIC = re.compile(r"([1-9]?)(?:e|geo|geometric)(?:([0-9.]+%))?")


class _Scope(NamedTuple):
    """An empty name stands for all."""

    street: str = ""
    bettor: str = ""

    def is_within(self, other: "_Scope") -> bool:
        return other.street in ("", self.street) and other.bettor in ("", self.bettor)


def parse_tree(bets: str, raises: str, allin_threshold: float | None) -> dict[int, StreetSizes]:
    """By street."""
    threshold = math.inf if allin_threshold is None else allin_threshold
    if not threshold >= 0:
        raise InputError(f"the all-in threshold is in pots, from 0 up, not {threshold:g}")
    betting = _Menu("bets", bets, USUAL_BETS, threshold)
    raising = _Menu("raises", raises, USUAL_RAISES, threshold)
    tree = {}
    for street in range(FLOP, RIVER + 1):
        scopes = (_Scope(STREETS[street], bettor) for bettor in (FIRST, SECOND))
        levels = [[betting.sizes(scope), raising.sizes(scope)] for scope in scopes]
        tree[street] = StreetSizes(levels, betting.donk(STREETS[street]) or levels[0][0])
    return tree


def changed_sizes(name: str, old: str, new: str) -> str:
    """Sizes for some streets or players leave those of the others as they were."""
    kept, given = _items_by_scope(name, old), _items_by_scope(name, new)
    kept = {scope: own for scope, own in kept.items() if not any(map(scope.is_within, given))}
    clauses = [
        f"{' '.join(scope).strip()}={','.join(own)}".lstrip("=") for scope, own in kept.items()
    ]
    return "; ".join([*clauses, new])


class _Menu:
    """The bets or the raises. The narrowest scope that holds a decision gives its sizes."""

    def __init__(self, name: str, text: str, usual: str, threshold: float) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{name} may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
        self._name = name
        items = {_Scope(): size_items(usual)} | _items_by_scope(name, text)
        self._sizes = {scope: _sizes(name, own, threshold) for scope, own in items.items()}

    def sizes(self, scope: _Scope) -> Sizes:
        if scope in self._sizes:
            return self._sizes[scope]
        wider = _Scope(street=scope.street), _Scope(bettor=scope.bettor)
        found = [self._sizes[each] for each in wider if each in self._sizes]
        if len(found) == 2 and found[0] != found[1]:
            raise InputError(
                f"{self._name} are given for the {scope.street} and for the {scope.bettor} player; "
                f"say which hold for both, as in '{scope.bettor} {scope.street}=0.5'"
            )
        return found[0] if found else self._sizes[_Scope()]

    def donk(self, street: str) -> Sizes | None:
        return self._sizes.get(_Scope(street, DONK)) or self._sizes.get(_Scope(bettor=DONK))


def _items_by_scope(name: str, text: str) -> dict[_Scope, list[str]]:
    items: dict[_Scope, list[str]] = defaultdict(list)
    clauses = re.split("[;\n]", unicodedata.normalize("NFKC", text).lower())
    for clause in [clause for clause in clauses if clause.strip()] or [""]:
        unscoped, *scoped = SCOPE.split(clause)
        if size_items(unscoped) or not scoped:
            items[_Scope()] += size_items(unscoped)
        for words, sizes in zip(scoped[::2], scoped[1::2], strict=True):
            for scope in _scopes(name, re.findall(SCOPE_WORD, words)):
                items[scope] += size_items(sizes)
    return items


def _scopes(name: str, words: list[str]) -> list[_Scope]:
    streets = [word for word in words if word in STREETS]
    bettors = {BETTORS[word] for word in words if word in BETTORS}
    if DONK in bettors:
        if name != "bets" or SECOND in bettors or STREETS[FLOP] in streets:
            raise InputError(
                "a donk is the first player's bet on the turn or the river, after it has called "
                f"on the street before; there is none in the {name} for '{' '.join(words)}'"
            )
        bettors = {DONK}
    return [*itertools.starmap(_Scope, itertools.product(streets or [""], bettors or [""]))]


def _sizes(name: str, items: list[str], threshold: float) -> Sizes:
    if "none" in items:
        if others := set(items) - {"none"}:
            raise InputError(f"{name} cannot be both none and {quoted(min(others))}")
        return Sizes(all_in=NEVER)
    shares, multiples, geometric = set(), set(), set()
    for item in (item for item in items if item not in ALL_IN):
        if found := GEOMETRIC.fullmatch(item):
            most = parse_size(name, found[2]) if found[2] else math.inf
            geometric.add(Geometric(int(found[1] or 0), most))
        elif name == "raises" and item.endswith("x"):
            multiples.add(_multiple(item))
        elif re.search("[=:]", item):
            raise InputError(
                f"in {name}, {quoted(item)} names no street or player; write flop, turn, river, "
                "first, second or donk, as in 'second river=0.75'"
            )
        else:
            shares.add(parse_size(name, item))
    if (count := len(shares) + len(multiples) + len(geometric)) > MAX_SIZES:
        raise InputError(f"{name} may have at most {MAX_SIZES} sizes, not {count}")
    all_in = math.inf if set(items) & set(ALL_IN) else threshold
    return Sizes(sorted(shares), sorted(multiples), sorted(geometric), all_in)


def _multiple(item: str) -> float:
    if not 2 <= (multiple := parse_share(item[:-1])) <= MAX_POTS:
        raise InputError(f"a raise is from 2x to {MAX_POTS}x the bet faced, not {quoted(item)}")
    return multiple
