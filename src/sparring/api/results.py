"""What the functions return. Each attribute is a key of the matching command's `--json`."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from sparring.errors import SparringError
from sparring.runtime.reports import as_dict
from sparring.v1 import results_pb2 as pb

if TYPE_CHECKING:
    from sparring.xiangqi.review import ReviewedGame


class _Result:
    def to_dict(self: Any) -> dict[str, Any]:
        """As `--json` prints it: without the attributes that do not apply, which are None."""
        return dataclasses.asdict(
            self, dict_factory=lambda items: {key: v for key, v in items if v is not None}
        )


@dataclass(frozen=True, kw_only=True)
class SprtResult(_Result):
    elo0: float
    elo1: float
    alpha: float
    beta: float
    llr: float  # the log likelihood ratio
    bounds: Sequence[float]  # at which the test stops
    result: str  # "H0", "H1" or "undecided"
    decided_by_forfeits: bool | None = None  # True if that is why it is undecided


@dataclass(frozen=True, kw_only=True)
class JudgedMove(_Result):
    player: str
    opponent: str
    game: int  # from 0
    ply: int  # from 0
    move: str
    better: str | None = None  # the judge's choice, if the move lost anything
    value: float  # for the player after the move, from -1 to 1
    loss: float


@dataclass(frozen=True, kw_only=True)
class ValueLoss(_Result):
    player: str
    mean: float | None = None  # for a move; None if it made none
    interval: Sequence[float] | None = None
    moves_judged: int
    worst: Sequence[JudgedMove]
    unjudged_games: int | None = None  # played after the judge had looked, so not in the figures

    @classmethod
    def of(cls, loss: pb.ValueLoss) -> Self:
        fields = as_dict(loss)
        fields["worst"] = [JudgedMove(**as_dict(move)) for move in loss.worst]
        return cls(**fields)


@dataclass(frozen=True, kw_only=True)
class MatchResult(_Result):
    """From A's side. Intervals are 95%."""

    a: str
    b: str
    games: int
    forfeits: Sequence[int]  # A's and B's
    first_forfeits: Sequence[str] | None = None  # the cause of each one's first, if there is any
    # Board games
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    score: float | None = None  # from 0 to 1
    score_interval: Sequence[float] | None = None
    elo: float | None = None
    distinct_games: int | None = None
    endings: Mapping[str, int] | None = None  # games, by how they ended
    simulations: int | None = None
    declined: int | None = None  # drawn, since an engine's own rules had ended them
    pair_scores: Sequence[int] | None = None  # pairs in which A scored 0, ½, 1, 1½ and 2 points
    seconds_a_move: Sequence[float] | None = None  # A's and B's, if either played by time
    sprt: SprtResult | None = None
    # Poker
    mbb_per_hand: float | None = None
    aivat: bool | None = None  # True if the hands were scored by it
    # With an LLM
    replies: Sequence[int] | None = None  # A's and B's
    illegal_replies: Sequence[int] | None = None  # those that held no legal move
    # With a judge
    judge: str | None = None
    value_loss: Sequence[ValueLoss] | None = None  # A's and B's
    judged_moves: Sequence[JudgedMove] | None = None  # every move after the openings
    interval: Sequence[float]  # of `elo`, or of `mbb_per_hand`
    seed: int

    @classmethod
    def of(cls, match: pb.MatchResult, **more: Any) -> Self:
        fields = as_dict(match)
        if match.HasField("sprt"):
            fields["sprt"] = SprtResult(**fields["sprt"])
        if match.judge:
            fields["value_loss"] = [*map(ValueLoss.of, match.value_loss)]
        return cls(**fields, **more)


class UnsavedGamesError(SparringError):
    """A match was played to its end, but its games could not be added to their file."""

    def __init__(self, message: str, result: MatchResult) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (*self.args, self.result)


@dataclass(frozen=True, kw_only=True)
class PlayerRating(_Result):
    player: str  # as it was typed
    elo: float | None = None
    mbb_per_hand: float | None = None  # its mean against the opponents that it met
    interval: Sequence[float]  # of whichever of those it has
    games: int
    forfeits: int
    score: float | None = None  # from 0 to 1
    bound: str | None = None  # "lower", "upper" or "either", if its Elo is only a bound
    version: int | None = None  # of a model
    first_forfeit: str | None = None  # its cause
    replies: int | None = None  # of an LLM
    illegal_replies: int | None = None  # those that held no legal move
    value_loss: ValueLoss | None = None  # with a judge

    @classmethod
    def of(cls, rating: pb.PlayerRating) -> Self:
        fields = as_dict(rating)
        if rating.HasField("value_loss"):
            fields["value_loss"] = ValueLoss.of(rating.value_loss)
        return cls(**fields)


@dataclass(frozen=True, kw_only=True)
class TournamentResult(_Result):
    game: str
    ratings: Sequence[PlayerRating]  # best first
    matches: Sequence[MatchResult]  # one for each pair of players that met
    anchor: str | None = None  # the player at 0 Elo
    games: int
    judge: str | None = None

    @classmethod
    def of(cls, result: pb.TournamentResult, seed: int) -> Self:
        return cls(
            game=result.game,
            ratings=[*map(PlayerRating.of, result.ratings)],
            matches=[MatchResult.of(match, seed=seed) for match in result.matches],
            anchor=result.anchor or None,
            games=result.games,
            judge=result.judge or None,
        )


@dataclass(frozen=True, kw_only=True)
class CostlyState(_Result):
    state: str  # OpenSpiel's information state string
    description: str = ""
    cost: float  # the fall in exploitability if only this state were played as in an equilibrium
    policy: Mapping[str, float]
    equilibrium: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class ExploitResult(_Result):
    player: str
    game: str
    method: str  # "exact", "lbr", "flop" or "river"
    version: int | None = None  # of a model
    # Exact
    exploitability: float | None = None  # in chips a hand: NashConv / 2
    first_player_value: float | None = None  # when it plays itself
    # Local best response, and the best responses on one street
    lbr_mbb_per_hand: float | None = None
    river_exploitability: float | None = None  # as a share of the pot
    flop_exploitability: float | None = None  # the same; an upper bound, which `interval` is of
    flop_lower_bound: float | None = None
    lower_bound_interval: Sequence[float] | None = None
    hands: int | None = None
    from_street: str | None = None
    actions: Sequence[str] | None = None  # that the responder chose from
    seed: int | None = None
    # Of an LLM
    samples: int | None = None  # at each information state
    states: int | None = None
    unanswered_states: int | None = None  # in each it forfeits, as in a match
    replies: int | None = None
    illegal_replies: int | None = None
    costliest: Sequence[CostlyState] | None = None

    interval: Sequence[float] | None = None  # None, like the figure, if an LLM answered too little


@dataclass(frozen=True, kw_only=True)
class TrainResult:
    """The run as it was saved. It can be given wherever a run's path can."""

    run: str  # the folder
    run_id: str
    game: str
    version: int
    samples: int
    metrics: Mapping[str, float]
    rating: Mapping[str, Any] | None  # the latest, as `sparring status --json` has it
    interrupted: bool

    def __fspath__(self) -> str:
        return self.run

    __str__ = __fspath__  # so that f"{run}:best" is a spec


@dataclass(frozen=True, kw_only=True)
class ReviewResult(_Result):
    judge: str
    version: int  # of the judge's weights
    games: Sequence["ReviewedGame"]
