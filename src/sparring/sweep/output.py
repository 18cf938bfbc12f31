"""The output folder: the old script's layout, and the sweep's own state in `.sparring`."""

import contextlib
import errno
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict, cast

from sparring.errors import InputError
from sparring.storage.files import read_json, rename_durably, write_json
from sparring.storage.locks import is_locked, locked
from sparring.sweep.nodes import any_node_runs, check_no_node_runs
from sparring.sweep.sample_format import Fingerprint

OURS, STEP, GAMES = ".sparring", "step_1", "games"
REPORTS = ("report.json", "report.csv", "report.html")
RESERVED_NAMES = (OURS, *REPORTS)
SAMPLE_NAME = re.compile(r"(.+)_sample_(0|[1-9][0-9]{0,2})")

Conditions = dict[str, object]  # the settings that decide an episode, as `section.key`


class IndexEntry(TypedDict, total=False):
    """A checkpoint's last run."""

    step: int | None
    job: str  # the folder of the watched job that it is a step of
    samples: int  # asked for, of each task
    fingerprint: Fingerprint  # without the task's part
    conditions: Conditions
    token_exact: bool  # False for a reference row
    games: str  # the folder in `MODEL/games` that holds its games


class Index(TypedDict):
    """.sparring/sweep.json."""

    models: dict[str, IndexEntry]
    tasks: dict[str, str]  # each task's category


class OutputFolder:
    def __init__(self, text: str, rank: int | None = None) -> None:
        """With a `rank`, as one of several nodes sees it."""
        if not text:
            raise InputError("name the folder of results with --output or OUTPUT_ROOT")
        self.path = Path(text).expanduser().resolve()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is not a folder")
        ours = self.path / OURS
        self.workspaces, self._floors, self.logs = (
            ours / "workspaces",
            ours / "floors",
            ours / "logs",
        )
        self.nodes, self._index, self._lock = ours / "nodes", ours / "sweep.json", ours / "lock"
        self.pick = ours / "pick.json"
        self.rank, self.own = rank, ours if rank is None else self.nodes / f"node-{rank}"
        self.digests, self.staging = self.own / "digests.json", self.own / "staging"
        if rank is not None:
            self.logs /= f"node-{rank}"

    def games(self, model: str, key: str) -> Path:
        return self.path / model / GAMES / key

    def sample(self, model: str, task: str, number: int) -> Path:
        return self.path / model / STEP / sample_name(task, number)

    def superseded(self, model: str, weights: str) -> Path:
        """Where the samples go that a watched step had before it was written again."""
        return self.path / OURS / "superseded" / model / weights

    def floor(self, task: str) -> Path:
        return self._floors / f"{task}.json"

    def expected_samples(self, model: str) -> int:
        """Of each task: as many as were last asked for, or as there are."""
        asked = self.index()["models"].get(model, {}).get("samples", 1)
        return max(int(asked), self.samples_on_disk(model))

    def samples_on_disk(self, model: str) -> int:
        return max((number + 1 for _, number, _ in self.each_sample(model)), default=0)

    def samples_of(self, model: str) -> dict[tuple[str, int], Path]:
        """Those on disk, by task and number."""
        found = sorted(self.each_sample(model))
        return {(task, number): folder for task, number, folder in found}

    def each_sample(self, model: str) -> Iterator[tuple[str, int, Path]]:
        """The task, number and folder of each on disk, in no order."""
        folder = self.path / model / STEP
        if not folder.is_dir():
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if found := SAMPLE_NAME.fullmatch(entry.name):
                    yield found[1], int(found[2]), folder / entry.name

    def models(self) -> list[str]:
        """In the order of the sweep's list; then the old script's, with their numbers in order."""
        if not self.path.is_dir():
            raise InputError(f"there is no folder {self.path}")
        found = [folder.parent.name for folder in self.path.glob(f"*/{STEP}")]
        found.sort(key=lambda name: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name))
        if not (names := list(dict.fromkeys([*self.index()["models"], *found]))):
            hint = "; name the folder above it" if (self.path / STEP).is_dir() else ""
            raise InputError(f"{self.path} holds no results: it has no MODEL/{STEP} folder{hint}")
        return names

    def index(self) -> Index:
        if not self._index.exists():
            return {"models": {}, "tasks": {}}
        with contextlib.suppress(InputError):  # on NFS, a read fails if another node replaces it
            return cast(Index, read_json(self._index, "models", "tasks"))
        return cast(Index, read_json(self._index, "models", "tasks"))

    def update_index(self, models: dict[str, IndexEntry], tasks: dict[str, str]) -> None:
        """Adds to the index. A list that names every earlier checkpoint decides their order."""
        index = self.index()
        earlier = index["models"]
        names = models if earlier.keys() <= models.keys() else earlier | models
        listed = {name: earlier.get(name, {}) | models.get(name, {}) for name in names}
        staged = self.own / "sweep.next"
        write_json(staged, {"models": listed, "tasks": index["tasks"] | tasks})
        rename_durably(staged, self._index)

    def check_writable(self, *models: str) -> None:
        """With those models' folders, so that no episode runs that could not be saved."""
        ours = (self.path / OURS, self.staging, self.workspaces, self._floors, self.logs)
        theirs = [self.path / model / inner for model in models for inner in ("", STEP)]
        for folder in (self.path, *ours, *theirs):
            if folder.exists() and not os.access(folder, os.W_OK):
                raise InputError(
                    f"cannot write in {folder}: it is read-only; "
                    "make it writable, or copy the results and give the copy as --output"
                )

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        self.check_writable()
        try:
            self.staging.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write in {self.path}: {error.strerror}") from None
        busy = f"another sweep is writing {self.path}; wait for it, or choose another --output"
        with contextlib.ExitStack() as stack:
            if self.rank is None:
                self._lock.touch()
                stack.enter_context(locked(self._lock, busy))
            elif is_locked(self._lock):
                raise InputError(busy)
            check_no_node_runs(self.nodes, self.rank, busy)
            for folder in (self.workspaces, self._floors, self.logs):
                folder.mkdir(parents=True, exist_ok=True)
            self._clear_staging()
            stack.callback(self._clear_staging)
            yield

    def is_claimed(self) -> bool:
        return is_locked(self._lock) or any_node_runs(self.nodes)

    def new_staging(self) -> Path:
        """An empty folder from which a sample is one rename away."""
        return Path(tempfile.mkdtemp(dir=self.staging))

    def _clear_staging(self) -> None:
        for leftover in list(self.staging.iterdir()):
            remove_tree(leftover)


def sample_name(task: str, number: int) -> str:
    return f"{task}_sample_{number}"


def rename_first(staged: Path, target: Path) -> bool:
    """False if another node's folder got there first. Neither folder may be empty."""
    try:
        rename_durably(staged, target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


def remove_tree(folder: Path) -> None:
    """Whatever modes and depth a model's commands gave it."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], stderr=subprocess.DEVNULL)
