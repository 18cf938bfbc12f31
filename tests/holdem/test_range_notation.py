"""Ranges as they are pasted."""

import json

import numpy as np
import pytest

from sparring.errors import InputError
from sparring.holdem.cards.deck import HOLES, format_cards
from sparring.holdem.cards.range_notation import class_name, parse_range
from tests.known import DATA


@pytest.mark.parametrize(
    "pasted",
    [
        "\ufeffQQ+\r\nA5s-A2s\r\nAKs:0.5\r\n75\r\n\r\n",
        "QQ+\tA5s-A2s\t\nAKs:0.5\t75\t\n",
        "QQ+,A5s-A2s,,\nAKs:0.5,75,",
        "QQ+,\xa0A5s\xa0\u2014\xa0A2s;\u3000AKs:\xa050\u202f%,\u200b75",
        '"QQ+,A5s-A2s"\n"AKs:0.5","75"',
        "QQ+\t1\r\nA5s-A2s\t100%\r\nAKs\t0.5\r\n75\t1.00\r\n72o\t0\r\n",
    ],
    ids=["lines", "tabs", "commas", "spaces", "quotes", "a column of weights"],
)
def test_a_pasted_range_is_the_one_that_would_be_typed(pasted):
    assert np.array_equal(parse_range(pasted), parse_range("QQ+,A5s-A2s,AKs:0.5,75"))


@pytest.mark.parametrize("text", ["QQ+,AKs:0,75", "QQ+\t1\nAKs\t0,75\n"])
def test_a_decimal_comma_is_not_taken_for_a_hand(text):
    with pytest.raises(InputError, match="'AKs:0,75' is ambiguous"):
        parse_range(text)
    assert np.array_equal(parse_range("QQ+,AKs:0, 75"), parse_range("QQ+,75"))


def kinds(text):
    holes = HOLES[parse_range(text) > 0]
    return " ".join(dict.fromkeys(class_name(format_cards(hole)) for hole in holes[::-1]))


@pytest.mark.parametrize(
    ("text", "holes", "named"),
    [
        ("QQ+", 18, "AA KK QQ"),
        ("kq", 16, "KQo KQs"),
        ("AJs+", 12, "AKs AQs AJs"),
        ("QJs+", 12, "AKs KQs QJs"),
        ("A2s-A4s", 12, "A4s A3s A2s"),
        ("44 - 22", 18, "44 33 22"),
        ("J9s-97s", 12, "J9s T8s 97s"),
        ("9To", 12, "T9o"),
        ("\ufeffA♠K♦\uff0c\r\n\r\n10h9h;", 2, "AKo T9s"),
        ("AK,AKo:0", 4, "AKs"),
        ("AKo:0,AK", 4, "AKs"),
        ("KsKh-JhJs", 3, "KK QQ JJ"),
        ("AsJh+", 3, "AKo AQo AJo"),
        ("[50]AQs, 5xs[/50]AA", 22, "AQs 54s 53s 52s AA"),
    ],
)
def test_ranges_are_read_as_players_write_them(text, holes, named):
    assert (np.count_nonzero(parse_range(text)), set(kinds(text).split())) == (
        holes,
        set(named.split()),
    )


def test_a_weight_is_a_share():
    assert parse_range("T9s:0.10, 22:50%, [25]33[/25] 44:1/3").sum() == pytest.approx(
        0.4 + 3 + 1.5 + 2
    )
    assert parse_range("any").sum() == 1326


def test_a_span_keeps_its_suits():
    assert np.array_equal(parse_range("KsKh-JsJh"), parse_range("KsKh,QsQh,JsJh"))
    assert np.array_equal(parse_range("9d8c-7d6c"), parse_range("9d8c,8d7c,7d6c"))


def weights_by_hole(text):
    weights = parse_range(text)
    return {format_cards(HOLES[hole]): weights[hole] for hole in np.flatnonzero(weights)}


@pytest.mark.parametrize("case", json.loads((DATA / "postflop_solver.json").read_text())["ranges"])
def test_a_range_reads_as_it_does_in_wasm_postflop(case):
    expected = {
        hole: float(weight) for weight, own in case["holes"].items() for hole in own.split()
    }
    assert weights_by_hole(case["text"]) == pytest.approx(expected)


def test_piosolvers_1326_numbers_are_in_its_order():
    numbers = ["0"] * 1326
    numbers[0], numbers[3], numbers[6], numbers[-1] = "1", "0.5", "2.5e-05", "0.25"
    expected = {"2d2c": 1, "2s2c": 0.5, "3c2c": 2.5e-5, "AsAh": 0.25}
    assert weights_by_hole(" ".join(numbers) + "\r\n") == expected


@pytest.mark.parametrize(
    ("pasted", "typed"),
    [
        ("AA,KK:0.5,AK,AQs:0.25,Ah5h:0.125", "AA,KK:50%,AKs,AKo,AQs:1/4,5hAh:1/8"),
        (
            "AA-QQ,AKs-AJs,[50.0]JJ-TT,AhKd[/50.0],[12.5]KQo[/12.5]",
            "QQ+,AJs+,JJ:.5,TT:.5,AhKd:.5,KQo:.125",
        ),
    ],
    ids=["PioSOLVER", "GTO+"],
)
def test_the_weights_of_other_solvers_are_read(pasted, typed):
    assert weights_by_hole(pasted) == weights_by_hole(typed)
