"""Tabular MCCFR's settings."""

from typing import ClassVar, Literal

from pydantic import Field

from sparring.config.section import Section
from sparring.games.entry import GameEntry
from sparring.games.player import MatchKind
from sparring.holdem.blueprint.settings import CardModel
from sparring.holdem.entry import HoldemEntry
from sparring.holdem.rules.table import Table

HOLE_CLASSES, MAX_BUCKETS = 169, 2000


class Buckets(Section):
    flop: int = Field(200, ge=1, le=MAX_BUCKETS, description="buckets of hands on the flop")
    turn: int = Field(200, ge=1, le=MAX_BUCKETS, description="buckets on the turn")
    river: int = Field(100, ge=1, le=MAX_BUCKETS, description="buckets on the river")

    def by_street(self) -> tuple[int, ...]:
        return HOLE_CLASSES, self.flop, self.turn, self.river


class Dealing(Section):
    boards: int = Field(200, ge=1, le=2000, description="boards in one chunk of deals")
    holes: int = Field(
        10, ge=2, le=23, description="holes dealt with each board; every two of them make a deal"
    )

    def deals(self) -> int:
        return self.boards * self.holes * (self.holes - 1) // 2


class Training(Section):
    deals_per_version: int = Field(
        2_000_000, ge=1, description="the most deals between two published versions"
    )
    pruning: float = Field(
        8.0,
        ge=0,
        le=10**6,
        description="after a million deals, an action whose regret is below minus this many stacks "
        "is seldom explored; 0 turns pruning off",
    )


class MccfrSettings(Section):
    match_kinds: ClassVar[tuple[MatchKind, ...]] = (MatchKind.HOLDEM,)

    algorithm: Literal["mccfr"] = Field(
        "mccfr", description="the algorithm, which decides what the other keys are"
    )
    game: Literal["holdem"] = Field("holdem", description="the only game that it plays")
    buckets: Buckets = Buckets()
    dealing: Dealing = Dealing()
    training: Training = Training()
    holdem: Table = Table()
    cards: CardModel = CardModel()

    def game_entry(self) -> GameEntry:
        return HoldemEntry(self.holdem)
