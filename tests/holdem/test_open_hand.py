import json
import re

import numpy as np
from pokerkit import StandardHighHand

from sparring.holdem.baselines import STRATEGIES
from sparring.holdem.open_hand import OpenHand
from sparring.holdem.rules.betting import Betting
from sparring.holdem.rules.table import Table


def test_no_view_has_a_card_too_early_and_showdowns_pay_as_pokerkit_ranks_them():
    betting, rng, showdowns = Betting(Table(stacks=[3000, 2000])), np.random.default_rng(0), 0
    for number in range(300):
        hand = OpenHand(betting, STRATEGIES["random"](betting), number % 2, rng)
        hand.let_agent_act()
        while "won" not in (view := hand.view()):
            cards = re.findall(r"(?:[2-9TJQKA][cdhs])+(?=\")", json.dumps(view))
            assert "".join(cards) == view["board"] + view["you"]["cards"]
            assert len(view["board"]) == {"preflop": 0, "flop": 6, "turn": 8}.get(
                view["street"], 10
            )
            raises = [f"r{view['turn']['raises'][0]}"] if view["turn"]["raises"] else []
            hand.act(
                rng.choice(["call", "call", *raises, *["fold"] * (view["turn"]["to_call"] > 0)])
            )
            hand.let_agent_act()
        you, agent, last = view["you"], view["agent"], view["history"][-1]
        if last["action"] == "fold":
            assert agent["cards"] is None
            assert view["won"] == (-you["put"] if last["who"] == "you" else agent["put"])
            continue
        mine, its = (StandardHighHand.from_game(p["cards"], view["board"]) for p in (you, agent))
        assert view["won"] == ((mine > its) - (mine < its)) * min(you["put"], agent["put"])
        showdowns += 1
    assert showdowns > 50
