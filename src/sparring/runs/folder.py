"""The run folder, and the rules for starting or resuming one."""

import os
import re
import uuid
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from sparring.errors import InputError, NotFoundError
from sparring.runs.checkpoints import MANIFEST, MODEL, CheckpointStore
from sparring.runs.imports import Imports
from sparring.runs.milestones import Milestones
from sparring.runs.model_file import StoredModel, read_model
from sparring.runs.settings import Settings, validated
from sparring.runs.sources import Overrides
from sparring.storage.disk import check_trees_writable, check_writable
from sparring.storage.files import read_json, write_json, write_whole
from sparring.storage.locks import is_locked, locked
from sparring.storage.resumable_folder import HARMLESS
from sparring.storage.upgrade import Kind

FIRST, BEST, RATINGS = "first.safetensors", "best.safetensors", "ratings.jsonl"
REMEMBERED_STREAMS = 100


@dataclass(frozen=True)
class Run:
    """A run that may begin. Working it out writes nothing."""

    id: str
    settings: Settings
    stored: Settings | None  # None for a new run
    start: StoredModel | None  # weights for a run that has no checkpoint yet
    has_learned: bool = False

    def starts_over(self) -> bool:
        """Whether it leaves an untrained network behind, for settings that do not suit that."""
        if self.stored is None:
            return False
        return bool(misfit(self.stored, self.settings, checkpoint=True))

    def changes(self) -> list[str]:
        differences = (self.stored or self.settings).differences(self.settings)
        return [f"{key} changes from {had} to {has}" for key, (had, has) in differences.items()]


