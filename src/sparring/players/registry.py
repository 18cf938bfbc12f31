"""Players by name: `NAME` or `NAME:option=value,option=value`."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sparring.core.algorithm import MAX_SIMULATIONS
from sparring.core.predictor import Interruptible
from sparring.errors import InputError, NotFoundError, printable, quoted
from sparring.evaluation.arena import BASELINES, Arena
from sparring.players.engine import LIMITS, EnginePlayer
from sparring.runs.model_file import StoredModel
from sparring.runs.settings import Settings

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


@dataclass(frozen=True)
class Entrant:
    """A player that has been checked but not started."""

    label: str
    name: str
    options: Mapping[str, int]
    model: StoredModel | None = None
    command: Sequence[str] = ()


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
        if name in BASELINES or re.fullmatch("latest|best|first|v[0-9]+", name):
            raise InputError(f"--engine cannot be called {name}: that names another player")
        if not shutil.which(command[0]):
            raise InputError(f"--engine {name}: there is no program {quoted(command[0], 200)}")
        engines[name] = command
    return engines


def entrant(
    text: str, engines: Engines, find_model: Callable[[str], StoredModel | None]
) -> Entrant:
    """Whatever is neither a baseline nor an engine is left to `find_model`."""
    name, colon, listed = text.rpartition(":")
    if not colon or "=" not in listed:
        name, listed = text, ""
    if name in BASELINES:
        return Entrant(text, name, _options(name, listed, {}))
    if name in engines or name == FAIRY:
        options = _options(name, listed, ENGINE_OPTIONS)
        if name not in engines:
            raise NotFoundError(f"{FAIRY} is not installed (Debian: apt install {FAIRY})")
        if not options.keys() & set(LIMITS):
            raise InputError(f"{name} needs one of {', '.join(LIMITS)}, as in {name}:depth=1")
        return Entrant(text, name, options, command=engines[name])
    options = _options(name, listed, MODEL_OPTIONS)
    return Entrant(printable(text), name, options, model=find_model(name))


def check_game(player: Entrant, settings: Settings) -> None:
    if not player.model and not player.command:
        if player.name not in (names := settings.build_algorithm().arena.baselines):
            raise InputError(
                f"{player.name} does not play {settings.game}; choose from {', '.join(names)}"
            )
        return
    plays = player.model.settings.rules() if player.model else "xiangqi"
    if plays != settings.rules():
        raise InputError(f"{player.label} plays {plays}, not {settings.rules()}")
    if player.model and (other := player.model.settings.algorithm) != settings.algorithm:
        raise InputError(f"{player.label} is of {other}, and cannot meet {settings.algorithm}")


@dataclass(frozen=True)
class Seat:
    """What a player is started with."""

    arena: Arena
    simulations: int
    device: str
    rng: np.random.Generator
    on_progress: Callable[[], None]  # called often; may sleep or raise


@contextlib.contextmanager
def seated(player: Entrant, seat: Seat) -> Iterator[object]:
    if player.model:
        predictor = Interruptible(player.model.predictor(seat.device), seat.on_progress)
        simulations = player.options.get("simulations", seat.simulations)
        yield player.model.settings.build_algorithm().player(predictor, simulations, seat.rng)
    elif player.command:
        engine = EnginePlayer(player.name, player.command, player.options, seat.on_progress)
        with contextlib.closing(engine):
            yield engine
    else:
        yield seat.arena.baselines[player.name](seat.rng)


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
