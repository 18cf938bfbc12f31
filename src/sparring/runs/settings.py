"""A run's complete settings. They validate without importing torch or Numba."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Final, Literal, NamedTuple, TypeAlias

from pydantic import Field, PlainValidator, model_validator

from sparring.algorithms.alphazero.settings import EVERY_KEY, PLUGIN_SLOTS, AlphaZeroSettings
from sparring.algorithms.deepcfr.settings import DeepCfrSettings
from sparring.config.section import Section
from sparring.config.setting_tables import flattened, merged, parsed, table_of
from sparring.errors import InputError
from sparring.games.registry import HOLDEM
from sparring.holdem.blueprint.mccfr.settings import MccfrSettings

if TYPE_CHECKING:
    from sparring.algorithms.algorithm import Algorithm

SHAPING = ("algorithm", "game", "network.", "network_options.", "holdem.", "buckets.")
"""Keys that stored weights depend on."""

LASTING = (*SHAPING, "cards.", "training.variant", "training.memory")
"""Keys that a checkpoint depends on."""

SURPLUS = "services.spend_surplus"
STEERED = {"search.simulations", "selfplay.games", "training.samples_per_insert"}
STEERED |= {"traversal.traversals", "traversal.unit"}
"""Keys that it overrides, so it is turned off when a user gives one."""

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


class Services(Section):
    replicas: Annotated[int | Literal["auto"], _count_or_auto(0)] = Field(
        1, description="selfplay processes that `train` starts, or `auto`"
    )
    inference_replicas: Annotated[int | Literal["auto"], _count_or_auto(1)] = Field(
        1, description="inference processes that `train` starts, or `auto`"
    )
    threads: Annotated[int | Literal["auto"], _count_or_auto(1)] = Field(
        1, description="the learner's threads, or `auto`"
    )
    cores: int = Field(
        0, ge=0, le=4096, description="the cores that `auto` plans for; 0 means all that it may use"
    )
    spend_surplus: bool = Field(
        False, description="self-play that the learner has no time for goes into better samples"
    )
    lanes: int = Field(
        2,
        ge=1,
        le=16,
        description="threads in each selfplay replica, each with its own batch of games",
    )
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$",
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


class _Run(Section):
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

    def check_can_learn(self) -> None:
        """Raise `InputError` if its network could not see what matters in its game."""

    def differences(self, other: "Settings") -> dict[str, tuple[Any, Any]]:
        """By dotted key: (the value here, the value there), as a message shows them."""
        here, there = (flattened(run.model_dump(context=EVERY_KEY)) for run in (self, other))
        keys = [key for key, had in here.items() if there.get(key, had) != had]
        return {key: (_shown(here[key]), _shown(there[key])) for key in keys}


def _shown(value: object) -> object:
    return '""' if value == "" else value


class AlphaZeroRun(_Run, AlphaZeroSettings):
    def wants_gpu(self) -> bool:
        return self.services.device != "cpu" and self.network.kind != "sparse"

    def check_can_learn(self) -> None:
        if self.network.kind == "sparse" and self.game_entry().board_game().encoding.has_counts():
            raise InputError(
                f"positions of {self.game} are counts, and the sparse network sees only whether "
                "each is zero; add --set network.kind=resnet --set network.blocks=2"
            )

    def demand(self) -> Demand:
        if self.network.kind == "sparse":
            return Demand(0.18, 4, 0.45)
        return Demand(0.25, 8, 0.05, fills_a_gpu=True, scales_by_rank=True)

    def inherited(self) -> Mapping[str, Any]:
        """What a run that starts from its weights takes in place of the preset's values."""
        return {"network": self.network.model_dump(include={"width", "extra_features"})}

    def build_algorithm(self) -> "Algorithm":
        from sparring.algorithms.alphazero.algorithm import AlphaZero

        return AlphaZero(self)


class _CfrRun(_Run):
    own_defaults: ClassVar[Mapping[str, Any]]

    @model_validator(mode="before")
    @classmethod
    def _with_own_defaults(cls, values: Any) -> Any:
        return merged(cls.own_defaults, values) if isinstance(values, dict) else values

    def wants_gpu(self) -> bool:
        return self.services.device != "cpu"


class DeepCfrRun(_CfrRun, DeepCfrSettings):
    own_defaults = MappingProxyType(
        {
            "services": {"max_backlog": 5_000_000},
            "evaluation": {"opponents": ["random"], "games": 10_000},
        }
    )

    def demand(self) -> Demand:
        if self.game != HOLDEM:  # its batches need no preparing, which is what threads do
            return Demand(0.25, 1, 0.67)
        return Demand(0.25, 2 if self.training.batch_size <= 4096 else 4, 0.35)

    def inherited(self) -> Mapping[str, Any]:
        shape = {"network": {"width": self.network.width}}
        return shape | {"holdem": {"raise_choices": self.holdem.raise_choices}}

    def build_algorithm(self) -> "Algorithm":
        from sparring.algorithms.deepcfr.algorithm import deep_cfr

        return deep_cfr(self)


class MccfrRun(_CfrRun, MccfrSettings):
    own_defaults = MappingProxyType(
        {
            "services": {"max_backlog": 300_000, "device": "cpu"},
            "evaluation": {"opponents": ["random"], "games": 10_000},
        }
    )

    def demand(self) -> Demand:
        return Demand(0.8, 64, 0.35)

    def inherited(self) -> Mapping[str, Any]:
        raise InputError(
            "--model cannot start from an MCCFR model, which holds no regrets; "
            "resume its run folder instead"
        )

    def build_algorithm(self) -> "Algorithm":
        from sparring.holdem.blueprint.mccfr.algorithm import Mccfr

        return Mccfr(self)


Settings: TypeAlias = AlphaZeroRun | DeepCfrRun | MccfrRun
ALGORITHMS: dict[str, type[Settings]] = {
    "alphazero": AlphaZeroRun,
    "deepcfr": DeepCfrRun,
    "mccfr": MccfrRun,
}


def validated(values: Any, source: str) -> Settings:
    """Imports no plug-in, so it takes their options on trust: it is for stored settings."""
    if not isinstance(values, dict):
        raise InputError(f"{source}: the settings are not a table")
    algorithm = values.get("algorithm", "alphazero")
    if not (kind := ALGORITHMS.get(str(algorithm))):
        *others, last = ALGORITHMS
        choices = f"{', '.join(others)} or {last}"
        raise InputError(f"{source}: algorithm should be {choices}, not {algorithm!r:.60}")
    return parsed(kind, values, source, "docs/settings.md")


def changed(base: Mapping[str, Any], changes: Mapping[str, Any], source: str) -> Settings:
    """What a user asks for now. The plug-ins that it names are imported to check their options."""
    had, asked = flattened(base), flattened(changes)
    replaced = [
        s.options for s in PLUGIN_SLOTS if s.key in asked and asked[s.key] != had.get(s.key)
    ]
    kept = {name: table for name, table in base.items() if name not in replaced}
    if had.get(SURPLUS) and STEERED & asked.keys():
        kept = merged(kept, table_of(SURPLUS, False))
    settings = validated(merged(kept, changes), source)
    if isinstance(settings, AlphaZeroRun) and any(slot.chosen(settings) for slot in PLUGIN_SLOTS):
        from sparring.algorithms.alphazero.plugins.loading import complete_options  # imports NumPy

        return settings.model_copy(update=complete_options(settings))
    return settings
