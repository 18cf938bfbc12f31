"""Cards, and the strength of five to seven of them.

A card is 4 * rank + suit. A set of cards is a mask with bit 16 * suit + rank. Visible cards are
seven cards: two in the hole, then the board, with `UNSEEN` for those that have not come.
"""

import itertools
import re

import numpy as np

from sparring.errors import InputError, quoted
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel

RANKS, SUITS = "23456789TJQKA", "cdhs"
SUIT_SYMBOLS = "♣♦♥♠♧♢♡♤"
UNSEEN = 52
NAMES = (*(rank + suit for rank in RANKS for suit in SUITS), "??")
STREETS = ("preflop", "flop", "turn", "river")
BOARD_SIZES = (0, 3, 4, 5)
FLOP, TURN, RIVER = 1, 2, 3

CATEGORIES = (
    "high_card",
    "pair",
    "two_pair",
    "trips",
    "straight",
    "flush",
    "full_house",
    "quads",
    "straight_flush",
)
HIGH_CARD, PAIR, TWO_PAIR, TRIPS, STRAIGHT, FLUSH, FULL_HOUSE, QUADS, STRAIGHT_FLUSH = range(9)
CATEGORY_SHIFT = 26

SUIT = 2**13 - 1
RANK = 0x0001_0001_0001_0001
DECK = SUIT * RANK
BITS = np.array([1 << (16 * (card % 4) + card // 4) for card in range(52)] + [0], np.int64)
HOLES = np.array([(high, low) for low, high in itertools.combinations(range(52), 2)], np.uint8)


def _rank_tables() -> tuple[Array, Array, Array]:
    """For each set of ranks: its size, its n highest, and its best straight (0 for none)."""
    sets = np.arange(SUIT + 1)
    counts, straights = np.bitwise_count(sets), np.zeros(SUIT + 1, np.uint8)
    tops, kept = np.zeros((6, SUIT + 1), np.uint16), sets
    for size in range(12, 0, -1):
        kept = np.where(np.bitwise_count(kept) > size, kept & (kept - 1), kept)
        tops[min(size, 5)] = kept
    wheel = 0b1_0000_0000_1111
    for height, run in enumerate([wheel, *(0b11111 << low for low in range(9))], start=1):
        straights[sets & run == run] = height
    return counts, tops, straights


COUNTS, TOPS, STRAIGHTS = _rank_tables()


@kernel
def ranks_in(mask: int, suit: int) -> int:
    return (mask >> (16 * suit)) & SUIT


@kernel
def any_suit(mask: int) -> int:
    return (mask | mask >> 16 | mask >> 32 | mask >> 48) & SUIT


@kernel
def mask_of(cards: Array, start: int, stop: int) -> int:
    mask = 0
    for index in range(start, stop):
        mask |= BITS[cards[index]]
    return mask


@kernel
def board_size(visible: Array) -> int:
    return (
        0
        if visible[2] == UNSEEN
        else 3
        if visible[5] == UNSEEN
        else 4
        if visible[6] == UNSEEN
        else 5
    )


@kernel
def _hand(category: int, main: int, kickers: int) -> int:
    return category << CATEGORY_SHIFT | main << 13 | kickers


@kernel
def strength(mask: int) -> int:
    """Of the best five among at most seven cards. The higher wins, and equals split the pot."""
    for suit in range(4):
        suited = ranks_in(mask, suit)
        if COUNTS[suited] >= 5:  # seven cards cannot also hold quads or a full house
            if STRAIGHTS[suited]:
                return _hand(STRAIGHT_FLUSH, STRAIGHTS[suited], 0)
            return _hand(FLUSH, TOPS[5, suited], 0)
    c, d, h, s = ranks_in(mask, 0), ranks_in(mask, 1), ranks_in(mask, 2), ranks_in(mask, 3)
    ranks, twice = c | d | h | s, (c & d) | (h & s) | ((c | d) & (h | s))
    thrice, quads = (c & d & (h | s)) | (h & s & (c | d)), c & d & h & s
    if quads:
        return _hand(QUADS, quads, TOPS[1, ranks ^ quads])
    if thrice and COUNTS[twice] >= 2:
        return _hand(FULL_HOUSE, TOPS[1, thrice], TOPS[1, twice ^ TOPS[1, thrice]])
    if STRAIGHTS[ranks]:
        return _hand(STRAIGHT, STRAIGHTS[ranks], 0)
    if thrice:
        return _hand(TRIPS, thrice, TOPS[2, ranks ^ thrice])
    if COUNTS[twice] >= 2:
        return _hand(TWO_PAIR, TOPS[2, twice], TOPS[1, ranks ^ TOPS[2, twice]])
    if twice:
        return _hand(PAIR, twice, TOPS[3, ranks ^ twice])
    return _hand(HIGH_CARD, TOPS[5, ranks], 0)


def shuffled_deals(count: int, rng: np.random.Generator) -> Array:
    """[count, 9]: seat 0's hole, seat 1's hole, and the board."""
    decks = np.tile(np.arange(52, dtype=np.uint8), (count, 1))
    return rng.permuted(decks, axis=1)[:, :9].copy()


def visible_cards_of(holes: Array, boards: Array, streets: Array | int) -> Array:
    """[B, 7], with the hole and the flop in falling order, since their order tells nothing."""
    visible_cards = np.empty((len(holes), 7), np.uint8)
    visible_cards[:, :2], visible_cards[:, 2:] = np.sort(holes)[:, ::-1], boards
    visible_cards[:, 2:5] = np.sort(visible_cards[:, 2:5])[:, ::-1]
    hidden = np.arange(7) >= 2 + np.reshape(np.take(BOARD_SIZES, streets), (-1, 1))
    return np.where(hidden, np.uint8(UNSEEN), visible_cards)


def holes_at(deals: Array, seats: Array | int) -> Array:
    holes: Array = deals[:, :4].reshape(-1, 2, 2)[np.arange(len(deals)), seats]
    return holes


def are_visible_cards(visible_cards: Array) -> bool:
    if visible_cards.max(initial=0) > UNSEEN:
        return False
    seen = visible_cards != UNSEEN
    counts = seen.sum(axis=1)
    whole = np.isin(counts, (2, 5, 6, 7)).all() and (seen == (np.arange(7) < counts[:, None])).all()
    distinct = np.bitwise_count(np.bitwise_or.reduce(BITS[visible_cards], axis=1)) == counts
    return bool(whole and distinct.all())


def parse_cards(text: str) -> list[int]:
    """As in "AsKd", "As Kd", "A♠K♦" or "♠A ♦K"; a ten may be "T" or "10"."""
    # Phones put a variation selector after a suit, to have it drawn as text or as an emoji.
    plain = re.sub(r"[\s,\uff0c\u3001\ufe0e\ufe0f]", "", text[:200]).replace("10", "T")
    if plain.startswith(tuple(SUIT_SYMBOLS)):
        plain = re.sub(f"([{SUIT_SYMBOLS}])(.)", r"\2\1", plain)
    plain = plain.translate(str.maketrans(SUIT_SYMBOLS, 2 * SUITS))
    names = [plain[start : start + 2] for start in range(0, len(plain), 2)]
    for name in names:
        if not re.fullmatch("[2-9TJQKA][cdhs]", name, re.IGNORECASE | re.ASCII):
            raise InputError(
                f"{quoted(name)} is not a card; write a rank and a suit, as in As, Td or K♥"
            )
    return [
        4 * RANKS.index(rank.upper()) + SUITS.index(suit.lower()) for rank, suit in map(list, names)
    ]


def format_cards(cards: Array) -> str:
    return "".join(NAMES[card] for card in cards.tolist())


def check_distinct(cards: list[int]) -> None:
    if twice := [card for card in cards if cards.count(card) > 1]:
        raise InputError(f"a card is there twice: {NAMES[twice[0]]}")
