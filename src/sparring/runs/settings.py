"""A run's complete settings. They validate without importing torch or Numba.

Each way of training has a subclass of `Settings`, which its game's entry names.
"""

import re
from abc import abstractmethod
from collections.abc import Mapping
from pkgutil import resolve_name
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Final, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from sparring.config.plugin_slot import PluginSlot
from sparring.config.section import Section
from sparring.config.setting_tables import flattened, merged, parsed, table_of
from sparring.errors import InputError, quoted
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind
from sparring.games.registry import ENTRIES, HOLDEM, XIANGQI, find_game

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm

USUAL_GAMES = (XIANGQI, "leduc_poker", HOLDEM)
"""Settings that name no game get the first of these that their algorithm can learn."""

SURPLUS = "services.spend_surplus"
MAX_PROCESSES = 256


AUTO: Final = "auto"


def _count_or_auto(least: int) -> PlainValidator:
    def checked(value: object) -> object:
        if value != AUTO and not (type(value) is int and least <= value <= MAX_PROCESSES):
            raise ValueError(f'should be {least} to {MAX_PROCESSES}, or "auto", not {value!r:.60}')
        return value

    return PlainValidator(checked)


class Demand(NamedTuple):
    """What an algorithm makes of a machine's cores, as measured for its presets."""

    learner_share: float  # of all the cores
    most_threads: int  # that the learner gains from
    selfplay_share: float  # of the other cores; inference takes the rest
    fills_a_gpu: bool = False  # with one process
    scales_by_rank: bool = False
    lane_fills_a_core: bool = False  # and inference only hands it the weights


def _checked_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,2})?", name):
        raise ValueError(f"choose auto, cpu, cuda or cuda:N, not {quoted(name)}")
    return name


class Services(Section):
    replicas: Annotated[int | Literal["auto"], _count_or_auto(0)] = Field(
        AUTO, description="selfplay processes that `train` starts, or `auto`"
    )
    inference_replicas: Annotated[int | Literal["auto"], _count_or_auto(1)] = Field(
        AUTO, description="inference processes that `train` starts, or `auto`"
    )
    threads: Annotated[int | Literal["auto"], _count_or_auto(1)] = Field(
        AUTO, description="the learner's threads, or `auto`"
    )
    cores: int = Field(
        0, ge=0, le=4096, description="the cores that `auto` plans for; 0 means all that it may use"
    )
    spend_surplus: bool = Field(
        True, description="self-play that the learner has no time for goes into better samples"
    )
    lanes: int = Field(
        2,
        ge=1,
        le=16,
        description="threads in each selfplay replica, each with its own batch of games",
    )
    device: Annotated[str, AfterValidator(_checked_device)] = Field(
        "auto",
        description="where torch runs the network: `auto`, `cpu` or `cuda:N`",
    )
    max_batch: int = Field(
        4096,
        ge=1,
        le=65_536,
        description="inference merges queued requests into batches of up to this many rows",
    )
    max_backlog: int = Field(
        50_000,
        ge=1,
        description="self-play waits while the learner has this many samples left to read",
    )


class Checkpoints(Section):
    every_versions: int = Field(100, ge=1, description="weight versions between two checkpoints")
    keep: int = Field(3, ge=2, description="how many of the newest checkpoints are kept")
    max_untrimmed_mb: int = Field(
        256,
        ge=1,
        description="a checkpoint is saved early to keep the experience in Redis near this many MB",
    )
    milestones_mb: int = Field(
        512,
        ge=0,
        description="the disk space for the models of versions 1, 2, 3, 5, 8, 13 and so on",
    )


class Evaluation(Section):
    opponents: list[str] = Field(
        ["random", "greedy", "first"],
        max_length=20,
        description="the players that a version is rated against, besides `best`",
    )
    ladder: list[str] = Field(
        [],
        max_length=20,
        description="board games: stronger players, weakest first, of which a rating plays one",
    )
    games: int = Field(
        40, ge=2, le=10**7, description="games, or hands of poker, against each opponent"
    )
    simulations: int = Field(
        32, ge=1, le=20_000, description="simulations per move, for players that search"
    )
    lbr_hands: int = Field(
        200, ge=0, le=10**6, description="hands of local best response in each hold'em rating"
    )
    share: float = Field(
        0.08,
        ge=0,
        le=1,
        description="the fraction of the machine's time spent on rating; 0 turns rating off",
    )
    keep: int = Field(
        10, ge=1, description="how many rated versions are kept, besides the first and the best"
    )


