"""Real games as a population, from which many matches of a default size are drawn."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.table import Row
from sparring.api.players import PlayerLike, arena_of, find_player
from sparring.kernels.arrays import Array
from sparring.matches.arena import Arena
from sparring.matches.config import PlayConfig
from sparring.matches.records import GameRecord
from sparring.matches.store import Names, Store
from sparring.matches.tournament import Tournament, entries_of
from sparring.players.registry import find_engines
from sparring.players.specs import PlayerSpec
from sparring.runtime.progress import ProgressCallback, ignore_progress

DRAWS, LEAST_COVERAGE = 2000, 0.93

Figure = tuple[float, Sequence[float]]
"""An estimate and its interval."""


class _Recorder(Store):
    def __init__(self) -> None:
        super().__init__()
        self.records = defaultdict[Names, list[GameRecord]](list)

    def add(self, names: Names, records: Sequence[GameRecord]) -> None:
        super().add(names, records)
        self.records[names] += records


class Population(NamedTuple):
    arena: Arena[Any]
    players: Sequence[PlayerSpec]
    records: dict[Names, list[GameRecord]]  # in order

    def column(self, names: Names, field: str) -> Array:
        """[pairs, 2, ...]"""
        values = np.array([getattr(record, field) for record in self.records[names]], np.float64)
        return values.reshape(-1, 2, *values.shape[1:])


def population(
    named: Sequence[PlayerLike],
    game: str,
    config: PlayConfig,
    on_progress: ProgressCallback = ignore_progress,
) -> Population:
    players = [find_player(player, find_engines([])) for player in named]
    arena, store = arena_of(players, game, game), _Recorder()
    Tournament(arena, entries_of(arena, players), config, store).play(on_progress)
    return Population(arena, players, {names: sorted(r) for names, r in store.records.items()})


def coverage_row(
    what: str, figure_of: Callable[[Array], Figure], units: int, size: int, draws: int = DRAWS
) -> Row:
    """`figure_of` measures the pairs, deals or hands with those numbers. The truth is its figure
    for all the `units`."""
    truth, _ = figure_of(np.arange(units))
    rng = np.random.default_rng(0)
    figures = [figure_of(rng.integers(units, size=size)) for _ in range(draws)]
    held = np.mean([low <= truth <= high for _, (low, high) in figures])
    width = np.mean([high - low for _, (low, high) in figures])
    # One who knew the population could give this width, and still hold 95%.
    needed = 2 * np.quantile([abs(estimate - truth) for estimate, _ in figures], 0.95)
    beside = (
        f"{width:,.3g} wide, where {needed:,.3g} is needed"
        if width < 100
        else (f"{width:,.0f} wide, where {needed:,.0f} is needed")
    )
    return Row(what, f"{held:.1%}", beside, f"{LEAST_COVERAGE:.0%}", bool(held >= LEAST_COVERAGE))
