"""The table that hold'em is played at. Seat 0 is the big blind."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sparring.config.section import Section

MAX_CHIPS, MAX_POTS = 100_000_000, 1000
SEATS = ("big_blind", "small_blind")


class Table(Section):
    small_blind: int = Field(50, ge=1, le=MAX_CHIPS, description="the small blind, in chips")
    big_blind: int = Field(
        100, ge=2, le=MAX_CHIPS, description="the big blind, in chips; also the smallest bet"
    )
    stacks: list[Annotated[int, Field(le=MAX_CHIPS)]] = Field(
        [20_000, 20_000],
        min_length=2,
        max_length=2,
        description="starting stacks in chips: the big blind's, then the small blind's",
    )
    first_to_act: list[Literal["big_blind", "small_blind"]] = Field(
        ["small_blind", "big_blind", "big_blind", "big_blind"],
        min_length=4,
        max_length=4,
        description="who acts first before the flop, and on the flop, turn and river",
    )
    bet_sizes: list[Annotated[float, Field(gt=0, le=MAX_POTS)]] = Field(
        [0.5, 1.0, 2.0],
        max_length=12,
        description="the agent's raise sizes as fractions of the pot; it can also go all-in",
    )
    raise_choices: list[Annotated[int, Field(ge=0, le=12)]] = Field(
        [],
        max_length=12,
        description="how many of those sizes, nearest the pot first, are kept for a street's first "
        "raise, its second and so on. The last number holds for later raises; `[]` keeps all",
    )

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if self.small_blind >= self.big_blind:
            raise ValueError("small_blind must be less than big_blind")
        if min(self.stacks) <= self.big_blind:
            raise ValueError("both stacks must be more than big_blind")
        if self.bet_sizes != sorted(set(self.bet_sizes)):
            raise ValueError("bet_sizes must rise from the smallest to the largest")
        return self

    def kept_sizes(self) -> list[list[int]]:
        """Places in `bet_sizes`, by the bets made so far on a street. The last holds for more."""
        sizes = self.bet_sizes
        nearest = sorted(range(len(sizes)), key=lambda place: max(sizes[place], 1 / sizes[place]))
        return [sorted(nearest[:count]) for count in (len(sizes), *self.raise_choices)]

    def rules(self) -> str:
        """All that two players must agree on to meet; their bet sizes may differ."""
        first = "/".join(seat[0].upper() + "B" for seat in self.first_to_act)
        stacks = "/".join(map(str, self.stacks))
        return f"blinds {self.small_blind}/{self.big_blind}, stacks {stacks}, {first} first"
