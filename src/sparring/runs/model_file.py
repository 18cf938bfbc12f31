"""One weight version as a safetensors file that says what it is. The same bytes cross Redis."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from sparring.errors import InputError
from sparring.kernels.arrays import Arrays, row_major
from sparring.runs.settings import Settings, validated
from sparring.runtime.predictor import LocalPredictor
from sparring.storage.upgrade import FORMAT, Kind, upgrade

MAX_MODEL_BYTES = 8 * 2**30
PICKLED = (".pkl", ".pickle", ".pt", ".pth")


@dataclass(frozen=True)
class StoredModel:
    run_id: str
    version: int
    samples: int  # ingested when it was published
    settings: Settings
    weights: Arrays
    untrained: bool = False  # the weights are known to be random

    def encode(self) -> bytes:
        about = {
            "format": FORMAT,
            "run_id": self.run_id,
            "version": self.version,
            "samples": self.samples,
            "settings": self.settings.model_dump(),
            "untrained": self.untrained,
            "sha256": _digest(self.weights),
        }
        return safetensors.numpy.save(row_major(self.weights), {"sparring": json.dumps(about)})

    def digest(self) -> str:
        """Of the weights."""
        return _digest(self.weights)

    def predictor(self, device: str = "auto") -> LocalPredictor:
        models = self.settings.build_algorithm().models(self.weights, device)
        return LocalPredictor(models, self.version)


def decode_model(data: bytes, source: str) -> StoredModel:
    """Only whole, finite weights get past this."""
    try:
        weights = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(f"{source} is damaged, or is not a safetensors file: {error}") from None
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        stored = json.loads(header["__metadata__"]["sparring"])
        about = upgrade(Kind.MODEL, stored | {"weights": weights}, source)
        settings = validated(about["settings"], source)
        origin = about["run_id"], about["version"], about["samples"]
        model = StoredModel(*origin, settings, about["weights"], about["untrained"])
        intact = about["sha256"] == model.digest()
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{source} is a safetensors file, but not a Sparring model") from None
    if not intact:
        raise InputError(f"{source} is damaged: its weights do not match their hash")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{source} holds weights that are not finite")
    return model


def read_model(path: Path) -> StoredModel:
    if path.suffix.lower() in PICKLED:
        raise InputError(
            f"{path} is a pickle, which can run code, so Sparring never loads one. "
            "ChineseChessZero's .pkl weights would not help: its collector stores one board "
            "for every move of a game, so they were trained on broken data"
        )
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_MODEL_BYTES // 2**30} GB")
        return decode_model(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _digest(weights: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(np.ascontiguousarray(weights[name]).data)
    return digest.hexdigest()
