"""Where settings come from: a preset, a TOML file and `--set`, each over the one before."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.config.setting_tables import merged, parse_assignment, read_toml, table_of
from sparring.errors import InputError, quoted
from sparring.games.entry import GameEntry
from sparring.games.registry import find_game
from sparring.runs.settings import Settings, changed

PRESETS = Path(__file__).parent / "presets"


@dataclass(frozen=True)
class Overrides:
    """What a user asked for: a preset, or "" for the defaults, and changes to it."""

    source: str
    preset: str
    changes: Mapping[str, Any]

    def fresh(self, trained: Settings | None = None) -> Settings:
        """A run that starts from trained weights has their shape, unless it asks for another."""
        base = read_toml(PRESETS / f"{self.preset}.toml") if self.preset else {}
        if trained and trained.algorithm == base.get("algorithm", trained.algorithm):
            base = merged(base, trained.inherited())
        try:
            return self.over(base | {"preset": self.preset})
        except InputError:
            if self.preset or not (fitting := self._fitting_presets()):
                raise
        raise InputError(
            f"{self.source} names no preset, so it changes AlphaZero's defaults, which its "
            f'settings do not suit; add a first line such as preset = "{fitting[0]}"'
        )

    def over(self, base: Mapping[str, Any]) -> Settings:
        return changed(base, self.changes, self.source or "--set")

    def _fitting_presets(self) -> list[str]:
        """Those that these changes suit, the ones of the game that they name first."""
        games = {}
        for name in sorted(preset_names(), key=lambda name: name != "leduc"):
            with contextlib.suppress(InputError):
                self.over(base := read_toml(PRESETS / f"{name}.toml"))
                games[name] = base["game"]
        return sorted(games, key=lambda name: games[name] != self.changes.get("game"))


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_overrides(
    source: str | None, assignments: Sequence[str] = (), values: Mapping[str, Any] | None = None
) -> Overrides:
    """`source` is a preset, a TOML file, or None for a run's own.

    Assignments are KEY=VALUE, and `values` has sections or dotted keys.
    """
    is_file = source and source.lower().endswith(".toml")
    changes = read_toml(Path(source)) if source and is_file else {"preset": source}
    for assignment in assignments:
        changes = merged(changes, parse_assignment(assignment))
    for key, value in (values or {}).items():
        changes = merged(changes, table_of(str(key), value))
    preset = changes.pop("preset", None)
    if preset is not None and preset not in preset_names():
        raise InputError(
            f"there is no preset {quoted(str(preset))}; "
            f"choose {', '.join(preset_names())} or a .toml file. "
            "For another game, add --set game=NAME to connect_four or leduc"
        )
    return Overrides(source or "", preset or "", changes)


def game_named(name: str) -> GameEntry:
    """By its own name, or by a preset's."""
    return read_overrides(name).fresh().game_entry() if name in preset_names() else find_game(name)
