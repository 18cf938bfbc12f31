"""Games imported into a run. Each import is whole or absent, and no game is there twice."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from sparring.errors import InputError
from sparring.kernels.arrays import Arrays
from sparring.storage.files import (
    PARTIAL,
    disk_watched,
    locked,
    read_json,
    rename_durably,
    write_json,
    write_whole,
)
from sparring.storage.upgrade import FORMAT

MANIFEST, GAME = "import.json", "xiangqi"
PART_SAMPLES, MAX_SAMPLES = 200_000, 50_000_000


class Imports:
    def __init__(self, run: Path) -> None:
        self.path = run / "imports"

    def folders(self) -> list[Path]:
        return sorted(path for path in self.path.glob("[0-9]*") if path.name.isdigit())

    def total(self, what: str) -> int:
        """Of `games` or `samples`."""
        return sum(int(read_json(folder / MANIFEST, what)[what]) for folder in self.folders())

    def parts(self, *names: str) -> Iterator[Arrays]:
        """Samples, with each game's `sizes` and `digests`; or only the arrays named."""
        for folder in self.folders():
            for name in read_json(folder / MANIFEST, "parts")["parts"]:
                try:
                    with safetensors.safe_open(folder / name, "numpy") as file:
                        yield {key: file.get_tensor(key) for key in names or file.keys()}
                except (OSError, safetensors.SafetensorError):
                    raise InputError(
                        f"{folder / name} is damaged; delete {folder} and import its games again"
                    ) from None

    @contextlib.contextmanager
    def adding(self) -> Iterator["Batch"]:
        """If the body raises, or adds nothing, the run is left as it was."""
        made = [path for path in (self.path, *self.path.parents) if not path.exists()]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {self.path}: {error.strerror}") from None
        busy = f"another import into {self.path.parent} is under way; wait for it"
        with disk_watched(self.path), locked(self.path, busy):
            staging = self.path / f"new{PARTIAL}"
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield (batch := Batch(self, staging))
                if batch.close():
                    number = max((int(folder.name) for folder in self.folders()), default=0) + 1
                    rename_durably(staging, self.path / f"{number:06d}")
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                with contextlib.suppress(OSError):
                    for path in made:
                        path.rmdir()


class Batch:
    def __init__(self, imports: Imports, folder: Path) -> None:
        self.games = self.samples = self.repeats = 0
        self.sources: list[Mapping[str, Any]] = []
        self._folder = folder
        self._room = MAX_SAMPLES - imports.total("samples")
        self._known = {
            row.tobytes() for part in imports.parts("digests") for row in part["digests"]
        }
        self._parts: list[str] = []
        self._waiting: list[Arrays] = []
        self._written = 0

    def add(self, digest: bytes, samples: Arrays) -> bool:
        """One game; False if the run has it."""
        if digest in self._known:
            self.repeats += 1
            return False
        self._known.add(digest)
        self.games, self.samples = self.games + 1, self.samples + (size := len(samples["counts"]))
        if self.samples > self._room:
            raise InputError(f"a run takes at most {MAX_SAMPLES:,} imported positions")
        about = {"sizes": np.array([size], np.int32), "digests": np.frombuffer(digest, "u1")[None]}
        self._waiting.append({**samples, **about})
        if self.samples - self._written >= PART_SAMPLES:
            self._write()
        return True

    def close(self) -> bool:
        """Whether there is anything in it."""
        self._write()
        counts = {"game": GAME, "games": self.games, "samples": self.samples}
        write_json(
            self._folder / MANIFEST, counts | {"parts": self._parts, "sources": self.sources}
        )
        return bool(self.games)

    def _write(self) -> None:
        if games := self._waiting:
            arrays = {name: np.concatenate([game[name] for game in games]) for name in games[0]}
            self._parts.append(f"{len(self._parts):04d}.safetensors")
            data = safetensors.numpy.save(arrays, {"format": str(FORMAT)})
            write_whole(self._folder / self._parts[-1], data)
            self._waiting, self._written = [], self.samples
