"""Ranges as they are pasted."""

import numpy as np
import pytest

from sparring.errors import InputError
from sparring.holdem.cards.range_notation import parse_range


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
