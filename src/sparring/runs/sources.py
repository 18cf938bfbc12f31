"""Where settings come from: a preset, a TOML file and `--set`, each over the one before."""

import contextlib
import tomllib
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
        base = _preset(self.preset) if self.preset else {}
        settings = self._over_preset(base)
        if trained and type(trained) is type(settings):
            return self._over_preset(merged(base, trained.inherited()))
        return settings

    def over(self, base: Mapping[str, Any]) -> Settings:
        return changed(base, self.changes, self.source or "--set")

    def _over_preset(self, base: Mapping[str, Any]) -> Settings:
        try:
            return self.over({**base, "preset": self.preset})
        except InputError:
            fitting = [] if self.preset else self._fitting_presets()
            if not fitting:
                raise
        raise InputError(
            f"{self.source} names no preset, and its settings do not suit the default algorithm; "
            f'add a first line such as preset = "{fitting[0]}"'
        )

    def _fitting_presets(self) -> list[str]:
        """Those that these changes suit, the ones of the game that they name first."""
        games = {}
        for name in sorted(preset_names(), key=lambda name: name != "leduc"):
            base = _preset(name)
            with contextlib.suppress(InputError):
                self.over(base)
                games[name] = base["game"]
        return sorted(games, key=lambda name: games[name] != self.changes.get("game"))


def _preset(name: str) -> dict[str, Any]:
    """It is our own file, so a command need not wait to import what reads people's."""
    return tomllib.loads((PRESETS / f"{name}.toml").read_text("utf-8"))


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_overrides(
    source: str | None, assignments: Sequence[str] = (), values: Mapping[str, Any] | None = None
) -> Overrides:
    """`source` is a preset, a TOML file, or None for a run's own.

    Assignments are KEY=VALUE, and `values` has sections or dotted keys.
    """
    changes: dict[str, Any] = {"preset": source}
    if source and source.lower().endswith(".toml"):
        changes = read_toml(Path(source))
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
