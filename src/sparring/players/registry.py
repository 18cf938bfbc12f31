"""Players by name: `NAME` or `NAME:option=value,option=value`."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence

from sparring.core.algorithm import MAX_SIMULATIONS
from sparring.errors import InputError, NotFoundError, printable, quoted
from sparring.players.baselines import BASELINE_NAMES
from sparring.players.engine import LIMITS
from sparring.players.specs import BaselineSpec, EngineSpec, ModelSpec, PlayerSpec
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel

FAIRY = "fairy-stockfish"
ENGINE_OPTIONS = {
    "depth": (1, 99),
    "nodes": (1, 10**9),
    "movetime": (1, 600_000),
    "skill": (-20, 20),
}
MODEL_OPTIONS = {"simulations": (1, MAX_SIMULATIONS)}

Engines = Mapping[str, Sequence[str]]
"""Commands by name. Only an operator's flags fill it, so no RPC or setting can name a program."""


def find_engines(definitions: Sequence[str]) -> Engines:
    """Fairy-Stockfish if it is installed, and each NAME=COMMAND."""
    engines = {}
    if found := shutil.which(FAIRY) or shutil.which(FAIRY, path="/usr/games"):
        engines[FAIRY] = [found]
    for definition in definitions:
        name, _, text = definition.partition("=")
        try:
            command = [text] if os.access(text, os.X_OK) else shlex.split(text)
        except ValueError:
            command = []
        if not re.fullmatch(r"[\w-]+", name) or not command:
            raise InputError(f"--engine takes NAME=COMMAND, not {quoted(definition)}")
        if name in BASELINE_NAMES or re.fullmatch("latest|best|first|v[0-9]+", name):
            raise InputError(f"--engine cannot be called {name}: that names another player")
        if not shutil.which(command[0]):
            raise InputError(f"--engine {name}: there is no program {quoted(command[0], 200)}")
        engines[name] = command
    return engines


def model_spec(text: str) -> ModelSpec:
    """Where only a model will do, so a baseline's name is a path like any other."""
    name, listed = (text, "") if os.path.lexists(text) else _split(text)
    options = _options(name, listed, MODEL_OPTIONS)
    return ModelSpec(printable(text), name, options, find_model(name))


def _split(text: str) -> tuple[str, str]:
    """The name, and the options."""
    name, colon, listed = text.rpartition(":")
    has_options = colon and "=" in listed
    return (name, listed) if has_options else (text, "")


class PlayerRegistry:
    def __init__(self, engines: Engines, find_model: Callable[[str], StoredModel]) -> None:
        """Whatever names neither a baseline nor an engine is left to `find_model`."""
        self._engines = engines
        self._find_model = find_model

    def parse(self, text: str) -> PlayerSpec:
        name, listed = _split(text)
        if name in BASELINE_NAMES:
            return BaselineSpec(text, name, _options(name, listed, {}))
        if name in self._engines or name == FAIRY:
            return self._engine(text, name, _options(name, listed, ENGINE_OPTIONS))
        options = _options(name, listed, MODEL_OPTIONS)
        return ModelSpec(printable(text), name, options, self._find_model(name))

    def _engine(self, text: str, name: str, options: Mapping[str, int]) -> EngineSpec:
        if name not in self._engines:
            raise NotFoundError(f"{FAIRY} is not installed (Debian: apt install {FAIRY})")
        if not options.keys() & set(LIMITS):
            raise InputError(f"{name} needs one of {', '.join(LIMITS)}, as in {name}:depth=1")
        return EngineSpec(text, name, options, self._engines[name])


def _options(name: str, listed: str, allowed: Mapping[str, tuple[int, int]]) -> dict[str, int]:
    options = {}
    for item in filter(None, listed.split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in allowed:
            choices = f"it takes {', '.join(allowed)}" if allowed else "it takes none"
            raise InputError(f"{quoted(name)} has no option {quoted(key)}; {choices}")
        low, high = allowed[key]
        if not re.fullmatch("-?[0-9]{1,12}", value) or not low <= int(value) <= high:
            raise InputError(
                f"{key} must be a whole number from {low} to {high}, not {quoted(value)}"
            )
        options[key] = int(value)
    return options
