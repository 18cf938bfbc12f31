"""What the functions return. Each attribute is a key of the matching command's `--json`."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


class _Result:
    def to_dict(self: Any) -> dict[str, Any]:
        """As `--json` prints it: without the attributes that do not apply, which are None."""
        return {key: value for key, value in dataclasses.asdict(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class MatchResult(_Result):
    """From A's side. Intervals are 95%."""

    a: str
    b: str
    games: int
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
    # Poker
    mbb_per_hand: float | None = None

    interval: Sequence[float]  # of `elo`, or of `mbb_per_hand`
    seed: int


@dataclass(frozen=True, kw_only=True)
class ExploitResult(_Result):
    player: str
    game: str
    method: str  # "exact" or "lbr"
    version: int | None = None  # of a model
    # Exact
    exploitability: float | None = None  # in chips a hand: NashConv / 2
    first_player_value: float | None = None  # when it plays itself
    # Local best response
    lbr_mbb_per_hand: float | None = None
    hands: int | None = None
    from_street: str | None = None
    actions: Sequence[str] | None = None  # that the responder chose from
    seed: int | None = None

    interval: Sequence[float]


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
