"""The names of all games' baselines, for reading a player before its game is known."""

from sparring.games.entry import Baseline, WorkOption
from sparring.games.player import MatchKind
from sparring.games.registry import entry_classes


def baseline_names() -> list[str]:
    """Those that take no option first."""
    baselines = sorted(_all_baselines(), key=lambda baseline: baseline.work is not None)
    return list(dict.fromkeys(baseline.name for baseline in baselines))


def is_reserved_baseline(name: str) -> bool:
    """A baseline that takes an option gives way to a run or an engine of the same name."""
    return name in baseline_names() and not work_option(name)


def work_option(name: str) -> WorkOption | None:
    return next((baseline.work for baseline in _all_baselines() if baseline.name == name), None)


def kinds_played_by(name: str) -> list[MatchKind]:
    kinds = (baseline.kind for baseline in _all_baselines() if baseline.name == name)
    return list(dict.fromkeys(kinds))


def games_played_by(name: str) -> list[str]:
    """As the registry names them."""
    entries = entry_classes().items()
    return [game for game, entry in entries if any(b.name == name for b in entry.baselines)]


def _all_baselines() -> list[Baseline]:
    return [baseline for entry in entry_classes().values() for baseline in entry.baselines]
