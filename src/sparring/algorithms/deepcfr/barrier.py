"""Collects one player's traversals of one iteration. Nothing is fitted until all are in."""

import zlib
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from sparring.algorithms.deepcfr.samples import FEW_SAMPLES, check_probs, checked_samples, merged
from sparring.algorithms.deepcfr.settings import MAX_UNITS, Traversal
from sparring.algorithms.deepcfr.units import read_unit
from sparring.algorithms.trainer import Unit
from sparring.errors import InputError
from sparring.games.hidden import HiddenEncoding
from sparring.kernels.arrays import Arrays, column, concatenate
from sparring.networks.perceptron.samples import WeightedSamples, samples_in

HELD = "held"
NOT_OPEN = "a work unit that is not open"


class Totals(BaseModel):
    traversals: int = 0
    decision_nodes: int = 0
    deals_crc: int = 0


class BarrierNotes(BaseModel):
    iteration: int
    player: int
    totals: Totals


class Round(NamedTuple):
    """One player's traversals of one iteration."""

    iteration: int
    player: int
    advantages: list[WeightedSamples]  # in parts, which the device joins
    strategies: list[WeightedSamples]


class Barrier:
    def __init__(self, settings: Traversal, encoding: HiddenEncoding) -> None:
        self.iteration, self.player = 1, 0
        self.units = settings.units()  # in this half of the iteration
        self.totals = Totals()
        self._settings = settings
        self._encoding = encoding
        self._held: dict[int, Arrays] = {}

    def missing(self) -> list[Unit]:
        count = (self.units,) if self.units > self._settings.units() else ()
        chunks = (chunk for chunk in range(self.units) if chunk not in self._held)
        return [(self.iteration, self.player, chunk, *count) for chunk in chunks]

    def effort(self) -> float:
        return self.units / self._settings.units()

    def is_full(self) -> bool:
        return len(self._held) == self.units

    def hold(self, arrays: Arrays, *, current: bool) -> int:
        """Returns the unit's samples, or `InputError` with one of a few fixed reasons.

        A restarted learner does not know how many units it had issued, so it goes by theirs.
        """
        unit = read_unit(column(arrays, "unit", np.int32, None).tolist(), self._settings)
        if unit is None or (unit.iteration, unit.player) != (self.iteration, self.player):
            raise InputError(NOT_OPEN)
        chunk = unit.chunk
        units = min(unit.units, self.units) if self._held else unit.units
        if chunk >= units or chunk in self._held:
            raise InputError(NOT_OPEN)
        if not current:
            raise InputError("made with the wrong weight version")
        deals = column(arrays, "deals", np.uint8, self._settings.unit_size(chunk), None)
        advantages = checked_samples(self._encoding, arrays, "advantages", self.player)
        strategies = checked_samples(self._encoding, arrays, "strategies", 1 - self.player)
        check_probs(strategies)
        self.units, self._held = units, {c: held for c, held in self._held.items() if c < units}
        self._held[chunk] = {
            "deals": deals,
            "nodes": column(arrays, "nodes", np.int32, 1),
            **advantages.named("advantages"),
            **strategies.named("strategies"),
        }
        return len(advantages.weights) + len(strategies.weights)

    def release(self, next_effort: float) -> Round:
        """Its samples are in an order that does not depend on who finished first."""
        units = [self._held.pop(chunk) for chunk in sorted(self._held)]
        for unit in units:
            self.totals.traversals += len(unit["deals"])
            self.totals.decision_nodes += int(unit["nodes"][0])
            self.totals.deals_crc = zlib.crc32(unit["deals"].tobytes(), self.totals.deals_crc)
        parts = self._parts(units, "advantages"), self._parts(units, "strategies")
        released = Round(self.iteration, self.player, *parts)
        self.iteration, self.player = self.iteration + self.player, 1 - self.player
        self.units = self._units_for(next_effort)
        return released

    def arrays(self) -> Arrays:
        return {
            f"{HELD}/{chunk}/{name}": array
            for chunk, unit in self._held.items()
            for name, array in unit.items()
        }

    def notes(self) -> BarrierNotes:
        totals = self.totals.model_copy()
        return BarrierNotes(iteration=self.iteration, player=self.player, totals=totals)

    def restore(self, arrays: Arrays, notes: BarrierNotes, effort: float) -> None:
        self.iteration, self.player = notes.iteration, notes.player
        self.totals, self.units = notes.totals.model_copy(), self._units_for(effort)
        for key, array in arrays.items():
            if key.startswith(f"{HELD}/"):
                _, chunk, name = key.split("/")
                self._held[int(chunk)] = {**self._held.get(int(chunk), {}), name: array}
        # The run may have been resumed with other sizes.
        self._held = {
            chunk: unit
            for chunk, unit in self._held.items()
            if chunk < self.units and len(unit["deals"]) == self._settings.unit_size(chunk)
        }

    def _parts(self, units: list[Arrays], prefix: str) -> list[WeightedSamples]:
        """In a small game, extra units then make the targets better and not more."""
        parts = [samples_in(unit, prefix) for unit in units]
        is_small = sum(len(part.weights) for part in parts) <= FEW_SAMPLES * len(units)
        return [merged(concatenate(parts))] if is_small and self.effort() > 1 else parts

    def _units_for(self, effort: float) -> int:
        return min(round(effort * self._settings.units()), MAX_UNITS)
