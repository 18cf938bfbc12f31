"""A work unit's name: an iteration, a player and a chunk. If the half of the iteration has more
units than the settings give, their number follows."""

from collections.abc import Sequence
from typing import NamedTuple

from sparring.algorithms.deepcfr.settings import MAX_UNITS, Traversal


class UnitName(NamedTuple):
    iteration: int
    player: int
    chunk: int
    units: int


def read_unit(numbers: Sequence[int], settings: Traversal) -> UnitName | None:
    """None for what no trainer could have issued."""
    if len(numbers) not in (3, 4):
        return None
    iteration, player, chunk, *count = numbers
    unit = UnitName(iteration, player, chunk, count[0] if count else settings.units())
    is_counted = 0 <= unit.chunk < unit.units and settings.units() <= unit.units <= MAX_UNITS
    return unit if is_counted and unit.iteration < 2**31 and unit.player in (0, 1) else None
