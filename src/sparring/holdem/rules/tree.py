"""Every betting sequence that the agent's own sizes allow, as arrays. Node 0 is the deal."""

from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games.hidden import ENDED
from sparring.holdem.rules.betting import CALL, GOING, ILLEGAL, STATUS, Betting
from sparring.kernels.arrays import Ints

MAX_NODES = 2**21


class Tree(NamedTuple):
    """N decisions with A choices each."""

    states: Ints  # [N, STATE_SIZE]
    actions: Ints  # [N, A], as `Betting.choices`
    children: Ints  # [N, A], or ENDED
    parents: Ints  # [N]; the root is its own


def grow_tree(betting: Betting) -> Tree:
    levels, count = [], 1
    states, parents, bets = betting.begin(1), np.zeros(1, np.int32), np.zeros(1, np.int32)
    while len(states):
        actions = _choices(betting, states, bets)
        rows, choices = np.nonzero(actions != ILLEGAL)
        after = betting.after(states[rows], actions[rows, choices])
        going = np.flatnonzero(after[:, STATUS] == GOING)
        children = np.full_like(actions, ENDED)
        children[rows[going], choices[going]] = count + np.arange(len(going))
        levels.append(Tree(states, actions, children, parents))
        states, parents = after[going], (count - len(states) + rows[going]).astype(np.int32)
        bets = np.where(choices > CALL, bets[rows] + 1, 0)[going]
        count += len(going)
        if count > MAX_NODES:
            raise InputError(
                f"holdem.bet_sizes and holdem.stacks give over {MAX_NODES:,} betting sequences; "
                "use fewer or larger sizes, lower holdem.raise_choices, or shorten the stacks"
            )
    return Tree(*(np.concatenate(columns) for columns in zip(*levels, strict=True)))


def _choices(betting: Betting, states: Ints, bets: Ints) -> Ints:
    """`bets` counts the bets and raises on each state's street, apart from the blinds."""
    actions = np.full((len(states), betting.num_choices), ILLEGAL, np.int32)
    for least, places in enumerate(betting.table.kept_sizes()):
        rows, columns = np.flatnonzero(bets >= least), [0, 1, *(2 + place for place in places), -1]
        sizes = [betting.table.bet_sizes[place] for place in places]
        actions[rows] = ILLEGAL
        actions[rows[:, None], columns] = betting.choices(states[rows], sizes)
    return actions
