"""A person's opponents: the live weights through inference, or any that are on disk."""

import contextlib
import functools
import json
import threading
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from sparring.config.section import Section
from sparring.errors import InputError, NotFoundError, UnavailableError, quoted
from sparring.runs.folder import BEST, FIRST, RunFolder
from sparring.runs.model_file import read_model
from sparring.runs.status import find_status
from sparring.runtime.predictor import LocalPredictor, Predictor
from sparring.runtime.rpc.remote_predictor import RemotePredictor

LIVE, KEPT_LOADED = "live", 4
MAX_HEADER_BYTES = 2**24


class RunRequest(Section):
    run: str = Field(max_length=4096)


class OpponentRequest(RunRequest):
    opponent: str = Field(max_length=100)


class Weights(NamedTuple):
    path: Path
    version: int


def stored_opponents(folder: RunFolder) -> dict[str, Weights]:
    """Newest first, then the evaluator's best and first."""
    kept = reversed(folder.kept_models().items())
    found = {f"v{version}": Weights(path, version) for version, path in kept}
    best, first = (_read_header(folder.evaluator / name) for name in (BEST, FIRST))
    # The best begins as a copy of the first network, which has won nothing.
    if best and not (first and best.version == first.version):
        found["best"] = best
    return found | ({"first": first} if first else {})


def _read_header(path: Path) -> Weights | None:
    """From the file's header alone, since the page asks every few seconds."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError), path.open("rb") as file:
        size = min(int.from_bytes(file.read(8), "little"), MAX_HEADER_BYTES)
        about = json.loads(json.loads(file.read(size))["__metadata__"]["sparring"])
        return Weights(path, int(about["version"]))
    return None


def live_inference(folder: RunFolder) -> str:
    if not (addresses := find_status(str(folder.path)).inference_addresses):
        raise UnavailableError("the run is not being trained now; choose a checkpoint")
    return addresses[0]


def check_game(folder: RunFolder, game: str) -> None:
    if (trained := folder.stored()[1].game) != game:
        raise InputError(f"this run plays {trained}, not {game}")


class Opponents:
    """The last few stay loaded, so that a game outlasts the pruning of its checkpoint."""

    def __init__(self) -> None:
        self._loaded: dict[tuple[str, str, int], LocalPredictor] = {}
        self._lock = threading.Lock()

    def predictor(self, folder: RunFolder, name: str) -> Predictor:
        if name == LIVE:
            return _remote(live_inference(folder), folder.stored()[0])
        return self.stored(folder, name)

    def stored(self, folder: RunFolder, name: str) -> LocalPredictor:
        weights = stored_opponents(folder).get(name)
        # A copy of a run has its id, but other weights under the same numbers.
        run = f"{folder.stored()[0]} {folder.path}"
        key = run, name, weights.version if weights and name == "best" else 0
        with self._lock:
            if not (predictor := self._loaded.pop(key, None)):
                if not weights:
                    raise NotFoundError(f"{quoted(name)} is not kept; choose another opponent")
                predictor = read_model(weights.path).predictor("cpu")
            self._loaded = dict([*self._loaded.items(), (key, predictor)][-KEPT_LOADED:])
        return predictor


@functools.lru_cache(maxsize=2)
def _remote(address: str, run_id: str) -> RemotePredictor:
    return RemotePredictor(address, run_id)
