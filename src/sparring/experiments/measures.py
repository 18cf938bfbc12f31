"""How an experiment's models are measured: against a common pool, or by their exploitability."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from sparring.errors import InputError
from sparring.experiments.settings import REFERENCE, Measure
from sparring.matches.config import PlayConfig
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import exploit, exploit_method
from sparring.matches.folder import FolderStore
from sparring.matches.seating import run_arena
from sparring.matches.tournament import Entries, Tournament
from sparring.players.registry import Engines, PlayerRegistry
from sparring.players.specs import ModelSpec, PlayerSpec
from sparring.reports.tournaments import forfeit_lines
from sparring.runs.folder import find_model
from sparring.runs.settings import Settings
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import tell
from sparring.storage.files import read_json, write_json


class Measurer(Protocol):
    """Its constructor makes every check. What it has measured, it does not measure again."""

    key: str  # "elo", "mbb_per_hand", "exploitability" or "lbr_mbb_per_hand"
    label: str  # for people
    higher_is_better: bool
    needs_reference: bool
    remarks: Sequence[str]  # that a reader must know before trusting what it measured

    def measure(
        self,
        models: Sequence[ModelSpec],
        reference: Sequence[ModelSpec],
        on_progress: ProgressCallback,
    ) -> Mapping[str, float]:
        """By label."""


def choose_measurer(
    measure: Measure, settings: Settings, engines: Engines, output: Path
) -> Measurer:
    is_exact = not measure.pool and exploit_method(settings) == "exact"
    if (measure.method or ("exploitability" if is_exact else "pool")) == "pool":
        return PoolMeasurer(measure, settings, engines, output / "tournament")
    if measure.pool:
        raise InputError('measure.pool needs measure.method = "pool"')
    return ExploitMeasurer(measure, settings, output / "exploitability.json")


class ExploitMeasurer:
    higher_is_better = needs_reference = False
    remarks: Sequence[str] = ()

    def __init__(self, measure: Measure, settings: Settings, file: Path) -> None:
        self._arena, self._file = run_arena(settings), file
        self._config = self._arena.checked(ExploitConfig(hands=measure.games))
        self.key, self.label = "exploitability", "exploitability, in chips a hand"
        if self._config.hands:
            self.key, self.label = "lbr_mbb_per_hand", "mbb/hand lost to local best response"

    def measure(
        self,
        models: Sequence[ModelSpec],
        reference: Sequence[ModelSpec],
        on_progress: ProgressCallback,
    ) -> Mapping[str, float]:
        known = read_json(self._file, "values")["values"] if self._file.exists() else {}
        keys = {spec.label: f"{spec.identity()}, {self._config.hands} hands" for spec in models}
        for done, spec in enumerate(models):
            on_progress(done / len(models))
            if keys[spec.label] not in known:
                known[keys[spec.label]] = getattr(
                    exploit(self._arena, spec, self._config), self.key
                )
                write_json(self._file, {"values": known})
        return {label: known[key] for label, key in keys.items()}


class PoolMeasurer:
    """Every model meets the same opponents, from the same openings or deals."""

    higher_is_better = True
    remarks: Sequence[str] = ()

    def __init__(
        self, measure: Measure, settings: Settings, engines: Engines, folder: Path
    ) -> None:
        self._arena, self._store = run_arena(settings), FolderStore(folder)
        usual = [self._arena.usual_opponent(), REFERENCE]
        texts = list(dict.fromkeys(measure.pool or usual))
        self.needs_reference = REFERENCE in texts
        find = self._store.model_finder(find_model, tell)
        registry = PlayerRegistry(engines, find, is_operator=True)
        self._pool = [registry.parse(text) for text in texts if text != REFERENCE]
        if run_arena(settings, self._pool).kind != self._arena.kind:
            raise InputError(f"the pool cannot play {settings.game} as the variants do")
        self._config = PlayConfig(games=measure.games, simulations=measure.simulations)
        self._arena.check_games(measure.games)
        for player in self._pool:
            player.check_starts()
        self.key, self.label = "mbb_per_hand", "mbb/hand won from the pool"
        if self._arena.has_elo:
            zero = self._pool[0].label if self._pool else "the reference run's first milestone"
            self.key, self.label = "elo", f"Elo from {zero}"

    def measure(
        self,
        models: Sequence[ModelSpec],
        reference: Sequence[ModelSpec],
        on_progress: ProgressCallback,
    ) -> Mapping[str, float]:
        pool: list[PlayerSpec] = [*self._pool, *reference]
        places = range(len(pool))
        pairings = list(itertools.combinations(places, 2))
        pairings += itertools.product(range(len(pool), len(pool) + len(models)), places)
        entries = Entries([*pool, *models], pairings)
        result = Tournament(self._arena, entries, self._config, self._store).play(on_progress)
        self.remarks = forfeit_lines(result)
        return {rating.player: getattr(rating, self.key) for rating in result.ratings}
