"""Splits a pairing's games into batches, by their numbers and their players alone."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.opening import Opening
from sparring.games.player import MatchKind
from sparring.games.registry import GameEntry
from sparring.kernels.arrays import Array
from sparring.matches.arena import Arena, Batch
from sparring.matches.config import PlayConfig
from sparring.matches.duplicate import HANDS_A_BLOCK
from sparring.matches.openings import choose_openings
from sparring.players.specs import PlayerSpec, has_llm

# Networks are many times quicker on a batch of games than on one, and a kill loses a batch.
MOST_GAMES_A_BATCH, SIMULATIONS_A_BATCH = 128, 16_384
LONE_GAMES_A_BATCH = 10  # that are played one after another, and share the start of an engine
LLM_GAMES_A_BATCH, LLM_HANDS_A_BATCH = 64, 100
SMALL_HANDS_A_BATCH = 20 * HANDS_A_BLOCK  # of a game such as Leduc
SLOW_HANDS_A_BATCH = 10  # a player that searches keeps the solutions of all of them at once


@dataclass(frozen=True)
class Pairing:
    """All that a process needs to play batches between A and B."""

    game: GameEntry
    kind: MatchKind
    players: tuple[PlayerSpec, PlayerSpec]
    config: PlayConfig
    replies: Path | None  # the folder in which LLMs' are kept

    def is_slow(self) -> bool:
        """Whether even a small batch repays the start of a worker."""
        searches = any(player.searches for player in self.players)
        return searches or has_llm(self.players) or self.config.is_timed(*self.players)

    def plays_one_game(self) -> bool:
        return any(player.plays_one_game for player in self.players)

    def simulations(self) -> int:
        """The work of the slower player for a move of a board game."""
        return max(player.simulations(self.config.simulations) for player in self.players)

    def batch_size(self) -> int:
        if self.kind != MatchKind.BOARD:
            if any(player.searches for player in self.players) or self.config.aivat:
                return SLOW_HANDS_A_BATCH
            if has_llm(self.players):
                return LLM_HANDS_A_BATCH
            return SMALL_HANDS_A_BATCH if self.kind == MatchKind.OPENSPIEL else HANDS_A_BLOCK
        if has_llm(self.players):  # its requests are the slow part, whoever it plays
            return LLM_GAMES_A_BATCH
        if self.config.is_timed(*self.players):
            return 1
        pairs = SIMULATIONS_A_BATCH // self.simulations() // 2
        most = LONE_GAMES_A_BATCH if self.plays_one_game() else MOST_GAMES_A_BATCH
        return min(max(2 * pairs, 1), most)


@dataclass(frozen=True, eq=False)
class Task:
    pairing: Pairing
    batch: Batch


class Schedule:
    def __init__(
        self, arena: Arena[Any], config: PlayConfig, *, texts: bool, replies: Path | None
    ) -> None:
        """For a checked config. `texts` says whether records are to have their PGN or PHH."""
        self._arena = arena
        self._config = dataclasses.replace(config, book=None)  # it is large, and has been read
        self._texts = texts
        self._replies = replies
        self.openings: Sequence[Opening] = []  # of each pair of board games
        if arena.kind == MatchKind.BOARD:
            self.openings = choose_openings(arena.game, config.games // 2, config.seed, config.book)

    def tasks(self, a: PlayerSpec, b: PlayerSpec, missing: Array) -> list[Task]:
        """For the games with those numbers, which are in order."""
        pairing = Pairing(self._arena.game, self._arena.kind, (a, b), self._config, self._replies)
        starts = np.flatnonzero(np.diff(missing // pairing.batch_size())) + 1
        batches = (self._batch(a, b, part) for part in np.split(missing, starts) if len(part))
        return [Task(pairing, batch) for batch in batches]

    def _batch(self, a: PlayerSpec, b: PlayerSpec, numbers: Array) -> Batch:
        openings = [self.openings[number // 2] for number in numbers] if self.openings else []
        aivat = self._config.uses_aivat(a, b)
        return Batch(numbers, self._config.seed, (a.label, b.label), openings, self._texts, aivat)
