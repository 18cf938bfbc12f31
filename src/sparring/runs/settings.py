"""A run's complete settings. They validate without importing torch or Numba."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from sparring.alphazero.settings import AlphaZeroSettings
from sparring.errors import InputError
from sparring.section import Section

if TYPE_CHECKING:
    from sparring.algorithm import Algorithm

SHAPING = ("algorithm", "game", "network.")
"""Keys that stored weights depend on."""


class Services(Section):
    replicas: int = Field(1, ge=0, le=256, description="selfplay processes that `train` starts")
    lanes: int = Field(2, ge=1, le=16, description="batches that each replica keeps in flight")
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$", description="`auto`, `cpu` or `cuda:N`"
    )
    max_batch: int = Field(4096, ge=1, le=65_536, description="inference merges up to these rows")
    max_backlog: int = Field(50_000, ge=1, description="unread samples at which self-play waits")


class Checkpoints(Section):
    every_versions: int = Field(100, ge=1, description="weight versions between two checkpoints")
    keep: int = Field(3, ge=2, description="newest checkpoints kept")
    max_untrimmed_mb: int = Field(256, ge=1, description="experience in Redis that forces one")


class Evaluation(Section):
    opponents: list[str] = Field(
        ["random", "greedy", "first"], max_length=20, description="besides `best`, always played"
    )
    games: int = Field(40, ge=2, le=10_000, description="against each opponent")
    simulations: int = Field(32, ge=1, le=20_000, description="a move")
    share: float = Field(0.08, ge=0, le=1, description="of the machine; 0 turns rating off")
    keep: int = Field(10, ge=1, description="rated versions kept, besides the first and the best")


class Settings(AlphaZeroSettings):
    preset: str = Field("", description="in a file: the preset that it changes")
    seed: int = Field(0, ge=0, lt=2**32, description="of the first weights, batches and ratings")
    services: Services = Services()
    checkpoints: Checkpoints = Checkpoints()
    evaluation: Evaluation = Evaluation()

    def build_algorithm(self) -> "Algorithm":
        from sparring.alphazero.algorithm import AlphaZero

        return AlphaZero(self)

    def differences(self, other: "Settings") -> dict[str, tuple[Any, Any]]:
        """By dotted key: (the value here, the value there)."""
        here, there = flattened(self.model_dump()), flattened(other.model_dump())
        return {key: (here[key], there[key]) for key in here if here[key] != there[key]}


def flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Sections' keys as `section.key`."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            flat[name] = value
    return flat


def validated(values: Any, source: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{source}: {'; '.join(map(_explain, error.errors()[:5]))}") from None


def _explain(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))[:80]
    if error["type"] == "extra_forbidden":
        if isinstance(error["input"], dict) and error["input"]:
            key += f".{next(iter(error['input']))}"
        known = flattened(Settings().model_dump())
        close = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
        close = close or get_close_matches(key, known, n=1)
        hint = f"did you mean {' or '.join(close)}?" if close else "see docs/settings.md"
        return f"there is no setting {key} ({hint})"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}".removeprefix(": ")
    if error["type"] == "model_type":
        return f"{key} is a section, so it needs a key, as in {key}.KEY=VALUE"
    return f"{key} {error['msg'].partition(' ')[2]}, not {error['input']!r:.60}"
