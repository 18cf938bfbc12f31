"""A sweep, from its checkpoints down to one episode."""

import contextlib
from pathlib import Path
from typing import Any, TypedDict, cast

from sparring.config.section import Section
from sparring.errors import InputError, NotFoundError
from sparring.llm.json_files import read_object
from sparring.storage.files import read_json
from sparring.storage.upgrade import Kind
from sparring.sweep import samples
from sparring.sweep.extra import require_llm_extra
from sparring.sweep.games.results import LADDER
from sparring.sweep.output import OURS, REPORTS, OutputFolder
from sparring.sweep.report.compare import CheckpointComparison, compare
from sparring.sweep.report.curves import Curve, behaviour_curves, game_curves
from sparring.sweep.report.format import SweepReport
from sparring.sweep.report.tables import cautions, verdict
from sparring.sweep.sample_format import Score
from sparring_web.catalog import Catalog
from sparring_web.episodes import ShownTurn, turns_of
from sparring_web.names import escaped


class AtSweep(Section):
    sweep: str


class AtTask(AtSweep):
    task: str


class AtEpisode(AtTask):
    model: str
    number: int


class AtPair(AtSweep):
    a: str
    b: str


class ActivityReply(TypedDict):
    running: bool
    written: float  # when the report or the index last changed


class ReportReply(SweepReport):
    verdict: str
    cautions: list[str]
    running: bool
    categories: dict[str, str]  # by task
    game_curves: list[Curve]
    behaviour_curves: list[Curve]
    ladders: dict[str, str]  # each model's, by its name as a tournament


class EpisodeOutcome(Score):
    summary: dict[str, object]


class ListedEpisode(EpisodeOutcome):
    number: int


class ModelEpisodes(TypedDict):
    name: str
    episodes: list[ListedEpisode]


class TaskReply(TypedDict):
    models: list[ModelEpisodes]


class EpisodeReply(EpisodeOutcome):
    turns: list[ShownTurn]
    folder: str


class Sweeps:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def activity(self, asked: AtSweep) -> ActivityReply:
        """Cheap, so that the page can ask whether the report is worth making again."""
        output = self._output(asked)
        files = (output.path / REPORTS[0], output.path / OURS / "sweep.json")
        written = max((file.stat().st_mtime for file in files if file.exists()), default=0)
        return {"running": output.is_claimed(), "written": written}

    def report(self, asked: AtSweep) -> ReportReply:
        output = self._output(asked)
        running = output.is_claimed()
        report = _report(output, running)
        return {
            **report,
            "verdict": verdict(report),
            "cautions": cautions(report),
            "running": running,
            "game_curves": game_curves(report),
            "behaviour_curves": behaviour_curves(report),
            "ladders": self._ladders(output),
            "categories": output.index()["tasks"],
        }

    def compare(self, asked: AtPair) -> CheckpointComparison:
        output = self._output(asked)
        names = {escaped(name): name for name in output.models()}
        return compare(output, names.get(asked.a, asked.a), names.get(asked.b, asked.b))

    def task(self, asked: AtTask) -> TaskReply:
        output = self._output(asked)
        index, models = output.index()["models"], list[ModelEpisodes]()
        for model in output.models():
            wanted = index.get(model, {}).get("fingerprint", {})
            found = sorted(output.samples_of(model).items())
            episodes: list[ListedEpisode] = [
                {"number": number, **_outcome(folder, wanted)}
                for (task, number), folder in found
                if escaped(task) == asked.task
            ]
            models.append({"name": model, "episodes": episodes})
        return {"models": models}

    def episode(self, asked: AtEpisode) -> EpisodeReply:
        output = self._output(asked)
        model = next((name for name in output.models() if escaped(name) == asked.model), "")
        found = output.samples_of(model) if model else {}
        folders = {(escaped(task), number): path for (task, number), path in found.items()}
        if not (folder := folders.get((asked.task, asked.number))):
            raise NotFoundError("there is no such episode")
        history: dict[str, Any] = {}
        with contextlib.suppress(InputError):  # its outcome says why
            history = read_object(folder / samples.HISTORY)
        wanted = output.index()["models"].get(model, {}).get("fingerprint", {})
        return {**_outcome(folder, wanted), "turns": turns_of(history), "folder": str(folder)}

    def _ladders(self, output: OutputFolder) -> dict[str, str]:
        entries = output.index()["models"].items()
        paths = {
            output.games(m, entry["games"]) / LADDER: m for m, entry in entries if "games" in entry
        }
        if paths:
            self._catalog.refresh()
        return {
            paths[path]: name for name, path in self._catalog.tournaments.items() if path in paths
        }

    def _output(self, asked: AtSweep) -> OutputFolder:
        return OutputFolder(str(self._catalog.sweep(asked.sweep)))


def _report(output: OutputFolder, running: bool) -> SweepReport:
    """The stored one, unless a sweep has begun since it was written."""
    stored, index = output.path / REPORTS[0], output.path / OURS / "sweep.json"
    begun = index.stat().st_mtime if index.exists() else 0
    if stored.exists() and not running and begun <= stored.stat().st_mtime:
        report = read_json(stored, "models", "floor", kind=Kind.SWEEP_REPORT)
        if not report.pop("stale", False):
            return cast(SweepReport, report)
    require_llm_extra()
    from sparring.sweep.report.summary import summarise

    return summarise(output)


def _outcome(folder: Path, fingerprint: dict[str, str]) -> EpisodeOutcome:
    sample, score = samples.outcome(folder, fingerprint)
    return {**score, "summary": dict(sample.summary)}