class Settings(Section):
    match_kinds: ClassVar[tuple[MatchKind, ...]]  # that its agent can play
    # Where this way of training has other defaults than the sections that it shares.
    own_defaults: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    # The starts of the keys that its weights depend on, and of those that only its checkpoints do.
    weight_keys: ClassVar[tuple[str, ...]]
    checkpoint_keys: ClassVar[tuple[str, ...]] = ()
    # Keys that `services.spend_surplus` overrides, so it is turned off when a user gives one.
    steered_keys: ClassVar[tuple[str, ...]] = ()
    plugin_slots: ClassVar[tuple[PluginSlot, ...]] = ()

    algorithm: str
    game: str
    preset: str = Field("", description="in a settings file, the preset that the file changes")
    seed: int = Field(
        0,
        ge=0,
        lt=2**32,
        description="seeds the initial weights, the training batches and the rating matches",
    )
    services: Services = Services()
    checkpoints: Checkpoints = Checkpoints()
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="before")
    @classmethod
    def _with_own_defaults(cls, values: Any) -> Any:
        return merged(cls.defaults_for(values), values) if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _options_have_plugins(self) -> Self:
        for slot in self.plugin_slots:
            if getattr(self, slot.options) and not slot.chosen(self):
                raise ValueError(f"{slot.options} needs {slot.key} to name a plug-in")
        return self

    @classmethod
    def defaults_for(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """The values have yet to be validated."""
        return cls.own_defaults

    @abstractmethod
    def build_algorithm(self) -> "Algorithm": ...

    @abstractmethod
    def demand(self) -> Demand: ...

    @abstractmethod
    def inherited(self) -> Mapping[str, Any]:
        """What a run that starts from its weights takes in place of the preset's values."""

    def game_entry(self) -> GameEntry:
        return find_game(self.game)

    def wants_gpu(self) -> bool:
        """Whether its learner would use one."""
        return self.services.device != "cpu"

    def serves_on_gpu(self) -> bool:
        """Whether inference and the evaluator would too."""
        return self.wants_gpu()

    def iteration_limit(self) -> int:
        """After which the run ends by itself; 0 if it never does."""
        return 0

    def check_can_learn(self) -> None:
        """Raise `InputError` if its network could not see what matters in its game."""

    def with_plugin_defaults(self) -> Self:
        """Imports the plug-ins that it names, to check their options and complete them."""
        if not any(slot.chosen(self) for slot in self.plugin_slots):
            return self
        from sparring.algorithms.plugins.loading import complete_options  # imports NumPy

        return self.model_copy(update=complete_options(self.plugin_slots, self))

    def lasting_keys(self) -> tuple[str, ...]:
        """The starts of the keys that cannot change once the run has learned anything."""
        return (*self.weight_keys, *self.checkpoint_keys)

    def differences(self, other: "Settings") -> dict[str, tuple[Any, Any]]:
        """By dotted key: (the value here, the value there), as a message shows them."""
        here, there = (flattened(run.model_dump()) for run in (self, other))
        keys = [key for key, had in here.items() if there.get(key, had) != had]
        return {key: (_shown(here[key]), _shown(there[key])) for key in keys}


def _shown(value: object) -> object:
    return '""' if value == "" else value


def settings_class(values: Mapping[str, Any], source: str) -> type[Settings]:
    """By their game and algorithm. Without an algorithm, they get their game's first."""
    game = str(values.get("game", _usual_game(values.get("algorithm"))))
    algorithms = find_game(game).algorithms
    algorithm = values.get("algorithm", next(iter(algorithms)))
    if str(algorithm) not in algorithms:
        choices = " or ".join(algorithms)
        cause = f"for {game:.60}, algorithm should be {choices}, not {algorithm!r:.60}"
        if "game" not in values:
            known = {name: None for each in USUAL_GAMES for name in find_game(each).algorithms}
            cause = f"algorithm should be {' or '.join(known)}, not {algorithm!r:.60}"
        elif game in ENTRIES:  # each has a preset of its name
            cause += f'; train {game}, or in a file write preset = "{game}"'
        raise InputError(f"{source}: {cause}")
    found: type[Settings] = resolve_name(algorithms[algorithm])
    return found


def _usual_game(algorithm: object) -> str:
    if algorithm is None:
        return USUAL_GAMES[0]
    fitting = (game for game in USUAL_GAMES if str(algorithm) in find_game(game).algorithms)
    return next(fitting, USUAL_GAMES[0])


def validated(values: Any, source: str) -> Settings:
    """Imports no plug-in, so it takes their options on trust: it is for stored settings."""
    if not isinstance(values, dict):
        raise InputError(f"{source}: the settings are not a table")
    return parsed(settings_class(values, source), values, source, "docs/settings.md")


def changed(base: Mapping[str, Any], changes: Mapping[str, Any], source: str) -> Settings:
    """What a user asks for now. The plug-ins that it names are imported to check their options."""
    kind = settings_class(merged(base, changes), source)
    had, asked = flattened(base), flattened(changes)
    kept = dict(base)
    for slot in kind.plugin_slots:
        if slot.key in asked and asked[slot.key] != had.get(slot.key):
            kept.pop(slot.options, None)  # they were another plug-in's
    if any(key in asked for key in kind.steered_keys):
        kept = merged(kept, table_of(SURPLUS, False))
    return validated(merged(kept, changes), source).with_plugin_defaults()
