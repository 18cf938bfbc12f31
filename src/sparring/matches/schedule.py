"""Splits a pairing's games into batches, by their numbers and their players alone."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind
from sparring.kernels.arrays import Array
from sparring.matches.arena import Arena, Batch, Pace
from sparring.matches.config import PlayConfig
from sparring.players.specs import PlayerSpec, has_llm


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

    def pace(self) -> Pace:
        searches = any(player.searches for player in self.players)
        return Pace(
            simulations=self.simulations(),
            solves=searches or bool(self.config.aivat),
            has_llm=has_llm(self.players),
            is_timed=self.config.is_timed(*self.players),
            plays_one_game=self.plays_one_game(),
        )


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
        self.openings = arena.openings(config.games // 2, config.seed, config.book)

    def tasks(self, a: PlayerSpec, b: PlayerSpec, missing: Array) -> list[Task]:
        """For the games with those numbers, which are in order."""
        pairing = Pairing(self._arena.game, self._arena.kind, (a, b), self._config, self._replies)
        size = self._arena.batch_size(pairing.pace())
        starts = np.flatnonzero(np.diff(missing // size)) + 1
        batches = (self._batch(a, b, part) for part in np.split(missing, starts) if len(part))
        return [Task(pairing, batch) for batch in batches]

    def _batch(self, a: PlayerSpec, b: PlayerSpec, numbers: Array) -> Batch:
        openings = [self.openings[number // 2] for number in numbers] if self.openings else []
        aivat = self._config.uses_aivat(a, b)
        return Batch(numbers, self._config.seed, (a.label, b.label), openings, self._texts, aivat)
