"""Ranges as poker players write them: `QQ+,AKs,A5s-A2s,T9s:0.5,AhKd`."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError, quoted
from sparring.holdem.cards.deck import HOLES, RANKS, parse_cards
from sparring.holdem.cards.ranges import HOLE_NUMBERS
from sparring.holdem.rules.notation import parse_share
from sparring.kernels.arrays import Array

MAX_CHARACTERS = 50_000
LEAST_WEIGHT = 1e-12  # the solver's float32 would lose such a hole's strategy
EVERY_HOLE = ("any", "random", "all", "*")
HIGH, LOW = (HOLES // 4).T
SUITED = HOLES[:, 0] % 4 == HOLES[:, 1] % 4
CLASS = "([2-9TJQKA])([2-9TJQKA])([SO]?)"
SPAN = rf"{CLASS}(?:(\+)|-{CLASS})?"
HOLE = "(?:[2-9TJQKA][CDHS\u2660-\u2667][\ufe0e\ufe0f]?){2}"
GROUP = re.compile(r"\[([0-9.]{1,9})\]([^][]*)\[/\1\]")  # with a weight in percent
WEIGHT = re.compile(r"[01](\.[0-9]*)?|[1-9](\.[0-9]*)?e-[0-9]{1,3}")
WEIGHT_COLUMN = re.compile(r" ?\t ?(?=(?:[01]|0,[0-9]+|[0-9]*\.[0-9]+|[0-9.]+%)(?![^\s,;]))")
DECIMAL_COMMA = re.compile(r"[^\s,;]{0,20}:0,[0-9]+(?![^\s,;])")
PLAINER = {
    **dict.fromkeys(map(ord, "\u2010\u2013\u2014\u2212"), "-"),
    **dict.fromkeys(map(ord, "\ufeff\u200b\"'\u201c\u201d"), " "),
}


class _Item(NamedTuple):
    text: str
    holes: Array
    weight: float


def parse_range(text: str) -> Array:
    """A weight from 0 to 1 for each of `HOLES`. An item within another is an exception to it."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a range may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
    numbers = _items(text.translate(PLAINER))
    if len(numbers) == len(HOLES) and all(map(WEIGHT.fullmatch, numbers)):
        return _listed(numbers)
    plain = GROUP.sub(_weighted, _as_typed(text))
    items = sorted(map(_item, dict.fromkeys(_items(plain))), key=lambda item: -len(item.holes))
    weights, setters = np.zeros(len(HOLES)), np.full(len(HOLES), -1)
    for number, item in enumerate(items):
        changed = item.holes[weights[item.holes] != item.weight]
        for other in (items[setter] for setter in set(setters[changed].tolist()) - {-1}):
            # Solvers differ in whether the earlier item counts or the later.
            if not set(item.holes) < set(other.holes):
                raise InputError(
                    f"{quoted(other.text)} and {quoted(item.text)} give some of the same holes "
                    "different weights; leave those holes out of one"
                )
        weights[item.holes], setters[item.holes] = item.weight, number
    return weights


def class_name(hole: str) -> str:
    """As "AKo" for "AsKd"; likewise "AKs" and "AA"."""
    ranks, suits = hole[::2], hole[1::2]
    if ranks[0] == ranks[1]:
        return ranks
    return ranks + ("s" if suits[0] == suits[1] else "o")


def _listed(numbers: list[str]) -> Array:
    """A weight for every hole in PioSOLVER's order: 2d2c 2h2c 2h2d 2s2c and so on."""
    weights = np.zeros(len(HOLES))
    weights[np.lexsort(HOLES.T[::-1])] = [*map(float, numbers)]
    if weights.max() > 1:
        raise InputError(f"a weight must be from 0 to 1, not {weights.max():g}")
    return np.where(weights < LEAST_WEIGHT, 0, weights)


def _as_typed(pasted: str) -> str:
    """Without what files, web pages and spreadsheets add."""
    text = unicodedata.normalize("NFKC", pasted).translate(PLAINER)
    text = re.sub(r"[ \t]?([:-])[ \t]?", r"\1", re.sub(" +", " ", text).replace(" %", "%"))
    text = WEIGHT_COLUMN.sub(":", text)
    if found := DECIMAL_COMMA.search(text):
        raise InputError(
            f"{quoted(found[0])} is ambiguous: write a weight with a point, as in AKs:0.25, "
            "or put a space after the comma"
        )
    return text


def _items(text: str) -> list[str]:
    return re.findall(r"[^\s,;\u3001]+", text)


def _item(text: str) -> _Item:
    name, colon, share = text.partition(":")
    weight = parse_share(share) if colon else 1
    if not 0 <= weight <= 1:
        raise InputError(f"the weight in {quoted(text)} must be from 0 to 1")
    if 0 < weight < LEAST_WEIGHT:
        raise InputError(f"the weight in {quoted(text)} is under {LEAST_WEIGHT:g}; write 0")
    return _Item(text, _holes(name), weight)


def _weighted(group: re.Match[str]) -> str:
    return "".join(f",{item}:{group[1]}%," for item in _items(group[2]))


def _holes(name: str) -> Array:
    if name.lower() in EVERY_HOLE:
        return np.arange(len(HOLES))
    word = name.upper().replace("10", "T")
    word = re.sub("^([4-9TJQKA])X([SO]?)$", r"\g<1>2\2+", word)  # any lower kicker
    if found := re.fullmatch(SPAN, word):
        chosen = _classes(found)
        if chosen is not None and chosen.any():
            return np.flatnonzero(chosen)
    elif found := re.fullmatch(rf"({HOLE})(?:(\+)|-({HOLE}))?", word):
        holes = _named_suits(found)
        if holes:
            return np.array(holes)
    raise InputError(
        f"{quoted(name)} is not part of a range; write items such as QQ+, AKs, KQo, A5s-A2s, "
        "AhKd or T9s:0.5, with commas between them"
    )


def _named_suits(found: re.Match[str]) -> list[int]:
    """One hole, or a span such as KsKh-JsJh. Empty if the two ends differ in their suits."""
    ends = [sorted(parse_cards(end), reverse=True) for end in found.group(1, 3) if end]
    suits = [[card % 4 for card in end] for end in ends]
    ranks = ["".join(RANKS[card // 4] for card in end) for end in ends]
    span = re.fullmatch(SPAN, "-".join(ranks) + (found[2] or ""))
    if suits[0] != suits[-1] or ends[0][0] == ends[0][1] or not span:
        return []
    if (chosen := _classes(span)) is None:
        return []
    cards = np.stack([4 * HIGH[chosen] + suits[0][0], 4 * LOW[chosen] + suits[0][1]])
    return sorted(set(HOLE_NUMBERS[*cards].tolist()))


def _classes(found: re.Match[str]) -> Array | None:
    """None if the two ends of a span have nothing in common."""
    low, high = sorted(map(RANKS.index, found.group(1, 2)))
    last_low, last_high, suits, ace = low, high, found[3], len(RANKS) - 1
    if found[4]:  # pairs and connectors climb together, and other hands keep their high card
        last_low, last_high = (ace - high + low, ace) if high - low <= 1 else (high - 1, high)
    elif found[5]:
        last_low, last_high = sorted(map(RANKS.index, found.group(5, 6)))
        if found[7] != suits:
            return None
    if high - low == last_high - last_low:
        along = high - low == HIGH - LOW
    elif high == last_high and high not in (low, last_low):
        along = high == HIGH
    else:
        return None
    between = (min(low, last_low) <= LOW) & (max(low, last_low) >= LOW)
    return np.asarray(along & between & (suits != "S" or SUITED) & (suits != "O" or ~SUITED))
