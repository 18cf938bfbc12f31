"""Checkpoints: each whole or absent, and sharing the replay memory's files with its neighbours."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import safetensors.numpy
from pydantic import BaseModel, JsonValue, ValidationError

from sparring.algorithms.trainer import Checkpointable, TrainerState
from sparring.errors import InputError
from sparring.kernels.arrays import Arrays, row_major
from sparring.runs.progress import Progress
from sparring.storage.files import PARTIAL, read_json, rename_durably, write_json, write_whole
from sparring.storage.upgrade import FORMAT, Kind, upgrade

MANIFEST, MODEL, TRAINER = "checkpoint.json", "model.safetensors", "trainer.safetensors"


def version_name(version: int) -> str:
    return f"v{version:08d}"


class Manifest(BaseModel):
    version: int
    progress: Progress
    trainer: dict[str, JsonValue]
    files: dict[str, str]  # in the checkpoint's folder, with their SHA-256
    memory: dict[str, str]  # the same in the run's memory folder, oldest first

    def is_trained(self) -> bool:
        """AlphaZero has no metrics until the end of its first pass, but counts its steps."""
        return bool(self.progress.metrics or self.trainer.get("steps"))


class CheckpointStore:
    def __init__(self, run: Path) -> None:
        self._folder = run / "checkpoints"
        self._memory = run / "memory"

    def paths(self) -> list[Path]:
        """Oldest first."""
        found = (path for path in self._folder.glob("v*") if re.fullmatch("v[0-9]+", path.name))
        return sorted(found, key=lambda path: int(path.name[1:]))

    def manifest(self, path: Path) -> Manifest:
        try:
            return Manifest.model_validate(read_json(path / MANIFEST, kind=Kind.CHECKPOINT))
        except ValidationError:
            raise InputError(
                f"{path / MANIFEST} is damaged: it lacks what it should hold"
            ) from None

    def verified_newest(self) -> tuple[Path, Manifest] | None:
        """Raises if the newest cannot be read: nothing older is quietly put in its place."""
        paths = self.paths()
        if not paths:
            return None
        try:
            manifest = self.manifest(paths[-1])
            for folder, files in ((paths[-1], manifest.files), (self._memory, manifest.memory)):
                for name, digest in files.items():
                    _verify(folder / name, digest)
        except InputError as error:
            way_out = (
                f"move {paths[-1]} out of the run to resume from {paths[-2].name}"
                if len(paths) > 1
                else "restore it from a backup, or choose another --run"
            )
            raise InputError(f"{error}; {way_out}") from None
        return paths[-1], manifest

    def trainer_state(
        self, path: Path, manifest: Manifest
    ) -> tuple[TrainerState, Iterator[Arrays]]:
        """What `Checkpointable.restore` takes."""
        state = TrainerState(_read(path / TRAINER, Kind.TRAINER), manifest.trainer)
        return state, (_read(self._memory / name, Kind.OTHER) for name in manifest.memory)

    def save(
        self,
        version: int,
        model: bytes,
        trainer: Checkpointable,
        progress: Progress,
        previous: Manifest | None,
    ) -> Manifest:
        path = self._folder / version_name(version)
        partial = path.with_name(path.name + PARTIAL)
        segment_file = self._memory / f"{path.name}.safetensors"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        self._memory.mkdir(exist_ok=True)

        segment, segments = trainer.unsaved_memory()
        state = trainer.state()  # second, since it may note what has been saved
        memory = dict(previous.memory) if previous else {}
        try:
            memory |= _write(segment_file, _encode(segment))
            files = _write(partial / MODEL, model) | _write(
                partial / TRAINER, _encode(state.arrays)
            )
            manifest = Manifest(
                version=version,
                progress=progress.model_copy(deep=True),
                trainer=dict(state.notes),
                files=files,
                memory=dict(list(memory.items())[-segments:]),
            )
            write_json(partial / MANIFEST, manifest.model_dump())
        except OSError:  # Redis and the logs may need the space
            shutil.rmtree(partial, ignore_errors=True)
            segment_file.unlink(missing_ok=True)
            raise
        rename_durably(partial, path)
        return manifest

    def prune(self, keep: int) -> None:
        """Remove older checkpoints, the memory that only they used, and what crashes left."""
        for path in self.paths()[: -keep or None]:
            path.replace(path.with_name(path.name + PARTIAL))  # never half a checkpoint
        for path in self._folder.glob(f"v*{PARTIAL}"):
            shutil.rmtree(path)
        try:
            needed = {name for path in self.paths() for name in self.manifest(path).memory}
        except InputError:
            return  # a damaged older checkpoint: what it needs is unknown until it ages out
        for path in self._memory.glob("v*.safetensors*"):
            if path.name not in needed:
                path.unlink()


def _encode(arrays: Arrays) -> bytes:
    return safetensors.numpy.save(row_major(arrays), {"format": str(FORMAT)})


def _read(path: Path, kind: Kind) -> Arrays:
    with safetensors.safe_open(path, "numpy") as file:
        stored_format = int(file.metadata()["format"])
    record = {"format": stored_format, "arrays": safetensors.numpy.load_file(path)}
    arrays: Arrays = upgrade(kind, record, path)["arrays"]
    return arrays


def _write(path: Path, data: bytes) -> dict[str, str]:
    write_whole(path, data)
    return {path.name: hashlib.sha256(data).hexdigest()}


def _verify(path: Path, digest: str) -> None:
    try:
        with path.open("rb") as file:
            intact = hashlib.file_digest(file, "sha256").hexdigest() == digest
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not intact:
        raise InputError(f"{path} is damaged: it does not match its hash")
