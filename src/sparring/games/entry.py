"""All that the rest of Sparring knows of a game. Each game's package fills one in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

from sparring.errors import InputError
from sparring.games.player import MatchKind
from sparring.games.situation import Situation

if TYPE_CHECKING:
    from sparring.games.game import BatchedEnv, Game
    from sparring.games.opening import BookLine, Opening

Reference: TypeAlias = str
"""As in "module:name", for `pkgutil.resolve_name`. Nothing is imported until it is used."""

OptionRules: TypeAlias = Mapping[str, tuple[int, int] | Callable[[str], int]]
"""For each option of a player: its least and its most, or what turns its word into a number."""

MOVETIMES = (1, 600_000)  # milliseconds


class WorkOption(NamedTuple):
    """The one option of a baseline, which says how hard it works."""

    name: str
    default: int
    most: int


class Baseline(NamedTuple):
    """An opponent that needs no training."""

    name: str
    kind: MatchKind
    start: Reference  # a function from its name, its options and a `Seat` to a `Player`
    work: WorkOption | None = None


BOARD_ARENA = "sparring.matches.boards:BoardArena"
BOARD_BASELINES = tuple(
    Baseline(name, MatchKind.BOARD, "sparring.players.board_baselines:start_baseline")
    for name in ("random", "greedy")
)


class GameEntry:
    """It is light to import: rules, kernels and networks load only when they are asked for."""

    arenas: ClassVar[Mapping[MatchKind, Reference]]  # those that it may allow, the usual one first
    baselines: ClassVar[Sequence[Baseline]]  # the weakest first
    algorithms: ClassVar[Mapping[str, Reference]]  # their runs' `Settings`, the best first
    # A trained model in use, and the options that it takes besides `simulations`.
    loaded_model: ClassVar[Reference] = "sparring.players.loaded_model:LoadedModel"
    model_options: ClassVar[OptionRules] = MappingProxyType({})
    engine_player: ClassVar[Reference] = ""  # if outside engines play it
    spiel_notation: ClassVar[Reference] = "sparring.openspiel.agent_policy:SpielNotation"
    is_playable_in_page: ClassVar[bool] = False
    record_format: ClassVar[str] = ""  # "pgn" or "phh", if its games can be saved

    sides = ("player 0", "player 1")

    def __init__(self, name: str) -> None:
        self.name = name
        self.rules = name  # all that two players must agree on to meet

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name)

    def baselines_of(self, kind: MatchKind) -> dict[str, Baseline]:
        return {baseline.name: baseline for baseline in self.baselines if baseline.kind == kind}

    def check_baseline(self, name: str) -> None:
        """Raise `InputError` if one of its baselines cannot play it after all."""

    def usual_options(self, weights: Mapping[str, Any]) -> Mapping[str, str]:
        """What a model with those weights plays with, unless its spec says otherwise."""
        return {}

    def check_options(self, options: Mapping[str, int], weights: Mapping[str, Any]) -> None:
        """Raise `InputError` if a model with those weights cannot play so."""
        return

    def value_error(self, weights: Mapping[str, Any]) -> float | None:
        """The held-out error of the values that they search with, if they record one."""
        return None

    def solves_as_it_plays(self, options: Mapping[str, int]) -> bool:
        """Whether a model with those options does, which makes its hands slow."""
        return False

    def board_game(self) -> "Game":
        """Raises `InputError` if the game has chance or secrets."""
        raise self.wrong_preset()

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        """One of a turn's games in words. `history` is the actions that its player was told of."""
        raise NotImplementedError

    def board_view(self, env: "BatchedEnv") -> str | list[int]:
        """The first game's board as text, or as its squares if the page can draw them."""
        raise self.wrong_preset()

    def check_recordable(self) -> None:
        """Raise `InputError` if its `record_format` cannot describe its games."""

    def format_game(self, actions: Iterable[int], tags: Mapping[str, str]) -> str:
        """A board game in the `record_format`, or "" if there is none."""
        return ""

    def opening(self, fen: str, moves: Sequence[str]) -> "Opening":
        """Of a board game, from moves as people write them."""
        raise self.wrong_preset()

    def recorded_lines(self, path: Path, limit_mb: int) -> "list[BookLine] | None":
        """The games in a file of its records, or None for any other file."""
        return None

    def wrong_preset(self) -> InputError:
        return InputError(
            f'{self.name} needs its own preset; in a file, write preset = "{self.name}"'
        )
