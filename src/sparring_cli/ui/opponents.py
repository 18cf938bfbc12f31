"""Whom a person can play: the live weights through inference, or any that are on disk."""

import functools
import threading
from pathlib import Path

from pydantic import Field

from sparring.errors import InputError, NotFoundError, UnavailableError, quoted
from sparring.predictor import Predictor
from sparring.rpc.remote_predictor import RemotePredictor
from sparring.runs.checkpoints import MODEL
from sparring.runs.folder import BEST, RunFolder
from sparring.runs.model_file import read_model
from sparring.section import Section
from sparring_cli.status import find_status

LIVE, KEPT_LOADED = "live", 4


class AtRun(Section):
    run: str = Field(max_length=4096)


class Against(AtRun):
    opponent: str = Field(max_length=100)


def stored_opponents(folder: RunFolder) -> dict[str, Path]:
    """Newest first, then the evaluator's best and first."""
    files = {path.stem: path for path in folder.evaluator.glob("models/v*[0-9].safetensors")}
    files |= {path.name: path / MODEL for path in folder.checkpoints.paths()}
    found = {f"v{name[1:].lstrip('0')}": files[name] for name in sorted(files, reverse=True)}
    named = {"best": folder.evaluator / BEST, "first": folder.evaluator / "first.safetensors"}
    return found | {name: path for name, path in named.items() if path.exists()}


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
        self._loaded: dict[tuple[str, str, int], Predictor] = {}
        self._lock = threading.Lock()

    def predictor(self, folder: RunFolder, name: str) -> Predictor:
        run_id, _ = folder.stored()
        if name == LIVE:
            return _remote(live_inference(folder), run_id)
        path = stored_opponents(folder).get(name)
        key = run_id, name, path.stat().st_mtime_ns if path and name == "best" else 0
        with self._lock:
            if not (predictor := self._loaded.pop(key, None)):
                if not path:
                    raise NotFoundError(f"{quoted(name)} is not kept; choose another opponent")
                predictor = read_model(path).predictor("cpu")
            self._loaded = dict([*self._loaded.items(), (key, predictor)][-KEPT_LOADED:])
        return predictor


@functools.lru_cache(maxsize=2)
def _remote(address: str, run_id: str) -> RemotePredictor:
    return RemotePredictor(address, run_id)
