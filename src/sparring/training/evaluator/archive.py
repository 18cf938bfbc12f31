"""The evaluator's folder: the models that it has seen, the best of them, and their ratings."""

import re
import threading
from collections.abc import Collection
from pathlib import Path

from sparring.errors import InputError, NotFoundError, UnavailableError, quoted
from sparring.runs.checkpoints import version_name
from sparring.runs.folder import BEST, FIRST, RunFolder, misfit
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.ratings import rating_ledger
from sparring.runs.settings import Settings
from sparring.runtime.reports import as_dict
from sparring.storage.files import write_whole
from sparring.v1.results_pb2 import Rating

NO_WEIGHTS = "no weights have arrived yet; is the learner running?"


class Archive:
    def __init__(self, folder: Path, run_id: str) -> None:
        self.folder = folder
        self._models = folder / "models"
        self._named = {"first": folder / FIRST, "best": folder / BEST}
        self._writing = threading.Lock()
        run = RunFolder(folder.parent)
        self._run = run if run.evaluator == folder else None
        self._shape: Settings | None = None  # of the models kept
        if self._named["first"].exists() and (owner := self.find("first").run_id) != run_id:
            raise InputError(f"{folder} belongs to run {owner}, not {run_id}; choose another")
        self._models.mkdir(parents=True, exist_ok=True)

    def has_begun(self, settings: Settings) -> bool:
        """Not if the run has started over with another network."""
        if self._shape is None and self._named["best"].exists():
            self._shape = self.find("best").settings
        return self._shape is not None and not misfit(self._shape, settings)

    def begin(self, model: StoredModel) -> None:
        for path in self._named.values():
            write_whole(path, model.encode())
        self._shape = model.settings

    def keep(self, model: StoredModel) -> None:
        with self._writing:
            path = self._path(model.version)
        if not path.exists():
            write_whole(path, model.encode())

    def promote(self, model: StoredModel) -> None:
        write_whole(self._named["best"], model.encode())

    def record(self, rating: Rating) -> None:
        rating_ledger(self.folder).append(as_dict(rating))

    def find(self, name: str) -> StoredModel:
        """`first`, `best`, or a kept version such as `v120`."""
        if name in self._named:
            if not self._named[name].exists():
                raise UnavailableError(NO_WEIGHTS)
            return read_model(self._named[name])
        if not re.fullmatch("v[0-9]{1,10}", name):
            raise NotFoundError(
                f"there is no player {quoted(name)}; choose latest, best, first, a version such "
                "as v120, a baseline such as random, or an engine given with --engine"
            )
        version = int(name[1:])
        if self._path(version).exists():
            return read_model(self._path(version))
        milestones = self.milestones()
        if version in milestones:
            return read_model(milestones[version])
        kept = ", ".join(f"v{version}" for version in sorted({*self._versions(), *milestones}))
        raise NotFoundError(f"version {name} is not kept; these are: {kept or 'none'}")

    def milestones(self) -> dict[int, Path]:
        """The run's, if this folder is inside the run's own."""
        return self._run.milestones.paths() if self._run else {}

    def prune(self, keep: int, in_use: Collection[str]) -> None:
        for version in self._versions()[:-keep]:
            if f"v{version}" not in in_use:
                self._path(version).unlink()

    def _versions(self) -> list[int]:
        return sorted(int(path.stem[1:]) for path in self._models.glob("v*[0-9].safetensors"))

    def _path(self, version: int) -> Path:
        return self._models / f"{version_name(version)}.safetensors"
