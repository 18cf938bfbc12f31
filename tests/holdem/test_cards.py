import itertools

import numba
import numpy as np
import pytest
from pokerkit import StandardHighHand

from sparring.errors import InputError
from sparring.holdem.cards import deck as cards
from sparring.holdem.cards import equity
from sparring.holdem.cards.deck import (
    BITS,
    HOLES,
    format_cards,
    parse_cards,
    strength,
    visible_cards_of,
)
from tests.known import cases

RNG = np.random.default_rng(0)


def visible(hole, board=""):
    dealt = parse_cards(hole + board)
    return np.array([dealt + [cards.UNSEEN] * (7 - len(dealt))], np.uint8)


@numba.njit
def census(size):
    counts, met = np.zeros(9, np.int64), np.zeros(9 << cards.CATEGORY_SHIFT >> 3, np.uint8)
    chosen = np.arange(size)
    while chosen[0] <= 52 - size:
        mask = 0
        for card in chosen:
            mask |= BITS[card]
        value = strength(mask)
        counts[value >> cards.CATEGORY_SHIFT] += 1
        met[value >> 3] |= 1 << (value & 7)
        place = size - 1
        while place and chosen[place] == 52 - size + place:
            place -= 1
        chosen[place] += 1
        for later in range(place + 1, size):
            chosen[later] = chosen[later - 1] + 1
    return counts, met


@pytest.mark.parametrize("case", cases("hand_categories"), ids=["five", "seven"])
def test_every_hand_falls_in_its_category(case):
    counts, met = census(case["cards"])
    assert dict(zip(cards.CATEGORIES, counts, strict=True)) == case["counts"]
    assert np.bitwise_count(met).sum() == case["distinct_strengths"]


def test_showdowns_agree_with_pokerkit():
    for deal in cards.shuffled_deals(300, RNG):
        holes, board = (deal[:2], deal[2:4]), deal[4:]
        a, b = (StandardHighHand.from_game(format_cards(h), format_cards(board)) for h in holes)
        ours = [strength(BITS[hole].sum() + BITS[board].sum()) for hole in holes]
        assert np.sign(ours[0] - ours[1]) == (a > b) - (a < b)


@pytest.mark.parametrize("case", cases("preflop_equities"), ids=lambda case: case["a"] + case["b"])
def test_preflop_equities_are_the_known_ones(case):
    mine, other = visible(case["a"]), np.array([parse_cards(case["b"])])
    assert equity.duel_equities(mine, other, equity.EXACT, RNG) == pytest.approx(case["equity"])
    assert equity.duel_equities(mine, other, 100_000, RNG) == pytest.approx(
        case["equity"], abs=0.006
    )


@pytest.mark.parametrize("street", [1, 2, 3])
def test_grouping_cards_that_play_alike_changes_no_equity(street):
    deals = cards.shuffled_deals(60, RNG)
    deals[:20, :2], deals[:20, 4:] = (
        [50, 7],
        [[0, 8, 12, 21 - n % 2, 28 + n % 4] for n in range(20)],
    )
    visible_cards = visible_cards_of(deals[:, :2], deals[:, 4:], street)
    for row, standing in zip(visible_cards, equity.standings(visible_cards), strict=True):
        board, mine = BITS[row[2:]].sum(), strength(BITS[row].sum())
        others = itertools.combinations(set(range(52)) - set(row.tolist()), 2)
        points = [np.sign(mine - strength(board + BITS[a] + BITS[b])) for a, b in others]
        assert standing == pytest.approx((np.mean(points) + 1) / 2, abs=1e-6)


@pytest.mark.parametrize("board", ["Qh7h2c", "Qh7h2cTd", "Qh7h2cTd3h"])
def test_the_ways_to_reach_an_equity_agree(board):
    mine = visible("AhKh", board)
    probs, (mean,) = equity.histograms(mine, equity.EXACT, RNG)
    possible = ~np.isin(HOLES, mine).any(axis=1)
    against_each = equity.equities_against_all(mine[0], equity.EXACT, RNG)[possible]
    duels = equity.duel_equities(mine.repeat(possible.sum(), 0), HOLES[possible], equity.EXACT, RNG)
    assert against_each == pytest.approx(duels)
    assert mean == pytest.approx(duels.mean(), abs=1e-6)
    assert probs.sum() == pytest.approx(1, abs=1e-4)
    assert probs[0] @ (np.arange(50) + 0.5) / 50 == pytest.approx(mean, abs=0.0101)  # half a bin
    assert equity.rough_equities(mine, 20_000) == pytest.approx(mean, abs=0.015)


def test_cards_are_read_as_people_write_them():
    assert parse_cards("2c As") == parse_cards("2C,aS") == [0, 51]
    assert format_cards(np.array(parse_cards("10d Kh"))) == "TdKh"
    for text in ("1c", "A", "Ax", "A\u017f", "AsK"):
        with pytest.raises(InputError, match="is not a card"):
            parse_cards(text)


@pytest.mark.parametrize(
    "text",
    [
        "A♠K♦10♥2♣",
        "a♤ k♢ T♡ 2♧",
        "A♠\ufe0f, K♦\ufe0f, 10♥\ufe0e, 2c",
        "♠A\uff0c♦\ufe0fK\u3001♥10 ♣2",
    ],
)
def test_suits_may_be_symbols(text):
    assert format_cards(np.array(parse_cards(text))) == "AsKdTh2c"


@pytest.mark.parametrize("text", ["♠", "A♠♦", "♠♦K", "1♠"])
def test_a_suit_symbol_without_its_rank_is_refused(text):
    with pytest.raises(InputError, match="is not a card"):
        parse_cards(text)