class Announced(NamedTuple):
    version: int  # the newest that anybody may have seen
    samples: int  # behind it
    streams: dict[str, int]  # the last version on each Redis stream, by epoch, newest last
    cleared: bool = False  # its checkpoints were removed on purpose, to start over


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoints = CheckpointStore(path)
        self.milestones = Milestones(path)
        self.imports = Imports(path)
        self.logs = path / "logs"  # locked by the launcher
        self.stopping = self.logs / "stopping"  # exists once that launcher has begun to stop
        self.redis = path / "redis"
        self.redis_password = self.redis / "password"  # while `sparring train` runs
        self.games = path / "games"
        self.metrics = path / "metrics.jsonl"
        self.events = path / "tensorboard"
        self.evaluator = path / "evaluator"
        self.learner_address = path / "learner.address"
        self._record = path / "run.json"
        self._announced = path / "announced.json"
        self._start = path / "start.safetensors"

    def holds_run(self) -> bool:
        return self._record.is_file()

    def stored(self) -> tuple[str, Settings]:
        """The run's id and settings."""
        if not self.holds_run():
            raise NotFoundError(f"{self.path} holds no run (it has no {self._record.name})")
        record = read_json(self._record, "id", "settings", kind=Kind.RUN)
        return str(record["id"]), validated(record["settings"], str(self._record))

    def plan(self, overrides: Overrides, model: str | None) -> Run:
        """Check all that could refuse the run. Stored settings stand, but for those changed now."""
        start, learned = find_model(model) if model else None, self.has_learned()
        if overrides.source and not self.holds_run():
            self._check_unused()
            run_id, stored = uuid.uuid4().hex[:12], None
            settings = overrides.fresh(start.settings if start else None)
        else:
            run_id, stored = self.stored()
            settings = self._resumed(stored, overrides, learned)
        settings.build_algorithm()
        if not learned:
            settings.check_can_learn()
        imported = self.imports.game()
        if imported not in ("", settings.game):
            raise InputError(f"{self.path} holds imported {imported} games; choose another --run")
        if settings.services.device.startswith("cuda"):
            from sparring.networks.devices import choose_device  # imports torch

            choose_device(settings.services.device)
        check_writable(self.path)
        stores = self.path / "checkpoints", self.path / "memory", self.milestones.path
        check_trees_writable(*stores, self.games, self.events, self.metrics)
        run = Run(run_id, settings, stored, None, learned)
        resumes = not run.starts_over() and self.checkpoints.verified_newest() is not None
        if learned and not resumes:
            raise InputError(f"the checkpoints of {self.path} are missing; choose another --run")
        if not (start or resumes) and stored and self.has_start():
            start, model = read_model(self._start), str(self._start)
        cause = misfit(start.settings, settings) if start else ""
        if cause:
            raise InputError(
                f"{model} was trained {cause}; --model needs the same game and network"
            )
        return run if resumes else replace(run, start=start)

    def has_learned(self) -> bool:
        """Whether it has published or saved weights that it trained."""
        store, announced = self.checkpoints, self.announced()
        missing = announced.version > 0 and not announced.cleared and not store.paths()
        if missing or self.metrics.exists():
            return True
        try:
            return any(store.manifest(path).is_trained() for path in store.paths())
        except InputError:
            return True  # a damaged checkpoint may hold anything

    def has_start(self) -> bool:
        """Whether the run began from a model that was given to it."""
        return self._start.exists()

    def recent_games(self) -> list[Path]:
        """Of self-play, oldest first."""
        return sorted(path for path in self.games.glob("*.pgn") if path.stem.isdecimal())

    def kept_models(self) -> dict[int, Path]:
        """By version, oldest first: the milestones, the checkpoints' and the last to be rated."""
        files = {path.stem: path for path in self.milestones.paths().values()}
        files |= {path.stem: path for path in self.evaluator.glob("models/v*[0-9].safetensors")}
        files |= {path.name: path / MODEL for path in self.checkpoints.paths()}
        return dict(sorted((int(n[1:]), path) for n, path in files.items() if n[1:].isdecimal()))

    def check_takes_imports(self, game: str) -> None:
        """A folder that is to hold a run may be given its games first."""
        if not self.holds_run():
            self._check_unused()
        elif (trained := self.stored()[1].game) != game:
            raise InputError(
                f"{self.path} was trained on {trained}; only {game} games can be imported"
            )

    def hold(self) -> AbstractContextManager[None]:
        """Make the folder if need be, and keep every other learner out of it."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {self.path}: {error.strerror}") from None
        return locked(self.path, self.busy_message())

    def is_held(self) -> bool:
        return is_locked(self.path)

    def busy_message(self) -> str:
        return f"{self.path} is being trained by another process; stop it or choose another --run"

    def adopt(self, run: Run) -> None:
        """Store what `plan` worked out. The caller holds the folder."""
        if self.holds_run() and not run.stored:
            raise InputError(self.busy_message())
        if run.starts_over():
            announced = self.announced()  # version numbers go on, so that none is used twice
            write_json(self._announced, announced._replace(samples=0, cleared=True)._asdict())
            self.checkpoints.prune(keep=0)
            self.milestones.clear()
        if run.start:
            write_whole(self._start, run.start.encode())
        if run.settings != run.stored:
            write_json(self._record, {"id": run.id, "settings": run.settings.model_dump()})

    def announced(self) -> Announced:
        if not self._announced.exists():
            return Announced(0, 0, {})
        record = read_json(self._announced, *Announced._fields, kind=Kind.ANNOUNCED)
        return Announced(*(record[field] for field in Announced._fields))

    def note_announced(self, version: int, samples: int, epoch: str = "") -> None:
        others = [item for item in self.announced().streams.items() if item[0] != epoch]
        streams = dict([*others[1 - REMEMBERED_STREAMS :], (epoch, version)])
        write_json(self._announced, Announced(version, samples, streams)._asdict())

    def _check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --run takes a folder")
        early = (self._start, self.evaluator, self.imports.path)  # these may precede the learner
        harmless = (*(path.name for path in early), *HARMLESS)
        if any(not entry.name.endswith(harmless) for entry in self.path.glob("*")):
            raise InputError(f"{self.path} holds other files but no run; choose another --run")

    def _resumed(self, stored: Settings, overrides: Overrides, learned: bool) -> Settings:
        """A run that has learned nothing takes any settings of its game."""
        if overrides.preset and overrides.preset != stored.preset:
            if not learned:
                settings = overrides.fresh()
                if settings.game == stored.game:
                    return settings
            cause = f"on {stored.preset or 'settings from a file'}, not {overrides.preset}"
        elif (game := overrides.changes.get("game", stored.game)) != stored.game:
            cause = f"on {stored.game}, not {game}"
        else:
            settings = overrides.over(stored.model_dump())
            cause = misfit(stored, settings, checkpoint=True) if learned else ""
            if not cause:
                return settings
        raise InputError(f"{self.path} was trained {cause}; choose another --run")


def misfit(trained: Settings, wanted: Settings, *, checkpoint: bool = False) -> str:
    """Why the weights, or the whole checkpoint, of the one do not suit the other, or ""."""
    if trained.game != wanted.game:
        return f"on {trained.game}, not {wanted.game}"
    keys = trained.lasting_keys() if checkpoint else trained.weight_keys
    return " and ".join(
        f"with {key} = {had}, not {asked}"
        for key, (had, asked) in trained.differences(wanted).items()
        if key == "algorithm" or key.startswith(keys)
    )


def find_model(name: str) -> StoredModel:
    """RUN (its newest checkpoint), RUN:best, RUN:first, RUN:v13, a checkpoint or a model file."""
    path, (folder, _, which) = Path(name), name.rpartition(":")
    if not os.path.exists(name):  # noqa: PTH110  Path.exists raises on a name that is too long
        if folder and re.fullmatch("best|first|v[0-9]{1,10}", which):
            return _model_of(RunFolder(Path(folder)), which)
        hint = "; a run takes :best, :first or a version such as :v13" if ":" in path.name else ""
        raise NotFoundError(f"there is no run folder or checkpoint {name:.200}{hint}")
    if path.is_file():
        return read_model(path)
    if (path / MANIFEST).exists() or (path / MODEL).exists():
        return read_model(path / MODEL)
    run = RunFolder(path)
    run.stored()
    if not (checkpoints := run.checkpoints.paths()):
        raise NotFoundError(f"{path} has no checkpoint yet")
    return read_model(checkpoints[-1] / MODEL)


def _model_of(run: RunFolder, which: str) -> StoredModel:
    run.stored()
    named = {"first": run.evaluator / FIRST, "best": run.evaluator / BEST}
    if which in named:
        if not named[which].exists():
            raise NotFoundError(f"{run.path} has no {which} model yet; leave out ':{which}'")
        return read_model(named[which])
    version, kept = int(which[1:]), run.kept_models()
    if version in kept:
        return read_model(kept[version])
    others = {
        model.version: model for model in map(read_model, filter(Path.exists, named.values()))
    }
    if version in others:
        return others[version]
    listed = ", ".join(f"v{number}" for number in sorted({*kept, *others})) or "none"
    raise NotFoundError(f"{run.path} has not kept version {version}; it has {listed}")
