"""Every information state of a small game."""

import functools
from typing import Any, NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.kernels.arrays import Array
from sparring.openspiel.hidden import SpielGame

MAX_HISTORIES = 1_000_000


class Infosets(NamedTuple):
    names: list[str]
    observations: Array
    legal: Array
    states: list[Any]  # one of OpenSpiel's in each


def check_listable(game: SpielGame) -> None:
    if game.size.histories > MAX_HISTORIES:
        raise _too_large(game)


@functools.lru_cache(maxsize=1)
def every_infoset(game: SpielGame) -> Infosets:
    tree, nodes = game.new_tree(), np.zeros(1, np.int32)
    while len(nodes):
        rows, actions = np.nonzero(tree.probs[nodes])
        if len(tree.states) + len(rows) > 2 * MAX_HISTORIES:  # the estimate was far off
            raise _too_large(game)
        nodes = tree.descend(nodes[rows], actions)
    decisions = np.flatnonzero(tree.movers[: len(tree.states)] >= 0)
    examples = decisions[np.unique(tree.infosets[decisions], return_index=True)[1]]
    names = [name for _, name in tree.infoset_names]
    if len(set(names)) < len(names):
        raise InputError(f"{game.name} gives both players' information states the same names")
    legal = tree.probs[examples, : tree.num_actions] > 0
    return Infosets(
        names, tree.observations[: len(names)], legal, [tree.states[n] for n in examples]
    )


def _too_large(game: SpielGame) -> InputError:
    return InputError(
        f"{game.name} has over {MAX_HISTORIES:,} histories, too many to list; "
        "measure it with `sparring match`"
    )
