"""Players by name: `NAME` or `NAME:option=value,option=value`."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sparring.algorithms.algorithm import MAX_SIMULATIONS
from sparring.errors import InputError, NotFoundError, printable, quoted
from sparring.games.entry import MOVETIMES, OptionRules
from sparring.games.registry import entry_classes
from sparring.llm.chat.model import Llms, names_chat_model, parse_chat_model, without_transport
from sparring.players.baselines import is_reserved_baseline, work_option
from sparring.players.engines.options import PREFIX, read_engine_options
from sparring.players.engines.session import LIMITS
from sparring.players.specs import BaselineSpec, EngineSpec, LlmSpec, ModelSpec, PlayerSpec
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel

FAIRY = "fairy-stockfish"
ENGINE_OPTIONS = {
    "depth": (1, 99),
    "nodes": (1, 10**9),
    "movetime": MOVETIMES,
    "skill": (-20, 20),
}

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
        if _is_reserved(name):
            raise InputError(f"--engine cannot be called {name}: that names another player")
        if not shutil.which(command[0]):
            raise InputError(f"--engine {name}: there is no program {quoted(command[0], 200)}")
        engines[name] = command
    return engines


def _is_reserved(name: str) -> bool:
    return is_reserved_baseline(name) or bool(re.fullmatch("latest|best|first|v[0-9]+", name))


def model_spec(text: str) -> ModelSpec:
    """Where only a model will do, so a baseline's name is a path like any other."""
    name, listed = (text, "") if os.path.lexists(text) else _split(text)
    return _model(text, name, listed, find_model).with_usual_options()


@dataclass(frozen=True)
class PlayerRegistry:
    engines: Engines
    find_model: Callable[[str], StoredModel]  # for whatever names neither a baseline nor an engine
    on_clock: bool = False  # so an engine needs no limit of its own
    is_operator: bool = False  # the specs come from one who may name files, so not from an RPC
    llms: Llms = field(default_factory=dict)
    is_for_rating: bool = False  # during a run, which has no time for a model's usual search

    def __post_init__(self) -> None:
        for name in self.llms:
            if name in self.engines or _is_reserved(name):
                raise InputError(f"--llm cannot be called {name}: that names another player")

    def parse(self, text: str) -> PlayerSpec:
        head, _, rest = text.partition(":")  # an engine's option, or a model's id, may hold a colon
        if head in self.llms or (names_chat_model(text) and not os.path.lexists(text)):
            model = parse_chat_model(text, self.llms)
            return LlmSpec(without_transport(text), f"{head}:model={model.id}", {}, model)
        name, listed = _split(text)
        if is_reserved_baseline(name):
            return BaselineSpec(text, name, _options(name, listed, {}))
        if head in (*self.engines, FAIRY) and ("=" in rest or head == text):
            return self._engine(text, head, rest)
        work = work_option(name)
        if work and not self._is_model(name):
            options = _options(name, listed, {work.name: (1, work.most)})
            return BaselineSpec(text, name, {work.name: work.default} | options)
        spec = _model(text, name, listed, self.find_model)
        return spec if self.is_for_rating else spec.with_usual_options()

    def _is_model(self, name: str) -> bool:
        try:
            self.find_model(name)
        except NotFoundError:
            return False
        return True

    def _engine(self, text: str, name: str, listed: str) -> EngineSpec:
        items = [item.strip() for item in listed.split(",")]
        ours = ",".join(item for item in items if not item.startswith(PREFIX))
        options = _options(name, ours, ENGINE_OPTIONS, f", and {PREFIX}NAME for its own")
        theirs = read_engine_options(items, may_name_files=self.is_operator)
        if name not in self.engines:
            raise NotFoundError(f"{FAIRY} is not installed (Debian: apt install {FAIRY})")
        if not (options.keys() & set(LIMITS) or self.on_clock):
            limits = ", ".join(LIMITS)
            raise InputError(f"{name} needs one of {limits}, as in {name}:depth=1, or a clock")
        return EngineSpec(text, name, options, self.engines[name], theirs)


def _model(text: str, name: str, listed: str, find: Callable[[str], StoredModel]) -> ModelSpec:
    options = _options(name, listed, _model_options())
    if {"simulations", "movetime"} <= options.keys():
        raise InputError(f"{quoted(name)} takes simulations or movetime, not both")
    spec = ModelSpec(printable(text), name, options, find(name))
    spec.check(spec.model.settings.game_entry())
    return spec


def _model_options() -> OptionRules:
    """Of every game, so that a mistyped one is named before a model is read."""
    entries = entry_classes().values()
    rules = {option: rule for entry in entries for option, rule in entry.model_options.items()}
    return {"simulations": (1, MAX_SIMULATIONS), **rules}


def _split(text: str) -> tuple[str, str]:
    """The name, and the options."""
    name, colon, listed = text.rpartition(":")
    has_options = colon and "=" in listed
    return (name, listed) if has_options else (text, "")


def _options(name: str, listed: str, allowed: OptionRules, more: str = "") -> dict[str, int]:
    options = {}
    for item in filter(None, listed.split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in allowed:
            choices = f"it takes {', '.join(allowed)}" if allowed else "it takes none"
            raise InputError(f"{quoted(name)} has no option {quoted(key)}; {choices}{more}")
        rule = allowed[key]
        if callable(rule):
            options[key] = rule(value)
            continue
        low, high = rule
        if not re.fullmatch("-?[0-9]{1,12}", value) or not low <= int(value) <= high:
            raise InputError(
                f"{key} must be a whole number from {low} to {high}, not {quoted(value)}"
            )
        options[key] = int(value)
    return options
