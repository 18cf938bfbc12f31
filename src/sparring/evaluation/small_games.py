"""OpenSpiel games with hidden information: duplicate matches, and exact exploitability."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyspiel

from sparring.core.arrays import Array, pick
from sparring.errors import InputError
from sparring.evaluation.arena import Contest, ExploitConfig, Figures, PolicyTable
from sparring.evaluation.winnings import MAX_HANDS, mbb_estimate
from sparring.games.hidden import ENDED, Deals
from sparring.games.openspiel.hidden import SpielGame

MAX_HISTORIES = 1_000_000
DEALS_AT_ONCE = 2048

Policy = Callable[[Array, Array], Array]
"""Probabilities [K, A], from observations and which actions are legal."""


def uniform(observations: Array, legal: Array) -> Array:
    return np.asarray(legal / legal.sum(axis=1, keepdims=True))


def play_out(deals: Deals, seats: Sequence[Policy], rng: np.random.Generator) -> Array:
    """Player 0's payoff in each deal."""
    nodes, payoffs = deals.start()
    while (rows := np.flatnonzero(nodes != ENDED).astype(np.int32)).size:
        here = deals.observe(rows, nodes[rows])
        probs = np.zeros(here.legal.shape)
        for seat, policy in enumerate(seats):
            if (mine := here.players == seat).any():
                probs[mine] = policy(here.observations[mine], here.legal[mine])
        actions = pick(probs[here.infosets], rng.random(len(nodes))[rows])
        nodes[rows], values = deals.step(rows, nodes[rows], actions)
        payoffs[rows] += values
    return payoffs


class SpielArena:
    """A big blind here is one unit of the game's payoffs, which in Kuhn and Leduc is the ante."""

    default_games, max_games = 100_000, MAX_HANDS

    def __init__(self, game: SpielGame) -> None:
        self._game = game

    @property
    def baselines(self) -> Mapping[str, Callable[[np.random.Generator], object]]:
        return {"random": lambda _: uniform}

    def play(self, players: Sequence[Policy], contest: Contest) -> list[Figures]:
        if contest.keep_phh:
            raise InputError(f"PHH files are for holdem, not {self._game.name}")
        count, results = math.ceil(contest.games / 2), []
        for number, opponent in enumerate(players[1:]):
            pairs = []
            for start in range(0, count, DEALS_AT_ONCE):
                contest.on_progress((number + start / count) / (len(players) - 1))
                deals = self._game.deals(min(DEALS_AT_ONCE, count - start), contest.rng)
                seed, seats = contest.rng.integers(2**63), [players[0], opponent]
                first, second = (
                    play_out(deals, order, np.random.default_rng(seed)).astype(np.float64)
                    for order in (seats, seats[::-1])
                )
                pairs.append((first - second) / 2)
            mbb, interval = mbb_estimate(np.concatenate(pairs), self._game.spiel.max_utility())
            results.append({"games": 2 * count, "mbb_per_hand": mbb, "interval": interval})
        return results

    def checked(self, probe: ExploitConfig) -> ExploitConfig:
        if probe.method not in ("", "exact") or probe.hands or probe.from_street:
            raise InputError(
                f"{self._game.name} is measured exactly; local best response and its settings "
                "are for holdem"
            )
        self._check_size()
        return ExploitConfig("exact")

    def exploit(
        self, player: Policy, probe: ExploitConfig, on_progress: Callable[[float], None]
    ) -> Figures:
        on_progress(0)
        spiel = self._game.spiel
        table = {name: list(row.items()) for name, row in self.policy_table(player).items()}
        exploitability = max(pyspiel.exploitability(spiel, table), 0.0)
        values = pyspiel.expected_returns(
            spiel.new_initial_state(), pyspiel.TabularPolicy(table), -1, True
        )
        return {
            "method": probe.method,
            "exploitability": exploitability,
            "interval": [exploitability] * 2,
            "first_player_value": values[0],
        }

    def policy_table(self, player: Policy) -> PolicyTable:
        self._check_size()
        names, observations, legal = _every_infoset(self._game)
        probs = player(observations, legal).astype(np.float64)
        probs /= probs.sum(axis=1, keepdims=True)
        return {
            name: {int(action): float(row[action]) for action in np.flatnonzero(allowed)}
            for name, row, allowed in zip(names, probs, legal, strict=True)
        }

    def _check_size(self) -> None:
        if self._game.size.histories > MAX_HISTORIES:
            raise _too_large(self._game)


class _Infosets(NamedTuple):
    names: list[str]
    observations: Array
    legal: Array


@functools.lru_cache(maxsize=1)
def _every_infoset(game: SpielGame) -> _Infosets:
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
    return _Infosets(names, tree.observations[: len(names)], legal)


def _too_large(game: SpielGame) -> InputError:
    return InputError(
        f"{game.name} has over {MAX_HISTORIES:,} histories, too many to list; "
        "measure it with `sparring match`"
    )
