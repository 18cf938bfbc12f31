"""Spots that cannot be solved."""

import pytest

import sparring
from tests.holdem.solver.spots import RIVER


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"board": "Ks9h"}, "4 for a turn or 5 for a river, not 2"),
        ({"pot": None}, "give the spot's pot, or a solution to load"),
        ({"bets": "river=1; second=2"}, "say which hold for both, as in 'second river=0.5'"),
        ({"bets": "preflop=1"}, "'preflop=1' names no street or player"),
        ({"bets": "none,1"}, "both none and '1'"),
        ({"raises": "donk=1"}, "a donk is the first player's bet"),
        ({"allin_threshold": -1}, "threshold is in pots"),
        ({"rake": "5,60"}, "as in 5%,60"),
        ({"rake": "0,05"}, "as in 5%,60"),
        ({"rake": "5%,cap"}, "cap must be a number"),
        ({"bits": 8}, "16 or 32"),
        ({"threads": 1000}, "from 1 to 256"),
        ({"locks": ["r1000"]}, "then = and the strategy"),
        ({"locks": {"r999": "fold"}}, "move 1: 'r999' is not in the tree"),
        ({"locks": {"r1000": "check"}}, "choose from fold, call"),
        ({"locks": {"r1000": "QQ+"}}, "begins with an action"),
        ({"locks": {"r1000": "fold:0.6"}}, "add up to 60%; add an action alone"),
        ({"locks": {"r1000": "fold:33; call"}}, "with %, or 33:1 for that hand"),
        ({"locks": {"r1000": "fold; call"}}, "only one action can take the rest"),
        ({"locks": {"r1000": "call:QQ+; raise:AA"}}, "AsAh add up to 200%"),
        ({"locks": {"r1000": "call:QQ"}, "ranges": ["QQ", "AA"]}, "second player acts there"),
        ({"locks": {"r1000": "call:QQ; fold"}, "ranges": ["QQ", "AA"]}, "never holds 'QQ'"),
        ({"rake": "5%,3bb"}, "same unit as the pot"),
        ({"locks": ["=check"] * 101}, "100 locks"),
        ({"board": "Ks9h5d", "stack": 10**6, "raises": [3]}, "sequences|needs .* GB"),
        ({"board": "Ks9h5dKs"}, "twice: Ks"),
        ({"pot": 0}, "pot must be"),
        ({"stack": 10**9}, "stack must be"),
        ({"target": 0}, "target is a share"),
        ({"target": float("nan")}, "target is a share"),
        ({"bets": "half"}, "bets are shares of the pot .* not 'half'"),
        ({"raises": [-1]}, "raises are shares"),
        ({"bets": [33, 75]}, r"write 33% or 0\.33"),
        ({"raises": "1.5x"}, "from 2x"),
        ({"pot": 12.345}, "two decimals"),
        ({"pot": float("nan")}, "pot must be"),
        ({"ranges": ["AsAh", "AsKh,QQ:1e-8"]}, "too little to solve for"),
        ({"ranges": ["AA,QQ:1e-40", "any"]}, "under 1e-12"),
        ({"ranges": ["QQ+:0.5,KK-JJ", "any"]}, "different weights"),
        ({"ranges": ["KsKh-JsJd", "any"]}, "not part of a range"),
        ({"ranges": ["AA", " "]}, "a range is empty"),
        ({"ranges": ["AA"]}, "two ranges"),
        ({"ranges": ["AAs", "any"]}, "'AAs' is not part of a range"),
        ({"ranges": ["AKs-T8s", "any"]}, "not part of a range"),
        ({"ranges": ["AA:2", "any"]}, "from 0 to 1"),
        ({"ranges": ["any", "KsKd"]}, "second range has no hole"),
        ({"ranges": ["AsAd", "AsKd"]}, "shares a card"),
        ({"raises": [0.01, 0.02, 0.05, 0.1], "bets": [0.01]}, "over 500,000 betting sequences"),
        ({"board": "Ks9h5d2c", "pot": 100, "raises": [0.3, 0.6, 1]}, "sequences|needs .* GB"),
    ],
)
def test_a_spot_that_cannot_be_solved_is_refused_at_once(changes, cause):
    with pytest.raises(sparring.InputError, match=cause):
        sparring.solve(**RIVER | changes)
