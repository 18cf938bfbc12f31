"""OpenSpiel games with hidden information: duplicate matches, and exact exploitability."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyspiel

from sparring.core.arrays import Array
from sparring.core.player import MatchKind, Player
from sparring.core.progress import ProgressCallback
from sparring.errors import InputError
from sparring.evaluation.arena import Arena, ExploitConfig, MatchConfig, PolicyTable
from sparring.evaluation.winnings import MAX_HANDS, winnings_result
from sparring.games.openspiel.hidden import SpielGame
from sparring.games.openspiel.player import PolicyPlayer, SpielTurn, play_out
from sparring.games.registry import GameEntry
from sparring.v1.results_pb2 import Exploitation, MatchResult

MAX_HISTORIES = 1_000_000
DEALS_AT_ONCE = 2048


class SpielArena(Arena[SpielTurn]):
    """A big blind here is one unit of the game's payoffs, which in Kuhn and Leduc is the ante."""

    kind, default_games, max_games = MatchKind.OPENSPIEL, 100_000, MAX_HANDS

    def __init__(self, game: GameEntry) -> None:
        super().__init__(game)
        self._game = game.spiel_game()

    def play(
        self,
        players: Sequence[Player[SpielTurn]],
        names: Sequence[str],
        config: MatchConfig,
        rng: np.random.Generator,
    ) -> list[MatchResult]:
        count, results = math.ceil(config.games / 2), []
        for number, opponent in enumerate(players[1:]):
            pairs = []
            for start in range(0, count, DEALS_AT_ONCE):
                config.on_progress((number + start / count) / (len(players) - 1))
                deals = self._game.deals(min(DEALS_AT_ONCE, count - start), rng)
                seed, seats = rng.integers(2**63), [players[0], opponent]
                first, second = (
                    play_out(deals, order, np.random.default_rng(seed)).astype(np.float64)
                    for order in (seats, seats[::-1])
                )
                pairs.append((first - second) / 2)
            results.append(winnings_result(np.concatenate(pairs), self._game.spiel.max_utility()))
        return results

    def checked(self, config: ExploitConfig) -> ExploitConfig:
        if config.method not in ("", "exact") or config.hands or config.from_street:
            raise InputError(
                f"{self._game.name} is measured exactly; local best response and its settings "
                "are for holdem"
            )
        self._check_size()
        return ExploitConfig("exact")

    def exploit(
        self, player: Player[SpielTurn], config: ExploitConfig, on_progress: ProgressCallback
    ) -> Exploitation:
        on_progress(0)
        spiel = self._game.spiel
        table = {name: list(row.items()) for name, row in self.policy_table(player).items()}
        exploitability = max(pyspiel.exploitability(spiel, table), 0.0)
        values = pyspiel.expected_returns(
            spiel.new_initial_state(), pyspiel.TabularPolicy(table), -1, True
        )
        return Exploitation(
            method=config.method,
            exploitability=exploitability,
            interval=[exploitability] * 2,
            first_player_value=values[0],
        )

    def policy_table(self, player: Player[SpielTurn]) -> PolicyTable:
        if not isinstance(player, PolicyPlayer):
            raise InputError("that needs a player which gives its whole policy")
        self._check_size()
        names, observations, legal = _every_infoset(self._game)
        probs = player.policy(observations, legal).astype(np.float64)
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
