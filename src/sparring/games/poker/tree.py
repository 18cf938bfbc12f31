"""Every betting sequence that the agent's own sizes allow, as arrays. Node 0 is the deal."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Ints
from sparring.errors import InputError
from sparring.games.hidden import ENDED
from sparring.games.poker.betting import GOING, ILLEGAL, STATUS, Betting

MAX_NODES = 2**21


class Tree(NamedTuple):
    """N decisions with A choices each."""

    states: Ints  # [N, STATE_SIZE]
    actions: Ints  # [N, A], as `Betting.choices`
    children: Ints  # [N, A], or ENDED
    parents: Ints  # [N]; the root is its own


def grow_tree(betting: Betting) -> Tree:
    levels, count = [], 1
    states, parents = betting.begin(1), np.zeros(1, np.int32)
    while len(states):
        actions = betting.choices(states)
        rows, choices = np.nonzero(actions != ILLEGAL)
        after = betting.after(states[rows], actions[rows, choices])
        going = np.flatnonzero(after[:, STATUS] == GOING)
        children = np.full_like(actions, ENDED)
        children[rows[going], choices[going]] = count + np.arange(len(going))
        levels.append(Tree(states, actions, children, parents))
        states, parents = after[going], (count - len(states) + rows[going]).astype(np.int32)
        count += len(going)
        if count > MAX_NODES:
            raise InputError(
                f"holdem.bet_sizes and holdem.stacks give over {MAX_NODES:,} betting sequences; "
                "use fewer or larger sizes, or shorter stacks"
            )
    return Tree(*(np.concatenate(columns) for columns in zip(*levels, strict=True)))
