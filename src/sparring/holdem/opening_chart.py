"""A player's first decisions, for each of the 169 kinds of hole cards."""

from typing import TypedDict

import numpy as np

from sparring.holdem.cards.deck import HOLES, RANKS, visible_cards_of
from sparring.holdem.cards.kinds import KINDS, NUM_KINDS
from sparring.holdem.player import HoldemStrategy
from sparring.holdem.rules.betting import CALL, GOING, STATUS, STREET, Betting, owed
from sparring.holdem.rules.notation import format_action

SIDE = len(RANKS)


class OpeningChart(TypedDict):
    """The policy in one preflop spot that has A actions."""

    facing: str  # the opponent's action, or "" for the first to act
    to_call: int
    actions: list[str]  # [A]
    all_in: str  # how `actions` writes it
    overall: list[float]  # [A], the mean over all holes
    probs: list[list[list[float]]]  # [13, 13, A], aces first, suited hands above the diagonal


def opening_charts(betting: Betting, player: HoldemStrategy) -> list[OpeningChart]:
    """For the first to act, and for the answer to each of its actions."""
    cells = NUM_KINDS - 1 - KINDS  # aces first
    features = player.card_features(visible_cards_of(HOLES, np.zeros((len(HOLES), 5), np.uint8), 0))
    start, fresh = betting.begin(1), np.zeros(1, np.int32)
    spots = [("", fresh, start)]
    for action in np.unique(betting.choices(start)[betting.choices(start) >= CALL])[:, None]:
        after = betting.after(start, action)
        if after[0, STATUS] == GOING and not after[0, STREET]:
            text = format_action(start, int(action[0]))
            # The table's own sizes are translated for certain.
            spots.append((text, player.translate(fresh, start, action).smaller, after))
    charts: list[OpeningChart] = []
    for facing, memory, state in spots:
        options = player.options(memory.repeat(len(HOLES)), state.repeat(len(HOLES), 0), features)
        actions = np.unique(options.actions[options.probs > 0]).tolist()
        probs = np.stack([(options.probs * (options.actions == a)).sum(1) for a in actions], 1)
        means = np.stack([np.bincount(cells, column) / np.bincount(cells) for column in probs.T])
        charts.append(
            {
                "facing": facing,
                "to_call": int(owed(state)[0]),
                "actions": [format_action(state, action) for action in actions],
                "all_in": f"r{betting.raise_ranges(state)[1][0]}",
                "overall": probs.mean(axis=0, dtype=float).round(4).tolist(),
                "probs": means.T.reshape(SIDE, SIDE, -1).round(4).tolist(),
            }
        )
    return charts
